"""Names of cases."""

import re
from collections.abc import Iterable


def slug(name: str) -> str:
    """A case's name as a folder name."""
    return re.sub(r"[\W_]+", "-", name.casefold()).strip("-")[:80] or "case"


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with `-2`, `-3` and so on after each repeat."""
    given = list(names)
    taken, last_number, result = set(given), dict[str, int](), []
    for name in given:
        unique = name
        while name in last_number and unique in taken:
            last_number[name] += 1
            unique = f"{name}-{last_number[name]}"
        last_number.setdefault(name, 1)
        taken.add(unique)
        result.append(unique)
    return result
