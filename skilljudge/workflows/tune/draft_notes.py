"""A case's notes with their runs, read before anything is bought."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from skilljudge.engine.results.draft import DraftNote
from skilljudge.errors import GradingError, LoadError, UsageError
from skilljudge.graders.judged.whole_run import WholeRunRubric
from skilljudge.judges.request import digest
from skilljudge.parsing.load_log import LoadLog
from skilljudge.runs.run import Run
from skilljudge.suites.case import Case, SourceLocation
from skilljudge.suites.examples.example import UNFINISHED, Example
from skilljudge.suites.examples.labels import LabelFiles
from skilljudge.suites.examples.stored_label import WHOLE_RUN, StoredLabel
from skilljudge.wording import list_names, option

MAX_NOTES = 500
_MARKS: dict[str, Literal["good", "bad"]] = {"pass": "good", "fail": "bad"}
ANY_RUBRIC = WholeRunRubric(name="notes", criteria=["The run is good."])
"""Stands for the rubric that is not written yet, to get a run as its judge would see it."""


@dataclass(frozen=True)
class NotedRun:
    """A note, and the run that it is about."""

    note: DraftNote
    stored: StoredLabel
    run: Run | None
    """None if its copy is gone or cannot be graded."""


def stored_notes(case: Case) -> list[StoredLabel]:
    """Its marks and notes, without the runs that were only skipped. Raises LoadError for a mistake in their file."""
    stored = (each for file in LabelFiles().of_grader(case, WHOLE_RUN) for each in file.read())
    return [each for each in stored if each.label in _MARKS or each.why]


def notes_hash(notes: Sequence[StoredLabel]) -> str:
    """The same for the same notes, however their file is laid out."""
    return digest(json.dumps([each.label, each.fields], sort_keys=True, default=str) for each in notes)[:16]


def case_with_notes(cases: Sequence[Case]) -> Case:
    """The one case that has a written note. Raises UsageError if there is not exactly one."""
    noted = [case for case in cases if any((each.why or "").strip() for each in stored_notes(case))]
    if not noted:
        marks_only = any(map(stored_notes, cases))
        what = "Runs are marked, but no note says why" if marks_only else "There are no notes to draft from"
        raise UsageError(f"{what}. In `skilljudge review`, mark a run with G or B, and press N to write a note.")
    if len(noted) > 1:
        names = list_names([case.name for case in noted])
        raise UsageError(f"{len(noted)} cases have notes: {names}. Choose one with {option('cases')}.")
    return noted[0]


def noted_runs(case: Case, log: LoadLog) -> list[NotedRun]:
    """A note whose run cannot be used still counts as a note, and leaves a warning."""
    notes = stored_notes(case)
    if len(notes) > MAX_NOTES:
        message = f"There are {len(notes):,} notes, and a draft takes at most {MAX_NOTES}."
        raise LoadError.at(notes[0].path, message, "Remove some.")
    noted = []
    for number, stored in enumerate(notes, 1):
        run, mark = _usable_run(stored, case, log), _MARKS.get(stored.label)
        note = DraftNote(
            number=number,
            run=stored.run_id or str(stored.fields.get("id") or number),
            source=f"{stored.path}:{stored.line}",
            mark=mark,
            text=(stored.why or "").strip(),
            labelled_by=stored.labelled_by,
            is_example=mark is not None and run is not None,
        )
        noted.append(NotedRun(note, stored, run))
    return noted


def _usable_run(stored: StoredLabel, case: Case, log: LoadLog) -> Run | None:
    try:
        return _load_run(stored, case)
    except (LoadError, GradingError, ValueError) as error:
        why = " ".join(str(error).split()) if stored.has_evidence else "It has no copy of the run."
        log.warn(stored.path, "The run of this note is not shown to the model, and is no example.", why, stored.line)
        return None


def _load_run(stored: StoredLabel, case: Case) -> Run:
    place = SourceLocation(stored.path, stored.line)
    example = Example.model_validate({**stored.fields, "id": None, "label": "pass", "place": place})
    setting = replace(case.setting, prompt=example.prompt) if example.prompt else case.setting
    run = example.as_run(case.prompt).within(setting)
    if run.ending in UNFINISHED:
        raise GradingError(run.ending, f"The run is {run.ending}.")
    ANY_RUBRIC.question_builder(run)(ANY_RUBRIC.checklist()[0])  # Raises if no judge could be shown it.
    return run
