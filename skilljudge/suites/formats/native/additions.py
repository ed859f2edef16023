"""The keys that skilljudge adds to a saved `case.yaml`, which the native harness ignores."""

import re
from collections.abc import Callable
from typing import Any

from skilljudge.parsing.yaml_text import Document

EXTRA_GRADERS, GRADER_ORDER, SURROGATE_PREFIX_KEY = "extra_graders", "grader_order", "surrogate_mark"
GRADERS_PENDING = "graders_pending"
"""Lets a case load before it has a grader. The native harness refuses such a case, so it pays for no run of it."""
ADDED_KEYS = EXTRA_GRADERS, GRADER_ORDER, SURROGATE_PREFIX_KEY, GRADERS_PENDING

PLACEHOLDER = {"name": "graded-by-skilljudge-only", "type": "regex", "pattern": "(?!)"}
"""The native harness refuses a case with no grader of its own. This one fails there, and is not loaded here."""


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a YAML value, with every text and key changed."""
    if isinstance(value, dict):
        return {map_strings(key, change): map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def with_surrogates_restored(document: Document) -> Document:
    """YAML cannot hold a lone surrogate, so a saved case writes it as a prefix and four hex digits."""
    prefix = (document.value or {}).get(SURROGATE_PREFIX_KEY)
    if not (prefix and isinstance(prefix, str)):
        return document
    escape = re.compile(f"{re.escape(prefix)}(d[89a-f][0-9a-f]{{2}})")
    value = map_strings(document.value, lambda text: escape.sub(lambda found: chr(int(found[1], 16)), text))
    return document._replace(value=value)
