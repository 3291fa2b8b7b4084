"""The drivers' cases, which run unchanged on CPython and MicroPython. docs/sensors.md says where each value is from."""

import sys

from gossipfit_node.drivers import make_sensor
from support.sensor_bench import Bme280, Esp32Adc, Probe, Sht3x, bench, install, module

BOSCH_TRIM = (27504, 26435, -1000, 36477, -10685, 3024, 2855, 140, -7, 15500, -14600, 6000)
BOSCH_RAW = (519888, 415148, 30000)  # the last, for humidity, is made up
HUMIDITY_TRIM = (75, 362, 0, 313, 50, 30)  # made up
ROM_A, ROM_B = b"\x28aaaaaaa", b"\x28bbbbbbb"


def sensor(driver, **settings):
    return make_sensor(dict(settings, driver=driver), bench)


def later(source, ms=2000):
    bench.advance(ms)
    return source.read()


def near(values, tolerance=1e-4, **expected):
    for name, value in expected.items():
        assert abs(values[name] - value) <= tolerance, (name, values, value)


def missing(values):
    assert values and all(value is None for value in values.values()), values


def case_dht22():
    dht = sensor("dht22", pin=4)
    missing(dht.read())
    bench.dht = b"\x02\x8c\x01\x5f\xee"
    assert later(dht) == {}
    near(later(dht), humidity=65.2, temperature=35.1)
    assert later(dht, 1000) == {}
    for frame in (b"\x02\x8c\x01\x5f\xef", bytes(5), b"\xff\xff\x00\x00\xfe", None):
        bench.dht = frame
        missing(later(dht))
    bench.dht = b"\x02\x8c\x80\x65\x73"
    near(later(dht), temperature=-10.1)
    for bench.dht, celsius in ((b"\x02\x8c\xff\xe9\x76", -2.3), (b"\x02\x8c\xfe\x70\xfc", -40)):  # two's complement
        near(later(dht), temperature=celsius)


def case_ds18b20_table_and_faults():
    ds = sensor("ds18b20", pin=4)
    missing(ds.read())
    probe = bench.probes[ROM_A] = Probe(0)
    assert later(ds) == later(ds, 749) == {}
    near(later(ds, 1), temperature=0)
    for probe.word, celsius in ((0x00A2, 10.125), (0xFFF8, -0.5), (0xFE6F, -25.0625), (0xFC90, -55), (0x0550, 85)):
        near(later(ds), temperature=celsius)
    probe.word, probe.started = 0x00A2, None  # a brown-out
    missing(later(ds))
    for probe.fault in ("crc", "short"):
        missing(later(ds))
    bench.probes = {ROM_B: Probe(0x0008)}
    missing(later(ds))
    near(later(ds), temperature=0.5)


def case_ds18b20_shared_wire():
    bench.probes = {ROM_A: Probe(0x00A2), ROM_B: Probe(0x0008)}
    missing(sensor("ds18b20", pin=4).read())
    ds = sensor("ds18b20", pin=4, rom=ROM_B.hex())
    ds.read()
    near(later(ds), temperature=0.5)


def case_sht3x():
    sht = sensor("sht3x", sda=4, scl=5)
    missing(sht.read())
    for reply in (b"\xbe\xef\x93\xbe\xef\x92", b"\xbe\xef\x92\xbe\xee\x92", bytes(6), b"\xff" * 6):
        bench.i2c[0x44] = Sht3x(reply)
        missing(sht.read())
    bench.i2c[0x44] = Sht3x(b"\xbe\xef\x92\x00\x00\x81")
    near(sht.read(), 1e-3, temperature=85.523, humidity=0)
    bench.i2c[0x44] = Sht3x(b"\x00\x00\x81\xbe\xef\x92")
    near(sht.read(), 1e-3, temperature=-45, humidity=74.585)


def case_bme280_worked_example_and_faults():
    bme = sensor("bme280", sda=4, scl=5, address=0x77)
    missing(bme.read())
    for raw, chip, reads in ((None, 0x60, 99), (BOSCH_RAW, 0x55, 99), (BOSCH_RAW, 0x60, 3)):
        bench.i2c[0x77] = Bme280(BOSCH_TRIM, HUMIDITY_TRIM, raw, chip)
        bench.i2c[0x77].reads_left = reads
        missing(bme.read())
    for chip in (0x60, 0x58):
        bench.i2c[0x77] = Bme280(BOSCH_TRIM, HUMIDITY_TRIM, BOSCH_RAW, chip)
        values = bme.read()
        near(values, 0.005, temperature=25.08)
        near(values, 0.0005, pressure=1006.5327)
        assert (values["humidity"] is None) == (chip == 0x58)


def integer_humidity(raw, fine, trim):
    """Bosch's fixed-point method, as a check on the driver's floating-point one."""
    h1, h2, h3, h4, h5, h6 = trim
    t = fine - 76800
    scale = ((((t * h6 >> 10) * ((t * h3 >> 11) + 32768) >> 10) + 2097152) * h2 + 8192) >> 14
    h = (((raw << 14) - (h4 << 20) - h5 * t + 16384) >> 15) * scale
    h -= ((h >> 15) ** 2 >> 7) * h1 >> 4
    return (min(max(h, 0), 419430400) >> 12) / 1024


def case_bme280_humidity():
    bme = sensor("bme280", sda=4, scl=5)
    for trim in (HUMIDITY_TRIM, (75, 370, 40, 301, -37, -20)):
        for raw in (0, 24000, 30000, 35000, 65000):
            bench.i2c[0x76] = Bme280(BOSCH_TRIM, trim, BOSCH_RAW[:2] + (raw,))
            near(bme.read(), 0.02, humidity=integer_humidity(raw, 128422, trim))


def case_adc_with_offset_and_gain():
    near(sensor("adc", pin=26).read(), 1e-3, voltage=1.65)
    install(Esp32Adc)
    adc = sensor("adc", pin=34, channels={"wet": {"offset": 200, "gain": -100}})
    near(adc.read(), wet=35)
    near(adc.resolution, wet=0.1)


def pulse(pin, count):
    while count:
        pin.drive(0)
        pin.drive(1)
        count -= 1


def without_heap(action, pin, count):
    """Run as a hard interrupt would on MicroPython: any allocation raises MemoryError."""
    if sys.implementation.name != "micropython":
        return action(pin, count)
    import micropython

    micropython.heap_lock()
    try:
        action(pin, count)
    finally:
        micropython.heap_unlock()


def case_pulses_cross_the_wrap_without_allocating():
    counter = sensor("pulses", pin=4, dead_time_us=100).driver
    counter._total = counter._taken = (1 << 29) - 10
    without_heap(pulse, bench.pins[4], 500)
    bench.advance(10000)
    assert counter.take() == (500, 9950000)
    assert counter.take() == (0, 0)


def case_a_pulse_during_take_is_kept():
    def ticks():
        if 4 in bench.pins:
            pulse(bench.pins[4], 1)
        return 0

    counter = make_sensor({"driver": "pulses", "pin": 4}, type("Clock", (), {"ticks": staticmethod(ticks)})).driver
    assert [counter.take()[0] for _ in range(3)] == [0, 1, 1]


def case_a_contact_that_bounces_both_ways_counts_once():
    counter = sensor("pulses", pin=4, debounce_ms=10).driver
    for _ in range(20):
        for level in (0, 1):
            without_heap(pulse, bench.pins[4], 3)
            if not level:
                bench.pins[4].drive(0)
            bench.advance(100)
    assert counter.take() == (20, 4000000)


def case_users_own_read():
    replies = [{"lux": 3}, OSError(5), {"lux": float("nan")}, {"lux": "3"}, 7, None, {"lux": 4}]

    def read():
        reply = replies.pop(0)
        if isinstance(reply, OSError):
            raise reply
        return reply

    module("mine", read=staticmethod(read))
    mine = sensor("python", module="mine", resolution=1, channels={"light": {"from": "lux", "gain": 2}})
    assert [mine.read()["light"] for _ in range(7)] == [6, None, None, None, None, None, 8]
    assert mine.resolution == {"light": 2}


def case_simulated():
    bench.unix = 20000 * 86400 + 15 * 3600
    source = sensor("simulated", seed=1)
    errors = [source.read()["temperature"] - 23 for _ in range(400)]
    assert abs(sum(errors) / 400) < 0.04 and 0.17 < (sum(e * e for e in errors) / 400) ** 0.5 < 0.23
    assert sensor("simulated").read() != sensor("simulated").read()


CASES = sorted(name for name in globals() if name.startswith("case_"))
