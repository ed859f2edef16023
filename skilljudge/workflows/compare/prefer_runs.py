"""One side of `compare --prefer`: its runs by case, each read again in full from where it is saved."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from skilljudge.engine.results.loading import read_result
from skilljudge.engine.results.replay import MAX_REPLY, RESULT_FILE, UNREADABLE_ROW, CaseResult, ReplayResult, RunResult
from skilljudge.engine.results.sources import ResultFile, file_of, is_same_prompt, is_same_run
from skilljudge.errors import GradingError, LoadError, SkillJudgeError, UsageError
from skilljudge.masking import MASK
from skilljudge.models import Record
from skilljudge.parsing.disk import is_file
from skilljudge.runs.case_context import CaseContext
from skilljudge.runs.run import Arm, Run
from skilljudge.runs.storage.layouts import find_runs
from skilljudge.runs.transcript import UNGRADED_ENDINGS
from skilljudge.suites.loading import load_suite
from skilljudge.suites.rows.files import renaming, runs_at
from skilljudge.wording import list_names, option
from skilljudge.workflows.compare.sides import Comparable, side_of
from skilljudge.workflows.grade.grade import grade_rows

NO_GRADER = "no_grader"
"""The `cause` of a row that nothing graded. Its run is as good as any."""
_ROW_ENDINGS = (".jsonl", ".ndjson", ".csv", ".tsv")


@dataclass(frozen=True)
class RunSide:
    """The runs of one arm of a result."""

    name: str
    file: ResultFile
    arm: Arm = "with"
    is_graded: bool = True

    @classmethod
    def read(cls, given: Comparable, role: str) -> "RunSide":
        """`role` names a result that has no path. Raises LoadError, or UsageError if it holds no runs."""
        if isinstance(given, Record):
            path, name, result = Path(), role, given
        else:
            path = Path(given, RESULT_FILE) if Path(given).is_dir() else Path(given)
            name, saved = str(path), read_result(path)
            if saved is None and path.suffix.lower() in _ROW_ENDINGS:
                return cls(name, ResultFile(Path(), _read_rows(path)), is_graded=False)
            result = saved  # type: ignore[assignment]
        if not isinstance(result, ReplayResult) or result.outcome == "skipped":
            side = side_of(given, role)  # It says best what is wrong with a dry run or a file that is no result.
            raise UsageError(
                f"{option('prefer')} reads the runs behind a result of `replay`, `run` or `grade`, and {side.name} is "
                "not one. Save one with `skilljudge replay SUITE RUNS --report FILE.json`."
            )
        return cls(name, ResultFile(path, result))

    @property
    def result(self) -> ReplayResult:
        return self.file.result

    @cached_property
    def cases(self) -> dict[str, CaseResult]:
        """Without those that were allowed to have no runs."""
        return {case.name: case for case in self.result.cases if case.outcome != "skipped" or self.runs_of(case)}

    @cached_property
    def is_partial(self) -> bool:
        """Whether a case that it lacks may have been lost, and not removed."""
        return bool(self.result.problems) or any(run.cause == UNREADABLE_ROW for _, run in self.file.runs())

    def warnings(self) -> Iterator[str]:
        suite = self.result.about and self.result.about.suite
        if suite and (lost := [name for name in self.cases if name not in self._contexts]):
            yield (
                f"{suite} no longer has {list_names(lost)} as graded for {self.name}, so any history or reference "
                "answer that it gave is not shown to the judge."
            )

    def runs_of(self, case: CaseResult) -> list[RunResult]:
        return [run for run in case.runs if run.arm == self.arm]

    def load(self, case: CaseResult, saved: RunResult) -> Run:
        """The whole run, with its case's context. Raises GradingError if it is unusable, lost or changed."""
        source = self.file.locate(saved.source)
        where = f"{source or f'Run {saved.id} of {self.name}'}"
        if saved.cause not in (None, NO_GRADER):
            raise GradingError(saved.cause or "", f"{where}: {saved.explanation}")
        if saved.contaminated:
            raise GradingError("contaminated", f"{where} saw the skill or the graders, though it was to go without.")
        _require_an_ending(saved.ending, saved.ending_detail, where)
        run = self._from_disk(source, case, saved) if source else _from_kept_reply(saved, where)
        context = self._contexts.get(case.name, run.setting)
        return run.within(replace(context, prompt=run.setting.prompt or case.prompt))

    def _from_disk(self, source: str, case: CaseResult, saved: RunResult) -> Run:
        if not is_file(file_of(source)):
            raise GradingError("missing_transcript", f"The transcript is no longer at {source}. Restore it.")
        run = self._rows.get(source)
        if run is None and is_file(source):
            try:
                found = find_runs(Path(source), [])
            except LoadError as error:
                raise GradingError("unreadable_file", str(error)) from error
            run = found[0].load() if len(found) == 1 else None
        if run is not None:
            _require_an_ending(run.ending, run.transcript.ending_detail, source)
        if run is None or not is_same_run(run, saved) or not is_same_prompt(run.setting.prompt or case.prompt, case):
            raise GradingError("changed_transcript", f"{source} has changed since it was graded for {self.name}.")
        return run

    @cached_property
    def _rows(self) -> dict[str, Run]:
        return runs_at((self.file.locate(run.source) for _, run in self.file.runs()), self.result.columns)

    @cached_property
    def _contexts(self) -> dict[str, CaseContext]:
        """A result does not hold a case's history or reference answer, so they come from its suite if that is there."""
        if (about := self.result.about) and about.suite:
            with contextlib.suppress(SkillJudgeError):
                cases = load_suite(self.file.locate(about.suite)).cases
                return {
                    case.name: case.setting
                    for case in cases
                    if case.name in self.cases and is_same_prompt(case.prompt, self.cases[case.name])
                }
        return {}


def _read_rows(path: Path) -> ReplayResult:
    """`grade` reads and names the rows. It needs a grader, whose verdicts are not used."""
    try:
        return grade_rows(path, [lambda run: True], judge=False)
    except LoadError as error:
        if renaming("reply", "NAME") not in (problem := error.problems[0]).fix:
            raise
        fix = "Rename it, or compare the results of `skilljudge grade --column reply=NAME --report FILE.json`."
        raise LoadError.at(path, problem.message, fix) from error


def _require_an_ending(ending: str, detail: str | None, where: str) -> None:
    if ending in UNGRADED_ENDINGS:
        raise GradingError(f"{ending}_run", f"{where} is {ending}. {detail or ''}".rstrip())


def _from_kept_reply(saved: RunResult, where: str) -> Run:
    """A run that was graded from memory has only what the result kept of it."""
    fix = "Grade it from a file, or save it with `save_run`."
    if saved.reply is None:
        raise GradingError("missing_transcript", f"{where} has no saved transcript. {fix}")
    if len(saved.reply) > MAX_REPLY or MASK in saved.reply:
        how = "with a credential masked" if MASK in saved.reply else f"cut to {MAX_REPLY:,} characters"
        raise GradingError("cut_reply", f"{where} has no saved transcript, and its reply was kept {how}. {fix}")
    run = Run.from_reply(saved.reply)
    run.transcript.end(saved.ending)
    return run
