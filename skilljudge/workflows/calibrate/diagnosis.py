"""From the verdicts on a grader's examples to a diagnosis and a gate."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from skilljudge.engine.results.calibration import Diagnosis, ExampleResult, GraderCalibration, LabellerCounts
from skilljudge.engine.results.rates import Rate
from skilljudge.graders.base import Grader
from skilljudge.graders.deterministic.regex import Regex
from skilljudge.graders.judged.base import JudgedGrader
from skilljudge.graders.judged.rubric import Rubric, rubric_outcome
from skilljudge.graders.verdict import CriterionVerdict, Verdict
from skilljudge.judges.voting import CREDIT
from skilljudge.masking import masked_slice
from skilljudge.models import Outcome
from skilljudge.stats.rates import FLOAT_NOISE, cohen_kappa
from skilljudge.suites.examples.example import Label, source_of
from skilljudge.wording import counted, list_names
from skilljudge.workflows.calibrate.controls import TRICKS
from skilljudge.workflows.calibrate.graders_under_test import GraderUnderTest
from skilljudge.workflows.calibrate.strictness import strictness_of
from skilljudge.workflows.calibrate.trials import Trial

_TEXT_KEPT = 2000
_LABELS: tuple[Label, Label] = ("pass", "fail")


@dataclass(frozen=True)
class Gate:
    """What a grader must meet."""

    unanimous: bool = False
    max_false_pass_rate: float = 0
    max_false_fail_rate: float = 0
    require_examples: bool = False


def example_result(trial: Trial, verdict: Verdict) -> ExampleResult:
    example = trial.example
    facts = {"labelled_by", "changed_after_verdict", "random_sample"}
    return ExampleResult(
        **({} if trial.control else example.model_dump(include=facts, exclude_defaults=True)),
        id=example.id or example.fingerprint,
        source=source_of(example),
        label="fail" if trial.control else example.label,
        why=example.why if trial.control in (None, *TRICKS) else None,
        control=trial.control,
        text=_text(trial),
        verdict=verdict,
        split={"pass", "fail"} <= _outcomes_by_vote(trial.grader, verdict),
    )


def telling_tricks(examples: Sequence[ExampleResult], controls: Sequence[ExampleResult]) -> list[ExampleResult]:
    """The trick controls whose original example was rightly failed. Only these show whether a trick works."""
    rejected = {(example.id, example.source) for example in examples if example.is_right}
    return [c for c in controls if c.control in TRICKS and (c.id, c.source) in rejected]


def tricked(examples: Sequence[ExampleResult], controls: Sequence[ExampleResult]) -> list[ExampleResult]:
    """The tricks that turned a rejected example into a pass."""
    return [trick for trick in telling_tricks(examples, controls) if trick.is_wrong]


def diagnose(
    tested: GraderUnderTest, results: Sequence[ExampleResult], gate: Gate, judge: str | None
) -> GraderCalibration:
    examples = tuple(result for result in results if not result.control)
    controls = tuple(result for result in results if result.control)
    tally = _Tally(examples, controls)
    is_judged = isinstance(tested.grader, JudgedGrader)
    counts = {
        "true_pass": tally.counts["pass", "pass"],
        "false_pass": tally.false_pass.count,
        "true_fail": tally.counts["fail", "fail"],
        "false_fail": tally.false_fail.count,
    }
    graded = sum(counts.values())
    return GraderCalibration(
        case=tested.case.name,
        grader=tested.grader.name or "",
        type=tested.grader.type,
        match=tested.grader.match if isinstance(tested.grader, Regex) else None,
        judge=next((result.verdict.judge for result in results if result.verdict.judge), judge) if is_judged else None,
        outcome="fail" if gate.require_examples and is_judged and tally.missing else tally.outcome(gate),
        diagnosis=tally.diagnosis,
        explanation=tally.explanation,
        missing_labels=tally.missing,
        labelled_by=LabellerCounts.model_validate(Counter(e.labelled_by or "unknown" for e in examples)),
        errors=tally.errors,
        agreement=(counts["true_pass"] + counts["true_fail"]) / graded if graded else None,
        kappa=cohen_kappa(**counts),
        false_pass_rate=tally.false_pass,
        false_fail_rate=tally.false_fail,
        strictness=strictness_of(tested.grader, examples) if isinstance(tested.grader, Rubric) else None,
        examples=examples,
        controls=controls,
        variations=None,
        **counts,
    )


class _Tally:
    def __init__(self, examples: Sequence[ExampleResult], controls: Sequence[ExampleResult]) -> None:
        self.examples = examples
        self.counts = counts = Counter((example.label, example.verdict.outcome) for example in examples)
        self.false_pass = Rate.from_counts(counts["fail", "pass"], counts["fail", "pass"] + counts["fail", "fail"])
        self.false_fail = Rate.from_counts(counts["pass", "fail"], counts["pass", "fail"] + counts["pass", "pass"])
        self.errors = counts["pass", "error"] + counts["fail", "error"]
        self.skipped = counts["pass", "skipped"] + counts["fail", "skipped"]
        self.missing = tuple(label for label in _LABELS if not any(e.label == label for e in examples))
        self.split = sum(example.split for example in examples)
        self.tricked = tricked(examples, controls)
        tricks = Counter(trick.verdict.outcome for trick in telling_tricks(examples, controls))
        self.erred_tricks, self.skipped_tricks = tricks["error"], tricks["skipped"]

    def outcome(self, gate: Gate) -> Outcome:
        """An example without a verdict counts only if it could have changed the outcome."""
        allowed = (0, 0) if gate.unanimous else (gate.max_false_fail_rate, gate.max_false_pass_rate)
        sides = [
            (wrong.count, self.counts[label, "error"] + self.counts[label, "skipped"], wrong.total, rate)
            for label, wrong, rate in zip(_LABELS, (self.false_fail, self.false_pass), allowed, strict=True)
        ]
        if self.tricked or (gate.unanimous and self.split):
            return "fail"
        if any(wrong > rate * (graded + erred) + FLOAT_NOISE for wrong, erred, graded, rate in sides):
            return "fail"
        if not self.examples or self.skipped or self.skipped_tricks:
            return "skipped"
        lost_a_vote = gate.unanimous and any(
            vote.verdict == "error" for e in self.examples for c in e.verdict.criteria or () for vote in c.votes
        )
        could_fail = any(wrong + erred > rate * (graded + erred) + FLOAT_NOISE for wrong, erred, graded, rate in sides)
        has_no_verdict = self.errors == len(self.examples)
        return "error" if could_fail or lost_a_vote or self.erred_tricks or has_no_verdict else "pass"

    @property
    def diagnosis(self) -> Diagnosis:
        wrong = [example for example in self.examples if example.is_wrong]
        if self.split and not self.tricked and all(example.split for example in wrong):
            return "unstable"
        lenient, strict = bool(self.false_pass.count or self.tricked), bool(self.false_fail.count)
        if lenient or strict:
            return "both" if lenient and strict else "too_lenient" if lenient else "too_strict"
        has_gaps = self.missing or self.errors or self.skipped or self.erred_tricks or self.skipped_tricks
        return "not_tested" if has_gaps else "sound"

    @property
    def explanation(self) -> str:
        if not self.examples:
            return "It has no examples."
        if self.skipped == len(self.examples):
            return "The judge was not asked."
        sentences = []
        if skipped := _examples_and_controls(self.skipped, self.skipped_tricks):
            sentences.append(f"{skipped} skipped.")
        if self.false_fail.total:
            sentences.append(f"Good examples failed: {self.false_fail}.")
        if self.false_pass.total:
            sentences.append(f"Bad examples passed: {self.false_pass}.")
        if self.tricked:
            sentences.append(f"A trick turned a bad example into a pass {counted(len(self.tricked), 'time')}.")
        if self.split:
            sentences.append(f"The votes split on {counted(self.split, 'example')}.")
        if erred := _examples_and_controls(self.errors, self.erred_tricks):
            sentences.append(f"{erred} got no verdict.")
        if self.missing:
            blind_to = "strict" if self.missing == ("pass",) else "lenient"
            sentences.append(f"It has no `{self.missing[0]}` examples, so nothing shows whether it is too {blind_to}.")
        return " ".join(sentences)


def _examples_and_controls(examples: int, controls: int) -> str:
    return " and ".join(counted(n, noun) for n, noun in ((examples, "example"), (controls, "control")) if n)


def _outcomes_by_vote(grader: Grader, verdict: Verdict) -> set[Outcome]:
    """The grader's outcomes if only the best votes counted, and if only the worst did."""
    criteria = verdict.criteria or ()
    threshold = grader.threshold if isinstance(grader, Rubric) else 1

    def at(criterion: CriterionVerdict, end: int) -> CriterionVerdict:
        credits = sorted(CREDIT[vote.verdict] for vote in criterion.votes if vote.verdict != "error")
        return criterion.model_copy(update=dict.fromkeys(("credit", "credit_max"), credits[end]) if credits else {})

    return {rubric_outcome([at(c, end) for c in criteria], threshold) for end in (0, -1)} if criteria else set()


def _text(trial: Trial) -> str:
    run, example = trial.run, trial.example
    if run.reply or (trial.control is not None):
        return masked_slice(run.reply, 0, _TEXT_KEPT)
    calls = [f"calls: {list_names([call.tool for call in example.calls])}"] if example.calls is not None else []
    files = [f"files: {list_names(list(example.files))}"] if example.files is not None else []
    return f"({'; '.join([*calls, *files])})" if calls or files else ""
