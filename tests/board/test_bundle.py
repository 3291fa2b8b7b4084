"""The code for boards compiles, and loads on MicroPython."""

import pytest

from gossipfit.deploy.bundle import release_files, ulab_names
from gossipfit.deploy.repl import raw_repl
from gossipfit_boards.virtual import VirtualBoard
from support.micropython import MicroPythonError


def test_all_but_the_nodes_own_files_are_precompiled():
    files = release_files({"config.json": b"{}"})
    assert files.pop("config.json") == b"{}"
    assert {"gossipfit_core/wire.mpy", "gossipfit_node/app.mpy"} <= set(files)
    assert all(name.endswith(".mpy") and content.startswith(b"M\x06\x00") for name, content in files.items())


def test_every_compiled_module_imports(tmp_path):
    for name, content in release_files({}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    modules = [name.removesuffix(".mpy").removesuffix("/__init__").replace("/", ".") for name in release_files({})]
    modules = [name for name in modules if ".drivers." not in name and not name.endswith(".tls")]  # no pins or ssl
    with VirtualBoard(tmp_path) as board, raw_repl(board.port) as repl:
        assert repl.exec(f"import {', '.join(modules)}\nprint('imported')").strip() == b"imported"


def test_the_ulab_names_come_from_the_source():
    assert {"dot", "float", "linalg.cholesky"} <= set(ulab_names())
    assert "float64" not in ulab_names()


def test_the_micropython_fixture_starts_fresh_and_raises_on_a_traceback(micropython):
    assert micropython.run("import gossipfit_core, gossipfit_node, ulab\nx = 1\nprint('é', x)") == "é 1\n"
    with pytest.raises(MicroPythonError, match="NameError"):
        micropython.run("print(x)")
