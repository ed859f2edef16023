"""Any result in one line."""

import importlib
from typing import NamedTuple

from skilljudge.models import Record

# Named, not imported, so that one command does not load the models of all the others.
_WORDS = {"replay": "words", "run": "words", "calibrate": "calibration_words", "triggers": "trigger_words"}


class Summary(NamedTuple):
    outcome: str
    label: str
    text: str


def summary_of(result: Record) -> Summary | None:
    """None for a document that has no outcome."""
    kind, outcome = getattr(result, "kind", ""), getattr(result, "outcome", "")
    if kind not in _WORDS:
        return None
    text = importlib.import_module(f"skilljudge.reports.{_WORDS[kind]}").summary(result)
    return Summary(outcome, "DRY RUN" if outcome == "skipped" else outcome.upper(), text)
