"""An audit."""

from collections import Counter
from collections.abc import Iterator

from skilljudge.graders.describe import counted
from skilljudge.reports import words
from skilljudge.reports.blocks import Block, Check, Entry, Heading, Note, Quote
from skilljudge.workflows.audit.results import AREAS, SEVERITIES, AuditResult, Finding

_SECTIONS = {"structure": "Structure", "breaks": "Breaks scoring", "weakens": "Weakens scoring", "gap": "Coverage gaps"}


def summary(result: AuditResult) -> str:
    return f"{result.summary} {words.judging(result.judge)}".rstrip()


def outline(result: AuditResult) -> Iterator[Block]:
    for profile in result.profiles[:10]:
        parts = (
            counted(len(profile.references), "reference"),
            counted(len(profile.agents), "agent"),
            counted(len(profile.siblings), "sibling"),
        )
        yield Note(f"Read the {profile.kind} {profile.name}: {', '.join(parts)}.")
    for section, title in _SECTIONS.items():
        if findings := [finding for finding in result.findings if _section(finding) == section]:
            yield Heading(f"{title} ({len(findings)})")
            yield from (_entry(finding, result) for finding in _one_of_each_rule_first(findings))
    if result.errors:
        yield Heading("Not checked (these say nothing about the evals)")
        yield from (Entry("error", error) for error in result.errors)
    if result.dropped or result.ignored:
        yield Heading("Left out")
        yield Note(
            f"{counted(result.dropped, 'finding')} of the model's whose quotes were not there, and {result.ignored} of ignored rules."
        )
    if result.findings:
        counts = Counter(finding.area for finding in result.findings)
        yield Heading("Repair in this order")
        yield Note(
            ", then ".join(
                f"{area} ({counts[area]})" for area in AREAS if counts[area] or area != "structure"
            ).capitalize()
            + "."
        )


def checks(result: AuditResult) -> Iterator[Check]:
    """A finding below the level that fails is shown as skipped."""
    for finding in result.findings:
        entry = _entry(finding, result)
        details = [*(f"{quote.caption}: {quote.text}" for quote in entry.quotes), *entry.lines]
        outcome = "fail" if _fails(finding, result) else "skipped"
        yield Check(finding.severity, f"{entry.title} at {finding.eval}", outcome, finding.message, details)
    yield from (Check("model", f"comparison {number}", "error", error) for number, error in enumerate(result.errors, 1))
    if result.outcome == "pass":
        yield Check("audit", f"no finding of level {result.fail_on}", "pass", result.summary)


def _section(finding: Finding) -> str:
    return "structure" if finding.area == "structure" else finding.severity


def _fails(finding: Finding, result: AuditResult) -> bool:
    return SEVERITIES.index(finding.severity) <= SEVERITIES.index(result.fail_on)


def _one_of_each_rule_first(findings: list[Finding]) -> list[Finding]:
    """So that a list that is cut short still shows every kind of fault."""
    seen: Counter[str] = Counter()
    turns = []
    for finding in findings:
        seen[finding.rule] += 1
        turns.append((SEVERITIES.index(finding.severity), seen[finding.rule] > 2))
    return [finding for _, finding in sorted(zip(turns, findings, strict=True), key=lambda pair: pair[0])]


def _entry(finding: Finding, result: AuditResult) -> Entry:
    remarks = [finding.severity] * (finding.area == "structure") + ["a model's opinion"] * (finding.basis == "model")
    title = (
        finding.rule + (f" in {finding.case}" if finding.case else "") + (f" ({', '.join(remarks)})" if remarks else "")
    )
    quotes = [Quote(side.quote, str(side)) for side in (finding.eval, finding.subject) if side]
    return Entry(
        "fail" if _fails(finding, result) else "inconclusive", title, [finding.message, f"Fix: {finding.fix}"], quotes
    )
