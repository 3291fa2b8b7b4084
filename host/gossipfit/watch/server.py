"""Serve the live page on loopback, to browsers that asked for loopback by name."""

import json
import re
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl

from gossipfit.errors import InputError
from gossipfit.times import MAX_SECONDS
from gossipfit.views.live import charts, page
from gossipfit.views.pages import templates

# Any port, so that an SSH tunnel works. Another name is a web site that has pointed its own at this machine.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_FILES = {
    "/": (lambda: templates.asset("live/page.html"), "text/html"),
    "/page.css": (templates.style, "text/css"),
    "/page.js": (lambda: templates.script("live/page.js"), "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class PageServer(ThreadingHTTPServer):
    """A context manager that serves whatever was last put in `state`, and the recording's past. Port 0 is any."""

    def __init__(self, port: int, recording: Path) -> None:
        self.recording = recording
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise InputError(
                f"cannot serve the page on port {port}: {error.strerror}. Give another --port, or --no-page."
            ) from error
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.state: dict[str, Any] | None = None

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.1,), name="page", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser that hangs up early is not worth a traceback."""
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout = 10

    def do_GET(self) -> None:
        hosts, (path, _, query) = self.headers.get_all("Host", []), self.path.partition("?")
        state = self.server.state
        if len(hosts) != 1 or not _LOOPBACK.fullmatch(hosts[0]):
            self.send_error(HTTPStatus.FORBIDDEN, explain="Open this page as 127.0.0.1 or localhost")
        elif path == "/state.json":
            self._send(json.dumps(state), "application/json")
        elif path in _FILES:
            self._send(_FILES[path][0](), _FILES[path][1])
        elif path == "/body.html" and state:
            self._send(page.body(state), "text/html")
        elif path == "/history.json" and state:
            self._send_history(state, dict(parse_qsl(query)))
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _send_history(self, state: dict[str, Any], query: dict[str, str]) -> None:
        try:
            span, end = (int(query[key]) if key in query else None for key in ("span", "end"))
            if not 0 <= (span or 0) < MAX_SECONDS or abs(end or 0) >= MAX_SECONDS:
                raise ValueError("span and end are seconds")
            self._send(json.dumps(charts.history(self.server.recording, state, span, end)), "application/json")
        except (ValueError, InputError) as error:
            self.send_error(HTTPStatus.BAD_REQUEST, explain=str(error))

    def _send(self, text: str, kind: str) -> None:
        body = text.encode(errors="replace")
        self.send_response(HTTPStatus.OK)
        headers = {**_HEADERS, "Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged: the terminal belongs to the fleet."""
