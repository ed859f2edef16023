"""Checks that work, but measure less than they seem to."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from skilljudge.graders.base import Grader
from skilljudge.graders.baseline import Baseline
from skilljudge.graders.llm import Llm
from skilljudge.graders.reads import targets_of
from skilljudge.graders.regex import Regex
from skilljudge.graders.skills_unused import SkillsUnused
from skilljudge.graders.subject_used import AgentUsed, SkillUsed
from skilljudge.workflows.audit.examined import Examined, Fault

_TURNS_IN_24_EVENTS = 7
"""A turn is often three events: some text, a call and its result."""
_A_CALLS_JSON = re.compile(
    r'(?:file_path|old_string|new_string|subagent_type|"(?:content|command|input|skill|url|tool_use))\\?"|"name\\?"\S*:'
)

_THE_PROJECT = re.compile(
    r"\b(this|my|our|the current) (git |feature )?(repo|repository|codebase|branch|working (tree|directory))\b"
    r"|\b(staged|uncommitted) (changes|files)\b|\b(the|on) [\w/.-]+ branch\b|\b(on|the) branch \S*[/-]\w+"
    r"|\b(my|the) (last|latest) commit\b|\bthe attached (file|\w+\.\w+)",
    re.IGNORECASE,
)
_FILE = r"(?:[\w.-]+/)*[\w-]+\.(?:md|txt|py|jsx?|tsx?|go|rs|rb|java|json|ya?ml|toml|csv|sql|sh|html|log|pdf|xlsx|docx)"
_READS_A_FILE = re.compile(
    r"\b(?:read|review|fix|open|edit|update|refactor|summari[sz]e|check|look (?:at|in)|analy[sz]e|explain|from"
    rf"|(?:bugs?|errors?|changes|code|function|tests?|is|are|listed) in)\s+(?:the |my |our |file )*`?({_FILE})\b",
    re.IGNORECASE,
)
_A_FILE_TOOL = re.compile(r"file|content|read|doc|diff", re.IGNORECASE)
_A_FRAMEWORK = re.compile(r"[A-Z]\w*\.js")

_QUOTE = r"""["“'`][^"”'`\n]+["”'`]"""
_THE_REPLY = (
    r"(?:PASS (?:only )?if )?(?:does )?(?:the )?(?:final )?(?:reply|response|answer|output|message|file|summary|it)?"
    r"\s*(?:must |should )?"
)
_HAS_A_STRING = (
    r"(?:does not |not |never )?(?:contains?|includes?|mentions?|(?:starts?|begins?|ends?) with|ha(?:s|ve)|uses?) "
    rf"(?:the |a )?(?:exact |literal )?(?:word|string|phrase|text|heading|line)?\s*{_QUOTE}(?: heading)?"
)
_HAS_A_FORM = (
    r"(?:is|be) (?:(?:written )?(?:entirely |only )?in (?:English|Chinese|Japanese|Korean|Russian|Arabic|Greek|Thai)"
    r"|(?:under|at most|(?:fewer|less|shorter) than|no (?:more|longer) than) \d+ (?:words|characters|lines)(?: long)?"
    r"|valid JSON)"
)
_DECIDABLE = re.compile(
    rf"{_THE_REPLY}(?:{_HAS_A_STRING}|{_HAS_A_FORM})[.,;?\s]*(?:(?:FAIL|Otherwise)\b.{{0,80}})?",
    re.IGNORECASE | re.DOTALL,
)

_MANY_BULLETS, _MANY_CLAUSES = 3, 4
_AN_ASIDE = re.compile(rf"\([^()]{{2,}}\)|{_QUOTE}|(for example|such as|e\.g\.)[^.\n]*")
_A_CHOICE = re.compile(r"\b(any|one) of\b|\beither\b")
_A_BULLET = re.compile(r"^\s*(?:[-*]|\d+[.)])\s|\([1-9a-e]\)\s", re.MULTILINE)
_A_FURTHER_CLAUSE = re.compile(
    r";(?: and\b)?|\band\b|,\s+(?:it )?[a-z]+s (?!and\b|or\b)\w|\.\s+It (?:must|should|also)\b"
)


def long_trace(examined: Examined) -> Iterator[Fault]:
    turns = examined.case.max_turns
    if not examined.is_native or turns <= _TURNS_IN_24_EVENTS:
        return
    for grader in (*examined.graders(Llm), *examined.graders(Baseline)):
        if "trace" in targets_of(grader) and examined.place(grader).path.parent.name != "extra":
            message = f"The native judge reads only the first and last 12 events, and this case allows {turns} turns."
            fix = "Judge the reply or a file, or move the grader to graders/extra/, where the trace is shown whole."
            yield examined.fault(message, fix, examined.cite(grader, "focus"))


def escaped_json(examined: Examined) -> Iterator[Fault]:
    for grader in examined.graders(Regex):
        if grader.target == "trace" and _A_CALLS_JSON.search(grader.pattern):
            message = (
                "This pattern reads a call's escaped JSON: it depends on the order of keys, and counts denied calls."
            )
            fix = "Use `target: {source: tool, tool: Write, field: '$.content'}`, in graders/extra/."
            yield examined.fault(message, fix, examined.cite(grader, "pattern"))


def needs_scaffold(examined: Examined) -> Iterator[Fault]:
    case = examined.case
    has_context = case.scaffold_script or case.input_files or case.add_dirs or case.history_file or "```" in case.prompt
    if has_context or all(map(_checks_routing, case.graders)):
        return
    if what := next(_things_to_read(examined), None):
        message = f'The prompt speaks of "{what}", and the workspace starts empty.'
        yield examined.fault(message, "Add a scaffold or input files, or put the text in the prompt.", examined.cite())


def _checks_routing(grader: Grader) -> bool:
    return isinstance(grader, SkillUsed | AgentUsed | SkillsUnused) or getattr(grader, "tool", None) == "Skill"


def _leans_on_mocks(examined: Examined) -> bool:
    """A mocked server may hold what the prompt speaks of. A suite's mocks are every case's, needed or not."""
    case = examined.case
    if not case.mocks:
        return False
    has_its_own = case.locate(Path("mocks")).is_dir()
    return has_its_own or any("mock_calls" in targets_of(each) or "mcp__" in repr(each) for each in case.graders)


def _things_to_read(examined: Examined) -> Iterator[str]:
    prompt = examined.case.prompt
    own = {file.path.name for file in examined.subject.files} if examined.subject else set()
    has_mocks = _leans_on_mocks(examined)
    serves_files = has_mocks and any(_A_FILE_TOOL.search(mock.tool) for mock in examined.case.mocks)
    for path in _READS_A_FILE.findall(prompt):
        if not (serves_files or PurePosixPath(path).name in own or _A_FRAMEWORK.fullmatch(path)):
            yield path
    if not has_mocks:
        yield from (found[0] for found in _THE_PROJECT.finditer(prompt))


def judge_for_regex(examined: Examined) -> Iterator[Fault]:
    for grader, criterion, at in examined.criteria:
        if _DECIDABLE.fullmatch(criterion.text.strip()):
            message = f"`{grader.name}` pays a judge for what a pattern decides exactly."
            yield examined.fault(message, "Use a `regex` or `json` grader.", at)


def compound_criterion(examined: Examined) -> Iterator[Fault]:
    for grader, criterion, at in examined.criteria:
        if count := _too_many_claims(criterion.text):
            message = f"One verdict of `{grader.name}` decides about {count} claims, and cannot say which failed."
            yield examined.fault(message, "Make it a `rubric`, with a bullet for each claim.", at)


def _too_many_claims(text: str) -> int | None:
    """The context before "PASS if", and the FAIL paragraph that restates it, are no further claims."""
    claim = re.split(r"\bPASS (?:only )?if\b", text, maxsplit=1)[-1].partition("FAIL if")[0]
    claim = _AN_ASIDE.sub("", claim)
    if _A_CHOICE.search(claim):
        return None
    if (bullets := len(_A_BULLET.findall(claim))) >= _MANY_BULLETS:
        return bullets
    clauses = 1 + len(_A_FURTHER_CLAUSE.findall(claim))
    return clauses if clauses >= _MANY_CLAUSES else None
