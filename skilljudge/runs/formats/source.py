"""The bytes of a transcript, as JSON records."""

import codecs
import json
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from skilljudge.files import MEGABYTE, StrPath, read_bytes

MAX_TRANSCRIPT_BYTES = 256 * MEGABYTE

Json = dict[str, Any]


class TranscriptSource:
    """JSON Lines, a JSON list of objects, or one or more indented objects: each is read as a list of records."""

    def __init__(self, data: bytes, path: StrPath | None = None) -> None:
        self.data = data.removeprefix(codecs.BOM_UTF8)
        self.path = path
        self.size = len(data)
        """In bytes. A reader adds the size of any other file that it reads for this transcript."""
        self.damage: list[str] = []
        """The places where records could not be read, such as "line 7"."""

    @classmethod
    def from_file(cls, path: StrPath) -> "TranscriptSource":
        """Raises LoadError if the file cannot be read, or is over the limit."""
        return cls(read_bytes(path, MAX_TRANSCRIPT_BYTES), path)

    @cached_property
    def records(self) -> list[Json]:
        """Every record that can be read."""
        return [record for _, record in self.located_records]

    def peek(self) -> Iterator[Json]:
        """The records, for a caller that will probably stop at the first."""
        if isinstance(first := json_or_none(self.data[: self.data.find(b"\n") + 1]), dict):
            yield first
        yield from self.records

    @cached_property
    def located_records(self) -> list[tuple[str, Json]]:
        """Each record with its place in the file."""
        whole = json_or_none(self.data)
        if whole is None and self.data.startswith((b"{\n", b"{\r\n")):
            whole = _parse_series(self.data)
        if whole is None:
            lines = enumerate(self.data.split(b"\n"), 1)
            values = [(f"line {number}", json_or_none(line)) for number, line in lines if line.strip()]
        else:
            items = whole if isinstance(whole, list) else [whole]
            values = [(f"item {number}", item) for number, item in enumerate(items, 1)]
        self.damage += [place for place, value in values if not isinstance(value, dict)]
        return [(place, value) for place, value in values if isinstance(value, dict)]


def session_of_subagent(path: Path) -> str | None:
    """If the file is a Claude Code subagent's log, the id of its session. Only the first line is read."""
    try:
        if not path.is_file():  # Opening a named pipe would wait for ever.
            return None
        with path.open("rb") as file:
            first = file.readline(1 << 20)
    except OSError:
        return None
    found = re.search(rb'"sessionId":\s*"([^"]+)"', first) if re.search(rb'"isSidechain":\s*true', first) else None
    return found[1].decode(errors="replace") if found else None


def objects_in(document: Any) -> Iterator[Json]:
    """Every object in a JSON value, at any depth."""
    pending = [document]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            yield value
            pending += value.values()
        elif isinstance(value, list):
            pending += value


def json_or_none(text: str | bytes) -> Any:
    """The value, or None if the text is not JSON."""
    try:
        return json.loads(text if isinstance(text, str) else text.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def _parse_series(data: bytes) -> Any:
    """Indented objects one after another, as OpenTelemetry's console exporter writes them."""
    return json_or_none(b"[" + re.sub(rb"\n\}\s*\n\{", b"\n},{", data) + b"]")
