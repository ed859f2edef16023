"""A rubric's criteria, and the markers that give one a weight or make it required."""

import re
from typing import Any

from pydantic import Field, field_validator

from skilljudge.models import Spec, optional
from skilljudge.parsing.validation import closest

# Editors escape a bracket, and people put it in bold or in code.
_BRACKET = r"(?P<mark>[*_`]{0,3})\\?\[(?P<options>[^\]]{0,80}?)\\?\](?!\()(?P=mark)"
_LEADING = re.compile(rf"{_BRACKET}\s*(?P<text>.*)", re.DOTALL)
_TRAILING = re.compile(rf"(?<=\s){_BRACKET}\.?$")
_ENCLOSED = re.compile(r"[\[({]([^\[\](){}]{1,80})[\])}](?!\()")
_CHECKBOX = re.compile(r"^\[[ xX]?\](?!\()\s*")
_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)"
_WEIGHT = re.compile(rf"(?:weight=?|(?=-))(-?{_NUMBER})")
_MINUS = re.compile(r"[-−–]\s*(?=[\d.])")
_PENALTY = re.compile(rf"\s*{_MINUS.pattern}({_NUMBER})\s*(?:(?:point|pt)s?\.?\s*)?", re.IGNORECASE)
_POINTS = re.compile(r"\s*(?P<sign>[-−–+]?)\s*\d+(?:\.\d+)?(?:\s*[^\W\d]+\.?)?\s*")
_MARKER_KEYS = ["required", "weight"]
SENTENCE_ENDS = (".", "!", "?", "。", "！", "？")


class Criterion(Spec):
    """One claim that a judge is asked about."""

    text: str = Field(pattern=r"\S")
    """What the work must meet or, for a penalty, the fault that it must not have."""
    weight: float = Field(default=1, allow_inf_nan=False)
    """Its share of the rubric's score, relative to the other criteria. Below 0, it is a penalty."""
    required: bool = False
    """The rubric fails unless this passes in full, whatever its score. A penalty passes if its fault is absent."""
    section: str | None = None
    """The path of the file that it is about. With None, it is about the rubric's focus."""
    heading: str | None = optional()
    """The headings and lead-in of its list, which may make it a fault to avoid. The judge is shown them."""

    @field_validator("weight")
    @classmethod
    def _is_not_zero(cls, weight: float) -> float:
        if weight == 0:
            raise ValueError("a weight is above 0, or below 0 for a penalty")
        return weight

    @property
    def is_penalty(self) -> bool:
        """Whether the text names a fault, which costs its weight if the work has it."""
        return self.weight < 0

    @property
    def own_text(self) -> str:
        """The text without the heading that a Markdown rubric puts before it."""
        return self.text.removeprefix(self.heading).lstrip(": ") if self.heading else self.text


def parse_criterion(bullet: str, section: str | None = None) -> Criterion:
    """The criterion in `[required, weight=2] text`. The bracket is optional, and may come last instead."""
    text, options = _CHECKBOX.sub("", bullet), dict[str, Any]()
    while (leading := _LEADING.fullmatch(text)) and (found := read_marker(leading["options"])):
        text, options = leading["text"], options | found
    if not text.strip():
        raise ValueError(f"the criterion `{bullet}` has no text")
    if trailing := _TRAILING.search(text, max(len(text) - 100, 0)):
        before = text[: trailing.start()].rstrip()
        stands_apart = before.endswith(SENTENCE_ENDS)
        if found := _trailing_marker(trailing, stands_apart):
            # Without a full stop before it, the bracket may also be the sentence's last word.
            text, options = before if stands_apart else text, options | found
    return Criterion(text=text, section=section, **options)


def marker_of(criterion: Criterion) -> str:
    """The bracket and the space with which a bullet for it starts, if it needs one."""
    options = ["required"] * criterion.required + [f"weight={criterion.weight:g}"] * (criterion.weight != 1)
    return f"[{', '.join(options)}] " if options else ""


def starts_with_marker(text: str) -> bool:
    leading = _LEADING.fullmatch(text)
    return bool(leading and read_marker(leading["options"]))


def read_marker(bracket: str) -> dict[str, Any] | None:
    """The options in a bracket, or None if it is ordinary text. Raises ValueError for a marker that is wrong."""
    if (penalty := _PENALTY.fullmatch(bracket)) and float(penalty[1]):
        return {"weight": -float(penalty[1])}
    if (points := _POINTS.fullmatch(bracket)) and points["sign"] not in ("", "+"):
        raise ValueError(f"`[{bracket}]` looks like a penalty, which is a number below 0 alone, such as `[-8]`")
    return _named_options(bracket)


def _named_options(bracket: str) -> dict[str, Any] | None:
    joined = re.sub(r"\s*[=:]\s*|(?<=weight)\s+(?=[-\d.])", "=", _MINUS.sub("-", bracket.lower()))
    words = joined.replace(";", " ").replace(",", " ").split()
    if not any(closest(word.partition("=")[0], _MARKER_KEYS) for word in words):
        return None
    options: dict[str, Any] = {}
    for word in words:
        weight = _WEIGHT.fullmatch(word)
        if word == "required":
            options["required"] = True
        elif weight and float(weight[1]):
            options["weight"] = float(weight[1])
        else:
            raise ValueError(
                f"`[{bracket}]` may hold only `required` and `weight=N`, with N above 0 or, for a penalty, below"
            )
    return options


def unread_marker(criterion: Criterion, *, may_be_outweighed: bool) -> str | None:
    """A bracket in the criterion's text that looks like a marker, and was not read as one.

    If other criteria may outweigh this one, a bracket that opens it could be the author's own word for `required`.
    """
    own_text_starts = len(criterion.text) - len(criterion.own_text)
    for enclosed in _ENCLOSED.finditer(criterion.text):
        is_in_code = criterion.text.count("`", 0, enclosed.start()) % 2
        if not is_in_code and any(getattr(criterion, key) != value for key, value in _options_in(enclosed[1]).items()):
            return enclosed[0]
        is_unknown_marker = _POINTS.fullmatch(enclosed[1]) or (may_be_outweighed and not criterion.required)
        if enclosed.start() == own_text_starts and enclosed[0][0] == "[" and is_unknown_marker:
            return enclosed[0]
        opens_a_clause = criterion.text[: enclosed.start()].rstrip(" \t").endswith(("\n", ".", ";")) and not is_in_code
        is_at_an_end = enclosed.start() == own_text_starts or enclosed.end() >= len(criterion.text) - 1
        if (is_at_an_end or opens_a_clause) and (points := _POINTS.fullmatch(enclosed[1])) and points["sign"]:
            return enclosed[0]
    return None


def _trailing_marker(bracket: re.Match[str], stands_apart: bool) -> dict[str, Any] | None:
    if stands_apart:
        return read_marker(bracket["options"])
    return None if "`" in bracket["mark"] else _options_in(bracket["options"])


def _options_in(bracket: str) -> dict[str, Any]:
    """Within a sentence, a bracket that is not exactly a marker is text: "Lists [name, weight]", "Returns [-1]"."""
    try:
        return _named_options(bracket) or {}
    except ValueError:
        return {}
