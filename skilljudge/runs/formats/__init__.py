"""One reader for each transcript format, chosen by content."""

from typing import Protocol

from skilljudge.runs.formats import claude_session, claude_stream
from skilljudge.runs.source import Json, Source
from skilljudge.runs.transcript import Transcript


class Format(Protocol):
    """What a reader's module provides."""

    def recognises(self, record: Json) -> bool:
        """Whether this record can only be of that format."""

    def read(self, source: Source) -> Transcript:
        """The transcript."""


FORMATS: tuple[Format, ...] = (claude_stream, claude_session)


def read_transcript(source: Source) -> Transcript:
    """The transcript in any format. What cannot be read gives one whose ending is `broken`."""
    reader = next((reader for record in source.peek() for reader in FORMATS if reader.recognises(record)), None)
    if reader is None:
        return Transcript.broken(_why_unreadable(source))
    try:
        transcript = reader.read(source)
    except (AttributeError, KeyError, IndexError, TypeError, ValueError, OSError, RecursionError) as error:
        return Transcript.broken(f"The transcript is not in the shape of its format: {error!r}")
    if source.damage and transcript.ending != "broken":
        places = ", ".join(source.damage[:5]) + (", …" if len(source.damage) > 5 else "")
        transcript.end("incomplete", f"Part of the transcript is cut off or damaged ({places}), and may hide a call.")
    return transcript


def _why_unreadable(source: Source) -> str:
    if not source.data.strip():
        return "The file is empty."
    if b"\0" in source.data[:4096]:
        return "The file is binary or UTF-16. Save the transcript as UTF-8."
    if not source.records:
        return "The file holds no JSON records. Save the run with `--output-format stream-json --verbose`."
    return "The file holds no turns in a transcript format that skilljudge reads."
