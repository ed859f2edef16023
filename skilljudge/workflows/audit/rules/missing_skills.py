"""Evals that name a skill or an agent that the subject no longer has."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from skilljudge.engine.results.audit import Citation
from skilljudge.graders.base import Grader
from skilljudge.graders.deterministic.regex import Regex
from skilljudge.graders.deterministic.subject_used import AgentUsed, SkillUsed
from skilljudge.graders.deterministic.tool_used import CallMatch
from skilljudge.parsing.disk import is_file
from skilljudge.parsing.validation import closest, suggestion
from skilljudge.runs.skill_invocations import TYPED_COMMAND
from skilljudge.suites.formats.trigger_sets.loading import TriggerSet
from skilljudge.suites.formats.trigger_sets.queries import Query
from skilljudge.workflows.audit.case_under_audit import KIND_LOADED_BY, CaseUnderAudit, RuleHit, selects
from skilljudge.workflows.audit.rules.grader_parts import calls_of
from skilljudge.workflows.audit.rules.sentences import about_what_exists
from skilljudge.workflows.audit.scope import Scope
from skilljudge.workflows.audit.subject_text import SubjectText

BUILT_IN = {
    "skill": (
        *("batch", "claude-api", "code-review", "dataviz", "debug", "deep-research", "doctor", "init", "loop"),
        *("plugin-authoring", "review", "run", "security-review", "simplify", "update-config", "verify"),
    ),
    "agent": ("claude", "claude-code-guide", "Explore", "general-purpose", "Plan", "statusline-setup"),
}
_RENAME = "Give `skill_name` the `name` that is in the skill's SKILL.md."
_AFTER_THE_KEY = re.compile(r'(?:skill|subagent_type)\\?"(?:\\s[*?])?:(?:\\s[*?]| \??)?\\?"(.*)')
_ANY_PREFIX = re.compile(r'^(?:\((?:\?:)?(?:\[[^\]]+\]|\\w|\.)[+*]:\)\?|(?:\[\^"\]|\.)[*+]:?)')
_OPTIONAL_PREFIX = re.compile(r"^\((?:\?:)?([\w-]+:)\)\?")
_A_NAME = re.compile(r"[a-z][\w-]*(:[\w-]+)?", re.IGNORECASE)
_CHOICES = re.compile(r"\((?:\?:)?([\w:|-]+)\)|([\w:|-]+)")
_A_ROLE = r"[a-z-]+(?:er|or|ist|ect|ert|yst|agent)"
_USES = r"\b(?:[Uu]ses?|[Ii]nvokes?|[Cc]alls?|[Ll]oads?|[Ll]aunches|[Ss]pawns|[Dd]ispatches|[Tt]riggers|to) "
_IS_USED = r" (?:is|was) (?:used|invoked|called|loaded|launched|spawned|dispatched|triggered)"
_IN_PROSE = {
    "skill": r"(?:(?:the )?`|the (?=\w+-))(?!built-in)([a-z][\w-]*)`? skill\b",
    "agent": rf"(?:(?:the )?`|the (?=\w+-{_A_ROLE} ))([a-z][\w-]*)`? (?:sub-?)?agent\b",
}
_USED_IN_PROSE = {kind: re.compile(f"{_USES}{form}|{form}{_IS_USED}") for kind, form in _IN_PROSE.items()}


class _Mention(NamedTuple):
    name: str
    kind: str
    at: Citation
    grader: Grader | None = None
    is_certain: bool = True


def in_case(audited: CaseUnderAudit) -> Iterator[RuleHit]:
    if not (subject := audited.subject):
        return
    mentions = [*_in_graders(audited), *_in_calls(audited, subject), *_in_criteria(audited, subject)]
    named = {mention.name for mention in mentions}
    targets = [_Mention(each.name, each.kind, each.at) for each in audited.targets]
    headings = [_Mention(each.name, each.kind, each.at, is_certain=False) for each in audited.heading]
    mentions += [each for each in (*_in_prompt(audited, subject), *targets, *headings) if each.name not in named]
    has_other_plugins = len(audited.case.plugins) > 1
    for mention in mentions:
        name, kind, at, grader, is_certain = mention
        may_be_anothers = has_other_plugins and not (subject.plugin and name.startswith(f"{subject.plugin.name}:"))
        if _is_gone(subject, name, kind) and not may_be_anothers:
            message, fix, nearest = _no_such(subject, name, kind)
            hit = audited.hit(message, fix, _where_named(audited, name, at), nearest, of=grader)
            # Only a native case says which plugins are loaded. Elsewhere a bare name may be another plugin's.
            is_the_plugins = subject.plugin and (audited.is_native or ":" in name)
            if mention in headings:
                hit = RuleHit(None, f"{message} No score depends on this name.", _RENAME, at, severity="gap")
            is_likely_anothers = not is_the_plugins and not _resembles_one(subject, name.rpartition(":")[2])
            yield hit.hint_if(not (is_certain and is_the_plugins)).downgrade_if(is_likely_anothers, "gap")


def _where_named(audited: CaseUnderAudit, name: str, at: Citation) -> Citation:
    """A check such as `"skill-call": true` gets the name from another line, which is the one to change."""
    if name in at.quote or audited.is_native:
        return at
    others = (*audited.targets, *audited.heading)
    return next((each.at for each in others if each.name == name), at)


def in_trigger_sets(scope: Scope) -> Iterator[RuleHit]:
    for each in scope.trigger_sets:
        subject = scope.subject_at(each.subject)
        firsts = {query.skill or each.skill: query for query in reversed(each.queries) if query.should_trigger}
        for name, query in firsts.items():
            if name and subject and not subject.named(name, "agent") and _is_gone(subject, name, "skill"):
                message, fix, nearest = _no_such(subject, name, "skill")
                yield RuleHit(query.name, message, fix, _cite_name(scope, each, query, name), nearest).hint_if(
                    not subject.plugin
                )


def _cite_name(scope: Scope, trigger_set: TriggerSet, query: Query, name: str) -> Citation:
    file = scope.texts.of(trigger_set.path)
    index = file.text.find(f'"{name}"')
    return file.cite_at(index) if index >= 0 else scope.cite_query(query, trigger_set)


def _in_graders(audited: CaseUnderAudit) -> Iterator[_Mention]:
    for grader in audited.case.graders:
        if isinstance(grader, SkillUsed):
            yield _Mention(grader.skill, "skill", audited.cite(grader, "skill"), grader)
        elif isinstance(grader, AgentUsed):
            yield _Mention(grader.agent, "agent", audited.cite(grader, "agent"), grader)


def _in_calls(audited: CaseUnderAudit, subject: SubjectText) -> Iterator[_Mention]:
    for grader in audited.case.graders:
        for key, call in (*calls_of(grader, "input_match"), *_calls_in_the_trace(grader)):
            kind, pattern = KIND_LOADED_BY.get(call.tool), call.input_match or ""
            if not kind or any(selects(call, each) for each in subject.offered):
                continue
            found = _names_in(pattern)
            if not found or not all(_is_gone(subject, name, kind) for name in found):
                continue
            name, at = found[0], audited.cite(grader, key)
            if ":" in name or _AFTER_THE_KEY.search(pattern):
                yield _Mention(name, kind, at, grader)
            else:
                yield from _if_a_name(audited, subject, _Mention(name, kind, at, grader))


def _calls_in_the_trace(grader: Grader) -> Iterator[tuple[str, CallMatch]]:
    if isinstance(grader, Regex) and grader.target == "trace" and not grader.flags:
        for start, tool in (('"skill"', "Skill"), ('"subagent_type"', "Agent")):
            if grader.pattern.startswith(start):
                yield "pattern", CallMatch(tool=tool, input_match=grader.pattern)


def _names_in(pattern: str) -> list[str]:
    """The names that the pattern accepts, if it is a plain list of names."""
    keyed = _AFTER_THE_KEY.search(pattern)
    rest = re.sub(r'^\\?"|\\?"$|\\b|\\(?=[-:])', "", keyed[1] if keyed else pattern)
    choices = _CHOICES.fullmatch(_OPTIONAL_PREFIX.sub(r"\1", _ANY_PREFIX.sub("", rest)))
    words = (choices[1] or choices[2]).split("|") if choices else []
    return words if all(map(_A_NAME.fullmatch, words)) else []


def _if_a_name(audited: CaseUnderAudit, subject: SubjectText, mention: _Mention) -> Iterator[_Mention]:
    """A bare word may instead be looked for in a skill's arguments, or in an agent's brief."""
    word, is_given = mention.name, audited.is_given(mention.name)
    if not re.fullmatch(r"[a-z-]+", word):
        return
    if not any(each.kind == mention.kind and should for each, should in audited.expects):
        if mention.kind == "skill" or "-" in word or (re.fullmatch(_A_ROLE, word) and not is_given):
            yield mention._replace(is_certain=mention.kind == "skill" and not is_given)
    elif "-" in word and (mention.kind == "skill" or re.fullmatch(_A_ROLE, word)):
        # The case expects another one, so this word is probably an argument, unless it appears nowhere else.
        spellings = (word, word.replace("-", " "))
        if not any(audited.is_given(each) or subject.says(each) for each in spellings):
            yield mention._replace(is_certain=False)


def _in_criteria(audited: CaseUnderAudit, subject: SubjectText) -> Iterator[_Mention]:
    if not subject.plugin:
        return
    # Without the noun, `plugin:word` may as well be an XML element or a label.
    full_name = re.compile(rf"(?<![\w-])({re.escape(subject.plugin.name)}:[a-z][\w-]*)`? (?:sub-?)?(skill|agent)\b")
    for _, criterion, at in audited.expectations:
        text = about_what_exists(criterion.text)
        found = full_name.findall(text)
        # A subject may describe a role or another plugin's skill in its own words, with no file for it.
        bare = [("".join(each), kind) for kind, form in _USED_IN_PROSE.items() for each in form.findall(text)]
        found += [(name, kind) for name, kind in bare if not subject.says(name)]
        for name, kind in found:
            if not (subject.named(name, "skill") or subject.named(name, "agent") or audited.is_given(name)):
                yield _Mention(name, kind, at, is_certain=False)


def _in_prompt(audited: CaseUnderAudit, subject: SubjectText) -> Iterator[_Mention]:
    """A command with no prefix may be one of Claude Code's own, or the project's, beside its `skills/`."""
    typed = TYPED_COMMAND.match(audited.case.prompt)
    if typed and is_file(subject.folder / f"../../commands/{typed[1]}.md"):
        return
    if typed and (":" in typed[1] or _resembles_one(subject, typed[1])):
        yield _Mention(typed[1], "skill", audited.cite(), is_certain=":" in typed[1] and not audited.is_negative)


def _is_gone(subject: SubjectText, name: str, kind: str) -> bool:
    """Whether no run can have this skill or agent. Outside a plugin, only a near miss counts: others may exist."""
    plugin, colon, bare = name.removeprefix("/").rpartition(":")
    if subject.named(name, kind) or (not colon and bare in BUILT_IN[kind]):
        return False
    if subject.plugin:
        return not colon or plugin == subject.plugin.name or subject.named(bare, kind) is not None
    return _resembles_one(subject, bare)


def _resembles_one(subject: SubjectText, name: str) -> bool:
    return closest(name, [each.name for each in subject.own]) is not None


def _no_such(subject: SubjectText, name: str, kind: str) -> tuple[str, str, Citation]:
    """The message, the fix, and a citation of the subject's most similar skill or agent."""
    alike = {each.full_name: each for each in subject.offered if each.kind == kind}
    fix = suggestion(name, alike) if alike else "Restore it, or drop the check."
    nearest = alike.get(closest(name, alike) or "") or [*alike.values(), *subject.offered][0]
    return f"The subject has no {kind} `{name}`.", fix, subject.cite(nearest)
