"""When a fleet counts as at rest."""

from collections import Counter

from gossipfit.demo.settling import QUIET_MESSAGES, Settling


def estimates(**sequence_of_a):
    return {name: {"terms": [["a", 0, seq, 0, 8 + seq, 10, True]]} for name, seq in sequence_of_a.items()}


def obstacle_after(*observations):
    settling = Settling("abc")
    for latest, gossip in observations:
        settling.observe(latest, Counter(dict(zip("abc", gossip, strict=True))))
    return settling.obstacle()


def test_rest_needs_several_rounds_from_every_node_however_slow():
    same, start = estimates(a=1, b=1, c=1), (5, 5, 5)

    assert obstacle_after((same, start), (same, (999, 999, 4 + QUIET_MESSAGES))) == "c had gone quiet"
    assert obstacle_after((same, start), (same, (999, 999, 5 + QUIET_MESSAGES))) is None


def test_a_changed_estimate_starts_the_count_again():
    changed = (estimates(a=2, b=2, c=2), (99, 99, 99))

    assert "still changing" in obstacle_after((estimates(a=1, b=1, c=1), (0, 0, 0)), changed)


def test_a_node_with_an_older_term_is_waited_for():
    latest = estimates(a=2, b=1, c=2)

    assert obstacle_after((latest, (0, 0, 0)), (latest, (99, 99, 99))).startswith("b did not yet hold")


def test_a_node_that_never_spoke_is_waited_for():
    latest = estimates(a=1, b=1)

    assert obstacle_after((latest, (0, 0, 0)), (latest, (99, 99, 99))) == "nothing has been heard from c"
