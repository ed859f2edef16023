"""The near misses and rewordings that `calibrate` kept, as runs to label."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from skilljudge.engine.tasks import GradingTask
from skilljudge.errors import LoadError
from skilljudge.parsing.disk import is_file
from skilljudge.parsing.load_log import LoadLog
from skilljudge.suites.case import Case
from skilljudge.suites.examples.row_labels import labels_path
from skilljudge.suites.examples.variations import KeptVariation, read_variations, variations_path
from skilljudge.wording import counted
from skilljudge.workflows.calibrate.graders_under_test import GraderUnderTest, find_graders
from skilljudge.workflows.calibrate.trials import trials_of
from skilljudge.workflows.review.entry import Entry, Home

_SOURCE = "A model's edit of an example. What it was meant to do is shown once you have labelled it."


def has_variations(cases: Iterable[Case]) -> bool:
    return any(True for case in cases for _ in _with_variations(case, (), []))


def variation_entries(homes: Iterable[Home], using: Sequence[Path], warnings: list[str]) -> list[Entry]:
    """One that cannot be shown is left out with a warning, since the runs can be reviewed without it."""
    entries = []
    for home in homes:
        for tested, labels in _with_variations(home, using, warnings):
            try:
                kept = [each for each in read_variations(labels) if each.grader == tested.grader.name]
            except LoadError as error:
                warnings.append(f"These near misses are left out. {error}")
                continue
            own = [entry for each in kept if (entry := _entry(each, home, tested, labels))]
            if unusable := len(kept) - len(own):
                why = "what they edit has gone, or lacks what the grader now reads"
                warnings.append(f"{variations_path(labels)}: {counted(unusable, 'edit')} left out, since {why}.")
            entries += own
    return entries


def _with_variations(home: Home, using: Sequence[Path], warnings: list[str]) -> Iterator[tuple[GraderUnderTest, Path]]:
    """Each grader that has a file of variations, with its file of labels."""
    if isinstance(home, Case):
        for grader in home.graders if home.origin.examples else ():
            if is_file(variations_path(labels := Path(home.origin.examples or "", f"{grader.name}.yaml"))):
                yield GraderUnderTest(home, grader, ()), labels
    elif is_file(variations_path(labels := labels_path(home))):
        try:
            yield from ((tested, labels) for tested in find_graders(labels, None, {"using": using}, LoadLog()))
        except LoadError as error:
            warnings.append(f"The near misses in {variations_path(labels)} are left out. {error}")


def _entry(kept: KeptVariation, home: Home, tested: GraderUnderTest, labels: Path) -> Entry | None:
    try:
        trials = trials_of(replace(tested, examples=[kept.as_example(labels)]), False, LoadLog())
    except (LoadError, ValidationError):
        return None
    if not trials:
        return None
    [trial] = trials
    task = GradingTask(trial.case_grader, replace(trial.run, id=kept.run_id, source=""))
    graders = {kept.grader: trial.grader}
    entry = Entry(tested.case.name, kept.run_id, "with", _SOURCE, home, graders, lambda: task, variation=kept)
    if kept.verdict and kept.grader_hash == trial.grader.fingerprint:
        entry.verdicts[kept.grader] = kept.verdict
    return entry
