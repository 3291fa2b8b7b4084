"""Shortened modules do the same, on the same lines, with fewer names."""

import ast
import subprocess
import sys

from gossipfit.deploy.bundle import library_sources
from gossipfit.deploy.shorten import shorten

PACKAGE = {
    "pack/__init__.py": "",
    "pack/base.py": """
LIMIT = 3
WORD = (
    "é"
)
MOVED = 1
MOVED = 2
def _shared(): return "shared"
class Base:
    def __init__(self): self._first = "base"
    def first(self): return self._first
""",
    "pack/use.py": """
from . import base
from .base import (
    LIMIT,
    Base,
    _shared,
)
class Child(Base):
    def __init__(self):
        super().__init__()
        self._second = "child"
def _scaled(factor, named, splatted):
    return [("é", factor * x) for x in (named, splatted)], (lambda factor: factor)(7), f"{named}"
def answer():
    return _scaled(LIMIT, named=base.MOVED, **{"splatted": 5}), base.WORD, _shared(), Child().first()
def fail(divisor):
    return LIMIT / divisor
""",
    "pack/own.py": """
class Own:
    def __init__(self, starting): self._hidden = starting
    def _doubled(self): return 2 * self._hidden
    def value(self): return self._doubled()
""",
}


def run(folder, sources):
    (folder / "pack").mkdir(parents=True)
    for name, text in sources.items():
        (folder / name).write_bytes(text)
    script = "from pack import own, use; print(ascii(use.answer()), own.Own(4).value()); use.fail(0)"
    return subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, encoding="utf-8")


def test_a_package_answers_and_fails_as_before(tmp_path):
    sources = {name: text.encode() for name, text in PACKAGE.items()}
    short = shorten(sources)
    before, after = run(tmp_path / "before", sources), run(tmp_path / "after", short)
    assert after.stdout == before.stdout and "'shared', 'base') 8" in after.stdout
    assert all('use.py", line 17, in fail' in done.stderr for done in (before, after))
    for gone in (b"LIMIT", b"WORD", b"_hidden", b"_doubled", b"starting", b"divisor"):
        assert gone not in b"".join(short.values())


def test_the_library_keeps_its_lines_and_leaves_no_constant_dangling():
    sources = {name: path.read_bytes() for name, path in library_sources().items()}
    trees = {name: ast.parse(text) for name, text in shorten(sources).items()}
    for name, tree in trees.items():
        lines = [
            [node.lineno for node in ast.walk(each) if isinstance(node, ast.Return | ast.Raise)]
            for each in (tree, ast.parse(sources[name]))
        ]
        assert lines[0] == lines[1], name
    nodes = [node for tree in trees.values() for node in ast.walk(tree)]
    bound = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    modules = {name.removesuffix(".py").rpartition("/")[2] for name in sources} - {
        "select"
    }  # the built-in one is meant
    taken = {n.attr for n in nodes if isinstance(n, ast.Attribute) and ast.unparse(n.value) in modules}
    assert {name for name in taken if name.isupper()} <= bound
