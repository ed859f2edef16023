"""The stored labels of a review's runs, and their notes, which are stored as labels with no grader."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from skilljudge.runs.run import Run
from skilljudge.runs.transcript import Transcript
from skilljudge.suites.case import Case
from skilljudge.suites.examples.stored_label import WHOLE_RUN, Answer, StoredLabel
from skilljudge.workflows.label.store import LabelStore, RunLabels
from skilljudge.workflows.review.entry import Entry, Home, MissingRunError, home_key
from skilljudge.workflows.review.views import ListedNote, Mark, RunNote

_NO_SUITE = Case(name="rows", graders=())
LABEL_OF_MARK: dict[Mark | None, Answer] = {"good": "pass", "bad": "fail", None: "skip"}
_MARK_OF_LABEL = {label: mark for mark, label in LABEL_OF_MARK.items()}


class Answers:
    """Knows which labels are of which entry, so that counting them reads no run.

    Making one reads only the runs that may have a label. Raises LoadError for a mistake in a file of labels.
    """

    def __init__(self, homes: Iterable[Home], entries: Iterable[Entry], columns: Mapping[str, str] | None) -> None:
        self._homes, self._suite_store = [*homes], LabelStore()
        self._row_stores = {home: LabelStore(home, columns) for home in self._homes if isinstance(home, Path)}
        self.by_entry: dict[Entry, dict[str | None, StoredLabel]] = {}
        """For each entry that has any, its labels by grader, and its note under WHOLE_RUN."""
        self._sides: defaultdict[tuple[object, str | None], set[str]] = defaultdict(set)
        by_home: defaultdict[object, list[Entry]] = defaultdict(list)
        for entry in entries:
            by_home[home_key(entry.home)].append(entry)
        for home in self._homes:
            self._match(home, by_home[home_key(home)])

    def _match(self, home: Home, entries: list[Entry]) -> None:
        by_hash: defaultdict[str | None, dict[str | None, StoredLabel]] = defaultdict(dict)
        run_ids = set()
        for label in self._stored(home):
            self._sides[home_key(home), label.grader].add(label.label)
            by_hash[label.run_hash].setdefault(label.grader, label)
            run_ids |= {label.run_id} if label.run_hash else set()
        real_runs = (entry for entry in entries if not (entry.problem or entry.variation))
        if isinstance(home, Path) and (first := next(real_runs, None)):
            self.handle(first, _run_or_none(first))  # Reads the rows now, before an edit can move their lines.
        for entry in entries:
            may_have_one = entry.run_id in run_ids or None in run_ids  # A row's hash has no id.
            if may_have_one and (found := by_hash.get(self.handle(entry, _run_or_none(entry)).run_hash)):
                self.by_entry[entry] = found

    def labels_held(self, entry: Entry, grader: str) -> set[str]:
        """The labels that the grader had examples with when the review began."""
        return self._sides[home_key(entry.home), grader]

    def handle(self, entry: Entry, run: Run | None) -> RunLabels:
        """A run that has gone is known by its names, which is enough to record that it was skipped."""
        gone = Run(Transcript.broken("gone"), entry.run_id, entry.arm, case=entry.case_name)
        case = entry.home if isinstance(entry.home, Case) else _NO_SUITE
        return self._store(entry.home).for_run(case, replace(run, id=entry.run_id) if run else gone, entry.variation)

    def refresh(self, entry: Entry, run: Run | None) -> None:
        """Read the entry's labels again, since another program or an editor may have changed them."""
        stored = self._stored(entry.home)
        run_hash = self.handle(entry, run).run_hash if stored else None
        if own := {label.grader: label for label in reversed(stored) if label.run_hash == run_hash}:
            self.by_entry[entry] = own
        else:
            self.by_entry.pop(entry, None)

    def of(self, entry: Entry, grader: str | None) -> StoredLabel | None:
        return self.by_entry.get(entry, {}).get(grader)

    def notes(self, places: Mapping[Entry, int]) -> list[ListedNote]:
        """Every note, by case. `places` has the index of each entry that is in the review."""
        noted = ((entry, own.get(WHOLE_RUN)) for entry, own in self.by_entry.items())
        entries = {(note.path, note.run_hash): entry for entry, note in noted if note}
        listed = []
        for stored in chain.from_iterable(map(self._stored, self._homes)):
            if stored.grader is WHOLE_RUN and (note := as_note(stored)):
                entry = entries.get((stored.path, stored.run_hash))
                named = stored.case or stored.fields.get("case") or stored.fields.get("id")
                case = entry.case_name if entry else str(named or f"{stored.path.name}:{stored.line}")
                run = entry.run_id if entry else stored.run_id or str(stored.fields.get("id") or 1)
                index = places.get(entry) if entry else None
                listed.append(ListedNote(case=case, run=run, mark=note.mark, text=note.text, index=index))
        return sorted(listed, key=lambda note: note.case)

    def _store(self, home: Home) -> LabelStore:
        return self._row_stores[home] if isinstance(home, Path) else self._suite_store

    def _stored(self, home: Home) -> list[StoredLabel]:
        return self._store(home).stored(home if isinstance(home, Case) else None)


def remove(labels: RunLabels, label: StoredLabel) -> Callable[[], object]:
    """Remove a label, and return what puts it back."""
    labels.remove(label.grader)
    return partial(
        labels.set,
        label.grader,
        label.label,
        why=label.why,
        by=label.labelled_by,
        changed_after_verdict=label.changed_after_verdict,
        sample=label.random_sample,
        replace=False,
    )


def _run_or_none(entry: Entry) -> Run | None:
    try:
        return entry.load()
    except MissingRunError:
        return None


def as_note(stored: StoredLabel) -> RunNote | None:
    """None for a run that was only skipped."""
    mark = _MARK_OF_LABEL[stored.label]
    return RunNote(mark, stored.why or "") if mark or stored.why else None
