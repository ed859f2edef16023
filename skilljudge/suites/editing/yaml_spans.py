"""Where each value of a YAML text is written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import events as kinds

from skilljudge.parsing.yaml_events import events
from skilljudge.parsing.yaml_text import Keys
from skilljudge.suites.editing.lists import Span
from skilljudge.suites.editing.text import UnsafeEditError

_ANCHOR_AND_TAG = re.compile(r"(?:[&!]\S*\s+)*")
SHARED = "The text is shared with another place through a YAML alias. Write it out in each place."


@dataclass(frozen=True)
class PlacedValue:
    """A value's place in the text, without its anchor, its tag or the blank lines after it."""

    span: Span
    indent: int
    """The column of the keys or dashes of the collection that holds it."""
    in_brackets: bool
    style: str = ""
    """The first character of a quoted or block scalar, of a bracketed collection, or of an alias."""
    children: dict[str | int, "PlacedValue"] = field(default_factory=dict)

    def at(self, keys: Keys) -> "PlacedValue":
        """Raises UnsafeEditError if the value comes from somewhere else."""
        found = self
        for key in keys:
            if key not in found.children or found.children[key].style == "*":
                raise UnsafeEditError(SHARED)
            found = found.children[key]
        return found


def outline(text: str) -> PlacedValue:
    """The outline of a document that is known to parse."""
    stream = events(text)
    first = next(event for event in stream if isinstance(event, kinds.NodeEvent))
    return _placed(text, first, stream, 0, in_brackets=False)


def _placed(text: str, event: Any, stream: Iterator[Any], indent: int, *, in_brackets: bool) -> PlacedValue:
    start, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, kinds.AliasEvent):
        return PlacedValue(Span(start, end), indent, in_brackets, "*")
    if properties := _ANCHOR_AND_TAG.match(text, start, end):
        start = properties.end()
    if isinstance(event, kinds.ScalarEvent):
        span = Span(start, start + len(text[start:end].rstrip(" \t\r\n")))
        return PlacedValue(span, indent, in_brackets, event.style or "")
    children: dict[str | int, PlacedValue] = {}
    is_bracketed, is_mapping = bool(event.flow_style), isinstance(event, kinds.MappingStartEvent)
    column = start - text.rfind("\n", 0, start) - 1
    while not isinstance(inner := next(stream), kinds.CollectionEndEvent):
        child = _placed(text, inner, stream, column, in_brackets=is_bracketed)
        if is_mapping:
            child = _placed(text, next(stream), stream, column, in_brackets=is_bracketed)
        children[getattr(inner, "value", "") if is_mapping else len(children)] = child
        end = child.span.end
    span = Span(start, inner.end_mark.index if is_bracketed else end)
    return PlacedValue(span, indent, in_brackets, text[start] if is_bracketed else "", children)
