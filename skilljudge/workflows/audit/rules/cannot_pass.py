"""Graders that no run can satisfy, as they are written."""

import itertools
import re
from collections.abc import Iterator

from skilljudge.errors import GradingError
from skilljudge.graders.base import Grader
from skilljudge.graders.budget import Budget
from skilljudge.graders.file_exists import FileExists
from skilljudge.graders.json_value import Json
from skilljudge.graders.reads import targets_of
from skilljudge.graders.regex import Regex
from skilljudge.graders.selection import CallSelection
from skilljudge.graders.targets import File, Glob
from skilljudge.graders.tool_order import ToolOrder
from skilljudge.graders.tool_used import CallMatch, ToolUsed
from skilljudge.js import Dialect, compile_pattern
from skilljudge.workflows.audit.examined import Examined, Fault

_GLOB_SYNTAX = {
    r"\{[^{}]*,[^{}]*\}": ("braces", "Write one grader for each choice, or match `files` with a regex."),
    r"\[!?\w-\w[^\]]*\]": ("a character range", "Use `?` or `*`, or match `files` with a regex."),
    r"^!": ("a leading `!`", "Use `exists: false`."),
    r"^(\.{0,2}|~)/|^\$": ("that start", "Give the path from the workspace, without a prefix."),
    r"\\": ("a backslash", "Use forward slashes, and no escapes."),
    r"/$": ("a folder", "End it with `**`: only files count."),
}
_UNESCAPED = r"(?<!\\)(?:\\\\)*"
_PATTERN_SYNTAX = {
    rf"{_UNESCAPED}\\[AZz]": "Use `^` or `$`.",
    rf"{_UNESCAPED}\\[hRKQ]": "Spell out what it stands for.",
    rf"{_UNESCAPED}\\[pPu]\{{\w": "Add the `u` flag, where there are flags.",
    r"\[\[:\w+:\]": "Use a range such as `[A-Za-z]`.",
    rf"{_UNESCAPED}\{{,\d+\}}": "Write `{0,n}`.",
    r"^/.+/[imsu]{1,4}$": "Leave out the slashes, and give the flags as `flags`.",
}


def impossible_bounds(examined: Examined) -> Iterator[Fault]:
    for grader in examined.graders(ToolUsed):
        if grader.max is not None and grader.min > grader.max:
            is_default = "min" not in grader.model_fields_set
            why = "`min` defaults to 1" if is_default else f"`min` is {grader.min}"
            fix = "Add `min: 0`." if is_default else "Make `min` no more than `max`."
            yield examined.fault(
                f"`max: {grader.max}` can never pass, because {why}.", fix, examined.cite(grader, "max")
            )
    for order in examined.graders(ToolOrder):
        before, after = (
            CallMatch(tool=side) if isinstance(side, str) else side for side in (order.before, order.after)
        )
        if before.tool == after.tool and after.input_match in (None, "", before.input_match):
            message = f"Each call that matches `before` also matches `after`, so `{order.name}` can never pass."
            yield examined.fault(message, "Tell them apart with `input_match`.", examined.cite(order, "after"))
    for budget in examined.graders(Budget):
        for key in (key for key in ("max_turns", "max_tokens", "max_seconds") if getattr(budget, key) == 0):
            yield examined.fault(f"No run stays within `{key}: 0`.", "Raise it.", examined.cite(budget, key))


def contradiction(examined: Examined) -> Iterator[Fault]:
    for first, second in itertools.combinations(examined.case.graders, 2):
        if type(first) is type(second) and (_excludes(first, second) or _excludes(second, first)):
            message = f"`{first.name}` and `{second.name}` cannot both pass."
            yield examined.fault(
                message, "Remove or correct one.", examined.cite(second, "match", "exists", "max", "used")
            )


def _excludes(first: Grader, second: Grader) -> bool:
    def same_but(*keys: str) -> bool:
        apart = {"name", "weight", "arm", *keys}
        return first.model_dump(exclude=apart) == second.model_dump(exclude=apart)

    if isinstance(first, Regex) and isinstance(second, Regex):
        return (first.match, second.match) == ("contains", "not_contains") and same_but("match")
    if isinstance(first, ToolUsed) and isinstance(second, ToolUsed):
        return second.max is not None and second.min <= second.max < first.min and same_but("min", "max")
    flag = "exists" if isinstance(first, FileExists) else "used"
    return getattr(first, flag, None) is True and getattr(second, flag, None) is False and same_but(flag)


def invalid_pattern(examined: Examined) -> Iterator[Fault]:
    for grader in examined.case.graders:
        for key, pattern, flags, dialect in patterns_of(grader):
            try:
                compile_pattern(pattern, flags, dialect)
            except GradingError as error:
                is_python = dialect == "javascript" and re.search(r"\(\?(P|[imsx]+\)|#|>)", pattern)
                fix = (
                    "Patterns are JavaScript: give flags as `flags`, and name a group `(?<name>…)`."
                    if is_python
                    else "Correct it."
                )
                yield examined.fault(f"`{grader.name}` can never be graded. {error}", fix, examined.cite(grader, key))


def literal_syntax(examined: Examined) -> Iterator[Fault]:
    for grader in examined.case.graders:
        for key, pattern, flags, dialect in patterns_of(grader):
            for syntax, fix in _PATTERN_SYNTAX.items() if dialect == "javascript" and not {*flags} & {*"uv"} else ():
                if found := re.search(syntax, pattern):
                    message = f"JavaScript reads `{found[0][:40]}` as plain text, so `{grader.name}` looks for something else."
                    # Another alternative may still match, and then it is only a weaker check.
                    fault = examined.fault(message, fix, examined.cite(grader, key), of=grader)
                    yield fault._replace(
                        only_weakens=fault.only_weakens or ("|" in pattern and not found[0].startswith("/"))
                    )
        yield from _literal_paths(examined, grader)


def _literal_paths(examined: Examined, grader: Grader) -> Iterator[Fault]:
    targets = targets_of(grader)
    for glob in [grader.path] if isinstance(grader, FileExists) else [t.path for t in targets if isinstance(t, Glob)]:
        for syntax, (what, fix) in _GLOB_SYNTAX.items():
            if re.search(syntax, glob):
                message = f"A glob does not understand {what}, so no file matches `{glob}`."
                at = examined.cite(grader, "path", "target", "focus")
                yield examined.fault(message, fix, at, of=grader if isinstance(grader, FileExists) else None)
    for path in (target.path for target in targets if isinstance(target, File)):
        at = examined.cite(grader, "target", "focus")
        if "*" in path:
            yield examined.fault(f"A file target takes no glob, so `{path}` is never found.", "Use `source: glob`.", at)
        elif re.match(r"(\.\.)?/|~/", path):
            yield examined.fault(f"`{path}` is outside the workspace.", "Give a path inside it.", at)


def patterns_of(grader: Grader) -> Iterator[tuple[str, str, str, Dialect]]:
    """Each pattern's key, text, flags and dialect."""
    if isinstance(grader, Regex):
        yield "pattern", grader.pattern, grader.flags, grader.dialect
    elif isinstance(grader, Json) and grader.matches:
        yield "matches", grader.matches, grader.flags, grader.dialect
    elif isinstance(grader, ToolUsed) and grader.input_match:
        yield "input_match", grader.input_match, "", grader.dialect
    elif isinstance(grader, ToolOrder):
        for key, side in (("before", grader.before), ("after", grader.after)):
            if isinstance(side, CallMatch) and side.input_match:
                yield key, side.input_match, "", grader.dialect
    for selection in (each for each in (grader, *targets_of(grader)) if isinstance(each, CallSelection)):
        yield from (("where", pattern, "", selection.dialect) for pattern in selection.where.values())
