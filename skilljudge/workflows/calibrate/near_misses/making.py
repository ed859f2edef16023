"""From a model's proposals to variations that can be graded. What is no small edit is dropped and counted."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from skilljudge.engine.results.calibration import DropReason
from skilljudge.errors import GradingError
from skilljudge.masking import mask
from skilljudge.runs.run import Run
from skilljudge.suites.examples.edits import TextEdit, edited_run
from skilljudge.suites.examples.example import Example
from skilljudge.suites.examples.variations import Variation
from skilljudge.workflows.calibrate.near_misses.edit_size import is_small
from skilljudge.workflows.calibrate.near_misses.prompt import Proposal, ProposedEdit, ProposedVersion
from skilljudge.workflows.calibrate.near_misses.sources import EditRequest, Texts
from skilljudge.workflows.calibrate.trials import Trial

_MOST_EDITS = 20


class CheckedEdit(NamedTuple):
    """A proposed version that proved to be a small edit, ready to grade."""

    variation: Variation
    trial: Trial
    """The source's, with the edited run."""
    texts: Texts
    """Those that were edited, as they are now."""


class _Dropped(Exception):
    def __init__(self, reason: DropReason) -> None:
        self.reason = reason


class ProposalChecker:
    """Checks the proposals for one grader."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        self.accepted: list[CheckedEdit] = []
        self.dropped: Counter[DropReason] = Counter()
        examples = [trial.example for trial in trials if not trial.control]
        self._labelled = {example.run_hash for example in examples}
        self._replies = {_with_reply(trial.example, trial.run.reply) for trial in trials if not trial.control}
        self._seen: set[str] = set()

    def add(self, request: EditRequest, proposal: Proposal) -> None:
        versions = proposal.versions[: request.count]
        self.dropped.update({"declined": request.count - len(versions)})
        for version in versions:
            try:
                self.accepted.append(self._checked(request, version))
            except _Dropped as dropped:
                self.dropped[dropped.reason] += 1

    def _checked(self, request: EditRequest, version: ProposedVersion) -> CheckedEdit:
        edits, source = _edits_of(version, request), request.source
        try:
            texts = _edited_texts(request.texts, edits)
            run = edited_run(source.run, edits)
            is_the_same = _seen_by_the_judge(request, run) == _seen_by_the_judge(request, source.run)
        except GradingError:
            raise _Dropped("does_not_fit") from None
        if is_the_same:
            raise _Dropped("no_change")
        if not is_small(edits, request.length) or not all(text.strip() for text in texts.values()):
            raise _Dropped("not_small")
        fingerprint = source.example.fingerprint
        content = json.dumps([fingerprint, sorted((path or "", text) for path, text in texts.items())])
        variation = Variation(
            id=hashlib.sha256(content.encode()).hexdigest()[:16],
            kind="near_miss" if request.breaks else "rewording",
            label=request.label,
            breaks=request.breaks.text if request.breaks else None,
            section=request.breaks.section if request.breaks else None,
            why=mask(version.explanation),
            edits=edits,
            variation_of=fingerprint,
        )
        is_written_out = [*texts] == [None] and _with_reply(source.example, run.reply) in self._replies
        if variation.run_hash in self._labelled or is_written_out:
            raise _Dropped("already_an_example")
        if variation.id in self._seen:
            raise _Dropped("repeats")
        self._seen.add(variation.id)
        return CheckedEdit(variation, replace(source, run=run), texts)


def stand_ins(request: EditRequest) -> Iterator[Trial]:
    """For a dry run: runs that cost about as much to grade as the edits that were not bought."""
    path, text = next(iter(request.texts.items()))
    for number in range(request.count):
        edit = TextEdit(find=text, replace=f"{text} ({id(request)}.{number})", file=path)
        yield replace(request.source, run=edited_run(request.source.run, [edit]))


def _with_reply(example: Example, reply: str) -> str:
    return json.dumps(example.evidence | {"reply": reply}, sort_keys=True)


def _edits_of(version: ProposedVersion, request: EditRequest) -> tuple[TextEdit, ...]:
    proposed = [edit for edit in version.edits if edit.find != edit.replace]
    if len(proposed) > _MOST_EDITS:
        raise _Dropped("not_small")
    if not all(edit.find and (edit.file or None) in request.texts for edit in proposed):
        raise _Dropped("does_not_fit")
    return tuple(_in_the_line_ends_of(request.texts[edit.file or None], edit) for edit in proposed)


def _in_the_line_ends_of(text: str, edit: ProposedEdit) -> TextEdit:
    """Models write line feeds, whatever they read."""
    end = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
    find, new = (part.replace("\r\n", "\n").replace("\n", end) for part in (edit.find, edit.replace))
    return TextEdit(find=find, replace=mask(new), file=edit.file or None)


def _edited_texts(texts: Texts, edits: Sequence[TextEdit]) -> Mapping[str | None, str]:
    edited: dict[str | None, str] = {}
    for edit in edits:
        edited[edit.file] = edit.applied_to(edited.get(edit.file, texts[edit.file]))
    return edited


def _seen_by_the_judge(request: EditRequest, run: Run) -> list[list[list[str]]]:
    """Line by line, since a line break can make a list or a heading, and more or fewer spaces change nothing."""
    sections = dict.fromkeys(section for question in request.questions(run) for section in question.work)
    return [[line.split() for line in section.text.strip().splitlines()] for section in sections]
