"""skilljudge's own transcript file, for a run that exists only in memory, as one that a Python agent returns."""

import json
from dataclasses import asdict

import msgspec

from skilljudge.runs.source import Json, Source
from skilljudge.runs.transcript import Call, Message, Transcript

KIND = "skilljudge-transcript"
VERSION = 1


def transcript_bytes(transcript: Transcript) -> bytes:
    """What to save: a stream as it came, and anything else in this format."""
    if transcript.stream is not None:
        return transcript.stream
    fields = {name: getattr(transcript, name) for name in transcript.__dataclass_fields__}
    fields |= {
        "steps": [msgspec.structs.asdict(step) for step in transcript.steps],
        "calls": None if transcript.calls is None else [],
        "usage": asdict(transcript.usage),
        "offer": asdict(transcript.offer),
    }
    return json.dumps({"kind": KIND, "schema_version": VERSION, **fields}, default=str).encode() + b"\n"


def recognises(record: Json) -> bool:
    return record.get("kind") == KIND


def read(source: Source) -> Transcript:
    [saved] = source.records
    if saved["schema_version"] != VERSION:
        return Transcript.broken("The transcript is from a later release: upgrade skilljudge.")
    transcript = msgspec.convert({**saved, "steps": []}, _shape())
    transcript.steps = [msgspec.convert(step, Call if "tool" in step else Message) for step in saved["steps"]]
    if transcript.calls is not None:
        transcript.calls = [step for step in transcript.steps if isinstance(step, Call)]
    return transcript
