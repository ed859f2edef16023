"""Separating a suite's graders, examples and results from what its agent may see."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from skilljudge.graders.judged.baseline import Baseline
from skilljudge.graders.judged.rubric import Rubric
from skilljudge.graders.judged.rubric_files import find_rubric
from skilljudge.parsing.disk import is_file
from skilljudge.runs.storage.layouts import NATIVE_RESULT, TUNING_ENDING
from skilljudge.runs.storage.saved import RECORD_FILE
from skilljudge.suites.case import Case
from skilljudge.suites.names import CASE_FILES, is_case_folder
from skilljudge.suites.subject.plugin import EVALS, is_subject
from skilljudge.suites.suite import Suite

_CASE_PARTS = (*CASE_FILES, "graders", "examples")
_KINDS = rb"(replay|run|calibrate|triggers|compare|audit|tune)"
_REPORT_START = re.compile(
    rb'"schema_version": ?1,\s*"kind": ?"%s"|(\A## .+: |<title>.+: |<testsuite name=")skilljudge %s\b'
    % (_KINDS, _KINDS)
)
_USE = re.compile(r"""\buse["']?\s*:\s*["']?([^"'\r\n,}#]+)""")


def _holds_results(folder: Path) -> bool:
    """Whether an earlier job saved its runs there."""
    return folder.is_dir() and (is_file(folder / NATIVE_RESULT) or any(folder.glob(f"*/with/1/{RECORD_FILE}")))


def _is_a_report(path: Path) -> bool:
    """Whether it is one of our reports. A report quotes graders, and a new one is no change to the subject."""
    if path.suffix.lower() in (".json", ".html", ".md", ".xml") and is_file(path):
        with contextlib.suppress(OSError), path.open("rb") as file:
            return _REPORT_START.search(file.read(1024)) is not None
    return False


def _used_rubrics(cases: Iterable[Case]) -> Iterator[Path]:
    """The rubrics named by `use:`, which a loaded grader does not keep. An unused rubrics/ may be the skill's own."""
    places = (
        case.origin.graders.get(each.name or "") for case in cases for each in case.graders if isinstance(each, Rubric)
    )
    for file in filter(is_file, {place.path for place in places if place}):
        for name in _USE.findall(file.read_text(encoding="utf-8", errors="replace")):
            with contextlib.suppress(ValueError, OSError):
                found = find_rubric(name.strip(), file.parent)
                yield found.parent if found.parent.name == "rubrics" else found


class AnswerKey:
    """The files that reveal how a run will be graded. Paths are compared with links followed."""

    def __init__(self, suite: Suite, others: Iterable[Path] = ()) -> None:
        paths = list(others)
        if suite.directory:
            paths += [suite.directory / "results"]
            paths += [] if is_subject(suite.directory) else [suite.directory / "rubrics"]
        for case in suite.cases:
            origin = case.origin
            paths += [place.path for place in (origin.prompt, origin.entry, *origin.graders.values()) if place]
            paths += [case.locate(Path(each.baseline_file)) for each in case.graders if isinstance(each, Baseline)]
            paths += [origin.examples] if origin.examples else []
            paths += [place.path for places in origin.criteria.values() for place in places]
        self._paths = {os.path.realpath(path) for path in {*paths, *_used_rubrics(suite.cases)}}
        self._suite = os.path.realpath(suite.directory) if suite.directory else None

    def __contains__(self, path: Path) -> bool:
        """Whether the suite itself was read from there, or keeps its examples or results there."""
        return os.path.realpath(path) in self._paths

    def in_suite(self, path: Path) -> bool:
        """Whether to hide a path in the suite's folder. Fixtures are not hidden."""
        if path in self or _holds_results(path):
            return True
        if path.name not in _CASE_PARTS or not is_case_folder(path.parent):
            return False
        # Cases do not nest, so a file of this name inside another case is a fixture.
        above = (folder for folder in path.resolve().parents[1:] if self._suite and folder.is_relative_to(self._suite))
        return not any(map(is_case_folder, above))

    def in_subject(self, path: Path) -> bool:
        """Whether to hide a path in the plugin or skill. A suite there is hidden whole."""
        real = os.path.realpath(path)
        is_a_skill = is_file(path / "SKILL.md")
        is_a_suite = (real == self._suite or path.name == EVALS) and not is_a_skill and path.is_dir()
        is_our_output = _holds_results(path) or _is_a_report(path) or path.suffix == TUNING_ENDING
        return is_a_suite or real in self._paths or is_our_output
