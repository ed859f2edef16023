"""A review in progress: its items, and what each answer does. It knows nothing of HTTP."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain
from typing import Any, get_args

from skilljudge.errors import UsageError
from skilljudge.masking import MASKED_NOTICE
from skilljudge.runs.run import Run
from skilljudge.suites.examples.example import Label
from skilljudge.suites.examples.stored_label import WHOLE_RUN, Answer, StoredLabel
from skilljudge.workflows.review.answers import LABEL_OF_MARK, Answers, as_note, remove
from skilljudge.workflows.review.entry import Entry, MissingRunError, ending_problem
from skilljudge.workflows.review.order import Sample, most_useful_first
from skilljudge.workflows.review.questions import question_from_result, question_of
from skilljudge.workflows.review.verdicts import add_missing_verdicts, why_no_verdict
from skilljudge.workflows.review.views import (
    Agreement,
    GraderQuestion,
    ListedNote,
    Mark,
    ReviewItem,
    ReviewProgress,
)

_RUNS_KEPT = 8


@dataclass(eq=False)
class _Step:
    """One answer or note, and the calls that take it back."""

    index: int
    reverts: Sequence[Callable[[], object]]
    tab: str | None
    """The browser tab that it came from."""


class ReviewSession:
    """Any thread may call it. A bad argument raises UsageError, and a write that fails raises LoadError.

    Attributes:
        title: What is reviewed, such as the suite's path.
        sample: For a random sample, a description such as `30 of 2,000 runs, seed 0`.
        warnings: What the person should know. Answers may add to them.
    """

    def __init__(
        self,
        title: str,
        entries: Sequence[Entry],
        answers: Answers,
        sample: Sample | None,
        options: Mapping[str, Any],
        warnings: list[str],
    ) -> None:
        self.title, self.sample, self.warnings = title, str(sample) if sample else None, warnings
        self._answers, self._sample = answers, sample
        self._questions = sum(len(entry.graders) for entry in entries)
        self._options = {**options, "buy_votes": False, "progress": None}
        self._load = lru_cache(_RUNS_KEPT)(_load)
        self._lock = threading.RLock()
        self._steps: list[_Step] = []
        self._blind_answers: dict[tuple[Entry, str | None], Label] = {}
        """For each verdict that has been shown, the answer that was given before."""
        self._passed_over: set[tuple[Entry, str | None]] = set()
        """The skips, outside a sample, that are not stored because that would replace a model's label."""
        self._at_start = self._stored_now()
        self._add_verdicts([*answers.by_entry])
        self._reasons = self._in_order(entries)
        self._entries = [*self._reasons]
        self._places = {entry: index for index, entry in enumerate(self._entries)}

    def __len__(self) -> int:
        return len(self._entries)

    def item(self, index: int) -> ReviewItem:
        """The item at this place, from 0. Its run is read now."""
        with self._lock:
            entry, run, problem = self._open(index)
            if any(self._label(entry, name) for name in entry.graders):
                self._add_verdicts([entry])
            questions = tuple(self._question(entry, name, run) for name in entry.graders)
            is_labelled = all(question.answer in ("pass", "fail") for question in questions)
            note = self._answers.of(entry, WHOLE_RUN)
            return ReviewItem(
                index=index,
                case=entry.case_name,
                run_id=entry.run_id,
                arm=entry.arm,
                source=entry.source,
                prompt=run.prompt if run else entry.prompt,
                reference=run.reference if run else None,
                run=run,
                problem=problem,
                saved_reply=None if run else entry.saved_reply,
                questions=questions,
                note=note and as_note(note),
                is_done=self._is_done(entry),
                reason=self._reasons[entry] if is_labelled else None,
                variation=entry.variation if is_labelled else None,
            )

    def next_unanswered(self, after: int | None = None) -> int | None:
        """The first item that is not done, going on from `after` and round the end. None if all are done."""
        start = 0 if after is None else self._checked(after) + 1
        with self._lock:
            places = chain(range(start, len(self)), range(start))
            return next((index for index in places if not self._is_done(self._entries[index])), None)

    def answer(
        self, index: int, grader: str, answer: Answer, why: str | None = None, *, tab: str | None = None
    ) -> ReviewItem:
        """Save an answer, in place of any earlier one. To add a reason later, give the same answer again with it."""
        with self._lock:
            entry, run, problem = self._open(index)
            if grader not in entry.graders:
                raise UsageError(f"{entry.case_name} has no grader named {grader!r}.")
            if answer not in get_args(Answer):
                raise UsageError(f"An answer is pass, fail or skip, not {answer!r}.")
            if problem and answer != "skip":
                raise UsageError(f"{problem} It can only be skipped.")
            self._steps.append(_Step(index, [self._save(entry, run, grader, answer, why)], tab))
            return self.item(index)

    def skip(self, index: int, *, tab: str | None = None) -> ReviewItem:
        """Skip all that is unanswered about a run, as one step. For a case with no grader, that is its mark."""
        with self._lock:
            entry, run, _ = self._open(index)
            if unanswered := [name for name in _asked(entry) if not self._is_answered(entry, name)]:
                self._steps.append(_Step(index, reverts := [], tab))
                for name in unanswered:
                    reverts.append(self._save(entry, run, name, "skip", None))
            return self.item(index)

    def note(self, index: int, mark: Mark | None, text: str = "", *, tab: str | None = None) -> ReviewItem:
        """Save a mark and a note on the whole run, in place of any earlier ones. With neither, remove them."""
        with self._lock:
            entry, run, problem = self._open(index)
            if mark not in (*get_args(Mark), None):
                raise UsageError(f"A mark is good or bad, not {mark!r}.")
            if run is None:
                raise UsageError(f"{problem} A note is kept with a copy of its run, so it can only be skipped.")
            if mark or text.strip():
                revert = self._set(entry, run, WHOLE_RUN, LABEL_OF_MARK[mark], text.strip())
                self._steps.append(_Step(index, [revert], tab))
            elif note := self._answers.of(entry, WHOLE_RUN):
                self._steps.append(_Step(index, [remove(self._answers.handle(entry, run), note)], tab))
            return self.item(index)

    def undo(self, index: int | None = None, *, tab: str | None = None) -> int | None:
        """Take back the last answer or note of this tab, or its last on one item, and return its item's index.

        None if there is none.
        """
        with self._lock:
            own = (step for step in reversed(self._steps) if step.tab == tab)
            step = next((step for step in own if index in (None, step.index)), None)
            if step is None:
                return None
            index, reverts = step.index, step.reverts
            outcomes = [revert() for revert in reversed(reverts)]
            self._steps.remove(step)
            entry, _, _ = self._open(index)
            if False in outcomes:
                raise UsageError(f"The label of {entry.case_name} was changed elsewhere since, so it is left as it is.")
            return index

    def progress(self) -> ReviewProgress:
        """The counts and the agreement so far. It takes time for each answer, and none for the other runs."""
        with self._lock:
            touched = {*self._answers.by_entry, *(entry for entry, _ in self._passed_over)}
            pairs: defaultdict[str, Counter[tuple[str, str | None]]] = defaultdict(Counter)
            disagreements = []
            labelled = skipped = notes = 0
            for entry in touched:
                note = self._answers.of(entry, WHOLE_RUN)
                notes += bool(note and as_note(note))
                for name in entry.graders:
                    if label := self._label(entry, name):
                        labelled += 1
                        pairs[name][label, entry.outcome(name)] += 1
                        if entry.outcome(name) not in (None, label):
                            disagreements.append((self._places[entry], name))
                    else:
                        skipped += self._is_answered(entry, name)
            return ReviewProgress(
                runs=len(self),
                runs_done=sum(map(self._is_done, touched)),
                questions=self._questions,
                labelled=labelled,
                skipped=skipped,
                notes=notes,
                agreement=tuple(_agreement(name, pairs[name]) for name in sorted(pairs)),
                disagreements=tuple(sorted(disagreements)),
            )

    def notes(self) -> list[ListedNote]:
        """Every note of the suite or the rows, by case."""
        with self._lock:
            return self._answers.notes(self._places)

    def saved(self) -> list[StoredLabel]:
        """The labels, skips and notes that have been added or changed since the review began."""
        with self._lock:
            before = self._at_start
            return [
                label._replace(label="skip") if self._is_passed_over(*key) else label
                for key, label in self._stored_now().items()
                if not label.is_undone and (key not in before or not before[key].says_the_same_as(label))
            ]

    def _in_order(self, entries: Sequence[Entry]) -> dict[Entry, str | None]:
        """A sample keeps its own order. Otherwise the runs of earlier sittings stand behind the person."""
        if self._sample:
            return dict.fromkeys(entries)
        begun = [entry for entry in entries if any(self._is_answered(entry, name) for name in _asked(entry))]
        behind: dict[Entry, str | None] = dict.fromkeys(sorted(begun, key=self._is_done, reverse=True))
        return behind | most_useful_first([each for each in entries if each not in behind], self._answers.labels_held)

    def _stored_now(self) -> dict[tuple[Entry, str | None], StoredLabel]:
        return {(entry, name): label for entry, own in self._answers.by_entry.items() for name, label in own.items()}

    def _checked(self, index: int) -> int:
        if not 0 <= index < len(self):
            raise UsageError(f"There is no item {index}. They go from 0 to {len(self) - 1}.")
        return index

    def _open(self, index: int) -> tuple[Entry, Run | None, str | None]:
        """The entry, its run if that can be read, and why it cannot be labelled, if so."""
        entry = self._entries[self._checked(index)]
        run, problem = self._load(entry)
        self._answers.refresh(entry, run)
        for name in entry.graders:
            self._remember_if_shown(entry, name)
        return entry, run, problem

    def _remember_if_shown(self, entry: Entry, grader: str) -> None:
        """A label from an earlier sitting counts too, even one that this sample asks for again."""
        label = self._answers.of(entry, grader)
        if label and label.blind_label:
            self._blind_answers.setdefault((entry, grader), label.blind_label)
        elif label and label.label != "skip" and label.labelled_by != "model" and entry.has_a_hint(grader):
            self._blind_answers.setdefault((entry, grader), label.label)

    def _answer(self, entry: Entry, grader: str | None) -> StoredLabel | None:
        """A model's label is not the person's answer, and a sample needs labels that are marked as its own."""
        label = self._answers.of(entry, grader)
        if label is None or label.is_undone or label.labelled_by == "model":
            return None
        return None if self._sample and not any(map(self._sample.is_like, label.samples)) else label

    def _is_passed_over(self, entry: Entry, grader: str | None) -> bool:
        """Whether it was skipped, and kept a label that is not the person's answer."""
        label = self._answers.of(entry, grader)
        in_sample = bool(self._sample and label and self._sample.is_like(label.skipped_in_sample))
        return self._answer(entry, grader) is None and (in_sample or (entry, grader) in self._passed_over)

    def _label(self, entry: Entry, grader: str) -> str | None:
        answer = self._answer(entry, grader)
        return answer.label if answer and answer.label != "skip" else None

    def _is_answered(self, entry: Entry, grader: str | None) -> bool:
        return self._answer(entry, grader) is not None or self._is_passed_over(entry, grader)

    def _is_done(self, entry: Entry) -> bool:
        return all(self._is_answered(entry, name) for name in _asked(entry))

    def _question(self, entry: Entry, name: str, run: Run | None) -> GraderQuestion:
        grader, verdict = entry.graders[name], entry.verdicts.get(name)
        question = question_of(grader, run) if grader else question_from_result(name, verdict)
        if (answer := self._answer(entry, name)) is None:
            return replace(question, answer="skip") if self._is_passed_over(entry, name) else question
        question = replace(question, answer=answer.label, why=answer.why)
        if answer.label == "skip":
            return question
        self._remember_if_shown(entry, name)
        return replace(
            question,
            verdict=verdict if entry.outcome(name) else None,
            no_verdict=why_no_verdict(entry, name),
            changed_after_verdict=answer.changed_after_verdict,
        )

    def _save(
        self, entry: Entry, run: Run | None, grader: str | None, answer: Answer, why: str | None
    ) -> Callable[[], object]:
        stored = self._answers.of(entry, grader)
        hides_a_label = stored and stored.label != "skip" and self._answer(entry, grader) is None
        if answer != "skip" or not hides_a_label:
            return self._set(entry, run, grader, answer, why)
        if self._sample:
            labels = self._answers.handle(entry, run)
            return partial(labels.undo, labels.skip_in_sample(grader, self._sample.name))
        self._passed_over.add((entry, grader))
        return partial(self._passed_over.discard, (entry, grader))

    def _set(
        self, entry: Entry, run: Run | None, grader: str | None, answer: Answer, why: str | None
    ) -> Callable[[], object]:
        labels = self._answers.handle(entry, run)
        # A note beside the graders is optional, so the runs that get one are not a random sample.
        sample = self._sample.name if self._sample and grader in _asked(entry) else None
        changed, blind = self._follows_a_verdict(entry, grader, answer), self._blind_answers.get((entry, grader))
        change = labels.set(
            grader, answer, why=why, by="person", changed_after_verdict=changed, blind_label=blind, sample=sample
        )
        if change.is_masked:
            self._warn(MASKED_NOTICE)
        if (before := change.before) and before.run_hash is None and before.label != answer:
            self._warn(f"{before.path}:{before.line} had the same example under `{before.label}`. It was moved.")
        return lambda: labels.undo(change, self._blind_answers.get((entry, grader)))

    def _follows_a_verdict(self, entry: Entry, grader: str | None, answer: Answer) -> bool:
        if grader is not WHOLE_RUN:
            return self._blind_answers.get((entry, grader), answer) != answer
        note = self._answers.of(entry, WHOLE_RUN)
        is_new_mark = answer != "skip" and not (note and note.label == answer)
        return is_new_mark and any((entry, name) in self._blind_answers for name in entry.graders)

    def _add_verdicts(self, entries: Sequence[Entry]) -> None:
        for warning in add_missing_verdicts(entries, self._options).warnings:
            self._warn(warning)

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


def _asked(entry: Entry) -> Sequence[str | None]:
    return [*entry.graders] or [WHOLE_RUN]


def _load(entry: Entry) -> tuple[Run | None, str | None]:
    try:
        run = entry.load()
    except MissingRunError as error:
        return None, str(error)
    return run, ending_problem(entry.source, run.ending, run.transcript.ending_detail) or entry.problem


def _agreement(grader: str, pairs: Counter[tuple[str, str | None]]) -> Agreement:
    """`pairs` counts each label and verdict."""
    agreed = pairs["pass", "pass"] + pairs["fail", "fail"]
    return Agreement(grader, agreed, false_passes=pairs["fail", "pass"], false_fails=pairs["pass", "fail"])
