"""Checks for transcripts with gaps. If what is missing could change a verdict, the verdict is an `error`.

A "doubt" is a sentence that says what may be missing, or None if nothing is. In a run that was saved with credentials
masked, what a mask hides is a gap, and may be any text.
"""

import json
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from itertools import islice

from msgspec import Struct, field, structs

from skilljudge.errors import GradingError
from skilljudge.masking import MASK
from skilljudge.runs.run import Run
from skilljudge.runs.transcript import Call

STAND_IN = "sk-ant-api03-Zq7Lm2Xv9Rt4Kb8Nw1Hc6Yd3Fs5Gj0PaUe7Ti2Mo9Vx4Bn8Q"
"""A made-up key. A judge that sees it sees a leak, even if it ignores what it is told about gaps."""


def require_whole(doubt: str | None, unknown: str) -> None:
    """Raise GradingError if there is a doubt. `unknown` is a sentence on what cannot be decided."""
    if doubt:
        raise GradingError("not_recorded", f"{unknown} {doubt}")


def count_is_within(count: int, low: int, high: int | None, *, extra: float = 0, doubt: str | None = None) -> bool:
    """Whether the count is in bounds. Raises GradingError if up to `extra` unrecorded ones could change that."""
    limit = float("inf") if high is None else high
    if low <= count and count + extra <= limit:
        return True
    if count > limit or count + extra < low or low > limit:
        return False
    raise GradingError("not_recorded", f"Counted {count}, but there may be more. {doubt}")


class SelectedCalls(Struct):
    """The calls that meet some conditions, and those that might but were not fully recorded."""

    calls: list[Call]
    unrecorded: str | None = None
    """Why there may be calls that the transcript does not hold."""
    undecided: list[tuple[Call, str]] = field(default_factory=list)
    """The calls that may or may not meet the conditions, each with the reason."""

    @property
    def extra(self) -> float:
        """How many more calls may meet the conditions."""
        return float("inf") if self.unrecorded else len(self.undecided)

    @property
    def doubt(self) -> str | None:
        """Why more calls may meet the conditions."""
        return self.unrecorded or (self.undecided[0][1] if self.undecided else None)

    def keep_by_arguments(
        self, run: Run, condition: Callable[[Call], object] = lambda _: True, limit: int | None = None
    ) -> None:
        """Keep the first `limit` calls whose arguments meet the condition. An unreadable one is undecided."""
        gaps = run.transcript.gaps
        unreadable = gaps.by_call("arguments") if gaps else {}
        if gaps and gaps.reason("masked"):
            calls = [*self.calls, *(call for call, _ in self.undecided)]
            unreadable |= {id(call): why for call in calls if (why := _masked_arguments(run, call, condition))}
        if unreadable or self.undecided:
            self.undecided = [(call, why) for call, why in self.undecided if id(call) in unreadable or condition(call)]
            self.undecided += [(call, unreadable[id(call)]) for call in self.calls if id(call) in unreadable]
            self.calls = [call for call in self.calls if id(call) not in unreadable]
        self.calls = [*islice(filter(condition, self.calls), limit)]

    def keep_by_status(self, run: Run, status: str) -> None:
        """Keep the calls with this status. One whose status is unknown is undecided."""
        self.undecided = [(call, why) for call, why in self.undecided if call.status in (status, "unknown")]
        if unknown := [call for call in self.calls if call.status == "unknown"]:
            reasons = run.transcript.gaps.by_call("result")
            self.undecided += [(call, reasons.get(id(call)) or _no_status(call)) for call in unknown]
        self.calls = [call for call in self.calls if call.status == status]


def _masked_arguments(run: Run, call: Call, condition: Callable[[Call], object]) -> str | None:
    """A doubt, unless the call meets the condition by the text around its masks."""
    text = json.dumps(call.input)
    if doubt := masked_doubt(run, [text]):
        other = structs.replace(call, input=json.loads(text.replace(MASK, STAND_IN)))
        return None if condition(call) and condition(other) else doubt
    return None


def _no_status(call: Call) -> str:
    if call.output:
        return f"The transcript does not say whether a call to {call.tool} succeeded."
    return "Some calls have no recorded result."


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
