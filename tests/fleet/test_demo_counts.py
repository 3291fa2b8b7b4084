"""`gossipfit demo --counts`: real nodes carry counts and live times to the recording, and EP runs on them."""

import re

from gossipfit.demo import radiation
from support.browser import drawn
from support.fleet import run


def test_the_demo_of_counters(tmp_path, browser):
    result = run(tmp_path, "demo", "--counts", "--json").json()
    ep = result["counts"]["ep"]

    assert result["agree"] and result["host"]["faulty_nodes"] == list(ep["left_out"]) == [radiation.DEAD_NODE]
    for term, truth in (("Intercept", radiation.BACKGROUND_CPM), ("inverse_square", radiation.SOURCE_CPM)):
        assert ep["low"]["cpm"][term] < truth < ep["high"]["cpm"][term] < 1.15 * truth
    assert all(sample["board"] is not None for sample in result["counts"]["differing"])
    page = browser.new_page()
    page.goto((tmp_path / "gossipfit-demo" / "report.html").as_uri())
    assert re.search(r"The source, at 1 m\s+\d+\.?\d* ± \d\S* counts/min", page.inner_text("#lead"))
    assert "Left out of EP, from node window" in page.inner_text("#counts") and "What to do" in page.inner_text("main")
    (dead,) = [line["y"] for line in drawn(page)["lines"] if line["label"] == radiation.DEAD_NODE]
    assert dead[0] > 0 == dead[-1]
