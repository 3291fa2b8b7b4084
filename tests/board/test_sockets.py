"""The virtual board's TCP, against servers that the test runs on loopback."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from gossipfit.fleet.deploy.repl import raw_repl
from gossipfit_boards.virtual import VirtualBoard

PRELUDE = """
import errno, select, socket
def failure(action, *arguments):
    try:
        action(*arguments)
    except OSError as error:
        return errno.errorcode.get(error.errno, error.errno)
"""


@pytest.fixture(scope="module")
def repl(tmp_path_factory):
    with VirtualBoard(tmp_path_factory.mktemp("flash")) as board, raw_repl(board.port) as repl:
        repl.exec(PRELUDE)
        yield repl


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        yield server


def connect(repl, server):
    repl.exec(f"s = socket.socket(); s.connect(socket.getaddrinfo('localhost', {server.getsockname()[1]})[0][-1])")
    peer = server.accept()[0]
    peer.settimeout(30)
    return peer


def test_more_than_the_buffers_hold_passes_both_ways(repl, server):
    content = bytes(range(256)) * 2000

    def exchange(peer):
        peer.sendall(content)
        with peer.makefile("rb") as stream:
            return stream.read()

    with connect(repl, server) as peer, ThreadPoolExecutor() as pool:
        echoed = pool.submit(exchange, peer)
        repl.exec(f"s.write(s.read({len(content)})); s.close()")
        assert echoed.result() == content


def test_waiting_not_waiting_and_the_end_of_the_stream(repl, server):
    with connect(repl, server) as peer:
        repl.exec("s.settimeout(0.01)")
        assert repl.eval("failure(s.recv, 1)") == "ETIMEDOUT"
        repl.exec("s.setblocking(False); p = select.poll(); p.register(s, select.POLLIN)")
        assert repl.eval("(s.read(1), failure(s.recv, 1), p.poll(0))") == (None, "EAGAIN", [])
        peer.sendall(b"hi")
        assert repl.eval("(len(p.poll()), s.read(9))") == (1, b"hi")
    assert repl.eval("(len(p.poll()), s.read(9))") == (1, b"")


def test_a_peer_that_does_not_read_fills_the_buffer(repl, server):
    with connect(repl, server):
        repl.exec("s.setblocking(False)\nblock = bytes(50_000)\nsent = 0\nwhile n := s.write(block): sent += n")
        assert 0 < repl.eval("sent") < 50_000_000


def test_a_refused_connection(repl):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = closed.getsockname()
        assert repl.eval(f"failure(socket.socket().connect, {address})") == "ECONNREFUSED"
        repl.exec("s = socket.socket(); s.setblocking(False); p = select.poll(); p.register(s, select.POLLOUT)")
        outcome = repl.eval(f"(failure(s.connect, {address}), len(p.poll()), failure(s.write, b'x'))")
        assert outcome == ("EINPROGRESS", 1, "ECONNREFUSED")


def test_only_loopback_addresses_are_reachable(repl, server):
    # Without the guard, 0.0.0.0 would reach this test's own server.
    assert repl.eval(f"failure(socket.socket().connect, ('0.0.0.0', {server.getsockname()[1]}))") == "EHOSTUNREACH"
