"""What a result's own methods call: the `Reporter` of `engine/results/base.py`."""

import io
from pathlib import Path
from typing import Any

from skilljudge.engine.results.base import Result
from skilljudge.models import Record
from skilljudge.reports import tables
from skilljudge.reports.formats import check_report_path, write_report
from skilljudge.reports.words import one_line


def save(result: Result, path: Path) -> None:
    check_report_path(path)
    write_report(result, path)


def to_rows(result: Result) -> list[dict[str, Any]]:
    columns, rows = tables.table_of(result)
    return [dict.fromkeys(columns) | row for row in rows]


def as_html(result: Record) -> str:
    from skilljudge.reports.notebook import render_notebook

    return render_notebook(result)


def as_text(result: Record) -> str:
    from skilljudge.reports.terminal import print_result

    stream = io.StringIO()
    print_result(result, stream, verbose=False, in_python=True)
    warnings = getattr(result, "warnings", ())
    return "\n".join([*(f"warning: {one_line(each, 400)}" for each in warnings[-5:]), stream.getvalue().rstrip()])
