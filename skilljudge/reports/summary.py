"""Any result in one line."""

from typing import NamedTuple

from skilljudge.models import Record
from skilljudge.reports.outlines import outliner_of


class Summary(NamedTuple):
    outcome: str
    label: str
    text: str


def summary_of(result: Record) -> Summary | None:
    """None for a document that has no outcome."""
    if not (outliner := outliner_of(result)):
        return None
    outcome = getattr(result, "outcome", "")
    return Summary(outcome, "DRY RUN" if outcome == "skipped" else outcome.upper(), outliner.summary(result))


def with_comparison(result: Record) -> list[Record]:
    """The result, and then its comparison with a baseline, if it has one."""
    return [result, *filter(None, [getattr(result, "comparison", None)])]
