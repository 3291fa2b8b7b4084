"""A run's output folder loses nothing of the user's."""

import pytest

from gossipfit.demo import folder
from gossipfit.errors import InputError


@pytest.fixture
def recording(tmp_path):
    (tmp_path / "new").write_bytes(b"recorded")
    return tmp_path / "new"


def test_a_second_run_replaces_the_first_and_nothing_else(tmp_path, recording):
    out = tmp_path / "out"
    folder.publish(out, recording, "first")
    (out / "notes.txt").write_text("mine")
    folder.publish(out, recording, "second")

    assert (out / folder.REPORT).read_text() == "second"
    assert (out / folder.RECORDING).read_bytes() == b"recorded"
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", [folder.REPORT, folder.RECORDING])
@pytest.mark.parametrize("after_a_run", [False, True])
def test_a_users_file_of_the_same_name_is_kept(tmp_path, recording, name, after_a_run):
    if after_a_run:
        folder.publish(tmp_path, recording, "first")
    (tmp_path / name).write_text("mine")

    with pytest.raises(InputError, match="in the way"):
        folder.publish(tmp_path, recording, "second")
    assert (tmp_path / name).read_text() == "mine"
