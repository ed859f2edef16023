"""Rates with their intervals, and how reliably a case passes over its runs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from operator import attrgetter

from skilljudge.graders.verdict import Verdict
from skilljudge.models import Outcome, Record, Text
from skilljudge.stats.rates import pass_at_k, pass_hat_k, wilson

_KS = (1, 2, 3, 5, 10)


class Rate(Record):
    """A count out of a total, with its 95% interval: Wilson's, unless the field that holds it says otherwise."""

    count: int
    total: int
    rate: float | None
    interval: tuple[float, float]

    @classmethod
    def from_counts(cls, count: int, total: int) -> "Rate":
        return cls(count=count, total=total, rate=count / total if total else None, interval=wilson(count, total))

    of = from_counts  # Its name in version 0.1.

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.count} of {self.total}" + (f" (95% interval {low:.0%} to {high:.0%})" if self.total else "")


class Reliability(Record):
    """How reliably a case passes, over its `with` runs that passed or failed."""

    pass_rate: Rate
    errors: int
    """The runs that could not be graded. The other figures leave them out."""
    pass_at_k: dict[int, float]
    """For each k, the chance that at least one of k runs passes."""
    pass_hat_k: dict[int, float]
    """For each k, the chance that all k pass."""
    varying: dict[Text, Rate]
    """The graders that passed some runs and failed others."""

    @classmethod
    def from_outcomes(cls, outcomes: Sequence[Outcome], verdicts: Iterable[Verdict]) -> "Reliability | None":
        """None if fewer than two runs were graded."""
        passed = outcomes.count("pass")
        graded = passed + outcomes.count("fail")
        if graded < 2:
            return None
        ks = sorted({k for k in (*_KS, min(graded, _KS[-1])) if k <= graded})
        counts = Counter(map(attrgetter("grader", "outcome"), verdicts))
        return cls(
            pass_rate=Rate.from_counts(passed, graded),
            errors=outcomes.count("error"),
            pass_at_k={k: pass_at_k(passed, graded, k) for k in ks},
            pass_hat_k={k: pass_hat_k(passed, graded, k) for k in ks},
            varying={
                grader: Rate.from_counts(count, count + counts[grader, "fail"])
                for (grader, outcome), count in counts.items()
                if outcome == "pass" and counts[grader, "fail"]
            },
        )

    of = from_outcomes  # Its name in version 0.1.


class Counts(Record):
    """The runs of one case, or one grader's verdicts on them."""

    passed: int
    runs: int
    errors: int

    def __str__(self) -> str:
        return f"{self.passed} of {self.runs}" + (f", {self.errors} not graded" if self.errors else "")
