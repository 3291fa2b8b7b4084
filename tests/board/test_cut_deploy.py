"""A deploy that is cut off after any write leaves a board that boots the old program or the new."""

import itertools
import re

import pytest

from gossipfit.demo.runtimes import load
from gossipfit.fleet.deploy.install import install
from gossipfit.fleet.deploy.repl import DeployError
from gossipfit.fleet.deploy.session import stopped
from gossipfit_boards.virtual import VirtualBoard
from support.nodes import run_until
from support.virtual_board import files_in, small_release, wait_for_output

OWN_MAIN = b"print('ran old old')\n"


def states_of_a_deploy(board):
    """The flash after each command that changes it, and at each point inside such a command."""
    states = [files_in(board.folder)]
    with stopped(board.port) as session:
        run = session.run

        def run_and_look(source):
            answer = run(source)
            if (now := files_in(board.folder)) != states[-1]:
                states.extend([*part_way(states[-1], now), now])
            return answer

        session.run = run_and_look
        install(session, small_release("new"), replace=True)
    return states


def part_way(before, after):
    """A tree removed file by file, or a file half written. Only a rename is taken to be atomic."""
    gone = sorted(before.keys() - after.keys(), reverse=True)
    written = [name for name in after if name not in before or before[name] != after[name]]
    if not written:
        return [{name: before[name] for name in before.keys() - gone[:count]} for count in range(1, len(gone))]
    if not gone and (content := after[written[0]]):
        return [{**before, written[0]: content[: (len(before.get(written[0], b"")) + len(content)) // 2]}]
    return []


def board_with(folder, state):
    folder.mkdir()
    for name, content in sorted(state.items()):
        (folder / name).mkdir() if content is None else (folder / name).write_bytes(content)
    return VirtualBoard(folder)


def what_boots(board):
    run_until(lambda: re.search(r"ran .*\n|Error", board.output()))
    return board.output().splitlines()[-1]


@pytest.mark.parametrize("old", ["release", "own main.py"])
def test_every_cut_boots_the_old_or_the_new(tmp_path, old):
    with board_with(tmp_path / "whole", {} if old == "release" else {"main.py": OWN_MAIN}) as board:
        if old == "release":
            load(board.port, small_release("old"))
            wait_for_output(board, "ran old old")
        states = states_of_a_deploy(board)
    booted = []
    for number, state in enumerate(states):
        with board_with(tmp_path / str(number), state) as board:
            booted.append(what_boots(board))
        assert old == "release" or OWN_MAIN in state.values()
    assert len(states) > 15
    assert [line for line, _ in itertools.groupby(booted)] == ["ran old old", "ran new new"]


def test_the_next_deploy_clears_up_after_a_power_cut(tmp_path):
    with VirtualBoard(tmp_path) as board:
        load(board.port, small_release("old"))
        wait_for_output(board, "ran old old")
        with pytest.raises(DeployError, match="lost the board"), stopped(board.port) as session:
            session.verify = lambda path, digest: board.stop()
            install(session, {"stray.py": b"1", **small_release("cut")})
        assert (tmp_path / "gossipfit/staging/stray.py").exists()
        (tmp_path / "gossipfit/release-0").mkdir()
        (tmp_path / "gossipfit/state/window").write_text("kept")
        board.start()
        wait_for_output(board, "ran old old", 2)
        load(board.port, small_release("new"))
        wait_for_output(board, "ran new new")
    assert sorted(path.name for path in (tmp_path / "gossipfit").iterdir()) == ["release-2", "state"]
    assert not list(tmp_path.rglob("stray.py"))
    assert (tmp_path / "gossipfit/state/window").read_text() == "kept"
