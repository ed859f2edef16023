"""Graders that no run can satisfy, alone or together."""

import itertools
from collections.abc import Iterator

from skilljudge.graders.base import Grader
from skilljudge.graders.budget import Budget
from skilljudge.graders.file_exists import FileExists
from skilljudge.graders.regex import Regex
from skilljudge.graders.subject_used import AgentUsed, SkillUsed
from skilljudge.graders.tool_calls import ToolCalls
from skilljudge.graders.tool_order import ToolOrder
from skilljudge.graders.tool_used import ToolUsed
from skilljudge.workflows.audit.examined import Examined, Fault, demands
from skilljudge.workflows.audit.rules.grader_parts import calls_of
from skilljudge.workflows.audit.rules.workspace import starting_workspace

_MAKE_FILES = {"Write", "Edit", "Bash"}


def impossible_bounds(examined: Examined) -> Iterator[Fault]:
    yield from _empty_ranges(examined)
    yield from _circular_orders(examined)
    for budget in examined.graders(Budget):
        for key in ("max_turns", "max_tokens", "max_seconds"):
            if getattr(budget, key) == 0:
                yield examined.fault(f"No run stays within `{key}: 0`.", "Raise it.", examined.cite(budget, key))


def _empty_ranges(examined: Examined) -> Iterator[Fault]:
    for grader in filter(_has_an_empty_range, examined.graders(ToolUsed)):
        if "min" in grader.model_fields_set:
            why, fix = f"`min` is {grader.min}", "Make `min` no more than `max`."
        else:
            why, fix = "`min` defaults to 1", "Add `min: 0`."
        yield examined.fault(f"`max: {grader.max}` can never pass, because {why}.", fix, examined.cite(grader, "max"))


def _has_an_empty_range(grader: ToolUsed) -> bool:
    return grader.max is not None and grader.min > grader.max


def _circular_orders(examined: Examined) -> Iterator[Fault]:
    for order in examined.graders(ToolOrder):
        (_, before), (_, after) = calls_of(order, "tool")
        if before.tool == after.tool and after.input_match in (None, "", before.input_match):
            message = f"Each call that matches `before` also matches `after`, so `{order.name}` can never pass."
            yield examined.fault(message, "Tell them apart with `input_match`.", examined.cite(order, "after"))


def contradiction(examined: Examined) -> Iterator[Fault]:
    may_lose_one = examined.case.threshold not in (None, 1)
    for needs, forbids in itertools.permutations(examined.case.graders, 2):
        if type(needs) is type(forbids) and _excludes(needs, forbids):
            message = f"`{needs.name}` and `{forbids.name}` cannot both pass."
            at = examined.cite(forbids, "match", "exists", "max", "used", "before")
            yield examined.fault(message, "Remove or correct one.", at, examined.cite(needs)).milder_if(may_lose_one)


def _excludes(needs: Grader, forbids: Grader) -> bool:
    def same_but(*keys: str) -> bool:
        apart = {"name", "weight", "arm", *keys}
        return needs.model_dump(exclude=apart) == forbids.model_dump(exclude=apart)

    if isinstance(needs, ToolUsed | ToolCalls) and isinstance(forbids, ToolUsed | ToolCalls):
        is_too_few = forbids.max is not None and (forbids.min or 0) <= forbids.max < (needs.min or 0)
        is_reported = isinstance(needs, ToolUsed) and _has_an_empty_range(needs)
        return is_too_few and not is_reported and same_but("min", "max")
    if isinstance(needs, Regex | FileExists | SkillUsed | AgentUsed):
        return demands(needs) and not demands(forbids) and same_but("match", "exists", "used")
    return False


def unmakeable_file(examined: Examined) -> Iterator[Fault]:
    graders = examined.graders(FileExists)
    if not graders:
        return
    workspace = starting_workspace(examined)
    for grader in graders:
        at = examined.cite(grader, "path")
        if seed := workspace.seeds.get(grader.path):
            message = f"{grader.path} is there before the run, and `file_exists` counts only new files."
            fault = examined.fault(message, "Check its contents with a `file` target.", at, seed.cite(), of=grader)
            yield fault.milder_if(not workspace.is_known)
        elif grader.exists and {*examined.case.disallowed_tools} >= _MAKE_FILES:
            message = "The case removes every tool that could make this file."
            yield examined.fault(message, "Take `Write` out of `disallowed_tools`.", at)
