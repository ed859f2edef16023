"""Adding, replacing and removing one example in a YAML text, while all else and every comment stays.

Each edit is tried in a few ways. The first is taken whose text reads back as exactly the examples that were meant.
"""

import contextlib
import io
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import ScalarEvent

from skilljudge.errors import LoadError
from skilljudge.parsing.yaml_events import events
from skilljudge.parsing.yaml_text import parse_yaml
from skilljudge.suites.examples.yaml_outline import Item, Outline, Outliner

_EMPTY_LIST = re.compile(r"^([^:]*:)[ \t]*(?:\[\s*\]|null|~)")
_DASH = re.compile(r"^( *)-\s", re.MULTILINE)

_Fields = dict[str, Any]


def edited(outliner: Outliner, text: str, old: tuple[str, int] | None, new: tuple[str, _Fields] | None) -> str:
    """The text without `old`, a label and an index, and with `new`. Raises LoadError if that cannot be done safely."""
    outline = outliner.outline(text)
    label = (old or new or ("",))[0]
    if old is None:
        assert new
        done = _added(outliner, outline, new[0], new[1], _renderings(new[1]))
    else:
        key, index = _place(outline, *old)
        # The blank lines after an item are left where they are, unless they prove to be part of its last text.
        ways = (_changed(outliner, outline, key, index, new, with_blanks) for with_blanks in (False, True))
        done = next(filter(None, ways), None)
    if done is None:
        key = _key(outline, label)
        message = f"An example cannot be {'changed' if old else 'added'} under `{key}` as it is written."
        fix = "Write each list with one `- ` item to a line" + (", and no alias of this example." if old else ".")
        raise LoadError.at(outliner.path, message, fix, outline.sections[key].line if key in outline.sections else 1)
    return done.text


def _key(outline: Outline, label: str) -> str:
    return next((key for key in outline.sections if key.lower() == label), label)


def _place(outline: Outline, label: str, number: int) -> tuple[str, int]:
    """`pass` and `Pass` may both be there."""
    lists = ((key, section.items) for key, section in outline.sections.items() if key.lower() == label)
    return [(key, index) for key, items in lists for index in range(len(items))][number]


def _if_right(outliner: Outliner, text: str, expected: dict[str, Any]) -> Outline | None:
    with contextlib.suppress(LoadError):
        if (outline := outliner.outline(text)).values == expected:
            return outline
    return None


def _added(
    outliner: Outliner, outline: Outline, label: str, fields: _Fields, renderings: Iterator[list[str]]
) -> Outline | None:
    key, before = _key(outline, label), outline.values
    others = before.get(key) or ()
    # Try the end of the list, then its start: appending can change a `|` text that has no final newline.
    for lines in renderings:
        for goes_last in (True, False):
            expected = {**before, key: [*others, fields] if goes_last else [fields, *others]}
            if done := _if_right(outliner, _inserted(outline, key, lines, goes_last), expected):
                return done
    return None


def _changed(
    outliner: Outliner, outline: Outline, key: str, index: int, new: tuple[str, _Fields] | None, with_blanks: bool
) -> Outline | None:
    text, before, section = outline.text, outline.values, outline.sections[key]
    item = section.items[index]
    if not (dash := _DASH.match(text, item.start)):
        return None
    indent, newline = dash[1], _newline(text)
    end = item.end if with_blanks else _end_of_content(text, item.start, item.end, len(indent))
    body = [line.removeprefix(indent) for line in _lines(text[item.start : end])]

    def swapped(start: int, lines: list[str], value: list[Any]) -> Outline | None:
        expected = {**before, key: [*section.value[:index], *value, *section.value[index + 1 :]] or None}
        written = text[:start] + _joined(lines, indent, newline)
        # Blank lines that are left behind would join a `|+` text above them.
        rests = (text[end:], text[end:].lstrip("\r\n"))
        return next(filter(None, (_if_right(outliner, written + rest, expected) for rest in rests)), None)

    if new is None:
        return swapped(item.start, [comment for _, comment in _comments(body)], [])
    rewritten = _rewritings(outliner, body, item, new[1])
    if new[0] == key.lower():
        return next(filter(None, (swapped(item.start, lines, [new[1]]) for lines in rewritten)), None)
    start = _start_of_heading(text, item.start, indent)
    heading = [line.removeprefix(indent) for line in _lines(text[start : item.start])]
    without = swapped(start, [], [])
    return without and _added(outliner, without, new[0], new[1], ([*heading, *lines] for lines in rewritten))


def _rewritings(outliner: Outliner, body: list[str], item: Item, fields: _Fields) -> Iterator[list[str]]:
    """Ways to write an item that has changed: first with its unchanged keys as they are written, then afresh."""
    comments = _comments(body)
    if isinstance(item.value, dict):
        with contextlib.suppress(LoadError):
            document = parse_yaml("\n".join(body) + "\n", outliner.path)
            starts = sorted((document.line((0, key)) - 1, key) for key in item.value)
            margin = " " * (len(body[0]) - len(body[0][1:].lstrip()))
            same = {key for key, value in item.value.items() if key in fields and fields[key] == value}
            kept = body[: starts[0][0]]
            for (first, key), (last, _) in itertools.pairwise([*starts, (len(body), "")]):
                own = [margin + body[0][len(margin) :] if n == 0 else body[n] for n in range(first, last)]
                kept += own if key in same else [margin + text for n, text in comments if first <= n < last]
            added = {key: value for key, value in fields.items() if key not in same}
            for lines in _renderings(added) if added else [[]]:
                whole = [*kept, *(line and margin + line[2:] for line in lines)]
                first = next(n for n, line in enumerate(whole) if line.strip() and not line.lstrip().startswith("#"))
                yield [*whole[:first], "-" + whole[first][1:], *whole[first + 1 :]]
    for lines in _renderings(fields):
        yield [*(comment for _, comment in comments), *lines]


def _renderings(fields: _Fields) -> Iterator[list[str]]:
    """Ways to write the item, as lines: first readable YAML, then JSON, which can hold any text."""
    from ruamel.yaml import YAML
    from ruamel.yaml.scalarstring import LiteralScalarString

    def is_plain_lines(text: object) -> bool:
        if not isinstance(text, str) or "\n" not in text:
            return False
        last_line = text.removesuffix("\n").rpartition("\n")[2]
        return text.replace("\n", "").isprintable() and bool(last_line.strip())

    writer, written = YAML(), io.StringIO()
    writer.width = 1_000_000
    item = {key: LiteralScalarString(text) if is_plain_lines(text) else text for key, text in fields.items()}
    writer.dump([item], written)
    yield written.getvalue().removesuffix("\n").split("\n")
    yield [f"{'  ' if number else '- '}{key}: {json.dumps(text)}" for number, (key, text) in enumerate(fields.items())]


def _inserted(outline: Outline, key: str, item: list[str], goes_last: bool) -> str:
    text, newline, section = outline.text, _newline(outline.text), outline.sections.get(key)
    firsts = [each.items[0].start for each in (section, *outline.sections.values()) if each and each.items]
    indent = next((dash[1] for start in firsts if (dash := _DASH.match(text, start))), "  ")
    written = _joined(item, indent, newline)
    if section is None:
        at = len(text) if goes_last else min((each.start for each in outline.sections.values()), default=0)
        above, written = text[:at], f"{key}:{newline}{written}"
    else:
        below_key = text.find("\n", section.start) + 1 or len(text)
        at = _end_of_content(text, section.start, section.end, 0) if goes_last else below_key
        above = text[: section.start] + _EMPTY_LIST.sub(r"\1", text[section.start : below_key]) + text[below_key:at]
    return above + (newline if above and not above.endswith("\n") else "") + written + text[at:]


def _end_of_content(text: str, start: int, end: int, indent: int) -> int:
    """Blank lines at the end, and comments that are indented no further, belong to what comes next."""
    while (first := text.rfind("\n", start, end - 1) + 1) > start:
        line = text[first:end]
        if line.strip() and not line[: indent + 1].lstrip().startswith("#"):
            break
        end = first
    return end


def _start_of_heading(text: str, start: int, indent: str) -> int:
    """The comments right above an item, in line with its dash, are about it."""
    while start and text.startswith(f"{indent}#", first := text.rfind("\n", 0, start - 1) + 1):
        start = first
    return start


def _comments(lines: list[str]) -> list[tuple[int, str]]:
    """Each comment, with the index of its line. A `#` within a value starts none."""
    text = "\n".join(lines) + "\n"
    outside = list(text)
    with contextlib.suppress(YAMLError):
        for event in events(text):
            if isinstance(event, ScalarEvent):
                start, end = event.start_mark.index, event.end_mark.index
                start = text.index("\n", start) if event.style in ("|", ">") else start
                outside[start:end] = re.sub(r"[^\n]", " ", text[start:end])
    return [(n, line[line.index("#") :]) for n, line in enumerate("".join(outside).split("\n")) if "#" in line]


def _lines(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def _joined(lines: list[str], indent: str, newline: str) -> str:
    return "".join(f"{indent}{line}{newline}" if line else newline for line in lines)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
