"""One answer of a judge."""

from typing import Literal

from skilljudge.models import Record, Text, optional


class Vote(Record):
    """What a judge said about one criterion, or why it said nothing usable."""

    verdict: Literal["pass", "partial", "fail", "error"]
    explanation: Text | None = optional()
    evidence: tuple[Text, ...] = ()
    """The passages that the judge quoted."""
    unverified: tuple[Text, ...] = ()
    """Those quotes that are not in what it was shown."""
    choice: Text | None = optional()
    """What it picked, if the question had choices."""
    cause: str | None = optional()
    raw: Text | None = optional()
    """The answer as it came, if it was unusable."""
    model: Text | None = optional()
    """The model that answered."""
    input_tokens: int | None = optional()
    """All of them, cached or not."""
    cache_write_tokens: int | None = optional()
    cache_read_tokens: int | None = optional()
    output_tokens: int | None = optional()
    cost_usd: float | None = optional()
    """What the vote cost when it was bought; None if the price is unknown."""
    cached: bool = False

    @classmethod
    def error(cls, cause: str, explanation: str, raw: str | None = None) -> "Vote":
        """No usable answer."""
        return cls(verdict="error", cause=cause, explanation=explanation, raw=raw and raw[:4000])
