"""Applying a case's graders to one run, and scoring their verdicts."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from skilljudge.concurrency import gather, run_for_caller
from skilljudge.engine.results.replay import RunResult, reply_to_keep
from skilljudge.engine.scoring import credit_of_run, outcome_of, score_run, subject_indicators
from skilljudge.engine.validity.check import Provenance, Validity
from skilljudge.graders.base import Grader
from skilljudge.graders.registry import is_built_in
from skilljudge.graders.returned import verdict_from
from skilljudge.graders.targets.doubts import require_whole
from skilljudge.graders.verdict import Verdict
from skilljudge.masking import mask_by_name
from skilljudge.runs.case_context import CaseContext
from skilljudge.runs.digest import run_digest
from skilljudge.runs.run import Run
from skilljudge.runs.transcript import Gaps
from skilljudge.runs.workspace.base import MissingOutputError
from skilljudge.suites.case import Case
from skilljudge.wording import option

if TYPE_CHECKING:
    from skilljudge.judges.runner import JudgeSession

_NO_GRADER = (
    "The case has no grader yet. Read its runs with `skilljudge review`, and then add a file to its `graders/` folder."
)


class PendingVerdict(NamedTuple):
    """An async grader that has been called, and not yet awaited."""

    grader: Grader
    returned: Awaitable[object]


@dataclass(frozen=True)
class CaseGrader:
    """Grades the runs of one case."""

    case: Case
    threshold: float = 1
    two_arms: bool = False
    allow_commands: bool = False
    validity: Validity | None = None
    own_context: CaseContext | None = None
    """Replaces the case's context, for a row that has its own prompt, reference or expected calls."""

    @cached_property
    def needs_judge(self) -> bool:
        return any(grader.asks_a_judge for grader in self.case.graders)

    @cached_property
    def runs_users_code(self) -> bool:
        return any(grader.runs_a_program or not is_built_in(type(grader)) for grader in self.case.graders)

    @cached_property
    def context(self) -> CaseContext:
        return self.own_context or self.case.setting

    def relative_to(self, folder: Path) -> "CaseGrader":
        """A copy whose case's relative paths start at the folder."""
        origin = replace(self.case.origin, directory=folder / (self.case.origin.directory or ""))
        return replace(self, case=self.case.model_copy(update={"origin": origin}))

    def grade_without_judge(self, run: Run, provenance: Provenance | None = None) -> RunResult:
        """The result, with the judged graders skipped."""
        run = run.within(self.context)
        return self.score(run, self._wait_for(run, self.start_checks(run, skip_judged=True)), provenance)

    def deterministic_verdicts(self, run: Run) -> list[Verdict]:
        """The run must be within the case's context, here and in the methods below."""
        return self._wait_for(run, self.start_checks(run, skip_judged=False))

    def start_checks(self, run: Run, *, skip_judged: bool) -> list[Verdict | PendingVerdict]:
        """Call the deterministic graders. With `skip_judged`, the judged ones get a `skipped` verdict."""
        return [self.check(each, run) for each in self.graders_for(run) if skip_judged or not each.asks_a_judge]

    async def finish_checks(self, run: Run, started: Sequence[Verdict | PendingVerdict]) -> list[Verdict]:
        """Await the async graders together, on the current loop."""

        async def finish(grader: Grader, returned: Awaitable[object]) -> Verdict:
            try:
                return self._labelled(grader, _conclude(grader, run, await returned))
            except (Exception, SystemExit) as error:
                return self._labelled(grader, _verdict_for(error))

        finished = iter(await gather([finish(*each) for each in started if isinstance(each, PendingVerdict)]))
        return [next(finished) if isinstance(each, PendingVerdict) else each for each in started]

    async def judged_verdicts(self, run: Run, judge: "JudgeSession") -> list[Verdict]:
        from skilljudge.graders.judged.base import JudgedGrader

        async def ask(grader: JudgedGrader) -> Verdict:
            try:
                return self._labelled(grader, await grader.judge(run, judge))
            except Exception as error:
                return self._labelled(grader, _verdict_for(error))

        return await gather([ask(each) for each in self.graders_for(run) if isinstance(each, JudgedGrader)])

    def score(self, run: Run, verdicts: Sequence[Verdict], provenance: Provenance | None) -> RunResult:
        score = score_run(verdicts, run.ending)
        credit = credit_of_run(verdicts, run.ending, score)
        result = RunResult(
            id=run.id,
            arm=run.arm,
            source=run.source,
            ending=run.ending,
            ending_detail=run.transcript.ending_detail,
            outcome="fail" if run.ending == "aborted" else outcome_of(score, self.threshold),
            score=score and score.low,
            score_max=score and score.high,
            credit=credit and credit.low,
            credit_max=credit and credit.high_if_higher,
            turns=run.transcript.usage.turns,
            cost_usd=run.transcript.usage.cost_usd,
            model=run.transcript.model,
            cli_version=run.transcript.cli_version,
            digest=None if run.ending == "broken" else run_digest(run),
            verdicts=tuple(verdicts),
            reply=reply_to_keep(run),
            metadata=mask_by_name(run.metadata) if run.metadata else None,
        )
        if not self.case.graders and run.ending != "broken":
            result = result.as_error("no_grader", _NO_GRADER)
        return self.validity.check(run, provenance, result) if self.validity else result

    @cached_property
    def _unscored(self) -> frozenset[str | None]:
        return subject_indicators(self.case.graders, self.context) if self.two_arms else frozenset()

    def graders_for(self, run: Run) -> Sequence[Grader]:
        if run.ending in ("broken", "aborted"):
            return ()
        if run.arm == "without":
            return [grader for grader in self.case.graders if grader.name not in self._unscored]
        return self.case.graders

    def check(self, grader: Grader, run: Run) -> Verdict | PendingVerdict:
        if grader.runs_a_program and not self.allow_commands:
            why = f"This grader runs a program. Pass {option('allow_commands', True)}."
            return self._labelled(grader, Verdict.error("commands_not_allowed", why))
        try:
            is_masked = run.transcript.gaps.reason("masked")
            returned = grader.check(_as_seen_by(grader, run) if is_masked else run)
            if not isinstance(returned, Verdict) and isinstance(returned, Awaitable):
                return PendingVerdict(grader, returned)
            verdict = returned if isinstance(returned, Verdict) and not is_masked else _conclude(grader, run, returned)
        except (Exception, SystemExit) as error:
            verdict = _verdict_for(error)
        return self._labelled(grader, verdict)

    def _wait_for(self, run: Run, started: list[Verdict | PendingVerdict]) -> list[Verdict]:
        if self.runs_users_code and any(isinstance(each, PendingVerdict) for each in started):
            return run_for_caller(self.finish_checks(run, started))
        return cast("list[Verdict]", started)

    def _labelled(self, grader: Grader, verdict: Verdict) -> Verdict:
        """The verdict with its grader's name and weight."""
        scored = verdict.outcome != "skipped" and grader.name not in self._unscored
        if not is_built_in(type(grader)):
            verdict = verdict.model_copy()  # Users' code may return the same verdict many times.
        # In place, because copying every verdict would take a tenth of a large replay.
        verdict.__dict__.update(grader=grader.name, weight=grader.weight, scored=scored)
        return verdict


def _as_seen_by(grader: Grader, run: Run) -> Run:
    """A run that was saved with its credentials masked has no such gap for a grader whose verdict that left alone."""
    transcript = run.transcript
    if grader.fingerprint not in transcript.unaffected_by_masking:
        return run
    others = Gaps(gap for gap in transcript.gaps if gap.part != "masked")
    return replace(run, transcript=replace(transcript, gaps=others))


def _conclude(grader: Grader, run: Run, returned: object) -> Verdict:
    """Raises GradingError for a Python grader's pass that masked text could have changed."""
    verdict = verdict_from(returned, grader.name, getattr(grader, "threshold", None))
    is_python = grader.type == "function" or not is_built_in(type(grader))
    if is_python and verdict.outcome == "pass" and run.transcript.gaps.reason("masked"):
        masked = _as_seen_by(grader, run).transcript.gaps.reason("masked")
        require_whole(masked, f"{grader.name} passed, but it may have read masked text.")
    return verdict


def _verdict_for(error: Exception | SystemExit) -> Verdict:
    if isinstance(error, SystemExit):  # Otherwise `sys.exit(0)` would end the whole job as a success.
        return Verdict.error("grader_crashed", f"The grader called sys.exit({error.code!r}).")
    return Verdict.of(False, str(error)) if isinstance(error, MissingOutputError) else Verdict.of_exception(error)
