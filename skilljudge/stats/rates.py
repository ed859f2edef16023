"""Intervals and agreement."""

import math

Z_95 = 1.959963984540054
FLOAT_NOISE = 1e-9
"""A score or a rate that misses its bar by less than this has only been rounded."""


def wilson(successes: float, trials: float) -> tuple[float, float]:
    """The 95% Wilson interval of a rate. With no trials, the rate could be anything."""
    if not trials:
        return 0, 1
    spread = Z_95 * math.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4)
    low, high = ((successes + Z_95**2 / 2 + side * spread) / (trials + Z_95**2) for side in (-1, 1))
    return (low if successes else 0), (high if successes < trials else 1)


def cohen_kappa(true_pass: int, false_pass: int, true_fail: int, false_fail: int) -> float | None:
    """Agreement beyond chance. None if the labels and the verdicts are all the same, which leaves no room for it."""
    room = (true_pass + false_pass) * (false_pass + true_fail) + (true_pass + false_fail) * (false_fail + true_fail)
    return 2 * (true_pass * true_fail - false_pass * false_fail) / room if room else None


def pass_at_k(passed: int, runs: int, k: int) -> float:
    """The chance that at least one of k runs passes, without bias."""
    return 1 - pass_hat_k(runs - passed, runs, k)


def pass_hat_k(passed: int, runs: int, k: int) -> float:
    """The chance that all of k runs pass, without bias."""
    return math.comb(passed, k) / math.comb(runs, k)
