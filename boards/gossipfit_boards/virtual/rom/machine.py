"""`machine`: resets, the watchdog and the board's identity. There are no pins or buses."""

import _hardware

from .waiting import sleep_ms, wait

PWRON_RESET = 1
HARD_RESET = 2
WDT_RESET = 3
SOFT_RESET = 5

_CAUSES = {"power": PWRON_RESET, "hard": HARD_RESET, "watchdog": WDT_RESET, "soft": SOFT_RESET}
_WATCHDOG_LIMIT_MS = 8388  # The RP2040's, which is the shortest of the supported boards'.
_watchdog = _hardware.watchdog

lightsleep = sleep_ms


def reset() -> None:
    _hardware.reset(False)


def soft_reset() -> None:
    _hardware.reset(True)


def reset_cause() -> int:
    return _CAUSES[_hardware.cause]


def unique_id() -> bytes:
    """Eight bytes that depend on the path of the flash folder."""
    return bytes.fromhex(_hardware.serial_number)


def idle() -> None:
    wait(1)


class WDT:
    """Resets the board unless fed in time. As on an RP2040, only a hard reset stops it."""

    def __init__(self, id: int = 0, timeout: int = 5000) -> None:
        if timeout > _WATCHDOG_LIMIT_MS:
            raise ValueError("timeout exceeds %d" % _WATCHDOG_LIMIT_MS)
        self._timeout = timeout
        self.feed()

    def feed(self) -> None:
        _watchdog(self._timeout)
