"""Runs on MicroPython: a deployed node with no broker, below the calls that the launcher and the main loop make.

With an argument, it first uses up all of the C stack but what so many plain calls take.
"""

import os
import sys


class Clock:
    """Also stands for `socket`, where no name can be found."""

    ms, SOCK_STREAM = 0, 1

    def ticks(self):
        return self.ms

    def unix_time(self):
        return 1750000200 + self.ms // 1000

    def getaddrinfo(self, *arguments):
        raise OSError(-2)


def run():
    from gossipfit_node.start import load

    clock = sys.modules.setdefault("socket", Clock())
    loop(load(".", ".", print, clock), clock)


def loop(app, clock):
    for _ in range(16):
        clock.ms += 5000
        app.step()
    app.save()
    print("ran", app.core.estimate.status, app.drops().get("error", 0))


def below(depth, call):
    if depth:
        return below(depth - 1, call)
    call()


def room():
    for depth in range(10000):
        try:
            below(depth, int)
        except RuntimeError:
            return depth


if len(sys.argv) > 1:
    sys.modules["socket"] = Clock()
    for name in os.listdir("."):  # beforehand, since an import takes 4 KB of stack on this port alone
        if name.endswith(".mpy"):
            __import__(name[:-4])
    __import__("gossipfit_node.start"), __import__("gossipfit_node.app"), __import__("gossipfit_node.drivers.simulated")
    below(room() - int(sys.argv[1]), run)
else:
    run()
