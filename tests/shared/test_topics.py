from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gossipfit_core.gossip import topics


@settings(derandomize=True, deadline=None)
@given(st.text(min_size=1), st.text(min_size=1))
def test_any_names_round_trip_and_are_escaped_as_in_a_url(fleet, node):
    topic = topics.topic(fleet, node, "info")
    assert topic == f"gossipfit/{quote(fleet, safe='')}/{quote(node, safe='')}/info"
    assert topics.parse(topic) == (fleet, node, "info")


@pytest.mark.parametrize("level", ["", "%", "%2", "%zz", "%ff", "%61", "%-1", "a b", "a/b"])
def test_a_topic_that_no_node_would_use_is_refused(level):
    with pytest.raises(ValueError):
        topics.parse(f"gossipfit/fleet/{level}/info")
