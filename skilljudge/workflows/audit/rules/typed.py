"""Evals that mistake a skill that the user types for one that the agent calls."""

import re
from collections.abc import Iterator

from skilljudge.engine.results.audit import Citation
from skilljudge.runs.skill_invocations import TYPED_COMMAND
from skilljudge.suites.subject.components import Component
from skilljudge.workflows.audit.case_under_audit import (
    NATIVE_STOPS_SCORING,
    CaseUnderAudit,
    RuleHit,
    requires_a_match,
    selects,
)
from skilljudge.workflows.audit.rules.grader_parts import calls_of
from skilljudge.workflows.audit.scope import Scope

_KEY = "disable-model-invocation"
_IN_REAL_USE = f"A runner that tests only the description can pass it. For it to fire in real use, remove `{_KEY}`."


def leaves_no_call(audited: CaseUnderAudit) -> Iterator[RuleHit]:
    typed, subject = TYPED_COMMAND.match(audited.case.prompt), audited.subject
    if not (typed and subject and (skill := subject.named(typed[1], "skill"))):
        return
    called_by_it = [each for each in subject.offered if each is not skill and each.name in skill.text]
    for grader in filter(requires_a_match, audited.case.graders):
        for key, call in calls_of(grader, "tool"):
            if selects(call, skill) and not any(selects(call, other) for other in called_by_it):
                message = f"A typed command leaves no `Skill` call, so `{grader.name}` fails though the skill loads."
                fix = f"Drop it, or use `type: skill_used` in graders/extra/. {NATIVE_STOPS_SCORING}"
                yield audited.hit(message, fix, audited.cite(grader, key))


def never_fires(scope: Scope) -> Iterator[RuleHit]:
    """skill-creator's runner offers a copy of the description alone, so its own scores are not broken."""
    for skill, name, prompt, at, is_real in _meant_to_fire(scope):
        if skill.is_only_typed and not any(map(skill.is_named, re.findall(r"(?<!\S)`?/([\w:-]+)", prompt))):
            file = scope.texts.of(skill.path)
            message = f"{skill.full_name} loads only when it is typed, and this prompt should fire it."
            fix = f"Start the prompt with /{skill.full_name}, or remove `{_KEY}`." if is_real else _IN_REAL_USE
            hit = RuleHit(name, message, fix, at, file.cite_at(file.text.find(_KEY)))
            yield hit.downgrade_if(not is_real, "gap")


def _meant_to_fire(scope: Scope) -> Iterator[tuple[Component, str, str, Citation, bool]]:
    for audited in scope.cases:
        # If a grader accepts any of several skills, another one can satisfy it.
        wanted = [component for component, should in audited.expects if should and component.kind == "skill"]
        if len(wanted) == 1:
            is_real = audited.is_native or bool(audited.targets)  # Both these harnesses load the real skill.
            yield wanted[0], audited.case.name, audited.case.prompt, audited.cite(), is_real
    for each in scope.trigger_sets:
        subject = scope.subject_at(each.subject)
        for query in (query for query in each.queries if query.should_trigger):
            if subject and (skill := subject.named(query.skill or each.skill or "", "skill")):
                yield skill, query.name, query.query, scope.cite_query(query, each), False
