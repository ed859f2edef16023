"""Short labels for a plot, which differ even if the names differ only far from their start."""

import os
import re
from collections.abc import Sequence
from itertools import groupby

from skilljudge.reports.words import one_line

_SHOWN_WHOLE = 44
_AT_EACH_END = 14
_AROUND_A_DIFFERENCE = 3
_WORD = re.compile(r"[^\W_]{1,14}|.")


def distinct_labels(names: Sequence[str]) -> list[str]:
    """A long name keeps the words at its ends, and those at which it parts from each other name."""
    lines = [one_line(name, 10_000) for name in names]
    labels = [line if len(line) <= _SHOWN_WHOLE else _shortened(line, lines) for line in lines]
    return [label if labels.count(label) == 1 else f"{label} ({number})" for number, label in enumerate(labels, 1)]


def _shortened(name: str, others: Sequence[str]) -> str:
    forks = {len(os.path.commonprefix([name, other])) for other in others if other != name}  # noqa: RUF071
    wanted = [(0, _AT_EACH_END), (len(name) - _AT_EACH_END, len(name))]
    wanted += [(fork - _AROUND_A_DIFFERENCE, fork + _AROUND_A_DIFFERENCE) for fork in forks]
    parts = groupby(_WORD.finditer(name), lambda word: any(word.start() < b and a < word.end() for a, b in wanted))
    texts = ((is_kept, "".join(word[0] for word in words)) for is_kept, words in parts)
    return "".join(text if is_kept or len(text) <= _AROUND_A_DIFFERENCE else "…" for is_kept, text in texts)
