"""`gossipfit demo --counts`: real nodes carry counts and live times to the recording, and EP runs on them."""

from gossipfit.demo import radiation
from support.fleet import run


def test_the_demo_of_counters(tmp_path):
    result = run(tmp_path, "demo", "--counts", "--json").json()
    ep = result["counts"]["ep"]

    assert result["agree"] and result["host"]["faulty_nodes"] == list(ep["left_out"]) == [radiation.DEAD_NODE]
    for term, truth in (("Intercept", radiation.BACKGROUND_CPM), ("inverse_square", radiation.SOURCE_CPM)):
        assert ep["low"]["cpm"][term] < truth < ep["high"]["cpm"][term] < 1.15 * truth
    assert all(sample["board"] is not None for sample in result["counts"]["differing"])
    report = (tmp_path / "gossipfit-demo" / "report.html").read_text(encoding="utf-8")
    assert "The same counts by Poisson EP" in report and "Left out of EP, from node window" in report
