"""One self-contained page for any result. Its policy lets it load nothing, and run only its own script."""

import base64
import functools
import hashlib
from collections.abc import Iterable
from itertools import chain, islice

import jinja2
from markupsafe import Markup

from skilljudge.engine.results.base import Result
from skilljudge.engine.results.comparison import Comparison
from skilljudge.engine.results.replay import ReplayResult
from skilljudge.reports import words
from skilljudge.reports.blocks import Block, Heading, Note
from skilljudge.reports.diffs import diff_lines
from skilljudge.reports.html.highlights import highlighted
from skilljudge.reports.html.pairs import pairs_of
from skilljudge.reports.html.plot_labels import distinct_labels
from skilljudge.reports.html.runs import MAX_ROWS, runs_of
from skilljudge.reports.html.templates import read_assets, shared_style, template_environment
from skilljudge.reports.outlines import (
    arms,
    comparison,
    outliner_of,
    problems_of,
    replay,
    summary_of,
    warnings_of,
    with_comparison,
)
from skilljudge.reports.outlines.about import facts_of, name_of, title_of
from skilljudge.reports.outlines.summary import by_tag, sentences

MAX_BLOCKS = 2000


def render_html(result: Result) -> str:
    script, style = _script(), shared_style() + read_assets("report.css")
    if isinstance(result, ReplayResult) and result.cases:  # The grid has the scores, and each run says why it failed.
        before, after = (
            _sections(chain(replay.flipped(result, "file"), replay.errors_of(result))),
            _sections(replay.reliability(result)),
        )
    elif isinstance(result, Comparison):
        before, after = _sections(comparison.overview(result, "file")), []
    else:
        before, after = _outline(result), []
    template = _environment().get_template("report.html")
    return template.render(
        kind=result.kind,
        summary=summary_of(result),
        title=title_of(result, summary_of(result).label),
        name=name_of(result),
        about=facts_of(result),
        figures=sentences(result),
        tags=_sections([*(arms.outline(result) if isinstance(result, ReplayResult) else ()), *by_tag(result)]),
        notices=[*problems_of(result), *warnings_of(result)],
        comparisons=[(summary_of(part), _outline(part)) for part in with_comparison(result)[1:]],
        before=before,
        runs=runs_of(result),
        pairs=pairs_of(result),
        after=after,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=style,
    )


def _script() -> Markup:
    return Markup('"use strict";\n') + read_assets("filters.js", "hits.js", "report.js")


@functools.cache
def _environment() -> jinja2.Environment:
    """Kept, because compiling the templates takes longer than rendering most reports."""
    environment = template_environment()
    environment.filters.update(highlighted=highlighted, kind=lambda block: type(block).__name__, dollars=words.dollars)
    environment.filters.update(score=words.score, distinct_labels=distinct_labels, diff_lines=diff_lines)
    environment.globals.update(max_rows=MAX_ROWS)
    return environment


def _outline(result: Result) -> list[list[Block]]:
    return _sections(outliner_of(result).outline(result, "file"))


def _sections(blocks: Iterable[Block]) -> list[list[Block]]:
    """The blocks, split at each heading, so that a filter can hide a heading with all that is under it."""
    kept = list(islice(blocks, MAX_BLOCKS + 1))
    if len(kept) > MAX_BLOCKS:
        kept[-1] = Note("The rest is left out. The JSON report has it all.")
    sections: list[list[Block]] = []
    for block in kept:
        if isinstance(block, Heading) or not sections:
            sections.append([])
        sections[-1].append(block)
    return sections
