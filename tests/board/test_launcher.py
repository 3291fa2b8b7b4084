"""The launcher counts failed boots, pauses in safe mode, and lets Ctrl-C through."""

import re

import pytest

from gossipfit.demo.runtimes import load
from gossipfit.fleet.deploy import bundle
from gossipfit.fleet.deploy.repl import raw_repl
from gossipfit_boards.virtual import VirtualBoard
from support.nodes import run_until
from support.virtual_board import small_release, wait_for_output

SAFE_MODE = "safe mode after 5 failed boots"


@pytest.fixture
def hurried(tmp_path, monkeypatch):
    """Makes boards whose launcher resets at once, and stays in safe mode for so many seconds."""

    def hurried(safe_mode_s):
        source = bundle.main_source().read_text()
        for name, value in (("RESET_S", 0), ("SAFE_MODE_S", safe_mode_s)):
            source = re.sub(rf"(?m)^{name} = \d+", f"{name} = {value}", source)
        (tmp_path / "main.py").write_text(source)
        monkeypatch.setattr(bundle, "main_source", lambda: tmp_path / "main.py")
        return VirtualBoard(tmp_path / "flash")

    return hurried


def test_crashes_lead_to_safe_mode_from_which_a_deploy_works(hurried):
    with hurried(600) as board:
        load(board.port, small_release("bad", "raise MemoryError('no room')"))
        wait_for_output(board, f"{SAFE_MODE} (MemoryError('no room',))")
        assert board.output().count("ran bad bad") == 5
        load(board.port, small_release("good"))
        wait_for_output(board, "ran good good")


def test_hangs_count_too_and_a_passing_fault_does_not_strand_the_board(hurried):
    hang = "import machine, time\n if len(open(release + '/.boots').read()) < 5 or machine.reset_cause() != 1:"
    with hurried(1) as board:
        load(board.port, small_release("a", f"{hang} machine.WDT(timeout=10); time.sleep(99)\n healthy()"))
        wait_for_output(board, f"{SAFE_MODE} (a reset or loss of power)")
        board.stop()
        board.start()  # a power-on ends this release's fault
        run_until(lambda: (board.folder / "gossipfit/release-1/.boots").read_text() == "")


def test_ctrl_c_reaches_the_prompt_and_is_no_crash(tmp_path):
    with VirtualBoard(tmp_path) as board:
        load(board.port, small_release("a", "import time; time.sleep(999)"))
        wait_for_output(board, "ran a a")
        with raw_repl(board.port) as serial:
            assert serial.eval("1 + 1") == 2
    assert board.output().count("ran a a") == 1 and "KeyboardInterrupt" in board.output()
    assert not (tmp_path / "gossipfit/release-1/.error").exists()
