"""Waiting on a virtual board."""

import time


def wait_for_output(board, text, times=1, timeout=60):
    """Wait until the board's console has shown the text that many times."""
    deadline = time.monotonic() + timeout
    while board.output().count(text) < times:
        assert time.monotonic() < deadline, f"{text!r} did not appear {times} time(s) in:\n{board.output()}"
        time.sleep(0.02)


def files_in(folder):
    """A board's flash, as {path: content}, with None for a folder."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None for path in folder.rglob("*")
    }


def small_release(name, then="healthy()"):
    """A release that the launcher can start. It prints `ran NAME NAME` only if its two modules are whole and match."""
    start = f"import other\ndef run(release, state, healthy):\n print('ran', {name!r}, other.NAME)\n {then}\n"
    return {
        "gossipfit_node/__init__.py": b"",
        "gossipfit_node/start.py": start.encode(),
        "other.py": f"# {'long enough for two writes ' * 150}\nNAME = {name!r}\n".encode(),
    }
