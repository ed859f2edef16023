"""Evals that ask for something that the subject, or the fixture, no longer has."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from skilljudge.graders.base import Grader
from skilljudge.graders.regex import Regex
from skilljudge.graders.rubric import Rubric
from skilljudge.graders.subject_used import AgentUsed, SkillUsed
from skilljudge.graders.tool_order import ToolOrder
from skilljudge.graders.tool_used import CallMatch, ToolUsed
from skilljudge.js import stringify
from skilljudge.reading.validation import suggestion
from skilljudge.workflows.audit.examined import TYPED_COMMAND, Examined, Fault, matches, selects
from skilljudge.workflows.audit.results import Citation
from skilljudge.workflows.audit.subject_text import SubjectText
from skilljudge.workflows.audit.texts import folded

BUILT_IN = {
    "skill": (
        *("batch", "claude-api", "code-review", "dataviz", "debug", "deep-research", "doctor", "init", "loop"),
        *("plugin-authoring", "review", "run", "security-review", "simplify", "update-config", "verify"),
    ),
    "agent": ("claude", "claude-code-guide", "Explore", "general-purpose", "Plan", "statusline-setup"),
}
_CITED_LINE = re.compile(r"(?<![\w/.-])((?:[\w.-]+/)*[\w-]+\.[a-z]{1,5})`?(?::|,? \(?(?:at |on )?lines? )(\d+)\b")
_CITED_FILE = re.compile(r"`((?:[\w.-]+/)+[\w-]+\.[a-z]{1,5})`")
_CITED_REFERENCE = re.compile(r"(?<![\w/.-])references/[\w./-]+\.md\b")
_MAKES = re.compile(
    r"\b(creat|writ|add|new|sav|generat|mov|renam|missing|propos|suggest|e\.g|such as|like|not)", re.IGNORECASE
)
_QUOTED = re.compile(r'"([^"\n]{6,120})"|“([^”\n]{6,120})”|`([^`\n]{6,120})`|(?<!\w)\'([^\'\n]{6,120})\'(?!\w)')
_AN_EXAMPLE = re.compile(
    r"e\.g\.|for example|such as|\blike\b|\basked\b|\bsaid\b|\bnot\b|\bnever\b|equivalent|similar|FAIL", re.IGNORECASE
)


def missing_skill(examined: Examined) -> Iterator[Fault]:
    if not (subject := examined.subject):
        return
    typed = TYPED_COMMAND.match(examined.case.prompt)
    if typed and ":" in typed[1] and _is_gone(subject, typed[1], "skill"):
        yield _no_such(examined, subject, typed[1], "skill", examined.cite(), None)
    for grader in examined.case.graders:
        if isinstance(grader, SkillUsed | AgentUsed):
            kind, name = ("skill", grader.skill) if isinstance(grader, SkillUsed) else ("agent", grader.agent)
            if _is_gone(subject, name, kind):
                yield _no_such(examined, subject, name, kind, examined.cite(grader, kind), grader)
        elif isinstance(grader, ToolUsed) and grader.tool in ("Skill", "Agent") and (wanted := _name_in(grader)):
            if not any(selects(grader, each) for each in subject.offered) and _is_gone(
                subject, wanted, grader.tool.lower()
            ):
                yield _no_such(
                    examined, subject, wanted, grader.tool.lower(), examined.cite(grader, "input_match"), grader
                )


def _name_in(grader: ToolUsed) -> str | None:
    """The one name that the pattern looks for, unless it may be looking in the call's other arguments."""
    pattern = grader.input_match or ""
    keyed = re.search(r'(?:skill|subagent_type)"(?:\\s\*)?:(?:\\s\*| )?"(.*)', pattern)
    rest = re.sub(r"\(\?:\[[^\]]+\]\+:\)\?|\\b|\"$", "", keyed[1] if keyed else pattern).replace("\\-", "-").strip('"')
    rest = re.sub(r"^\((?:\?:)?([\w-]+:)\)\?", r"\1", rest)
    is_a_name = re.fullmatch(r"[\w-]+(:[\w-]+)?", rest) and (keyed or ":" in rest or "-" in rest)
    return rest if is_a_name else None


def _is_gone(subject: SubjectText, name: str, kind: str) -> bool:
    """A run has only the plugin's own and the built-in ones. Beside a bare skill, others may be installed."""
    plugin, colon, bare = name.removeprefix("/").rpartition(":")
    if subject.named(name, kind) or (not colon and bare in BUILT_IN[kind]):
        return False
    if subject.plugin:
        return not colon or plugin == subject.plugin.name or subject.named(bare, kind) is not None
    return suggestion(bare, [each.name for each in subject.own]).startswith("Did you mean")


def _no_such(
    examined: Examined, subject: SubjectText, name: str, kind: str, at: Citation, grader: Grader | None
) -> Fault:
    alike = [each for each in subject.offered if each.kind == kind]
    fix = suggestion(name, [each.full_name for each in alike]) if alike else "Restore it, or drop the check."
    nearest = next((each for each in alike if f"`{each.full_name}`" in fix), None) or next(
        iter(alike or subject.offered)
    )
    return examined.fault(f"The subject has no {kind} `{name}`.", fix, at, subject.cite(nearest), of=grader)


def missing_reference(examined: Examined) -> Iterator[Fault]:
    subject = examined.subject
    if not subject or examined.lacks_fixtures or len(examined.case.plugins) > 1:
        return
    paths = [file.path.absolute().as_posix() for file in (*subject.files, *examined.fixtures)]
    paths += [f"/workspace/{path}" for path in examined.inputs]
    folders = {"references", *(file.path.parent.name for each in subject.offered for file in subject.references(each))}
    for grader, key, pattern in _read_patterns(examined):
        words = re.findall(r"[\w-]+", re.sub(r"\\[a-zA-Z]|file_path", " ", pattern))
        is_own = any(f"{folder}/" in pattern.replace("\\/", "/") for folder in folders)
        is_own = is_own or (not (examined.case.scaffold_script or examined.case.input_files) and "\\.md" in pattern)
        is_given = words and _is_given(examined, max(words, key=len) if len(words) < 3 else words[-2])
        if is_own and not is_given and not any(matches(pattern, stringify({"file_path": path})) for path in paths):
            message = f"No file of the subject or the fixtures matches /{pattern}/, so there is nothing to read."
            yield examined.fault(
                message,
                "Point it at the file's new name, or drop it.",
                examined.cite(grader, key),
                subject.cite(subject.own[0]),
                of=grader,
            )
    for _, criterion, at in examined.criteria:
        for cited in dict.fromkeys(_CITED_REFERENCE.findall(criterion.text)):
            if (
                not any(path.endswith(cited) for path in paths)
                and not _MAKES.search(criterion.text)
                and not _is_given(examined, cited)
            ):
                message = f"The criterion cites {cited}, which the subject does not have."
                yield examined.fault(
                    message, "Cite the file's new name, or drop the criterion.", at, subject.cite(subject.own[0])
                )


def _read_patterns(examined: Examined) -> Iterator[tuple[Grader, str, str]]:
    for grader in examined.case.graders:
        sides = (
            {"before": grader.before, "after": grader.after}
            if isinstance(grader, ToolOrder)
            else {"input_match": grader}
        )
        for key, side in sides.items():
            is_forbidden = isinstance(grader, ToolUsed) and grader.min == 0
            if isinstance(side, CallMatch) and side.tool == "Read" and side.input_match and not is_forbidden:
                yield grader, key, side.input_match


def _is_given(examined: Examined, text: str) -> bool:
    """Whether the prompt or a fixture has the text, so that it need not come from the subject."""
    wanted = folded(text)
    own = (examined.case.prompt, examined.case.append_system_prompt or "", examined.case.reference or "")
    return any(wanted in folded(each) for each in own) or any(wanted in file.folded for file in examined.fixtures)


def missing_line(examined: Examined) -> Iterator[Fault]:
    """Only where the workspace is known without running a script."""
    inputs = examined.inputs
    if not inputs or examined.case.scaffold_script or examined.lacks_fixtures:
        return
    for _, criterion, at in examined.criteria:
        is_about_output = _MAKES.search(criterion.text)
        cited = dict.fromkeys(_CITED_FILE.findall(criterion.text), 0) | dict(_CITED_LINE.findall(criterion.text))
        for path, line in cited.items():
            files = [file for name, file in inputs.items() if f"/{name}".endswith(f"/{path}")]
            longest = max(files, key=lambda file: file.text.count("\n"), default=None)
            kin = [
                n
                for n in map(PurePosixPath, inputs)
                if n.suffix == PurePosixPath(path).suffix and (line or n.parent == PurePosixPath(path).parent)
            ]
            if longest is None and kin and not is_about_output and path != criterion.section:
                message = f"The criterion cites {path}, which is not among the case's files."
                yield examined.fault(
                    message, "Restore the file, or cite another.", at, inputs[kin[0].as_posix()].cite()
                )
            elif longest and longest.text and int(line) > (length := len(longest.text.rstrip("\n").split("\n"))):
                message = f"The criterion cites line {line} of {path}, which has {length}."
                yield examined.fault(message, "Cite the line where it is now.", at, longest.cite(length))


def threshold_out_of_reach(examined: Examined) -> Iterator[Fault]:
    """A rubric's criteria on a file earn nothing if the file is not made, and nothing asks for this one."""
    if not (subject := examined.subject) or examined.lacks_fixtures:
        return
    for rubric in examined.graders(Rubric):
        lost = [c for c in rubric.checklist() if c.section and not _is_asked_for(examined, subject, c.section)]
        best = 1 - sum(c.weight for c in lost) / sum(c.weight for c in rubric.checklist())
        if lost and (best < rubric.threshold - 1e-9 or any(c.required for c in lost)):
            at = next(at for _, criterion, at in examined.criteria if criterion is lost[0])
            message = f"Neither the subject nor the prompt names {lost[0].section}, so `{rubric.name}` reaches {best:.2f} at best, and cannot pass."
            yield examined.fault(
                message, "Name the file that the subject writes now.", at, subject.cite(subject.own[0])
            )


def _is_asked_for(examined: Examined, subject: SubjectText, path: str) -> bool:
    file = PurePosixPath(path)
    texts = [examined.case.prompt, *(each.text for each in (*subject.instructions, *examined.fixtures))]
    is_templated = re.compile(rf"([}}>*\]]|\$\w+|[A-Z]{{2}}){re.escape(file.suffix)}\b")
    names = (re.sub(r"\b(SKILL|README|CLAUDE|AGENTS)\.md", "", text) for text in texts)
    return path in examined.inputs or any(file.stem in text or is_templated.search(text) for text in names)


def stale_quote(examined: Examined) -> Iterator[Fault]:
    subject = examined.subject
    if not subject or examined.lacks_fixtures:
        return
    for text, at in _expected_texts(examined):
        if not _is_given(examined, text) and not any(folded(text) in file.folded for file in subject.instructions):
            message = f'"{text}" is expected here, and is not in the subject, the prompt or the fixtures.'
            fix = "If the subject used to say this, expect what it says now."
            yield examined.fault(message, fix, at, subject.cite(next((c for c, _ in examined.expects), subject.own[0])))


def _expected_texts(examined: Examined) -> Iterator[tuple[str, Citation]]:
    if examined.is_negative:
        return
    for _, criterion, at in examined.criteria:
        for line in (
            line for line in re.split(r"\n|(?<=[a-z]{2}\.)\s", criterion.text) if not _AN_EXAMPLE.search(line)
        ):
            quotes = (next(filter(None, groups)) for groups in _QUOTED.findall(line))
            yield from ((quote.strip(" .,:"), at) for quote in quotes if _is_wording(quote))
    for grader in examined.graders(Regex):
        bare = re.sub(r"^\^|\$$|\\b", "", grader.pattern).replace("\\s+", " ").replace("\\s*", " ")
        is_literal = not re.search(r"(?<!\\)[|*+?(\[{]|\\[a-zA-Z]", bare)
        if (
            grader.match == "contains"
            and is_literal
            and grader.target != "mock_calls"
            and _is_wording(text := bare.replace("\\", ""))
        ):
            yield text, examined.cite(grader, "pattern")


def _is_wording(text: str) -> bool:
    """A heading or a set phrase, which a skill would dictate, unlike code or a figure, which the agent works out."""
    return bool(re.fullmatch(r"#+ [^\W\d][\w -]+|[^\W\d_]+([ -][^\W\d_]+)+[.:]?|[A-Z_]{6,}:?", text.strip()))
