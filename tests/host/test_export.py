"""Tables as CSV and Parquet, and `gossipfit export`."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from gossipfit.cli import main
from gossipfit.errors import InputError
from gossipfit.recording.reader import Recording
from gossipfit.views.table_file import write_table
from support.nodes import START
from support.recordings import info, record
from support.watching import MARKUP, MODEL, NAMES, fleet


@pytest.mark.parametrize(("name", "read"), [("out.CSV", pd.read_csv), ("out.parquet", pd.read_parquet)])
def test_an_export_has_every_sample_with_its_flags(tmp_path, name, read):
    recording = record(tmp_path / "r.sqlite", fleet())
    assert main(["export", str(recording), str(tmp_path / name)]) == 0
    table = read(tmp_path / name)
    assert list(table) == ["node", "time", "y", "outlier", "verdict", "missing_before"]
    assert list(table.node.unique()) == [MARKUP, "'=1+1" if read is pd.read_csv else "=1+1", *NAMES[2:]]
    assert table.y.tolist() == pytest.approx(Recording(recording).samples().y.tolist(), rel=1e-15)
    assert pd.Timestamp(table.time[0]).timestamp() == START
    assert table.y[table.outlier.fillna(False).astype(bool)].tolist() == [25] and table.outlier.isna().sum() == 5
    assert set(table.verdict[table.node == "stuck"]) == {"stuck"} and (table.verdict == "healthy").sum() == 160
    assert table.missing_before[table.missing_before > 0].tolist() == [4] * 5


def test_the_version_1_fixture_and_a_recording_with_no_samples_export(tmp_path):
    old = shutil.copy(Path(__file__).parent / "fixtures" / "recording-v1.sqlite", tmp_path)
    for recording in (old, record(tmp_path / "empty.sqlite", [info("a", MODEL)])):
        assert main(["export", str(recording), str(tmp_path / "out.csv"), "--force"]) == 0
        assert len(pd.read_csv(tmp_path / "out.csv")) == len(Recording(recording).samples())


def test_formulas_are_made_text_and_numbers_are_not(tmp_path):
    frame = pd.DataFrame({"=h": ["@a", " +b", "-3.5", "x\r=1", 7], "n": [-1.0] * 5})
    write_table(frame, tmp_path / "t.csv")
    table = pd.read_csv(tmp_path / "t.csv")
    assert table.to_dict("list") == {"'=h": ["'@a", "' +b", "-3.5", "x\r=1", "7"], "n": [-1.0] * 5}
    write_table(frame, tmp_path / "t.parquet")
    assert pd.read_parquet(tmp_path / "t.parquet")["=h"].tolist() == ["@a", " +b", "-3.5", "x\r=1", "7"]


@pytest.mark.parametrize(
    ("name", "overwrite", "words"),
    [
        ("t.csv", False, "--force"),
        ("in.csv", True, "is an input"),
        ("t.xls", True, "parquet"),
        ("no/t.csv", True, "no"),
    ],
)
def test_nothing_is_overwritten_unasked(tmp_path, name, overwrite, words):
    for file in ("t.csv", "in.csv"):
        (tmp_path / file).write_text("mine")
    with pytest.raises(InputError, match=words):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / name, overwrite=overwrite, inputs=[tmp_path / "in.csv"])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine", "mine"]
