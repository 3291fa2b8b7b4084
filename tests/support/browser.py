"""The system's Chromium, driven by Playwright. No browser is downloaded, and it reaches nothing but loopback."""

import os
import shutil

import pytest

DESKTOP = {"width": 1280, "height": 900}
PHONE = {"width": 390, "height": 740}
_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@pytest.fixture(scope="module")
def browser():
    """A Playwright `Browser`. GOSSIPFIT_CHROMIUM names the program, if it is not on the PATH.

    It lasts for one module, because Playwright's event loop would get in the way of tests that run their own.
    """
    from playwright.sync_api import sync_playwright

    names = [os.environ.get("GOSSIPFIT_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("chromium is not installed (apt install chromium, or set GOSSIPFIT_CHROMIUM)")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=_QUIET)
        yield chromium
        chromium.close()


def scrolls_sideways(page):
    """Whether the page is wider than its window."""
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


def drawn(page, selector="#readings .chart"):
    """What a chart has handed to uPlot: the y range, the x range, and each line's label, colour, dash and breaks."""
    page.locator(f"{selector} canvas").first.wait_for()
    return page.locator(selector).first.evaluate(
        """({chart: {plot, view, spec}}) => ({
            y: [plot.scales.y.min, plot.scales.y.max], x: [plot.scales.x.min, plot.scales.x.max], byDay: view.byDay,
            lines: view.lines.map((line) => ({
                ...line,
                breaks: broken(view.x, line.y, line.gap).filter((y, i, all) => y === null && all[i - 1]).length,
            })),
        })"""
    )


def point_at(page, x, y, selector="#readings .chart"):
    """Move the mouse to a place in a chart, and return what it tells."""
    chart = page.locator(selector).first
    chart.scroll_into_view_if_needed()
    chart.locator("canvas").wait_for()
    left, top = chart.evaluate("({chart: {plot}}, [x, y]) => [plot.valToPos(x, 'x'), plot.valToPos(y, 'y')]", [x, y])
    box = chart.locator(".u-over").bounding_box()
    page.mouse.move(box["x"] + min(max(left, 1), box["width"] - 1), box["y"] + min(max(top, 1), box["height"] - 1))
    return chart.locator(".tip").inner_text()
