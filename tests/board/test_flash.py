"""`gossipfit flash`, on made-up images, a folder for a Pico's drive, and a port where no ESP32 answers."""

import socket
import struct
from types import SimpleNamespace

import pytest
from esptool.targets import CHIP_DEFS

from gossipfit.cli import main
from gossipfit.errors import InputError
from gossipfit.fleet.deploy import flashing, images, ports
from gossipfit_boards.profiles import PROFILES

RP2040, RP2350, ABSOLUTE = 0xE48BFF56, 0xE48BFF59, 0xE48BFF57


def uf2(family, blocks=4):
    header = struct.Struct("<8I")
    return b"".join(
        header.pack(0x0A324655, 0x9E5D5157, 0x2000, 0x10000000 + 256 * n, 256, n, blocks, family)
        + bytes(476)
        + struct.pack("<I", 0x0AB16F30)
        for n in range(blocks)
    )


def esp_program(chip):
    return struct.pack("<BB10xH10xII", 0xE9, 1, CHIP_DEFS[chip].IMAGE_CHIP_ID, 0x3F400020, 64) + bytes(64)


def esp(chip):
    """Bootloader, partition table and application, placed by esptool's own figures."""
    table = b"".join(struct.pack("<2sBBII20x", b"\xaa\x50", *row, 0x1000) for row in ((1, 2, 0x9000), (0, 0, 0x10000)))
    start = esp_program(chip).ljust(0x8000 - CHIP_DEFS[chip].BOOTLOADER_FLASH_OFFSET, b"\xff")
    return start + table.ljust(0x8000, b"\xff") + esp_program(chip)


IMAGES = {
    "esp32": esp("esp32"),
    "esp32-s3": esp("esp32s3"),
    "esp32-c3": esp("esp32c3"),
    "pico-w": uf2(RP2040),
    "pico2-w": uf2(ABSOLUTE, 2)[:512] + uf2(RP2350),
}


def read(tmp_path, content, board):
    (tmp_path / "image").write_bytes(content)
    return images.read_image(tmp_path / "image", PROFILES[board])


@pytest.mark.parametrize("board", IMAGES)
def test_a_board_takes_only_its_own_whole_image(tmp_path, board):
    assert read(tmp_path, IMAGES[board], board) == IMAGES[board]
    for other in IMAGES.keys() - {board}:
        with pytest.raises(InputError, match=f"is an image for the {PROFILES[other].chip}, and {board} needs"):
            read(tmp_path, IMAGES[other], board)
    for lost in (1, 512):
        with pytest.raises(InputError, match="cut short"):
            read(tmp_path, IMAGES[board][:-lost], board)


@pytest.mark.parametrize(
    ("content", "words"), [(b"", "neither"), (b"<html>", "neither"), (esp_program("esp32"), "app-bin")]
)
def test_other_downloads_are_named(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, content, "esp32")


def test_a_pico_is_written_only_on_its_own_drive_and_after_a_yes(tmp_path, capsys):
    (tmp_path / "image").write_bytes(IMAGES["pico-w"])
    command = ["flash", str(tmp_path / "image"), "--board", "pico-w", "--drive", str(tmp_path)]
    (tmp_path / "INFO_UF2.TXT").write_text("UF2 Bootloader v1.0\r\nBoard-ID: RP2350\r\n")
    assert main([*command, "--yes"]) == 2 and "not the boot drive of an rp2040" in capsys.readouterr().err
    (tmp_path / "INFO_UF2.TXT").write_text("UF2 Bootloader v3.0\r\nBoard-ID: RPI-RP2\r\n")
    assert main(command) == 2 and "replaces the firmware" in capsys.readouterr().err
    assert not (tmp_path / "firmware.uf2").exists()
    assert main([*command, "--yes"]) == 0
    assert (tmp_path / "firmware.uf2").read_bytes() == IMAGES["pico-w"]


def test_esptool_takes_the_arguments_and_its_failure_is_reported(tmp_path, capfd):
    image = tmp_path / "image"
    image.write_bytes(IMAGES["esp32"])
    assert flashing.esptool_arguments(image, PROFILES["esp32"], "p")[-3:] == ["--erase-all", "0x1000", str(image)]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = f"socket://127.0.0.1:{closed.getsockname()[1]}"
        assert main(["flash", str(image), "--board", "esp32", "--port", port, "--yes"]) == 2
    out, err = capfd.readouterr()
    assert out == "" and "erases the whole flash" in err and "esptool failed" in err
    assert "Could not open" in err  # so it got past its arguments


@pytest.mark.parametrize(("size", "status"), [("4MB", 2), ("8MB", 0), ("Unknown", 0)])
def test_an_image_for_a_larger_flash_is_refused_before_anything_is_erased(tmp_path, monkeypatch, capsys, size, status):
    image, asked = bytearray(IMAGES["esp32-s3"]), []
    image[3] = CHIP_DEFS["esp32s3"].FLASH_SIZES["8MB"] | 0xF
    (tmp_path / "image").write_bytes(image)
    answer = SimpleNamespace(returncode=0, stdout=f"Device: 4016\nDetected flash size: {size}\n")
    monkeypatch.setattr(flashing.subprocess, "run", lambda command, **_: asked.extend(command) or answer)
    assert main(["flash", str(tmp_path / "image"), "--board", "esp32-s3", "--port", "p", "--yes"]) == status
    assert ("write-flash" not in asked) == ("needs 8 MB of flash" in capsys.readouterr().err) == bool(status)


def test_a_partition_past_the_stated_size_counts():
    image = IMAGES["esp32"].replace(struct.pack("<II", 0x9000, 0x1000), struct.pack("<II", 2 << 20, 6 << 20))
    assert images.flash_needed(image, PROFILES["esp32"]) == 8 << 20


def test_a_board_is_found_by_its_usb_ids(monkeypatch):
    plugged = [("modem", 1, 2), ("pico", 0x2E8A, 5), ("one", 0x10C4, 0xEA60), ("two", 0x1A86, 0x7523)]
    found = [SimpleNamespace(device=device, vid=vid, pid=pid) for device, vid, pid in plugged]
    monkeypatch.setattr(ports.list_ports, "comports", lambda: found)
    assert ports.usb_port(PROFILES["pico-w"]) == "pico"
    with pytest.raises(InputError, match="any of one, two"):
        ports.usb_port(PROFILES["esp32"])
    del found[1:]
    with pytest.raises(InputError, match="no pico-w board"):
        ports.usb_port(PROFILES["pico-w"])
