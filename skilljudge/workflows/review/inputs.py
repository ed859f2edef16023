"""Telling what a review was given: a suite and its runs, a result, or rows."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from skilljudge.engine.results.sources import file_of
from skilljudge.errors import LoadError, UsageError
from skilljudge.parsing.disk import is_file, is_folder
from skilljudge.runs.storage.layouts import newest_results
from skilljudge.suites.case import Case
from skilljudge.suites.formats.native.suite import NoNativeCase
from skilljudge.suites.formats.rubric_cases import rubric_case, rubrics_in
from skilljudge.suites.loading import read_suite
from skilljudge.suites.rows.columns import Columns
from skilljudge.suites.rows.files import holds_rows
from skilljudge.suites.rows.row import COLUMNS
from skilljudge.suites.suite import Suite
from skilljudge.wording import option
from skilljudge.workflows.review import from_rows, from_suite
from skilljudge.workflows.review.entry import Material
from skilljudge.workflows.review.from_variations import has_variations
from skilljudge.workflows.review.saved_result import SavedResult

_ROW_SUFFIXES = (".jsonl", ".ndjson")


def find_material(
    paths: Sequence[Path], graders: Sequence[Path], options: Mapping[str, Any], *, needs_runs: bool = True
) -> Material:
    """Raises LoadError or UsageError if the paths hold nothing to review."""
    first, *rest = paths
    results = {path: saved for path in paths if (saved := SavedResult.at(path))}
    others = [path for path in paths if path not in results]
    if len(results) > 1 or (results and len(others) > 1):
        raise UsageError("A result lists its own runs. Give one result, alone or after its suite.")
    says_rows = bool(graders or options.get("columns"))
    if saved := next(iter(results.values()), None):
        return _from_result(saved, others[0] if others else None, graders, says_rows, options)
    if not rest and not says_rows and (rubrics := _rubrics_with_variations(first)):
        return Material(str(first), [], [], [*rubrics], suite=first)
    is_rows = holds_rows(first, Columns(COLUMNS)) if is_file(first) else None
    if says_rows or is_rows:
        return from_rows.from_files(paths, graders, options)
    try:
        suite = _suite_at(first)
    except LoadError as error:
        if first.exists() and (folder := _suite_folder_above(first)) and (above := _suite_or_none(folder)):
            return from_suite.from_folders(above, folder, paths, options)
        if is_rows is False or first.suffix.lower() in _ROW_SUFFIXES or _is_a_folder_of_transcripts(first, error):
            return from_rows.from_files(paths, graders, options)
        raise
    if needs_runs and not rest and has_variations(suite.cases) and not _has_results(suite):
        needs_runs = False
    return from_suite.from_folders(suite, first, (rest or None) if needs_runs else {}, options)


def _rubrics_with_variations(path: Path) -> list[Case]:
    """A rubric outside any case has no runs, but it may have near misses."""
    is_theirs = is_folder((path.parent if is_file(path) else path) / "examples")
    cases = [rubric_case(file) for file in rubrics_in(path)] if is_theirs and path.name != "SKILL.md" else []
    return cases if has_variations(cases) else []


def _has_results(suite: Suite) -> bool:
    try:
        return bool(suite.directory and newest_results(suite.directory))
    except (LoadError, UsageError):
        return False


def _from_result(
    saved: SavedResult, given: Path | None, graders: Sequence[Path], says_rows: bool, options: Mapping[str, Any]
) -> Material:
    about = saved.result.about
    if says_rows or (about and about.inputs) or any(file_of(run.source) != run.source for _, run in saved.runs()):
        if given:
            raise UsageError(f"{saved.path} says where its rows are, so leave out {given}.")
        return from_rows.from_result(saved, graders, options)
    if given:
        return from_suite.from_result(_suite_at(given), given, saved, options)
    names = {case.name for case in saved.result.cases}
    for path in dict.fromkeys(_likely_suites(saved)):
        if (suite := _suite_or_none(path)) and not names.isdisjoint(case.name for case in suite.cases):
            return from_suite.from_result(suite, path, saved, options)
    raise UsageError(
        f"Labels are kept in a suite, and that of {saved.path} was not found. Give the suite before the result, "
        f"or {option('graders')} for a result of `grade`."
    )


def _likely_suites(saved: SavedResult) -> Iterator[Path]:
    """The suite that the result names. It may have moved since, and results of version 0.1 name none."""
    if (about := saved.result.about) and about.suite:
        yield Path(saved.locate(about.suite))
    source = next((saved.locate(run.source) for _, run in saved.runs() if run.source), "")
    yield from filter(None, map(_suite_folder_above, (Path(source), saved.path)))
    for folder in (saved.path.parent, Path()):
        yield from (folder / "evals", folder)


def _suite_folder_above(path: Path) -> Path | None:
    """The folder in whose results/ the path lies."""
    parents = path.parents if "results" in path.parts else path.resolve().parents
    return next((folder.parent for folder in parents if folder.name == "results"), None)


def _suite_at(path: Path) -> Suite:
    suite = read_suite(path)
    if suite.problems and not suite.cases:
        raise LoadError([*suite.warnings, *suite.problems])
    return suite


def _suite_or_none(path: Path) -> Suite | None:
    try:
        return _suite_at(path)
    except LoadError:
        return None


def _is_a_folder_of_transcripts(path: Path, error: LoadError) -> bool:
    """A suite whose cases do not load is not one, and nor is a plugin or a skill that has no cases yet."""
    if not is_folder(path) or not isinstance(error, NoNativeCase) or error.problems[1:]:
        return False
    return not any((path / name).exists() for name in ("SKILL.md", ".claude-plugin"))
