"""Take snapshots in a process of its own, so that the host's fits never keep the recorder from its socket."""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any, Self

from gossipfit.errors import InputError

REFRESH_S = 1.0
RESTART_S = 2.0
_REST = 3  # times the length of a refresh, so that a large fleet takes at most a quarter of a core


class Observer:
    """A context manager whose `latest` is the newest snapshot of a recording, or None before the first.

    `problem` says why `latest` is out of date, if it is.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self.latest: dict[str, Any] | None = None
        self.problem: str | None = None

    def __enter__(self) -> Self:
        self._stop, self._lock = threading.Event(), threading.Lock()
        self._process = self._started()
        self._thread = threading.Thread(target=self._keep_reading, name="observer", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._stop.set()
            self._process.kill()
        self._thread.join()

    def _started(self) -> "subprocess.Popen[bytes]":
        # -P keeps the user's own .py files in the fleet's folder from being imported.
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, self._path.absolute()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,
        )

    def _keep_reading(self) -> None:
        while True:
            with self._process as process:
                for line in process.stdout or ():
                    if line.endswith(b"\n"):
                        snapshot = json.loads(line)
                        self.problem = snapshot.get("error")
                        self.latest = self.latest if self.problem else snapshot
            self.problem = f"its process ended with status {process.returncode}, and is being started again"
            self._stop.wait(RESTART_S)
            with self._lock:
                if self._stop.is_set():
                    return
                self._process = self._started()


def _report_forever(path: str) -> None:
    """Print a snapshot a line. When the reader has gone, even by a kill, the next print ends the process."""
    from gossipfit.views.live.snapshot import take

    while True:
        started = time.monotonic()
        try:
            line = json.dumps({**take(path), "taken": time.time()}, allow_nan=False)
        except (InputError, ValueError, ArithmeticError, MemoryError) as error:  # the next messages may cure it
            line = json.dumps({"error": str(error) or type(error).__name__})
        print(line, flush=True)
        time.sleep(max(REFRESH_S, _REST * (time.monotonic() - started)))


if __name__ == "__main__":
    _report_forever(sys.argv[1])
