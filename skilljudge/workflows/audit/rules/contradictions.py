"""Pairs of graders that no run can satisfy together."""

import itertools
import re
from collections.abc import Iterator

from skilljudge.graders.base import Grader
from skilljudge.graders.deterministic.file_exists import FileExists
from skilljudge.graders.deterministic.regex import Regex
from skilljudge.graders.deterministic.subject_used import AgentUsed, SkillUsed
from skilljudge.graders.deterministic.tool_calls import ToolCalls
from skilljudge.graders.deterministic.tool_order import ToolOrder
from skilljudge.graders.deterministic.tool_used import ToolUsed
from skilljudge.workflows.audit.case_under_audit import CaseUnderAudit, RuleHit, matches, requires_a_match
from skilljudge.workflows.audit.rules.cannot_pass import has_an_empty_range

_PLAIN_TEXT = re.compile(r"(?:[^\\^$.*+?()[\]{}|]|\\[^\w])+")
_LOOKS_AROUND = re.compile(r"[\^$]|\\[bBAZ]|\(\?<?[=!]")
_OR_AN_EMPTY_REPLY = r"|^\s*$"


def contradiction(audited: CaseUnderAudit) -> Iterator[RuleHit]:
    may_lose_one = audited.case.threshold not in (None, 1)
    for needs, forbids in itertools.permutations(audited.case.graders, 2):
        if type(needs) is type(forbids) and _excludes(needs, forbids):
            message = f"`{needs.name}` and `{forbids.name}` cannot both pass."
            at = audited.cite(forbids, "match", "exists", "max", "used", "before")
            hit = audited.hit(message, "Remove or correct one.", at, audited.cite(needs)).downgrade_if(may_lose_one)
            # In an evals.json, ignoring the letter case of forbidden text is our choice, and may not be the author's.
            if not audited.is_native and not _excludes(needs, _case_sensitive(forbids)):
                hit = hit._replace(
                    severity="note", fix='If letter case tells them apart, add `"case_sensitive": true`.'
                )
            yield hit


def _case_sensitive(grader: Grader) -> Grader:
    return grader.model_copy(update={"flags": grader.flags.replace("i", "")}) if isinstance(grader, Regex) else grader


def _excludes(needs: Grader, forbids: Grader) -> bool:
    if isinstance(needs, ToolOrder) and isinstance(forbids, ToolOrder):
        is_reversed = needs.before == forbids.after != forbids.before == needs.after
        return is_reversed and str(needs.name) < str(forbids.name)  # Once for the pair.
    if isinstance(needs, ToolUsed | ToolCalls) and isinstance(forbids, ToolUsed | ToolCalls):
        return _allows_too_few(needs, forbids)
    if (
        not isinstance(needs, Regex | FileExists | SkillUsed | AgentUsed)
        or not requires_a_match(needs)
        or requires_a_match(forbids)
    ):
        return False
    return _same_but(needs, forbids, "match", "exists", "used") or _forbids_a_part(needs, forbids)


def _same_but(one: Grader, other: Grader, *keys: str) -> bool:
    apart = {"name", "weight", "arm", *keys}
    return one.model_dump(exclude=apart) == other.model_dump(exclude=apart)


def _allows_too_few(needs: ToolUsed | ToolCalls, forbids: ToolUsed | ToolCalls) -> bool:
    is_too_few = forbids.max is not None and (forbids.min or 0) <= forbids.max < (needs.min or 0)
    if not is_too_few or (isinstance(needs, ToolUsed) and has_an_empty_range(needs)):
        return False
    # A limit with no filter counts the filtered calls too.
    unfiltered = [key for key in ("input_match", "where") if not getattr(forbids, key, None)]
    return _same_but(needs, forbids, "min", "max", *unfiltered)


def _forbids_a_part(needs: Grader, forbids: Grader) -> bool:
    """Whether the literal text that one regex requires contains what the other forbids."""
    if not (isinstance(needs, Regex) and isinstance(forbids, Regex) and _PLAIN_TEXT.fullmatch(needs.pattern)):
        return False
    pattern, text = forbids.pattern.removesuffix(_OR_AN_EMPTY_REPLY), re.sub(r"\\(.)", r"\1", needs.pattern)
    may_differ = ("i" in needs.flags and "i" not in forbids.flags) or "y" in forbids.flags
    if needs.target != forbids.target or may_differ or _LOOKS_AROUND.search(pattern):
        return False
    return matches(pattern, text, forbids.flags, forbids.dialect)
