"""Counting votes: the median decides, and no vote is bought that cannot change it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from skilljudge.judges.vote import Vote

CREDIT = {"fail": 0.0, "partial": 0.5, "pass": 1.0}


@dataclass(frozen=True, slots=True)
class Ruling:
    """The votes on one question, and the least and the most that their median can be."""

    votes: tuple[Vote, ...]
    low: float
    high: float
    cuts: tuple[str, ...] = ()

    @classmethod
    def of(cls, votes: Sequence[Vote], total: int, cuts: tuple[str, ...] = ()) -> "Ruling":
        """A vote that erred or was not bought could have been anything."""
        credits = sorted(CREDIT[vote.verdict] for vote in votes if vote.verdict != "error")
        unknown, middle = total - len(credits), total // 2
        return cls(tuple(votes), ([0.0] * unknown + credits)[middle], (credits + [1.0] * unknown)[middle], cuts)

    @property
    def is_decided(self) -> bool:
        return self.low == self.high


def votes_to_buy(votes: Sequence[Vote], total: int, every_vote: bool) -> int:
    """The fewest further votes that could decide the question; 0 if it is decided, or cannot be."""
    left = total - len(votes)
    if every_vote:
        return left
    counts = Counter(vote.verdict for vote in votes)
    if Ruling.of(votes, total).is_decided or counts.pop("error", 0) > total // 2:
        return 0
    return min(left, max(1, total // 2 + 1 - max(counts.values(), default=0)))
