"""A rubric's criteria, and the Markdown that they are written in."""

import re
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field, PositiveFloat

from skilljudge.models import Spec
from skilljudge.reading.validation import closest

_BULLET = re.compile(r"(\s*)(?:[-*+•◦▪–—]|\d{1,3}[.)])(?:\s+(.*))?")
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_FILE_HEADING = re.compile(r"\**file\**\s*:(?:\*\*)?\s*(.*?)(?:\*\*|\s#+)?", re.IGNORECASE)
# Editors escape a bracket, and people put it in bold or in code.
_BRACKET = re.compile(
    r"(?P<mark>[*_`]{0,3})\\?\[(?P<options>[^\]]{0,80}?)\\?\](?!\()(?P=mark)\s*(?P<text>.*)", re.DOTALL
)
_CHECKBOX = re.compile(r"^\[[ xX]?\](?!\()\s*")
_FENCE = re.compile(r"\s*(?:```+[^`]*|~~~+[^~]*)")
_WEIGHT = re.compile(r"weight\s*[=:]?\s*(\d+(?:\.\d*)?|\.\d+)")
_RULE = re.compile(r"\s*([-*_])(\s*\1){2,}\s*")


class Criterion(Spec):
    """One claim that a judge is asked about."""

    text: str = Field(pattern=r"\S")
    weight: PositiveFloat = Field(default=1, allow_inf_nan=False)
    required: bool = False
    """The rubric fails unless this passes in full, whatever its score."""
    section: str | None = None
    """The path of the file that it is about. With None, it is about the rubric's focus."""


@dataclass
class Checklist:
    """What a rubric's text holds."""

    criteria: list[Criterion] = field(default_factory=list)
    guidance: str = ""
    """The prose outside the bullets, which the judge gets with each criterion."""


def read_checklist(markdown: str) -> Checklist:
    """One criterion for each bullet. Raises ValueError for a bracket or a heading that is wrong."""
    bullets: list[tuple[str | None, list[str]]] = []
    prose: list[str] = []
    section, in_code, open_bullet, after_blank, margin = None, False, None, False, 0
    for line in re.split(r"\r\n?|\n", _without_comments(markdown.removeprefix("\ufeff"))):
        is_fence = bool(_FENCE.fullmatch(line))
        in_code ^= is_fence
        is_markup = not in_code and not is_fence
        if is_markup and _RULE.fullmatch(line):
            open_bullet = None
        elif is_markup and (heading := _HEADING.fullmatch(line)):
            section, open_bullet = _section(heading[2], section), None
        elif is_markup and (bullet := _BULLET.fullmatch(line)):
            indent = len(bullet[1].expandtabs(4))
            if open_bullet and indent >= margin + 2:
                open_bullet.append(_nested(line.strip(), bullet[2] or ""))
            else:
                open_bullet, margin = [bullet[2] or ""], indent
                bullets.append((section, open_bullet))
        elif line.strip() and open_bullet and (line[0].isspace() or not after_blank):
            open_bullet.append(line.strip())
        elif line.strip():
            open_bullet = None
            prose.append(line.rstrip())
        after_blank = not line.strip()
    if in_code:
        raise ValueError("a code block is never closed, which would hide the criteria after it")
    texts = [(section, " ".join(part.strip() for part in parts).strip()) for section, parts in bullets]
    return Checklist([criterion_of(text, section) for section, text in texts if text], "\n".join(prose))


def criterion_of(bullet: str, section: str | None = None) -> Criterion:
    """The criterion in `[required, weight=2] text`, where the bracket is optional."""
    unboxed = _CHECKBOX.sub("", bullet)
    bracket = _BRACKET.fullmatch(unboxed)
    options = _options(bracket["options"]) if bracket else None
    text = bracket["text"] if bracket and options is not None else unboxed
    if not text.strip():
        raise ValueError(f"the criterion `{bullet}` has no text")
    return Criterion(text=text, section=section, **(options or {}))


def _nested(line: str, text: str) -> str:
    """An indented bullet is part of the one above: alone, the items under "It must not:" would mean the opposite."""
    if (bracket := _BRACKET.fullmatch(text)) and _options(bracket["options"]):
        raise ValueError(f"`{line}` is part of the bullet above it, so it takes no bracket; unindent it")
    return line


def _options(bracket: str) -> dict[str, Any] | None:
    """None if the bracket is just how the criterion's text begins."""
    words = (
        re.sub(r"\s*[=:]\s*|(?<=weight)\s+(?=[\d.])", "=", bracket.lower()).replace(";", " ").replace(",", " ").split()
    )
    if not any(closest(word.partition("=")[0], ["required", "weight"]) for word in words):
        return None
    options: dict[str, Any] = {}
    for word in words:
        weight = _WEIGHT.fullmatch(word)
        if word == "required":
            options["required"] = True
        elif weight and float(weight[1]) > 0:
            options["weight"] = float(weight[1])
        else:
            raise ValueError(f"`[{bracket}]` may hold only `required` and `weight=N`, with N above 0")
    return options


def _section(heading: str, current: str | None) -> str | None:
    """A file's section lasts until the next one; other headings are only for readers."""
    named = _FILE_HEADING.fullmatch(heading.strip())
    if not named:
        return current
    if path := named[1].strip("`'\" "):
        return path
    raise ValueError("`## File:` needs a path")


def _without_comments(markdown: str) -> str:
    first, *rest = markdown.split("<!--")
    return first + "".join(part.partition("-->")[2] if "-->" in part else f"<!--{part}" for part in rest)
