"""A simulated day in a greenhouse: the log that `gossipfit demo` feeds to its fleet."""

import numpy as np
import pandas as pd

FORMULA = "temperature + humidity ~ daily(2)"
NODES = ("basil", "chilli", "cucumber", "fig", "lettuce", "melon", "orchid", "pepper", "tomato")
STUCK_NODE = "melon"

START = 1_717_221_600  # 2024-06-01 06:00 UTC
STICKS_AT = START + 8 * 3600
BLOCK_S = 1800
SAMPLES = 48
GLITCH_RATE = 0.06

# Each pair is (temperature in °C, relative humidity in %).
_OFFSET = np.array([0.15, 0.6])
_NOISE = np.array([0.25, 1.0])
_GLITCH = np.array([9.0, 18.0])


def climate(times: np.ndarray) -> np.ndarray:
    """Return the true temperature and humidity, shape (Q, 2), at Unix `times`. The air is warmest at 14:00 UTC."""
    angle = 2 * np.pi * (times - 14 * 3600) / 86400
    temperature = 22.0 + 6.0 * np.cos(angle) + 1.5 * np.cos(2 * angle)
    humidity = 68.0 - 14.0 * np.cos(angle - 0.2) - 3.0 * np.cos(2 * angle)
    return np.column_stack([temperature, humidity])


def simulate(seed: int = 0) -> pd.DataFrame:
    """Return the log: `time` (Unix seconds), `node`, `temperature`, `humidity`, and `glitch`, the truth about a row."""
    rng = np.random.default_rng(seed)
    return pd.concat([_sensor(name, rng) for name in NODES], ignore_index=True)


def _sensor(name: str, rng: np.random.Generator) -> pd.DataFrame:
    """Return one sensor's day: its own offset and noise level, and now and then a glitch, mostly upwards."""
    times = START + BLOCK_S * np.arange(SAMPLES)
    noise = _NOISE * rng.uniform(0.7, 1.4)
    readings = climate(times) + _OFFSET * rng.normal(size=2) + noise * rng.normal(size=(SAMPLES, 2))
    glitch = rng.random(SAMPLES) < GLITCH_RATE
    jumps = _GLITCH * rng.uniform(0.5, 1.5, (SAMPLES, 2)) * rng.choice([-1, 1], (SAMPLES, 2), p=[0.3, 0.7])
    readings[glitch] += jumps[glitch]
    if name == STUCK_NODE:
        stuck = times >= STICKS_AT
        readings[stuck] = readings[stuck][0]
        glitch[stuck] = False
    temperature, humidity = readings[:, 0].round(2), readings[:, 1].clip(0, 100).round(2)
    return pd.DataFrame(
        {"time": times, "node": name, "temperature": temperature, "humidity": humidity, "glitch": glitch}
    )
