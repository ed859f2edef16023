"""Rows, and transcripts that have no suite, from their files or from a result of `grade`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from skilljudge.engine.case_grader import CaseGrader
from skilljudge.engine.results.replay import CaseResult, RunResult
from skilljudge.engine.results.sources import file_of, is_same_prompt
from skilljudge.engine.tasks import GradingTask
from skilljudge.errors import LoadError, UsageError
from skilljudge.parsing.disk import is_file
from skilljudge.parsing.load_log import LoadLog
from skilljudge.runs.storage.several import load_runs
from skilljudge.suites.case import Case
from skilljudge.suites.suite import Suite
from skilljudge.workflows.grade.corrected import home_of
from skilljudge.workflows.grade.grade import GradedRow, RowGrading
from skilljudge.workflows.grade.graders import shared_case
from skilljudge.workflows.review.entry import Entry, Material, MissingRunError, by_name, ending_problem, home_key
from skilljudge.workflows.review.saved_result import SavedResult, take_verdicts


def from_files(inputs: Sequence[Path], graders: Sequence[Path], options: Mapping[str, Any]) -> Material:
    """The rows that `grade` would grade. They need no grader."""
    grading = RowGrading(inputs, graders, options)
    entries = [_entry(task, grading.graded[-1], inputs) for task in grading.tasks()]
    return _material(", ".join(map(str, inputs)), entries, grading.warnings, options.get("columns"))


def _entry(task: GradingTask, row: GradedRow, inputs: Sequence[Path]) -> Entry:
    run, graders = task.load(), by_name(task.grader.case)
    home, problem = home_of(run.source, inputs), ending_problem(run.source, run.ending, run.transcript.ending_detail)
    return Entry(row.case.name, run.id, run.arm, run.source, home, graders, lambda: task, row.prompt, problem=problem)


def from_result(saved: SavedResult, graders: Sequence[Path], options: Mapping[str, Any]) -> Material:
    """The rows that the result lists. Without `graders`, the result's own are taken at its word."""
    rows = _ResultRows(saved, graders, options)
    entries = [entry for case in _selected(saved.result.cases, options) for entry in rows.entries(case)]
    return replace(_material(str(saved.path), entries, rows.warnings, rows.columns), is_graded=True)


def _selected(cases: Sequence[CaseResult], options: Mapping[str, Any]) -> Sequence[CaseResult]:
    if not options.get("cases") and not options.get("tags"):
        return cases
    suite = Suite([Case(name=case.name, tags=list(case.tags or ()), graders=()) for case in cases])
    names = {case.name for case in suite.select(options.get("cases", ()), options.get("tags", ())).cases}
    return [case for case in cases if case.name in names]


class _Row(NamedTuple):
    task: GradingTask
    graded: GradedRow


class _ResultRows:
    """Each file of rows is read once, now. A transcript is read when its turn comes."""

    def __init__(self, saved: SavedResult, graders: Sequence[Path], options: Mapping[str, Any]) -> None:
        self._saved, self._has_graders, log = saved, bool(graders), LoadLog()
        self._shared = CaseGrader(shared_case(graders, log), allow_commands=options.get("allow_commands", False))
        self._hashes = {grader.name or "": grader.fingerprint for grader in self._shared.case.graders}
        self.warnings = [*map(str, log.warnings)]
        self._rows: dict[str, _Row] = {}
        self._grading: RowGrading | None = None
        sources = [saved.locate(run.source) for _, run in saved.runs() if run.source]
        about = saved.result.about
        self._inputs = [Path(saved.locate(given)) for given in (about and about.inputs) or ()]
        self.columns = {**(saved.result.columns or {}), **options.get("columns", {})}
        whole_files = {**options, "columns": self.columns, "cases": (), "tags": ()}
        for file in dict.fromkeys(file_of(source) for source in sources if file_of(source) != source):
            if is_file(file):
                self._read_file(Path(file), graders, whole_files)

    def _read_file(self, file: Path, graders: Sequence[Path], options: Mapping[str, Any]) -> None:
        try:
            self._grading = grading = RowGrading(file, graders, options)
            self._rows |= {task.load().source: _Row(task, grading.graded[-1]) for task in grading.tasks()}
        except (LoadError, UsageError) as error:
            self.warnings.append(str(error))

    def entries(self, case: CaseResult) -> list[Entry]:
        found = [self._rows.get(self._saved.locate(run.source)) for run in case.runs]
        rows = [row for _, row in filter(None, found)]
        hashes = self._grading.grader_hashes(rows) if self._grading and rows else self._hashes
        return [self._entry(case, run, row, hashes) for run, row in zip(case.runs, found, strict=True)]

    def _entry(self, case: CaseResult, run: RunResult, found: _Row | None, hashes: Mapping[str, str]) -> Entry:
        source = self._saved.locate(run.source)
        graders = by_name((found.task.grader if found else self._shared).case)
        if not self._has_graders:
            graders = dict.fromkeys(verdict.grader for verdict in run.verdicts) | graders
        home = home_of(source, self._inputs) if source else self._saved.path
        entry = self._saved.entry(case, run, source, home, graders, partial(self._read, source))
        take_verdicts(entry, case, run, hashes)
        if found and not is_same_prompt(found.graded.prompt, case):
            entry.problem = entry.problem or self._saved.changed(source)
        if file_of(source) != source and not entry.problem:
            try:
                entry.read()
            except MissingRunError as error:
                entry.problem = str(error)
        return entry

    def _read(self, source: str) -> GradingTask:
        if source in self._rows:
            return self._rows[source].task
        if file_of(source) != source:
            raise MissingRunError(f"The row is no longer at {source}.")
        try:
            run = next(load_runs(source))
        except LoadError as error:
            raise MissingRunError(f"The transcript is no longer at {source}.") from error
        context = replace(run.setting, directory=self._shared.case.origin.directory)
        return GradingTask(replace(self._shared, own_context=context), run)


def _material(title: str, entries: list[Entry], warnings: list[str], columns: Mapping[str, str] | None) -> Material:
    homes = {home_key(entry.home): entry.home for entry in entries}
    return Material(title, entries, warnings, [*homes.values()], columns=columns)
