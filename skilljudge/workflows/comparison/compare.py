"""`compare`: pair two results by case, and test the change."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from skilljudge.errors import UsageError
from skilljudge.graders.describe import listing
from skilljudge.scoring import FLOAT_NOISE, Score
from skilljudge.stats.permutation import Pair, mean_change, p_values
from skilljudge.stats.score_interval import detectable_change, score_interval
from skilljudge.workflows.comparison.results import Comparison, Counts, Difference, Direction, Flip, Shift
from skilljudge.workflows.comparison.sides import UNKNOWN, Comparable, Sample, Side, side_of

ONE_SIDED_LEVEL = 0.025
_REPLAY = "Grade both sets of runs alike, with `skilljudge replay SUITE RUNS --report FILE.json`, and compare those."

_Ranges = tuple[Sequence[Score], Sequence[Score]]


def compare(baseline: Comparable, candidate: Comparable) -> Comparison:
    """Say whether the candidate is better or worse than the baseline by more than noise.

    Each is a result of replay, run or triggers, or the path of one, of a native result or of a trigger baseline.
    """
    return compare_sides(side_of(baseline, "the baseline"), side_of(candidate, "the candidate"))


def compare_sides(before: Side, after: Side) -> Comparison:
    paired = _paired(before, after)
    samples = list(paired.values())
    classes = [[(a.scores, b.scores) for a, b in samples if b.should_trigger is label] for label in (True, False)]
    whole = difference([(a.scores, b.scores) for a, b in samples])
    positives, negatives = (difference(ranges) if ranges else None for ranges in classes)
    # A gain in one class of queries must not hide a loss in the other.
    found = {part.outcome for part in (whole, positives, negatives) if part}
    outcome = next(each for each in ("worse", "error", "better", "inconclusive") if each in found)
    flips = [flip for name, (a, b) in paired.items() for flip in _flips(name, a, b)]
    return Comparison(
        **whole.model_dump(exclude={"outcome"}),
        outcome=outcome,
        baseline=before.name,
        candidate=after.name,
        positives=positives,
        negatives=negatives,
        flipped=tuple(sorted(flips, key=lambda flip: (-round(abs(flip.delta), 9), flip.delta))),
        added=tuple(name for name in after.samples if name not in paired),
        removed=tuple(name for name in before.samples if name not in paired),
        errors=sum(score.low != score.high for pair in samples for sample in pair for score in sample.scores),
        fewest_runs=min(len(sample.scores) for pair in samples for sample in pair),
        cost_usd=_shift([(a.costs, b.costs) for a, b in samples]),
        turns=_shift([(a.turns, b.turns) for a, b in samples]),
        warnings=(*before.warnings, *after.warnings),
    )


def difference(ranges: Sequence[_Ranges]) -> Difference:
    """The change over these cases. Errors are tried both ways, and make it an `error` if the answers differ."""
    worst, best = _extremes(ranges)
    low, low_interval, (drop_p, rise_p) = _tested(worst)
    high, high_interval, (best_drop_p, _) = (low, low_interval, (drop_p, rise_p)) if worst == best else _tested(best)
    span = (mean_change(worst), mean_change(best))
    knows_nothing = any(all(score == UNKNOWN for pair in ranges for score in pair[side]) for side in (0, 1))
    return Difference(
        outcome=low if low == high and not knows_nothing else "error",
        delta=round(fmean(span), 12),
        delta_range=(round(span[0], 12), round(span[1], 12)),
        interval=(low_interval[0], high_interval[1]),
        p_value=min(best_drop_p if fmean(span) < 0 else rise_p, 1),
        cases=len(ranges),
        detectable=detectable_change(worst),
    )


def _extremes(ranges: Sequence[_Ranges]) -> tuple[list[Pair], list[Pair]]:
    """With every error counted against the candidate, and with every error counted for it."""
    return (
        [([score.high for score in a], [score.low for score in b]) for a, b in ranges],
        [([score.low for score in a], [score.high for score in b]) for a, b in ranges],
    )


def _tested(pairs: Sequence[Pair]) -> tuple[Direction, tuple[float, float], tuple[float, float]]:
    """A change is called only if the test and the interval agree."""
    interval, (drop_p, rise_p) = score_interval(pairs), p_values(pairs)
    is_worse, is_better = drop_p <= ONE_SIDED_LEVEL and interval[1] < 0, rise_p <= ONE_SIDED_LEVEL and interval[0] > 0
    return "worse" if is_worse else "better" if is_better else "inconclusive", interval, (drop_p, rise_p)


def _paired(before: Side, after: Side) -> Mapping[str, tuple[Sample, Sample]]:
    if before.measures != after.measures:
        raise UsageError(
            f"{before.name} holds {before.measures} and {after.name} {after.measures}, so they cannot be compared."
        )
    paired = {name: (before.samples[name], sample) for name, sample in after.samples.items() if name in before.samples}
    if not paired:
        raise UsageError(f"{before.name} and {after.name} have no case or query in common.")
    if unlike := [f"{name} / {grader}" for name, pair in paired.items() for grader in _unlike_graders(*pair)]:
        raise UsageError(f"These graders differ, or are scored on one side only: {listing(unlike)}. {_REPLAY}")
    if before.judge != after.judge and any(a.is_judged and b.is_judged for a, b in paired.values()):
        raise UsageError(f"The judges differ: {before.judge}, and {after.judge}. {_REPLAY}")
    # A case that has no runs on one side could have had any scores there.
    return {name: (_or_unknown(a, b), _or_unknown(b, a)) for name, (a, b) in paired.items()}


def _unlike_graders(before: Sample, after: Sample) -> list[str]:
    unlike: set[str] = set()
    if before.fingerprints is not None and after.fingerprints is not None:
        unlike |= {name for name, _ in before.fingerprints.items() ^ after.fingerprints.items()}
    if before.by_grader and after.by_grader:
        unlike |= before.by_grader.keys() ^ after.by_grader.keys()
    return sorted(unlike)


def _or_unknown(sample: Sample, other: Sample) -> Sample:
    return sample if sample.scores else replace(sample, scores=[UNKNOWN] * (len(other.scores) or 1))


def _flips(case: str, before: Sample, after: Sample) -> Iterator[Flip]:
    graders = [
        (name, (scores, after.by_grader[name])) for name, scores in before.by_grader.items() if name in after.by_grader
    ]
    for grader, ranges in [(None, (before.scores, after.scores)), *(graders if len(graders) > 1 else ())]:
        worst, best = _extremes([ranges])
        low, high = mean_change(worst), mean_change(best)
        if high < -FLOAT_NOISE or low > FLOAT_NOISE:
            interval = None if grader else (score_interval(worst)[0], score_interval(best)[1])
            baseline, candidate = map(_counts, ranges)
            yield Flip(
                case=case,
                grader=grader,
                baseline=baseline,
                candidate=candidate,
                delta=(low + high) / 2,
                interval=interval,
            )


def _counts(scores: Sequence[Score]) -> Counts:
    return Counts(
        passed=sum(score.low == 1 for score in scores),
        runs=len(scores),
        errors=sum(score.low < 1 and score.high == 1 for score in scores),
    )


def _shift(pairs: Sequence[tuple[Sequence[float], Sequence[float]]]) -> Shift | None:
    known = [(fmean(before), fmean(after)) for before, after in pairs if before and after]
    return Shift(baseline=fmean(a for a, _ in known), candidate=fmean(b for _, b in known)) if known else None
