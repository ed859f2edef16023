"""What stops a suite from loading, or its runs from starting as they should."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from skilljudge.errors import Problem
from skilljudge.graders.baseline import Baseline
from skilljudge.graders.reads import targets_of
from skilljudge.process import run_program
from skilljudge.workflows.audit.examined import Examined, Fault
from skilljudge.workflows.audit.scope import Scope
from skilljudge.workflows.live.provenance import mock_folders

_FIXED_FIXTURE = re.compile(r"\{\{file:([^{}]+)\}\}")


def load_problem(scope: Scope) -> Iterator[Fault]:
    return (_of_problem(scope, problem) for problem in scope.problems)


def load_warnings(rule: str | None) -> Callable[[Scope], Iterator[Fault]]:
    """The rule for those of a loader's warnings that name it."""
    return lambda scope: (_of_problem(scope, warning) for warning in scope.warnings if warning.rule == rule)


def _of_problem(scope: Scope, problem: Problem) -> Fault:
    path = Path(problem.path)
    within = (e.case for e in scope.cases if e.is_native and e.case.origin.directory in (path, *path.parents))
    entered = (
        e.case
        for e in reversed(scope.cases)
        if (at := e.case.origin.entry) and at.path == path and at.line <= (problem.line or 0)
    )
    case = next(within, None) or next(entered, None)
    return Fault(
        case.name if case else None,
        problem.message,
        problem.fix or "Correct it.",
        scope.texts.of(path).cite(problem.line),
    )


def no_evals(scope: Scope) -> Iterator[Fault]:
    if not scope.size and not scope.problems:
        first = next(iter(scope.under_test), None)
        subject = scope.subject.cite(first) if first and scope.subject else None
        yield Fault(None, "There are no evals.", "Start with `skilljudge init`.", scope.cite_evals(), subject)


def missing_mock(examined: Examined) -> Iterator[Fault]:
    for grader in examined.case.graders:
        if "mock_calls" in targets_of(grader) and not examined.case.mocks:
            message = f"`{grader.name}` reads `mock_calls`, and the case has no mocks, so it can never pass."
            yield examined.fault(message, "Add `mocks/<server>/<tool>.md`.", examined.cite(grader, "target", "focus"))
    for folder in mock_folders(examined.case, examined.suite):
        for file in (examined.texts.of(path) for path in sorted(folder.glob("*/*.md"))):
            for found in _FIXED_FIXTURE.finditer(file.text):
                if not (file.path.parent / found[1].strip()).exists():
                    message = f"This mock answers with {found[1]}, which does not exist, so each call fails."
                    yield Fault(None, message, "Add the file, or correct its path.", file.cite_at(found.start()))


def ignored_fixture(scope: Scope) -> Iterator[Fault]:
    needed = {os.path.abspath(path): (examined, path) for examined in scope.cases for path in _needed_files(examined)}  # noqa: PTH100
    for name in _ignored_by_git(sorted(needed), scope.evals.where) if needed else ():
        if name in needed:
            examined, path = needed[name]
            message = "Git ignores this file, so the case cannot run in a fresh clone."
            yield examined.fault(message, f"Add it with `git add -f {path}`.", scope.texts.of(path).cite())


def _needed_files(examined: Examined) -> Iterator[Path]:
    case = examined.case
    script = examined.own_file(case.scaffold_script)
    baselines = [Path(grader.baseline_file) for grader in examined.graders(Baseline)]
    named = {case.locate(path) for path in (case.scaffold_script, case.history_file, *baselines) if path}
    folders = [*map(case.locate, case.add_dirs), *mock_folders(case, examined.suite)]
    yield from (path for path in named if path.is_file())
    yield from (file.path for file in examined.inputs.values())
    for path in (file.path for file in examined.fixtures):
        home = case.origin.directory
        is_copied = script and home and path.is_relative_to(home) and path.relative_to(home).parts[0] in script.text
        if is_copied or any(path.is_relative_to(folder) for folder in folders):
            yield path


def _ignored_by_git(paths: list[str], where: Path) -> list[str]:
    """None without git, or outside a repository. A file that is tracked is never ignored."""
    command = ["git", "-c", "core.fsmonitor=false", "check-ignore", "--stdin", "-z"]
    folder = where if where.is_dir() else where.parent
    with contextlib.suppress(OSError):
        # A suite that is ignored whole is a scratch copy, and no fixture of it is special.
        asked = b"".join(os.fsencode(path) + b"\0" for path in [str(folder.absolute()), *paths])
        ignored = [
            os.fsdecode(name)
            for name in run_program(command, cwd=folder, env=os.environ, timeout=20, stdin=asked).stdout.split(b"\0")
        ]
        return [] if str(folder.absolute()) in ignored else ignored
    return []


def trigger_table(scope: Scope) -> Iterator[Fault]:
    for each in (each for each in scope.trigger_sets if each.path.suffix.lower() != ".json"):
        for query in each.queries:
            columns, at = query.place.key_lines if query.place else {}, scope.cite_query(query, each)
            if "mode" in columns and query.should_trigger and not query.mode:
                yield Fault(query.name, "This TRIGGER row has no mode.", "Name the mode that it should get.", at)
            if query.mode and not query.should_trigger:
                yield Fault(query.name, f"This NO-TRIGGER row has the mode {query.mode}.", "Put a dash there.", at)
            if {"reason", "why"} & columns.keys() and not query.reason:
                yield Fault(query.name, "This row's reason is empty.", "Say why it should fire, or should not.", at)
