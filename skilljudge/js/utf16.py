"""Python strings seen as JavaScript sees them: as UTF-16 code units."""

import re

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def code_unit_key(text: str) -> bytes:
    """A sort key for JavaScript's string order, in which an emoji comes before U+FFFD."""
    return text.encode("utf-16-be", "surrogatepass")


def to_code_units(text: str) -> str:
    """`text` with every astral character split into its two surrogates."""
    # CPython stores four bytes a character once any is astral, so a smaller string needs no scan.
    if text.isascii() or text.__sizeof__() < 4 * len(text):
        return text
    return _ASTRAL.sub(_split, text)


def to_code_points(text: str) -> str:
    """`text` with every pair of surrogates joined into one character. Lone ones stay."""
    if text.isascii():
        return text
    try:
        text.encode("utf-32")
    except UnicodeEncodeError:
        return code_unit_key(text).decode("utf-16-be", "surrogatepass")
    return text


def original_span(text: str, view: str, start: int, end: int) -> tuple[int, int]:
    """Where `view[start:end]` lies in `text`, of which `view` is the code units or the code points.

    A span that splits a character of `text` grows to hold all of it.
    """
    if len(view) == len(text):
        return start, end
    first = _index_at(text, _unit_count(view[:start]))
    if start == end:
        return first, first
    return first, _index_at(text, _unit_count(view[:end]) - 1) + 1


def _split(astral: re.Match[str]) -> str:
    high, low = divmod(ord(astral[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


def _unit_count(text: str) -> int:
    return len(code_unit_key(text)) // 2


def _index_at(text: str, unit: int) -> int:
    """The index of the character that holds the code unit numbered `unit`."""
    astral_before = 0
    for astral in _ASTRAL.finditer(text):
        if astral.start() + astral_before >= unit:
            break
        astral_before += 1
    return unit - astral_before
