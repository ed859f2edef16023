"""Listing the labels and notes of a suite, or of rows."""

from pathlib import Path

from skilljudge.suites.case import Case
from skilljudge.suites.examples.files import example_files
from skilljudge.suites.examples.label_files import LabelFile, RowLabelFile, TableLabelFile, YamlLabelFile
from skilljudge.suites.examples.row_labels import labels_path
from skilljudge.suites.examples.stored_label import WHOLE_RUN, StoredLabel
from skilljudge.suites.suite import Suite


def list_labels(source: Suite | Case | Path) -> list[StoredLabel]:
    """Every label, skip and note of a suite, a case, or a path that `grade` takes. Raises LoadError.

    To match them to runs, compare `run_hash` with `identity.run_hash(run)` or, for a row, with `RowIndex.at(source)`.
    """
    files = LabelFiles()
    if isinstance(source, Path):
        return files.of_rows(source).read()
    cases = source.cases if isinstance(source, Suite) else [source]
    return [each for case in cases for each in files.labels_of(case)]


def notes_path(examples: Path) -> Path:
    """In a subfolder, where it is taken for no grader's examples."""
    return examples / "notes" / "notes.yaml"


class LabelFiles:
    """Finds files of labels, and keeps each open so that it need not be parsed again."""

    def __init__(self) -> None:
        self._open: dict[Path, LabelFile] = {}

    def at(self, path: Path) -> LabelFile:
        """The file that a label was read from."""
        return self._open[path]

    def of_rows(self, rows: Path) -> LabelFile:
        path = labels_path(rows)
        return self._open.setdefault(path, RowLabelFile(path))

    def of_case(self, case: Case, grader: str | None, path: Path) -> LabelFile:
        kind = YamlLabelFile if path.suffix.lower() in (".yaml", ".yml") else TableLabelFile
        return self._open.setdefault(path, kind(path, case.name, grader))

    def of_grader(self, case: Case, grader: str | None) -> list[LabelFile]:
        if (folder := case.origin.examples) is None:
            return []
        paths = [notes_path(folder)] if grader is WHOLE_RUN else example_files(folder).get(grader, [])
        return [self.of_case(case, grader, path) for path in paths]

    def labels_of(self, case: Case) -> list[StoredLabel]:
        if case.origin.examples is None or not case.origin.examples.is_dir():
            return []
        names = [*(grader.name for grader in case.graders), WHOLE_RUN]
        return [each for name in names for file in self.of_grader(case, name) for each in file.read()]
