"""Queries listed in Markdown under the headings "Should trigger" and "Should not trigger"."""

import re
from typing import NamedTuple

from skilljudge.parsing.tables import column_name

_HEADING = re.compile(r"(#{1,6})\s+(.*)|\*\*(.+)\*\*:?")
_VERDICTS = {"should_trigger": True, "should_not_trigger": False}
"""The two headings. They are names, like a table's columns: no other wording is taken to mean the same."""
_ITEM = re.compile(r" ?(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\]\s+)?(\S.*)")
_BOLD_LEVEL = 7


class ListedQuery(NamedTuple):
    line: int
    text: str
    should_trigger: bool | None
    """None under any other heading."""


def listed_queries(text: str) -> list[ListedQuery]:
    """The items of every list. Unless both headings have some, the file is taken for prose and has none."""
    queries: list[ListedQuery] = []
    verdict, level, is_code, is_open = None, 0, False, False
    for number, written in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = written.rstrip()
        is_code ^= line.lstrip().startswith(("```", "~~~"))
        follows_an_item, is_open = is_open, False
        if is_code:
            continue
        if heading := _HEADING.fullmatch(line):
            depth = len(heading[1]) if heading[1] else _BOLD_LEVEL
            if (name := _name_of(heading[2] or heading[3] or "")) in _VERDICTS:
                verdict, level = _VERDICTS[name], depth
            elif depth <= level:
                verdict = None
        elif item := _ITEM.fullmatch(line):
            queries.append(ListedQuery(number, item[1], verdict))
            is_open = True
        elif follows_an_item and line.startswith(" ") and not _ITEM.fullmatch(line.strip()):
            queries[-1] = queries[-1]._replace(text=f"{queries[-1].text} {line.strip()}")
            is_open = True
    return queries if {True, False} <= {query.should_trigger for query in queries} else []


def mentions_both_headings(text: str) -> bool:
    """Whether longer headings hold the two names. That labels nothing, and only tells the user why it is not read."""
    headings = [column_name(line) for line in text.splitlines() if _HEADING.fullmatch(line.rstrip())]
    return all(any(name in heading for heading in headings) for name in _VERDICTS)


def _name_of(heading: str) -> str:
    """`2. Should-NOT-trigger (10 queries)` as `should_not_trigger`."""
    return column_name(heading.partition("(")[0]).lstrip("0123456789_")
