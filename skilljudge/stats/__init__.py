"""Intervals and tests."""

from skilljudge.stats.rates import Z_95, cohen_kappa, pass_at_k, pass_hat_k, wilson

__all__ = ["Z_95", "cohen_kappa", "pass_at_k", "pass_hat_k", "wilson"]
