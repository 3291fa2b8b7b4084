"""The live page: a frame, and a body that is sent again and again."""

from typing import Any

from gossipfit.times import when
from gossipfit.views.live.standing import ONLINE, absence
from gossipfit.views.pages import templates
from gossipfit.views.pages.words import measured


def body(state: dict[str, Any]) -> str:
    """How the fleet stands, as HTML."""
    units = state["units"]
    values = [
        {
            "label": f"{name} now",
            "text": "no value" if value is None else measured(value, state["now_stderr"][name], units.get(name)),
            "note": "",
        }
        for name, value in state["now"].items()
    ]
    cards = [{**node, "lines": _lines(node, units)} for node in state["nodes"]]
    checks = [
        {"node": node["name"], "gap to the host": node["text"]["gap"], **dict(node["text"]["coef"])}
        for node in state["nodes"]
        if node["link"] == ONLINE
    ]
    headings = list(dict.fromkeys(heading for row in checks for heading in row))
    checks = [{heading: row.get(heading, "–") for heading in headings} for row in checks]
    return templates.fill("live/body.html", state=state, values=values, cards=cards, checks=checks)


def _lines(node: dict[str, Any], units: dict[str, str]) -> list[str]:
    lines = [f"{absence(node)}."] if node["link"] != ONLINE else []
    if reading := node["reading"]:
        told = ", ".join(f"{name} {measured(x, unit=units.get(name))}" for name, x in reading["values"].items())
        lines.append(f"Read {told}" + (f" at {when(reading['time'])}." if node["timed"] else "."))
    if node["link"] == ONLINE and node["verdict"] != "healthy" and node["reason"]:
        lines.append(f"{node['reason']}.")
    return lines + node["notes"]
