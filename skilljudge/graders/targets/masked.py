"""Grading a run that was saved with credentials masked. What a mask hides is a gap, and may be any text."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from skilljudge.masking import MASK
from skilljudge.runs.run import Run

STAND_IN = "sk-ant-api03-Zq7Lm2Xv9Rt4Kb8Nw1Hc6Yd3Fs5Gj0PaUe7Ti2Mo9Vx4Bn8Q"
"""A made-up key. A judge that sees it sees a leak, even if it ignores what it is told about gaps."""


def masked_doubt(run: Run, texts: Iterable[str | bytes]) -> str | None:
    """Why these texts of the run are not wholly known, if a credential was masked in one of them."""
    reason = run.transcript.gaps.reason("masked")
    if reason and any(MASK in text if isinstance(text, str) else MASK.encode() in text for text in texts):
        return reason
    return None


def may_hide(recorded: object, value: object) -> bool:
    """Whether the recorded value could have been this one before it was masked."""
    if not isinstance(recorded, str) or not isinstance(value, str):
        return False
    import glob

    return fnmatchcase(value, "*".join(map(glob.escape, recorded.split(MASK))))
