"""Saying what skilljudge reads from a path."""

import operator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from skilljudge.engine.results.base import Result
from skilljudge.engine.results.loading import read_result
from skilljudge.errors import LoadError, Problem
from skilljudge.graders.judged.rubric_files import shipped_rubrics
from skilljudge.models import PathText, Record, SharedRecord, Text, optional, without_surrogates
from skilljudge.runs.storage.saved import RECORD_FILE, TRACE_FILE, load_run
from skilljudge.runs.transcript import ALL_CALLS, Call, Ending, Status
from skilljudge.suites.case import Case
from skilljudge.suites.formats.rubric_cases import rubric_case, rubrics_in
from skilljudge.suites.loading import read_any
from skilljudge.suites.suite import Suite

if TYPE_CHECKING:
    from skilljudge.suites.formats.trigger_sets.loading import TriggerSet

_MAX_SHOWN_DEPTH = 100


class ShownCall(Record):
    tool: Text
    input: Any
    status: Status
    subagent: Text | None = optional()


class ShownGap(Record):
    part: str
    reason: Text
    call: int | None = optional()
    """The number of the call that it is about, counted from 1."""
    path: PathText | None = optional()


class ShownTranscript(SharedRecord):
    """What was read from a transcript."""

    schema_version: Literal[1] = 1
    kind: Literal["transcript"] = "transcript"
    format: str
    ending: Ending
    ending_detail: Text | None = optional()
    model: Text | None = optional()
    turns: int | None = optional()
    tokens: int | None = optional()
    cost_usd: float | None = optional()
    seconds: float | None = optional()
    reply: Text
    calls: tuple[ShownCall, ...] | None
    """None if the format does not record them."""
    missing_calls: Text | None = optional()
    gaps: tuple[ShownGap, ...] = ()
    """What is missing from the transcript, or could not be read."""
    warnings: tuple[Text, ...] = Field(default=(), exclude_if=operator.not_)


class ShownCase(Record):
    name: Text
    description: Text | None = optional()
    prompt: Text
    tags: tuple[Text, ...]
    reference: Text | None = optional()
    threshold: float | None = optional()
    input_files: dict[Text, Text] | None = optional()
    input_texts: dict[Text, Text] | None = optional()
    mocks: tuple[Text, ...]
    graders: tuple[dict[str, Any], ...]


class ListedSuite(Record):
    """One of the suites or trigger sets under a folder."""

    path: PathText
    kind: Literal["suite", "trigger_set"]
    subject: PathText | None = optional()
    cases: int
    """The cases or queries that loaded."""
    copy_of: PathText | None = optional()


class ShownFolder(SharedRecord):
    """The suites under a folder that is not itself one."""

    schema_version: Literal[1] = 1
    kind: Literal["suites"] = "suites"
    problems: tuple[Text, ...]
    warnings: tuple[Text, ...]
    suites: tuple[ListedSuite, ...]


class ShownSuite(SharedRecord):
    """What was read from a suite."""

    schema_version: Literal[1] = 1
    kind: Literal["suite"] = "suite"
    subject: Text | None = optional()
    problems: tuple[Text, ...]
    warnings: tuple[Text, ...]
    cases: tuple[ShownCase, ...]
    suites: tuple[ListedSuite, ...] | None = optional()
    """All that the folder holds, if this is not the only one."""


class ShownQuery(Record):
    query: Text
    should_trigger: bool
    name: Text
    id: Text | None = optional()
    mode: Text | None = optional()
    reason: Text | None = optional()
    skill: Text | None = optional()


class ShownTriggerSet(SharedRecord):
    """What was read from a trigger set."""

    schema_version: Literal[1] = 1
    kind: Literal["trigger_set"] = "trigger_set"
    subject: Text | None = optional()
    skill: Text | None = optional()
    problems: tuple[Text, ...]
    warnings: tuple[Text, ...]
    queries: tuple[ShownQuery, ...]
    suites: tuple[ListedSuite, ...] | None = optional()
    """All that the folder holds, if this is not the only one."""


def show(path: Path) -> ShownTranscript | ShownSuite | ShownTriggerSet | ShownFolder | Result:
    """What the path holds: a transcript or run folder, a suite, a trigger set, rubrics, or a saved result."""
    path = path.parent if path.name == "SKILL.md" else path
    if result := read_result(path) if path.is_file() else None:
        return result
    if _is_suite_file(path):
        return _suite_or_set(path)
    named = [shipped_rubrics()[str(path)]] if str(path) in shipped_rubrics() and not path.exists() else []
    if rubrics := named or rubrics_in(path):
        return _suite(Suite([rubric_case(file) for file in rubrics]))
    if path.is_dir():
        is_a_run = (path / TRACE_FILE).exists() or (path / RECORD_FILE).exists()
        return _transcript(path) if is_a_run else _folder(path)
    if path.suffix.lower() in (".md", ".yaml") or not path.exists():
        return _suite_or_set(path)
    return _transcript(path)


def _is_suite_file(path: Path) -> bool:
    if not path.is_file() or path.suffix == ".jsonl":
        return False
    from skilljudge.suites.formats.foreign import foreign_format
    from skilljudge.suites.formats.recognition import format_of

    return bool(format_of(path) or foreign_format(path))


def _suite_or_set(path: Path) -> ShownSuite | ShownTriggerSet:
    return _source(read_any(path))


def _source(found: "Suite | TriggerSet") -> ShownSuite | ShownTriggerSet:
    return _suite(found) if isinstance(found, Suite) else _trigger_set(found)


def _folder(folder: Path) -> ShownSuite | ShownTriggerSet | ShownFolder:
    """The suite that `run` would take from the folder, if there is one, and a list of all if there are more."""
    from skilljudge.suites.repository.copies import path_of
    from skilljudge.suites.repository.finding import find_under
    from skilljudge.suites.repository.left_out import summarize
    from skilljudge.suites.repository.other_runners import UNREAD, as_left_out

    found = find_under(folder)
    sources, faults = found.sources, [each for each in found.problems if each.rule != UNREAD]
    left_out = tuple(summarize([*found.left_out, *as_left_out(found.problems)]))
    try:
        taken = read_any(folder)
    except LoadError as error:
        if not sources:
            named = [Problem(str(folder), None, "No evals were read here.", " ".join(left_out))] if left_out else []
            raise LoadError(dict.fromkeys([*faults, *named]) or error.problems) from None
        taken = None
    if taken and not sources:
        left_out = tuple(summarize(found.left_out))  # It is shown with its problems.
    # Given a repository, the native reader takes the cases of all its plugins for one suite.
    own = taken if taken and (not sources or _contents(taken) in map(_contents, sources)) else None
    own = own or (sources[0] if len(sources) == 1 else None)
    problems = tuple(map(str, [*faults, *(problem for each in sources for problem in each.problems)]))
    listed = tuple(
        ListedSuite(
            path=str(path_of(each)),
            kind="suite" if isinstance(each, Suite) else "trigger_set",
            subject=str(each.subject) if each.subject else None,
            cases=len(each.cases if isinstance(each, Suite) else each.queries),
            copy_of=str(original) if (original := found.copies.get(path_of(each))) else None,
        )
        for each in sorted(sources, key=path_of)
    )
    if own is None:
        return ShownFolder(problems=problems, warnings=left_out, suites=listed)
    shown = _source(own)
    more = {"problems": tuple(dict.fromkeys([*shown.problems, *problems])), "warnings": (*shown.warnings, *left_out)}
    return shown.model_copy(update={**more, "suites": listed if len(listed) > 1 else None})


def _contents(source: "Suite | TriggerSet") -> object:
    """What tells one suite from another, whichever path it was loaded by."""
    if isinstance(source, Suite):
        return source.subject, [case.origin.prompt for case in source.cases]
    return source.path


def _trigger_set(triggers: "TriggerSet") -> ShownTriggerSet:
    return ShownTriggerSet(
        subject=str(triggers.subject) if triggers.subject else None,
        skill=triggers.skill,
        problems=tuple(map(str, triggers.problems)),
        warnings=tuple(map(str, triggers.warnings)),
        queries=tuple(ShownQuery.model_validate(query, from_attributes=True) for query in triggers.queries),
    )


def _transcript(path: Path) -> ShownTranscript:
    transcript = load_run(path).transcript
    if transcript.format == "unknown" and not path.is_dir():
        why = (transcript.ending_detail or "").removeprefix(f"{path}: ")
        raise LoadError.at(path, why)
    calls = transcript.calls
    numbers = {id(call): number for number, call in enumerate(calls or (), 1)}
    return ShownTranscript(
        format=transcript.format,
        ending=transcript.ending,
        ending_detail=transcript.ending_detail,
        model=transcript.model,
        **asdict(transcript.usage),
        reply=transcript.reply,
        calls=None if calls is None else tuple(map(_call, calls)),
        missing_calls=transcript.gaps.reason(*ALL_CALLS),
        gaps=tuple(
            ShownGap(part=gap.part, reason=gap.reason, call=numbers.get(id(gap.call)), path=gap.path)
            for gap in transcript.gaps
        ),
    )


def _call(call: Call) -> ShownCall:
    return ShownCall(tool=call.tool, input=_serializable(call.input), status=call.status, subagent=call.subagent)


def _suite(suite: Suite) -> ShownSuite:
    return ShownSuite(
        subject=str(suite.subject) if suite.subject else None,
        problems=tuple(map(str, suite.problems)),
        warnings=tuple(map(str, suite.warnings)),
        cases=tuple(map(_case, suite.cases)),
    )


def _case(case: Case) -> ShownCase:
    return ShownCase(
        name=case.name,
        description=case.description,
        prompt=case.prompt,
        tags=tuple(case.tags),
        reference=case.reference,
        threshold=case.threshold,
        input_files={name: source.as_posix() for name, source in case.input_files.items()} or None,
        input_texts=dict(case.input_texts) or None,
        mocks=tuple(f"{mock.server}/{mock.tool}" for mock in case.mocks),
        graders=tuple(_serializable(grader.model_dump(exclude_none=True)) for grader in case.graders),
    )


def _serializable(value: Any, depth: int = 0) -> Any:
    """The JSON value without lone surrogates, and cut where it nests too deeply to serialize."""
    if isinstance(value, dict | list | tuple) and depth >= _MAX_SHOWN_DEPTH:
        return "(nested too deeply to show)"
    if isinstance(value, dict):
        return {without_surrogates(str(key)): _serializable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_serializable(item, depth + 1) for item in value]
    return without_surrogates(value) if isinstance(value, str) else value
