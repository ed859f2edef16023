"""Writing to a terminal. Users' text is never read as markup or as control codes."""

import os
from collections.abc import Iterable, Sequence
from typing import IO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from skilljudge.reports.words import one_line, printable

STYLES = {"pass": "green", "fail": "red", "error": "yellow", "skipped": "dim", "better": "green", "worse": "red"}
Cell = str | tuple[str, str]
"""Text, or text and its style."""

_CELL_LIMIT = 60
_EXPLANATION_LIMIT = 400


def badge(outcome: str, label: str | None = None) -> Cell:
    return (label or outcome.upper(), f"bold {STYLES.get(outcome, '')}")


class Page:
    """Lines and tables. With `verbose`, no list or text is shortened."""

    def __init__(self, stream: IO[str], *, verbose: bool = False) -> None:
        is_plain = bool(os.environ.get("NO_COLOR")) or not stream.isatty()
        self._console = Console(file=stream, color_system=None if is_plain else "auto", soft_wrap=True)
        self.verbose = verbose

    def line(self, *cells: Cell) -> None:
        parts = [(printable(c), "") if isinstance(c, str) else (printable(c[0]), c[1]) for c in cells]
        self._console.print(Text.assemble(*parts))

    def heading(self, text: str) -> None:
        self.line()
        self.line((text, "bold"))

    def detail(self, text: str, indent: int = 4) -> None:
        """An indented explanation, on one line so that it cannot pose as a row."""
        self.line(" " * indent + self.short(text, _EXPLANATION_LIMIT))

    def paragraph(self, text: str) -> None:
        """Text with its own line breaks, indented."""
        self.line("\n".join(f"  {line}" for line in printable(text).split("\n")))

    def short(self, text: str, limit: int) -> str:
        return one_line(text, None if self.verbose else limit)

    def room(self, count: int) -> int | None:
        """How many items of a list to show."""
        return None if self.verbose else count

    def left_out(self, count: int, noun: str) -> None:
        if count > 0:
            self.line((f"  … and {count} more {noun}. --verbose lists them all.", "dim"))

    def table(self, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
        styled = [[(c, "") if isinstance(c, str) else c for c in row] for row in rows]
        cells = [[(self.short(text, _CELL_LIMIT), style) for text, style in row] for row in styled]
        cells.insert(0, [(title, "dim") for title in header])
        widths = [max(cell_len(text) for text, _ in column) for column in zip(*cells, strict=True)]
        for row in cells:
            while row and not row[-1][0]:
                row.pop()
            padded = [
                (text + " " * (width - cell_len(text) + 2), style)
                for (text, style), width in zip(row[:-1], widths, strict=False)
            ]
            self.line(*padded, *row[-1:])
