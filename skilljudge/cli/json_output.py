"""Printing a result as JSON: indented in a terminal, and otherwise on one line."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

from skilljudge.engine.results.replay import CaseResult, ReplayResult
from skilljudge.models import Record


class CaseJson(NamedTuple):
    """A case of a replay with its JSON, which can be written while other processes still grade the next cases."""

    case: CaseResult
    text: str

    @classmethod
    def from_case(cls, case: CaseResult) -> "CaseJson":
        return cls(case, case.model_dump_json(ensure_ascii=True))


def print_json(result: Record, written: Sequence[CaseJson] = ()) -> None:
    """`written` is used only if it has the result's own cases. Masking a credential, for one, replaces them."""
    cases = result.cases if isinstance(result, ReplayResult) else ()
    if sys.stdout.isatty() or not cases or [*map(id, cases)] != [id(each.case) for each in written]:
        print(result.model_dump_json(indent=2 if sys.stdout.isatty() else None, ensure_ascii=True))
        return
    outline = result.model_copy(update={"cases": ()}).model_dump_json(ensure_ascii=True)
    before, _, after = outline.rpartition('"cases":[]')  # Only the summary follows, and its `cases` are numbers.
    print(before, end='"cases":[')
    print(*(each.text for each in written), sep=",", end=f"]{after}\n")
