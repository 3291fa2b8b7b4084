"""Fixtures that tests in any folder may use."""

from support.micropython import micropython  # noqa: F401
from support.mosquitto import mosquitto  # noqa: F401
