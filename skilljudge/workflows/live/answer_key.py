"""Telling a suite's graders, examples and results from what its agent may see."""

import os
from collections.abc import Iterable
from pathlib import Path

from skilljudge.graders.baseline import Baseline
from skilljudge.graders.rubric import Rubric
from skilljudge.reading.disk import is_file, upwards
from skilljudge.suites.plugin import EVALS
from skilljudge.suites.suite import Suite

CASE_FILES = ("prompt.md", "case.yaml")
_OF_A_CASE = (*CASE_FILES, "graders", "examples")


def is_case_folder(folder: Path | None) -> bool:
    return folder is not None and any(is_file(folder / name) for name in CASE_FILES)


class AnswerKey:
    """All that tells how a run will be graded. Paths are compared with links followed."""

    def __init__(self, suite: Suite, others: Iterable[Path] = ()) -> None:
        paths = [*others, *([suite.directory / "results"] if suite.directory else [])]
        for case in suite.cases:
            origin = case.origin
            paths += [place.path for place in (origin.prompt, *origin.graders.values()) if place]
            paths += [case.locate(Path(each.baseline_file)) for each in case.graders if isinstance(each, Baseline)]
            paths += [origin.examples] if origin.examples else []
            if origin.directory and any(isinstance(grader, Rubric) for grader in case.graders):
                paths += [folder / "rubrics" for folder in upwards(origin.directory)]
        self._paths = {os.path.realpath(path) for path in paths}
        self._suite = os.path.realpath(suite.directory) if suite.directory else None
        self._subject = suite.subject

    def in_suite(self, path: Path) -> bool:
        """For a path among the cases, where fixtures are to stay."""
        if os.path.realpath(path) in self._paths:
            return True
        if path.name not in _OF_A_CASE or not is_case_folder(path.parent):
            return False
        # Nothing inside a case is a case, so a fixture may have these names.
        above = (folder for folder in path.resolve().parents[1:] if self._suite and folder.is_relative_to(self._suite))
        return not any(map(is_case_folder, above))

    def in_subject(self, path: Path) -> bool:
        """For a path in the plugin or skill, where any suite goes whole."""
        real = os.path.realpath(path)
        is_a_skill = is_file(path / "SKILL.md")
        is_a_suite = (real == self._suite or path.name == EVALS) and not is_a_skill and path.is_dir()
        return is_a_suite or real in self._paths
