"""The simulated greenhouse."""

from gossipfit.demo import greenhouse


def test_the_greenhouse_is_seeded_and_has_glitches_and_one_stuck_sensor():
    log = greenhouse.simulate(3)

    assert log.equals(greenhouse.simulate(3))
    assert not log.equals(greenhouse.simulate(4))
    late = log[log["time"] >= greenhouse.STICKS_AT].groupby("node")["temperature"].nunique()
    assert list(late[late == 1].index) == [greenhouse.STUCK_NODE]
    working = log[~log["node"].isin([greenhouse.STUCK_NODE, greenhouse.DRIFTING_NODE])]
    error = (working["temperature"] - greenhouse.climate(working["time"].to_numpy())[:, 0]).abs()
    assert error[working["glitch"]].min() > 3 > error[~working["glitch"]].max()
    assert greenhouse.climate(log["time"].to_numpy())[-1, 0] < 5
