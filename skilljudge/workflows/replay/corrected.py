"""The corrected pass rates of a suite's runs, from the labels in its cases' examples."""

from collections.abc import Sequence

from skilljudge.engine.correction import JudgedRun, correct, with_unreadable_labels
from skilljudge.engine.results.replay import CaseResult, ReplayResult
from skilljudge.engine.tasks import GradingTask
from skilljudge.errors import LoadError
from skilljudge.files import read_bytes
from skilljudge.suites.case import Case
from skilljudge.suites.examples.files import MAX_EXAMPLES_BYTES
from skilljudge.suites.examples.identity import run_hash
from skilljudge.suites.examples.labels import list_labels, notes_path
from skilljudge.suites.examples.stored_label import StoredLabel


def with_corrected_rates(
    result: ReplayResult, cases: Sequence[Case], tasks_by_case: Sequence[Sequence[GradingTask]]
) -> ReplayResult:
    """Only the runs whose id some label names are read again."""
    runs: list[JudgedRun] = []
    stored: list[StoredLabel] = []
    try:
        for case, graded, tasks in zip(cases, result.cases, tasks_by_case, strict=True):
            labels = _labels_of(case, graded)
            stored += labels
            by_hash: dict[str | None, list[StoredLabel]] = {}
            for label in labels:
                by_hash.setdefault(label.run_hash, []).append(label)
            ids = {label.run_id for label in labels}
            for task, run in zip(tasks, graded.runs, strict=True):
                if run.arm == "with":
                    own = run_hash(task.load_in_context()) if run.id in ids else ""
                    runs.append(JudgedRun.from_result(graded, run, by_hash.get(own, ())))
        return correct(runs, stored).added_to(result)
    except (LoadError, OSError) as error:
        return with_unreadable_labels(result, error)


def _labels_of(case: Case, graded: CaseResult) -> list[StoredLabel]:
    """Written examples are only mentioned for a judge's verdicts: nobody takes a pattern's tests for a sample."""
    judged = {grader.name for grader in case.graders if grader.asks_a_judge}
    verdicts = (verdict for run in graded.runs for verdict in run.verdicts)
    asked = judged and {each.grader for each in verdicts if each.grader in judged and each.outcome in ("pass", "fail")}
    if not asked and not _names_a_run(case):
        return []
    return [label for label in list_labels(case) if label.run_hash or label.grader in asked]


def _names_a_run(case: Case) -> bool:
    """Far quicker than parsing the examples."""
    folder = case.origin.examples
    files = [*folder.glob("*.*"), notes_path(folder)] if folder else []
    return any(b"run_hash" in read_bytes(file, MAX_EXAMPLES_BYTES) for file in files if file.is_file())
