"""Telling which run a label is of, wherever that run lies and however it is graded."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from skilljudge.parsing.disk import is_file
from skilljudge.runs.run import Run
from skilljudge.runs.transcript import Call
from skilljudge.runs.workspace.manifest import MANIFEST_FILE, file_hash
from skilljudge.suites.rows.columns import Columns
from skilljudge.suites.rows.files import holds_rows, rows_in, split_source
from skilljudge.suites.rows.row import COLUMNS


def run_hash(run: Run) -> str:
    """`HASH/ID`. The hash covers the arm, the transcript and the files, and the id tells identical runs apart."""
    steps = [
        [step.tool, step.input, step.status, step.output] if isinstance(step, Call) else [step.role, step.text]
        for step in run.transcript.steps
    ]
    stream = run.transcript.stream
    # Where they are kept, the bytes are used: unlike the steps, they do not change when a reader improves.
    said = hashlib.sha256(stream.replace(b"\r\n", b"\n")).hexdigest() if stream else [run.reply, steps]
    return f"{_digest([run.arm, run.case, said, _files(run)])}/{run.id}"


def folder_digest(folder: Path) -> str:
    """A hash of the names and contents of the files in a folder."""
    whole = hashlib.sha256()
    for file in sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()):
        name = file.relative_to(folder).as_posix().encode(errors="surrogateescape")
        whole.update(name + bytes.fromhex(file_hash(file)))
    return whole.hexdigest()


def _files(run: Run) -> object:
    if not isinstance(run.files, Path):
        return dict(run.files or {})
    manifest = run.files.parent / MANIFEST_FILE  # It holds each file's hash, so none need be read.
    return manifest.read_bytes().split() if is_file(manifest) else folder_digest(run.files)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()[:16]


class IndexedRow(NamedTuple):
    hash: str
    """Of its columns, but not of its tags, its metadata or its line. The second of two equal rows adds `-2`."""
    values: dict[str, Any]
    others: Mapping[str, Any]
    """Its metadata."""


class RowIndex:
    """The rows at `PATH:LINE` sources. Each file is read once, when one of its rows is first asked for."""

    def __init__(self, columns: Mapping[str, str] | None = None) -> None:
        self._columns = Columns(COLUMNS, columns)
        self._files: dict[str, dict[str, IndexedRow]] = {}

    def at(self, source: str) -> IndexedRow | None:
        """None if the source is not a row's. Raises LoadError if its file cannot be read."""
        path, place = split_source(source)
        if not place:
            return None
        if path not in self._files:
            is_a_log = place.startswith("#") and not holds_rows(Path(path), self._columns)
            self._files[path] = {} if is_a_log else self._read(Path(path))
        return self._files[path].get(place)

    def _read(self, path: Path) -> dict[str, IndexedRow]:
        seen: Counter[str] = Counter()
        rows = {}
        for row in rows_in(path, self._columns):
            values = {column: value for column, value in row.values.items() if column != "tags"}
            # Saving a table again may change the line ends within its cells, and `7` is `"7"` there.
            with_lf = {k: v.replace("\r\n", "\n") if isinstance(v, str) else v for k, v in values.items()}
            digest = _digest(with_lf | {"id": row.id, "case": row.case})
            seen[digest] += 1
            name = digest if seen[digest] == 1 else f"{digest}-{seen[digest]}"
            rows[split_source(row.source)[1]] = IndexedRow(name, values, row.others)
        return rows
