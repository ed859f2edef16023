"""Evals that were found and not read, and how the user is told of them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from skilljudge.wording import counted

_MAX_TOLD_APART = 2
_MAX_NAMED = 5


class LeftOut(NamedTuple):
    """A file or folder of evals, and why it was not read."""

    path: Path
    reason: str
    kind: str | None = None
    """What it shares with others, if its reason has a detail of its own."""

    def __str__(self) -> str:
        return f"{self.path.as_posix()} was left out: {self.reason}"


def summarize(left_out: Iterable[LeftOut]) -> Iterator[str]:
    """A warning for each, or one for many that share a reason."""
    groups: dict[str, list[LeftOut]] = {}
    for each in left_out:
        groups.setdefault(each.kind or each.reason, []).append(each)
    for first, *others in groups.values():
        if len(others) < _MAX_TOLD_APART:
            yield from map(str, [first, *others])
            continue
        named = ", ".join(each.path.as_posix() for each in others[:_MAX_NAMED])
        rest = f" and {counted(len(others) - _MAX_NAMED, 'other')}" if len(others) > _MAX_NAMED else ""
        yield f"{first} The same goes for {named}{rest}."
