"""Broker addresses, written mqtt://[user[:password]@]host[:port]."""

from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from gossipfit.errors import InputError

DEFAULT_PORT = 1883
_FORM = "write it as mqtt://[user[:password]@]host[:port], with any / ? # [ ] in the password percent-escaped"


@dataclass(frozen=True)
class Broker:
    """Where a broker is, and how to log in. Neither `str` nor `repr` shows the password."""

    host: str
    port: int = DEFAULT_PORT
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"mqtt://{host}:{self.port}"


def parse(url: str) -> Broker:
    """Read a broker URL. An error quotes no part of it, since a mistyped URL can have the password anywhere."""
    try:
        parts = urlsplit(url)
        port = DEFAULT_PORT if parts.port is None else parts.port
    except ValueError:
        raise InputError(f"the broker URL has a bad host or port: {_FORM}") from None
    if parts.scheme in ("mqtts", "ssl", "tls"):
        raise InputError(f"brokers that need TLS are not supported: {_FORM}")
    if parts.scheme != "mqtt":
        raise InputError(f"the broker URL does not start with mqtt://: {_FORM}")
    if not parts.hostname or port == 0:
        raise InputError(f"the broker URL has a bad host or port: {_FORM}")
    if parts.path not in ("", "/") or parts.query or parts.fragment:
        raise InputError(f"the broker URL has text after its host and port: {_FORM}")
    if parts.password is not None and not parts.username:
        raise InputError(f"the broker URL has a password but no user: {_FORM}")
    username = unquote(parts.username) if parts.username else None
    password = None if parts.password is None else unquote(parts.password)
    return Broker(parts.hostname, port, username, password)
