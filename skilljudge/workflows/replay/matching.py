"""Deciding which case each saved run belongs to."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

from skilljudge.errors import UsageError
from skilljudge.runs.storage.layouts import find_runs
from skilljudge.runs.storage.saved import ARMS, SavedRun, folder_names
from skilljudge.suites.case import Case
from skilljudge.suites.names import slug
from skilljudge.suites.suite import Suite
from skilljudge.wording import counted, list_names, option


def match_runs(
    suite: Suite, selected: Sequence[Case], roots: Sequence[Path], warnings: list[str]
) -> list[list[SavedRun]]:
    """For each selected case, its runs under the roots."""
    index = _CaseIndex(suite)
    runs_of: dict[int, list[SavedRun]] = {id(case): [] for case in selected}
    seen: set[str] = set()
    for root in {root.resolve(): root for root in roots}.values():
        runs = find_runs(root, warnings)
        if len(roots) > 1:  # One root may lie inside another.
            runs = [run for run in runs if not run.trace or os.path.realpath(run.trace) not in seen]
            seen.update(os.path.realpath(run.trace) for run in runs)
        found = list(zip(runs, _cases_under(root, runs, index, selected), strict=True))
        for run, case in found:
            if case and id(case) in runs_of:
                runs_of[id(case)].append(run)
        strays = [name for run, case in found if not case and (name := _stray_name(run))]
        # The runs of a lone case's siblings are to be expected.
        if strays and (len(suite.cases) > 1 or not any(case for _, case in found)):
            names = list_names(list(dict.fromkeys(strays)))
            warnings.append(f"{counted(len(strays), 'run')} in {root} belong to no case of the suite: {names}.")
    return [_with_unique_ids(runs) for runs in runs_of.values()]


def _stray_name(run: SavedRun) -> str | None:
    """What to call a run of no case. A loose .json file is more likely a report than a run."""
    if run.case_name or run.folders:
        return run.case_name or run.folders[0]
    return None if run.trace.lower().endswith(".json") else Path(run.trace).name


def _cases_under(root: Path, runs: list[SavedRun], index: "_CaseIndex", selected: Sequence[Case]) -> list[Case | None]:
    """The case of each run. The root may itself be a case's folder, lie inside one, or be one transcript."""
    if len(selected) == 1 and not root.is_dir():
        return [index.case_of(run)[0] if run.case_name else selected[0] for run in runs]
    cases = _closest([index.case_of(run) for run in runs])
    around = index.case_around(folder_names(root if root.is_dir() else root.parent))
    none_inside = not any(cases)
    for number, run in enumerate(runs):
        if run.case_name or not (around or none_inside):
            continue
        is_loose = all(folder.isdigit() for folder in run.folders)
        if around and (is_loose or none_inside):
            cases[number] = around
        elif is_loose and len(selected) > 1:
            fix = f"Pass {option('cases', ['NAME'])}, or put it in a folder of that name."
            raise UsageError(f"Cannot tell which case {run.trace} is a run of. {fix}")
        elif is_loose and selected:
            cases[number] = selected[0]
    return cases


def _closest(matches: list[tuple[Case | None, tuple[str, ...]]]) -> list[Case | None]:
    """Where look-alike folders lead to one case, only those most like its own are its."""
    distinct = {(id(case), folders): case for case, folders in matches if case and folders}
    likeness = {key: _likeness(case, key[1]) for key, case in distinct.items()}
    best: Counter[int] = Counter()
    for (case_id, _), score in likeness.items():
        best[case_id] = max(best[case_id], score)
    outranked = {key for key, score in likeness.items() if score < best[key[0]]}
    return [None if (id(case), folders) in outranked else case for case, folders in matches]


def _likeness(case: Case, folders: tuple[str, ...]) -> int:
    own = folder_names(case.origin.directory) if case.origin.directory else ()
    shared = max(n for n in range(len(folders) + 1) if n == 0 or own[-n:] == folders[-n:])
    return shared or int(folders[-1] == case.name)


class _CaseIndex:
    def __init__(self, suite: Suite) -> None:
        self._by_name: defaultdict[str, list[Case]] = defaultdict(list)
        self._by_slug: defaultdict[str, list[Case]] = defaultdict(list)
        self._by_alias: defaultdict[str, list[Case]] = defaultdict(list)
        self._by_path: dict[tuple[str, ...], Case] = {}
        for case in suite.cases:
            self._by_name[normalize("NFC", case.name)].append(case)
            folder = case.origin.directory
            own_folder = folder if folder != suite.directory else None
            for name in {slug(case.name), slug(own_folder.name if own_folder else case.name)}:
                self._by_slug[name].append(case)
            for alias in set(map(_alias, case.origin.aliases)):
                self._by_alias[alias].append(case)
            if own_folder and suite.directory and own_folder.is_relative_to(suite.directory):
                self._by_path[own_folder.relative_to(suite.directory).parts] = case

    def case_of(self, run: SavedRun) -> tuple[Case | None, tuple[str, ...]]:
        """The run's case, and the folders down to the one that named it."""
        named = self._by_name.get(normalize("NFC", run.case_name or ""), [])  # macOS may decompose accents.
        if len(named) == 1:
            return named[0], ()
        if run.case_name and not named:
            return None, ()
        folders = run.folders
        for start in range(len(folders)):
            for end in range(len(folders), start + 1, -1):
                if case := self._by_path.get(folders[start:end]):
                    return case, folders[:end]
            is_a_run_number = 0 < start == len(folders) - 1 and folders[start].isdigit()
            if not is_a_run_number and (case := self._case_of_folder(folders[start])):
                return case, folders[: start + 1]
        return None, ()

    def case_around(self, names: tuple[str, ...]) -> Case | None:
        """The case whose folder these names end in, before any arm and run number."""
        ends = [names[:-1], names] if names[-1].isdigit() else [names]
        for folders in (end[:-1] if end[-1].lower() in ARMS else end for end in ends):
            paths = (self._by_path.get(folders[start:]) for start in range(len(folders) - 1))
            if case := next(filter(None, paths), None) or self._case_of_folder(folders[-1]):
                return case
        return None

    def _case_of_folder(self, folder: str) -> Case | None:
        candidates = self._by_name.get(folder) or self._by_slug.get(slug(folder)) or self._by_alias[_alias(folder)]
        return candidates[0] if len(candidates) == 1 else self._by_path.get((folder,))


def _alias(name: str) -> str:
    """`007` is the same as `7`."""
    return slug(name).lstrip("0")


def _with_unique_ids(runs: list[SavedRun]) -> list[SavedRun]:
    seen: Counter[tuple[str, str]] = Counter()
    unique = []
    for run in runs:
        seen[run.arm, run.id] += 1
        repeat = seen[run.arm, run.id]
        unique.append(run if repeat == 1 else run._replace(id=f"{run.id}~{repeat}"))
    return unique
