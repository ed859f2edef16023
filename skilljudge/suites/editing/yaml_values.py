"""A text or a list of criteria in a YAML file or in frontmatter, as a text to replace."""

import functools
import itertools
import json
import operator
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from skilljudge.errors import LoadError
from skilljudge.graders.judged.criteria import Criterion, marker_of, parse_criterion
from skilljudge.parsing.frontmatter import frontmatter_span
from skilljudge.parsing.yaml_text import Keys, parse_yaml
from skilljudge.suites.editing.lists import NewItem, Span, align, as_bullets, comma_separated, read_bullets, splice
from skilljudge.suites.editing.text import Slot, UnsafeEditError, line_end_at, tidy
from skilljudge.suites.editing.yaml_scalars import double_quoted, spellings
from skilljudge.suites.editing.yaml_spans import SHARED, outline
from skilljudge.suites.formats.native.additions import map_strings

CRITERIA = "criteria"

_DASH_LINE = re.compile(r"^ *- ", re.MULTILINE)
_NOT_READ_BACK = "The new text cannot be written here without changing something else. Make the edit by hand."


def frontmatter_slot(source: str, key: str) -> Slot:
    start, end = frontmatter_span(source) or (0, 0)
    inner = yaml_slot(source[start:end], (key,), forbidden="---")
    return inner._replace(replaced=lambda text: source[:start] + inner.replaced(text) + source[end:])


def yaml_slot(source: str, keys: Keys, forbidden: str | None = None) -> Slot:
    """The value at the keys. `forbidden` is what the edited source must not contain."""
    value = _value_at(source, keys)
    if isinstance(value, list) and keys[-1] == CRITERIA:
        shown = as_bullets(map(_bullet, value))
        return Slot(shown, lambda text: _with_list(source, keys, read_bullets(text), forbidden), is_list=True)
    if not isinstance(value, str):
        raise UnsafeEditError(f"`{keys[-1]}` is not text. Put it in quotes.")
    return Slot(tidy(value), lambda text: _with_scalar(source, keys, text, forbidden))


def _value_at(source: str, keys: Keys) -> Any:
    return functools.reduce(operator.getitem, keys, parse_yaml(source, Path()).value)


def _with_scalar(source: str, keys: Keys, text: str, forbidden: str | None) -> str:
    old = outline(source).at(keys)
    edits = (splice(source, [(old.span, spelling)]) for spelling in spellings(text, source, old))
    return _first_that_reads_back(
        source, keys, edits, forbidden, lambda new: isinstance(new, str) and tidy(new) == text
    )


def _first_that_reads_back(
    source: str, keys: Keys, edits: Iterator[str], forbidden: str | None, is_wanted: Callable[[Any], bool]
) -> str:
    rest, reason = _all_but(source, keys), _NOT_READ_BACK
    for edited in edits:
        try:
            if not (forbidden and forbidden in edited) and is_wanted(_value_at(edited, keys)):
                if _all_but(edited, keys) == rest:
                    return edited
                reason = SHARED
        except (LoadError, LookupError, TypeError):  # This spelling broke the document.
            continue
    raise UnsafeEditError(reason)


def _all_but(source: str, keys: Keys) -> str:
    """The rest of the document, with aliases written out, in a form that can be compared."""
    copy = json.loads(json.dumps(parse_yaml(source, Path()).value))
    functools.reduce(operator.getitem, keys[:-1], copy)[keys[-1]] = None
    return json.dumps(copy)


def _bullet(item: Any) -> str:
    """A criterion that is a mapping is shown with the markers that a bullet would have."""
    if isinstance(item, str):
        return tidy(item)
    criterion = Criterion.model_validate(item)
    return marker_of(criterion) + tidy(criterion.text)


def _with_list(source: str, keys: Keys, bullets: list[str], forbidden: str | None) -> str:
    values = _value_at(source, keys)
    items = align([_bullet(value) for value in values], bullets)
    for place, (text, index) in enumerate(items):
        if index is None or text == _bullet(values[index]):
            continue
        if isinstance(values[index], str):
            source = _with_scalar(source, (*keys, index), text, forbidden)
        elif (own_text := _text_within(values[index], text)) is not None:
            source = _with_scalar(source, (*keys, index, "text"), own_text, forbidden)
        else:
            items[place] = NewItem(text, None)
    if [item.old for item in items] == list(range(len(values))):
        return source
    values = _value_at(source, keys)
    wanted = [text if index is None else map_strings(values[index], tidy) for text, index in items]
    edits = (_rearranged(source, keys, items, spell) for spell in (str, double_quoted))
    return _first_that_reads_back(source, keys, edits, forbidden, lambda new: map_strings(new, tidy) == wanted)


def _text_within(mapping: dict[str, Any], bullet: str) -> str | None:
    """The mapping's new `text`, or None if the bullet changes its markers too and so must replace it."""
    try:
        new, old = parse_criterion(bullet), Criterion.model_validate(mapping)
    except ValueError as error:
        raise UnsafeEditError(f"A criterion cannot be read: {error}.") from None
    if (new.required, new.weight) == (old.required, old.weight):
        return new.text
    if old.section or old.heading:
        raise UnsafeEditError("A criterion with a `section` or a `heading` must keep its weight and `required`.")
    return None


def _rearranged(source: str, keys: Keys, items: list[NewItem], spell: Callable[[str], str]) -> str:
    listed = outline(source).at(keys)
    spans = [child.span for child in listed.children.values()]
    if listed.style == "[":
        written = [spell(text) if index is None else source[slice(*spans[index])] for text, index in items]
        return splice(source, [comma_separated(source, spans, written)])
    if not (dash := _DASH_LINE.search(source, source.rfind("\n", 0, listed.span.start) + 1)):
        raise UnsafeEditError(_NOT_READ_BACK)
    # Each item goes with the comments above it and beside it.
    line_end = line_end_at(source, dash.start())
    padded = source if source.endswith("\n") else source + line_end
    bounds = [dash.start(), *(padded.index("\n", span.end) + 1 for span in spans)]
    blocks = [padded[start:end] for start, end in itertools.pairwise(bounds)]
    lines = [f"{dash[0]}{spell(text)}{line_end}" if index is None else blocks[index] for text, index in items]
    edited = splice(padded, [(Span(bounds[0], bounds[-1]), "".join(lines))])
    return edited if padded is source else edited.removesuffix(line_end)
