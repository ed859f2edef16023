"""Printing a result as JSON: indented in a terminal, and otherwise on one line."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

from skilljudge.engine.results.replay import CaseResult, ReplayResult
from skilljudge.models import Record


class SerializedCase(NamedTuple):
    """A case of a replay with its JSON, which can be made while other processes still grade the next cases."""

    case: CaseResult
    text: str

    @classmethod
    def from_case(cls, case: CaseResult) -> "SerializedCase":
        return cls(case, case.model_dump_json(ensure_ascii=True))


def print_json(result: Record, serialized: Sequence[SerializedCase] = ()) -> None:
    """`serialized` is ignored unless the result still holds those very cases. If it was masked, it holds copies."""
    cases = result.cases if isinstance(result, ReplayResult) else ()
    if sys.stdout.isatty() or not cases or [*map(id, cases)] != [id(each.case) for each in serialized]:
        print(result.model_dump_json(indent=2 if sys.stdout.isatty() else None, ensure_ascii=True))
        return
    outline = result.model_copy(update={"cases": ()}).model_dump_json(ensure_ascii=True)
    before, _, after = outline.rpartition('"cases":[]')  # Only the summary follows, and its `cases` are numbers.
    print(before, end='"cases":[')
    print(*(each.text for each in serialized), sep=",", end=f"]{after}\n")
