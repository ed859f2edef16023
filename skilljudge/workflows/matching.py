"""Deciding which case each saved run is an attempt at."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skilljudge.errors import UsageError
from skilljudge.graders.describe import counted, listing
from skilljudge.runs.layouts import find_runs
from skilljudge.runs.saved import SavedRun
from skilljudge.suites.case import Case
from skilljudge.suites.suite import Suite


def slug(name: str) -> str:
    """A case's name as a folder name."""
    return re.sub(r"[\W_]+", "-", name.casefold()).strip("-")[:80] or "case"


def match_runs(
    suite: Suite, selected: Sequence[Case], roots: Sequence[Path], warnings: list[str]
) -> list[list[SavedRun]]:
    """For each selected case, its runs under the roots."""
    index = _CaseIndex(suite)
    runs_of: dict[int, list[SavedRun]] = {id(case): [] for case in selected}
    for root in {root.resolve(): root for root in roots}.values():
        found = [(run, index.case_of(run)) for run in find_runs(root, warnings)]
        if not any(case for _, case in found):
            found = [(run, _case_from_outside(run, root, index, selected)) for run, _ in found]
        for run, case in found:
            if case and id(case) in runs_of:
                runs_of[id(case)].append(run)
        strays = [run.case_name or run.folders[0] for run, case in found if not case and (run.case_name or run.folders)]
        if strays and len(suite.cases) > 1:
            names = listing(list(dict.fromkeys(strays)))
            warnings.append(f"{counted(len(strays), 'run')} in {root} belong to no case of the suite: {names}.")
    return [_with_unique_ids(runs) for runs in runs_of.values()]


def _case_from_outside(run: SavedRun, root: Path, index: "_CaseIndex", selected: Sequence[Case]) -> Case | None:
    """For a root that is itself inside a case's folder, or is one transcript."""
    if run.case_name or not all(folder.isdigit() for folder in run.folders):
        return None
    if len(selected) == 1 and root.is_file():
        return selected[0]
    outer = [part for part in root.absolute().parts[-4:] if part not in ("with", "without")]
    if case := index.case_of(replace(run, folders=tuple(reversed(outer)))):
        return case
    if len(selected) > 1:
        raise UsageError(
            f"Cannot tell which case {run.trace} is a run of. Pass --case NAME, or put it in a folder of that name."
        )
    return selected[0] if selected else None


class _CaseIndex:
    def __init__(self, suite: Suite) -> None:
        self._by_name: defaultdict[str, list[Case]] = defaultdict(list)
        self._by_slug: defaultdict[str, list[Case]] = defaultdict(list)
        self._by_path: dict[tuple[str, ...], Case] = {}
        for case in suite.cases:
            self._by_name[case.name].append(case)
            folder = case.origin.directory
            own_folder = folder if folder != suite.directory else None
            for name in {slug(case.name), slug(own_folder.name if own_folder else case.name)}:
                self._by_slug[name].append(case)
            if own_folder and suite.directory and own_folder.is_relative_to(suite.directory):
                self._by_path[own_folder.relative_to(suite.directory).parts] = case

    def case_of(self, run: SavedRun) -> Case | None:
        named = self._by_name.get(run.case_name or "", [])
        if len(named) == 1:
            return named[0]
        if run.case_name and not named:
            return None
        folders = run.folders
        for start in range(len(folders)):
            for end in range(len(folders), start + 1, -1):
                if case := self._by_path.get(folders[start:end]):
                    return case
            if case := self._case_of_folder(folders[start]):
                return case
        return None

    def _case_of_folder(self, folder: str) -> Case | None:
        candidates = self._by_name.get(folder) or self._by_slug.get(slug(folder), [])
        return candidates[0] if len(candidates) == 1 else self._by_path.get((folder,))


def _with_unique_ids(runs: list[SavedRun]) -> list[SavedRun]:
    seen: Counter[tuple[str, str]] = Counter()
    unique = []
    for run in runs:
        seen[run.arm, run.id] += 1
        repeat = seen[run.arm, run.id]
        unique.append(run if repeat == 1 else replace(run, id=f"{run.id}~{repeat}"))
    return unique
