"""A permutation test of the mean change over cases, which swaps runs only within a case."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import NormalDist, fmean, pvariance

Pair = tuple[Sequence[float], Sequence[float]]
"""One case's scores, from 0 to 1: the baseline's, and the candidate's."""

_UNITS = 720_720_000
"""Scores are counted in these, which the usual numbers of runs and graders divide, so that equal sums are equal."""
_MAX_STEPS = 400_000


class _TooMany(Exception):
    """The exact distribution has so many values that the normal curve fits it."""


def mean_change(pairs: Sequence[Pair]) -> float:
    """Each case counts alike, however many runs it has."""
    return fmean(fmean(after) - fmean(before) for before, after in pairs)


def p_values(pairs: Sequence[Pair]) -> tuple[float, float]:
    """If nothing changed: the chance of a change this low or lower, and of one this high or higher."""
    varying = [pair for pair in pairs if len({*pair[0], *pair[1]}) > 1]
    if not varying:
        return 1, 1
    try:
        return _exact(varying)
    except _TooMany:
        return _normal(varying)


def _exact(pairs: Sequence[Pair]) -> tuple[float, float]:
    totals, steps = {0: 1.0}, 0
    for before, after in pairs:
        changes, took = _changes(before, after)
        steps += took + len(totals) * len(changes)
        if steps > _MAX_STEPS:
            raise _TooMany
        combined: defaultdict[int, float] = defaultdict(float)
        for total, chance in totals.items():
            for change, own_chance in changes.items():
                combined[total + change] += chance * own_chance
        totals = combined
    observed, rounding = mean_change(pairs) * len(pairs) * _UNITS, 2 * len(pairs)
    return (
        sum(chance for total, chance in totals.items() if total <= observed + rounding),
        sum(chance for total, chance in totals.items() if total >= observed - rounding),
    )


def _changes(before: Sequence[float], after: Sequence[float]) -> tuple[dict[int, float], int]:
    """The chance of each change that dealing one case's runs anew could give, and the steps that this took."""
    counts = Counter(round(score * _UNITS) for score in (*before, *after))
    whole, left = sum(score * count for score, count in counts.items()), counts.total()
    ways, steps = {(0, 0): 1}, 0  # By how many runs the candidate has been dealt, and their sum.
    for score, count in counts.items():
        left -= count
        dealt: defaultdict[tuple[int, int], int] = defaultdict(int)
        for (size, total), number in ways.items():
            takes = range(max(len(after) - size - left, 0), min(count, len(after) - size) + 1)
            if (steps := steps + len(takes) * (1 + count // 100) ** 2) > _MAX_STEPS:
                raise _TooMany
            for taken in takes:
                dealt[size + taken, total + taken * score] += number * math.comb(count, taken)
        ways = dealt
    every_way = math.comb(counts.total(), len(after))
    changes: defaultdict[int, float] = defaultdict(float)
    for (_, total), number in ways.items():
        changes[round(total / len(after) - (whole - total) / len(before))] += number / every_way
    return changes, steps


def _normal(pairs: Sequence[Pair]) -> tuple[float, float]:
    variance = 0.0
    for before, after in pairs:
        runs = len(before) + len(after)
        variance += pvariance([*before, *after]) * runs / (runs - 1) * (1 / len(before) + 1 / len(after))
    low = NormalDist(0, math.sqrt(variance) or 1).cdf(mean_change(pairs) * len(pairs))
    return low, 1 - low
