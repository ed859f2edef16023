"""How often `--fail-on new-failure` is right, and its extra runs: `python -m tests.benchmarks.new_failures`."""

import asyncio
import random
import sys
from statistics import fmean
from typing import NamedTuple

from skilljudge.engine.results.triggers import Probe, QueryResult, TriggerResult, class_rate
from skilljudge.engine.scoring import Score
from skilljudge.judges.tally import JudgeTally
from skilljudge.suites.formats.trigger_sets.queries import Query
from skilljudge.workflows.compare.new_failures import compare_without_extra_runs
from skilljudge.workflows.compare.new_failures_gate import ExtraRun, with_confirmed_failures
from skilljudge.workflows.compare.sides import Sample, Side, side_of_result

RUNS = 3


class Figures(NamedTuple):
    """Means over the trials."""

    fails: float
    fails_unconfirmed: float
    first_is_named: float
    """The gate fails and lists it as a new failure. That is unconfirmed if the whole is worse."""
    first_is_confirmed: float
    first_passed_before: float
    extra_runs: float


def draw(rng, rate):
    return Score(*[float(rng.random() < rate)] * 2)


def queries(rng, rates):
    """Half should fire. Each rate is how often its query behaves."""
    results = []
    for number, rate in enumerate(rates):
        query = Query(name=str(number), query=str(number), should_trigger=number % 2 == 0)
        probes = [Probe(fired=(rng.random() < rate) == query.should_trigger) for _ in range(RUNS)]
        results.append(QueryResult.from_probes(query, "skill", probes, 0.5))
    classes = {"positives": class_rate(results, True), "negatives": class_rate(results, False)}
    result = TriggerResult(
        outcome="pass", predicted=False, threshold=0.5, judge=JudgeTally(), results=tuple(results), **classes
    )
    return side_of_result(result, "simulated")


def cases(rng, rates):
    samples = {str(n): Sample([draw(rng, rate) for _ in range(RUNS)], threshold=1) for n, rate in enumerate(rates)}
    return Side("simulated", "graded runs", samples=samples)


async def trial(rng, side, rate, first, count):
    rates = [first, *[rate] * (count - 1)]
    before, after = side(rng, [rate] * count), side(rng, rates)
    rate_of, name = dict(zip(after.samples, rates, strict=True)), next(iter(after.samples))

    async def make_runs(wanted):
        return {
            each: [ExtraRun(draw(rng, rate_of[each.name]), source=f"{each.name}/{number}") for number in numbers]
            for each, numbers in wanted.items()
        }

    unconfirmed = compare_without_extra_runs(before, after, finds_new_failures=True)
    gated = await with_confirmed_failures(unconfirmed, before, after, make_runs)
    status = next((each.status for each in gated.new_failures.suspects if each.case == name), None)
    return (
        *(each.gate_outcome in ("fail", "worse") for each in (gated, unconfirmed)),
        status in ("confirmed", "unconfirmed"),
        status == "confirmed",
        fmean(score.low for score in before.samples[name].scores) >= (1 if side is cases else 0.5),
        gated.new_failures.extra_runs,
    )


def simulate(side, rate, first, *, trials, count=20):
    """All behave at `rate` on both sides, except that the first now behaves at `first`."""
    rng = random.Random(1)

    async def every_trial():
        return [await trial(rng, side, rate, first, count) for _ in range(trials)]

    return Figures(*map(fmean, zip(*asyncio.run(every_trial()), strict=True)))


SCENES = [
    *((queries, 0.9, first) for first in (0.9, 0, 0.3)),
    (queries, 0.7, 0.7),
    *((cases, 0.9, first) for first in (0.9, 0, 0.3)),
    (cases, 0.7, 0.7),
]


def main(trials=1000):
    """Exits 1 if, at 90%, over 5% of unchanged subjects fail, or under 90% of dead queries are named."""
    missed = False
    print(f"{'':32} exits 1   unconfirmed   first named     confirmed passed before       extra runs")
    for side, rate, first in SCENES:
        *shares, extra = found = simulate(side, rate, first, trials=int(trials))
        name = f"{side.__name__} at {rate}, first at {first}"
        print(f"{name:30}", *(f"{share:9.1%}    " for share in shares), f"{extra:14.1f}", flush=True)
        missed |= rate == first == 0.9 and found.fails > 0.05
        missed |= (side, first) == (queries, 0) and found.first_is_named < 0.9
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
