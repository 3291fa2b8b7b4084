"""The virtual board behaves as a board does, under the real mpremote."""

import hashlib
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from mpremote.transport import TransportExecError

from gossipfit.fleet.deploy.repl import raw_repl
from gossipfit_boards.virtual import BoardError, VirtualBoard
from support.virtual_board import wait_for_output

ASYNC_MAIN = """
import asyncio
async def main():
    print("running")
    while True:
        await asyncio.sleep_ms(0)
asyncio.run(main())
"""


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    with VirtualBoard(tmp_path_factory.mktemp("flash")) as board:
        yield board


def address(board):
    return "127.0.0.1", urlsplit(board.port).port


def with_main(folder, source):
    (folder / "main.py").write_text(source)
    return VirtualBoard(folder)


def test_it_is_micropython_with_ulab(board):
    code = "import sys; from ulab import numpy as np; print(sys.implementation.name, np.trace(np.eye(3)), '°C')"
    assert board.mpremote("exec", code).split() == ["micropython", "3.0", "°C"]


def test_file_commands_reach_the_folder(board, tmp_path):
    content = bytes(range(256)) * 5
    (tmp_path / "a.bin").write_bytes(content)
    output = board.mpremote(
        *("mkdir", "staged", "+", "cp", tmp_path / "a.bin", ":staged/a.bin", "+"),
        *("exec", "import os; os.rename('staged', 'live')", "soft-reset"),
        *("ls", "live", "+", "sha256sum", "live/a.bin"),
    )
    assert f"{len(content)} a.bin" in output
    assert hashlib.sha256(content).hexdigest() in output
    assert (board.folder / "live/a.bin").read_bytes() == content
    assert not (board.folder / "staged").exists()

    board.mpremote("rm", "live/a.bin", "+", "rmdir", "live")
    assert not (board.folder / "live").exists()


def test_urandom_gives_new_bytes(board):
    with raw_repl(board.port) as repl:
        repl.exec("import os")
        first, second = repl.eval("[os.urandom(16), os.urandom(16)]")
    assert len(first) == 16 and first != second


def test_errors_are_a_boards(board):
    with pytest.raises(BoardError, match="ENOENT"):
        board.mpremote("exec", "open('absent')")


def test_flush_saves_and_nothing_is_written_outside_the_folder(board):
    with raw_repl(board.port) as repl:
        repl.exec("f = open('log', 'w'); f.write('kept'); f.flush(); open('../outside', 'w').close()")
    assert (board.folder / "log").read_text() == "kept"
    assert not (board.folder.parent / "outside").exists()


def test_soft_reset_forgets_variables(board):
    with raw_repl(board.port) as repl:
        repl.exec("x = 1")
        repl.use_raw_paste = False
        assert repl.eval("x") == 1
        repl.enter_raw_repl()
        assert repl.eval("'x' in globals()") is False


def test_the_friendly_repl_evaluates(board):
    with raw_repl(board.port) as repl:
        repl.exit_raw_repl()
        repl.serial.write(b"6 * 7\r")
        assert repl.read_until(1, b"42\r\n>>> ").endswith(b"42\r\n>>> ")


def test_a_tasks_exception_ends_asyncio_run(board):
    with raw_repl(board.port) as repl, pytest.raises(TransportExecError, match="ZeroDivisionError"):
        repl.exec("import asyncio\nasync def f():\n await asyncio.sleep(0.01)\n 1 / 0\nasyncio.run(f())")


def test_the_board_survives_a_crash_of_the_interpreter(board):
    with raw_repl(board.port) as repl:
        with pytest.raises(TransportExecError, match="MicroPython crashed"):
            repl.exec("import uctypes; uctypes.bytes_at(0x7FFF0000, 8)")
        assert repl.eval("1 + 1") == 2


def test_garbage_is_collected_while_asyncio_runs(board):
    source = """
import asyncio, gc
async def main():
    for _ in range(100):
        bytearray(200_000)
        await asyncio.sleep_ms(0)
    print(gc.mem_alloc())
asyncio.run(main())
"""
    with raw_repl(board.port) as repl:
        assert int(repl.exec(source)) < 5_000_000


def test_a_web_page_cannot_type_on_the_serial_port(board):
    with socket.create_connection(address(board), timeout=30) as page:
        page.sendall(b"POST / HTTP/1.1\r\n\r\n\x01open('from-page', 'w').close()\x04")
        assert page.recv(100) == b""
    assert not (board.folder / "from-page").exists()


@pytest.mark.parametrize(
    "main",
    [ASYNC_MAIN, "import time\nprint('running')\ntime.sleep(999)", "print('running')\nwhile True: pass"],
    ids=["asyncio", "sleeping", "spinning"],
)
def test_ctrl_c_stops_main(tmp_path, main):
    with with_main(tmp_path, main) as board:
        wait_for_output(board, "running")
        with raw_repl(board.port) as repl:
            assert repl.eval("1 + 1") == 2
        wait_for_output(board, "KeyboardInterrupt")
        assert board.output().count("running") == 1


def test_resets_start_main_again_and_give_their_cause(tmp_path):
    main = """
import machine
cause = machine.reset_cause()
if cause == machine.PWRON_RESET:
    machine.soft_reset()
if cause == machine.SOFT_RESET:
    machine.WDT(timeout=50)
    while True:
        pass
print("watchdog" if cause == machine.WDT_RESET else "hard")
"""
    with with_main(tmp_path, main) as board:
        wait_for_output(board, "watchdog")
        board.mpremote("reset")
        wait_for_output(board, "hard")


def test_wifi_joins_and_leaves(board):
    with raw_repl(board.port) as repl:
        repl.exec("import network; w = network.WLAN(network.STA_IF); w.active(True); w.connect('net', 'key')")
        assert repl.eval("(network.WLAN().isconnected(), w.active(False), w.isconnected())") == (True, False, False)


def test_the_board_ends_when_its_parent_is_killed(tmp_path):
    script = (
        "import sys; from gossipfit_boards.virtual import VirtualBoard;"
        "b = VirtualBoard(sys.argv[1]); b.start(); print(b.port, flush=True); input()"
    )
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        port = urlsplit(parent.stdout.readline().strip()).port
        with socket.create_connection(("127.0.0.1", port), timeout=30) as serial:
            serial.sendall(b"\r")
            assert serial.recv(1)
            parent.kill()
            while serial.recv(100):  # This times out if the board lives on.
                pass
