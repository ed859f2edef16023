"""A replay in the terminal: a row for each case, then the failures, then the errors."""

from skilljudge.reports import words
from skilljudge.reports.findings import Finding, failures_and_errors
from skilljudge.reports.terminal.page import Cell, Page, badge
from skilljudge.workflows.results import CaseResult, ReplayResult

_CASE_ROWS = 20
_FAILURES = 12
_FAILURES_AMONG_MANY = 5
_WORST_FIRST = ("fail", "error", "skipped", "pass")


def print_replay(result: ReplayResult, page: Page) -> None:
    if result.planned and not result.cases:
        page.table(["case", "arm", "runs"], ([each.case, each.arm, str(each.runs)] for each in result.planned))
    cases = list(result.cases)
    if len(cases) > _CASE_ROWS and not page.verbose:
        cases = sorted(cases, key=lambda case: (_WORST_FIRST.index(case.outcome), case.score or 0))[:_CASE_ROWS]
    two_arms = any(case.score_without is not None for case in cases)
    if cases:
        header = ["", "case", "score", *(["without", "delta"] if two_arms else []), "runs"]
        page.table(header, (_row(case, two_arms) for case in cases))
        page.left_out(len(result.cases) - len(cases), "cases")
    failures, errors = failures_and_errors(result, page.room(_FAILURES))
    _print_findings("Failures", failures, page)
    _print_findings("Errors (these say nothing about the agent)", errors, page)


def _row(case: CaseResult, two_arms: bool) -> list[Cell]:
    arms = [words.score(case.score_without, case.score_without_max), _delta(case)] if two_arms else []
    runs = words.outcomes(run.outcome for run in case.runs if run.arm == "with") or "none"
    return [badge(case.outcome), case.name, words.score(case.score, case.score_max), *arms, runs]


def _delta(case: CaseResult) -> str:
    mine, theirs = case.score_range, (case.score_without, case.score_without_max)
    if case.delta is None or mine is None or theirs[0] is None or theirs[1] is None:
        return "-"
    low, high = mine.low - theirs[1], mine.high - theirs[0]
    return f"{case.delta:+.2f}" if low == high else f"{low:+.2f} to {high:+.2f}"


def _print_findings(title: str, findings: list[Finding], page: Page) -> None:
    if not findings:
        return
    page.heading(title)
    shown = findings if len(findings) <= _FAILURES else findings[: page.room(_FAILURES_AMONG_MANY)]
    for finding in shown:
        page.line("  ", (page.short(finding.title, 160), "bold"))
        page.detail(finding.explanation)
    page.left_out(len(findings) - len(shown), "graders")
