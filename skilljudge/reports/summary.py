"""Any result in one line."""

from typing import NamedTuple

from skilljudge.models import Record
from skilljudge.reports import words
from skilljudge.workflows.results import ReplayResult


class Summary(NamedTuple):
    outcome: str
    label: str
    text: str


def summary_of(result: Record) -> Summary | None:
    """None for a document that has no outcome."""
    if isinstance(result, ReplayResult):
        label = "DRY RUN" if result.outcome == "skipped" else result.outcome.upper()
        return Summary(result.outcome, label, words.replay_summary(result))
    return None
