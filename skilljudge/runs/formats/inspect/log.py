"""Inspect's JSON log, which holds a run for each sample and epoch; a sample alone; or its messages."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from skilljudge.runs.formats.api_bodies import messages_in, unwrapped
from skilljudge.runs.formats.inspect.sample import read_sample
from skilljudge.runs.formats.several import HeldRun, only_run
from skilljudge.runs.formats.source import Json, TranscriptSource
from skilljudge.runs.transcript import Transcript

_MAX_LOST = 1_000_000


def recognises(record: Json) -> bool:
    return _is_log(record) or is_sample(record) or any(map(_is_message, messages_in(record)))


def _is_log(record: Json) -> bool:
    return "version" in record and isinstance(record.get("eval"), dict)


def is_sample(record: Json) -> bool:
    """Whether this is a whole sample, which says more about its run than its `messages` do."""
    return record.keys() >= {"id", "epoch", "input", "target", "messages"} and isinstance(record.get("output"), dict)


def _is_message(message: Json) -> bool:
    if not message.keys() >= {"role", "content"}:
        return False
    calls = message["tool_calls"] if isinstance(message.get("tool_calls"), list) else []
    return (
        message.get("source") == "generate"
        or (message.keys() >= {"id", "source", "metadata"} and message["source"] in (None, "input", "operator"))
        or any(isinstance(each, dict) and isinstance(each.get("function"), str) for each in (message, *calls))
    )


def read(source: TranscriptSource) -> Transcript:
    return only_run(split(source), "This Inspect log")


def split(source: TranscriptSource) -> list[HeldRun]:
    records = source.records
    if not any(_is_log(record) or is_sample(record) for record in records):
        return [HeldRun(partial(read_sample, {"messages": list(unwrapped(records, "messages"))}))]
    return [run for record in records for run in (_runs_of_log(record) if _is_log(record) else [_held(record)])]


def _runs_of_log(log: Json) -> list[HeldRun]:
    runs = list(map(_held, log.get("samples") or ()))
    runs += _lost_runs(log, runs)
    return runs or [HeldRun.lost("This Inspect log holds no samples.")]


def _held(sample: Json) -> HeldRun:
    if not isinstance(sample, dict) or "id" not in sample:
        return HeldRun.lost("This Inspect log has an item that is not a sample.")
    target, prompt, metadata = sample.get("target"), sample.get("input"), sample.get("metadata")
    if isinstance(target, list):
        target = "\n".join(map(str, target if len(target) < 2 else ["Any one of these:", *target]))
    # With `choices`, the target is a letter, and only the message that the model saw says which is which.
    is_whole = isinstance(prompt, str) and not sample.get("choices") and not prompt.startswith("attachment://")
    return HeldRun(
        partial(read_sample, sample),
        id=str(sample.get("epoch", 1)),
        case=str(sample["id"]),
        prompt=prompt if is_whole else None,
        reference=str(target) if target not in (None, "") else None,
        metadata=metadata if metadata and isinstance(metadata, dict) else None,
    )


def _lost_runs(log: Json, held: list[HeldRun]) -> Iterator[HeldRun]:
    """A broken run for each that the eval set out to make, and that the log does not hold."""
    status, results = log.get("status", "success"), log.get("results") or {}
    why = f"This Inspect log, whose status is `{status!s:.20}`, does not hold this sample."
    epochs = (log["eval"].get("config") or {}).get("epochs") or 1
    stops = (results.get("early_stopping") or {}).get("early_stops") or ()
    seen = {(run.case, run.id) for run in held} | {(str(stop["id"]), str(stop["epoch"])) for stop in stops}
    ids = (log["eval"].get("dataset") or {}).get("sample_ids") or ()
    planned = len(ids) * epochs or results.get("total_samples") or 0
    if planned - len(held) > _MAX_LOST:
        raise ValueError(f"it lacks more than {_MAX_LOST:,} of its samples")
    if ids:
        counts = Counter(case for case, _ in seen)
        for case in (case for case in map(str, ids) if counts[case] < epochs):
            absent = (epoch for epoch in map(str, range(1, epochs + 1)) if (case, epoch) not in seen)
            yield from (HeldRun.lost(why, epoch, case) for epoch in absent)
    else:  # Older logs do not list their samples.
        lost = max(planned - len(held) - len(stops), int(status != "success"))
        yield from (HeldRun.lost(why, f"missing-{number}") for number in range(1, lost + 1))
