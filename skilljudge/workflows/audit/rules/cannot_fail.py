"""Checks that pass whatever the agent does."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from skilljudge.errors import GradingError
from skilljudge.graders.command import Command
from skilljudge.graders.judged import JudgedGrader
from skilljudge.graders.regex import Regex
from skilljudge.graders.targets import File, Glob
from skilljudge.graders.tool_calls import ToolCalls
from skilljudge.graders.tool_used import ToolUsed
from skilljudge.js import compile_pattern, glob_matches, stringify
from skilljudge.runs.formats import read_transcript
from skilljudge.runs.run import Run
from skilljudge.runs.source import Source
from skilljudge.runs.transcript import Message, Usage
from skilljudge.runs.written import written_transcript
from skilljudge.workflows.audit.examined import TYPED_COMMAND, Examined, Fault, forbids_a_load, matches
from skilljudge.workflows.audit.results import Citation
from skilljudge.workflows.audit.texts import Text
from skilljudge.workflows.marking import Marker

_ALWAYS_ON_OFFER = ["Task", "Glob", "Grep", "Read", "Skill", "ToolSearch"]
_A_PHRASE = 16


def passes_by_doing_nothing(examined: Examined) -> Iterator[Fault]:
    """A case that only checks that a skill stays out is meant to pass so."""
    graders = examined.case.graders
    if all(map(forbids_a_load, graders)) or any(isinstance(grader, JudgedGrader | Command) for grader in graders):
        return
    transcript = written_transcript([], "")
    transcript.usage = Usage(0, 0, 0, 0)
    idle = Run(
        transcript,
        files={path: file.text for path, file in examined.inputs.items()},
        files_before=frozenset(examined.inputs),
    )
    if Marker(examined.case).mark(idle).outcome == "pass":
        message = "An agent that does nothing and says nothing passes this case."
        yield examined.fault(message, "Add a grader that needs something done or said.", examined.cite(graders[0]))


def always_passes(examined: Examined) -> Iterator[Fault]:
    for grader in examined.case.graders:
        if isinstance(grader, Regex) and grader.match == "contains" and isinstance(grader.target, str):
            if all(matches(grader.pattern, text, grader.flags, grader.dialect) for text in ("", "\0", "x y\n1. Z")):
                message = f"/{grader.pattern}/ matches any text, even none."
                yield examined.fault(
                    message,
                    "Make it need a character: use `+` for `*`, and drop an empty choice.",
                    examined.cite(grader, "pattern"),
                )
        elif isinstance(grader, ToolUsed | ToolCalls) and not grader.min and grader.max is None:
            yield examined.fault(
                "With `min: 0` and no `max`, any count passes.",
                "Add `max`, or raise `min`.",
                examined.cite(grader, "min"),
            )


def matches_subject(examined: Examined) -> Iterator[Fault]:
    """A loaded skill's text is in the trace. That of a typed command is not."""
    subject = examined.subject
    if not subject or TYPED_COMMAND.match(examined.case.prompt):
        return
    expected = [each for each, should in examined.expects if should and each.kind == "skill"]
    skills = expected or ([] if examined.is_negative else [each for each in subject.own if each.kind == "skill"])
    for grader in _on_the_trace(examined):
        found = (_in_json(grader, examined.texts.of(skill.path), skip_frontmatter=True) for skill in skills)
        if (at := next(filter(None, found), None)) and not _in_start_up(examined, grader):
            yield from _already_there(
                examined, grader, "the skill's own text, which is in the trace once it loads", at, len(expected) == 1
            )


def matches_start_up(examined: Examined) -> Iterator[Fault]:
    for grader in _on_the_trace(examined):
        if _in_start_up(examined, grader):
            yield from _already_there(
                examined, grader, "the start-up event, which lists every tool and skill", None, True
            )


def _in_start_up(examined: Examined, grader: Regex) -> bool:
    offered = examined.subject.offered if examined.subject else []
    tools = [
        *_ALWAYS_ON_OFFER,
        *(t.partition("(")[0] for t in examined.case.allowed_tools),
        *(m.full_name for m in examined.case.mocks),
    ]
    event = {
        "type": "system",
        "subtype": "init",
        "tools": [tool for tool in tools if tool not in examined.case.disallowed_tools],
        **{f"{kind}s": [each.full_name for each in offered if each.kind == kind] for kind in ("agent", "skill")},
    }
    return _needs_text(grader) and matches(grader.pattern, f"{stringify(event)}\n{{}}", grader.flags, grader.dialect)


def _already_there(
    examined: Examined, grader: Regex, where: str, at: Citation | None, is_certain: bool
) -> Iterator[Fault]:
    fix = "Match the reply or a call's argument with a target, or use `skill_used` or `tool_used`."
    effect = "can never pass" if grader.match == "not_contains" else "cannot fail"
    fault = examined.fault(
        f"/{grader.pattern}/ matches {where}, so `{grader.name}` {effect}.", fix, examined.cite(grader, "pattern"), at
    )
    yield fault._replace(only_weakens=grader.match != "not_contains" or not is_certain)


def matches_fixture(examined: Examined) -> Iterator[Fault]:
    for grader in (grader for grader in examined.graders(Regex) if grader.match == "contains" and _needs_text(grader)):
        if isinstance(grader.target, File | Glob):
            found = (_in(grader, file) for file in _seeds_of(examined, grader.target))
            if at := next(filter(None, found), None):
                message = f"/{grader.pattern}/ already matches {grader.target.path} before the agent touches it."
                fix = "Look for what the agent should add. If it guards against loss, ignore this."
                yield examined.fault(message, fix, examined.cite(grader, "pattern"), at)


def _seeds_of(examined: Examined, target: File | Glob) -> list[Text]:
    """What the file starts as: an input, a fixture of its name that the scaffold may copy, or the script's own text."""
    seeds = [file for path, file in examined.inputs.items() if glob_matches(target.path.removeprefix("./"), path)]
    if script := examined.own_file(examined.case.scaffold_script):
        name = PurePosixPath(target.path).name
        seeds += [file for file in examined.fixtures if file.path.name == name]
        seeds += [script] if name in script.text else []
    return seeds


def looks_for_prompt(examined: Examined) -> Iterator[Fault]:
    history = examined.own_file(examined.case.history_file)
    steps = read_transcript(Source(history.text.encode())).steps if history and _on_the_trace(examined) else []
    said = {"prompt": examined.case.prompt, "history": "\n".join(s.text for s in steps if isinstance(s, Message))}
    for grader in _on_the_trace(examined):
        for where, text in said.items():
            phrase = _matched(grader, stringify(text))
            # A name or a path from the prompt may well come back in a call.
            if phrase and (where == "history" or (len(phrase) >= _A_PHRASE and " " in phrase)):
                message = f"/{grader.pattern}/ looks for the {where}'s words, and the {where} is not in the trace."
                yield examined.fault(message, "Match what the agent says or does.", examined.cite(grader, "pattern"))
                break


def _on_the_trace(examined: Examined) -> list[Regex]:
    return [g for g in examined.graders(Regex) if g.target == "trace" and g.match in ("contains", "not_contains")]


def _needs_text(grader: Regex) -> bool:
    return not matches(grader.pattern, "", grader.flags, grader.dialect)


def _matched(grader: Regex, text: str) -> str | None:
    try:
        found = compile_pattern(grader.pattern, grader.flags, grader.dialect).search(text)
    except GradingError:
        return None
    return found.text if found else None


def _in(grader: Regex, file: Text) -> Citation | None:
    found = _matched(grader, file.text)
    return file.cite_at(file.text.find(found)) if found else None


def _in_json(grader: Regex, file: Text, *, skip_frontmatter: bool) -> Citation | None:
    body = file.text.split("---", 2)[-1] if skip_frontmatter and file.text.startswith("---") else file.text
    if not (found := _matched(grader, stringify(body)[1:-1])):
        return None
    return file.cite_at(len(file.text) - len(body) + max(body.find(found.split("\\")[0]), 0))
