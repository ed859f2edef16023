"""Evals that disagree or repeat each other, and what none of them exercises."""

from collections.abc import Iterator
from typing import NamedTuple

from skilljudge.graders.judged import JudgedGrader
from skilljudge.js import stringify
from skilljudge.suites.triggers import TriggerSet
from skilljudge.workflows.audit.examined import Examined, Fault, matches
from skilljudge.workflows.audit.results import Citation
from skilljudge.workflows.audit.rules.cannot_pass import patterns_of
from skilljudge.workflows.audit.scope import Scope
from skilljudge.workflows.audit.subject_text import names
from skilljudge.workflows.audit.texts import Text, folded

_LOPSIDED = 0.2


class _Label(NamedTuple):
    case: str
    skill: str | None
    should_fire: bool
    at: Citation


def disagreeing_labels(scope: Scope) -> Iterator[Fault]:
    beside = scope.evals.beside
    seen: dict[str, list[_Label]] = {}
    for text, label in _labels(scope, scope.examine(beside.suites), beside.trigger_sets) if beside else ():
        seen.setdefault(text, []).append(label)
    for text, label in _labels(scope, scope.cases, scope.trigger_sets):
        for other in seen.get(text, ()):
            if other.should_fire != label.should_fire and (
                None in (label.skill, other.skill) or label.skill == other.skill
            ):
                here, there = ("should", "should not") if label.should_fire else ("should not", "should")
                message = f"This prompt {here} fire the skill here, and {there} at {other.at}."
                yield Fault(label.case, message, "Decide which is right, and change the other.", label.at, other.at)
                break
        seen.setdefault(text, []).append(label)


def _labels(scope: Scope, cases: list[Examined], sets: list[TriggerSet]) -> Iterator[tuple[str, _Label]]:
    for examined in (each for each in cases if not each.case.history_file):
        named = [(component.name, should) for component, should in examined.expects]
        own = examined.subject.own if examined.subject else []
        # A case that names no skill is there to exercise the subject, unless it forbids a load.
        implied = [(own[0].name if len(own) == 1 else None, not examined.is_negative)] if len(own) <= 1 else []
        for skill, should in named or implied:
            yield _key(examined.case.prompt), _Label(examined.case.name, skill, should, examined.cite())
    for each in sets:
        for query in each.queries:
            skill = (query.skill or each.skill or "").rpartition(":")[2] or None
            yield _key(query.query), _Label(query.name, skill, query.should_trigger, scope.cite_query(query, each))


def _key(prompt: str) -> str:
    return folded(prompt).rstrip(".!?")


def duplicate(scope: Scope) -> Iterator[Fault]:
    firsts: dict[object, Citation] = {}

    def repeat(key: object, case: str, what: str, at: Citation) -> Iterator[Fault]:
        if (first := firsts.setdefault(key, at)) is not at:
            yield Fault(case, f"This {what} repeats the one at {first}.", "Merge them, or make them differ.", at, first)

    for examined in scope.cases:
        case = examined.case
        context = [
            case.append_system_prompt,
            case.model,
            case.env,
            case.allowed_tools,
            case.plugins,
            [*case.input_files],
        ]
        setting = stringify([str(context), *(file.text for file in examined.fixtures)])
        yield from repeat((id(examined.suite), _key(case.prompt), setting), case.name, "prompt", examined.cite())
        for grader in (grader for grader in case.graders if not isinstance(grader, JudgedGrader)):
            yield from repeat((id(case), grader.fingerprint, grader.arm), case.name, "grader", examined.cite(grader))
        for judged, criterion, at in examined.criteria:
            key = (id(case), criterion.section, str(getattr(judged, "focus", "")), _key(criterion.text))
            yield from repeat(key, case.name, "criterion", at)
    for each in scope.trigger_sets:
        for query in each.queries:
            key_of_query = (id(each), _key(query.query), query.should_trigger, query.skill)
            yield from repeat(key_of_query, query.name, "query", scope.cite_query(query, each))


def lopsided(scope: Scope) -> Iterator[Fault]:
    for each in (each for each in scope.trigger_sets if each.queries):
        for label, word in ((False, "should not"), (True, "should")):
            count = sum(query.should_trigger == label for query in each.queries)
            if count < _LOPSIDED * len(each.queries):
                message = f"{count or 'None'} of the {len(each.queries)} queries {word} fire the skill."
                fix = (
                    "Add near misses: requests that share its words and need something else."
                    if not label
                    else "Add some that should."
                )
                yield Fault(None, message, fix, scope.texts.of(each.path).cite())
    beside = scope.evals.beside.trigger_sets if scope.evals.beside else []
    is_whole = not (scope.cases and scope.cases[0].case.origin.directory == scope.evals.where)
    if (
        scope.cases
        and is_whole
        and not (scope.trigger_sets or beside)
        and not any(each.is_negative for each in scope.cases)
    ):
        subject = scope.subject.cite(scope.under_test[0]) if scope.subject and scope.under_test else None
        message = "No case checks that the skill stays out of a request that is not for it."
        yield Fault(None, message, "Add a negative case, or a trigger set.", scope.cite_evals(), subject)


def untouched_reference(scope: Scope) -> Iterator[Fault]:
    if not scope.subject or not scope.size:
        return
    said = _all_that_is_said(scope)
    patterns = [
        pattern
        for e in scope.cases
        for grader in e.case.graders
        for pattern in patterns_of(grader)
        if pattern[0] != "pattern"
    ]
    references = dict.fromkeys(file for each in scope.under_test for file in scope.subject.references(each))
    for file in references:
        call = stringify({"file_path": file.path.absolute().as_posix()})
        is_read = any(matches(pattern, call, flags, dialect) for _, pattern, flags, dialect in patterns)
        if not is_read and not _is_spoken_of(file, said):
            message = f"No case names {file.path.name}, or checks that it is read."
            yield Fault(None, message, "Add a case that needs it.", scope.cite_evals(), file.cite())


def _is_spoken_of(file: Text, said: str) -> bool:
    stem = file.path.stem.casefold()
    return names(said, stem) or names(said, " ".join(stem.replace("_", "-").split("-")))


def untouched_component(scope: Scope) -> Iterator[Fault]:
    subject = scope.subject
    if not subject or not scope.size:
        return
    said = _all_that_is_said(scope)
    touched = {component.path.resolve() for examined in scope.cases for component, _ in examined.expects}
    is_the_only_skill = [each for each in scope.under_test if each.kind == "skill"]
    touched |= {is_the_only_skill[0].path.resolve()} if len(is_the_only_skill) == 1 else set()
    touched |= {scope.evals.focus.path.resolve()} if scope.evals.focus else set()
    dispatched = [agent for each in scope.under_test for agent in subject.dispatched(each)]
    siblings = [each for each in subject.offered if each.kind == "skill"]
    for component in dict.fromkeys([*scope.under_test, *dispatched, *siblings]):
        if component.path.resolve() not in touched and not names(said, component.name.casefold()):
            is_a_sibling = component.kind == "skill" and component not in scope.under_test
            fix = (
                "Add a negative that belongs to it."
                if is_a_sibling
                else f"Add a case that expects it, with `{component.kind}_used`."
            )
            message = f"No case touches the {'sibling ' * is_a_sibling}{component.kind} {component.full_name}."
            yield Fault(None, message, fix, scope.cite_evals(), subject.cite(component))


def _all_that_is_said(scope: Scope) -> str:
    cases = (
        [
            e.case.prompt,
            e.case.description,
            e.case.expected_outcome,
            e.case.reference,
            *(c.text for _, c, _ in e.criteria),
            *(pattern[1] for grader in e.case.graders for pattern in patterns_of(grader)),
        ]
        for e in scope.cases
    )
    queries = (
        [q.query, q.reason, q.skill, q.instead, q.mode, each.skill] for each in scope.trigger_sets for q in each.queries
    )
    return "\n".join(text for texts in (*cases, *queries) for text in texts if text).casefold()
