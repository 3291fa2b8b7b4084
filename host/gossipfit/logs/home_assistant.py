"""Home Assistant's own database, as the cells that its download of the history would have."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pandas as pd

from gossipfit.errors import InputError
from gossipfit.logs import limits
from gossipfit.logs.text import TEXT
from gossipfit.recording.schema import is_database

CHANGED = "last_changed"  # the column of times in a log that has a row only when a state changes

_STATES = """SELECT entity_id, coalesce(state, ''), iif(last_updated_ts IS NULL, '', printf('%.3f', last_updated_ts)),
    state_id FROM states JOIN states_meta USING (metadata_id) ORDER BY state_id"""


def is_home_assistant(path: Path) -> bool:
    """Whether a file is a database with a table of states."""
    if not is_database(path):
        return False
    try:
        with _opened(path) as database:
            return bool(
                database.execute("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = 'states'").fetchone()
            )
    except InputError:  # it may be a damaged recording, whose reader will say so
        return False


def state_pieces(path: Path) -> Iterator[tuple[pd.DataFrame, float]]:
    """The cells piece by piece, each with the share of the states that is then read."""
    with _opened(path) as database:
        first, last = database.execute("SELECT min(state_id), max(state_id) FROM states").fetchone()
        cursor = database.execute(_STATES)
        while rows := cursor.fetchmany(limits.PIECE_CELLS // 3 + 1):
            cells = pd.DataFrame(rows, columns=["entity_id", "state", CHANGED, "id"], dtype=object)
            yield cells.drop(columns="id").astype(TEXT), (rows[-1][-1] - first + 1) / (last - first + 1)


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path.resolve().as_uri() + "?mode=ro", uri=True)) as connection:
            connection.execute("PRAGMA trusted_schema = OFF")
            yield connection
    except sqlite3.Error as error:
        raise InputError(
            f"cannot read {path} as Home Assistant's database ({error}). Download the history as CSV instead."
        ) from error
