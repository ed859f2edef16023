"""Reading each of the runs that one file holds."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from skilljudge.errors import LoadError
from skilljudge.files import StrPath
from skilljudge.runs.case_context import CaseContext
from skilljudge.runs.formats import held_runs
from skilljudge.runs.formats.several import HeldRun
from skilljudge.runs.formats.source import TranscriptSource
from skilljudge.runs.run import Run
from skilljudge.runs.storage.saved import TRACE_FILE, load_run


def load_runs(path: StrPath) -> Iterator[Run]:
    """Read every run in a file: each sample and epoch of an Inspect JSON log, or each OpenTelemetry trace.

    Args:
        path: A transcript file in any format that `load_run` reads, or a run folder. Most hold one run.

    Returns:
        The runs, in the file's order. An Inspect sample's id is the run's `case`, its epoch the `id`, its input the
        `prompt`, its target the `reference`, and its metadata the `metadata`. A trace's id is the run's `id`. A run
        that cannot be read, or that the log should hold and does not, is there too, with the ending `broken`.

    Raises:
        LoadError: There is no run at `path`, or the file is over the size limit.
    """
    if not (held := runs_held_in(Path(path))):
        return iter([load_run(path)])
    return (_run(each, path, place, len(held)) for place, each in enumerate(held, 1))


def runs_held_in(path: Path) -> list[HeldRun]:
    """The runs of a file in a format that can hold several, each with an id of its own. Empty for any other path."""
    held = held_runs(TranscriptSource.from_file(path)) if path.is_file() and path.name != TRACE_FILE else None
    repeats: Counter[tuple[str | None, str]] = Counter()
    named = []
    for each in held or ():
        repeats[key := (each.case, each.id or path.stem)] += 1
        named.append(replace(each, id=key[1] if repeats[key] == 1 else f"{key[1]}-{repeats[key]}"))
    return named


def _run(held: HeldRun, path: StrPath, place: int, count: int) -> Run:
    return Run(
        held.read(),
        held.id or "1",
        source=str(path) if count == 1 else f"{path}#{place}",
        setting=CaseContext(prompt=held.prompt, reference=held.reference),
        metadata=held.metadata,
        case=held.case,
    )


def held_runs_at(sources: Iterable[str]) -> Iterator[tuple[str, Run]]:
    """Each `PATH#PLACE` source that can still be read, with its run. Each file is read once."""
    wanted: defaultdict[str, set[int]] = defaultdict(set)
    for path, _, place in (source.rpartition("#") for source in sources):
        if path and place.isdecimal():
            wanted[path].add(int(place))
    for path, places in wanted.items():
        with contextlib.suppress(LoadError, OSError):
            held = runs_held_in(Path(path))
            for number in places.intersection(range(1, len(held) + 1)):
                yield f"{path}#{number}", _run(held[number - 1], path, number, len(held))
