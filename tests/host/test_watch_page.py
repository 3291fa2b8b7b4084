"""The live page in Chromium, and its server."""

from contextlib import closing
from http.client import HTTPConnection

import pytest

from gossipfit.watch.server import PageServer
from support.browser import DESKTOP, PHONE, scrolls_sideways
from support.recordings import status
from support.watching import MARKUP, NAMES, fleet, send, watching


def test_the_page_follows_the_fleet_and_says_what_it_has_lost(browser, mosquitto, tmp_path):
    page, requests, errors = browser.new_page(viewport=DESKTOP), [], []
    page.set_default_timeout(90_000)
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    with watching(mosquitto, tmp_path / "recording.sqlite") as watch:
        page.goto(watch.url)
        page.get_by_text("No node of this fleet has been heard yet").wait_for()
        send(mosquitto, [*fleet(), status("w" * 64, "offline")])
        page.get_by_text("not judged, offline").wait_for()
        assert sorted(page.locator("article h2").all_inner_texts()) == [*NAMES, "w" * 64]
        assert MARKUP in page.inner_text(".legend") and page.locator("b").count() == 0
        assert "The boards agree with the host." in page.inner_text("main")
        assert "stuck, online" in page.locator("article.attention").first.inner_text()
        marks = [page.locator(f"article svg .{mark}").count() for mark in ("readings", "gap", "outlier")]
        assert marks == [5, 5, 1]
        assert page.locator("article .readings").first.get_attribute("d").count("M") == 2
        for size in (DESKTOP, PHONE):
            page.set_viewport_size(size)
            assert not scrolls_sideways(page)
        mosquitto.stop()
        page.get_by_text("Lost the broker").wait_for()
        assert page.locator("#lost").is_hidden()
    page.locator("#lost").wait_for()
    assert page.locator("article").count() == 6
    with PageServer(int(watch.url.split(":")[-1].strip("/"))):
        page.locator("#lost").wait_for(state="hidden")
    assert not errors and all(url.startswith(watch.url) for url in requests)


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
def test_only_the_page_is_served_and_only_to_loopback_names(host, path, answer):
    with PageServer(0) as server, closing(HTTPConnection("127.0.0.1", server.server_port)) as connection:
        connection.request("GET", path, headers={"Host": host})
        assert (server.socket.getsockname()[0], connection.getresponse().status) == ("127.0.0.1", answer)
