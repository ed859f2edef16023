"""The ways to write a text as a YAML scalar, starting with the style that the file already uses."""

import re
import textwrap
from collections import deque
from collections.abc import Iterator
from itertools import pairwise

from skilljudge.parsing import yaml_writing
from skilljudge.suites.editing.text import line_end_at
from skilljudge.suites.editing.yaml_spans import PlacedValue

_NARROWEST = 60


def spellings(text: str, source: str, old: PlacedValue) -> Iterator[str]:
    """What might stand in the old scalar's place. The caller parses each to see whether it reads back."""
    line_end = line_end_at(source, old.span.start)
    if text.replace("\n", "").replace("\t", "").isprintable():
        for spelling in _in_its_style(text, source, old):
            yield spelling.replace("\n", line_end)
    comment = re.search(r"[ \t]+#[^\r\n]*", source[slice(*old.span)].partition("\n")[0])
    yield double_quoted(text) + (comment[0] if comment and old.style in ("|", ">") else "")


def double_quoted(text: str) -> str:
    """On one line, and safe in frontmatter, which any three dashes would end."""
    return re.sub("(?<=--)-", r"\\x2d", yaml_writing.double_quoted(text))


def _in_its_style(text: str, source: str, old: PlacedValue) -> Iterator[str]:
    first, *rest = re.split(r"\r?\n", source[slice(*old.span)])
    margins = [len(line) - len(line.lstrip(" ")) for line in rest if line.strip()]
    margin = " " * min(margins, default=old.indent + 2)
    width = max([_NARROWEST, *map(len, rest)])
    if old.style == ">":
        is_wrapped = any(one.strip() and other.strip() for one, other in pairwise(rest))
        yield _block(first, _folded(text, rest, width - len(margin) if is_wrapped else None), margin)
    if old.style in ("|", ">"):
        yield _block(f"|{first[1:]}", text.split("\n"), margin)
    elif "\n" in text:
        if not old.in_brackets:
            yield _block("|-", text.split("\n"), margin)
    elif old.style or not text.startswith(","):  # The native parser allows a bare comma there, and others do not.
        one_line = {"": text, "'": "'" + text.replace("'", "''") + "'", '"': double_quoted(text)}[old.style]
        if rest:
            yield f"\n{margin}".join(_rewrapped(one_line, [first, *rest], width - len(margin)))
        yield one_line


def _block(header: str, lines: list[str], margin: str) -> str:
    return "\n".join([header, *(margin + line if line else "" for line in lines)])


def _folded(text: str, old_lines: list[str], width: int | None) -> list[str]:
    """In a folded scalar, a line end is written as an empty line."""
    lines: list[str] = []
    for paragraph in text.split("\n"):
        lines += [""] * bool(lines)
        lines += _rewrapped(paragraph, old_lines, width) if width else [paragraph] * bool(paragraph)
    return lines


def _rewrapped(text: str, old_lines: list[str], width: int) -> list[str]:
    """The lines before and after the change stay as they were, so that a diff of the file is small."""
    old = deque(line.strip() for line in old_lines if line.strip())
    head, tail = list[str](), deque[str]()
    while old and text.startswith(f"{old[0]} "):
        head.append(old.popleft())
        text = text[len(head[-1]) + 1 :]
    while old and text.endswith(f" {old[-1]}"):
        tail.appendleft(old.pop())
        text = text[: -len(tail[0]) - 1]
    return [*head, *textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False), *tail]
