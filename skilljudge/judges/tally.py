"""What a job's judging came to."""

from skilljudge.models import Record, Text, optional


class Estimate(Record):
    """What a dry run would have bought."""

    calls: int
    """If the votes agree."""
    calls_max: int
    """If every vote is needed."""
    cost_usd: float | None
    """None if the price is unknown."""
    cost_usd_max: float | None


class JudgeTally(Record):
    """The calls that a job bought, and those that it did not have to."""

    calls: int = 0
    cached: int = 0
    """Votes that came from the cache, or from an identical request in the same job."""
    cost_usd: float | None = 0
    """None if a call's price is unknown."""
    name: Text | None = optional()
    """`BACKEND:MODEL`, if a judge was used."""
    votes: int | None = optional()
    estimate: Estimate | None = optional()
