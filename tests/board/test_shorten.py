"""Shortened modules do the same, on the same lines, with fewer names."""

import ast
import subprocess
import sys

from gossipfit.fleet.deploy.bundle import library_sources
from gossipfit.fleet.deploy.shorten import shorten
from gossipfit.fleet.deploy.shorten.constants import fold

PACKAGES = {
    "gossipfit_core/__init__.py": "",
    "gossipfit_core/base.py": """
from collections import namedtuple
LIMIT = 3
WORD = (
    "é"
)
MOVED = 1
MOVED = 2
Pair = namedtuple("Pair", ("leftmost", "rightmost"))
def shared(): return "shared" + Pair("1", "2").rightmost
def unheard(): pass
class Base:
    def __init__(self, starting): self._hidden = starting
    def first(self): return self._hidden
""",
    "gossipfit_node/__init__.py": "",
    "gossipfit_node/start.py": """
from gossipfit_core import base
from gossipfit_core.base import (
    LIMIT,
    Base,
    shared,
)
class Child(Base):
    def __init__(self):
        super().__init__("base")
        self._second = "child"
def _scaled(factor, named, splatted):
    return [("é", factor * x) for x in (named, splatted)], (lambda factor: factor)(7), f"{named}"
def load():
    return _scaled(LIMIT, named=base.MOVED, **{"splatted": 5}), base.WORD, shared(), Child().first()
def run(divisor):
    return LIMIT / divisor
""",
}


def run(folder, sources):
    for name, text in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text)
    script = "from gossipfit_node import start; print(ascii(start.load())); start.run(0)"
    return subprocess.run([sys.executable, "-S", "-c", script], cwd=folder, capture_output=True, encoding="utf-8")


def test_a_package_answers_and_fails_as_before(tmp_path):
    sources = {name: text.encode() for name, text in PACKAGES.items()}
    short = shorten(fold(sources), set())
    before, after = run(tmp_path / "before", sources), run(tmp_path / "after", short)
    assert after.stdout == before.stdout and "'shared2', 'base')" in after.stdout
    assert all('start.py", line 17, in run' in done.stderr for done in (before, after))
    for gone in (b"LIMIT", b"WORD", b"_hidden", b"rightmost", b"starting", b"divisor", b"unheard", b"_scaled"):
        assert gone not in b"".join(short.values())


def test_folding_keeps_the_lines_and_leaves_no_constant_dangling():
    sources = {name: path.read_bytes() for name, path in library_sources().items()}
    trees = {name: ast.parse(text) for name, text in fold(sources).items()}
    for name, tree in trees.items():
        lines = [
            [node.lineno for node in ast.walk(each) if isinstance(node, ast.Return | ast.Raise)]
            for each in (tree, ast.parse(sources[name]))
        ]
        assert lines[0] == lines[1], name
    nodes = [node for tree in trees.values() for node in ast.walk(tree)]
    bound = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    modules = {name.removesuffix(".py").rpartition("/")[2] for name in sources} - {"select"}  # the built-in one
    taken = {n.attr for n in nodes if isinstance(n, ast.Attribute) and ast.unparse(n.value) in modules}
    assert {name for name in taken if name.isupper()} <= bound
