"""What `review` prints: how far it came, or the notes."""

from typing import Literal

from skilljudge.engine.correction import UNREADABLE_LABELS
from skilljudge.engine.results.corrected import CorrectedRate, NotCounted
from skilljudge.errors import LoadError
from skilljudge.models import PathText, Record, SharedRecord, Text, optional
from skilljudge.suites.examples.stored_label import WHOLE_RUN
from skilljudge.workflows.review.answers import as_note
from skilljudge.workflows.review.corrected import correction_of
from skilljudge.workflows.review.review import Review
from skilljudge.workflows.review.views import Agreement, ListedNote


class Saved(Record):
    """What one sitting added or changed."""

    labels: int
    skips: int
    notes: int
    files: tuple[PathText, ...]


class ReviewSummary(SharedRecord):
    """A review when it ended. All but `saved` also counts earlier sittings."""

    schema_version: Literal[1] = 1
    kind: Literal["review"] = "review"
    sample: Text | None = optional()
    runs: int
    runs_done: int
    labelled: int
    skipped: int
    notes: int
    agreement: tuple[Agreement, ...]
    corrected: tuple[CorrectedRate, ...] | None = optional()
    labels_not_counted: dict[NotCounted, int] | None = optional()
    saved: Saved
    warnings: tuple[Text, ...]

    @classmethod
    def from_review(cls, review: Review) -> "ReviewSummary":
        session = review.session
        progress, saved = session.progress(), session.saved()
        notes = sum(each.grader is WHOLE_RUN and as_note(each) is not None for each in saved)
        labels = sum(each.grader is not WHOLE_RUN and each.label != "skip" for each in saved)
        files = tuple(sorted({str(each.path) for each in saved}))
        rates, not_counted, warnings = None, None, [*session.warnings]
        try:
            rates, not_counted = correction_of(review.material, review.options)
        except LoadError as error:
            warnings.append(f"{UNREADABLE_LABELS} {error}")
        return cls(
            corrected=rates or None,
            labels_not_counted=dict(sorted(not_counted.items())) if not_counted else None,
            sample=session.sample,
            runs=progress.runs,
            runs_done=progress.runs_done,
            labelled=progress.labelled,
            skipped=progress.skipped,
            notes=progress.notes,
            agreement=tuple(each for each in progress.agreement if each.compared),
            saved=Saved(labels=labels, skips=len(saved) - labels - notes, notes=notes, files=files),
            warnings=tuple(warnings),
        )


class NoteList(SharedRecord):
    """The notes of a suite, or of rows."""

    schema_version: Literal[1] = 1
    kind: Literal["notes"] = "notes"
    notes: tuple[ListedNote, ...]
