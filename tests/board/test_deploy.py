"""What a deploy refuses, and the faults that it has to get past."""

import dataclasses
import json
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from gossipfit.demo.runtimes import load
from gossipfit.errors import InputError
from gossipfit.fleet.deploy import bundle, console, repl
from gossipfit.fleet.deploy.install import install
from gossipfit.fleet.deploy.node import deploy
from gossipfit.fleet.deploy.probe import Facts, require_fit, require_heap
from gossipfit.fleet.deploy.repl import DeployError, raw_repl
from gossipfit.fleet.deploy.session import stopped
from gossipfit.fleet.file.heap import extras
from gossipfit_boards.profiles import PROFILES
from gossipfit_boards.virtual import VirtualBoard
from support.virtual_board import files_in, small_release, wait_for_output

ESP32 = Facts((1, 24, 1), 6, "esp32", "Generic ESP32 module with ESP32", "6.5.4-2D", [], 165_000)
FEEDING = "import machine, time\n dog = machine.WDT(timeout=8000)\n while True: dog.feed(); time.sleep(0.1)"


@pytest.fixture
def board(tmp_path):
    with VirtualBoard(tmp_path) as board:
        yield board


@pytest.fixture
def deploy_small(board, monkeypatch):
    """`deploy`, with a small release in place of the firmware."""
    monkeypatch.setattr(bundle, "release_files", lambda files, ulab, lines: {**files, "how": b"%d%d" % (ulab, lines)})

    def deploy_small(name, kind="virtual", then="print('connected to the broker')", **options):
        files = {**small_release(name, then), "config.json": json.dumps({"fleet": "f", "name": name}).encode()}
        return deploy(board.port, PROFILES[kind], ("f", name), files, wait_s=60, progress=print, **options)

    return deploy_small


@pytest.mark.parametrize(
    ("platform", "machine", "kind"),
    [
        ("esp32", "Generic ESP32 module with ESP32", "esp32"),
        ("esp32", "Arduino Nano ESP32 with ESP32S3", "esp32-s3"),
        ("esp32", "ESP32C3 module with ESP32C3", "esp32-c3"),
        ("esp32", "Generic ESP32S2 module with ESP32-S2", None),
        ("rp2", "Raspberry Pi Pico W with RP2040", "pico-w"),
        ("rp2", "Raspberry Pi Pico 2 W with RP2350", "pico2-w"),
        ("rp2", "Raspberry Pi Pico with RP2040", None),
    ],
)
def test_a_board_is_known_by_its_machine(platform, machine, kind):
    assert dataclasses.replace(ESP32, platform=platform, machine=machine).kind() == PROFILES.get(kind)


@pytest.mark.parametrize(
    ("change", "words"),
    [({"version": (1, 23, 0)}, "older than 1.24"), ({"mpy": 7}, "7, not 6")],
)
def test_a_wrong_image_is_refused_with_where_to_get_one(change, words):
    require_fit(ESP32, PROFILES["esp32"])
    with pytest.raises(InputError, match=f"{words}.*https://.*gossipfit flash"):
        require_fit(dataclasses.replace(ESP32, **change), PROFILES["esp32"])


def test_a_board_whose_ulab_lacks_something_gets_the_stand_in(board, deploy_small, monkeypatch, capsys):
    deploy_small("a")
    assert files_in(board.folder)["gossipfit/release-1/how"] == b"11" and "stand-in" not in capsys.readouterr().out
    monkeypatch.setattr(bundle, "ulab_names", lambda: ("dot", "linalg.svd"))
    assert deploy_small("a").state == "connected" and files_in(board.folder)["gossipfit/release-2/how"] == b"01"
    assert re.search("built without linalg.svd, so a stand-in.*KB more heap", capsys.readouterr().out)


def test_line_numbers_are_left_out_where_heap_is_tight(board, deploy_small):
    own_code = sum(extras({**small_release("a"), "config.json": b"{}"}).values())
    deploy_small("a", heap_needed=PROFILES["virtual"].heap_bytes - own_code - 1000)
    assert files_in(board.folder)["gossipfit/release-1/how"] == b"10"


def test_another_kind_of_board_and_another_nodes_board_are_refused(board, deploy_small):
    with pytest.raises(InputError, match="is pico-w, but this one is virtual"):
        deploy_small("a", "pico-w")
    assert files_in(board.folder) == {}
    assert deploy_small("a").state == "connected"
    (board.folder / "gossipfit/state/window").write_text("a's samples")
    with pytest.raises(InputError, match="is node 'a' of fleet 'f'"):
        deploy_small("b")
    wait_for_output(board, "ran a a", 2)
    result = deploy_small("b", then="1 / 0", replace=True)
    assert (result.release, result.state) == (2, "crashed") and "ZeroDivisionError" in result.log[-1]
    assert files_in(board.folder / "gossipfit/state") == {}


def test_a_boards_own_files_are_kept_and_an_edited_launcher_is_one(tmp_path):
    own = {"main.py": b"print('mine')", "boot.py": b"# mine", "main.before-gossipfit-1.py": b"older", "other.py": b"1"}
    for name, content in own.items():
        (tmp_path / name).write_bytes(content)
    with VirtualBoard(tmp_path) as board:
        with pytest.raises(InputError, match="main.py of its own"):
            load(board.port, small_release("a"))
        assert files_in(tmp_path) == own
        with stopped(board.port) as session:
            install(session, small_release("a"), replace=True)
            own["main.before-gossipfit-2.py"] = own.pop("main.py")
            assert own.items() <= files_in(tmp_path).items()
            session.run("with open('/main.py', 'a') as file: file.write('# an edit')")
            with pytest.raises(InputError, match="main.py of its own"):
                install(session, small_release("a"))


@pytest.mark.parametrize(
    ("fault", "words"),
    [("good(path, mode, text[4:])", "arrived damaged"), ("good(path, mode, text); raise OSError(28)", "flash is full")],
)
def test_a_failed_copy_leaves_the_old_release_running(board, fault, words):
    load(board.port, small_release("old"))
    wait_for_output(board, "ran old old")
    with pytest.raises(DeployError, match=words), stopped(board.port) as session:
        session.run(f"good = put\ndef put(path, mode, text): {fault}")
        install(session, small_release("new"))
    wait_for_output(board, "ran old old", 2)
    assert not (board.folder / "gossipfit/staging").exists()


def test_a_30_second_deploy_gets_past_an_armed_8_second_watchdog(board):
    load(board.port, small_release("old", FEEDING))
    wait_for_output(board, "ran old old")
    with stopped(board.port) as session:
        write = session.write
        session.write = lambda path, content: (time.sleep(1), write(path, content))
        install(session, {**small_release("new"), **{f"{number}.txt": b"slow" for number in range(26)}})
        session.reset()
    wait_for_output(board, "ran new new")
    assert board.output().count("ran old old") == 1


def test_a_board_that_misses_the_first_ctrl_c_is_tried_again(tmp_path):
    (tmp_path / "main.py").write_text(
        "import time\ntry:\n print('booting')\n time.sleep(999)\nexcept KeyboardInterrupt:\n"
        " import machine\n machine.reset() if machine.reset_cause() == machine.PWRON_RESET else None"
    )
    with VirtualBoard(tmp_path) as board:
        wait_for_output(board, "booting")
        with raw_repl(board.port, patience_s=4) as serial:
            assert serial.eval("1 + 1") == 2
    assert board.output().count("booting") == 2


def test_a_silent_port_gets_three_tries_and_then_advice(monkeypatch, capsys):
    monkeypatch.setattr(repl, "_PAUSE_S", 0)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = f"socket://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(DeployError, match="no MicroPython prompt in 3 tries.*reset button"), raw_repl(port, 0.05):
            pass
        silent.setblocking(False)
        for _ in range(3):
            silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
    with pytest.raises(DeployError, match=f"cannot open {port}"), raw_repl(port):
        pass
    assert capsys.readouterr().out == ""


def test_the_hosts_ctrl_c_is_not_taken_for_a_slow_boot(board, monkeypatch):
    presses = []

    def press(*arguments):
        presses.append(arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(repl.Serial, "enter_raw_repl", press)
    with pytest.raises(KeyboardInterrupt):
        load(board.port, small_release("a"))
    assert len(presses) == 1


def test_the_console_is_followed_across_a_power_cut():
    with socket.create_server(("127.0.0.1", 0)) as usb:
        lines = console.follow(repl.open_port(f"socket://127.0.0.1:{usb.getsockname()[1]}"), 60)
        with usb.accept()[0] as device:
            device.sendall(b"25 \xc2\xb0C\r\n\xff\r\n")
            assert [next(lines), next(lines)] == ["25 °C", "\ufffd"]
        with ThreadPoolExecutor(1) as pool:
            line = pool.submit(next, lines)
            with usb.accept()[0] as device:
                while not line.done():  # pyserial drops what arrives while it opens a port
                    device.sendall(b"\nback\n")
                    time.sleep(0.05)
                assert line.result() in "back"
                lines.close()


@pytest.mark.parametrize("reported", [165_000, 112_000 + 32_768, 112_000 + 20_000], ids=["new", "running", "busy"])
def test_an_esp32_has_the_same_room_whether_or_not_its_radio_has_run(reported):
    assert dataclasses.replace(ESP32, heap_bytes=reported).room(PROFILES["esp32"]) == 112_000


def test_a_board_whose_real_heap_is_too_small_is_refused():
    esp32, files = PROFILES["esp32"], {"config.json": b"{}"}
    assert dataclasses.replace(ESP32, heap_bytes=4_000_000).room(esp32) > 3_900_000
    assert (ESP32.room(esp32, 125_000), ESP32.room(esp32, 4_000_000)) == (125_000, 112_000)
    assert dataclasses.replace(ESP32, heap_bytes=150_000).room(PROFILES["pico-w"]) == 150_000
    assert require_heap(ESP32, 112_000, 112_000, files) == 112_000
    with pytest.raises(InputError, match="needs about 180 KB of heap, and this board has 112 KB.*PSRAM"):
        require_heap(ESP32, 112_000, 180_000, files)
    with pytest.raises(InputError, match="for the stand-in.*fits with ulab"):
        require_heap(dataclasses.replace(ESP32, ulab=None), 112_000, 110_000, files)
    with pytest.raises(InputError, match="for TLS"):
        require_heap(ESP32, 112_000, 100_000, {"config.json": b'{"broker": {"tls": true}}'})
