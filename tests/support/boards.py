"""The `board_ports` fixture: the boards named with `--board`, or else virtual ones."""

from contextlib import ExitStack

import pytest

from gossipfit_boards.virtual import VirtualBoard

VIRTUAL_BOARDS = 2


def add_options(parser):
    parser.addoption("--board", action="append", default=[], metavar="PORT", help="a board to test on; repeatable")
    parser.addoption("--board-fleet", metavar="FILE", help="a fleet file whose broker and Wi-Fi those boards use")


def hide_secrets(config):
    """pytest's long tracebacks print each function's arguments, which hold the passwords of `--board-fleet`."""
    config.option.tbstyle, config.option.showlocals = "short", False


@pytest.fixture(scope="module")
def board_ports(request, tmp_path_factory):
    if ports := request.config.getoption("--board"):
        if hasattr(request.config, "workerinput"):
            pytest.fail("--board cannot be used with -n: a serial port has one user", pytrace=False)
        yield list(dict.fromkeys(ports))
        return
    with ExitStack() as stack:
        yield [stack.enter_context(VirtualBoard(tmp_path_factory.mktemp("flash"))).port for _ in range(VIRTUAL_BOARDS)]
