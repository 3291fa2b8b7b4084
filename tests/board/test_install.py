"""The virtual board's first use, against an npm registry that the test runs on loopback."""

import io
import json
import socket
import subprocess
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gossipfit_boards.virtual import BoardError
from gossipfit_boards.virtual.runtime import PACKAGE, SHA256, VERSION, install


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        version = {"name": PACKAGE, "version": VERSION, "dist": {"tarball": f"{self.server.url}/package.tgz"}}
        body = json.dumps({"name": PACKAGE, "versions": {VERSION: version}}).encode()
        if self.path.endswith(".tgz"):
            body = archive({**self.server.files, "package.json": json.dumps(version).encode()})
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def archive(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as package:
        for name, content in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(content)
            package.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """Serves the real files to an empty cache."""
    installed = install()
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        server.files = {name: (installed / name).read_bytes() for name in SHA256}
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.folder = tmp_path / "cache" / installed.name
        monkeypatch.setenv("GOSSIPFIT_CACHE", str(server.folder.parent))
        settings = {"registry": server.url, "cache": tmp_path / "npm", "noproxy": "127.0.0.1", "fetch_retries": 0}
        for name, value in settings.items():
            monkeypatch.delenv(f"NPM_CONFIG_{name.upper()}", raising=False)
            monkeypatch.setenv(f"npm_config_{name}", str(value))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_two_processes_at_once_mend_a_damaged_cache(registry):
    registry.folder.mkdir(parents=True)
    (registry.folder / "micropython.mjs").write_text("cut short")
    command = [sys.executable, "-c", "from gossipfit_boards.virtual.runtime import install; install()"]
    processes = [subprocess.Popen(command) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert contents(registry.folder) == registry.files


def test_a_changed_package_is_not_installed(registry):
    registry.files["micropython.mjs"] += b"\n"
    with pytest.raises(BoardError, match="does not match its pinned SHA-256"):
        install()
    assert contents(registry.folder) == {}


def test_an_unreachable_registry_is_explained(registry, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("npm_config_registry", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(BoardError, match="(?s)npm could not fetch.*ECONNREFUSED"):
            install()
