"""Run the host nodes of some fleets, in one process."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from gossipfit.errors import InputError
from gossipfit.fleet.file.types import Fleet
from gossipfit.fleet.home import made_folder
from gossipfit.fleet.hosted.node import HostNode, write_release
from gossipfit.fleet.hosted.sensors import Sensors
from gossipfit.mqtt.client import Connection
from gossipfit_node.runtime import Clock
from gossipfit_node.start import pause_s
from gossipfit_node.timer import Timer

SAVE_S = 900  # between saves of held values, which spares a Raspberry Pi's card
HELD_FILE = "held.json"


class HostedFleet:
    """The nodes of one fleet that run here, and their sensors."""

    def __init__(self, fleet: Fleet, nodes: dict[str, HostNode], sensors: Sensors, clock: Clock) -> None:
        self.fleet, self.nodes, self.sensors = fleet, nodes, sensors
        self._held = made_folder(fleet.path, "") / HELD_FILE
        self._save_timer = Timer(clock, SAVE_S)
        sensors.restore(self._held)

    def step(self) -> None:
        """Do whatever is due, without waiting."""
        self.sensors.poll()
        for node in self.nodes.values():
            node.step()
        if self._save_timer.due():
            self.save()

    def save(self) -> None:
        """Store the held values. A full disk stops nothing."""
        try:
            self.sensors.save(self._held)
        except InputError as error:
            next(iter(self.nodes.values())).log(str(error))


@contextmanager
def hosting(
    fleet: Fleet,
    log: Callable[[str, str], None] = lambda _node, _line: None,
    clock: Clock | None = None,
    now: Callable[[], float] = time.time,
) -> Iterator[HostedFleet]:
    """A fleet's host nodes, ready to step. On exit they save their state and say that they are offline."""
    names = [name for name, node in fleet.nodes.items() if node.profile.hosted]
    if not names:
        raise InputError(f'{fleet.path} has no node with board = "host". `gossipfit deploy` is for other boards.')
    clock, sensors, nodes = clock or Clock(), Sensors(fleet, now, log), {}
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(made_folder(fleet.path, "") / "run.lock", timeout=0))
        except Timeout:
            raise InputError(f"the nodes of {fleet.path} are running already") from None
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # private, since settings hold passwords
        for place, name in enumerate(names):
            write_release(fleet, name, release := scratch / str(place))
            state = made_folder(fleet.path, name)
            nodes[name] = HostNode(release, state, sensors.by_node[name], clock, partial(log, name))
            stack.callback(nodes[name].close)
        hosted = HostedFleet(fleet, nodes, sensors, clock)
        stack.callback(hosted.save)
        yield hosted


def run(fleets: Sequence[Fleet], stopped: Callable[[], bool], log: Callable[[Fleet, str, str], None]) -> None:
    """Run until `stopped()`. `log` gets each node's lines. A broker that is away is waited for; a refusal raises."""
    places = [(str(fleet.broker), fleet.name) for fleet in fleets]
    if twice := [name for broker, name in places if places.count((broker, name)) > 1]:
        raise InputError(f"two of the files describe the fleet {twice[0]!r}. Give each a name of its own.")
    with ExitStack() as stack:
        running = [stack.enter_context(hosting(fleet, partial(log, fleet))) for fleet in fleets]
        for hosted in running:
            if hosted.sensors.topics:
                stack.callback(_listening(hosted.fleet, hosted.sensors).close)
        pause = min(pause_s(fleet.timing.round_s, fleet.timing.read_s) for fleet in fleets)
        while not stopped():
            for hosted in running:
                hosted.step()
            time.sleep(pause)


def _listening(fleet: Fleet, sensors: Sensors) -> Connection:
    connection = Connection(
        fleet.broker, sensors.topics, lambda got: sensors.put(got.topic, bytes(got.payload), got.retain)
    )
    connection.open(wait=True)
    return connection
