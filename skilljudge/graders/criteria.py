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
_LEAD_IN = re.compile(r"\S.*:[*_]*|\*\*[^*]+\*\*")
_FORBIDS = re.compile(
    r"\b(?:not|never|avoid|forbidden|prohibited|red flags|anti-?patterns|fails? (?:if|when))\b|n['’]ts?\b",
    re.IGNORECASE,
)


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


@dataclass
class _Bullet:
    lines: list[str]
    indent: int
    section: str | None
    heading: str
    """The heading above it, if that forbids what it lists."""
    lead_in: str
    """The line that opens its list, such as "The reply must not:"."""


@dataclass
class _Reader:
    """Sorts a rubric's lines into bullets and prose."""

    bullets: list[_Bullet] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    in_code: bool = False
    _section: str | None = None
    _heading: str = ""
    _lead_in: str = ""
    _open: _Bullet | None = None
    _after_blank: bool = False
    _ending_in_lead_in: list[str] | None = None
    """The prose, or a bullet's lines, if the last of them could open a list."""

    def read(self, line: str) -> None:
        if line.strip():
            self._sort(line)
        self._after_blank = not line.strip()

    def _sort(self, line: str) -> None:
        before, self._ending_in_lead_in = self._ending_in_lead_in, None
        is_fence = bool(_FENCE.fullmatch(line))
        self.in_code ^= is_fence
        if self.in_code or is_fence:
            self._add_text(line)
        elif _RULE.fullmatch(line):
            self._open, self._lead_in = None, ""
        elif heading := _HEADING.fullmatch(line):
            self._open, self._lead_in = None, ""
            path = _file_named(heading[2])
            self._section = path or self._section  # A file's section lasts until the next one.
            self._heading = heading[2] if not path and _FORBIDS.search(heading[2]) else ""
        elif bullet := _BULLET.fullmatch(line):
            indent, text = len(bullet[1].expandtabs(4)), bullet[2] or ""
            if self._open and indent >= self._open.indent + 2:
                self._open.lines.append(_nested(line.strip(), text))
            else:
                self._lead_in = before.pop() if before else self._lead_in
                self._open = _Bullet([text], indent, self._section, self._heading, self._lead_in)
                self.bullets.append(self._open)
        else:
            lines = self._add_text(line)
            self._ending_in_lead_in = lines if _LEAD_IN.fullmatch(line.rstrip()) else None

    def _add_text(self, line: str) -> list[str]:
        if self._open and (line[0].isspace() or not self._after_blank):
            lines = self._open.lines
        else:
            lines, self._open, self._lead_in = self.prose, None, ""
        lines.append(line.rstrip())
        return lines


def read_checklist(markdown: str) -> Checklist:
    """One criterion for each bullet. Raises ValueError for a bracket or a heading that is wrong."""
    reader = _Reader()
    for line in re.split(r"\r\n?|\n", _without_comments(markdown.removeprefix("\ufeff"))):
        reader.read(line)
    if reader.in_code:
        raise ValueError("a code block is never closed, which would hide the criteria after it")
    lead_ins = {bullet.lead_in for bullet in reader.bullets}
    shared = lead_ins.pop() if len(lead_ins) == 1 else ""
    criteria = []
    for bullet in reader.bullets:
        if text := " ".join(line.strip() for line in bullet.lines).strip():
            criterion = criterion_of(text, bullet.section)
            # Judged alone, a bullet under "Must not" would mean the opposite.
            above = [line.strip("*_:# ") for line in (bullet.heading, bullet.lead_in) if line and line != shared]
            criteria.append(criterion.model_copy(update={"text": ": ".join([*above, criterion.text])}))
    return Checklist(criteria, "\n".join(filter(None, [*reader.prose, shared])))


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


def _file_named(heading: str) -> str | None:
    named = _FILE_HEADING.fullmatch(heading.strip())
    if not named:
        return None
    if path := named[1].strip("`'\" "):
        return path
    raise ValueError("`## File:` needs a path")


def _without_comments(markdown: str) -> str:
    first, *rest = markdown.split("<!--")
    return first + "".join(part.partition("-->")[2] if "-->" in part else f"<!--{part}" for part in rest)
