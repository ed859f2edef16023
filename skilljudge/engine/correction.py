"""Deciding which labels count towards a corrected pass rate, and working it out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from skilljudge.engine.results.corrected import CorrectedRate, NotCounted
from skilljudge.engine.results.replay import CaseResult, ReplayResult, RunResult
from skilljudge.masking import mask
from skilljudge.models import without_surrogates
from skilljudge.stats.stratified import Stratum, labels_to_halve, stratified_rate
from skilljudge.suites.examples.samples import draw_order, population_name, seed_of
from skilljudge.suites.examples.stored_label import WHOLE_RUN, StoredLabel
from skilljudge.suites.examples.tuning_record import worked_on_by_tune

SampleAnswer = Literal["pass", "fail", "skip", "unanswered"]
UNREADABLE_LABELS = "No corrected pass rate was worked out, because the labels cannot be read."
_PASSES: dict[str | None, bool] = {"pass": True, "fail": False}


class JudgedRun(NamedTuple):
    """A run of the `with` arm, with what its graders and people said of it."""

    case: str
    id: str
    outcomes: Mapping[str | None, str | None]
    """For each of its graders, and for WHOLE_RUN."""
    labels: Sequence[StoredLabel] = ()

    @classmethod
    def from_result(cls, case: CaseResult, run: RunResult, labels: Sequence[StoredLabel] = ()) -> "JudgedRun":
        outcomes: dict[str | None, str | None] = dict.fromkeys(case.graders or ())
        outcomes |= {verdict.grader: None if run.is_invalid else verdict.outcome for verdict in run.verdicts}
        return cls(case.name, run.id, outcomes | {WHOLE_RUN: run.outcome}, labels)


class Correction(NamedTuple):
    rates: tuple[CorrectedRate, ...]
    not_counted: Counter[NotCounted]

    def added_to(self, result: ReplayResult) -> ReplayResult:
        """The rates from a column of labels stay, and any others are replaced. No outcome changes."""
        from_columns = [each for each in result.summary.corrected or () if each.column]
        fields = {
            "corrected": (*from_columns, *self.rates) or None,
            "labels_not_counted": dict(sorted(self.not_counted.items())) or None,
        }
        return result.model_copy(update={"summary": result.summary.model_copy(update=fields)})


def corrected_rate(
    pairs: Iterable[tuple[str | None, SampleAnswer | None]], *, grader: str | None = None, column: str | None = None
) -> CorrectedRate | None:
    """From each run's outcome and its answer, which is None if it was not drawn. None if no run has a label."""
    answers: dict[bool | None, Counter[SampleAnswer | None]] = {True: Counter(), False: Counter(), None: Counter()}
    for (outcome, answer), count in Counter(pairs).items():
        answers[_PASSES.get(outcome)][answer] += count
    whole = sum(answers.values(), Counter[SampleAnswer | None]())
    if not (labelled := whole["pass"] + whole["fail"]):
        return None
    strata = [
        Stratum(verdict, own.total(), own["pass"], own["fail"], own["skip"] + own["unanswered"])
        for verdict, own in answers.items()
    ]
    rate, low, high = stratified_rate(strata)
    graded = whole.total() - answers[None].total()
    return CorrectedRate(
        grader=grader,
        column=column,
        judge_rate=answers[True].total() / graded if graded else None,
        rate=rate,
        interval=(low, high),
        labelled=labelled,
        runs=whole.total(),
        labels_to_halve=labels_to_halve(strata),
        skipped=whole["skip"],
        unanswered=whole["unanswered"],
        not_graded=answers[None].total(),
    )


def correct(runs: Sequence[JudgedRun], stored: Iterable[StoredLabel]) -> Correction:
    """`runs` is every run of the `with` arm. `stored` is every label, of these runs or not. Raises LoadError."""
    samples = _Samples(runs)
    of_these_runs = {_identity(label) for run in runs for label in run.labels}
    for label in stored:
        if _could_count(label) and _identity(label) not in of_these_runs:
            samples.not_counted[_why_not_a_persons_sample(label) or "other_runs"] += 1
    by_grader: defaultdict[str | None, dict[int, StoredLabel]] = defaultdict(dict)
    for index, run in enumerate(runs):
        for label in run.labels:
            earlier = by_grader[label.grader].get(index)
            if label.grader in run.outcomes and not (earlier and earlier.samples):
                by_grader[label.grader][index] = label
    rates = []
    for grader in sorted(by_grader, key=lambda name: name or ""):
        answers = samples.answers(grader, by_grader[grader])
        pairs = ((run.outcomes[grader], answers.get(n)) for n, run in enumerate(runs) if grader in run.outcomes)
        if rate := corrected_rate(pairs, grader=grader):
            rates.append(rate)
        elif skips := [*answers.values()].count("skip"):
            samples.not_counted["skipped"] += skips
    return Correction(tuple(rates), samples.not_counted)


class _Samples:
    """The random samples of some runs. Any seed counts."""

    def __init__(self, runs: Sequence[JudgedRun]) -> None:
        self._runs, self._population = runs, population_name([(run.case, run.id) for run in runs])
        self._orders: dict[str, list[int]] = {}
        self.not_counted: Counter[NotCounted] = Counter()

    def answers(self, grader: str | None, labels: Mapping[int, StoredLabel]) -> dict[int, SampleAnswer]:
        """By the index of the run, for each that is known to have been drawn."""
        answers: dict[int, SampleAnswer] = {}
        tuned: set[int] = set()
        drawn: defaultdict[str, set[int]] = defaultdict(set)
        for (index, label), is_tuned in zip(labels.items(), worked_on_by_tune(labels.values()), strict=True):
            seeds = self._seeds(label.samples)
            why = _why_not_a_persons_sample(label) or (None if seeds else "other_runs")
            if label.is_undone:
                answers |= {index: "unanswered"} if seeds else {}
            elif why:
                seeds = self._seeds([label.skipped_in_sample])
                answers |= {index: "skip"} if seeds else {}
            elif is_tuned:
                why = "tuned"
                tuned.add(index)
            elif label.changed_after_verdict and not label.blind_label:
                why, answers[index] = "changed_after_verdict", "unanswered"
            else:
                # Leaving out the labels that changed would remove mostly disagreements, and flatter the grader.
                answers[index] = label.blind_label or label.label
            if why and _could_count(label):
                self.not_counted[why] += 1
            for seed in seeds:
                drawn[seed].add(index)
        for seed, own in drawn.items():
            for index in self._up_to_the_last(seed, own):
                if index not in tuned and grader in self._runs[index].outcomes:
                    answers.setdefault(index, "unanswered")
        return answers

    def _seeds(self, names: Iterable[str | None]) -> list[str]:
        return [seed for name in names if (seed := seed_of(name, self._population)) is not None]

    def _up_to_the_last(self, seed: str, answered: set[int]) -> list[int]:
        """A sample that was stopped early is still random. One with runs passed over is not."""
        if seed not in self._orders:
            keys = [draw_order(seed, run.case, "with", run.id) for run in self._runs]
            self._orders[seed] = sorted(range(len(keys)), key=keys.__getitem__)
        order = self._orders[seed]
        return order[: max(place for place, index in enumerate(order) if index in answered)]


def _could_count(label: StoredLabel) -> bool:
    """A note on a whole run serves as a label only in a random sample."""
    return label.label != "skip" and (label.grader is not WHOLE_RUN or bool(label.samples))


def _identity(label: StoredLabel) -> object:
    return label.path, label.grader, label.run_hash


def _why_not_a_persons_sample(label: StoredLabel) -> NotCounted | None:
    if not label.samples or label.fields.get("variation_of"):
        return "picked"
    if label.labelled_by == "model":
        return "model"
    return "unknown_labeller" if label.labelled_by == "unknown" and not label.is_undone else None


def with_unreadable_labels(result: ReplayResult, error: Exception) -> ReplayResult:
    """A mistake in a file of labels must not cost a result that was paid for."""
    warning = f"{UNREADABLE_LABELS} {error}"
    return result.model_copy(update={"warnings": (*result.warnings, mask(without_surrogates(warning)))})
