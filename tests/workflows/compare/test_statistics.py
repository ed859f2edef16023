"""The test and the interval, against slower ways to the same numbers and against simulation."""

import math
import random
import time
from itertools import combinations, product
from statistics import fmean

import pytest

from skilljudge.stats.permutation import mean_change, p_values
from skilljudge.stats.score_interval import _likeliest_rate, _Side, detectable_change, score_interval
from tests.benchmarks.comparison import four_graders, pass_or_fail, rare_zeros, simulate, varied

SCORES = [(0, 1), (0, 1 / 3, 2 / 3, 1), (0, 0.9, 0.95, 1), (0.1234567, 0.7654321, 1 / 17)]


def random_pairs(seed, most_cases=3, most_runs=3):
    rng = random.Random(seed)
    scores = rng.choice(SCORES)
    count = rng.randint(1, most_cases)
    return [tuple(rng.choices(scores, k=rng.randint(1, most_runs)) for _ in "ab") for _ in range(count)]


def tally(passed, runs):
    return [1] * passed + [0] * (runs - passed)


def every_change(before, after):
    pool = [*before, *after]
    return [fmean(dealt) - (sum(pool) - sum(dealt)) / len(before) for dealt in combinations(pool, len(after))]


def test_the_p_values_are_those_of_dealing_the_runs_in_every_way():
    for pairs in map(random_pairs, range(150)):
        changes, seen = [fmean(each) for each in product(*(every_change(*pair) for pair in pairs))], mean_change(pairs)
        expected = fmean(each <= seen + 1e-9 for each in changes), fmean(each >= seen - 1e-9 for each in changes)
        assert p_values(pairs) == pytest.approx(expected), pairs


@pytest.mark.slow
@pytest.mark.parametrize(("a", "n", "b", "m"), [(3, 3, 0, 3), (9, 10, 4, 12), (60, 80, 21, 40), (999, 1000, 994, 1000)])
def test_for_one_case_the_test_is_fishers(a, n, b, m):
    stats = pytest.importorskip("scipy.stats")
    expected = [stats.fisher_exact([[b, m - b], [a, n - a]], side).pvalue for side in ("less", "greater")]
    assert p_values([(tally(a, n), tally(b, m))]) == pytest.approx(expected)


def test_with_too_many_scores_to_count_the_p_value_is_close_to_that_of_shuffling():
    rng = random.Random(1)
    pairs = [([rng.random() ** 0.3 for _ in range(4)], [rng.random() ** 0.4 for _ in range(3)]) for _ in range(30)]
    choices = [every_change(*pair) for pair in pairs]
    seen = mean_change(pairs)
    shuffled = fmean(fmean(map(rng.choice, choices)) <= seen for _ in range(10_000))
    assert 0.001 < shuffled < 0.5
    assert p_values(pairs)[0] == pytest.approx(shuffled, abs=0.01)


def log_likelihood(side, rate):
    rate = min(max(rate, 1e-12), 1 - 1e-12)
    return side.runs * (side.mean * math.log(rate) + (1 - side.mean) * math.log(1 - rate))


def test_no_rate_is_likelier_than_the_root_of_the_cubic():
    for seed, change in product(range(60), (-1, -0.6, -0.05, 0, 0.3, 0.99)):
        before, after = map(_Side.from_scores, random_pairs(seed, 1, 6)[0])
        low, high = max(change, 0), min(1 + change, 1)
        rates = [_likeliest_rate(before, after, change), *(low + (high - low) * step / 200 for step in range(201))]
        found, *others = (log_likelihood(after, rate) + log_likelihood(before, rate - change) for rate in rates)
        assert found >= max(others) - 1e-3, (before, after, change)


def test_swapping_the_sides_mirrors_the_answer():
    for pairs in (random_pairs(seed, 6, 5) for seed in range(80)):
        swapped = [pair[::-1] for pair in pairs]
        low, high = score_interval(pairs)
        assert -1 <= low <= mean_change(pairs) <= high <= 1
        assert score_interval(swapped) == pytest.approx((-high, -low), abs=1e-5)
        assert p_values(swapped) == pytest.approx(p_values(pairs)[::-1])


@pytest.mark.parametrize("score", [0, 0.5, 0.95, 1])
def test_runs_that_all_score_alike_do_not_prove_that_nothing_changed(score):
    low, high = score_interval([([score] * 3, [score] * 3)] * 20)
    assert low < -0.04
    assert high > 0.04


@pytest.mark.slow
@pytest.mark.parametrize(("cases", "runs"), [(1, 20_000), (3000, 3), (50, 100)])
@pytest.mark.parametrize("score", [pass_or_fail, four_graders, lambda rng, rate: rng.random() * rate])
def test_thousands_of_runs_or_cases_stay_quick(cases, runs, score):
    rng = random.Random(1)
    pairs = [tuple([score(rng, rate) for _ in range(runs)] for rate in (0.9, 0.8)) for _ in range(cases)]
    start = time.process_time()
    assert (p_values(pairs)[0] < 0.001, score_interval(pairs)[1] < 0) == (True, True)
    assert time.process_time() - start < 5


@pytest.mark.slow
@pytest.mark.parametrize("scene", [{}, {"rate": varied}, {"queries": True}, {"score": rare_zeros}])
def test_an_unchanged_subject_is_seldom_called_worse_though_an_exact_diff_nearly_always_drops(scene):
    shares = simulate(0.9, 0.9, trials=100, **scene)
    assert (shares.worse <= 0.05, shares.any_drop > 0.8, shares.covered >= 0.93) == (True, True, True), shares


@pytest.mark.slow
@pytest.mark.parametrize("scene", [{}, {"rate": varied}])
def test_a_drop_of_a_quarter_is_usually_caught(scene):
    shares = simulate(0.9, 0.65, trials=150, **scene)
    assert (shares.worse >= 0.8, shares.covered >= 0.93) == (True, True), shares


@pytest.mark.slow
@pytest.mark.parametrize(("rate", "cases", "runs"), [(0.9, 20, 3), (0.6, 10, 5), (1, 20, 1), (0.9, 30, 1), (1, 1, 10)])
def test_a_change_of_the_size_called_detectable_is_usually_caught(rate, cases, runs):
    change = detectable_change([([rate] * runs, [rate] * runs)] * cases, 0.025)
    assert 0.7 <= simulate(rate, rate - change, trials=150, cases=cases, runs=(runs, runs)).worse <= 0.97


@pytest.mark.parametrize(("cases", "runs", "can_show"), [(1, 3, False), (1, 4, True), (5, 1, False), (6, 1, True)])
def test_nothing_is_detectable_if_even_a_total_loss_would_not_show(cases, runs, can_show):
    loss = [([1] * runs, [0] * runs)] * cases
    assert (detectable_change(loss, 0.025) is not None, p_values(loss)[0] <= 0.025) == (can_show, can_show)
