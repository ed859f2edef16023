"""Writing YAML that `parse_yaml` and the native harness read back exactly."""

import json
import re
from collections.abc import Iterator
from typing import Any

_PLAIN = re.compile(r"(?!(?i:null|true|false|yes|no|on|off|y|n)$)[A-Za-z_][A-Za-z0-9_./-]*(?: [A-Za-z0-9_.,?!/-]+)*")


def yaml_text(mapping: dict[str, Any]) -> str:
    """The mapping in block style. Its texts must hold no lone surrogate."""
    return "".join(f"{line}\n" if line.strip(" ") else "\n" for line in _lines(mapping))


def _lines(value: dict[str, Any] | list[Any]) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            first, *rest = _lines(item) if item and isinstance(item, dict | list) else [_scalar(item)]
            yield from (f"- {first}", *(f"  {line}" for line in rest))
        return
    for key, item in value.items():
        if item and isinstance(item, dict | list):
            yield from (f"{_scalar(key)}:", *(f"  {line}" for line in _lines(item)))
        elif isinstance(item, str) and _fits_block_style(item):
            yield from (f"{_scalar(key)}: |-", *(f"  {line}" for line in item.split("\n")))
        else:
            yield f"{_scalar(key)}: {_scalar(item)}"


def _fits_block_style(text: str) -> bool:
    lines = text.split("\n")
    return len(lines) > 1 and text == text.strip() and all(s.isprintable() and s == s.rstrip() for s in lines)


def _scalar(value: object) -> str:
    if not isinstance(value, str):
        return json.dumps(value)
    if _PLAIN.fullmatch(value):
        return value
    return "'" + value.replace("'", "''") + "'" if value.isprintable() else double_quoted(value)


def double_quoted(text: str) -> str:
    """On one line, with an escape for each character that cannot be seen."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in quoted)
