"""How often `compare` is fooled, by seeded simulation of 20 cases x 3 runs: `python -m tests.benchmarks.comparison`."""

import random
import sys
from statistics import fmean

from skilljudge.scoring import Score
from skilljudge.workflows.comparison.compare import compare_sides
from skilljudge.workflows.comparison.sides import Sample, Side

CASES, RUNS = 20, 3


def equal(rng, mean):
    return [mean] * CASES


def varied(rng, mean):
    return [rng.betavariate(3 * mean, 3 * (1 - mean)) for _ in range(CASES)]


def side(rng, rates, graders, queries):
    """Each of a run's graders passes at the case's rate, so several give fractional scores."""
    samples = {}
    for number, rate in enumerate(rates):
        scores = [fmean(rng.random() < rate for _ in range(graders)) for _ in range(RUNS)]
        samples[str(number)] = Sample(
            [Score(s, s) for s in scores], should_trigger=bool(number % 2) if queries else None
        )
    return Side("simulated", "scores", samples=samples)


def simulate(rates_of, before, after, *, trials, graders=1, queries=False, seed=1):
    """The share of trials called `worse`, with any drop at all, and whose interval holds the true change."""
    rng, seen = random.Random(seed), []
    for _ in range(trials):
        rates = rates_of(rng, before)
        changed = [rate * after / before for rate in rates]
        result = compare_sides(side(rng, rates, graders, queries), side(rng, changed, graders, queries))
        covered = result.interval[0] <= fmean(changed) - fmean(rates) <= result.interval[1]
        seen.append((result.outcome == "worse", any(flip.delta < 0 for flip in result.flipped), covered))
    return [fmean(column) for column in zip(*seen, strict=True)]


def main(trials=2000):
    print(f"{'':44}  worse   any drop  covered")
    for name, more in {
        "pass or fail": {},
        "four graders": {"graders": 4},
        "trigger queries": {"queries": True},
    }.items():
        for rates_of in (equal, varied):
            for before, after in ((0.9, 0.9), (0.5, 0.5), (0.9, 0.65)):
                shares = simulate(rates_of, before, after, trials=trials, **more)
                print(
                    f"{f'{name}, {rates_of.__name__} rates, {before} to {after}':44}",
                    *(f"{s:7.1%} " for s in shares),
                    flush=True,
                )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
