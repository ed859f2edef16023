"""A prompt that should fire a skill in one place, and should not in another."""

from collections.abc import Iterator
from typing import NamedTuple

from skilljudge.engine.results.audit import Citation
from skilljudge.graders.deterministic.subject_used import AgentUsed, SkillsUnused, SkillUsed
from skilljudge.suites.formats.trigger_sets.loading import TriggerSet
from skilljudge.workflows.audit.case_under_audit import CaseUnderAudit, RuleHit
from skilljudge.workflows.audit.scope import Scope
from skilljudge.workflows.audit.texts import normalized


class _Label(NamedTuple):
    case: str
    prompt: str
    skill: str | None
    """None stands for every skill. Queries that do not say which they are for have their file's path."""
    should_fire: bool
    at: Citation

    def contradicts(self, other: "_Label") -> bool:
        is_one_skill = self.skill == other.skill or None in (self.skill, other.skill)
        return is_one_skill and self.should_fire != other.should_fire and self.at != other.at


def prompt_key(prompt: str) -> str:
    return normalized(prompt).rstrip(".!?")


def disagreeing_labels(scope: Scope) -> Iterator[RuleHit]:
    seen: dict[str, list[_Label]] = {}
    if beside := scope.evals.beside:
        for label in _labels(scope, scope.audit_cases(beside.suites), beside.trigger_sets):
            seen.setdefault(prompt_key(label.prompt), []).append(label)
    for label in _labels(scope, scope.cases, scope.trigger_sets):
        earlier = seen.setdefault(prompt_key(label.prompt), [])
        if other := next(filter(label.contradicts, earlier), None):
            here, there = ("should", "should not") if label.should_fire else ("should not", "should")
            message = f"This prompt {here} fire the skill here, and {there} at {other.at}."
            yield RuleHit(label.case, message, "Decide which is right, and change the other.", label.at, other.at)
        earlier.append(label)


def _labels(scope: Scope, cases: list[CaseUnderAudit], sets: list[TriggerSet]) -> Iterator[_Label]:
    for audited in (each for each in cases if not each.case.history_file):
        for skill, should in _expectations(audited):
            yield _Label(audited.case.name, audited.case.prompt, skill, should, audited.cite())
    for each in sets:
        for query in each.queries:
            skill = _bare(query.skill or each.skill or "") or str(each.path)
            yield _Label(query.name, query.query, skill, query.should_trigger, scope.cite_query(query, each))


def _expectations(audited: CaseUnderAudit) -> list[tuple[str | None, bool]]:
    named: list[tuple[str | None, bool]] = [(each.name, should) for each, should in audited.expects]
    named += [(_bare(grader.skill), grader.used) for grader in audited.graders(SkillUsed)]
    named += [(_bare(grader.agent), grader.used) for grader in audited.graders(AgentUsed)]
    # A case that names no skill says nothing about firing, unless it forbids every load.
    return list(dict.fromkeys(named)) or ([(None, False)] if audited.graders(SkillsUnused) else [])


def _bare(name: str) -> str:
    return name.rpartition(":")[2]
