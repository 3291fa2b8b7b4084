"""Waiting on a virtual board."""

import time


def wait_for_output(board, text, times=1, timeout=60):
    """Wait until the board's console has shown the text that many times."""
    deadline = time.monotonic() + timeout
    while board.output().count(text) < times:
        assert time.monotonic() < deadline, f"{text!r} did not appear {times} time(s) in:\n{board.output()}"
        time.sleep(0.02)
