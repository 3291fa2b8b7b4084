"""One run of `watch`: record, and pass how the fleet stands to the terminal and the page until told to stop."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from gossipfit.errors import InputError
from gossipfit.fleet.file.loading import examine
from gossipfit.mqtt.broker_url import Broker
from gossipfit.recording.recorder import Recorder
from gossipfit.signals import stop_signals
from gossipfit.views import printing
from gossipfit.views.live import snapshot, terminal
from gossipfit.views.live.standing import NOTHING, Expected, standing
from gossipfit.watch.observer import Observer
from gossipfit.watch.server import PageServer

_POLL_S = 0.25
STALE_S = 60  # a snapshot older than this may be missing a fault


def expected_of(fleet_file: Path) -> Expected:
    """What a fleet file says, or nothing while it has a mistake."""
    try:
        fleet, _ = examine(fleet_file)
    except InputError:
        fleet = None
    return Expected() if fleet is None else Expected(list(fleet.nodes), fleet.units(), fleet.alerts.limits)


def watch(
    broker: Broker, fleet: str, path: Path, port: int | None, seconds: float, quiet: bool, expected: Expected
) -> dict[str, Any] | None:
    """Run for `seconds`, or until Ctrl-C or SIGTERM. With no `port` there is no page.

    A `quiet` run shows nothing in the terminal, and returns how the fleet stands at its end.
    """
    with ExitStack() as stack:
        # The broker goes on queueing after the exit, so that the next run can fill the pause.
        recorder = stack.enter_context(Recorder(broker, fleet, path, keep_session=True, wait=True))
        stopped = stack.enter_context(stop_signals())

        def state(taken: dict[str, Any] | None, problem: str | None = None) -> dict[str, Any]:
            alerts = [] if recorder.connected else [f"No connection to the broker at {broker}; trying again."]
            if taken and not problem and time.time() - taken.get("taken", time.time()) > STALE_S:
                problem = "the host is too busy to keep up"
            alerts += [f"Still recording, but the view is out of date: {problem}."] if problem else []
            recorded = {**NOTHING, "fleet": fleet, "taken": int(time.time()), **(taken or {})}
            return standing(recorded, dict(recorder.heard), time.time(), expected, alerts)

        server = None if port is None else stack.enter_context(PageServer(port, path))
        observer = stack.enter_context(Observer(path))
        printing.progress(f"Recording {fleet!r} from {broker} to {path}. Ctrl-C stops.")
        if server:
            server.state = state(None)
            printing.progress(f"Live page: {server.url}")
        show = None if quiet else stack.enter_context(terminal.display())
        end, shown = time.monotonic() + seconds, None
        while not stopped() and time.monotonic() < end:
            recorder.check()
            now = state(observer.latest, observer.problem)
            if server:
                server.state = now
            if show and now != shown and (observer.latest or now["alerts"]):
                show(shown := now)
            time.sleep(_POLL_S)
        return state(snapshot.take(path)) if quiet else None
