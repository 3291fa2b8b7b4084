"""The value where only two sensors count (2). A board with more never loads this."""

from .constants import DISAGREE, GATE, STRIKES, STUCK_RUN
from .record import AGREED, DISPUTED, INSIDE, Record
from .resolution import is_idle
from .standing import step_of


def of_two(records: "list[Record]", readings: "list[float]", corrected: "list[float]", mean: tuple) -> tuple:
    """Two readings have no majority. If they part, the less doubtful is followed, or failing that both."""
    (first, second), (a, b) = records, readings
    scale = max([max(r.wander, step_of(r)) for r in (first, second)])
    gap = abs(corrected[0] - corrected[1])
    if min(abs(first.strikes), abs(second.strikes)) >= STRIKES:  # they drifted apart, and no later glitch says which
        return mean[0], max(mean[1], gap / 2), 0.0, DISPUTED
    wander = first.wander + second.wander  # of the gap: each has learned half of it
    if gap <= GATE * max(scale, wander) or min(first.age, second.age) < STUCK_RUN:
        # Two that never met a third have only this sign of an offset too large to be one.
        tried = INSIDE in (first.standing, second.standing)
        apart = not tried and abs(a - b) > max(DISAGREE * scale, abs(a) / 2, abs(b) / 2)
        return mean + (DISPUTED if apart and first.age >= STUCK_RUN else AGREED,)
    last = first.reading - first.error
    doubts = [
        (
            # It is frozen, while the other has gone on changing since they parted, as an error code does not.
            is_idle(r.run, step_of(r), other.noise) and other.strikes != 0 and other.run_since > other.since,
            abs(r.strikes) >= STRIKES,
            abs(c - last) > 3 * gap / 4,  # it made the whole gap, and not half, as each does after a drift
        )
        for r, other, c in zip((first, second), (second, first), corrected)
    ]
    value = sum(corrected) / 2 if doubts[0] == doubts[1] else corrected[doubts[1] < doubts[0]]
    return value, gap / 2, 0.0, DISPUTED
