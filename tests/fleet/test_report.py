"""The report, on plain fits with no boards."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from gossipfit.demo import greenhouse
from gossipfit.regression.design import design
from gossipfit.regression.fitting import fit
from gossipfit.times import when
from gossipfit.views.report import FitView, render

NAME = r"<b>=1+1 $\frac$ 温室"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def view(log, formula=greenhouse.FORMULA, time="time", node="node"):
    data = design(formula, log, time)
    labels = None if node is None else log[node].to_numpy()[data.rows]
    return FitView(data, fit(data.y, data.H, labels, time=data.times, channels=data.channels), labels)


@pytest.mark.filterwarnings("error")
def test_names_stay_text_and_the_page_needs_nothing_else():
    log = greenhouse.simulate().replace({greenhouse.STUCK_NODE: NAME}).rename(columns={"humidity": "<i>$rh$"})
    page = Page(render("<script>", view(log, "temperature + `<i>$rh$` ~ daily(2)")))

    assert f"Node {NAME} is stuck" in page.text
    assert "<script>" in page.text
    assert "Noise in <i>$rh$" in page.text
    assert "boards" not in page.text
    assert not page.tags & {"script", "link"}
    assert len(page.links) == 2
    for link in page.links:
        kind, content = link.split(",")
        assert kind == "data:image/svg+xml;base64"
        assert ElementTree.fromstring(base64.b64decode(content)).tag.endswith("svg")


def test_least_squares_is_the_plain_mean_for_a_constant_model():
    log = greenhouse.simulate()
    log.loc[0, "temperature"] = 1e6
    plain = view(log, "temperature ~ 1", time=None, node=None)

    assert plain.least_squares == pytest.approx([log["temperature"].mean()])
    assert f"off by up to {abs(log['temperature'].mean() - plain.result.coef[0]):.0f} in temperature" in " ".join(
        Page(render("One column", plain)).text.split()
    )


def test_a_fit_with_no_answer_says_why():
    log = greenhouse.simulate().assign(twice=lambda log: 2 * log["humidity"])
    collinear = view(log, "temperature ~ humidity + twice")

    assert np.isnan(collinear.result.coef).all()
    assert f"no answer: {collinear.result.status}" in Page(render("Collinear", collinear)).text


def test_with_no_answer_no_node_is_called_healthy():
    log = greenhouse.simulate().assign(twice=lambda log: 2 * log["humidity"])
    html = render("Collinear", view(log, "temperature ~ humidity + twice"))

    assert ">not judged<" in html and ">healthy<" not in html


def test_the_findings_give_the_onset_and_the_terminals_outlier_count():
    day = view(greenhouse.simulate())
    text = Page(render("Day", day)).text

    assert f"is stuck since {when(day.result.nodes[greenhouse.STUCK_NODE].since)}:" in text
    assert f"{day.result.outlier.sum()} samples were set aside" in text
