"""What a node believes about the fleet."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .robust.now import Now
    from .verdicts import Verdict

OK = "ok"
WARMING_UP = "warming up"
COLLINEAR = "collinear"
NO_MAJORITY = "no majority"
EXACT_FIT = "exact fit"
CONSTANT_CHANNEL = "constant channel"
DISAGREE = "sensors disagree"
ALONE = "alone"


class Estimate:
    """The fleet's model as one node sees it. ``coef`` and ``stderr`` are None when ``status`` allows no answer.

    ``terms`` holds (origin, boot, seq, first time, last time, size, used) for every live term; ``used`` is False for
    one left out of the sum. ``spread`` is the standard deviation of healthy nodes' offsets, per channel.
    ``now`` is the fleet's value at this node, or None.
    """

    def __init__(
        self,
        status: str = WARMING_UP,
        coef: "list[float] | None" = None,
        stderr: "list[float] | None" = None,
        terms: "list[tuple] | None" = None,
        verdicts: "dict[str, Verdict] | None" = None,
        spread: "list[float] | None" = None,
        now: "Now | None" = None,
    ) -> None:
        self.status = status
        self.coef = coef
        self.stderr = stderr
        self.terms = terms or []
        self.verdicts = verdicts or {}
        self.spread = spread or []
        self.now = now
        self.faulty = sorted([name for name, verdict in self.verdicts.items() if verdict.faulty])
