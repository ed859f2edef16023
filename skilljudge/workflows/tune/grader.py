"""A judged grader as a text to tune. It is measured exactly as `calibrate` would measure it."""

import functools
import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from skilljudge.engine.job import Job
from skilljudge.engine.results.about import About
from skilljudge.errors import GradingError, LoadError, UsageError
from skilljudge.graders.base import Grader
from skilljudge.graders.judged.base import JudgedGrader
from skilljudge.graders.judged.rubric import Rubric
from skilljudge.graders.verdict import Verdict
from skilljudge.judges.question import PromptSection, Question
from skilljudge.judges.request import digest
from skilljudge.judges.vote import CANNOT_TELL
from skilljudge.parsing.load_log import LoadLog
from skilljudge.runs.transcript import Call
from skilljudge.runs.workspace.base import MissingOutputError
from skilljudge.suites.editing.graders import grader_text
from skilljudge.suites.editing.text import EditableText
from skilljudge.suites.examples.example import source_of
from skilljudge.suites.examples.tuning_record import example_keys, holds_several_graders, record_path
from skilljudge.wording import counted, list_names, option
from skilljudge.workflows.calibrate.controls import controls_of
from skilljudge.workflows.calibrate.graders_under_test import (
    Calibrated,
    Examples,
    GraderUnderTest,
    find_graders,
    suite_path,
    uses_row_criteria,
)
from skilljudge.workflows.calibrate.trials import Trial, case_grader_for, trials_of
from skilljudge.workflows.tune.python_grader import PythonGraderText
from skilljudge.workflows.tune.quoting import plain_words
from skilljudge.workflows.tune.tunable import Item, Measurement, Original

_BRIEF = """\
You improve the text of a grader. Another model, the judge, reads that text and the work of an AI agent, and passes or \
fails the work. The grader's author has labelled some examples, and the judge disagreed on those that are shown as \
mistakes. The judge never sees a label or the author's reasons, so the text alone must lead it to the right verdict.

"""
_ONE_CLAIM = "The judge takes the whole text as one criterion, and passes the work if it meets it."
_AGAINST_A_BASELINE = "The text names the respect in which the work must be at least as good as a baseline run."
_CHECKLIST = """\
The text is Markdown. Each bullet is a criterion that the judge is asked about separately, without seeing the other \
bullets, so each must make one claim and stand alone. Prose outside the bullets is shown with every criterion. \
The work passes if it earns {threshold:.0%} of the weight. Keep markers such as `[required]`, `[weight=2]` and `[-3]` \
(a penalty), and headings such as `## File: PATH`, unless they cause the mistakes.\
"""
_ONLY_BULLETS = " This text is stored as a list, so write only bullets, with no prose or headings outside them."
_SHORT_TRANSCRIPT = 40
"""Characters. Unrelated runs can give the same reply of this length, such as "Yes."."""


class TunableGrader:
    """See `Tunable`."""

    def __init__(self, what: Calibrated, examples: Examples | None, job: Job) -> None:
        log = LoadLog()
        found = find_graders(what, examples, job.options, log)
        log.raise_problems()
        tested = _the_one_to_tune(found)
        assert isinstance(tested.grader, JudgedGrader)
        name, case = tested.grader.name or "", tested.case
        self._job, self._draws = job, itertools.count(1)
        self._tested = replace(tested, examples=[example for example in tested.examples if not example.criterion])
        self._trials = trials_of(self._tested, False, log)
        log.raise_problems()
        text = grader_text(case, name) if name in case.origin.graders else PythonGraderText(tested.grader)
        self._load = functools.cache(text.loaded_with)
        self.warnings = [*map(str, dict.fromkeys(log.warnings)), *text.warnings]
        if left_out := len(tested.examples) - len(self._tested.examples):
            self.warnings.append(
                f"Left out {counted(left_out, 'example')} with a `criterion`, which replaces the grader's text."
            )
        by_id = {example.id: example.fingerprint for example in tested.examples if example.id}
        self.items: Sequence[Item] = [_item(trial, position, by_id) for position, trial in enumerate(self._trials)]
        self.instructions = _BRIEF + _form_of(tested.grader)
        if isinstance(text, EditableText) and text.slot.is_list:
            self.instructions += _ONLY_BULLETS
        places = [example.place.path for example in tested.examples if example.place]
        self.original = Original(
            target="grader",
            name=name,
            text=text.text,
            about=About.today(suite_path(what), tested.subject),
            case=case.name,
            path=text.path,
            grader_path=case.origin.graders[name].path if text.path else None,
            file_hash=text.file_hash,
            record_path=record_path(places[0]) if places else None,
            shares_record=bool(places) and holds_several_graders(places[0]),
            context=case.prompt,
        )

    def controls(self, items: Sequence[Item]) -> Sequence[Item]:
        controls = []
        for trial in controls_of(self._tested, [self._trials[at] for at in sorted(item.position for item in items)]):
            example = trial.example
            name = f"`{trial.control}` (made from {source_of(example) or example.id or example.fingerprint})"
            controls.append(Item(name, "fail", name, (), position=len(self._trials)))
            self._trials.append(trial)
        return controls

    def load_problem(self, text: str) -> str | None:
        try:
            added = _files_read(self._load(text)) - _files_read(self._tested.grader)
        except LoadError as error:
            return f"{error.problems[0].message} {error.problems[0].fix}".rstrip()
        # The examples were checked against the original's evidence. One that lacked this file would end in an error.
        return f"It has criteria about {min(added)}, a file that the original does not read." if added else None

    def measure(self, text: str, items: Sequence[Item], *, fresh: bool = False) -> list[Measurement]:
        tested = self._tested if text == self.original.text else replace(self._tested, grader=self._load(text))
        trials = (self._trials[item.position] for item in items)
        tasks = [replace(trial, case_grader=case_grader_for(tested, trial.example, False)).task for trial in trials]
        job = self._job.with_fresh_votes(next(self._draws)) if fresh else self._job
        return [_measurement(run.verdicts[0]) for run in job.grade(tasks)]

    def background(self) -> Sequence[PromptSection]:
        task = self.original.context
        return [PromptSection.from_text("the task, where an example shows none of its own", task)] if task else []

    def show(self, item: Item) -> Sequence[PromptSection]:
        trial = self._trials[item.position]
        background, work = _what_the_judge_sees(trial)
        own = [section for section in background if section.text != self.original.context]
        return [*own, *(work or [PromptSection.from_text("the agent's final reply", trial.run.reply)])]


def _the_one_to_tune(found: Sequence[GraderUnderTest]) -> GraderUnderTest:
    judged = [each for each in found if isinstance(each.grader, JudgedGrader)]
    if not found:
        raise UsageError(
            "There is no grader to tune yet. Write one, or take notes with `skilljudge review` and have "
            "`skilljudge tune --draft` propose a rubric from them."
        )
    if not judged:
        names = list_names([f"{each.grader.name} (`{each.grader.type}`)" for each in found])
        raise UsageError(
            f"Only a judged grader has a text to tune, and there is none here. The deterministic graders are: {names}. "
            "`calibrate` shows the examples that one of those gets wrong."
        )
    labelled = [each for each in judged if each.examples] or judged
    if len(labelled) > 1:
        names = list_names([f"{each.grader.name} in {each.case.name}" for each in labelled])
        fix = f"Choose with {option('graders')} and {option('cases')}."
        if len({each.grader.name for each in labelled}) == 1:
            fix = (
                f"Choose with {option('cases')}. To tune one rubric on the runs of many prompts, label them as rows "
                "with `skilljudge review RUNS --using RUBRIC.md`, and then give `tune` the same arguments."
            )
        raise UsageError(f"One grader is tuned at a time, and there are {len(labelled)}: {names}. {fix}")
    [tested] = labelled
    if uses_row_criteria(tested.grader) or tested.replaces_its_criteria:
        raise UsageError(
            "These examples are each judged by their own criteria, so they share no text to tune. "
            f"Name a grader's file, and give it examples that have no `criterion` with {option('examples')}."
        )
    return tested


def _measurement(verdict: Verdict) -> Measurement:
    """A verdict has the cause of its first error alone, so an outage can lie behind a judge that cannot tell."""
    if verdict.cause == CANNOT_TELL:
        for criterion in (each for each in verdict.criteria or () if each.outcome == "error"):
            if failed := next((vote for vote in criterion.votes or () if not vote.is_answer), None):
                return Measurement("error", failed.explanation or "", failed.cause)
            if criterion.cause != CANNOT_TELL:
                return Measurement("error", criterion.explanation, criterion.cause)
    return Measurement(verdict.outcome, verdict.explanation, verdict.cause)


def _files_read(grader: Grader) -> set[str]:
    assert isinstance(grader, JudgedGrader)
    return {criterion.section for criterion in grader.checklist() if criterion.section}


def _form_of(grader: JudgedGrader) -> str:
    if isinstance(grader, Rubric):
        return _CHECKLIST.format(threshold=grader.threshold)
    return _AGAINST_A_BASELINE if grader.type == "baseline" else _ONE_CLAIM


def _item(trial: Trial, position: int, fingerprint_by_id: Mapping[str, str]) -> Item:
    example = trial.example
    background, work = _what_the_judge_sees(trial)
    shown = (part for each in (*background, *work) for part in (each.label, each.image or " ".join(each.text.split())))
    keys = example_keys(example.run_hash, example.fingerprint)
    edited = example.variation_of and fingerprint_by_id.get(example.variation_of, example.variation_of)
    setting = trial.case_grader.context
    texts = (trial.run.reply, *(section.text for section in work), setting.prompt, setting.reference)
    return Item(
        id=example.id or example.fingerprint,
        label=example.label,
        content=digest(shown) if work else example.fingerprint,
        texts=tuple(dict.fromkeys(filter(None, texts))),
        groups=(*example_keys(None, edited), *keys, _transcript_key(trial), *_wording_keys(work)),
        why=example.why,
        source=source_of(trial.example),
        position=position,
    )


def _transcript_key(trial: Trial) -> str:
    """The same for one run under any label, prompt or reference."""
    run = trial.run
    steps = [
        [step.tool, step.input, step.output] if isinstance(step, Call) else step.text for step in run.transcript.steps
    ]
    said = json.dumps([run.reply, steps], sort_keys=True, default=repr)
    is_short = len(run.reply) < _SHORT_TRANSCRIPT and not run.transcript.calls
    prompt = trial.case_grader.context.prompt if is_short else ""
    # Written examples often share a reply such as "Done.", and differ only in their files.
    files = json.dumps(run.files, sort_keys=True, default=repr) if isinstance(run.files, dict) else ""
    return f"transcript {digest([said, prompt or '', files])}"


def _wording_keys(work: Sequence[PromptSection]) -> list[str]:
    """The same for copies that differ only in letter case or punctuation, which are no new evidence."""
    words = " ".join(word for section in work for word in plain_words(section.text))
    has_images = any(section.image for section in work)
    return [f"words {digest([words])}"] if len(words) >= _SHORT_TRANSCRIPT and not has_images else []


def _what_the_judge_sees(trial: Trial) -> tuple[list[PromptSection], list[PromptSection]]:
    """The background and the work, over all the criteria. What the agent did not make is left out."""
    assert isinstance(trial.grader, JudgedGrader)
    build_question = trial.grader.question_builder(trial.run.within(trial.case_grader.context))
    questions: list[Question] = []
    for criterion in {criterion.section: criterion for criterion in trial.grader.checklist()}.values():
        try:
            questions.append(build_question(criterion))
        except (MissingOutputError, GradingError):
            continue
    background = dict.fromkeys(section for question in questions for section in question.background)
    return [*background], [*dict.fromkeys(section for question in questions for section in question.work)]
