"""The portability check passes the project's board code, and fails on each kind of thing that a board lacks."""

import runpy
from pathlib import Path

import pytest

TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "check_portable.py"))

PORTABLE = """
import math
import sys
from gossipfit_core.arrays import np

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
if sys.implementation.name == "micropython":
    import machine
else:
    import selectors

class Block:
    def mean(self, format: TimeoutError):
        return np.linalg.cholesky(np.eye(2)).T * math.pi, format

Block().mean(1)
"""


def run(tmp_path, source):
    (tmp_path / "module.py").write_text(source)
    return TOOL["main"]([str(tmp_path)])


def test_the_core_and_firmware_are_portable(capsys):
    assert TOOL["main"]([]) == 0, capsys.readouterr().out


def test_code_that_boards_do_not_run_is_exempt(tmp_path, capsys):
    assert run(tmp_path, PORTABLE) == 0, capsys.readouterr().out


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("import functools", "module.py:1: boards have no module functools"),
        ("import gossipfit.mdl.fitting", "no module gossipfit.mdl.fitting"),
        ("import numpy as np", "no module numpy"),
        ("def f():\n    from typing import Any", "module.py:2: boards have no module typing"),
        ("if name == 'micropython':\n    import hmac", "no module hmac"),
        ("from collections import defaultdict", "no collections.defaultdict"),
        ("import time as t\nt.monotonic()", "no time.monotonic"),
        ("from .arrays import np\nnp.where(a, b, c)", "no ulab.numpy.where"),
        ("np.linalg.solve(a, b)", "no ulab.numpy.linalg.solve"),
        ("from ulab import numpy\nnumpy.outer(a, b)", "no ulab.numpy.outer"),
        ("np.sum(a, axis=0, keepdims=True)", "keepdims"),
        ("a.sum()", "no .sum"),
        ("a @ b", "no @ operator"),
        ("raise FileNotFoundError", "no builtin FileNotFoundError"),
        ("f'{f\"{a}\"}'", "nested f-strings"),
        ("match a:\n    case 1: pass", "mpy-cross cannot compile"),
        ("b = {**a}", "mpy-cross cannot compile"),
        ("def f(:", "invalid syntax"),
    ],
)
def test_what_boards_lack_is_named(tmp_path, capsys, source, complaint):
    assert run(tmp_path, source + "\n") == 1
    assert complaint in capsys.readouterr().out
