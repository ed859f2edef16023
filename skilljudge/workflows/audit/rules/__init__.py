"""The offline rules: free, and each with a name that can be ignored."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from skilljudge.engine.results.audit import SEVERITIES, Area, Finding, Severity, reaches
from skilljudge.workflows.audit.case_under_audit import CaseUnderAudit, RuleHit
from skilljudge.workflows.audit.rules import (
    cannot_fail,
    cannot_pass,
    contradictions,
    coverage,
    examples,
    fixtures,
    labels,
    missing_files,
    missing_lines,
    missing_skills,
    stale,
    structure,
    syntax,
    tools,
    typed,
)
from skilljudge.workflows.audit.rules.merging import merged
from skilljudge.workflows.audit.scope import Scope

Check = Callable[[Scope], Iterable[RuleHit]]


class Rule(NamedTuple):
    severity: Severity
    area: Area
    check: Check
    cause: Literal["message", "fix", "rule"] = "message"
    """What the hits in one file or suite must share to be one finding."""
    is_hint: bool = False
    """True if every hit is a hint. Otherwise each hit says."""
    is_advice: bool = False
    """True if it applies to most suites, so that one finding serves for its gaps in the whole audit."""


def each_case(check: Callable[[CaseUnderAudit], Iterable[RuleHit]]) -> Check:
    return lambda scope: (hit for audited in scope.cases for hit in check(audited))


def together(*checks: Check) -> Check:
    return lambda scope: (hit for check in checks for hit in check(scope))


RULES = {
    "load-problem": Rule("breaks", "structure", structure.load_problem),
    "missing-file": Rule("breaks", "structure", together(fixtures.lost, each_case(fixtures.missing_source)), "fix"),
    "bad-setup": Rule("breaks", "structure", structure.load_warnings("bad-setup")),
    "missing-mock": Rule("breaks", "structure", each_case(fixtures.missing_mock)),
    "ignored-fixture": Rule("breaks", "structure", fixtures.ignored_fixture, "rule"),
    "broken-examples": Rule("weakens", "structure", each_case(examples.broken_examples)),
    "load-warning": Rule("weakens", "structure", structure.left_out),
    "no-grader": Rule("breaks", "rubrics", together(each_case(structure.no_grader), structure.only_a_prompt)),
    "impossible-bounds": Rule("breaks", "rubrics", each_case(cannot_pass.impossible_bounds)),
    "contradiction": Rule("breaks", "rubrics", each_case(contradictions.contradiction)),
    "invalid-pattern": Rule("breaks", "rubrics", each_case(syntax.invalid_pattern)),
    "literal-syntax": Rule("breaks", "rubrics", each_case(syntax.literal_syntax), "fix"),
    "uncallable-tool": Rule("breaks", "rubrics", each_case(tools.uncallable_tool)),
    "typed-command": Rule(
        "breaks", "rubrics", together(each_case(typed.leaves_no_call), typed.never_fires), "fix", is_advice=True
    ),
    "unmakeable-file": Rule("breaks", "scaffolds", each_case(cannot_pass.unmakeable_file)),
    "missing-skill": Rule(
        "breaks", "rubrics", together(each_case(missing_skills.in_case), missing_skills.in_trigger_sets)
    ),
    "missing-reference": Rule("breaks", "rubrics", each_case(missing_files.missing_reference)),
    "matches-subject": Rule("breaks", "rubrics", each_case(cannot_fail.matches_subject)),
    "matches-start-up": Rule("breaks", "rubrics", each_case(cannot_fail.matches_start_up)),
    "passes-by-doing-nothing": Rule("weakens", "rubrics", each_case(cannot_fail.passes_by_doing_nothing), "rule"),
    "passes-by-repeating-prompt": Rule("weakens", "rubrics", each_case(cannot_fail.passes_by_repeating_prompt), "rule"),
    "always-passes": Rule("weakens", "rubrics", each_case(cannot_fail.always_passes)),
    "trigger-table": Rule("weakens", "structure", structure.trigger_table, "fix"),
    "missing-line": Rule("weakens", "scaffolds", each_case(missing_lines.missing_line), is_hint=True),
    "threshold-out-of-reach": Rule("weakens", "rubrics", each_case(stale.threshold_out_of_reach), is_hint=True),
    "long-trace": Rule("weakens", "rubrics", each_case(structure.long_trace), "rule", is_hint=True),
    "disagreeing-labels": Rule("weakens", "prompts", labels.disagreeing_labels, "rule"),
    "no-evals": Rule("gap", "prompts", structure.no_evals),
    "unshipped-input": Rule("gap", "structure", structure.load_warnings("unshipped-input"), "rule", is_advice=True),
    "no-examples": Rule("gap", "rubrics", each_case(examples.no_examples), "rule", is_advice=True),
    "duplicate": Rule("gap", "prompts", coverage.duplicate, "rule"),
    "lopsided": Rule("gap", "prompts", coverage.lopsided, "fix", is_advice=True),
    "untouched-reference": Rule("gap", "prompts", coverage.untouched_reference, "rule", is_hint=True, is_advice=True),
    "untouched-component": Rule("gap", "prompts", coverage.untouched_component, "rule", is_hint=True),
    "stale-quote": Rule("gap", "rubrics", each_case(stale.stale_quote), "rule", is_hint=True),
    "unchecked": Rule("note", "rubrics", structure.load_warnings("unchecked")),
}
RETIRED_RULES = (
    "matches-fixture",
    "looks-for-prompt",
    "escaped-json",
    "needs-scaffold",
    "judge-for-regex",
    "compound-criterion",
)
"""Released names that find nothing any more, and that may still be ignored."""


def offline_findings(scope: Scope, mildest: Severity, keep: Callable[[Finding], bool]) -> list[Finding]:
    """The findings that are at least this severe, one for each cause in each file or suite.

    `keep` is asked once about each place, before they are merged.
    """
    # Whoever runs a copy meets its breaks too. The lesser findings are given once, for the original.
    levels: list[tuple[Scope, Severity]] = [
        (part, "breaks" if scope.is_copy(part) else mildest) for part in scope.parts
    ]
    hits = dict.fromkeys(hit for part, level in levels for hit in _hits(part, level) if reaches(hit[0].severity, level))
    advice = {name for name, rule in RULES.items() if rule.is_advice}
    return merged(scope, (each for each in hits if keep(each[0])), advice)


def _hits(scope: Scope, mildest: Severity) -> Iterator[tuple[Finding, str]]:
    """Each hit as a finding of its own, with its cause."""
    for name, rule in RULES.items():
        for hit in rule.check(scope) if reaches(rule.severity, mildest) else ():
            fields = hit._asdict()
            is_hint = fields.pop("is_hint") or rule.is_hint
            limits: list[Severity] = [rule.severity, hit.severity or "breaks", "weakens" if is_hint else "breaks"]
            fields["severity"] = max(limits, key=SEVERITIES.index)
            finding = Finding(rule=name, area=rule.area, basis="hint" if is_hint else "proven", **fields)
            # What a loader quotes is the value at fault, which differs from place to place.
            yield finding, finding.message.partition('"')[0] if name == "load-problem" else getattr(finding, rule.cause)
