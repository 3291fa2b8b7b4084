"""One run of `watch`: record, and pass each snapshot to the terminal and the page until told to stop."""

import time
from contextlib import ExitStack
from pathlib import Path

from gossipfit.mqtt.broker_url import Broker
from gossipfit.recording.recorder import Recorder
from gossipfit.signals import stop_signals
from gossipfit.views import printing
from gossipfit.views.live import terminal
from gossipfit.watch.observer import Observer
from gossipfit.watch.server import PageServer

_POLL_S = 0.1


def watch(broker: Broker, fleet: str, path: Path, port: int | None, seconds: float, quiet: bool) -> None:
    """Run for `seconds`, or until Ctrl-C or SIGTERM. With no `port` there is no page."""
    with ExitStack() as stack:
        # The broker goes on queueing after the exit, so that the next run can fill the pause.
        recorder = stack.enter_context(Recorder(broker, fleet, path, keep_session=True))
        stopped = stack.enter_context(stop_signals())
        server = None if port is None else stack.enter_context(PageServer(port))
        observer = stack.enter_context(Observer(path))
        printing.progress(f"Recording {fleet!r} from {broker} to {path}. Ctrl-C stops.")
        if server:
            printing.progress(f"Live page: {server.url}")
        show = None if quiet else stack.enter_context(terminal.display())
        end, shown = time.monotonic() + seconds, None
        while not stopped() and time.monotonic() < end:
            recorder.check()
            state = _state(fleet, broker, recorder, observer)
            if state and server:
                server.state = state
            if state and show and state != shown:
                show(shown := state)
            time.sleep(_POLL_S)


def _state(fleet: str, broker: Broker, recorder: Recorder, observer: Observer) -> terminal.Shown | None:
    """The latest snapshot, with the reasons for which it may be out of date."""
    alerts = [] if recorder.connected else [f"Lost the broker at {broker}; trying again. These are the last figures."]
    if observer.problem:
        alerts.append(f"Still recording, but the view is out of date: {observer.problem}.")
    if observer.latest is None and not alerts:
        return None
    nothing = {"fleet": fleet, "taken": 0, "conclusion": "", "responses": [], "notes": [], "nodes": []}
    return {**(observer.latest or nothing), "alerts": alerts}
