"""The result of grading runs."""

import operator
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field, JsonValue

from skilljudge.engine.results.base import Result, ShownInNotebook
from skilljudge.engine.results.changes import Against, VerdictChange
from skilljudge.engine.results.comparison import Comparison
from skilljudge.engine.results.rates import Reliability
from skilljudge.engine.results.summary import CaseTally, Summary
from skilljudge.engine.scoring import Score, credit_of_run, mean, outcome_of, overall, with_credit
from skilljudge.graders.verdict import Verdict
from skilljudge.judges.tally import JudgeTally
from skilljudge.masking import MASKED_NOTICE, mask, masked_slice
from skilljudge.models import (
    CredentialScan,
    Outcome,
    PathText,
    Record,
    Text,
    masked,
    optional,
    portable_path,
    without_surrogates,
)
from skilljudge.runs.run import Arm, Run
from skilljudge.runs.transcript import UNGRADED_ENDINGS, Ending
from skilljudge.suites.case import Case

RESULT_FILE = "result.json"
"""The file in a folder of live runs that holds the result of `run`."""
UNREADABLE_ROW = "unreadable_row"
"""The `cause` for a row that is too damaged to say which case it is of."""
MAX_REPLY = 4000


def reply_to_keep(run: Run) -> str | None:
    """The reply, masked and cut to `MAX_REPLY` characters, of a run that has no transcript file of its own."""
    path, _, line = run.source.replace("#", ":").rpartition(":")
    if run.source and not (path and line.isdigit()):
        return None
    reply, half = run.reply, MAX_REPLY // 2
    if len(reply) <= MAX_REPLY:
        return None if not reply and run.ending == "broken" else mask(reply)
    start, end = masked_slice(reply, 0, half), masked_slice(reply, len(reply) - half, len(reply))
    return f"{start}\n[… {len(reply) - MAX_REPLY:,} characters left out …]\n{end}"


class ScoredResult(Record):
    """An outcome and a score. The score is a range if something could not be graded."""

    outcome: Outcome
    score: float | None
    """The score if each error counts as a fail, as in the native harness. None if nothing was scored."""
    score_max: float | None
    """The score if each error counts as a pass."""
    credit: float | None = optional()
    """Like `score`, but it also counts the part of a grader that was met, such as nine criteria of ten."""
    credit_max: float | None = optional()
    """The credit if each error counts as a pass. Left out if that is `credit`."""

    @property
    def score_range(self) -> Score | None:
        return None if self.score is None or self.score_max is None else Score(self.score, self.score_max)

    @property
    def credit_range(self) -> Score | None:
        if self.credit is None:
            return None
        return Score(self.credit, self.credit if self.credit_max is None else self.credit_max)


class RunResult(ScoredResult, ShownInNotebook):
    """The verdicts on one run."""

    id: Text
    arm: Arm
    source: PathText
    ending: Ending
    ending_detail: Text | None = optional()
    cause: str | None = optional()
    """Why the run is an `error` whatever its ending and its verdicts: `not_on_offer` or `stale_run`."""
    explanation: Text | None = optional()
    """The cause, in a sentence."""
    contaminated: bool | None = optional()
    """True for a run of the `without` arm that saw the subject or the graders."""
    warnings: tuple[Text, ...] = Field(default=(), exclude_if=operator.not_)
    """In a suite's result, only the warnings about this run. From `grade`, every warning of the call."""
    turns: int | None = optional()
    cost_usd: float | None = optional()
    """What the agent's run cost, not the grading."""
    model: Text | None = optional()
    """The agent's model, if the transcript names it."""
    cli_version: Text | None = optional()
    digest: str | None = optional()
    """A hash of what the agent did, by which `against` knows the same run. A broken run has none."""
    verdicts: tuple[Verdict, ...]
    reply: Text | None = optional()
    """The final reply of a run that has no transcript file of its own, for reports. The middle of a long one is cut."""
    metadata: dict[Text, JsonValue] | None = optional()
    """What the run was given as `metadata`, such as a row's other columns."""

    @property
    def is_invalid(self) -> bool:
        """Whether the run says nothing about the agent, so that its verdicts do not set its score."""
        return self.ending in UNGRADED_ENDINGS or self.cause is not None

    @property
    def known_credit(self) -> Score | None:
        """The credit. Results of version 0.1 have none, but they have what it is made from."""
        if self.credit is not None or self.is_invalid:
            return self.credit_range or self.score_range
        return credit_of_run([*map(with_credit, self.verdicts)], self.ending, self.score_range)

    def with_warnings(self, warnings: Iterable[str]) -> "RunResult":
        return self.model_copy(update={"warnings": (*self.warnings, *map(without_surrogates, warnings))})

    def with_credentials_masked(self) -> "RunResult":
        """For a result that stands alone. One within a `Result` is masked with the rest of it."""
        scan = CredentialScan().add(self)
        result: RunResult = masked(self) if scan.has_secret else self
        return result.with_warnings([MASKED_NOTICE]) if scan.has_secret or scan.has_mask else result

    def as_error(self, cause: str, explanation: str) -> "RunResult":
        unknown = {"outcome": "error", "score": 0.0, "score_max": 1.0, "credit": 0.0, "credit_max": 1.0}
        return self.model_copy(update=unknown | {"cause": cause, "explanation": without_surrogates(explanation)})


class CaseResult(ScoredResult):
    """The runs of one case. Its score is the mean over the `with` arm."""

    name: Text
    prompt: Text | None = optional()
    threshold: float | None = optional()
    """The score that this case had to reach."""
    score_without: float | None = optional()
    score_without_max: float | None = optional()
    delta: float | None = optional()
    """`score - score_without`. Left out if a run of either arm is invalid or contaminated."""
    tags: tuple[Text, ...] | None = optional()
    graders: dict[Text, str] | None = optional()
    """A hash of each grader, so that `compare` can tell whether two results were graded alike."""
    reliability: Reliability | None = optional()
    runs: tuple[RunResult, ...]

    @classmethod
    def from_runs(cls, case: Case, runs: Sequence[RunResult], threshold: float, allow_missing: bool) -> "CaseResult":
        with_runs = [run for run in runs if run.arm == "with"]
        score = mean(run.score_range for run in with_runs)
        without = mean(run.score_range for run in runs if run.arm == "without")
        credit = mean(run.credit_range for run in with_runs)
        if not allow_missing and not with_runs:
            score = credit = Score(0, 1)
        all_valid = not any(run.is_invalid or run.contaminated for run in runs)
        verdicts = (verdict for run in with_runs if not run.is_invalid for verdict in run.verdicts)
        return cls(
            name=case.name,
            prompt=case.prompt or None,
            threshold=threshold,
            tags=tuple(case.tags) or None,
            graders={grader.name or "": grader.fingerprint for grader in case.graders},
            reliability=Reliability.from_outcomes([run.outcome for run in with_runs], verdicts),
            outcome=outcome_of(score, threshold),
            score=score and score.low,
            score_max=score and score.high,
            credit=credit and credit.low,
            credit_max=credit and credit.high_if_higher,
            score_without=without and without.low,
            score_without_max=without and without.high,
            delta=score.low - without.low if score and without and all_valid and score != (0, 1) else None,
            runs=tuple(runs),
        )

    of = from_runs  # Its name in version 0.1.

    @property
    def has_runs(self) -> bool:
        """Whether the case has a run in the `with` arm."""
        return any(run.arm == "with" for run in self.runs)


class PlannedRuns(Record):
    """The runs of one case and arm that are still to be made."""

    case: Text
    arm: Arm
    runs: int
    cost_usd: float | None = optional()
    """In a dry run, an estimate of the agent's cost for these runs. Left out if there is nothing to go by."""
    earlier_runs: int | None = optional()
    """How many earlier runs of this case and arm the estimate is based on."""
    earlier_folder: PathText | None = optional()
    """The folder that holds them."""

    def estimated(self, cost_of_one: float | None, earlier_runs: int, folder: Path) -> "PlannedRuns":
        """With the estimate, if the earlier runs' cost is known."""
        if cost_of_one is None:
            return self
        basis = {"earlier_runs": earlier_runs, "earlier_folder": portable_path(str(folder))}
        return self.model_copy(update={"cost_usd": round(cost_of_one * self.runs, 9), **basis})


def _summary_of(cases: Iterable[CaseResult]) -> Summary:
    def tally(case: CaseResult) -> CaseTally:
        runs = [run for run in case.runs if run.arm == "with"]
        return CaseTally(case.tags or (), [run.outcome for run in runs], [run.known_credit for run in runs])

    return Summary.from_tallies(map(tally, cases))


class ReplayResult(Result):
    """The result of `replay` or `run`: the graded runs of a suite, by case."""

    kind: Literal["replay", "run"] = "replay"
    outcome: Outcome
    threshold: float
    judge: JudgeTally
    folder: PathText | None = optional()
    """Where the runs are saved. Left out if they came from several paths, or from memory."""
    columns: dict[Text, Text] | None = optional()
    """For `grade`: the heading that each renamed column was read from."""
    planned: tuple[PlannedRuns, ...] | None = optional()
    """For `run`: the runs that were planned. A dry run has these and no cases."""
    planned_extra: tuple[PlannedRuns, ...] | None = optional()
    """In a dry run with `fail_on="new-failure"`: the most runs that confirming each case could add."""
    problems: tuple[Text, ...] = ()
    """Why some cases did not load."""
    warnings: tuple[Text, ...] = ()
    comparison: Comparison | None = optional()
    """The comparison with a baseline, if the command was given one."""
    fixed: tuple[VerdictChange, ...] | None = optional()
    """With `against`: the verdicts that now agree with the run's label or, with no label, went from fail to pass."""
    broken: tuple[VerdictChange, ...] | None = optional()
    """With `against`: the verdicts that flipped the other way."""
    against: Against | None = optional()
    cases: tuple[CaseResult, ...]
    summary: Summary = Field(default_factory=lambda fields: _summary_of(fields.get("cases", ())))
    """The pass rate, credit and pass^k. It is worked out from `cases` if a saved result has none."""

    def with_cases(self, cases: Iterable[CaseResult]) -> "ReplayResult":
        """A copy that holds these cases, with their outcome and summary."""
        held = tuple(cases)
        outcome = overall(case.outcome for case in held)
        return self.model_copy(update={"cases": held, "outcome": outcome, "summary": _summary_of(held)})
