"""The near misses of one calibration: planned, written, graded and kept. They never bear on its outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from skilljudge.engine.job import Job
from skilljudge.engine.results.calibration import ExampleResult, VariationResult, Variations
from skilljudge.errors import LoadError, UsageError
from skilljudge.graders.judged.base import JudgedGrader
from skilljudge.graders.verdict import Verdict
from skilljudge.suites.examples.variations import read_variations, variations_path
from skilljudge.wording import counted, option
from skilljudge.workflows.calibrate.diagnosis import example_result
from skilljudge.workflows.calibrate.graders_under_test import GraderUnderTest
from skilljudge.workflows.calibrate.near_misses.keeping import keep, labels_file_of
from skilljudge.workflows.calibrate.near_misses.making import CheckedEdit, ProposalChecker, stand_ins
from skilljudge.workflows.calibrate.near_misses.prompt import writing_task
from skilljudge.workflows.calibrate.near_misses.sources import EditRequest, requests_for
from skilljudge.workflows.calibrate.trials import Trial


@dataclass
class _Probe:
    """The work on one grader."""

    name: str
    requests: Sequence[EditRequest]
    checker: ProposalChecker
    labels: Path | None
    unwritten: int = 0
    is_kept: bool = False
    stand_ins: list[Trial] = field(default_factory=list)
    verdicts: list[list[Verdict]] = field(default_factory=list)
    """For each judge, one for each variation that was made."""


class NearMisses:
    """Making one is free. It raises UsageError if no grader can have any, and LoadError for a damaged file of them."""

    def __init__(self, under_test: Sequence[GraderUnderTest], trials: Sequence[Sequence[Trial]], count: int) -> None:
        self.warnings: list[str] = []
        self._probes: dict[int, _Probe] = {}
        judged = [(n, tested) for n, tested in enumerate(under_test) if isinstance(tested.grader, JudgedGrader)]
        if not judged:
            raise UsageError(
                f"{option('near_misses')} breaks the criteria of a judged grader, and none is selected. "
                "For a deterministic grader, write the examples yourself."
            )
        for number, tested in judged:
            self._plan(number, tested, trials[number], count)
        if not self._probes:
            raise UsageError("\n".join(self.warnings[:5]))

    def _plan(self, number: int, tested: GraderUnderTest, trials: Sequence[Trial], count: int) -> None:
        name = " / ".join(dict.fromkeys([tested.case.name, tested.grader.name or ""]))
        if not (requests := requests_for(trials, count)):
            self.warnings.append(f"{name} can have no near misses. {_why_none(tested)}")
            return
        if (room := sum(request.count for request in requests if request.breaks)) < count:
            self.warnings.append(f"The good examples of {name} have room for {room} near misses. Add more examples.")
        if labels := labels_file_of(tested):
            read_variations(labels)
        else:
            self.warnings.append(
                f"The near misses of {name} are not kept for `review`, since it has no examples folder of your own."
            )
        self._probes[number] = _Probe(name, requests, ProposalChecker(trials), labels)

    def run(self, judges: Sequence[Job]) -> None:
        """The first job's writer makes them, and each job grades them."""
        self._write(judges[0])
        probes = self._probes.values()
        tasks = [each.trial.task for probe in probes for each in probe.checker.accepted]
        tasks += [trial.task for probe in probes for trial in probe.stand_ins]
        try:
            for job in judges:
                verdicts = (run.verdicts[0] for run in job.grade(tasks))
                for probe in probes:
                    probe.verdicts.append([*islice(verdicts, len(probe.checker.accepted))])
        finally:  # The edits are paid for, even if the grading is cut short.
            if not judges[0].settings.dry_run:
                for probe in probes:
                    self._keep(probe)

    def result(self, position: int, judge: int, examples: Sequence[ExampleResult]) -> Variations | None:
        """For the grader and the judge at these positions. `examples` are that judge's results for the grader."""
        if (probe := self._probes.get(position)) is None:
            return None
        failed = {(each.id, each.source) for each in examples if each.is_wrong}
        results = [_result(*pair, failed) for pair in zip(probe.checker.accepted, probe.verdicts[judge], strict=True)]
        return Variations(
            asked=sum(request.count for request in probe.requests),
            dropped=dict(+probe.checker.dropped),
            unwritten=probe.unwritten,
            kept_in=str(variations_path(probe.labels)) if probe.labels and probe.is_kept else None,
            near_misses=tuple(each for each in results if each.kind == "near_miss"),
            rewordings=tuple(each for each in results if each.kind == "rewording"),
        )

    def _write(self, job: Job) -> None:
        requests = [(probe, request) for probe in self._probes.values() for request in probe.requests]
        answers = job.write([writing_task(request) for _, request in requests], stage="Writing near misses")
        failures = []
        for (probe, request), written in zip(requests, answers, strict=True):
            if written and written[0].answer:
                probe.checker.add(request, written[0].answer)
                continue
            probe.unwritten += request.count
            if written:
                failures.append(written[0].vote)
            else:
                probe.stand_ins += stand_ins(request)
        if failures:
            first = f"[{failures[0].cause}] {failures[0].explanation}"
            self.warnings.append(f"{counted(len(failures), 'request')} for edits got no answer. {first}")

    def _keep(self, probe: _Probe) -> None:
        if not (probe.labels and probe.checker.accepted):
            return
        verdicts = [
            _most_telling(each, [verdicts[number] for verdicts in probe.verdicts])
            for number, each in enumerate(probe.checker.accepted)
        ]
        try:
            keep(probe.labels, probe.checker.accepted, verdicts)
            probe.is_kept = True
        except (LoadError, UsageError, OSError) as error:
            self.warnings.append(f"The near misses of {probe.name} could not be kept for `review`. {error}")


def _why_none(tested: GraderUnderTest) -> str:
    if not any(example.label == "pass" for example in tested.examples):
        return "They are edits of good examples, so add an example under `pass`."
    return (
        "They are edits of a reply or a text file that the judge is shown, and no good example has one. "
        "Examples that hold a credential, or are edits themselves, are not used."
    )


def _most_telling(accepted: CheckedEdit, verdicts: Sequence[Verdict]) -> Verdict | None:
    decided = [verdict for verdict in verdicts if verdict.outcome in ("pass", "fail")]
    return max(decided, key=accepted.variation.is_disputed_by, default=None)


def _result(accepted: CheckedEdit, verdict: Verdict, failed: set[tuple[str, str | None]]) -> VariationResult:
    shown = example_result(accepted.trial, verdict)
    return VariationResult(
        **dict(accepted.variation),
        source=shown.source or shown.id,
        source_failed=(shown.id, shown.source) in failed,
        text=shown.text,
        verdict=verdict,
        disputed=accepted.variation.is_disputed_by(verdict),
    )
