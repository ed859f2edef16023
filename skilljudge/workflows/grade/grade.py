"""`grade_rows`: grade rows and transcripts, each on its own prompt, with no suite."""

import hashlib
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

from skilljudge.engine.case_grader import CaseGrader
from skilljudge.engine.case_warnings import result_warnings
from skilljudge.engine.engine import Engine, start_job
from skilljudge.engine.job import Job
from skilljudge.engine.options import threshold_of
from skilljudge.engine.results.about import About
from skilljudge.engine.results.replay import UNREADABLE_ROW, CaseResult, ReplayResult, RunResult
from skilljudge.engine.scoring import overall
from skilljudge.engine.tasks import GradingTask
from skilljudge.errors import UsageError
from skilljudge.graders.base import Grader
from skilljudge.graders.judged.rubric_files import shipped_rubrics
from skilljudge.models import compact
from skilljudge.parsing.load_log import LoadLog
from skilljudge.runs.run import Run
from skilljudge.runs.transcript import is_user_turn
from skilljudge.suites.case import Case
from skilljudge.suites.rows.inputs import Rows, checked_columns, find_inputs
from skilljudge.wording import counted, list_names, option
from skilljudge.workflows.grade.corrected import with_column_labels, with_review_labels
from skilljudge.workflows.grade.graders import Graders, reads_expected_calls, shared_case
from skilljudge.workflows.grade.options import RowOptions
from skilljudge.workflows.grade.sampled_labels import SampledLabels
from skilljudge.workflows.grade.survey import RowCase, Survey


def grade_rows(
    rows: Rows, graders: Graders = (), *, engine: Engine | None = None, **options: Unpack[RowOptions]
) -> ReplayResult:
    """Grade replies or conversations, each on its own prompt. No suite is needed.

        result = grade_rows("replies.csv", ["answers-first", Regex(pattern="refund")], columns={"reply": "output"})

    A row has `reply` or `messages`. It may have `prompt`, `reference`, `ending`, `id`, `case`, `tags`, `criteria` and
    `expected_calls`. Its other columns are kept as its run's `metadata`. If one holds people's labels for a random
    sample of the rows, name it in `sampled_labels`, and `summary.corrected` has the pass rate by their standard.

    Args:
        rows: Dicts, a DataFrame or Run objects; or the paths of CSV, JSON Lines, transcripts or folders of them.
        graders: One or several of: a Grader, a function of a run, a grader file, a folder of them, or the name of a
            shipped rubric. They grade every row, together with the row's own `criteria`.
        engine: Grade on this engine, and not on a new one. The judge's options then belong to the engine.

    Returns:
        A case for each row, or for the rows that share a `case`. A row that cannot be read is an `error`.

    Raises:
        LoadError: A grader cannot be loaded, or a file has no row to grade. No call has been bought by then.
        UsageError: There are no rows or no graders, or the options cannot work together.
    """
    with start_job(engine, options, RowOptions) as job:
        return RowGrading(rows, graders, job.options).finish(job)


async def agrade_rows(
    rows: Rows, graders: Graders = (), *, engine: Engine | None = None, **options: Unpack[RowOptions]
) -> ReplayResult:
    """The async form of `grade_rows`, with the same arguments, result and errors."""
    job = start_job(engine, options, RowOptions)
    return await job.run_async(lambda: RowGrading(rows, graders, job.options).finish(job))


class GradedRow(NamedTuple):
    """What a case's result needs of a row, once the row itself is gone."""

    case: RowCase
    prompt: str | None
    rubric_hash: str | None
    is_readable: bool
    reference_hash: str | None
    calls_hash: str | None


class RowGrading:
    """Making one does all that is free. The rows are then read again, and only a few are held at a time."""

    def __init__(self, rows: Rows, graders: Graders, options: Mapping[str, Any]) -> None:
        self.allow_commands, log = options.get("allow_commands", False), LoadLog()
        self.threshold = threshold_of(options)
        self.shared = shared_case(graders, log)
        self.hashes = {grader.name or "": grader.fingerprint for grader in self.shared.graders}
        self.judged_names = {grader.name for grader in self.shared.graders if grader.asks_a_judge}
        self.call_readers = [grader.name or "" for grader in self.shared.graders if reads_expected_calls(grader)]
        names = (f"criteria-{number}" if number > 1 else "criteria" for number in itertools.count(1))
        self.rubric_name = next(name for name in names if name not in self.hashes)
        self.survey = survey = Survey(checked_columns(options.get("columns") or {}))
        inputs = find_inputs(rows, survey.columns, log)
        self.about = About.today(inputs=dict.fromkeys(each.path for each in inputs if each.path))
        survey.read(inputs)
        survey.select(options.get("cases", ()), options.get("tags", ()))
        self.is_judged = "criteria" in survey.filled or any(grader.asks_a_judge for grader in self.shared.graders)
        self.warnings = [*map(str, log.warnings), *survey.warnings(self.shared, self.is_judged)]
        self.graded: list[GradedRow] = []
        self.against = options.get("against")
        column = options.get("sampled_labels")
        self.sampled_labels = None if column is None else SampledLabels(column, survey)
        if (labels := self.sampled_labels) and not labels.answers and not labels.not_counted:
            self.warnings.append(f"No row has a label in `{column}`, so there is no corrected pass rate.")

    def finish(self, job: Job) -> ReplayResult:
        if self.against is None:
            return self._result(job)
        from skilljudge.engine.against.earlier import EarlierResult
        from skilljudge.engine.against.labels import labels_of_rows

        earlier = EarlierResult.read(self.against)
        result = self._result(job)
        return result if job.settings.dry_run else earlier.add_changes_to(result, labels_of_rows(result))

    def _result(self, job: Job) -> ReplayResult:
        if not self.shared.graders and "criteria" not in self.survey.filled:
            fix = (
                f"Give {option('graders')}, or add a `criteria` column. A grader can be a Markdown file that lists "
                f"criteria, each after `- `, or a shipped rubric: {', '.join(shipped_rubrics())}."
            )
            raise UsageError("\n".join([f"There is nothing to grade the rows with. {fix}", *self.warnings]))
        job.usage.can_skip_judge = True
        count = self.survey.selected_rows
        results = job.grade_lazily(self.tasks, count, needs_judge=self.is_judged)
        by_case: dict[int, list[int]] = {}
        for index, graded in enumerate(self.graded):
            by_case.setdefault(id(graded.case), []).append(index)
        unlike: list[str] = []
        cases = tuple(
            self._case_result([self.graded[index] for index in own], [results[index] for index in own], unlike)
            for own in by_case.values()
        )
        if unlike:
            self.warnings.append(f"The rows of a case have different `criteria`, each its own: {list_names(unlike)}.")
        result = ReplayResult(
            about=self.about,
            outcome="skipped" if job.settings.dry_run else overall(case.outcome for case in cases),
            threshold=self.threshold,
            judge=job.tally,
            columns=self.survey.columns.renamed or None,
            warnings=(*self.warnings, *_warnings_of(cases), *job.usage.warnings),
            cases=cases,
        )
        if job.settings.dry_run:
            return result
        result = with_review_labels(result, ((self.graded[-1].case.name, task) for task in self.tasks()))
        return with_column_labels(result, self.sampled_labels) if self.sampled_labels else result

    def tasks(self) -> Iterator[GradingTask]:
        self.graded.clear()  # With batches, there are several passes.
        for row, case, run_id in self.survey.read_again():
            if not case.is_selected:
                continue
            loaded = row.load()
            rubric = loaded.rubric and loaded.rubric.model_copy(update={"name": self.rubric_name})
            prompt = loaded.context.prompt or _only_request(loaded.run)
            rubric_hash = rubric.fingerprint if rubric else None
            answers = (loaded.context.reference, loaded.context.expected_calls)
            answer_hashes = (None if answer is None else _hash_of(answer) for answer in answers)
            self.graded.append(GradedRow(case, prompt, rubric_hash, loaded.run.ending != "broken", *answer_hashes))
            grader = CaseGrader(
                self._case_with(rubric),
                self.threshold,
                case.two_arms,
                allow_commands=self.allow_commands,
                own_context=replace(loaded.context, directory=self.shared.origin.directory),
            )
            yield GradingTask(grader, replace(loaded.run, id=run_id))

    def _case_with(self, rubric: Grader | None) -> Case:
        return self.shared.model_copy(update={"graders": (*self.shared.graders, rubric)}) if rubric else self.shared

    def grader_hashes(self, rows: Sequence[GradedRow]) -> dict[str, str]:
        """The hash of each grader of the case that has these rows."""
        hashes, rubrics = self.hashes, _rubric_hashes(rows)
        if len(rubrics) > 1:
            rubrics = {_hash_of(sorted(map(str, rubrics)))}
        if rubric_hash := next(iter(rubrics), None):
            hashes = {**hashes, self.rubric_name: rubric_hash}
        judged = [name for name in hashes if name in self.judged_names or name == self.rubric_name]
        hashes = _also_covering(hashes, judged, (row.reference_hash for row in rows))
        return _also_covering(hashes, self.call_readers, (row.calls_hash for row in rows))

    def _case_result(self, rows: list[GradedRow], runs: list[RunResult], unlike: list[str]) -> CaseResult:
        case = rows[0].case
        if len(_rubric_hashes(rows)) > 1:
            unlike.append(case.name)
        if not self.shared.graders:
            why = "The row has no `criteria`, and no grader was given for every row."
            runs = [
                run.as_error("no_grader", why) if row.is_readable and not row.rubric_hash else run
                for row, run in zip(rows, runs, strict=True)
            ]
        if case.is_unknown:
            runs = [run.as_error(UNREADABLE_ROW, run.ending_detail or "") for run in runs]
        prompts = {row.prompt for row in rows if row.is_readable or row.prompt}
        prompt = prompts.pop() if len(prompts) == 1 else None
        # Without its graders, which would be hashed again for every row.
        named = {"name": case.name, "prompt": prompt or "", "tags": case.tags, "graders": ()}
        result = CaseResult.from_runs(self.shared.model_copy(update=named), runs, self.threshold, allow_missing=False)
        return compact(result.model_copy(update={"graders": self.grader_hashes(rows)}))


def _rubric_hashes(rows: Sequence[GradedRow]) -> set[str | None]:
    return {row.rubric_hash for row in rows if row.is_readable or row.rubric_hash}


def _hash_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:12]


def _also_covering(hashes: dict[str, str], readers: Sequence[str], answers: Iterable[str | None]) -> dict[str, str]:
    """The right answer is part of each grader that reads it, so `compare` never takes its edit for the agent's gain."""
    if not readers or not (known := sorted({*filter(None, answers)})):
        return hashes
    covering = dict(hashes)
    for name in readers:
        settings, plus, code = hashes[name].partition("+")
        covering[name] = _hash_of([settings, *known]) + plus + code
    return covering


def _only_request(run: Run) -> str | None:
    """No one turn of a longer conversation is its prompt."""
    turns = list(itertools.islice(filter(is_user_turn, run.transcript.steps), 2))
    return turns[0].text if len(turns) == 1 else None


def _warnings_of(cases: Sequence[CaseResult]) -> Iterator[str]:
    """A grader that warns about one row often warns about all, so each warning is given once."""
    names: dict[str, list[str]] = {}
    for case in cases:
        for warning in result_warnings("", case.runs):
            names.setdefault(warning, []).append(case.name)
    for warning, (first, *others) in names.items():
        yield f"{first} and {counted(len(others), 'more case')}{warning}" if others else f"{first}{warning}"
