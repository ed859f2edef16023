"""Finding credentials in text and masking them: this environment's own, and keys of well-known shapes."""

import functools
import json
import os
import re
from collections.abc import Mapping
from typing import Any

MASK = "[redacted]"
MASKED_NOTICE = f"Credentials are masked in what is shown and saved: {MASK} stands in their place."

_SECRET_NAME = re.compile(r"(?:^|_)(?:API_?KEY|ACCESS_KEY|SECRET(?:_KEY)?|TOKEN|PASSWORD|BEDROCK)$", re.IGNORECASE)
_SHORTEST_SECRET = 8
_LONGEST_KEY = 8192
"""How far around an excerpt to look for a key that it cuts."""


def _word(prefix: str) -> str:
    r"""The prefix, but not within a word, as in "task-". In JSON text, an escape such as \n may come just before."""
    return rf"{prefix}(?:(?<![A-Za-z0-9]{prefix})|(?<=\\[nrt]{prefix}))"


# Each pattern is tried only on text that holds its key, and starts with plain letters. Both make it much quicker.
_SHAPES = {
    "sk-ant-": r"sk-ant-[a-z]+\d\d-[\w-]{40,}",
    "sk-": _word("sk-") + r"(?:(?:proj|svcacct|admin|or-v1)-[\w-]{40,}|[A-Za-z0-9]{32,})",
    "gh": r"gh[pousr]_[A-Za-z0-9]{36,}",
    "github_pat_": r"github_pat_\w{50,}",
    "glpat-": r"glpat-[\w-]{20,}",
    "AKIA": _word("AKIA") + r"[A-Z0-9]{16}(?<!EXAMPLE)(?![A-Za-z0-9])",
    "AIza": _word("AIza") + r"[\w-]{35}(?![\w-])",
    "xox": r"xox[abprs]-\d{6,}-[A-Za-z0-9-]{16,}",
    "k_live_": r"[sr]k_live_[A-Za-z0-9]{24,}",
    "hf_": _word("hf_") + r"[A-Za-z0-9]{34,}",
    "PRIVATE KEY-----": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:(?:\s|\\[nr]){1,40}[A-Za-z0-9+/=]{16,})+"
    r"(?:(?:[A-Za-z0-9+/=\s]|\\[nr]){0,80}-----END [A-Z ]{0,20}PRIVATE KEY-----)?",
}


def mask(text: str) -> str:
    """The text with each credential replaced."""
    return masked_slice(text, 0, len(text))


def mask_by_name(value: Any) -> Any:
    """A copy of the data, without the text under each key that is named like a credential, such as `api_key`."""
    if isinstance(value, list):
        return [mask_by_name(item) for item in value]
    if not isinstance(value, Mapping):
        return value
    return {name: MASK if _is_credential(str(name), item) else mask_by_name(item) for name, item in value.items()}


def _is_credential(name: str, value: object) -> bool:
    is_long_text = isinstance(value, str) and len(value) >= _SHORTEST_SECRET
    return is_long_text and bool(_SECRET_NAME.search(name.replace("-", "_").replace(" ", "_")))


def mask_bytes(data: bytes) -> bytes:
    return mask(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def holds_secret(text: str) -> bool:
    return bool(_spans(text, _ENVIRONMENT.secrets()))


def masked_slice(text: str, start: int, end: int) -> str:
    """`text[start:end]` with each credential replaced, even one that lies only partly within it."""
    values = _ENVIRONMENT.secrets()
    offset, stop = _surroundings(text, start, end, values)
    if not (spans := _spans(text[offset:stop], values)):
        return text[start:end]
    pieces, at = list[str](), start
    for first, last in sorted(spans):
        first, last = first + offset, last + offset
        if first < end and last > at:
            if first >= at or not pieces:  # Secrets that overlap share one mask.
                pieces += [text[at:first], MASK]
            at = last
    return "".join([*pieces, text[at:end]])


def _surroundings(text: str, start: int, end: int, values: frozenset[str]) -> tuple[int, int]:
    """The part of the text that holds every credential which touches `text[start:end]`."""
    first, last = max(start - _LONGEST_KEY, 0), end + _LONGEST_KEY
    if text.find("-----BEGIN ", first, end + len("-----BEGIN ")) < 0:  # No other shape of key holds a space.
        after = text.find(" ", end, last)
        first, last = max(text.rfind(" ", first, start), first), last if after < 0 else after
    longest = max(map(len, values)) if values else 0
    return max(min(first, start - longest), 0), max(last, end + longest)


def _spans(text: str, values: frozenset[str]) -> list[tuple[int, int]]:
    patterns = [re.compile(re.escape(value)) for value in values if value in text]
    patterns += [_shape(sign) for sign in _SHAPES if sign in text]
    return [found.span() for pattern in patterns for found in pattern.finditer(text)] if patterns else []


@functools.cache
def _shape(sign: str) -> re.Pattern[str]:
    return re.compile(_SHAPES[sign], re.ASCII)


class _Environment:
    """The values of credential variables, read again whenever the environment changes."""

    def __init__(self) -> None:
        self._known: tuple[object, frozenset[str]] = (None, frozenset())

    def secrets(self) -> frozenset[str]:
        # Comparing the undecoded variables is many times quicker than going through `os.environ`.
        variables = getattr(os.environ, "_data", os.environ)
        if variables != self._known[0]:
            snapshot = dict(variables)
            values = [value.strip() for name, value in os.environ.copy().items() if _SECRET_NAME.search(name)]
            spellings = (each for value in values if len(value) >= _SHORTEST_SECRET for each in _spellings(value))
            self._known = snapshot, frozenset(spellings)
        return self._known[1]


def _spellings(value: str) -> tuple[str, ...]:
    """JSON text, such as a transcript, holds a quote or a backslash escaped."""
    return value, json.dumps(value, ensure_ascii=False)[1:-1], json.dumps(value)[1:-1]


_ENVIRONMENT = _Environment()
