"""Write a starter case for a plugin or a skill, or make cases from transcripts."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from skilljudge.cli.exit_codes import PASSED
from skilljudge.cli.grade import COLUMN_FLAG, renamed_columns
from skilljudge.cli.parsing import Flags, Parser
from skilljudge.errors import UsageError
from skilljudge.wording import counted

if TYPE_CHECKING:
    from skilljudge.workflows.init.from_runs import ImportedRuns

_CASES_LISTED = 20


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    about = "a plugin or a skill; with --from, also a suite or any folder (default: here)"
    add("subject", type=Path, nargs="?", default=Path(), metavar="PATH", help=about)
    about = "make a case for each distinct prompt in these transcripts, folders or rows, and keep them as its runs"
    add("--from", dest="sources", type=Path, nargs="+", action="extend", metavar="RUNS", help=about)
    add("--prompt", metavar="TEXT", help="with --from: what the agent was asked, for transcripts that do not record it")
    about = "with --from: your own heading for a column, such as reply=output"
    add("--column", dest="columns", metavar="COLUMN=HEADING", help=about, **COLUMN_FLAG)
    add("--skill", metavar="NAME", help="which skill or agent the case is for (default: the first)")
    add("--name", metavar="NAME", help="the case's name")
    add("--json", action="store_true", help="print one JSON document")


def run(flags: Flags) -> int:
    if flags.get("sources"):
        if flags.get("skill"):
            raise UsageError("--skill chooses what a starter case is for, so it does not go with --from.")
        return _from_runs(flags)
    if flags.get("prompt") or flags.get("columns"):
        raise UsageError("--prompt and --column say how to read transcripts and rows, so add --from RUNS.")
    return _starter(flags)


def _from_runs(flags: Flags) -> int:
    from skilljudge.cli.json_output import print_json
    from skilljudge.cli.output import tell
    from skilljudge.reports.words import printable
    from skilljudge.workflows.init.from_runs import import_runs

    path, columns = flags["subject"], renamed_columns(flags)
    imported = import_runs(path, flags["sources"], columns=columns, prompt=flags.get("prompt"), name=flags.get("name"))
    for warning in imported.warnings:
        tell(f"warning: {warning}")
    for run in imported.left_out:
        tell(f"warning: {run.source} is left out. {run.reason}")
    if flags.get("json"):
        print_json(imported)
    else:
        print(printable("\n".join(_report(imported, shlex.quote(str(path))))))
    return PASSED


def _report(imported: "ImportedRuns", where: str) -> Iterator[str]:
    cases = imported.cases
    for case in cases[:_CASES_LISTED]:
        runs = counted(len(case.runs), "run")
        yield f"Wrote {imported.suite}/{case.name}, with {runs}" if case.is_new else f"Added {runs} to {case.name}"
    if len(cases) > _CASES_LISTED:
        yield f"… and {counted(len(cases) - _CASES_LISTED, 'more case')}"
    counts = [
        counted(sum(case.is_new for case in cases), "new case"),
        f"{counted(sum(len(case.runs) for case in cases), 'run')} kept in {imported.folder}",
        *[f"{len(imported.already_kept):,} there already"] * bool(imported.already_kept),
        *[f"{len(imported.left_out):,} left out"] * bool(imported.left_out),
    ]
    yield from [""] * bool(cases)
    yield f"{', '.join(counts)}."
    if not all(case.has_graders for case in cases):
        yield "Read the runs and note what is wrong with them. Then add a file to each new case's graders/ folder."
    yield from (f"  skilljudge {command} {where}" for command in ("review", "replay") if cases)


def _starter(flags: Flags) -> int:
    from skilljudge.cli.json_output import print_json
    from skilljudge.cli.output import tell
    from skilljudge.reports.words import printable
    from skilljudge.workflows.init.starter import write_starter

    started = write_starter(flags["subject"], flags.get("skill"), flags.get("name"))
    for warning in started.warnings:
        tell(f"warning: {warning}")
    if flags.get("json"):
        print_json(started)
        return PASSED
    where = shlex.quote(str(flags["subject"]))
    steps = [f"audit {where}", f"calibrate {where}", f"run {where} --trust-plugin"]
    lines = [*(f"Wrote {file}" for file in started.files), "", "Put a real request in prompt.md, and then:"]
    print(printable("\n".join([*lines, *(f"  skilljudge {step}" for step in steps)])))
    return PASSED
