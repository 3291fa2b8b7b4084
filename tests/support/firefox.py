"""Debian's Firefox, driven by WebDriver BiDi. All but loopback goes to a proxy that is not there."""

import itertools
import json
import shutil
import subprocess
from contextlib import contextmanager

import psutil
import pytest
from websockets.sync.client import connect

from support.mosquitto import free_port
from support.nodes import run_until


@contextmanager
def firefox(folder):
    """A function that opens a URL, and waits until an expression is true there."""
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("firefox is not installed (apt install firefox-esr)")
    port, nowhere = free_port(), free_port()
    proxy = {"type": 1, "socks": "127.0.0.1", "socks_port": nowhere, "socks_remote_dns": True, "failover_direct": False}
    settings = {**{f"network.proxy.{key}": value for key, value in proxy.items()}, "network.dns.disabled": True}
    settings |= {"network.proxy.allow_bypass": False, "network.connectivity-service.enabled": False}
    (folder / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in settings.items()))
    command = [program, "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port", str(port)]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env={"HOME": str(folder), "PATH": "/usr/bin:/bin"})
    try:
        run_until(lambda: "WebDriver BiDi listening" in (folder / "log").read_text())
        with connect(f"ws://127.0.0.1:{port}/session", proxy=None) as socket:
            numbers = itertools.count()

            def call(method, **parameters):
                socket.send(json.dumps({"id": next(numbers), "method": method, "params": parameters}))
                answer = json.loads(socket.recv(60))
                assert answer["type"] == "success", answer
                return answer["result"]

            def shows(url, expression):
                call("browsingContext.navigate", context=context, url=url, wait="complete")
                asked = {"expression": f"Boolean({expression})", "target": {"context": context}, "awaitPromise": False}
                run_until(lambda: call("script.evaluate", **asked).get("result", {}).get("value"))

            call("session.new", capabilities={})
            context = call("browsingContext.create", type="tab")["context"]
            yield shows
    finally:
        for child in psutil.Process(process.pid).children(recursive=True):
            child.kill()
        process.kill()
        process.wait()
