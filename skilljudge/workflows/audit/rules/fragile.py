"""Checks that work, but measure less than they seem to."""

import re
from collections.abc import Iterator
from pathlib import Path

from skilljudge.graders.baseline import Baseline
from skilljudge.graders.judged import JudgedGrader
from skilljudge.graders.llm import Llm
from skilljudge.graders.reads import targets_of
from skilljudge.graders.regex import Regex
from skilljudge.graders.subject_used import AgentUsed, SkillUsed
from skilljudge.reading.findings import Findings
from skilljudge.suites.example_files import example_files, read_examples
from skilljudge.workflows.audit.examined import Examined, Fault, forbids_a_load

_TURNS_IN_24_EVENTS = 11
_CLAUSES = 4
_A_CALLS_JSON = re.compile(
    r'"(file_path|content|command|input|old_string|new_string|skill|subagent_type|url|tool_use)\\?"'
)
_THE_PROJECT = re.compile(
    r"\b(this|my|our|the current|current) (git |feature )?(repo|repository|codebase|branch|diff|working (tree|directory))\b"
    r"|\b(staged|uncommitted) (changes|files)\b|\b(the|on) [\w/.-]+ branch\b",
    re.IGNORECASE,
)
_A_FILE = re.compile(
    r"\b(?:read|review|fix|open|edit|update|refactor|summari[sz]e|check|look at|analy[sz]e|explain|(?:bugs?|errors?) in)\s+"
    r"(?:the |my |our |file )*`?((?:[\w.-]+/)*[\w-]+\.(?:md|txt|py|js|tsx?|go|rs|rb|java|json|ya?ml|toml|csv|sql|sh|html|log))\b",
    re.IGNORECASE,
)
_QUOTE = r"""["“'`][^"”'`\n]+["”'`]"""
_SUBJECT = r"(?:PASS if )?(?:the )?(?:final )?(?:reply|response|answer|output|message|digest|file|summary|it)?\s*(?:must |should )?"
_DECIDABLE = re.compile(
    rf"{_SUBJECT}(?:(?:does not |never )?(?:contains?|includes?|mentions?|starts? with|ends? with|has) "
    rf"(?:the )?(?:exact |literal )?(?:word|string|phrase|text|heading)?\s*{_QUOTE}"
    r"|(?:is|be) (?:written )?(?:entirely |only )?in (?:English|Chinese|Japanese|Korean|Russian|Arabic|Greek|Hebrew|Thai)"
    r"|(?:is|be) (?:under|at most|(?:fewer|less|shorter) than|no (?:more|longer) than) \d+ (?:words|characters|lines)"
    r"|(?:is|be) valid JSON)[.\s]*(?:(?:FAIL|Otherwise)\b.{0,80})?",
    re.IGNORECASE | re.DOTALL,
)


def long_trace(examined: Examined) -> Iterator[Fault]:
    for grader in (*examined.graders(Llm), *examined.graders(Baseline)) if examined.is_native else ():
        is_seen_natively = examined.place(grader).path.parent.name != "extra"
        if "trace" in targets_of(grader) and is_seen_natively and examined.case.max_turns > _TURNS_IN_24_EVENTS:
            message = f"The native judge reads only the first and last 12 events, and this case allows {examined.case.max_turns} turns."
            fix = "Judge the reply or a file, or move the grader to graders/extra/, where the trace is shown whole."
            yield examined.fault(message, fix, examined.cite(grader, "focus"))


def escaped_json(examined: Examined) -> Iterator[Fault]:
    for grader in examined.graders(Regex):
        if grader.target == "trace" and _A_CALLS_JSON.search(grader.pattern):
            message = "This pattern reads a call through its escaped JSON, so it depends on the order of keys, and counts denied calls."
            fix = "Use `target: {source: tool, tool: Write, field: '$.content'}`, in graders/extra/."
            yield examined.fault(message, fix, examined.cite(grader, "pattern"))


def needs_scaffold(examined: Examined) -> Iterator[Fault]:
    case = examined.case
    has_context = case.scaffold_script or case.input_files or case.add_dirs or case.history_file or case.mocks
    only_routing = all(isinstance(g, SkillUsed | AgentUsed) or forbids_a_load(g) for g in case.graders)
    if has_context or only_routing or "```" in case.prompt:
        return
    own = {file.path.name for file in examined.subject.files} if examined.subject else set()
    files = (found[1] for found in _A_FILE.finditer(case.prompt) if found[1].rpartition("/")[2] not in own)
    if what := next(files, None) or next((found[0] for found in _THE_PROJECT.finditer(case.prompt)), None):
        message = f'The prompt speaks of "{what}", and the workspace starts empty.'
        yield examined.fault(message, "Add a scaffold or input files, or put the text in the prompt.", examined.cite())


def judge_for_regex(examined: Examined) -> Iterator[Fault]:
    for grader, criterion, at in examined.criteria:
        if _DECIDABLE.fullmatch(criterion.text.strip()):
            message = f"`{grader.name}` pays a judge for what a pattern decides exactly."
            yield examined.fault(message, "Use a `regex` or `json` grader.", at)


def compound_criterion(examined: Examined) -> Iterator[Fault]:
    for grader, criterion, at in examined.criteria:
        # The context before "PASS if", and the FAIL paragraph that restates it, are no further claims.
        claim = re.split(r"\bFAIL if\b", re.split(r"\bPASS if\b", criterion.text, maxsplit=1)[-1])[0]
        claim = re.sub(rf"\([^()]*\)|{_QUOTE}|(for example|such as|e\.g\.)[^.\n]*", "", claim)
        offers_a_choice = re.search(r"\b(any|one|either) of\b|\beither\b", claim)
        bullets = len(re.findall(r"^\s*(?:[-*]|\d+[.)])\s", claim, re.MULTILINE))
        joined = 1 + len(
            re.findall(r";|\band\b|,\s+(?!and\b|or\b)\w+s (?:the|a|an|no|each|every|what|that|how)\b", claim)
        )
        if not offers_a_choice and (bullets >= _CLAUSES - 1 or joined >= _CLAUSES):
            message = f"One verdict of `{grader.name}` decides about {bullets if bullets > 2 else joined} claims, and cannot say which failed."
            yield examined.fault(message, "Make it a `rubric`, with a bullet for each claim.", at)


def no_examples(examined: Examined) -> Iterator[Fault]:
    folder = examined.case.origin.examples
    for grader in examined.graders(JudgedGrader):  # type: ignore[type-abstract]
        if "use" in examined.place(grader).key_lines:
            continue  # A rubric that is kept in its own file has its examples there.
        files = example_files(folder).get(grader.name or "", []) if folder else []
        labels = {example.label for file in files for example in read_examples(file, Findings())}
        if len(labels) < 2:
            lacks = f"no `{({'pass', 'fail'} - labels).pop()}` examples" if labels else "no examples"
            fix = f"Add good and bad replies to {folder / f'{grader.name}.yaml' if folder else 'it'}, and run `skilljudge calibrate`."
            yield examined.fault(
                f"`{grader.name}` has {lacks}, so nothing shows that the judge reads it right.",
                fix,
                examined.cite(grader),
            )


def broken_examples(examined: Examined) -> Iterator[Fault]:
    folder, names = examined.case.origin.examples, {grader.name for grader in examined.case.graders}
    for name, files in example_files(folder).items() if folder else ():
        findings = Findings()
        for file in files:
            read_examples(file, findings)
        if name not in names:
            yield examined.fault(
                f"These are examples for `{name}`, and the case has no such grader.",
                "Rename the file.",
                examined.texts.of(files[0]).cite(),
            )
        for problem in findings.problems:
            yield examined.fault(problem.message, problem.fix, examined.texts.of(Path(problem.path)).cite(problem.line))
