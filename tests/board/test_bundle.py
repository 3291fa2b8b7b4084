"""The bundle compiles, loads through mpremote and starts."""

import socket

import pytest

from gossipfit.bundle import BundleError, build_bundle, library_sources, load, main_source
from gossipfit.errors import InputError
from gossipfit_boards.virtual import VirtualBoard
from support.micropython import MicroPythonError
from support.virtual_board import wait_for_output


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return build_bundle(tmp_path_factory.mktemp("bundle"))


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_all_but_main_is_precompiled(bundle):
    files = files_in(bundle)
    assert files.pop("main.py") == main_source().read_bytes()
    assert {"lib/gossipfit_core/wire.mpy", "lib/gossipfit_node/app.mpy"} <= set(files)
    assert all(name.endswith(".mpy") and content.startswith(b"M\x06\x00") for name, content in files.items())


def test_load_copies_everything_and_starts_main_even_over_a_running_one(bundle, tmp_path):
    modules = [name.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for name in library_sources()]
    main = f"import time, {', '.join(modules)}\nprint('all imported')\ntime.sleep(999)"
    extra = {"main.py": main.encode(), "data/it's.bin": bytes(range(256)) * 40}
    with VirtualBoard(tmp_path) as board:
        for times in (1, 2):
            load(board.port, bundle, extra)
            wait_for_output(board, "all imported", times)
    assert "ENOENT" not in board.output()
    assert files_in(tmp_path) == files_in(bundle) | extra


def test_a_folder_in_use_is_not_overwritten(tmp_path):
    (tmp_path / "main.py").write_text("mine")
    with pytest.raises(InputError, match="not an empty folder"):
        build_bundle(tmp_path)
    assert files_in(tmp_path) == {"main.py": b"mine"}


def test_an_absent_board_is_named(bundle):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = f"socket://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(BundleError, match=port):
            load(port, bundle)


def test_the_micropython_fixture_starts_fresh_and_raises_on_a_traceback(micropython):
    assert micropython.run("import gossipfit_core, gossipfit_node, ulab\nx = 1\nprint('é', x)") == "é 1\n"
    with pytest.raises(MicroPythonError, match="NameError"):
        micropython.run("print(x)")
