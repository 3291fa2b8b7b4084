"""Fake pins, buses and chips for the drivers. It runs on CPython and MicroPython; `install` stands them in.

`dht` and `ds18x20` are faked at their Python interface, so their own decoding and checksums are not under test.
"""

import struct
import sys


class Bench:
    """The clock, and what is plugged in."""

    def __init__(self):
        self.ms = (1 << 30) - 3000  # so that every case crosses the wrap
        self.unix = 1750000200
        self.i2c, self.probes, self.pins, self.dht = {}, {}, {}, None

    def advance(self, ms):
        self.ms = (self.ms + ms) & ((1 << 30) - 1)
        self.unix += ms // 1000

    def ticks(self):
        return self.ms

    def unix_time(self):
        return self.unix


bench = Bench()


class Pin:
    IN, PULL_UP, PULL_DOWN, IRQ_FALLING, IRQ_RISING = 0, 1, 2, 4, 8

    def __init__(self, number, mode=None, pull=None):
        if not 0 <= number < 40:
            raise ValueError("invalid pin")
        self.level = int(pull == Pin.PULL_UP)
        bench.pins[number] = self

    def value(self):
        return self.level

    def irq(self, handler, trigger, **more):
        self.handler, self.trigger, self.more = handler, trigger, more

    def drive(self, level):
        self.level = level
        if self.trigger & (Pin.IRQ_RISING if level else Pin.IRQ_FALLING):
            self.handler(self)


class Rp2Adc:
    def __init__(self, pin):
        pass

    def read_u16(self):
        return 32776  # 2048 of 4095, widened as the port does


class Esp32Adc:
    ATTN_11DB = 3

    def __init__(self, pin, *, atten=0):
        self.atten = atten

    def read_uv(self):
        return 1650000 if self.atten == 3 else 950000


class SoftI2C:
    def __init__(self, scl, sda, *, freq):
        pass

    def _chip(self, address):
        if address not in bench.i2c:
            raise OSError(19)
        return bench.i2c[address]

    def writeto(self, address, data):
        self._chip(address).command = data

    def readfrom(self, address, size):
        chip = self._chip(address)
        command, chip.command = chip.command, None
        if command != b"\x24\x00":
            raise OSError(19)
        return chip.reply[:size]

    def writeto_mem(self, address, register, data):
        self._chip(address).write(register, data[0])

    def readfrom_mem(self, address, register, size):
        return self._chip(address).read(register, size)


class Sht3x:
    def __init__(self, reply):
        self.reply, self.command = reply, None


class Bme280:
    """Holds its reset values until a forced measurement. After `reads_left` reads it gives only ones."""

    def __init__(self, trim, humidity_trim, raw, chip=0x60):
        h1, h2, h3, h4, h5, h6 = humidity_trim
        self.raw, self.reads_left = raw, 1000
        self.memory = memory = bytearray(256)
        memory[0x88:0xA2] = struct.pack("<HhhHhhhhhhhhBB", *(trim + (0, h1)))
        memory[0xE1:0xE8] = struct.pack("<hBbBbb", h2, h3, h4 >> 4, (h5 & 15) << 4 | h4 & 15, h5 >> 4, h6)
        memory[0xD0] = chip
        memory[0xF7:0xFF] = b"\x80\x00\x00\x80\x00\x00\x80\x00"

    def write(self, register, value):
        self.memory[register] = value
        if register == 0xF4 and value & 3 == 1 and self.raw:
            t, p, h = self.raw
            self.memory[0xF7:0xFD] = (p << 4).to_bytes(3, "big") + (t << 4).to_bytes(3, "big")
            if self.memory[0xF2]:
                self.memory[0xFD:0xFF] = h.to_bytes(2, "big")

    def read(self, register, size):
        self.reads_left -= 1
        return bytes(self.memory[register : register + size]) if self.reads_left >= 0 else b"\xff" * size


class Dht22:
    def __init__(self, pin):
        pass

    def measure(self):
        if bench.dht is None:
            raise OSError(110)
        if sum(bench.dht[:4]) & 255 != bench.dht[4]:
            raise Exception("checksum error")

    def humidity(self):
        return (bench.dht[0] * 256 + bench.dht[1]) * 0.1

    def temperature(self):
        return (bench.dht[2] % 128 * 256 + bench.dht[3]) * (-0.1 if bench.dht[2] > 127 else 0.1)


class Probe:
    """A DS18B20 that holds its power-on scratchpad until 750 ms after it is told to convert."""

    def __init__(self, word):
        self.word, self.started, self.fault = word, None, None

    def scratchpad(self):
        if self.fault == "crc":
            raise Exception("CRC error")
        if self.fault == "short":
            return bytes(9)
        done = self.started is not None and (bench.ms - self.started) % (1 << 30) >= 750
        word, remainder = (self.word, 16 - self.word % 16) if done else (0x0550, 0x0C)
        return struct.pack("<H", word) + bytes([0x4B, 0x46, 0x7F, 0xFF, remainder, 0x10, 0])


class Ds18x20:
    def __init__(self, wire):
        self.buf = bytes(9)

    def scan(self):
        return [bytearray(rom) for rom in bench.probes]

    def convert_temp(self):
        if not bench.probes:
            raise Exception("no presence pulse")
        for probe in bench.probes.values():
            probe.started = bench.ms

    def read_temp(self, rom):
        self.buf = bench.probes[bytes(rom)].scratchpad()
        return struct.unpack("<h", self.buf[:2])[0] / 16


def module(name, **members):
    sys.modules[name] = type(name, (), members)


def install(adc=Rp2Adc):
    """Clear the bench, and make the drivers import its parts."""
    bench.__init__()
    module("machine", Pin=Pin, SoftI2C=SoftI2C, ADC=adc)
    module("dht", DHT22=Dht22)
    module("onewire", OneWire=id)
    module("ds18x20", DS18X20=Ds18x20)
    for name in list(sys.modules):
        if name.startswith("gossipfit_node.drivers."):
            del sys.modules[name]
