"""A TCP connection that never waits. It knows nothing of MQTT."""

import socket

from gossipfit_node import runtime


class Tcp:
    """One connection attempt and its bytes. Every failure is an OSError, after which the caller closes it.

    Looking up a host name is the one call that can block, for as long as the resolver allows. An address cannot.
    """

    def __init__(self, host: str, port: int, attempt: int = 0) -> None:
        # A name such as localhost can have an IPv6 and an IPv4 address, of which the broker listens on one.
        addresses = socket.getaddrinfo(host, port, 0, socket.SOCK_STREAM)
        if not addresses:
            raise OSError("no address for " + host)
        entry = addresses[attempt % len(addresses)]
        self._socket = socket.socket(entry[0], socket.SOCK_STREAM)
        self._stream = runtime.stream(self._socket)
        self._connected = False
        try:
            self._socket.setblocking(False)
            runtime.start_connect(self._socket, entry[-1])
        except OSError:
            self.close()
            raise

    def read_into(self, buffer: memoryview) -> int:
        """Fill the start of the buffer with what has arrived, and return the number of bytes, perhaps 0."""
        if not self._ready():
            return 0
        count = self._stream.readinto(buffer)
        if count == 0:
            raise OSError("the broker closed the connection")
        return count or 0

    def write(self, data: memoryview) -> int:
        """Send as much as the socket takes now, and return the number of bytes, perhaps 0."""
        return (self._stream.write(data) or 0) if self._ready() else 0

    def close(self) -> None:
        self._stream.close()
        self._socket.close()

    def _ready(self) -> bool:
        self._connected = self._connected or runtime.connect_finished(self._socket)
        return self._connected
