"""skilljudge's own transcript file, for a run that exists only in memory, as one that a Python agent returns."""

import json
from dataclasses import asdict

import msgspec

from skilljudge.runs.source import Json, Source
from skilljudge.runs.transcript import Call, Ending, Message, Offer, Transcript, Usage

KIND = "skilljudge-transcript"
VERSION = 1
# `format` is the one that it was first read from, which says how far its tools can be relied on.
_PLAIN_FIELDS = (
    "format",
    "missing_calls",
    "only_subagent_calls_missing",
    "reply",
    "last_message",
    "ending",
    "ending_detail",
    "cwd",
    "model",
    "cli_version",
)
_OPTIONAL_FIELDS = ("unlisted_calls", "started_agents")


def transcript_bytes(transcript: Transcript) -> bytes:
    """What to save: a stream as it came, and anything else in this format."""
    if transcript.stream is not None:
        return transcript.stream
    document = {
        "kind": KIND,
        "schema_version": VERSION,
        "records_calls": transcript.calls is not None,
        "steps": [msgspec.structs.asdict(step) for step in transcript.steps],
        "usage": asdict(transcript.usage),
        "offer": asdict(transcript.offer),
        **{name: getattr(transcript, name) for name in _PLAIN_FIELDS},
        **{name: value for name in _OPTIONAL_FIELDS if (value := getattr(transcript, name))},
    }
    return json.dumps(document, default=str).encode() + b"\n"


def recognises(record: Json) -> bool:
    return record.get("kind") == KIND


def read(source: Source) -> Transcript:
    [saved] = source.records
    if saved["schema_version"] != VERSION:
        return Transcript.broken("The transcript is from a later release: upgrade skilljudge.")
    plain = Transcript(**{name: saved[name] for name in (*_PLAIN_FIELDS, *(saved.keys() & _OPTIONAL_FIELDS))})
    checked = (plain.format, plain.reply, plain.last_message, plain.ending)
    msgspec.convert(checked, tuple[str, str, str, Ending])  # Raises if they are not.
    plain.steps = [
        msgspec.convert(step, Call) if "tool" in step else msgspec.convert(step, Message) for step in saved["steps"]
    ]
    plain.calls = [step for step in plain.steps if isinstance(step, Call)] if saved["records_calls"] else None
    plain.usage, plain.offer = msgspec.convert(saved["usage"], Usage), msgspec.convert(saved["offer"], Offer)
    return plain
