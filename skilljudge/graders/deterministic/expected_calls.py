"""The `expected_calls` grader."""

import json
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from skilljudge.errors import GradingError, LoadError
from skilljudge.graders.base import Grader
from skilljudge.graders.deterministic.call_diff import describe_call, describe_diff
from skilljudge.graders.targets.doubts import SelectedCalls, masked_doubt, may_hide, require_whole
from skilljudge.graders.targets.json_diff import differences, json_equal
from skilljudge.graders.targets.matching import can_pair, can_pair_in_order, maximum_matching, ordered_prefix
from skilljudge.graders.targets.selection import CallSelection
from skilljudge.graders.verdict import Verdict, with_warning
from skilljudge.masking import MASK
from skilljudge.models import Spec
from skilljudge.parsing.validation import blame_line, validate
from skilljudge.runs.formats.source import objects_in
from skilljudge.runs.run import Run
from skilljudge.runs.transcript import Call
from skilljudge.wording import counted

MAX_EXPECTED_CALLS = 1000


class ExpectedCall(Spec):
    """One call that the agent should make."""

    tool: str = Field(min_length=1)
    """The tool's exact name."""
    input: dict[str, JsonValue] | None = None
    """Its arguments. If this is left out, any arguments will do."""


_CallList = Annotated[list[ExpectedCall], Field(max_length=MAX_EXPECTED_CALLS)]


class _Row(Spec):
    expected_calls: _CallList


class ExpectedCalls(Grader, CallSelection):
    """Passes when the selected tool calls are the expected ones. `tool` and `where` narrow both lists."""

    type: Literal["expected_calls"] = "expected_calls"
    calls: _CallList | None = None
    """The expected calls, each with `tool` and `input`. By default, the row's `expected_calls`."""
    order: Literal["any", "strict"] = "any"
    """With `strict`, the calls must be made in the order of the list."""
    allow_extra: bool = False
    """Whether other calls may be made as well."""
    arguments: Literal["exact", "subset", "ignore"] = "exact"
    """Whether a call's arguments must equal the expected ones, must include them, or are not compared."""

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.calls == [] and self.allow_extra:
            raise ValueError(
                "with no `calls` and `allow_extra`, every run passes; list a call, or remove `allow_extra`"
            )
        return self

    def check(self, run: Run) -> Verdict:
        listed = [Call(call.tool, call.input) for call in (_from_row(run) if self.calls is None else self.calls)]
        expected = [call for call in listed if self.admits(call)]
        selected = self.select(run)
        made = _ActualCalls(run, selected)
        certain, possible = self._candidates(expected, made)
        has_no_extra = len(selected.calls) == len(expected) and not selected.doubt
        paired = ordered_prefix(certain) if self.order == "strict" else maximum_matching(certain)
        if len(paired) == len(expected) and (self.allow_extra or has_no_extra):
            verdict = Verdict.of(True, self._describe_pass(len(expected), len(selected.calls)))
        else:
            if made.doubt and self._could_pass(possible, made):
                require_whole(made.doubt, "Whether the expected calls were made is not known.")
            verdict = Verdict.of(False, self._describe_failure(expected, made, possible))
        return with_warning(verdict, self._warning(run, listed, expected, selected))

    def _candidates(self, expected: list[Call], made: "_ActualCalls") -> tuple[list[list[int]], list[list[int]]]:
        """For each expected call, the positions of the calls that certainly fit it, and of those that may."""
        certain, possible = [], []
        for wanted in expected:
            fits = {j: self._fits(wanted, made.calls[j], made) for j in made.by_tool.get(wanted.tool, ())}
            certain.append([j for j, fit in fits.items() if fit and j in made.certain])
            possible.append([j for j, fit in fits.items() if fit is not False])
        return certain, possible

    def _fits(self, wanted: Call, call: Call, made: "_ActualCalls") -> bool | None:
        """Whether the call has the wanted arguments. None if that depends on what was not recorded."""
        if self.arguments == "ignore" or wanted.input is None:
            return True
        if id(call) in made.unreadable:
            return None
        subset = self.arguments == "subset"
        if id(call) not in made.masked:
            return json_equal(wanted.input, call.input, subset=subset)
        if any(MASK in key for item in objects_in(call.input) for key in item):
            return None
        found = list(differences(wanted.input, call.input, subset=subset))
        if not all(may_hide(each.actual, each.expected) for each in found):
            return False
        return None if found or MASK in json.dumps(wanted.input) else True

    def _could_pass(self, possible: list[list[int]], made: "_ActualCalls") -> bool:
        pair = can_pair_in_order if self.order == "strict" else can_pair
        return pair(possible, () if self.allow_extra else made.certain, every_left=not made.unrecorded)

    def _describe_pass(self, expected: int, made: int) -> str:
        if not expected:
            return f"No call to {self.described()} was expected, and the run has {made or 'none'}."
        in_order = " in order" if self.order == "strict" and expected > 1 else ""
        others = f", and {counted(made - expected, 'other')}" if made > expected else ""
        return f"Made the {counted(expected, 'expected call')}{in_order}{others}."

    def _describe_failure(self, expected: list[Call], made: "_ActualCalls", possible: list[list[int]]) -> str:
        pairs = maximum_matching(possible)
        found = set(pairs.values())
        missing = [call for i, call in enumerate(expected) if i not in found]
        unexpected = [call for j, call in enumerate(made.calls) if j not in pairs and j in made.certain]
        diff = describe_diff(missing, unexpected, subset=self.arguments == "subset", allow_extra=self.allow_extra)
        if not diff and 0 < (at := len(ordered_prefix(possible))) < len(expected):
            diff = [f"Out of order: {describe_call(expected[at])} should follow {describe_call(expected[at - 1])}."]
        if missing and self.status != "any":
            diff.append(f"Only calls to {self.described()} count.")
        count = f"Made {len(found)} of {counted(len(expected), 'expected call')}."
        return " ".join([count if expected else "No call was expected.", *diff])

    def _warning(self, run: Run, listed: list[Call], expected: list[Call], selected: SelectedCalls) -> str | None:
        if self.calls and len(expected) < len(listed):
            dropped = next(call for call in listed if not self.admits(call))
            return f"`calls` lists {describe_call(dropped)}, which `tool` or `where` leaves out, so it is not checked."
        # A mistyped `tool` or `where` empties both lists, and two empty lists agree.
        both = replace(run, transcript=replace(run.transcript, calls=[*run.calls, *listed]))
        return self.name_warning(both, SelectedCalls([*selected.calls, *expected]))


class _ActualCalls:
    """The calls of a run that are or may be selected, in order, and what is not known about them."""

    def __init__(self, run: Run, selected: SelectedCalls) -> None:
        undecided = {id(call) for call, _ in selected.undecided}
        kept = undecided | set(map(id, selected.calls))
        self.calls = [call for call in run.calls if id(call) in kept]
        self.certain = {j for j, call in enumerate(self.calls) if id(call) not in undecided}
        self.by_tool: dict[str, list[int]] = {}
        for j, call in enumerate(self.calls):
            self.by_tool.setdefault(call.tool, []).append(j)
        gaps = run.transcript.gaps
        self.unrecorded = selected.unrecorded
        self.unreadable = {key: why for key, why in gaps.by_call("arguments").items() if key in kept}
        may_be_masked = self.calls if gaps.reason("masked") else ()
        self.masked = {id(call): why for call in may_be_masked if (why := masked_doubt(run, [json.dumps(call.input)]))}
        self.doubt = selected.doubt or next(iter((self.unreadable | self.masked).values()), None)


def _from_row(run: Run) -> list[ExpectedCall]:
    given = run.setting.expected_calls
    if given is None:
        fix = "Give the grader `calls`, or the row `expected_calls`. Write `[]` to expect none."
        raise GradingError("no_expected_calls", f"There is no list of expected calls. {fix}")
    try:
        row = {"expected_calls": list(given) if isinstance(given, tuple) else given}
        return validate(_Row, row, blame_line()).expected_calls
    except LoadError as error:
        problems = " ".join(f"{problem.message} {problem.fix}" for problem in error.problems[:2])
        raise GradingError("bad_expected_calls", problems) from error
