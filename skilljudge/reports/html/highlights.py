"""Text for a page, with the passages that graders and judges pointed at marked."""

import re
from collections.abc import Sequence

from markupsafe import Markup, escape

from skilljudge.reports.words import printable

_MAX_PASSAGES = 40
_MAX_MARKS = 20
_CONTEXT = 200


def spans_of(text: str, passages: Sequence[str]) -> list[tuple[int, int]]:
    """Where the passages are, whatever their white space, in order and without overlap."""
    found = []
    for words in (passage.split() for passage in passages[:_MAX_PASSAGES]):
        if words and max(words, key=len) in text:
            matches = re.finditer(r"\s+".join(map(re.escape, words)), text)
            found += [match.span() for match, _ in zip(matches, range(_MAX_MARKS), strict=False)]
    spans: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


def highlighted(text: str, passages: Sequence[str] = (), limit: int = 4000, faults: Sequence[str] = ()) -> Markup:
    """The escaped text. Past the limit, only its start and the surroundings of each mark are kept.

    `faults` are the passages behind a failure, which stand out from the others.
    """
    faulty = spans_of(text, faults)[:_MAX_MARKS]
    others = [span for span in spans_of(text, passages)[:_MAX_MARKS] if not _overlaps(span, faulty)]
    pieces, at, room = [], 0, limit
    for start, end in (*sorted(faulty + others), (len(text), len(text))):
        plain = text[at:start]
        head, tail = max(room, _CONTEXT), _CONTEXT
        if len(plain) > head + tail:
            gap = Markup('<span class="gap">[{:,} characters left out]</span>').format(len(plain) - head - tail)
            pieces += [_safe(plain[:head]), gap, _safe(plain[-tail:])]
        else:
            pieces.append(_safe(plain))
        if end > start:
            mark = '<mark class="fail">{}</mark>' if (start, end) in faulty else "<mark>{}</mark>"
            pieces.append(Markup(mark).format(_safe(text[start:end])))
        at, room = end, room - (end - at)
    return Markup().join(pieces)


def _overlaps(span: tuple[int, int], spans: Sequence[tuple[int, int]]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in spans)


def _safe(text: str) -> Markup:
    return escape(printable(text))
