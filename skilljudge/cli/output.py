"""Handing a result to the user: reports, the terminal or JSON, and the exit code."""

import sys

from skilljudge.cli import exit_codes
from skilljudge.cli.flags import Flags
from skilljudge.models import Record
from skilljudge.reports.formats import check_report_path, write_report
from skilljudge.reports.summary import summary_of
from skilljudge.reports.words import one_line

_WARNINGS_SHOWN = 8


def check_reports(flags: Flags) -> None:
    for path in flags.get("report", ()):
        check_report_path(path)


def deliver(result: Record, flags: Flags) -> int:
    """Save and print the result, and return the exit code that it earns."""
    try:
        for path in flags.get("report", ()):
            write_report(result, path)
    finally:  # What was paid for is shown even if a report cannot be saved.
        _print(result, flags)
    if getattr(result, "problems", None):
        return exit_codes.BAD_INPUT
    return exit_codes.OF_OUTCOME[getattr(result, "outcome", "pass")]


def print_json(result: Record) -> None:
    print(result.model_dump_json(indent=2 if sys.stdout.isatty() else None, ensure_ascii=True))


def tell(message: str) -> None:
    print(one_line(message), file=sys.stderr)


def _print(result: Record, flags: Flags) -> None:
    verbose = flags.get("verbose", False)
    for problem in getattr(result, "problems", ()):
        tell(problem)
    warnings = getattr(result, "warnings", ())
    # The last warnings are the job's own, such as why the judge stopped, so the first ones give way.
    hidden = 0 if verbose else max(len(warnings) - _WARNINGS_SHOWN, 0)
    for warning in warnings[hidden:]:
        tell(f"warning: {warning}")
    if hidden:
        tell(f"… and {hidden} more warnings. --verbose lists them all.")
    if flags.get("json"):
        print_json(result)
        if summary := summary_of(result):
            tell(f"{summary.label}: {summary.text}")
    else:
        from skilljudge.reports.terminal import print_result

        print_result(result, sys.stdout, verbose=verbose)
