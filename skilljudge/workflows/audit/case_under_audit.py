"""A case as the rules look at it: with its subject, its fixtures and the places of its parts."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from skilljudge.engine.results.audit import Citation, Severity
from skilljudge.errors import GradingError
from skilljudge.graders.base import Grader
from skilljudge.graders.deterministic.regex import Regex
from skilljudge.graders.deterministic.subject_used import AgentUsed, SkillsUnused, SkillUsed
from skilljudge.graders.deterministic.tool_used import CallMatch, ToolUsed
from skilljudge.graders.judged.base import JudgedGrader
from skilljudge.graders.judged.criteria import Criterion
from skilljudge.js import Dialect, compile_pattern, stringify
from skilljudge.parsing.disk import leads_outside
from skilljudge.runs.skill_invocations import TYPED_COMMAND
from skilljudge.suites.case import Case, SourceLocation
from skilljudge.suites.names import is_case_folder
from skilljudge.suites.provenance import mock_folders
from skilljudge.suites.subject.answer_key import AnswerKey
from skilljudge.suites.subject.components import Component
from skilljudge.suites.suite import Suite
from skilljudge.workflows.audit.subject_text import SubjectText
from skilljudge.workflows.audit.texts import SourceFile, SourceFiles, normalized

Kind = TypeVar("Kind", bound=Grader)
Value = TypeVar("Value")

NATIVE_STOPS_SCORING = "The native harness does not score a grader in graders/extra/."
_A_TARGET = re.compile(r'"(skill|agent)File"\s*:\s*"([^"]+)"')
_THE_FILES_SKILL = re.compile(r'"skill_name"\s*:\s*"([^"]+)"')
KIND_LOADED_BY = {"Skill": "skill", "Agent": "agent", "Task": "agent"}


class RuleHit(NamedTuple):
    """What a rule found. The rule's entry in the table says how severe it is."""

    case: str | None
    message: str
    fix: str
    eval: Citation
    subject: Citation | None = None
    severity: Severity | None = None
    """Set if lower than the rule's, as when a mistake makes a "must not" check always pass."""
    is_hint: bool = False
    """It rests on reading prose, or on a guess about the author's intent or the run's surroundings."""

    def hint_if(self, condition: object) -> "RuleHit":
        return self._replace(is_hint=True) if condition else self

    def downgrade_if(self, condition: object, severity: Severity = "weakens") -> "RuleHit":
        return self._replace(severity=severity) if condition else self


class CitedTarget(NamedTuple):
    kind: str
    name: str
    at: Citation


class CitedCriterion(NamedTuple):
    grader: JudgedGrader
    criterion: Criterion
    at: Citation


def matches(pattern: str, text: str, flags: str = "", dialect: Dialect = "javascript") -> bool:
    """False for a pattern that cannot be used, which has a rule of its own."""
    try:
        return compile_pattern(pattern, flags, dialect).search(text) is not None
    except GradingError:
        return False


@dataclass(frozen=True)
class CaseUnderAudit:
    """A case, with cached views of its parts and ways to cite them."""

    case: Case
    suite: Suite
    subject: SubjectText | None
    texts: SourceFiles
    memo: dict[object, Any] = field(default_factory=dict, compare=False)
    """The results of `once_per_case` functions."""

    def graders(self, kind: type[Kind]) -> list[Kind]:
        return [grader for grader in self.case.graders if isinstance(grader, kind)]

    @cached_property
    def is_native(self) -> bool:
        return is_case_folder(self.case.origin.directory)

    @cached_property
    def judged(self) -> list[JudgedGrader]:
        return [grader for grader in self.case.graders if isinstance(grader, JudgedGrader)]

    @cached_property
    def criteria(self) -> list[CitedCriterion]:
        return [
            CitedCriterion(grader, criterion, self._cite_criterion(grader, number, criterion))
            for grader in self.judged
            for number, criterion in enumerate(grader.checklist())
        ]

    @cached_property
    def expectations(self) -> list[CitedCriterion]:
        """The criteria without the penalties, whose wording and files good work need not have."""
        return [each for each in self.criteria if not each.criterion.is_penalty]

    def _cite_criterion(self, grader: JudgedGrader, number: int, criterion: Criterion) -> Citation:
        places = self.case.origin.criteria.get(grader.name or "", ())
        if number < len(places):
            return self._cite(places[number])
        file = self.texts.of(self.place(grader).path)
        start = file.find(" ".join(criterion.text.split()[:12]))
        return file.cite(start.line) if start else self.cite(grader, "criteria")

    @cached_property
    def inputs(self) -> dict[str, SourceFile]:
        """The files that the workspace starts with, as far as is known without running a script."""
        found: dict[str, SourceFile] = {}
        for name, source in self.case.input_files.items():
            root = self.case.locate(source)
            found |= {Path(name, file.path.relative_to(root)).as_posix(): file for file in self.texts.in_folder(root)}
        return found | {name: SourceFile(Path(name), text) for name, text in self.case.input_texts.items()}

    @cached_property
    def lacks_fixtures(self) -> bool:
        case = self.case
        named = [case.scaffold_script, case.history_file, *case.add_dirs, *case.input_files.values()]
        return any(not os.path.exists(self.case.locate(path)) for path in named if path)  # noqa: PTH110

    @cached_property
    def fixtures(self) -> list[SourceFile]:
        """All that the case hands the agent besides the prompt: inputs, scaffold, history and mocks."""
        case, found = self.case, list(self.inputs.values())
        if case.origin.directory and self.is_native and (case.scaffold_script or case.history_file or case.add_dirs):
            found += self.texts.under(case.origin.directory, AnswerKey(Suite([case], self.suite.directory)).in_suite)
        found += [file for folder in self.mock_folders for file in self.texts.in_folder(folder)]
        return list(dict.fromkeys(found))

    def own_file(self, path: Path | None) -> SourceFile | None:
        folder = self.case.origin.directory
        if path is None or (folder and leads_outside(folder, str(path))):
            return None
        return self.texts.of(self.case.locate(path))

    @cached_property
    def script(self) -> SourceFile | None:
        return self.own_file(self.case.scaffold_script)

    @cached_property
    def mock_folders(self) -> list[Path]:
        return mock_folders(self.case, self.suite)

    def is_given(self, text: str) -> bool:
        """Whether the prompt or a fixture has the text, so that it need not come from the subject."""
        case, wanted = self.case, normalized(text)
        said = (case.prompt, case.append_system_prompt or "", case.reference or "")
        return any(wanted in normalized(each) for each in said) or any(
            wanted in file.normalized for file in self.fixtures
        )

    @cached_property
    def expects(self) -> list[tuple[Component, bool]]:
        """The skills and agents that the case names, and whether each should load."""
        may_name_one = any(isinstance(each, SkillUsed | AgentUsed | ToolUsed) for each in self.case.graders)
        if not (may_name_one or TYPED_COMMAND.match(self.case.prompt)):
            return []
        return [
            (component, should)
            for component in (self.subject.offered if self.subject else ())
            for should in dict.fromkeys(self._expectations_of(component))
        ]

    @cached_property
    def targets(self) -> list[CitedTarget]:
        """What a Skillwalker test says that it is about."""
        if not (entry := self.case.origin.entry):
            return []
        file = self.texts.of(entry.path)
        lines = sorted({entry.key_lines[key] for key in ("skillFile", "agentFile") if key in entry.key_lines})
        found = {line: _A_TARGET.findall(file.line(line)) for line in lines}
        # Of several on one line, it is not known which is this test's.
        alone = {line: each[0] for line, each in found.items() if len(each) == 1}
        return [CitedTarget(kind, name, file.cite(line)) for line, (kind, name) in alone.items()]

    @cached_property
    def heading(self) -> list[CitedTarget]:
        """The skill that an evals.json says it is for."""
        entry = self.case.origin.entry
        if not entry or not (found := _THE_FILES_SKILL.search((file := self.texts.of(entry.path)).text)):
            return []
        return [CitedTarget("skill", found[1], file.cite_at(found.start()))]

    @cached_property
    def named(self) -> list[Component]:
        """The skills and agents that the case is about. A check that no skill loads is about none."""
        targets = [self.subject.named(each.name, each.kind) for each in self.targets] if self.subject else []
        forbids_all = len(self.expects) > 1 and not any(should for _, should in self.expects)
        return [*filter(None, targets), *(component for component, _ in self.expects if not forbids_all)]

    @cached_property
    def is_negative(self) -> bool:
        """Whether the case checks that a skill or agent is not invoked."""
        return any(map(forbids_invocation, self.case.graders))

    def _expectations_of(self, component: Component) -> Iterator[bool]:
        typed = TYPED_COMMAND.match(self.case.prompt)
        if typed and component.kind == "skill" and component.is_named(typed[1]):
            yield True
        for grader in self.case.graders:
            if isinstance(grader, SkillUsed) and component.kind == "skill" and component.is_named(grader.skill):
                yield grader.used
            if isinstance(grader, AgentUsed) and component.kind == "agent" and component.is_named(grader.agent):
                yield grader.used
            if isinstance(grader, ToolUsed) and selects(grader, component, grader.dialect):
                yield grader.max != 0

    def place(self, grader: Grader) -> SourceLocation:
        origin = self.case.origin
        return (
            origin.graders.get(grader.name or "")
            or origin.entry
            or origin.prompt
            or SourceLocation(Path(self.case.name))
        )

    def cite(self, grader: Grader | None = None, *keys: str) -> Citation:
        """The first of these keys of a grader; with no grader, the prompt."""
        origin = self.case.origin
        place = self.place(grader) if grader else origin.prompt or origin.entry or SourceLocation(Path(self.case.name))
        return self._cite(place, *keys, *(["type"] if grader else []))

    def _cite(self, place: SourceLocation, *keys: str) -> Citation:
        line = next((place.key_lines[key] for key in keys if key in place.key_lines), place.line)
        return self.texts.of(place.path).cite(line)

    def cite_subject(self, about: str = "") -> Citation | None:
        """For something that the subject lacks: the skill or agent that should have it."""
        expected = (component for component, should in self.expects if should)
        return self.subject.cite(next(expected, [*self.named, *self.subject.own][0]), about) if self.subject else None

    def command(self, name: str, *flags: str) -> str:
        """That command for this case's suite, ready to paste."""
        entry = None if self.is_native else self.case.origin.entry
        where = entry.path if entry else self.suite.directory or self.case.locate(Path())
        return f"`skilljudge {shlex.join([name, where.as_posix(), *flags])}`"

    def hit(
        self, message: str, fix: str, at: Citation, subject: Citation | None = None, *, of: Grader | None = None
    ) -> RuleHit:
        """A hit in this case. Pass `of` if that grader can never match: in a "must not" check, this is less severe."""
        return RuleHit(self.case.name, message, fix, at, subject).downgrade_if(
            of is not None and not requires_a_match(of)
        )


def once_per_case(compute: Callable[[CaseUnderAudit], Value]) -> Callable[[CaseUnderAudit], Value]:
    """Cache a function's result on the case, for what several rules need."""

    @wraps(compute)
    def cached(audited: CaseUnderAudit) -> Value:
        if compute not in audited.memo:
            audited.memo[compute] = compute(audited)
        value: Value = audited.memo[compute]
        return value

    return cached


def selects(call: CallMatch, component: Component, dialect: Dialect = "javascript") -> bool:
    """Whether a call that loads the component would be counted."""
    if KIND_LOADED_BY.get(call.tool) != component.kind:
        return False
    key = "skill" if component.kind == "skill" else "subagent_type"
    spellings = [f"{prefix}{name}" for name in component.spellings for prefix in ("", "/", f"{component.plugin}:")]
    inputs = (stringify({key: name, **more}) for name in spellings for more in ({}, {"args": ""}))
    return any(matches(call.input_match or "", each, "", dialect) for each in inputs)


def forbids_invocation(grader: Grader) -> bool:
    if isinstance(grader, ToolUsed):
        return grader.tool in KIND_LOADED_BY and grader.max == 0
    return isinstance(grader, SkillsUnused) or (isinstance(grader, SkillUsed | AgentUsed) and not grader.used)


def requires_a_match(grader: Grader) -> bool:
    """True if the grader passes by finding something, and False if it passes by finding nothing."""
    if isinstance(grader, Regex):
        return not re.fullmatch(r"not_contains|count:0+", grader.match)
    return all(getattr(grader, key, True) for key in ("exists", "used", "min"))
