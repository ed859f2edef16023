"""One self-contained page for any result. Its policy lets it load nothing, and run only its own script."""

import base64
import hashlib
from itertools import islice
from pathlib import Path

import jinja2
from markupsafe import Markup

from skilljudge.models import Record
from skilljudge.reports import words
from skilljudge.reports.html.highlights import highlighted
from skilljudge.reports.html.runs import runs_of
from skilljudge.reports.outlines import outliner_of
from skilljudge.reports.summary import summary_of, with_comparison

MAX_BLOCKS = 2000
MAX_ROWS = 2000
_FOLDER = Path(__file__).parent


def render_html(result: Record) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: words.printable(value) if type(value) is str else value,
    )
    environment.filters.update(highlighted=highlighted, kind=lambda block: type(block).__name__, dollars=words.dollars)
    script, style = ((_FOLDER / name).read_text(encoding="utf-8") for name in ("report.js", "report.css"))
    parts = [
        (getattr(part, "kind", ""), summary_of(part), list(islice(outliner.outline(part), MAX_BLOCKS + 1)))
        for part in with_comparison(result)
        if (outliner := outliner_of(part))
    ]
    return environment.get_template("report.html").render(
        parts=parts,
        notices=[*getattr(result, "problems", ()), *getattr(result, "warnings", ())],
        runs=runs_of(result),
        marks=words.MARKS,
        max_blocks=MAX_BLOCKS,
        max_rows=MAX_ROWS,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=Markup(style),
    )
