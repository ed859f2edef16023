"""The verdict cache: usable votes in SQLite, which several processes can share."""

import contextlib
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import tenacity

from skilljudge.judges.vote import Vote
from skilljudge.models import CredentialScan, masked
from skilljudge.wording import option

FILE_NAME = "verdicts.sqlite"
VERSION = 1
_WRITTEN = 2
"""In the column `allows_partial`: the order is for a written answer."""
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS votes (
    key TEXT, endpoint TEXT, number INTEGER, vote TEXT NOT NULL, PRIMARY KEY (key, endpoint, number));
CREATE TABLE IF NOT EXISTS ordered (
    key TEXT, endpoint TEXT, number INTEGER, allows_partial INTEGER NOT NULL, batch TEXT NOT NULL,
    PRIMARY KEY (key, endpoint, number));
CREATE INDEX IF NOT EXISTS ordered_by_batch ON ordered (batch);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class BatchedVote(NamedTuple):
    """A vote that a batch was asked for."""

    key: str
    number: int
    allows_partial: bool
    is_written: bool = False
    """Whether it is an answer in a schema of its own, and not a verdict."""


class VerdictCache:
    """A cache that fails only warns: the votes are then bought again, and the verdicts stay right."""

    def __init__(self, folder: Path | None, endpoint: str, *, read_only: bool) -> None:
        self._endpoint = endpoint
        self._path = folder and folder / FILE_NAME
        self._database: sqlite3.Connection | None = None
        self.warning: str | None = None
        if self._path:
            try:
                self._database = _open_to_read(self._path) if read_only else _open_to_write(self._path)
            except (sqlite3.Error, OSError) as error:
                self._fail(error)
                with contextlib.suppress(sqlite3.Error, OSError):
                    self._database = _open_to_read(self._path)
        self.has_batches = bool(self._rows("SELECT 1 FROM ordered LIMIT 1"))
        """Whether it held an unfinished batch when it was opened."""

    def votes(self, key: str) -> dict[int, Vote]:
        """The stored votes on a request, by their number."""
        return self._read("SELECT number, vote FROM votes WHERE key = ? AND endpoint = ?", key, self._endpoint)

    def votes_from_any_server(self, key: str) -> dict[int, Vote]:
        """For offline use, where the server's address is often not set."""
        latest = "SELECT endpoint FROM votes WHERE key = ? ORDER BY rowid DESC LIMIT 1"
        return self._read(f"SELECT number, vote FROM votes WHERE key = ? AND endpoint = ({latest})", key, key)

    def store(self, key: str, number: int, vote: Vote) -> None:
        if vote.is_answer:
            kept = masked(vote) if CredentialScan().add(vote).has_secret else vote
            row = (key, self._endpoint, number, kept.model_dump_json())
            self._write("INSERT OR REPLACE INTO votes VALUES (?, ?, ?, ?)", [row])

    def batch_of(self, key: str, number: int) -> str | None:
        """The unfinished batch that holds this vote."""
        query = "SELECT batch FROM ordered WHERE key = ? AND endpoint = ? AND number = ?"
        return next((batch for (batch,) in self._rows(query, key, self._endpoint, number)), None)

    def orders_in(self, batch: str) -> list[BatchedVote]:
        rows = self._rows("SELECT key, number, allows_partial FROM ordered WHERE batch = ?", batch)
        return [BatchedVote(key, number, form == 1, form == _WRITTEN) for key, number, form in rows]

    def remember_batch(self, batch: str, orders: Iterable[BatchedVote]) -> None:
        rows = [
            (o.key, self._endpoint, o.number, _WRITTEN if o.is_written else o.allows_partial, batch) for o in orders
        ]
        self._write("INSERT OR REPLACE INTO ordered VALUES (?, ?, ?, ?, ?)", rows)

    def forget_batch(self, batch: str) -> None:
        self._write("DELETE FROM ordered WHERE batch = ?", [(batch,)])

    def close(self) -> None:
        if self._database:
            with contextlib.suppress(sqlite3.Error):
                self._database.close()
            self._database = None

    def _read(self, query: str, *values: object) -> dict[int, Vote]:
        votes = {}
        for number, text in self._rows(query, *values):
            try:
                votes[number] = Vote.model_validate_json(text).model_copy(update={"cached": True})
            except ValueError:
                self._fail("a stored vote is damaged")
        return votes

    def _rows(self, query: str, *values: object) -> list[Any]:
        try:
            return self._database.execute(query, values).fetchall() if self._database else []
        except sqlite3.Error as error:
            self._fail(error)
            return []

    def _write(self, statement: str, rows: list[tuple[Any, ...]]) -> None:
        if self._database:
            try:
                with self._database:
                    if len(rows) > 1:  # One row is a transaction by itself.
                        self._database.execute("BEGIN")
                    self._database.executemany(statement, rows)
            except sqlite3.Error as error:
                self._fail(error)
                with contextlib.suppress(sqlite3.Error):
                    self._database.execute("PRAGMA busy_timeout = 50")  # Do not wait out a stuck lock at each vote.

    def _fail(self, why: object) -> None:
        self.warning = self.warning or (
            f"The verdict cache {self._path} is not working ({why}), so votes may be bought again. "
            f"Repair or remove the file, or name another folder with {option('cache')}."
        )


def _is_busy(error: BaseException) -> bool:
    return isinstance(error, sqlite3.OperationalError) and "locked" in str(error)


# The switch to WAL does not wait for other processes as statements do.
@tenacity.retry(
    retry=tenacity.retry_if_exception(_is_busy),
    wait=tenacity.wait_random(0.01, 0.1),
    stop=tenacity.stop_after_delay(5),
    reraise=True,
)
def _open_to_write(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as on_failure:
        database = on_failure.enter_context(contextlib.closing(sqlite3.connect(path, timeout=5, isolation_level=None)))
        version = _version(database)
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        if version == 0:
            database.executescript(_SCHEMA)
        on_failure.pop_all()
    return database


def _open_to_read(path: Path) -> sqlite3.Connection | None:
    if not path.exists():
        return None
    # With no log beside it the file is whole, and `immutable` reads it even in a read-only folder.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    with contextlib.ExitStack() as on_failure:
        database = sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True, timeout=5)
        on_failure.callback(database.close)
        _version(database)
        on_failure.pop_all()
    return database


def _version(database: sqlite3.Connection) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise sqlite3.DatabaseError("it is from a later release of skilljudge")
    return version
