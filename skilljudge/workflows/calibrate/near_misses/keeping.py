"""Keeping variations beside the labels, where `review` finds them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from skilljudge.files import relative_path
from skilljudge.graders.judged.rubric_files import SHIPPED
from skilljudge.graders.verdict import Verdict
from skilljudge.suites.examples.example import folder_of
from skilljudge.suites.examples.row_example import RowExample
from skilljudge.suites.examples.variations import KeptVariation, keep_variations
from skilljudge.workflows.calibrate.graders_under_test import GraderUnderTest
from skilljudge.workflows.calibrate.near_misses.making import CheckedEdit


def labels_file_of(tested: GraderUnderTest) -> Path | None:
    """Where `review` would add an example for this grader. None if there is no such place."""
    first, folder, name = tested.examples[0], tested.case.origin.examples, tested.grader.name or ""
    if isinstance(first, RowExample) and first.place:
        return first.place.path
    if folder is None or Path(name).name != name or folder.resolve().is_relative_to(SHIPPED.resolve()):
        return None
    return folder / f"{name}.yaml"


def keep(labels: Path, accepted: Sequence[CheckedEdit], verdicts: Sequence[Verdict | None]) -> None:
    """Raises LoadError or OSError."""
    kept = [
        KeptVariation(
            **dict(each.variation),
            grader=each.trial.grader.name or "",
            example=_example_keys(each, labels.parent),
            grader_hash=each.trial.grader.fingerprint if verdict else None,
            verdict=verdict,
        )
        for each, verdict in zip(accepted, verdicts, strict=True)
    ]
    keep_variations(labels, kept)


def _example_keys(accepted: CheckedEdit, folder: Path) -> dict[str, Any]:
    """Text that is written out is replaced. A transcript stays as it is, and the edits go beside it."""
    source = accepted.trial.example
    keys = source.evidence
    if source.run:
        keys["run"] = relative_path(folder_of(source) / source.run, folder).as_posix()
    files = {path: text for path, text in accepted.texts.items() if path is not None}
    if "run" in keys or "messages" in keys or not files.keys() <= keys.get("files", {}).keys():
        return keys | {"edits": [edit.model_dump() for edit in accepted.variation.edits]}
    if files:
        keys["files"] |= files
    return keys | ({"reply": accepted.texts[None]} if None in accepted.texts else {})
