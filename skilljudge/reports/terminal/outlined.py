"""An outline in the terminal, cut to about a screen."""

from collections.abc import Iterable

from skilljudge.reports.blocks import Block, Entry, Heading, Note, Table
from skilljudge.reports.terminal.page import Page, badge

ROWS = 20
_ENTRIES_UNDER_A_HEADING = 10


def print_outline(blocks: Iterable[Block], page: Page) -> None:
    entries = 0
    room = page.room(_ENTRIES_UNDER_A_HEADING)
    for block in (*blocks, None):
        if not isinstance(block, Entry):
            page.left_out(entries - (entries if room is None else room), "entries")
            entries = 0
        if isinstance(block, Heading):
            page.heading(page.short(block.text, 160))
        elif isinstance(block, Note):
            page.detail(block.text, indent=0)
        elif isinstance(block, Table):
            print_table(block, page)
        elif isinstance(block, Entry) and ((entries := entries + 1) <= (room or entries)):
            page.line("  ", (page.short(block.title, 200), "bold"))
            for quote in block.quotes:
                page.line(("    " + page.short(": ".join(filter(None, [quote.caption, quote.text])), 200), "dim"))
            for line in block.lines:
                page.detail(line)


def print_table(table: Table, page: Page, noun: str = "rows") -> None:
    rows = table.rows[: page.room(ROWS)]
    if any(row.outcome for row in rows):
        page.table(["", *table.header], ([badge(row.outcome or ""), *row.cells] for row in rows))
    else:
        page.table(table.header, (row.cells for row in rows))
    page.left_out(len(table.rows) - len(rows), noun)
