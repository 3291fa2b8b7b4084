"""Options and fixtures that tests in any folder may use."""

import pytest

from support.boards import add_options, board_ports  # noqa: F401
from support.browser import browser  # noqa: F401
from support.micropython import micropython  # noqa: F401
from support.mosquitto import mosquitto  # noqa: F401
from support.uptime import bench  # noqa: F401


def pytest_addoption(parser):
    add_options(parser)
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"skipped, which --no-skips forbids: {report.longrepr}"
    return report
