"""From discovery messages to a fleet file."""

import pytest

from gossipfit.fleet.adopt import writing
from gossipfit.fleet.adopt.announced import announced
from gossipfit.fleet.adopt.choice import choose
from gossipfit.fleet.file.loading import load_fleet
from gossipfit.mqtt.broker_url import Broker
from support.devices import esphome, tasmota, zigbee


def adopted(tmp_path, messages, pattern="shed"):
    choice = choose(announced(messages, "homeassistant"), [pattern])
    text = writing.fleet_text("f", Broker("127.0.0.1"), "homeassistant", choice)
    (tmp_path / "fleet.toml").write_text(text, encoding="utf-8")
    return load_fleet(tmp_path / "fleet.toml"), choice


def test_a_quantity_is_taken_if_all_the_devices_have_it(tmp_path):
    two = {**tasmota("shed1"), **zigbee("Shed 2"), **zigbee("attic")}
    fleet, _ = adopted(tmp_path, two)
    assert (fleet.model.responses, list(fleet.nodes)) == (["temperature", "humidity"], ["Shed 2", "shed1"])
    assert fleet.nodes["Shed 2"].sensors[0]["availability"] == ["zigbee2mqtt/bridge/state"]
    fleet, choice = adopted(tmp_path, {**two, **esphome("shed3", "°F"), **esphome("shed4", "K")})
    assert fleet.units() == {"temperature": "°C"} and fleet.nodes["shed3"].sensors[0]["fahrenheit"]
    assert sorted(why for _, why in choice.left_out) == ["quantity", "quantity", "unit"]


@pytest.mark.parametrize(
    ("template", "path"),
    [
        ("{{value_json['A']['PM2.5']}}", ["A", "PM2.5"]),
        ('{{ value_json["a"].b[0] | float }}', ["a", "b", "0"]),
        ("{{ value }}", []),
        ("{{ value_json.t | float * 10 }}", None),
        ("{{ cycler.__init__.__globals__ }}", None),
    ],
)
def test_only_a_plain_path_is_used(tmp_path, template, path):
    fleet, choice = adopted(tmp_path, {**esphome("shed1", val_tpl=template), **esphome("shed2")})
    if path is None:
        assert list(fleet.nodes) == ["shed2"] and choice.left_out[0][1] == "template"
    else:
        assert fleet.nodes["shed1"].sensors[0]["path"] == path


def test_names_stay_text_and_rubbish_is_passed_over(tmp_path):
    name = 'shed"]\n[broker]\\\x7f\ud800' + "ü" * 99
    part = {"p": "sensor", "unit_of_meas": "°C", "stat_t": "~/t"}
    messages = {
        **esphome("a", dev={"ids": 1, "name": name}),
        **esphome("b", dev={"ids": 2, "name": name}),
        **esphome("shed", stat_t="gossipfit/f/shed/state"),
        "homeassistant/device/x/config": {"~": "shed", "dev": {"name": "x"}, "cmps": {"t": part, "u": 3}},
        "homeassistant/sensor/y/config": {"unit_of_meas": "°C", "stat_t": ["shed"], "dev": 7, "avty": 1},
        "tasmota/discovery/z/config": {"tp": 1},
    }
    fleet, _ = adopted(tmp_path, messages)
    assert [node.sensors[0]["topic"] for node in fleet.nodes.values()][2:] == ["shed/t"]


def test_a_dew_point_or_a_processors_temperature_is_no_node(tmp_path):
    (dew,) = esphome("shed1", stat_t="shed1/sensor/dew/state").values()
    messages = {**esphome("shed1"), "homeassistant/sensor/shed1/dew/config": {**dew, "name": "Dew Point"}}
    messages |= tasmota("shed2")
    messages["tasmota/discovery/shed2/sensors"]["sn"]["ESP32"] = {"Temperature": 53.3}
    assert list(adopted(tmp_path, messages)[0].nodes) == ["shed1", "shed2"]


@pytest.mark.parametrize(
    ("key", "kind", "unit", "response"),
    [
        ("PM2.5", "pm25", "\N{GREEK SMALL LETTER MU}g/m³", "pm25"),
        ("Pressure", "atmospheric_pressure", "hPa", "pressure"),
        ("Temperature", "temperature", "ºC", "temperature"),
    ],
)
def test_the_projects_spellings_of_a_quantity_are_one(tmp_path, key, kind, unit, response):
    messages = {**esphome("shed1", unit, dev_cla=kind), **tasmota("shed2")}
    messages["tasmota/discovery/shed2/sensors"]["sn"] = {"Chip": {"CF1": 3, key: 5}, "PressureUnit": "hPa"}
    fleet, _ = adopted(tmp_path, messages)
    assert (fleet.model.responses, len(fleet.nodes)) == ([response], 2) and fleet.units()[response]


def test_a_device_that_sleeps_and_announces_no_will_is_given_none(tmp_path):
    fleet, _ = adopted(tmp_path, esphome("shed1", avty_t=None))
    assert fleet.nodes["shed1"].sensors[0]["availability"] == []
