"""The live page in Chromium, and its server."""

import time
from contextlib import closing
from http.client import HTTPConnection

import psutil
import pytest
from paho.mqtt import publish

from gossipfit.cli import main
from gossipfit.demo import greenhouse
from gossipfit.watch.server import PageServer
from support.browser import PHONE, drawn, point_at, scrolls_sideways
from support.firefox import firefox
from support.recordings import FLEET, message, samples, status
from support.watching import MARKUP, MODEL, NAMES, fleet, send, watching


@pytest.fixture
def page(browser):
    with browser.new_context(viewport=PHONE, timezone_id="Europe/Berlin", locale="en-GB") as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or errors.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


def headline(page, text):
    page.locator("#headline", has_text=text).wait_for()
    box = page.locator("#headline").bounding_box()
    assert box["y"] + box["height"] < PHONE["height"] and page.locator("#lead.good").count() == 0


def test_the_page_leads_with_the_worst_news_and_says_what_it_has_lost(page, mosquitto, tmp_path):
    text = f"version = 1\nname = '{FLEET}'\nformula = 'y ~ 1'\n[broker]\nurl = '{mosquitto.url}'\n[defaults]\n"
    text += "board = 'host'\nsensors = [{ driver = 'mqtt', topic = 't', channel = 'y', unit = '°C' }]\n"
    (tmp_path / "f.toml").write_text(text + "".join(f"[nodes.'{name}']\n" for name in [*NAMES, "sixth"]), "utf-8")
    start = int(time.time()) // 60 * 60 - 44 * 60
    mosquitto.stop()
    with watching(mosquitto, tmp_path / "recording.sqlite", more=["--fleet", tmp_path / "f.toml"]) as watch:
        page.goto(watch.url)
        page.get_by_text("No connection to the broker").wait_for()
        mosquitto.start()
        headline(page, "No node of this fleet has been heard yet")
        send(mosquitto, [*fleet(start), samples("north", MODEL, {start - 3000: {"y": 19.25}})])
        headline(page, "stuck is stuck; sixth never connected")
        assert page.locator("article h3").all_inner_texts() == ["stuck", "sixth", MARKUP, "=1+1", "north", "south"]
        assert " ± 0.3 °C" in page.inner_text(".values") and "Never connected" in page.inner_text("#findings")
        assert "Read y 122.0 °C" in page.locator("article").first.inner_text()
        assert page.locator("b").count() == 0 and not scrolls_sideways(page)
        assert not any(word in page.text_content("main") for word in ("s.e.", "Intercept", "holds no"))

        assert [line["breaks"] for line in drawn(page)["lines"] if line["label"] == "south"] == [1]
        assert point_at(page, start + 34 * 60, 25, "[data-node=north]").startswith("north, ")
        page.get_by_text("Earlier").click()
        page.wait_for_function("(end) => past.end < end", arg=start)
        assert point_at(page, start - 3000, 19.25).endswith(": 19.25 °C")
        page.evaluate("(at) => document.querySelector('.chart').chart.zoomTo([at, at + 30])", start - 3000)
        ticks = page.evaluate("document.querySelector('.chart').chart.plot.axes[0]._values")
        assert len(set(ticks)) == len(ticks) > 1
        page.get_by_text("Latest", exact=True).click()
        page.wait_for_function("(end) => past.end > end", arg=start)
        assert drawn(page)["x"][1] > start

        page.evaluate("getSelection().selectAllChildren(document.querySelector('[data-key=south] header'))")
        send(mosquitto, [message("south", "health", MODEL, uptime_s=7200)])
        page.get_by_text("up 2:00:00").wait_for()
        assert "south" in page.evaluate("getSelection().toString()")

        psutil.Process(watch.process.pid).children()[0].kill()
        page.get_by_text("being started again").wait_for()
        page.locator("#pinned").wait_for(state="hidden")
        send(mosquitto, [status(name, "offline") for name in NAMES])
        headline(page, "No node has been heard since")

        page.locator("footer").scroll_into_view_if_needed()
        mosquitto.stop()
        page.get_by_text("No connection to the broker").wait_for()
        assert page.locator("#pinned").bounding_box()["y"] == 0
        assert page.locator("article").first.evaluate("(card) => getComputedStyle(card).opacity") == "0.5"
    page.get_by_text("Lost gossipfit watch").wait_for()


def test_boards_that_died_unseen_are_not_online_for_what_the_broker_retained(page, mosquitto, tmp_path):
    publish.multiple([(*sent, 1, True) for sent in fleet(1_750_000_200)], mosquitto.host, mosquitto.port)
    with watching(mosquitto, tmp_path / "recording.sqlite") as watch:
        page.goto(watch.url)
        headline(page, "No node has been heard since 15 Jun 2025, 17:54")
        assert page.locator("article", has_text="Not heard since 15 Jun 2025, 17:54").count() == 5
        assert "no value" in page.inner_text(".values") and page.locator("article.good").count() == 0


def test_both_pages_work_in_firefox(mosquitto, tmp_path):
    greenhouse.simulate().to_csv(log := tmp_path / "log.csv")
    main(["fit", str(log), "--formula", greenhouse.FORMULA, "--node", "node", "--report", str(tmp_path / "r.html")])
    (tmp_path / "firefox").mkdir()
    works = (
        "document.querySelector('#readings .legend') && /is stuck/.test(document.querySelector('#headline').innerText)"
    )
    with watching(mosquitto, tmp_path / "recording.sqlite") as watch, firefox(tmp_path / "firefox") as shows:
        send(mosquitto, fleet())
        shows((tmp_path / "r.html").as_uri(), works)
        shows(watch.url, works)


@pytest.mark.parametrize(
    ("host", "path", "answer"),
    [
        ("localhost:9000", "/", 200),
        ("127.0.0.1", "/state.json", 200),
        ("example.test", "/state.json", 403),
        ("localhost.example.test", "/", 403),
        ("", "/", 403),
        ("localhost", "/server.py", 404),
    ],
)
def test_only_the_page_is_served_and_only_to_loopback_names(host, path, answer, tmp_path):
    with PageServer(0, tmp_path) as server, closing(HTTPConnection("127.0.0.1", server.server_port)) as connection:
        connection.request("GET", path, headers={"Host": host})
        assert (server.socket.getsockname()[0], connection.getresponse().status) == ("127.0.0.1", answer)
