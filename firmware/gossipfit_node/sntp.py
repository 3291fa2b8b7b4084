"""Asks a time server without waiting for it (SNTP, RFC 4330). MicroPython's `ntptime` blocks and checks no reply."""

import errno
import os
import socket
import struct

from gossipfit_node import runtime
from gossipfit_node.timer import Timer
from gossipfit_node.transport import Server

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from gossipfit_node.wall_clock import WallClock

REPLY_S = 4
FIRST_RETRY_S = 15
AGAIN_S = 3600
_UNIX_IN_NTP = 2208988800


def read_reply(reply: bytes, nonce: bytes) -> "int | None":
    """The nearest Unix second, or None unless this is a synchronised server's answer to our own request."""
    if len(reply) < 48 or reply[0] & 7 != 4 or reply[0] >> 6 == 3 or not 0 < reply[1] < 16 or reply[24:32] != nonce:
        return None
    seconds = struct.unpack_from(">I", reply, 40)[0]
    # NTP's seconds wrap in 2036; counted from 1970 they last until 2106.
    return runtime.to_unix((seconds - _UNIX_IN_NTP) % (1 << 32) + (reply[44] >> 7), 1970) if seconds else None


class Sntp:
    """Sets the clock now and every hour. `settings` holds the port and host; with no host, `gateway()` is asked."""

    def __init__(
        self, settings: "dict[str, Any]", clock: "WallClock", log: "Callable[[str], None]", gateway: "Any" = None
    ) -> None:
        self.replies = 0
        self._host, self._port = settings.get("host"), settings.get("port", 123)
        self._clock, self._log, self._gateway = clock, log, gateway
        self._server = Server(self._host or "", self._port)
        self._socket: Any = None
        self._failures = 0
        self._retry_s = FIRST_RETRY_S
        self._deadline = Timer(clock, 0)

    def poll(self) -> None:
        try:
            if self._socket is not None:
                self._listen()
            elif self._deadline.expired():
                self._ask()
        except OSError as error:
            if self._retry_s == FIRST_RETRY_S:
                self._log("no time from %s, will retry: %s" % (self._server.host, error))
            self._failures += 1
            self._rest(self._retry_s)
            self._retry_s = min(2 * self._retry_s, AGAIN_S // 4)

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
        self._socket = None

    def _ask(self) -> None:
        if not self._host:
            self._server = Server(self._gateway(), self._port)
        family, address = self._server.address(self._failures)
        self._nonce = os.urandom(8)
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._socket.connect(address)
        self._deadline.start(REPLY_S)
        self._socket.send(b"\x23" + bytes(39) + self._nonce)

    def _listen(self) -> None:
        if self._deadline.expired():  # before reading: a reply that has lain in the socket is as late as a slow one
            raise OSError("no usable answer")
        try:
            unix = read_reply(self._socket.recv(48), self._nonce)
        except OSError as error:
            if error.errno != errno.EAGAIN:
                raise
            return
        if unix is not None:
            before = self._clock.unix_time()
            self._clock.set(unix)
            if before is None or abs(unix - before) > REPLY_S:
                self._log("clock set from " + self._server.host)
            self.replies += 1
            self._retry_s = FIRST_RETRY_S
            self._rest(AGAIN_S)

    def _rest(self, seconds: int) -> None:
        self.close()
        self._deadline.start(seconds)
