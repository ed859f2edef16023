"""Examples as runs to grade, checked before any call is bought."""

import contextlib
from dataclasses import dataclass, replace
from typing import Any

from skilljudge.engine.case_grader import CaseGrader
from skilljudge.engine.tasks import GradingTask
from skilljudge.errors import GradingError, LoadError, Problem
from skilljudge.graders.base import Grader
from skilljudge.graders.judged.base import JudgedGrader
from skilljudge.graders.judged.criteria import Criterion
from skilljudge.graders.judged.llm import Llm
from skilljudge.graders.judged.whole_run import WholeRunRubric
from skilljudge.graders.reads import REPLY_TARGETS, targets_of
from skilljudge.graders.verdict import Verdict
from skilljudge.parsing.load_log import LoadLog
from skilljudge.runs.run import Run
from skilljudge.runs.transcript import is_user_turn
from skilljudge.runs.workspace.base import MissingOutputError
from skilljudge.suites.examples.example import UNFINISHED, Example, source_of
from skilljudge.suites.examples.row_example import RowExample
from skilljudge.wording import option
from skilljudge.workflows.calibrate.graders_under_test import GraderUnderTest, uses_row_criteria

_LACKS_EVIDENCE = ("not_recorded", "missing_field")


@dataclass(frozen=True)
class Trial:
    """One run that a grader is tried on. The run holds no label, reason or file name for a judge to see."""

    example: Example
    case_grader: CaseGrader
    run: Run
    control: str | None = None
    """The kind of control, if this is one that was made from the example."""
    number: int = 0
    """The example's position among its grader's."""

    @property
    def task(self) -> GradingTask:
        return GradingTask(self.case_grader, self.run)

    @property
    def grader(self) -> Grader:
        return self.case_grader.case.graders[0]


def trials_of(tested: GraderUnderTest, allow_commands: bool, log: LoadLog) -> list[Trial]:
    """A trial for each example that can be graded. The others leave problems."""
    case_graders: dict[object, CaseGrader] = {}
    firsts: dict[str, Example] = {}
    trials = []
    for number, example in enumerate(tested.examples, 1):
        try:
            if (first := firsts.setdefault(_identity(tested, example), example)).label != example.label:
                other = f" at {source_of(first)}" if first.place else ""
                conflict = f"The same example is labelled `{first.label}`{other}."
                if not _are_of_two_runs(first, example):
                    raise _Unusable(conflict, "Remove one of them.")
                log.warnings.append(_problem(example, number, conflict, "No grader can agree with both."))
            own = (example.prompt, example.reference, example.criterion, example.history is None)
            key = number if example.messages is not None or isinstance(example, RowExample) else own
            if key not in case_graders:
                case_graders[key] = case_grader_for(tested, example, allow_commands)
            run = replace(example.as_run(tested.case.prompt), arm="with")
            trials.append(_checked(Trial(example, case_graders[key], run, number=number)))
        except _Unusable as error:
            log.problems.append(_problem(example, number, *error.args))
        except GradingError as error:
            log.problems.append(_problem(example, number, error.message, ""))
        except LoadError as error:
            log.problems.append(_problem(example, number, f"Its run cannot be read. {error}", ""))
    return trials


def _are_of_two_runs(first: Example, second: Example) -> bool:
    """Two runs can give one reply. Each label is then a record of its own, which a sample must keep."""
    is_recorded = (first.run_hash and second.run_hash) or first.random_sample or second.random_sample
    return bool(is_recorded) and first.run_hash != second.run_hash


def _identity(tested: GraderUnderTest, example: Example) -> str:
    """Spelling out the case's own prompt does not make it another example."""
    if example.prompt is not None and example.prompt.strip() == (tested.case.prompt or "").strip():
        example = example.model_copy(update={"prompt": None})
    return example.fingerprint


def case_grader_for(tested: GraderUnderTest, example: Example, allow_commands: bool) -> CaseGrader:
    """Grades with that grader alone, with the case's prompt and history or the example's own."""
    grader = tested.grader
    if isinstance(example, RowExample):
        return _row_grader(tested, example, allow_commands)
    if example.criterion:
        if not isinstance(grader, JudgedGrader):
            raise _Unusable(f"The example has a `criterion`, and {grader.name} is not judged.", "Remove it.")
        kept: dict[str, Any] = {"name": grader.name, "focus": grader.focus, "model": grader.model}
        if isinstance(grader, WholeRunRubric):  # No other grader shows the judge the files too.
            grader = WholeRunRubric(criteria=[Criterion(text=example.criterion)], **kept)
        else:
            grader = Llm(criteria=example.criterion, **kept)
    elif uses_row_criteria(grader):
        fix = f"Add one, or calibrate a grader with {option('examples', 'FILE')}."
        raise _Unusable("The example has no `criterion`.", fix)
    changes: dict[str, Any] = {"graders": (grader,)}
    if example.prompt is not None and example.prompt != tested.case.prompt:
        changes |= {"prompt": example.prompt, "reference": None}
    elif example.prompt is None and example.messages is not None and _asks_something_else(tested, example):
        changes |= {"prompt": "", "reference": None}
    if example.reference is not None:
        changes["reference"] = example.reference
    if example.history is not None or example.messages is not None:
        changes["history_file"] = None
    return CaseGrader(tested.case.model_copy(update=changes), allow_commands=allow_commands)


def _row_grader(tested: GraderUnderTest, example: RowExample, allow_commands: bool) -> CaseGrader:
    grader, row = tested.grader, example.row
    if uses_row_criteria(grader):
        if row.rubric is None:
            raise _Unusable("The row has no `criteria`.", "Remove its label.")
        grader = row.rubric.model_copy(update={"name": grader.name})
    case = tested.case.model_copy(update={"graders": (grader,)})
    context = replace(row.context, directory=case.origin.directory)
    return CaseGrader(case, allow_commands=allow_commands, own_context=context)


def _asks_something_else(tested: GraderUnderTest, example: Example) -> bool:
    """Whether the example's messages have a request of their own, to which the case's reference is no answer."""
    asked = [step.text.strip() for step in example.as_run().transcript.steps if is_user_turn(step)]
    return bool(asked) and tested.case.prompt.strip() not in asked


def lack_of_evidence(trial: Trial, verdict: Verdict) -> Problem | None:
    """The problem behind a deterministic verdict that the example, and not the grader, is to blame for."""
    if isinstance(trial.example, RowExample):
        return None  # It is an `error`, as it is in `grade`.
    if (masked := trial.run.transcript.gaps.reason("masked")) and masked in verdict.explanation:
        return None  # Nobody can restore what was masked, so it is an `error` and the other examples go on.
    if verdict.cause in _LACKS_EVIDENCE and trial.control is None and not isinstance(trial.grader, JudgedGrader):
        return _problem(trial.example, trial.number, *_lacks(trial, verdict.explanation).args)
    return None


class _Unusable(Exception):
    """Its arguments are a message and a fix."""


def _checked(trial: Trial) -> Trial:
    example, grader, run = trial.example, trial.grader, trial.run
    if run.ending in UNFINISHED:
        message = f"Its run is {run.ending}. {run.transcript.ending_detail or ''}"
        raise _Unusable(message.rstrip(), "Label a finished run.")
    if isinstance(example, RowExample):
        return trial
    has_reply = not (example.run is None and example.reply is None and example.messages is None)
    if not has_reply and any(target in REPLY_TARGETS for target in targets_of(grader)):
        raise _Unusable(f"The example has no `reply`, which {grader.name} reads.", "Add one.")
    if example.files is not None:
        run.workspace  # noqa: B018  (raises for a path outside the workspace)
    if isinstance(grader, JudgedGrader):
        build_question = grader.question_builder(run.within(trial.case_grader.case.setting))
        for criterion in {criterion.section: criterion for criterion in grader.checklist()}.values():
            try:
                with contextlib.suppress(MissingOutputError):
                    build_question(criterion)
            except GradingError as error:
                if error.cause in _LACKS_EVIDENCE:
                    raise _lacks(trial, error.message) from None
    return trial


def _lacks(trial: Trial, why: str) -> _Unusable:
    lacks = f"The example lacks what {trial.grader.name} reads."
    if trial.example.run or trial.example.messages or trial.example.calls is not None:
        return _Unusable(f"{lacks} {why}", "")
    return _Unusable(lacks, "Give it `calls` (`[]` for none), `files` (`{}` for none) or a saved `run`.")


def _problem(example: Example, number: int, message: str, fix: str) -> Problem:
    if example.place:
        return Problem(str(example.place.path), example.place.line, message, fix)
    return Problem(f"example {example.id or number}", None, message, fix)
