"""Counting votes: the median decides, and no vote is requested that cannot change it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from skilljudge.judges.vote import Vote

CREDIT = {"fail": 0.0, "partial": 0.5, "pass": 1.0}


@dataclass(frozen=True, slots=True)
class VoteResult:
    """The votes on one question, and the least and the most that their median can be."""

    votes: tuple[Vote, ...]
    low: float
    high: float
    cuts: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()

    @classmethod
    def from_votes(
        cls, votes: Sequence[Vote], total: int, cuts: tuple[str, ...] = (), gaps: tuple[str, ...] = ()
    ) -> "VoteResult":
        """A vote that failed or was not requested counts as unknown, which widens the range."""
        return cls(tuple(votes), *_median_range(_credits(votes), total), cuts, gaps)

    @property
    def is_decided(self) -> bool:
        return self.low == self.high


def votes_to_buy(votes: Sequence[Vote], total: int, every_vote: bool) -> int:
    """The fewest further votes that could decide the question; 0 if none can change the result."""
    left = total - len(votes)
    return left if every_vote else _fewest_deciding(_credits(votes), left, total)


@functools.lru_cache(maxsize=1024)
def _fewest_deciding(known: tuple[float, ...], left: int, total: int) -> int:
    now = _median_range(known, total)
    if now[0] == now[1]:
        return 0
    ranges = [
        (n, _median_range(known + (credit,) * n, total)) for n in range(1, left + 1) for credit in CREDIT.values()
    ]
    deciding = (n for n, (low, high) in ranges if low == high)
    narrowing = (n for n, after in ranges if after != now)  # With partial credit, that may still decide a rubric.
    return next(deciding, 0) or next(narrowing, 0)


def _credits(votes: Sequence[Vote]) -> tuple[float, ...]:
    return tuple(CREDIT[vote.verdict] for vote in votes if vote.verdict != "error")


def _median_range(credits: tuple[float, ...], total: int) -> tuple[float, float]:
    unknown, middle = total - len(credits), total // 2
    return sorted(credits + (0.0,) * unknown)[middle], sorted(credits + (1.0,) * unknown)[middle]
