"""`calibrate`: grade each grader's examples as `replay` would, and say how the grader did."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from itertools import compress
from typing import TYPE_CHECKING, Unpack

from skilljudge.engine.engine import Engine, start_job
from skilljudge.engine.job import Job
from skilljudge.engine.results.about import About
from skilljudge.engine.results.calibration import CalibrationResult, GraderCalibration
from skilljudge.engine.results.replay import RunResult
from skilljudge.engine.scoring import overall
from skilljudge.errors import LoadError, UsageError
from skilljudge.graders.judged.base import JudgedGrader
from skilljudge.judges.base import Judge
from skilljudge.judges.tally import JudgeTally
from skilljudge.parsing.load_log import LoadLog
from skilljudge.wording import option
from skilljudge.workflows.calibrate.contrasts import (
    changes_since,
    earlier_result,
    have_examples_in_common,
    judge_summary,
)
from skilljudge.workflows.calibrate.controls import controls_of
from skilljudge.workflows.calibrate.diagnosis import Gate, diagnose, example_result
from skilljudge.workflows.calibrate.graders_under_test import (
    Calibrated,
    Examples,
    GraderUnderTest,
    find_graders,
    suite_path,
)
from skilljudge.workflows.calibrate.options import CalibrateOptions
from skilljudge.workflows.calibrate.trials import lack_of_evidence, trials_of

if TYPE_CHECKING:
    from skilljudge.workflows.calibrate.near_misses.probing import NearMisses

_Round = tuple[JudgeTally, Sequence[RunResult]]


def calibrate(
    what: Calibrated,
    examples: Examples | None = None,
    *,
    engine: Engine | None = None,
    **options: Unpack[CalibrateOptions],
) -> CalibrationResult:
    """Check graders against labelled examples.

    Args:
        what: A suite, a case, a grader, or the path of a suite, a rubric file or rows that `review` labelled.
        examples: In place of those on disk: a file or a list for one grader, or lists by grader name.
        engine: Grade on this engine, and not on a new one. The judge's options then belong to the engine.

    Returns:
        For each grader, where it agreed with the labels and where it did not.

    Raises:
        LoadError: A grader or an example cannot be used. No call has been bought by then.
        UsageError: The options cannot work together.
    """
    with start_job(engine, options, CalibrateOptions) as job:
        return _Calibration(what, examples, job).finish()


async def acalibrate(
    what: Calibrated,
    examples: Examples | None = None,
    *,
    engine: Engine | None = None,
    **options: Unpack[CalibrateOptions],
) -> CalibrationResult:
    """The async form of `calibrate`, with the same arguments, result and errors."""
    job = start_job(engine, options, CalibrateOptions)
    return await job.run_async(lambda: _Calibration(what, examples, job).finish())


def _own_model(tested: GraderUnderTest) -> str | None:
    return tested.grader.model if isinstance(tested.grader, JudgedGrader) else None


def _without_own_model(tested: GraderUnderTest) -> GraderUnderTest:
    unpinned = tested.grader.model_copy(update={"model": None}) if _own_model(tested) else tested.grader
    return replace(tested, grader=unpinned)


class _Calibration:
    """Making one does all that is free, so that bad examples are refused before any call is bought."""

    def __init__(self, what: Calibrated, examples: Examples | None, job: Job) -> None:
        self.job, self.settings, options = job, job.settings, job.options
        self.gate = Gate(**{field.name: options[field.name] for field in fields(Gate) if field.name in options})
        judges = options.get("judges", ())
        self.judges = [judges] if isinstance(judges, Judge | str) or callable(judges) else [*judges]
        self.earlier = earlier_result(options.get("against"))

        log = LoadLog()
        self.under_test = find_graders(what, examples, options, log)
        self.about = About.today(suite_path(what), self.under_test[0].subject if self.under_test else None)
        pinned = [tested for tested in self.under_test if _own_model(tested)] if len(self.judges) > 1 else []
        if pinned:  # Or every judge would ask the same model, and there would be nothing to compare.
            self.under_test = [_without_own_model(tested) for tested in self.under_test]
        self.trials = [trials_of(tested, options.get("allow_commands", False), log) for tested in self.under_test]
        if options.get("controls", True) and self.settings.is_on:
            for tested, own in zip(self.under_test, self.trials, strict=True):
                own += list(controls_of(tested, own))
        every = [trial for trials in self.trials for trial in trials]
        self.tasks = [trial.task for trial in every]
        self.uses_judge = [self.settings.is_on and task.grader.needs_judge for task in self.tasks]
        free = [trial for trial, uses_judge in zip(every, self.uses_judge, strict=True) if not uses_judge]
        self.free_results = job.grade([trial.task for trial in free])
        lacks = (lack_of_evidence(trial, run.verdicts[0]) for trial, run in zip(free, self.free_results, strict=True))
        if problems := [*log.problems, *filter(None, lacks)]:
            raise LoadError(problems)
        self.warnings = [str(warning) for warning in dict.fromkeys(log.warnings)]
        self.warnings += [
            f"{tested.grader.name} names the model {_own_model(tested)}, which was set aside to compare the judges."
            for tested in pinned
        ]
        self.warnings += [
            f"Every example of {tested.grader.name} has a `criterion`, so its own criteria are not tested."
            for tested in self.under_test
            if tested.replaces_its_criteria
        ]
        self.near_misses = self._planned_near_misses()

    def _planned_near_misses(self) -> "NearMisses | None":
        if not (count := self.job.options.get("near_misses")):
            if self.job.options.get("writer"):
                raise UsageError(f"{option('writer')} writes near misses, so add {option('near_misses')}.")
            return None
        if not self.settings.is_on:
            raise UsageError(f"{option('near_misses')} needs a judge, so drop {option('judge', False)}.")
        from skilljudge.workflows.calibrate.near_misses.probing import NearMisses

        return NearMisses(self.under_test, self.trials, count)

    def finish(self) -> CalibrationResult:
        if not any(self.uses_judge):
            return self._result([(JudgeTally(), self.free_results)])
        jobs = [self.job.with_judge(judge) for judge in self.judges] or [self.job]
        for job in jobs:  # A mistake in the last judge must not come to light after the first is paid for.
            job.open_judge()
        if self.near_misses:
            writer = jobs[0].writer()
            if self.job.options.get("writer") and not (self.settings.dry_run or self.settings.offline):
                writer.prepare_judge()
        judged = [job.grade([*compress(self.tasks, self.uses_judge)]) for job in jobs]
        if self.near_misses:  # Last, so that they cannot use up the cost limit and leave an example without a verdict.
            self.near_misses.run(jobs)
            self.warnings += self.near_misses.warnings
        rounds: list[_Round] = []
        for job, own in zip(jobs, judged, strict=True):
            results = {False: iter(self.free_results), True: iter(own)}
            tally = job.tally
            if repeats := sum(earlier.tally.name == tally.name for earlier in jobs[: len(rounds)]):
                tally = tally.model_copy(update={"name": f"{tally.name} #{repeats + 1}"})
            rounds.append((tally, [next(results[uses_judge]) for uses_judge in self.uses_judge]))
            self.warnings += [warning for warning in job.usage.warnings if warning not in self.warnings]
        return self._result(rounds)

    def _result(self, rounds: list[_Round]) -> CalibrationResult:
        by_judge = [list(self._diagnoses(results, tally.name)) for tally, results in rounds]
        graders = tuple(
            self._with_variations(diagnoses[index], index, judge)
            for index, tested in enumerate(self.under_test)
            for judge, diagnoses in enumerate(by_judge if isinstance(tested.grader, JudgedGrader) else by_judge[:1])
        )
        tallies = [tally for tally, _ in rounds]
        fixed, broken = changes_since(self.earlier, graders) if self.earlier else (None, None)
        warnings = [*self.warnings]
        if self.earlier and not have_examples_in_common(self.earlier, graders):
            warnings.append("The earlier result has none of these graders' examples, so nothing was compared.")
        return CalibrationResult(
            outcome="skipped" if self.settings.dry_run else overall(grader.outcome for grader in graders),
            about=self.about,
            judge=JudgeTally.total(tallies),
            warnings=tuple(warnings),
            judges=tuple(judge_summary(tally, graders) for tally in tallies) if len(rounds) > 1 else None,
            fixed=fixed,
            broken=broken,
            graders=graders,
        )

    def _with_variations(self, grader: GraderCalibration, position: int, judge: int) -> GraderCalibration:
        variations = self.near_misses and self.near_misses.result(position, judge, grader.examples)
        return grader.model_copy(update={"variations": variations}) if variations else grader

    def _diagnoses(self, results: Sequence[RunResult], judge: str | None) -> Iterator[GraderCalibration]:
        remaining = iter(results)
        for tested, trials in zip(self.under_test, self.trials, strict=True):
            own = [example_result(trial, next(remaining).verdicts[0]) for trial in trials]
            yield diagnose(tested, own, self.gate, judge)
