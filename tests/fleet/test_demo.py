"""The wheel, and an install from a git URL, run `gossipfit demo` away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import numpy as np
import pytest

from gossipfit.demo import greenhouse
from gossipfit.recording.reader import Recording
from support.fleet import run

ROOT = Path(__file__).parents[2]


def call(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(python, *arguments):
    """Nothing is fetched: the build backend and the dependencies are this environment's."""
    call(python, "-m", "pip", *arguments, "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A new git repository of the working tree, less what git ignores."""
    folder = tmp_path_factory.mktemp("repository")
    for name in call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    settings = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for command in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        call("git", *settings, *command, cwd=folder)
    return folder


def install(folder, requirement):
    """Install into a new environment, and return its `gossipfit` command.

    It borrows this environment's packages by a path entry. That does not bring their .pth files, so the editable
    install of the checkout is out of sight.
    """
    venv.create(folder / "venv", symlinks=True)
    python = folder / "venv" / "bin" / "python"
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder / "venv"}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib") + "\n")
    pip(python, "install", "--ignore-installed", requirement)
    names = "gossipfit, gossipfit_core, gossipfit_node, gossipfit_boards"
    places = call(python, "-c", f"import {names}\nfor m in ({names}): print(m.__file__)", cwd=folder).splitlines()
    assert [Path(place).is_relative_to(packages) for place in places] == [True] * 4
    return [folder / "venv" / "bin" / "gossipfit"]


def test_the_wheel_runs_the_demo(repository, tmp_path):
    pip(sys.executable, "wheel", "--wheel-dir", tmp_path / "dist", repository)
    done = run(tmp_path, "demo", command=install(tmp_path, next((tmp_path / "dist").glob("*.whl"))))

    assert "The boards agree with the host" in done.stdout
    assert any(greenhouse.STUCK_NODE in line and "stuck" in line for line in done.stdout.splitlines())
    report = (tmp_path / "gossipfit-demo" / "report.html").read_text(encoding="utf-8")
    assert f"Node {greenhouse.STUCK_NODE} is stuck" in report
    assert "The boards agree with the host" in report and "var uPlot" in report


def test_an_install_from_git_runs_the_demo_on_virtual_boards(repository, tmp_path):
    command = install(tmp_path, f"git+{repository.as_uri()}")
    done = run(tmp_path, "demo", "--runtime", "micropython", "--json", command=command)
    result = done.json()

    assert result["agree"] is True
    assert result["host"]["faulty_nodes"] == [greenhouse.DRIFTING_NODE, greenhouse.STUCK_NODE]
    assert sorted(result["nodes"]) == sorted(greenhouse.NODES)
    recording = Recording(tmp_path / "gossipfit-demo" / "recording.sqlite")
    samples = recording.samples()
    assert len(samples) == len(greenhouse.NODES) * greenhouse.SAMPLES
    truth = greenhouse.climate(np.unique(samples["time"])).mean(axis=0)
    for node in result["nodes"].values():
        assert node["runtime"].lower().startswith("micropython")
        assert node["faulty_nodes"] == [greenhouse.DRIFTING_NODE, greenhouse.STUCK_NODE]
        assert node["gap_se"] < 1
        assert node["now"]["temperature"] == pytest.approx(
            greenhouse.climate(np.unique(samples["time"]))[-1, 0], abs=0.3
        )
        assert node["coef"]["temperature"]["Intercept"] == pytest.approx(truth[0], abs=0.2)
        assert node["coef"]["humidity"]["Intercept"] == pytest.approx(truth[1], abs=0.8)
    assert set(recording.statuses().values()) == {"online"}
    assert "Traceback" not in done.stderr
    assert not list(done.scratch.iterdir())
