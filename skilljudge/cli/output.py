"""Giving the user a result or an error: reports, the terminal or JSON, and the exit code."""

import os
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from skilljudge.cli import exit_codes
from skilljudge.cli.json_output import SerializedCase, print_json
from skilljudge.cli.parsing import Flags
from skilljudge.cli.progress import showing_progress
from skilljudge.engine.results.base import Result
from skilljudge.engine.results.comparison import Comparison
from skilljudge.engine.results.replay import RESULT_FILE
from skilljudge.errors import LoadError, UsageError
from skilljudge.models import Record
from skilljudge.options import options_for
from skilljudge.reports.formats import check_report_path, write_report
from skilljudge.reports.outlines import problems_of, summary_of, warnings_of, with_comparison
from skilljudge.reports.words import one_line, printable
from skilljudge.runs.storage.layouts import NATIVE_RESULT
from skilljudge.runs.storage.saved import TRACE_FILE

_WARNINGS_SHOWN = 8
_RUN_PATTERNS = (RESULT_FILE, NATIVE_RESULT, *("*/" * depth + TRACE_FILE for depth in range(4)))


def check_outputs(flags: Flags) -> None:
    """Refuse a report or a baseline that cannot work, before anything is paid for."""
    for path in flags.get("report", ()):
        updates_baseline = "baseline" in flags and Path(flags["baseline"]).resolve() == path.resolve()
        try:
            check_report_path(path, _input_paths(flags), may_replace=updates_baseline)
        except UsageError as error:
            raise UsageError(f"--report {error}") from None
    if "baseline" in flags:
        from skilljudge.workflows.compare.sides import side_of

        flags["baseline"] = side_of(flags["baseline"], "the baseline")  # Read now: a report may replace the file.
        command, holds = flags["command"], flags["baseline"].measures
        gives = "graded runs"
        if command == "triggers":
            gives = "predicted triggers" if flags.get("predict") else "trigger rates"
        if holds != gives:
            raise UsageError(
                f"--baseline {flags['baseline'].name} holds {holds}, and this gives {gives}. "
                f"Save a baseline from the same kind of `{command}`, with --report FILE.json."
            )


def _input_paths(flags: Flags) -> list[Path]:
    values = [value for name, value in flags.items() if name not in ("report", "baseline", "against", "out", "cache")]
    listed = (each for value in values for each in (value if isinstance(value, list) else [value]))
    return [each for each in listed if isinstance(each, Path)]


def run_workflow(workflow: Callable[..., Result], arguments: list[object], keywords: type, flags: Flags) -> int:
    """Call a workflow with those flags that are in its TypedDict of options, and deliver the result."""
    with showing_progress() as progress:
        result = workflow(*arguments, progress=progress, **options_for(keywords, flags))
    return deliver(result, flags)


def run_live_workflow(workflow: Callable[..., Result], arguments: list[object], keywords: type, flags: Flags) -> int:
    """For a workflow that makes runs. To confirm new failures, it makes the comparison itself."""
    from skilljudge.workflows.compare.new_failures_gate import NotComparableError

    options = options_for(keywords, flags)
    if flags.get("fail_on") != "new-failure":
        options |= {"baseline": None, "fail_on": None}
    try:
        with showing_progress() as progress:
            result = workflow(*arguments, progress=progress, **options)
    except NotComparableError as error:
        save_and_print(error.result, flags, problems_of(error.result), error.result.warnings)
        raise
    if options["baseline"]:
        flags = {name: value for name, value in flags.items() if name != "baseline"}
    return deliver(result, flags)


def deliver(result: Result, flags: Flags, serialized: Sequence[SerializedCase] = ()) -> int:
    """Compare, save and print the result, and return its exit code."""
    try:
        result = _compared(result, flags)
    finally:  # What was paid for is saved and shown, whatever else goes wrong.
        save_and_print(result, flags, problems_of(result), warnings_of(result), serialized)
    if problems_of(result):
        return exit_codes.BAD_INPUT
    gate = with_comparison(result)[-1]
    code = exit_codes.BY_OUTCOME[gate.gate_outcome if isinstance(gate, Comparison) else gate.outcome]
    if flags.get("fail_on") == "flip" and isinstance(gate, Comparison) and code != exit_codes.FAILED:
        if any(flip.delta < 0 for flip in gate.flipped):
            tell("--fail-on flip: something did worse than in the baseline, though that may be noise.")
            return exit_codes.FAILED
        if gate.errors:
            tell("--fail-on flip: a run that could not be graded may hide a flip.")
            return exit_codes.NOT_GRADED
    return code


def save_and_print(
    record: Record,
    flags: Flags,
    problems: Sequence[str],
    warnings: Sequence[str],
    serialized: Sequence[SerializedCase] = (),
) -> None:
    try:
        _write_reports(record, flags.get("report", ()))
    finally:
        try:
            _print_problems(problems, warnings, verbose=flags.get("verbose", False))
            _print(record, flags, serialized)
            sys.stdout.flush()
        except BrokenPipeError:  # A reader such as `head` has seen enough, which changes no outcome.
            discard_output()


def _write_reports(record: Record, paths: Sequence[Path]) -> None:
    """Try every report, and then raise one error for all that failed."""
    failures = []
    for path in paths:
        try:
            write_report(record, path)
        except UsageError as error:
            failures.append(f"--report {error}")
        except Exception as error:
            reason = error.strerror if isinstance(error, OSError) and error.strerror else repr(error)
            failures.append(f"--report {path}: it was not saved: {reason}.")
    if failures:
        raise UsageError("\n".join(failures))


def _compared(result: Result, flags: Flags) -> Result:
    if "baseline" not in flags or flags.get("dry_run"):
        return result
    from skilljudge.workflows.compare.new_failures import compare_without_extra_runs
    from skilljudge.workflows.compare.sides import side_of_result

    now = side_of_result(result, "this result")
    comparison = compare_without_extra_runs(flags["baseline"], now, flags.get("fail_on") == "new-failure")
    return result.model_copy(update={"comparison": comparison})


def print_error(error: Exception, command: str, typed: Flags) -> None:
    step = _next_step(command, typed, error) if isinstance(error, LoadError) else None
    print(printable("\n".join(filter(None, [str(error), step]))), file=sys.stderr)


def discard_output() -> None:
    """Call this after a broken pipe, or Python reports the pipe again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def tell(message: str) -> None:
    print(one_line(message), file=sys.stderr)


def _print_problems(problems: Sequence[str], warnings: Sequence[str], *, verbose: bool) -> None:
    for problem in problems:
        tell(problem)
    # The last warnings matter most, such as why the judge stopped, so hide the first ones.
    hidden = 0 if verbose else max(len(warnings) - _WARNINGS_SHOWN, 0)
    for warning in warnings[hidden:]:
        tell(f"warning: {warning}")
    if hidden:
        tell(f"… and {hidden} more warnings. --verbose lists them all.")


def _print(result: Record, flags: Flags, serialized: Sequence[SerializedCase]) -> None:
    if flags.get("json"):
        print_json(result, serialized)
        for summary in map(summary_of, with_comparison(result) if isinstance(result, Result) else ()):
            tell(f"{summary.label}: {summary.text}")
    else:
        from skilljudge.reports.terminal import print_result

        print_result(result, sys.stdout, verbose=flags.get("verbose", False))


def _next_step(command: str, flags: Flags, error: LoadError) -> str | None:
    """The command to type next. The library cannot suggest one, because it does not know what was typed."""
    messages = {problem.message for problem in error.problems}
    compared = [Path(flags[key]) for key in ("before", "after", "baseline") if flags.get(key)]
    for folder in compared:
        sought = folder / RESULT_FILE
        if not sought.exists() and any(Path(problem.path) == sought for problem in error.problems):
            return "That folder holds no result. To save one: skilljudge replay SUITE RUNS --report FILE.json"
    given = next((Path(flags[key]) for key in ("suite", "what", "target", "path") if key in flags), None)
    given = given or next(iter(flags.get("paths", ())), None)
    if given is None:
        return None
    path = shlex.quote(str(given))
    if "There are no saved runs." in messages:
        return f"To make some: skilljudge run {path} --trust-plugin"
    if "There is no case here." not in messages:
        return None
    if (given / "SKILL.md").is_file() or (given / ".claude-plugin").is_dir():
        return f"To write a first case: skilljudge init {path}"
    if any(any(given.glob(pattern)) for pattern in _RUN_PATTERNS):
        usual = command if command in ("label", "review") else "replay"
        return f"It holds saved runs, which go after the suite: skilljudge {usual} SUITE {path}"
    return "Give the folder of a plugin, a skill or its evals."
