"""Finding the graders to calibrate, and the examples of each."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from skilljudge.errors import LoadError, Problem, UsageError
from skilljudge.files import StrPath
from skilljudge.graders.base import Grader
from skilljudge.graders.judged.base import JudgedGrader
from skilljudge.graders.judged.llm import Llm
from skilljudge.graders.judged.rubric_files import shipped_rubrics
from skilljudge.graders.verdict import Verdict
from skilljudge.parsing.disk import is_file, self_and_parents
from skilljudge.parsing.load_log import LoadLog
from skilljudge.parsing.validation import suggestion
from skilljudge.runs.run import Run
from skilljudge.runs.storage.layouts import LABELS_ENDING, holds_labels
from skilljudge.suites.case import Case
from skilljudge.suites.examples.example import Example
from skilljudge.suites.examples.files import example_files, is_examples_file, read_examples, unread_files
from skilljudge.suites.examples.label_files import RowLabelFile
from skilljudge.suites.examples.row_example import RowExample
from skilljudge.suites.examples.row_labels import labels_path
from skilljudge.suites.formats.rubric_cases import rubric_case, rubrics_in
from skilljudge.suites.loading import load_suite
from skilljudge.suites.names import is_case_folder
from skilljudge.suites.suite import Suite
from skilljudge.wording import counted, list_names, option
from skilljudge.workflows.grade.graders import Graders, shared_case

Calibrated = Suite | Case | Grader | Callable[[Run], bool | Verdict] | StrPath
_ExamplesOfOne = StrPath | Example | Iterable[Example]
Examples = _ExamplesOfOne | Mapping[str, _ExamplesOfOne]

ROW_CRITERION = "(each example's own criterion)"
_OWN_CRITERIA = re.compile(r"criteria(-\d+)?")
"""The names that `grade` gives to the rubric in each row's `criteria`."""


@dataclass(frozen=True)
class GraderUnderTest:
    """One grader, its case, and its examples."""

    case: Case
    grader: Grader
    examples: Sequence[Example]
    subject: Path | None = None
    """The plugin or skill that its suite tests."""

    @property
    def replaces_its_criteria(self) -> bool:
        """Whether the grader has criteria of its own, and no example is judged by them."""
        has_own = not uses_row_criteria(self.grader)
        return has_own and bool(self.examples) and all(example.criterion for example in self.examples)


def find_graders(
    what: Calibrated, examples: Examples | None, options: Mapping[str, Any], log: LoadLog
) -> list[GraderUnderTest]:
    """The graders that the options select, each with its examples. Problems in the examples are added to `log`."""
    graders, using = options.get("graders", ()), options.get("using", ())
    if labels := _labels_of_rows(what, examples, using):
        what, examples = _graders_of_rows(labels, using, log)
        examples = {name: own for name, own in examples.items() if _is_selected(name, graders)}
    if isinstance(what, str | os.PathLike) and is_file(Path(what)) and _holds_examples(Path(what)):
        if examples is not None:
            raise UsageError(f"{what} holds examples too. Name the suite or grader that the examples are for.")
        examples = Path(what)
        what = Case(name=examples.stem, graders=[Llm(name="criterion", criteria=ROW_CRITERION)])
    suite, only = _suite_of(what)
    log.warnings += suite.warnings
    chosen = suite.select(options.get("cases", ()), options.get("tags", ())).cases
    if chosen and not any(case.graders for case in chosen):
        fix = "Add a file to a case's `graders/` folder, and label its runs with `skilljudge review`."
        log.warn(suite.directory or Path(), "There is no grader to check yet.", fix)
    available = [(case, grader) for case in chosen for grader in case.graders if only in (None, grader.name)]
    pairs = [(case, grader) for case, grader in available if _is_selected(grader.name or "", graders)]
    names = [grader.name or "" for _, grader in available]
    for glob in graders:
        if not any(fnmatchcase(name, glob) for name in names):
            raise UsageError(f"No grader matches {glob}. There are: {list_names([*dict.fromkeys(names)], 20)}.")
    if examples is not None:
        return _with_given_examples(pairs, examples, log)
    files = {id(case): _example_files_of(case, log) for case in chosen}
    found = []
    for case, grader in pairs:
        own = [each for path in files[id(case)].get(grader.name or "", ()) for each in read_examples(path, log)]
        found.append(GraderUnderTest(case, grader, own, suite.subject))
    return found


def suite_path(what: Calibrated) -> Path | None:
    """What a result names as its suite."""
    return what.path if isinstance(what, Suite) else Path(what) if isinstance(what, str | os.PathLike) else None


def uses_row_criteria(grader: Grader) -> bool:
    """Whether it only stands for the criteria that each example brings."""
    return isinstance(grader, JudgedGrader) and grader.criteria == ROW_CRITERION


def _is_selected(grader: str, globs: Sequence[str]) -> bool:
    return not globs or any(fnmatchcase(grader, glob) for glob in globs)


def _labels_of_rows(what: Calibrated, examples: Examples | None, using: Graders) -> Path | None:
    """The labels file, if that or the rows beside it are what is calibrated."""
    path = Path(what) if isinstance(what, str | os.PathLike) else None
    if path is None or examples is not None:
        if using:
            raise UsageError(f"{option('using')} goes with the path of labelled rows, and with no other examples.")
        return None
    if holds_labels(path):
        return path
    if using and not path.exists():
        raise LoadError.at(path, "There is no such file or folder.", "Give the rows, or their labels file.")
    if using or (is_file(path) and is_examples_file(path) and holds_labels(labels_path(path)) and _has_no_labels(path)):
        return labels_path(path)
    return None


def _has_no_labels(path: Path) -> bool:
    """Rows with their own `label` and `criterion` are examples already, whatever lies beside them."""
    return not any(example.criterion for example in read_examples(path, LoadLog()))


def _graders_of_rows(path: Path, using: Graders, log: LoadLog) -> tuple[Case, Mapping[str, Sequence[Example]]]:
    """A case with the graders that were given, and one more if labels are for each row's own criteria."""
    case, examples = shared_case(using, log, with_places=True), _row_examples(path, log)
    graders = [*case.graders]
    unused = []
    for name in [name for name in examples if all(grader.name != name for grader in case.graders)]:
        if _OWN_CRITERIA.fullmatch(name) and any(example.row.rubric for example in examples[name]):
            graders.append(Llm(name=name, criteria=ROW_CRITERION))
        else:
            message = f"`{name}` has {counted(len(examples.pop(name)), 'label')} here, and is not checked."
            unused.append(Problem(str(path), None, message, f"Give it with {option('using')}."))
    if not graders:
        none = Problem(str(path), None, "This holds only notes and skips.", "Label some rows for a grader.")
        raise LoadError([*log.problems, *unused] or [none])
    log.warnings += unused
    name = path.name.removesuffix(LABELS_ENDING)
    return case.model_copy(update={"name": name or case.name, "graders": tuple(graders)}), examples


def _holds_examples(path: Path) -> bool:
    return is_examples_file(path) and path.name != "case.yaml" and not _owner_of(path)


def _owner_of(path: Path) -> Path | None:
    """The case or the rubric whose examples/ folder holds the file."""
    folder = path.absolute().parent
    if folder.name != "examples" or not is_examples_file(path):
        return None
    rubric = folder.parent / f"{path.stem}.md"
    return _case_above(path) or (rubric if is_file(rubric) else None)


def _case_above(path: Path) -> Path | None:
    """The case that a file in graders/, graders/extra/ or examples/ belongs to."""
    return next(filter(is_case_folder, self_and_parents(path.parent)[1:3]), None)


def _suite_of(what: Calibrated) -> tuple[Suite, str | None]:
    """The suite, and the one grader that was asked for, if one was."""
    if isinstance(what, Suite):
        if what.problems:
            raise LoadError(what.problems)
        return what, None
    if isinstance(what, Grader):
        what = Case(name=what.name or what.type, graders=[what])
    if isinstance(what, Case):
        return Suite([what]), None
    if callable(what):
        return Suite([Case(name=getattr(what, "__name__", "function"), graders=[what])]), None
    path = Path(what)
    if (owner := _owner_of(path)) and is_file(owner) and is_file(path):
        path = owner
    if not path.exists() and str(what) in shipped_rubrics():
        return Suite([rubric_case(shipped_rubrics()[str(what)])]), None
    if path.is_file() and path.name not in ("prompt.md", "case.yaml") and (folder := _case_above(path)):
        suite = load_suite(folder)
        places = suite.cases[0].origin.graders
        if path.suffix != ".md":
            return suite, path.stem
        if name := next((name for name, place in places.items() if place.path.samefile(path)), None):
            return suite, name
    if rubrics := rubrics_in(path):
        return Suite([rubric_case(file) for file in rubrics]), None
    return load_suite(path), None


def _example_files_of(case: Case, log: LoadLog) -> dict[str, list[Path]]:
    if case.origin.examples is None:
        return {}
    files = example_files(case.origin.examples)
    names = [grader.name or "" for grader in case.graders]
    for path in unread_files(case.origin.examples, names):
        log.warn(path, "These examples are not read.", "Save them as YAML, JSON Lines or CSV.")
    if not case.origin.shares_examples:
        for name in sorted(files.keys() - names):
            message = f"These are examples for `{name}`, and the case has no such grader."
            fix = suggestion(name, names) or "Name the file after its grader, and keep transcripts in a subfolder."
            log.problems.append(Problem(str(files[name][0]), 1, message, fix))
    return files


def _with_given_examples(pairs: list[tuple[Case, Grader]], examples: Examples, log: LoadLog) -> list[GraderUnderTest]:
    if isinstance(examples, str | os.PathLike) and holds_labels(Path(examples)):
        by_name: Mapping[str, Sequence[Example]] = _row_examples(Path(examples), log)
    elif isinstance(examples, Mapping):
        if unknown := examples.keys() - {grader.name for _, grader in pairs}:
            raise UsageError(f"There are examples for {min(unknown)!r}, and no such grader.")
        by_name = {name: _as_example_list(given, log, name) for name, given in examples.items()}
    elif len(pairs) == 1:
        return [GraderUnderTest(*pairs[0], _as_example_list(examples, log))]
    else:
        fix = f"Choose with {option('cases')} and {option('graders')}."
        raise UsageError(f"The examples are for one grader, and there are {len(pairs)}. {fix}")
    return [GraderUnderTest(case, grader, by_name.get(grader.name or "", [])) for case, grader in pairs]


def _as_example_list(given: _ExamplesOfOne, log: LoadLog, grader: str = "") -> list[Example]:
    if isinstance(given, str | os.PathLike):
        if holds_labels(Path(given)):
            return [*_row_examples(Path(given), log).get(grader, ())]
        return read_examples(Path(given), log)
    examples = [given] if isinstance(given, Example) else list(given)
    if wrong_types := [type(item).__name__ for item in examples if not isinstance(item, Example)]:
        raise UsageError(f"Examples are a file or a list of Example, and this list holds a {wrong_types[0]}.")
    return examples


def _row_examples(path: Path, log: LoadLog) -> dict[str, list[RowExample]]:
    """The examples in the labels file of rows, by grader. Skips and notes are left out."""
    if not is_file(path):
        raise LoadError.at(path, "These rows have no labels yet.", "Label some with `skilljudge review`.")
    examples = defaultdict(list)
    for stored in RowLabelFile(path).read():
        if stored.grader is not None and stored.label != "skip":
            with log.collecting():
                examples[stored.grader].append(RowExample.from_label(stored))
    return dict(examples)
