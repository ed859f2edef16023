"""Rewriting on the working part, and then one test on the held-out part. It knows nothing of graders or triggers."""

import difflib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from skilljudge.engine.job import Job
from skilljudge.engine.results.tuning import TuneResult, TuneRound, WorkingScore
from skilljudge.errors import GradingError
from skilljudge.judges.vote import CANNOT_TELL
from skilljudge.wording import counted, list_names
from skilljudge.workflows.tune.held_out import comparison_hash, conclude, reuse_warning, score_held_out
from skilljudge.workflows.tune.quoting import quoted_item
from skilljudge.workflows.tune.split import split_items
from skilljudge.workflows.tune.tunable import Item, Measurement, Tunable

Mistake = tuple[Item, Measurement]


class Feedback(NamedTuple):
    """All that the rewriting model learns from the loop. Only working items are ever put in it."""

    text: str
    """The best text so far."""
    mistakes: Sequence[Mistake]
    earlier: Sequence[TuneRound]
    broken: Sequence[Mistake]
    """What this text gets right, and the last rewrite of it got wrong."""


Rewriter = Callable[[Feedback], tuple[str, str] | None]
"""Gives a new text and its explanation, or None in a dry run. Raises GradingError."""


@dataclass(frozen=True)
class _Candidate:
    text: str
    measured: Sequence[Measurement]
    right: int
    round: int | None = None


class TuningLoop:
    """Making one does all that is free, and raises UsageError if there are too few items."""

    def __init__(self, tunable: Tunable) -> None:
        self.tunable, self.original = tunable, tunable.original
        self.split = split_items(tunable.items, self.original)
        conflicts = _conflicts(tunable.items)
        self.warnings = [*map(_conflict_warning, conflicts)]
        self._conflicting = {group[0].content for group in conflicts}
        self._rounds: list[TuneRound] = []
        self._found: dict[str, Any] = {}
        """The fields of the result that are known so far, which an error does not lose."""

    def run(self, rewrite: Rewriter, rounds: int, job: Job) -> TuneResult:
        """Tune the text. The job is the one that pays for the rewrites and the measurements."""
        try:
            self._found |= self._estimate(rewrite, rounds) if job.settings.dry_run else self._tune(rewrite, rounds)
        except GradingError as error:
            self._found |= {"outcome": "error", "cause": error.cause, "explanation": error.message}
        original = self.original
        return TuneResult(
            about=original.about,
            target=original.target,
            name=original.name,
            case=original.case,
            path=str(original.path) if original.path else None,
            grader_path=str(original.grader_path) if original.grader_path not in (None, original.path) else None,
            file_hash=original.file_hash,
            before=original.text,
            rounds=tuple(self._rounds),
            dropped=sum(each.dropped is not None for each in self._rounds),
            judge=job.tally,
            warnings=tuple(dict.fromkeys([*self.tunable.warnings, *self.warnings, *job.usage.warnings])),
            **self._found,
        )

    def _tune(self, rewrite: Rewriter, rounds: int) -> dict[str, Any]:
        best = original = self._candidate(self.original.text)
        self._found["working"] = self._score(original)
        if not self._mistakes(original):
            apart = "" if original.right == len(self.split.working) else ", apart from labels that conflict"
            return _unchanged(f"The original gets every working example right{apart}, so there is nothing to fix.")
        self.split.save()
        broken: list[Mistake] = []
        while len(self._rounds) < rounds and (mistakes := self._mistakes(best)):
            proposal = rewrite(Feedback(best.text, mistakes, tuple(self._rounds), broken))
            assert proposal is not None
            if candidate := self._try(*proposal, original):
                if self._rounds[-1].dropped is None and self._is_better(candidate, best):
                    best = candidate
                wrong_already = {item for item, _ in self._mistakes(best)}
                broken = [mistake for mistake in self._mistakes(candidate) if mistake[0] not in wrong_already]
        if best.round is None:
            dropped = sum(each.dropped is not None for each in self._rounds)
            others = f" {dropped} of {counted(len(self._rounds), 'rewrite')} had to be dropped." if dropped else ""
            return _unchanged(f"No usable rewrite did better than the original on the working examples.{others}")
        self._record(best.round, chosen=True)
        return self._test_on_held_out(best.round)

    def _try(self, text: str, explanation: str, original: _Candidate) -> _Candidate | None:
        """Add a round for the rewrite, and measure it if it may be."""
        number = len(self._rounds)
        self._rounds.append(TuneRound(text=text, explanation=explanation))
        text = self._rounds[number].text
        if text.split() == self.original.text.split() or any(text == each.text for each in self._rounds[:number]):
            self._record(number, dropped="repeats", dropped_because="It repeats an earlier text.")
        elif problem := self.tunable.load_problem(text):
            self._record(number, dropped="does_not_load", dropped_because=f"It does not load: {problem}")
        elif not self._drop_if_it_quotes(number, self.split.working):
            candidate = self._candidate(text, number)
            self._record(number, working=self._score(candidate))
            if candidate.right > original.right:  # Any other loses anyway, so its controls are not paid for.
                self._drop_if_lenient(number, self.split.working, original.measured, candidate.measured)
            return candidate
        return None

    def _test_on_held_out(self, number: int) -> dict[str, Any]:
        """These examples can only reject the winner. Trying the runner-up next would make them part of the choice."""
        items, text = self.split.held_out, self._rounds[number].text
        if not self._drop_if_it_quotes(number, items):
            before, after = self._measure(self.original.text, items), self._measure(text, items)
            comparison = comparison_hash(self.original.text, text)
            self.split.save(comparison)
            self.warnings += reuse_warning(self.split, comparison)
            self._found["held_out"], gains = score_held_out(self.split, before, after)
            if not self._drop_if_lenient(number, items, before, after):
                return conclude(text, self._found["held_out"], gains, len(self.tunable.items))
        return _unchanged(f"The best rewrite is not offered. {self._rounds[number].dropped_because}")

    def _drop_if_it_quotes(self, number: int, items: Sequence[Item]) -> bool:
        allowed = f"{self.original.text}\n{self.original.context}"
        if item := quoted_item(self._rounds[number].text, allowed, items):
            self._record(number, dropped="quotes_examples", dropped_because=f"It quotes the example {_name(item)}.")
        return item is not None

    def _drop_if_lenient(
        self, number: int, items: Sequence[Item], before: Sequence[Measurement], after: Sequence[Measurement]
    ) -> bool:
        """Drop a rewrite that newly passes a bad item or one of these items' controls, and does so when asked again."""
        text = self._rounds[number].text
        newly_passed = [
            item
            for item, old, new in zip(items, before, after, strict=True)
            if item.label == "fail" and new.outcome == "pass" and old.outcome != "pass"
        ]
        confirmed = self._passed(text, newly_passed, fresh=True)
        kind = "the known-bad example" if confirmed else "the control"
        if not confirmed:
            passed = self._passed(text, self.tunable.controls(items))
            passed_before = self._passed(self.original.text, passed)
            confirmed = self._passed(text, [each for each in passed if each not in passed_before], fresh=True)
        if confirmed:
            because = f"It passes {kind} {_name(confirmed[0])}, which the original fails. A second try confirmed it."
            self._record(number, dropped="passes_bad_example", dropped_because=because)
        return bool(confirmed)

    def _estimate(self, rewrite: Rewriter, rounds: int) -> dict[str, Any]:
        """Count the calls of every round and of the final test, with the original in place of each rewrite."""
        working, held_out, text = self.split.working, self.split.held_out, self.original.text
        unknown = Measurement("skipped")
        self.tunable.measure(text, [*working, *held_out])
        for number in range(1, rounds + 1):
            rewrite(Feedback(f"{text} ({number})", [(item, unknown) for item in working], (), ()))
            self.tunable.measure(text, [*working, *self.tunable.controls(working)], fresh=True)
        self.tunable.measure(text, [*held_out, *self.tunable.controls(held_out)], fresh=True)
        return {
            "outcome": "skipped",
            "explanation": f"A dry run: up to {counted(rounds, 'round')} on {len(working)} working examples, "
            f"and then one test on {len(held_out)} held-out examples.",
        }

    def _measure(self, text: str, items: Sequence[Item], *, fresh: bool = False) -> list[Measurement]:
        """Raises GradingError for an outage. A judge that says that it cannot tell has answered, though wrongly."""
        measured = self.tunable.measure(text, items, fresh=fresh) if items else []
        failed = [
            (item, each)
            for item, each in zip(items, measured, strict=True)
            if each.outcome not in ("pass", "fail") and each.cause != CANNOT_TELL
        ]
        if failed:
            item, first = failed[0]
            raise GradingError(
                first.cause or "not_measured",
                f"{len(failed)} of {counted(len(items), 'example')} could not be measured, so nothing is known "
                f"of a better text. The first is {_name(item)}: {first.explanation}",
            )
        return measured

    def _passed(self, text: str, items: Sequence[Item], *, fresh: bool = False) -> list[Item]:
        measured = self._measure(text, items, fresh=fresh)
        return [item for item, each in zip(items, measured, strict=True) if each.outcome == "pass"]

    def _candidate(self, text: str, number: int | None = None) -> _Candidate:
        measured = self._measure(text, self.split.working)
        right = sum(each.outcome == item.label for item, each in zip(self.split.working, measured, strict=True))
        return _Candidate(text, measured, right, number)

    def _mistakes(self, candidate: _Candidate) -> list[Mistake]:
        """Those that a rewrite could fix."""
        pairs = zip(self.split.working, candidate.measured, strict=True)
        return [(i, each) for i, each in pairs if each.outcome != i.label and i.content not in self._conflicting]

    def _is_better(self, candidate: _Candidate, best: _Candidate) -> bool:
        if candidate.right != best.right:
            return candidate.right > best.right
        return _edit_size(self.original.text, candidate.text) < _edit_size(self.original.text, best.text)

    def _score(self, candidate: _Candidate) -> WorkingScore:
        return WorkingScore(right=candidate.right, total=len(self.split.working))

    def _record(self, number: int, **fields: object) -> None:
        self._rounds[number] = self._rounds[number].model_copy(update=fields)


def _unchanged(explanation: str) -> dict[str, Any]:
    return {"outcome": "unchanged", "explanation": explanation}


def _edit_size(before: str, after: str) -> int:
    """The characters in the words that were removed or added."""
    old, new = before.split(), after.split()
    edits = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return sum(len(word) for kind, a, b, c, d in edits if kind != "equal" for word in (*old[a:b], *new[c:d]))


def _conflicts(items: Sequence[Item]) -> list[list[Item]]:
    alike = defaultdict(list)
    for item in items:
        alike[item.content].append(item)
    return [group for group in alike.values() if len({item.label for item in group}) > 1]


def _conflict_warning(group: Sequence[Item]) -> str:
    names = list_names([f"{_name(item)} (`{item.label}`)" for item in group])
    return f"These labels conflict, because the examples are the same: {names}. No rewrite can agree with them all."


def _name(item: Item) -> str:
    return item.source or item.id
