"""The sensors in discovery messages: Home Assistant's, which ESPHome and Zigbee2MQTT send, and Tasmota's own."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gossipfit.fleet.file.mqtt_sensor import FAHRENHEIT, is_topic
from gossipfit.fleet.hosted.payloads import parsed
from gossipfit.mqtt.broker_url import Broker
from gossipfit.mqtt.client import Connection
from gossipfit_core.gossip import topics

TASMOTA = "tasmota/discovery"
QUIET_S = 2  # announcements are retained, so they come in one burst
LONGEST_S = 30
MAX_MESSAGES = 50_000

_SHORT = {
    "avty": "availability",
    "avty_t": "availability_topic",
    "cmps": "components",
    "dev": "device",
    "dev_cla": "device_class",
    "ent_cat": "entity_category",
    "exp_aft": "expire_after",
    "ids": "identifiers",
    "p": "platform",
    "stat_t": "state_topic",
    "t": "topic",
    "unit_of_meas": "unit_of_measurement",
    "val_tpl": "value_template",
}
_KEY = r"""\.(\w+)|\[(\d+)\]|\['([^'\\]+)'\]|\["([^"\\]+)"\]"""
_PLAIN = re.compile(rf"\{{\{{\s*(?:value|value_json((?:{_KEY})*))(?:\s*\|\s*(?:float|is_defined))*\s*\}}\}}")
_TASMOTA_UNITS = {"Temperature": "°C", "DewPoint": "°C", "Humidity": "%", "Illuminance": "lx", "CarbonDioxide": "ppm"}
_TASMOTA_UNITS |= dict.fromkeys(("PM1", "PM2.5", "PM10"), "µg/m³")
_TASMOTA_PROCESSOR = "ESP32"  # its own temperature, which the other projects mark as diagnostic
# The projects spell some quantities and units in more than one way.
_SAME_QUANTITY = {"atmospheric_pressure": "pressure", "pm2_5": "pm25"}
_SAME_SIGN = str.maketrans({"º": "°", "℃": "°C", "℉": "°F", "\N{GREEK SMALL LETTER MU}": "µ"})
# Announced as temperatures, but not the air's. Only their names tell.
_DERIVED = re.compile(r"dew.?point|frost.?point|heat.?index|humidex|wet.?bulb|feels.?like|set.?point", re.IGNORECASE)


@dataclass(frozen=True)
class Announced:
    """One number that a device publishes. `template` is set only if that is no plain path, and it cannot be used."""

    device_id: str
    device: str
    name: str
    quantity: str
    unit: str | None
    topic: str
    path: tuple[str, ...]
    wills: tuple[str, ...]
    max_age_s: int | None = None
    template: str | None = None


def listen(broker: Broker, prefix: str) -> list[Announced]:
    """The sensors that are announced on a broker. Nothing is published."""
    heard: dict[str, Any] = {}

    def keep(message: Any) -> None:
        if len(heard) < MAX_MESSAGES:
            heard[message.topic] = parsed(message.payload)

    with Connection(broker, [f"{prefix}/sensor/#", f"{prefix}/device/#", f"{TASMOTA}/#"], keep):
        end, count = time.monotonic() + LONGEST_S, -1
        while count < len(heard) and time.monotonic() < end:
            count = len(heard)
            time.sleep(QUIET_S)
    return announced(heard, prefix)


def announced(messages: dict[str, Any], prefix: str) -> list[Announced]:
    """The sensors in {topic: JSON}, without gossipfit's own, and once each however often they are announced."""
    found = {}
    for topic, message in sorted(messages.items()):
        if not (isinstance(message, dict) and topic.endswith("/config")):
            continue
        if topic.startswith(TASMOTA):
            sensors = _tasmota(message, _table(messages.get(topic.removesuffix("config") + "sensors")))
        else:
            sensors = _home_assistant(_table(message), topic.startswith(f"{prefix}/device/"))
        for sensor in sensors:
            if is_topic(sensor.topic) and not sensor.topic.startswith(f"{topics.ROOT}/"):
                found[sensor.topic, sensor.path, sensor.template] = sensor
    return sorted(found.values(), key=lambda sensor: (sensor.device, sensor.name))


def _home_assistant(config: dict[str, Any], is_device: bool) -> Iterator[Announced]:
    parts = [{**config, **_table(part)} for part in _table(config.get("components"), False).values()]
    for entity in [part for part in parts if part.get("platform") == "sensor"] if is_device else [config]:
        unit, kind = _text(entity.get("unit_of_measurement")).translate(_SAME_SIGN), _text(entity.get("device_class"))
        if entity.get("entity_category") or not unit:  # a battery, a signal or a text
            continue
        device, base = _table(entity.get("device")), _text(entity.get("~"))
        topic, template = _expanded(entity.get("state_topic"), base), _text(entity.get("value_template"))
        listed = entity.get("availability")
        wills = [_table(item).get("topic") for item in (listed if isinstance(listed, list) else [listed])]
        plain = _PLAIN.fullmatch(template.strip()[:500] or "{{value}}")
        path = tuple("".join(key) for key in re.findall(_KEY, plain[1] or "")) if plain else ()
        name, expiry = _text(entity.get("name")) or kind or topic, entity.get("expire_after")
        derived = _DERIVED.search(name)
        yield Announced(
            device_id=str(device.get("identifiers") or device.get("name") or topic),
            device=_text(device.get("name")) or name,
            name=name,
            quantity=_column(
                derived[0] if derived else kind or ("temperature" if unit in ("°C", FAHRENHEIT) else name)
            ),
            unit=unit,
            topic=topic,
            path=path,
            wills=tuple(filter(is_topic, (_expanded(w, base) for w in [entity.get("availability_topic"), *wills]))),
            max_age_s=expiry if type(expiry) is int and 0 < expiry <= 7 * 86_400 else None,
            template=None if plain else template,
        )


def _tasmota(config: dict[str, Any], sensors: dict[str, Any]) -> Iterator[Announced]:
    prefixes, mac, base = config.get("tp"), _text(config.get("mac")), _text(config.get("ft"))
    tele = _text(prefixes[2]) if isinstance(prefixes, list) and len(prefixes) > 2 else "tele"
    for token, text in {"prefix": tele, "topic": config.get("t"), "hostname": config.get("hn"), "id": mac[-6:]}.items():
        base = base.replace(f"%{token}%", _text(text))
    base, readings = base.rstrip("/"), _table(sensors.get("sn"), False)
    device = _text(config.get("dn")) if config.get("dn") not in (None, "Tasmota") else _text(config.get("t"))
    for chip, values in readings.items():
        for key, value in _table(values, False).items():
            if isinstance(value, int | float | None) and chip != _TASMOTA_PROCESSOR:
                unit = _TASMOTA_UNITS.get(key) or _text(readings.get(f"{key}Unit")) or None
                quantity = _column(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key))
                where = (f"{base}/SENSOR", (chip, key), (f"{base}/LWT",))
                yield Announced(mac or base, device, f"{chip} {key}", quantity, unit, *where)


def _table(value: Any, lengthen: bool = True) -> dict[str, Any]:
    items = value.items() if isinstance(value, dict) else ()
    return {str(_SHORT.get(key, key) if lengthen else key): item for key, item in items}


def _text(value: Any) -> str:
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _expanded(topic: Any, base: str) -> str:
    """A topic with ~, at either end, spelt out."""
    return re.sub(r"^~|~$", lambda _: base, _text(topic))


def _column(name: str) -> str:
    """A name that a formula can hold."""
    column = re.sub(r"^(?=\d|$)", "x", re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_"))[:40]
    return _SAME_QUANTITY.get(column, column)
