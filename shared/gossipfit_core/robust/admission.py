"""Which baselines are admitted to the fleet (8), and the level that they set (3). A settled fleet never loads this."""

from ..arrays import TINY, median
from .constants import ACCURACY, DISAGREE, OFFSET_MEMORY, SETTLING, STRIKES
from .record import DOUBTED, INSIDE, OUTSIDE, UNTRIED, Record
from .spread import FEWEST_JUDGES, standings
from .standing import step_of


def admitted(records: "list[Record]", known: "list[Record]", level: float) -> "tuple[list[int], float]":
    """Every baseline's standing (8), and the level (3), which moves only as a node joins or fails its trial.

    There are no standings until enough baselines have been measured, since an admission may be final.
    """
    present = _among(records, known)
    # A baseline that was admitted still shows how far sound sensors differ, after its sensor has failed or left.
    witnesses = [k for k, r in enumerate(records) if present[k] or r.standing in (INSIDE, OUTSIDE)]
    measured = len([k for k in witnesses if records[k].age >= STRIKES]) >= FEWEST_JUDGES
    witnesses = [k for k in witnesses if records[k].age >= STRIKES or not measured]  # a younger one may be a glitch
    centre = _centre([records[k].baseline for k in witnesses])
    steps = [step_of(r) for r in records]
    squares = [(r.baseline - centre) ** 2 for r in records]
    variances = [max(r.noise, r.wander, step / 2, TINY) ** 2 for r, step in zip(records, steps)]
    step = median([steps[k] for k in witnesses])
    least = max(median([variances[k] for k in witnesses]), step * step)  # sound sensors differ by several steps
    found = standings(squares, variances, [1.0] * len(records), witnesses, 1.0, least)
    step = max([step] + [records[k].step for k in witnesses if found[k] == INSIDE])
    found = [
        min(x, DOUBTED) if square < (ACCURACY * max(own, step)) ** 2 else x
        for x, square, own in zip(found, squares, steps)
    ]
    for k, r in enumerate(records):  # or one on the border would be left out by the worst of several tests
        if r.standing == INSIDE and found[k] == DOUBTED and squares[k] < DISAGREE * DISAGREE * variances[k]:
            found[k] = INSIDE
    # A lone sensor keeps the level of its pair, unless its partner has been stuck from the start.
    company = len(known) > 1 or [r for r in records if r.fault and r.run > r.age and not r.step]
    inside = [r.baseline for r, x, here in zip(records, found, present) if here and x <= INSIDE]
    unsettled = [
        r
        for r, x, here in zip(records, found, present)
        if here and (r.standing == UNTRIED or (x > r.standing and r.age <= OFFSET_MEMORY))
    ]
    if company and inside and unsettled:
        level = sum(inside) / len(inside)
    return found if measured else [], level


def standing_after(record: Record, found: int, age: int, struck_at: float, level: float) -> int:
    """A sensor's standing after the test, given its error if this block is a strike, and otherwise its baseline."""
    before = record.standing
    if before == INSIDE:
        if found <= INSIDE or not record.trial:
            return before
        from .trial import is_provisional

        return found if is_provisional(record) else before  # glitches in its first blocks may have hidden its offset
    if age >= SETTLING and found != UNTRIED:
        return OUTSIDE if before == OUTSIDE and found == DOUBTED else found  # named until it is well inside
    leaving = abs(record.strikes) == STRIKES - 1 and abs(struck_at - level) > abs(record.baseline - level)
    return OUTSIDE if leaving and found == OUTSIDE else before  # one that runs away would never settle


def _among(records: "list[Record]", some: "list[Record]") -> "list[bool]":
    chosen = {id(r) for r in some}
    return [id(r) in chosen for r in records]


def _centre(baselines: "list[float]") -> float:
    """The mean of the nearer half."""
    middle = median(baselines)
    nearest = sorted([(abs(x - middle), x) for x in baselines])[: len(baselines) // 2 + 1]
    return sum([x for _, x in nearest]) / len(nearest)
