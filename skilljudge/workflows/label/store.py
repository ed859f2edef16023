"""Where `label` and `review` keep labels and notes. Each is on disk when the call returns.

store = LabelStore()                        # or LabelStore(rows=Path("replies.csv"), columns=result.columns)
labels = store.for_run(case, run)
change = labels.set("polite", "fail", why="curt", by="person", sample="30 of 200, seed 0")
labels.get("polite"), labels.undo(change), labels.remove("polite")
labels.set(WHOLE_RUN, "fail", why="It never ran the tests.")        # a note, with its mark
store.stored(case)
"""

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from skilljudge.errors import LoadError, UsageError
from skilljudge.graders.base import Grader
from skilljudge.locks import locked
from skilljudge.masking import holds_secret, mask
from skilljudge.models import without_surrogates
from skilljudge.runs.run import Run
from skilljudge.suites.case import Case
from skilljudge.suites.examples.example import UNFINISHED, Label, Labeller
from skilljudge.suites.examples.identity import RowIndex, run_hash
from skilljudge.suites.examples.label_files import ChangedMeanwhileError, LabelFile
from skilljudge.suites.examples.labels import LabelFiles, notes_path
from skilljudge.suites.examples.row_labels import labels_path
from skilljudge.suites.examples.stored_label import WHOLE_RUN as WHOLE_RUN, Answer, StoredLabel
from skilljudge.suites.examples.variations import KeptVariation
from skilljudge.wording import option
from skilljudge.workflows.label.evidence import (
    Evidence,
    discard_unused_copy,
    evidence_of_row,
    evidence_of_run,
    evidence_of_variation,
)

_LOCK_WAIT_SECONDS = 120
_ATTEMPTS = 5
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class LabelChange:
    """What `set` did, and all that `undo` needs."""

    before: StoredLabel | None
    after: StoredLabel
    is_masked: bool = False
    """Whether a credential was masked in what was kept."""


class LabelStore:
    """The labels of a suite's cases or, with `rows`, of one input of `grade`. Threads may share it.

    Keep one for a whole session: it reads the files again for every call, but parses only what has changed.
    """

    def __init__(self, rows: Path | None = None, columns: Mapping[str, str] | None = None) -> None:
        self.rows = rows
        self.files = LabelFiles()
        self.row_index = RowIndex(columns)
        self.thread_lock = threading.RLock()

    def for_run(self, case: Case, run: Run, variation: KeptVariation | None = None) -> "RunLabels":
        """`run` needs the `id`, `arm` and `source` that grading gives it. For rows, `case` holds their graders.

        With `variation`, the run is a model's edit of an example, and its labels name that example.
        """
        return RunLabels(self, case, run, variation)

    def stored(self, case: Case | None = None) -> list[StoredLabel]:
        """Every label, skip and note of the case, or of the rows. Raises LoadError for a mistake in a file."""
        with self.thread_lock:
            if self.rows:
                return self.files.of_rows(self.rows).read()
            return self.files.labels_of(case) if case else []


class RunLabels:
    """The labels of one run. In each method, `grader` is a grader's name, or WHOLE_RUN for the note."""

    def __init__(self, store: LabelStore, case: Case, run: Run, variation: KeptVariation | None = None) -> None:
        self._store, self._case, self._run, self._variation = store, case, run, variation
        self._row = store.row_index.at(run.source) if store.rows and not variation else None

    @cached_property
    def run_hash(self) -> str:
        """What `StoredLabel.run_hash` is for this run."""
        if self._variation:
            return self._variation.run_hash
        return self._row.hash if self._row else run_hash(self._run)

    def get(self, grader: str | None) -> StoredLabel | None:
        """This run's label, or else an example that names no run and holds the same as this one."""
        with self._store.thread_lock:
            stored = self._stored(grader)
            if own := self._own(stored):
                return own
            if not (unowned := [each for each in stored if each.run_hash is None]):
                return None
            copies = any(str(each.fields.get("run")).startswith("saved/") for each in unowned)
            with contextlib.suppress(LoadError, UsageError), self._evidence(grader, may_copy=copies) as evidence:
                return evidence.find_in(unowned)
            return None  # It can be no example, so none holds the same.

    def set(
        self,
        grader: str | None,
        label: Answer,
        *,
        why: str | None = None,
        by: Labeller = "unknown",
        changed_after_verdict: bool = False,
        blind_label: Label | None = None,
        sample: str | None = None,
        replace: bool = True,
        share: bool = False,
    ) -> LabelChange:
        """Add the label, or replace the one that `get` finds.

        Args:
            grader: A grader's name, or WHOLE_RUN.
            label: `pass`, `fail` or `skip`. A skip is no example; on WHOLE_RUN it is a note without a mark.
            why: The reason, or the note. None keeps the one that is there while the label stays; "" removes it.
            by: Who gave it.
            changed_after_verdict: Whether it was given or changed once the verdict had been shown. It then stays so.
            blind_label: The label from before the verdict was shown. One that is already stored is kept.
            sample: The name of the random sample that the run was drawn in. None keeps the one that is there.
            replace: If False, the same label is left as it is, and another one raises LoadError.
            share: Also take another run's example for this run's, if it holds the same and is in no sample.

        Raises:
            UsageError: The run or the grader can have no example.
            LoadError: The run lacks what the grader reads, or the file has a mistake or cannot be edited safely.
        """
        facts = {
            "why": why and mask(without_surrogates(why)),
            "labelled_by": by,
            "changed_after_verdict": changed_after_verdict,
            "blind_label": blind_label,
            "random_sample": sample,
        }

        def write() -> LabelChange:
            stored = self._stored(grader)
            own = self._own(stored)
            is_needed = not (own and own.has_evidence) and (label != "skip" or (grader is WHOLE_RUN and bool(why)))
            with self._evidence(grader) if is_needed else contextlib.nullcontext(Evidence({})) as evidence:
                alike = (each for each in stored if each.run_hash is None or (share and not each.random_sample))
                before = own or evidence.find_in([*alike])
                is_masked = evidence.is_masked or holds_secret(why or "")
                if before and not replace and before.label != "skip":
                    if before.label != label:
                        fix = f"To change that, pass {option('replace', True)}."
                        message = f"This run is already labelled `{before.label}`."
                        raise LoadError.at(before.path, message, fix, before.line)
                    return LabelChange(before, before, is_masked)
                if before and before.label == label and not self._store.files.at(before.path).is_editable:
                    before = None  # A table has no place for the facts, so they go in an example of their own.
                fields = self._fields(before, label, evidence, facts)
                file = self._store.files.at(before.path) if before else self._file(grader)
                with evidence.kept_beside(file, fields):
                    return LabelChange(before, file.put(before, grader, label, fields), is_masked)

        return self._locked(grader, write)

    def remove(self, grader: str | None) -> StoredLabel | None:
        """Remove the label that `get` finds, with its copy of the run, and return it."""

        def write() -> StoredLabel | None:
            if found := self.get(grader):
                self._store.files.at(found.path).remove(found)
                discard_unused_copy(found)
            return found

        return self._locked(grader, write)

    def skip_in_sample(self, grader: str | None, sample: str) -> LabelChange:
        """Record that a sample's run was skipped, and keep the label that it has from outside the sample."""

        def write() -> LabelChange:
            if (own := self._own(self._stored(grader))) is None:
                raise UsageError("The label was removed meanwhile. Skip the run again.")
            fields = {**own.fields, "skipped_in_sample": sample}
            return LabelChange(own, self._store.files.at(own.path).put(own, grader, own.label, fields))

        return self._locked(grader, write)

    def undo(self, change: LabelChange, blind_label: Label | None = None) -> bool:
        """Put back what was there. False, and nothing changes, if somebody has changed the label since.

        A verdict that was shown cannot be unseen, so `blind_label`, the label from before that, stays on record.
        """
        before, after = change.before, change.after

        def write() -> bool:
            now = next((e for e in self._stored(after.grader) if e.says_the_same_as(after)), None)
            if now is None:
                return False
            file = self._store.files.at(now.path)
            if before:
                is_on_record = before.changed_after_verdict or (before.label == blind_label and _is_own_answer(before))
                blind = {"blind_label": blind_label} if blind_label and not is_on_record else {}
                file.put(now, now.grader, before.label, {**before.fields, **blind})
            elif blind_label:
                which = {key: now.fields[key] for key in ("random_sample", "run_hash") if key in now.fields}
                file.put(now, now.grader, "skip", {"blind_label": blind_label, **which})
            else:
                file.remove(now)
            discard_unused_copy(now)
            return True

        return self._locked(after.grader, write)

    def _fields(
        self, before: StoredLabel | None, label: Answer, evidence: Evidence, facts: Mapping[str, Any]
    ) -> dict[str, Any]:
        fields = dict(before.fields) if before else {}
        if not (before and before.has_evidence):
            fields = evidence.fields | fields
        if facts["why"] is not None or (before and before.label != label and before.grader is not WHOLE_RUN):
            fields["why"] = facts["why"]
        fields["labelled_by"] = None if facts["labelled_by"] == "unknown" else facts["labelled_by"]
        fields |= {key: facts[key] for key in ("changed_after_verdict", "random_sample") if facts[key]}
        if facts["random_sample"]:
            if fields.get("skipped_in_sample") == facts["random_sample"]:
                del fields["skipped_in_sample"]
            # A sample that lost the runs which a later one also drew would no longer be random.
            if before and (earlier := [name for name in before.samples if name != facts["random_sample"]]):
                fields["earlier_samples"] = earlier
        given = None if before and before.changed_after_verdict else facts["blind_label"]
        if blind := fields.pop("blind_label", None) or given:
            if blind != label:
                fields["changed_after_verdict"] = True
            if fields.get("changed_after_verdict") or facts["labelled_by"] == "model":
                fields["blind_label"] = blind
        fields["run_hash"] = fields.get("run_hash") or self.run_hash
        return {key: value for key, value in fields.items() if value or key not in facts}

    def _own(self, stored: list[StoredLabel]) -> StoredLabel | None:
        return next((each for each in stored if each.run_hash == self.run_hash), None) if stored else None

    def _stored(self, grader: str | None) -> list[StoredLabel]:
        if self._store.rows:
            return [each for each in self._file(grader).read() if each.grader == grader]
        return [each for file in self._store.files.of_grader(self._case, grader) for each in file.read()]

    def _file(self, grader: str | None) -> LabelFile:
        """Where a new label goes."""
        files = self._store.files
        if self._store.rows:
            return files.of_rows(self._store.rows)
        editable = (file for file in files.of_grader(self._case, grader) if file.is_editable)
        return next(editable, None) or files.of_case(self._case, grader, self._default_path(grader))

    def _default_path(self, grader: str | None) -> Path:
        if self._store.rows:
            return labels_path(self._store.rows)
        folder = self._case.origin.examples
        if folder is None:
            raise UsageError(f"{self._case.name} was not loaded from a file, so it has no place for labels.")
        if grader is WHOLE_RUN:
            return notes_path(folder)
        if Path(grader).name != grader:
            fix = "Give the grader a plain name."
            raise UsageError(f"{self._case.name} / {grader} has no place for a file of examples. {fix}")
        return folder / f"{grader}.yaml"

    def _locked(self, grader: str | None, write: Callable[[], _Result]) -> _Result:
        """An editor takes no lock, so a write that finds the file changed since it was read starts again."""
        path = self._default_path(grader)
        with self._store.thread_lock, locked(path, wait_seconds=_LOCK_WAIT_SECONDS):
            for _ in range(_ATTEMPTS):
                with contextlib.suppress(ChangedMeanwhileError):
                    return write()
        raise LoadError.at(path, "Another program keeps changing this file.", "Try again when it has stopped.")

    @contextlib.contextmanager
    def _evidence(self, grader: str | None, *, may_copy: bool = True) -> Iterator[Evidence]:
        run, path = self._run, self._default_path(grader)
        if grader is not WHOLE_RUN and run.ending in UNFINISHED:
            raise UsageError(f"{run.source} is {run.ending}, so it is no example of anything.")
        if self._variation:
            yield evidence_of_variation(self._variation, is_row=bool(self._store.rows), is_note=grader is WHOLE_RUN)
        elif self._row:
            yield evidence_of_row(self._row)
        else:
            folder = path.stem if self._store.rows else "saved"
            name = "run" if self._store.rows or grader is WHOLE_RUN else grader
            with evidence_of_run(run, self._case, self._grader(grader), f"{folder}/{name}", may_copy) as evidence:
                yield evidence

    def _grader(self, name: str | None) -> Grader | None:
        """None where the whole run is kept, whatever reads it."""
        if self._store.rows or name is WHOLE_RUN:
            return None
        if found := next((each for each in self._case.graders if each.name == name), None):
            return found
        raise UsageError(f"{self._case.name} has no grader named {name!r}.")


def _is_own_answer(label: StoredLabel) -> bool:
    """Whether a review takes it for the person's answer on its run, and so shows the verdict beside it."""
    return label.run_hash is not None and label.labelled_by != "model"
