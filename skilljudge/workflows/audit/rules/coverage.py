"""Evals that repeat each other, and what none of them exercises."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from skilljudge.engine.results.audit import Citation
from skilljudge.graders.deterministic.unchecked import Unchecked
from skilljudge.graders.judged.base import JudgedGrader
from skilljudge.js import stringify
from skilljudge.suites.subject.components import Component
from skilljudge.workflows.audit.case_under_audit import KIND_LOADED_BY, CaseUnderAudit, RuleHit, matches
from skilljudge.workflows.audit.rules.grader_parts import GraderPattern, patterns_of
from skilljudge.workflows.audit.rules.labels import prompt_key
from skilljudge.workflows.audit.scope import Scope
from skilljudge.workflows.audit.subject_text import SubjectText, names
from skilljudge.workflows.audit.texts import SourceFile

_MIN_SHARE_OF_A_LABEL = 0.2


class _Item(NamedTuple):
    identity: Hashable
    noun: str
    case: str
    at: Citation


def duplicate(scope: Scope) -> Iterator[RuleHit]:
    firsts: dict[Hashable, _Item] = {}
    for item in (*(item for audited in scope.cases for item in _items_of(audited)), *_queries(scope)):
        if (first := firsts.setdefault(item.identity, item)) is not item:
            message = f"This {item.noun} repeats the one at {first.at}."
            yield RuleHit(item.case, message, "Merge them, or make them differ.", item.at, first.at)


def _items_of(audited: CaseUnderAudit) -> Iterator[_Item]:
    case = audited.case
    options = [case.append_system_prompt, case.model, case.env, case.allowed_tools, case.plugins, [*case.input_files]]
    setting = (str(options), *(file.text for file in audited.fixtures))
    # People ask the same thing on purpose to check something else, or in a setting that only their own runner reads.
    if case.graders and not audited.graders(Unchecked):
        checks = frozenset(grader.fingerprint for grader in case.graders)
        yield _Item((id(audited.suite), prompt_key(case.prompt), setting, checks), "case", case.name, audited.cite())
    for grader in case.graders:
        if not isinstance(grader, JudgedGrader | Unchecked):
            yield _Item((id(case), grader.fingerprint, grader.arm), "grader", case.name, audited.cite(grader))


def _queries(scope: Scope) -> Iterator[_Item]:
    for each in scope.trigger_sets:
        for query in each.queries:
            identity = (id(each), prompt_key(query.query), query.should_trigger, query.skill)
            yield _Item(identity, "query", query.name, scope.cite_query(query, each))


def lopsided(scope: Scope) -> Iterator[RuleHit]:
    sides = (
        (False, "negatives", "Add near misses: requests that share the skill's words and need something else."),
        (True, "positives", "Add requests that should fire the skill."),
    )
    sets = [*scope.trigger_sets, *(scope.evals.beside.trigger_sets if scope.evals.beside else ())]
    # A skill's positives and negatives may be in separate files.
    labels: dict[Hashable, list[bool]] = defaultdict(list)
    for each in sets:
        labels[each.subject, each.skill] += [query.should_trigger for query in each.queries]
    for each in scope.trigger_sets:
        own = labels.pop((each.subject, each.skill), [])
        for label, noun, fix in sides:
            if own.count(label) < _MIN_SHARE_OF_A_LABEL * len(own):
                message = f"There are too few {noun}: {own.count(label)} of {len(own)}."
                yield RuleHit(None, message, fix, scope.texts.of(each.path).cite())
    if sets or not scope.is_complete or any(each.is_negative for each in scope.cases):
        return
    tested = _touched(scope) or dict.fromkeys(scope.under_test, scope.cite_evals())
    # A skill that loads only when it is typed cannot fire by mistake.
    if scope.subject and (skill := next((each for each in tested if not each.is_only_typed), None)):
        message = "No case checks that the skill stays out of a request that is not for it."
        hit = RuleHit(None, message, "Add a negative case, or a trigger set.", tested[skill], scope.subject.cite(skill))
        yield hit.hint_if(any(each.judged for each in scope.cases))  # A criterion may say it in words.


def untouched_reference(scope: Scope) -> Iterator[RuleHit]:
    if not scope.subject or not scope.is_complete or not scope.cases:  # A trigger set never gets to a reference.
        return
    said = _all_eval_text(scope)
    # The name of a skill is in the path of each of its references.
    graders = [
        g for audited in scope.cases for g in audited.case.graders if getattr(g, "tool", "") not in [*KIND_LOADED_BY]
    ]
    on_calls = {pattern for grader in graders for pattern in patterns_of(grader) if pattern.key != "pattern"}
    subject, touched = scope.subject, _touched(scope)
    tested = {each.path.resolve() for each in scope.under_test}
    for owner in (each for each in touched if each.path.resolve() in tested):
        files = [file for file in subject.references(owner) if _is_led_to(file, owner)]
        others = [file for file in files if not (_is_read(file, on_calls) or _is_named(file, said))]
        # Evals that name few references are not written in terms of them, so silence says nothing.
        for file in (each for each in others if 2 * len(others) <= len(files) and not _is_touched_on(each, said)):
            message = f"No case names {file.path.name} or checks that it is read, unlike the skill's other references."
            fix = "Add a case for each reference that matters."
            yield RuleHit(None, message, fix, touched[owner], subject.cite(owner, file.path.name))


def _is_led_to(file: SourceFile, owner: Component) -> bool:
    return file.path.name in owner.text or "references" in file.path.parts[-3:]


def _is_read(file: SourceFile, patterns: set[GraderPattern]) -> bool:
    call = stringify({"file_path": file.absolute})
    return any(matches(pattern.text, call, pattern.flags, pattern.dialect) for pattern in patterns)


def _is_named(file: SourceFile, said: str) -> bool:
    """The word "testing" is in many evals that know nothing of testing.md."""
    return names(said, file.path.name.casefold()) or (not file.path.stem.isalnum() and _is_touched_on(file, said))


def _is_touched_on(file: SourceFile, said: str) -> bool:
    stem = file.path.stem.casefold()
    return names(said, stem) or names(said, " ".join(stem.replace("_", "-").split("-")))


def untouched_component(scope: Scope) -> Iterator[RuleHit]:
    subject = scope.subject
    if not subject or not scope.is_complete:
        return
    said = _all_eval_text(scope)
    triggered = (each for one in scope.trigger_sets for each in _only_skill(scope.subject_at(one.subject)))
    touched = {component.path.resolve() for component in (*_touched(scope), *triggered)}
    if not touched:
        return  # The evals do not say what they test, so they may test anything.
    dispatched = [agent for each in scope.under_test for agent in subject.dispatched(each)]
    for each in dict.fromkeys([*scope.under_test, *dispatched]):
        if each.path.resolve() not in touched and not names(said, each.name.casefold()):
            message, fix = f"No case names the {each.kind} {each.full_name}.", "Add a case for each that matters."
            yield RuleHit(None, message, fix, scope.cite_evals(), subject.cite(each))


def _touched(scope: Scope) -> dict[Component, Citation]:
    """The skills and agents that the cases are about, each with a place where its evals are."""
    found: dict[Component, Citation] = {}
    for audited in scope.cases:
        entry = None if audited.is_native else audited.case.origin.entry
        at = Citation(path=str(entry.path), line=1, quote="") if entry else scope.cite_evals()
        subject = audited.subject
        in_heading = [subject.named(each.name, each.kind) for each in audited.heading] if subject else []
        for each in (*audited.named, *_only_skill(subject), *filter(None, in_heading)):
            found.setdefault(each, at)
    if scope.evals.focus:
        found.setdefault(scope.evals.focus, scope.cite_evals())
    return found


def _only_skill(subject: SubjectText | None) -> list[Component]:
    own = subject.own if subject else []
    skills = [each for each in own if each.kind == "skill"] or own
    return skills if len(skills) == 1 else []


def _all_eval_text(scope: Scope) -> str:
    texts: list[str | None] = []
    for audited in scope.cases:
        case = audited.case
        texts += [case.prompt, case.description, case.expected_outcome, case.reference]
        texts += [each.criterion.text for each in audited.criteria]
        texts += [pattern.text for grader in case.graders for pattern in patterns_of(grader)]
    for each in scope.trigger_sets:
        for query in each.queries:
            texts += [query.query, query.reason, query.skill, query.instead, query.mode, each.skill]
    return "\n".join(filter(None, texts)).casefold()
