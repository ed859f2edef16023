"""Intervals and tests."""

from skilljudge.stats.rates import FLOAT_NOISE, Z_95, cohen_kappa, pass_at_k, pass_hat_k, wilson

__all__ = ["FLOAT_NOISE", "Z_95", "cohen_kappa", "pass_at_k", "pass_hat_k", "wilson"]
