"""Runs `gossipfit` as a user would, and looks at what it leaves behind."""

import json
import os
import subprocess
import sys
import threading

import psutil
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

COMMAND = (sys.executable, "-m", "gossipfit")
TIMEOUT_S = 400  # beyond the command's own deadline, so that its message is what a failure shows


class Run:
    """A command in a folder of its own, with `scratch` as its temporary folder."""

    def __init__(self, folder, *arguments, command=COMMAND, env=None):
        self.scratch = folder / "scratch"
        self.scratch.mkdir(exist_ok=True)
        self.stdout = self.stderr = ""
        self.process = subprocess.Popen(
            [*command, *map(str, arguments)],
            cwd=folder,
            env={**os.environ, "TMPDIR": str(self.scratch), **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.__exit__(*exception)

    def nodes_when_up(self):
        """The command's child processes, once it says that all nodes are running rounds."""
        # Unbuffered, so that `finish` gets the rest.
        while " round " not in self.stderr:
            text = os.read(self.process.stderr.fileno(), 4096).decode()
            assert text, f"the command ended early:\n{self.stderr}"
            self.stderr += text
        return psutil.Process(self.process.pid).children(recursive=True)

    def finish(self):
        """Wait for the end, and return the exit status."""
        self.stdout, rest = self.process.communicate(timeout=TIMEOUT_S)
        self.stderr += rest
        return self.process.returncode

    def json(self):
        return json.loads(self.stdout)


def run(folder, *arguments, status=0, **options):
    with Run(folder, *arguments, **options) as done:
        assert done.finish() == status, done.stdout + done.stderr
    return done


def alive(processes):
    """Those that are still running. An orphan that has exited stays a zombie where nothing reaps it."""
    found = []
    for process in processes:
        try:
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
        except psutil.NoSuchProcess:
            continue
    return found


def retained_topics(broker, username=None, password=None):
    """What a broker has retained. It sends that on subscription, so all has come when a later message does."""
    found, done = [], threading.Event()
    client = Client(CallbackAPIVersion.VERSION2)
    client.username_pw_set(username, password)
    client.on_connect = lambda *_: client.subscribe("#")
    client.on_subscribe = lambda *_: client.publish("end", b"end")
    client.on_message = lambda _client, _data, m: done.set() if m.topic == "end" else found.append(m.topic)
    client.connect(broker.host, broker.port)
    client.loop_start()
    try:
        assert done.wait(TIMEOUT_S)
    finally:
        client.disconnect()
        client.loop_stop()
    return found
