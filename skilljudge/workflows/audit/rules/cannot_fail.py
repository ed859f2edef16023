"""Checks that pass whatever the agent does."""

import re
from collections.abc import Iterator

from skilljudge.engine.case_grader import CaseGrader
from skilljudge.engine.results.audit import Citation
from skilljudge.engine.results.replay import RunResult
from skilljudge.errors import GradingError
from skilljudge.graders.base import Grader
from skilljudge.graders.deterministic.command import Command
from skilljudge.graders.deterministic.regex import Regex
from skilljudge.graders.deterministic.tool_calls import ToolCalls
from skilljudge.graders.deterministic.tool_used import ToolUsed
from skilljudge.js import compile_pattern, stringify
from skilljudge.runs.formats.written import written_transcript
from skilljudge.runs.run import Run
from skilljudge.runs.skill_invocations import TYPED_COMMAND
from skilljudge.runs.transcript import Usage
from skilljudge.workflows.audit.case_under_audit import CaseUnderAudit, RuleHit, forbids_invocation, requires_a_match
from skilljudge.workflows.audit.rules.workspace import starting_workspace
from skilljudge.workflows.audit.texts import SourceFile

_ALWAYS_AVAILABLE = ["Task", "Glob", "Grep", "Read", "Skill", "ToolSearch"]
_ONLY_FORBIDS = re.compile(
    r"(PASS if )?((the \w+|it) )?(does not|doesn't|did not|never|must not)\b"
    r"((?!\b(and|but|instead|skill|trigger|activate|invoke|omit|miss|forget|fail|skip|ignore|refuse|just|only|merely)\b)"
    r"([^.;,\n]|\.\w))*\.?(\s+FAIL (otherwise|if it does)\.?)?",
    re.IGNORECASE,
)
_MAY_REFUSE_A_TEXT = re.compile(r"\$|\\[BZz]|\(\?<?!")
"""Without these, a pattern that matches the empty text matches at the start of any text."""


def passes_by_doing_nothing(audited: CaseUnderAudit) -> Iterator[RuleHit]:
    """Grades an empty run. A case that only checks that something is not used should pass it, and is left out."""
    graders = audited.case.graders
    if not _is_decided_offline(audited) or all(map(_forbids_a_call, graders)):
        return
    if (result := _grade_reply(audited, "")).outcome in ("pass", "skipped"):
        message = f"An agent that does nothing and says nothing passes this case{_despite_unscored(result)}."
        hit = audited.hit(message, "Add a grader that needs something done or said.", audited.cite(graders[0]))
        # No judge was asked: its criteria only seem to forbid. A negative case has little else to ask for.
        yield hit.hint_if(audited.judged).downgrade_if(audited.is_negative, "gap")


def passes_by_repeating_prompt(audited: CaseUnderAudit) -> Iterator[RuleHit]:
    """Grades a run whose reply is the prompt. In a negative case, a pattern only shows that there was an answer."""
    wanted = [each for each in audited.graders(Regex) if requires_a_match(each)]
    if audited.graders(Command) or audited.judged or audited.is_negative or not wanted:
        return
    result = _grade_reply(audited, audited.case.prompt)
    if result.outcome == "pass" and _grade_reply(audited, "").outcome != "pass":
        message = f"A reply that only repeats the prompt passes this case{_despite_unscored(result)}."
        fix = "Also check for something that a right answer has, and the prompt does not."
        yield audited.hit(message, fix, audited.cite(wanted[0], "pattern"), audited.cite())


def _grade_reply(audited: CaseUnderAudit, reply: str) -> RunResult:
    """The result of a run that makes no call, and leaves its starting files as they are."""
    case, transcript = audited.case, written_transcript([], reply)
    transcript.usage = Usage(0, 0, 0, 0)
    files = {path: seed.text for path, seed in starting_workspace(audited).seeds.items()}
    two_arms = audited.is_native and audited.subject is not None and not case.history_file
    case_grader = CaseGrader(case, case.threshold or 1, two_arms)
    return case_grader.grade_without_judge(Run(transcript, files=files, files_before=frozenset(files)))


def _despite_unscored(result: RunResult) -> str:
    unscored = next((each.grader for each in result.verdicts if each.outcome == "fail" and not each.scored), None)
    return f", since `{unscored}` is not scored when there are two arms" if unscored else ""


def _forbids_a_call(grader: Grader) -> bool:
    looks_at_calls = isinstance(grader, Regex) and grader.target in ("trace", "mock_calls")
    is_forbidden = isinstance(grader, ToolUsed | ToolCalls) and grader.max == 0
    return forbids_invocation(grader) or is_forbidden or (looks_at_calls and not requires_a_match(grader))


def _is_decided_offline(audited: CaseUnderAudit) -> bool:
    """Whether an empty run can be graded for free: no command, and only criteria that forbid something."""
    # In an evals.json, criteria that only forbid are the usual way to say that the skill should stay out.
    if audited.graders(Command) or (audited.judged and (audited.is_negative or not audited.is_native)):
        return False
    # A penalty may be for leaving something out, so only a judge can say whether an empty run avoids it.
    texts = (each.criterion.text.strip() for each in audited.expectations if not each.criterion.section)
    return sum(_ONLY_FORBIDS.fullmatch(text) is not None for text in texts) == len(audited.criteria)


def always_passes(audited: CaseUnderAudit) -> Iterator[RuleHit]:
    for grader in audited.case.graders:
        if isinstance(grader, Regex) and _matches_anything(grader):
            fix = "Make it need a character: use `+` for `*`, and drop an empty choice."
            yield audited.hit(f"/{grader.pattern}/ matches any text, even none.", fix, audited.cite(grader, "pattern"))
        elif isinstance(grader, ToolUsed | ToolCalls) and not grader.min and grader.max is None:
            message = "With `min: 0` and no `max`, any count passes."
            yield audited.hit(message, "Add `max`, or raise `min`.", audited.cite(grader, "min"))


def _matches_anything(grader: Regex) -> bool:
    """A file target still needs its file."""
    if grader.match != "contains" or not isinstance(grader.target, str) or _MAY_REFUSE_A_TEXT.search(grader.pattern):
        return False
    return _matched(grader, "") is not None


def matches_subject(audited: CaseUnderAudit) -> Iterator[RuleHit]:
    """A pattern that matches the skill's own text, which is in the trace unless the skill was a typed command."""
    subject = audited.subject
    if not subject or TYPED_COMMAND.match(audited.case.prompt):
        return
    expected = [each for each, should in audited.expects if should and each.kind == "skill"]
    skills = expected or ([] if audited.is_negative else [each for each in subject.own if each.kind == "skill"])
    for grader in _trace_searches(audited):
        found = (_in_body(grader, audited.texts.of(skill.path)) for skill in skills)
        if (at := next(filter(None, found), None)) and not _in_start_up(audited, grader):
            hit = _matches_without_work(
                audited, grader, "the skill's own text, which is in the trace once it loads", at
            )
            yield hit.hint_if(len(expected) != 1)
        elif not at and grader.match == "contains" and not _in_start_up(audited, grader):
            found = (_in_body(grader, file) for skill in skills for file in subject.references(skill))
            if at := next(filter(None, found), None):
                where = "a reference, which is in the trace once it is read"
                yield _matches_without_work(audited, grader, where, at).hint_if(True)  # That may be what it checks.


def matches_start_up(audited: CaseUnderAudit) -> Iterator[RuleHit]:
    for grader in _trace_searches(audited):
        if _in_start_up(audited, grader):
            yield _matches_without_work(audited, grader, "the start-up event, which lists every tool and skill", None)


def _in_start_up(audited: CaseUnderAudit, grader: Regex) -> bool:
    case, offered = audited.case, audited.subject.offered if audited.subject else []
    allowed = [rule.partition("(")[0] for rule in case.allowed_tools]
    tools = [*_ALWAYS_AVAILABLE, *allowed, *(mock.full_name for mock in case.mocks)]
    event = {
        "type": "system",
        "subtype": "init",
        "tools": [tool for tool in tools if tool not in case.disallowed_tools],
        **{f"{kind}s": [each.full_name for each in offered if each.kind == kind] for kind in ("agent", "skill")},
    }
    return bool(_matched(grader, f"{stringify(event)}\n{{}}"))


def _matches_without_work(audited: CaseUnderAudit, grader: Regex, where: str, at: Citation | None) -> RuleHit:
    is_wanted = grader.match == "contains"
    message = f"/{grader.pattern}/ matches {where}, so `{grader.name}` {'cannot fail' if is_wanted else 'cannot pass'}."
    fix = "Match the reply or a file, or use `tool_used`."
    return audited.hit(message, fix, audited.cite(grader, "pattern"), at).downgrade_if(is_wanted)


def _trace_searches(audited: CaseUnderAudit) -> list[Regex]:
    """The regex graders on the trace for which a match in one event decides the verdict: none that look for absence."""
    searches = (each for each in audited.graders(Regex) if each.match in ("contains", "not_contains"))
    return [each for each in searches if each.target == "trace" and "(?!" not in each.pattern]


def _matched(grader: Regex, text: str) -> str | None:
    try:
        found = compile_pattern(grader.pattern, grader.flags, grader.dialect).search(text)
    except GradingError:
        return None
    return found.text if found else None


def _in_an_event(text: str) -> str:
    """The text as the trace holds it: a JSON string in the middle of a line."""
    return f"\0{stringify(text)[1:-1]}\0"


def _in_body(grader: Regex, skill: SourceFile) -> Citation | None:
    """Where the pattern matches the file's body. The trace does not hold its frontmatter."""
    body = skill.text.split("---", 2)[-1] if skill.text.startswith("---") else skill.text
    if not (found := _matched(grader, _in_an_event(body))):
        return None
    return skill.cite_at(len(skill.text) - len(body) + max(body.find(found.split("\\")[0]), 0))
