"""`tune --draft`: a first rubric from a case's review notes, with the marked runs as its examples."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from skilljudge.engine.engine import Engine, start_job
from skilljudge.engine.job import Job
from skilljudge.engine.results.about import About
from skilljudge.engine.results.base import Result
from skilljudge.engine.results.draft import DraftNote, DraftResult
from skilljudge.engine.results.loading import read_result
from skilljudge.errors import SkillJudgeError, UsageError
from skilljudge.files import StrPath
from skilljudge.judges.writing import Written
from skilljudge.parsing.disk import is_file
from skilljudge.parsing.load_log import LoadLog
from skilljudge.suites.case import Case
from skilljudge.suites.examples.row_labels import labels_path
from skilljudge.suites.loading import load_suite
from skilljudge.suites.suite import Suite
from skilljudge.wording import counted, option
from skilljudge.workflows.tune.draft_criteria import checked_draft
from skilljudge.workflows.tune.draft_files import NOT_NATIVE, DraftPaths, apply_draft, draft_paths
from skilljudge.workflows.tune.draft_notes import case_with_notes, noted_runs, notes_hash
from skilljudge.workflows.tune.draft_request import MAX_RUNS_SHOWN, Proposal, draft_task
from skilljudge.workflows.tune.options import DRAFT_NAME, DraftOptions


def draft_rubric(
    target: StrPath | Suite | Case | DraftResult, *, engine: Engine | None = None, **options: Unpack[DraftOptions]
) -> DraftResult:
    """Have a model draft a rubric from the notes that `review` kept for a case. Nothing is written without `apply`.

    Args:
        target: A case, or a suite in which one case has notes, or the path of either. Or an earlier draft or its
            JSON file, which `apply` then writes without asking a model.
        engine: Use this engine's judge and limits, and not a new one's.

    Returns:
        The criteria, the notes behind each, and the files that hold or would hold them.

    Raises:
        UsageError: No case or several have notes, the name is taken, the model cannot write, or the notes have changed
            since an earlier draft. No call has been bought by then.
        LoadError: The suite or its notes do not load.
    """
    with start_job(engine, options, DraftOptions) as job:
        return _draft_and_apply(target, job)


async def adraft_rubric(
    target: StrPath | Suite | Case | DraftResult, *, engine: Engine | None = None, **options: Unpack[DraftOptions]
) -> DraftResult:
    """The async form of `draft_rubric`, with the same arguments, result and errors."""
    job = start_job(engine, options, DraftOptions)
    return await job.run_async(lambda: _draft_and_apply(target, job))


def _draft_and_apply(target: StrPath | Suite | Case | DraftResult, job: Job) -> DraftResult:
    applies = job.options.get("apply", False)
    if applies and job.settings.dry_run:
        raise UsageError(f"{option('dry_run', True)} writes nothing, so drop it or {option('apply', True)}.")
    given = _load(Path(target)) if isinstance(target, str | os.PathLike) else target
    if isinstance(given, DraftResult):
        return apply_draft(given) if applies else given
    if not isinstance(given, Suite | Case):
        raise UsageError(f"A draft is made from a suite or a case, and {target!s:.80} is neither.")
    draft = _draft(given if isinstance(given, Suite) else Suite([given]), job)
    try:
        return apply_draft(draft) if applies and draft.outcome == "drafted" else draft
    except SkillJudgeError as error:  # The draft was paid for, so it is still shown.
        return draft.model_copy(update={"apply_error": str(error)})


def _load(path: Path) -> Result | Suite:
    if is_file(path) and is_file(labels_path(path)):
        raise UsageError(f"A draft is made from the notes of a case, and those of {path} are on rows.")
    return read_result(path) or load_suite(path)


def _draft(suite: Suite, job: Job) -> DraftResult:
    case = case_with_notes(suite.select(job.options.get("cases", ()), job.options.get("tags", ())).cases)
    name = job.options.get("grader", DRAFT_NAME.default)
    paths, log = draft_paths(case, name), LoadLog()
    if paths is None and job.options.get("apply"):
        raise UsageError(NOT_NATIVE)
    noted = noted_runs(case, log)
    notes = tuple(each.note for each in noted)
    [answers] = job.write([draft_task(noted)], stage="Drafting")
    fields = _outcome(answers[0] if answers else None, notes, paths)
    warnings = [*map(str, log.warnings), *job.usage.warnings]
    if sum(each.run is not None for each in noted) > MAX_RUNS_SHOWN:
        warnings.append(f"The model was shown every note, but only {MAX_RUNS_SHOWN} of the runs.")
    if fields["outcome"] == "drafted":
        warnings += _caveats(notes, paths)
    return DraftResult(
        about=About.today(suite.path, suite.subject),
        case=case.name,
        name=name,
        path=str(paths.rubric) if paths else None,
        notes=notes,
        notes_hash=notes_hash([each.stored for each in noted]),
        judge=job.tally,
        warnings=tuple(warnings),
        **fields,
    )


def _outcome(written: Written[Proposal] | None, notes: Sequence[DraftNote], paths: DraftPaths | None) -> dict[str, Any]:
    count = counted(sum(bool(note.text) for note in notes), "note")
    if written is None:
        return {"outcome": "skipped", "explanation": f"A model would read {count}."}
    if written.answer is None:
        why = written.vote.explanation
        if written.vote.cause == "too_long":
            why = f"The notes and their runs are too long for the model. Choose another with {option('writer')}."
        return {"outcome": "error", "cause": written.vote.cause, "explanation": f"Nothing was drafted. {why}"}
    checked = checked_draft(written.answer, notes)
    if not checked.kept:
        said = f"The model says: {written.answer.explanation}"
        why = "All that the model proposed was dropped." if checked.dropped else said
        explanation = f"No criterion came of {count}. {why}"
        return {"outcome": "unchanged", "explanation": explanation, "dropped": checked.dropped}
    return {
        "outcome": "drafted",
        "explanation": f"{counted(len(checked.kept), 'criterion', 'criteria')} from {count}.",
        "criteria": checked.kept,
        "dropped": checked.dropped,
        "text": checked.rubric_file,
        "files": tuple(map(str, paths.created(any(note.is_example for note in notes)))) if paths else (),
    }


def _caveats(notes: Sequence[DraftNote], paths: DraftPaths | None) -> list[str]:
    marks = {note.mark for note in notes if note.is_example}
    caveats = [
        f"No run that is marked {mark} becomes an example, and `calibrate` needs both kinds."
        for mark in ("good", "bad")
        if mark not in marks
    ]
    return caveats if paths else [NOT_NATIVE]
