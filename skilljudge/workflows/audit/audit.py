"""`audit`: say when the evals are at fault, before any run is paid for. It edits nothing."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from skilljudge.errors import UsageError
from skilljudge.files import StrPath
from skilljudge.graders.describe import counted
from skilljudge.judges.options import JudgeOptions, JudgeSettings
from skilljudge.judges.tally import JudgeTally
from skilljudge.models import Outcome
from skilljudge.reading.validation import suggestion
from skilljudge.suites.suite import Suite
from skilljudge.workflows.attempts import Progress
from skilljudge.workflows.audit.finding_evals import find_evals
from skilljudge.workflows.audit.opinions import OPINIONS, Opinions, model_findings
from skilljudge.workflows.audit.results import AREAS, SEVERITIES, AuditResult, Finding, Severity
from skilljudge.workflows.audit.rules import RULES, proven_findings
from skilljudge.workflows.audit.scope import Scope
from skilljudge.workflows.blocking import wait_for
from skilljudge.workflows.judging import open_panel

_VERDICTS = {
    "breaks": "The evals cannot be trusted as they are",
    "weakens": "The evals can run, but measure less than they claim",
    "gap": "The evals are sound, but leave something out",
}


class AuditOptions(JudgeOptions, total=False):
    """The keyword arguments of `audit`. Only a `judge`, or `judge=True`, adds a model's findings."""

    subject: StrPath | None
    """The plugin or skill, if the suite does not lie in it."""
    ignore: Sequence[str]
    """The names of rules."""
    fail_on: Severity
    """The mildest finding that fails. The default is `breaks`."""
    progress: Progress | None


def audit(target: Suite | StrPath, **options: Unpack[AuditOptions]) -> AuditResult:
    """Find where a suite, a plugin or `plugin:name` has graders that cannot pass or fail, or has drifted."""
    job = _Audit(target, options)
    return wait_for(job.judged()) if job.settings.judge else job.result(Opinions(), JudgeTally(), [])


async def aaudit(target: Suite | StrPath, **options: Unpack[AuditOptions]) -> AuditResult:
    """`audit`, for async code."""
    import asyncio

    job = await asyncio.to_thread(_Audit, target, options)
    return await job.judged() if job.settings.judge else job.result(Opinions(), JudgeTally(), [])


def proven_breaks(suite: Suite, subject: Path | None, ignore: Sequence[str]) -> list[Finding]:
    """What would make a run fail for the wrong reason."""
    found = proven_findings(Scope(find_evals(suite, subject), subject is not None), ["breaks"])
    names = {None, *(case.name for case in suite.cases)}
    return [f for f in dict.fromkeys(found) if f.severity == "breaks" and f.rule not in ignore and f.case in names]


class _Audit:
    def __init__(self, target: Suite | StrPath, options: AuditOptions) -> None:
        self.settings, self._options = JudgeSettings.of(options, AuditOptions), options
        self._ignore, self._fail_on = options.get("ignore", ()), options.get("fail_on", "breaks")
        for rule in (rule for rule in self._ignore if rule not in RULES and rule not in OPINIONS):
            raise UsageError(f"There is no audit rule {rule!r}. {suggestion(rule, [*RULES, *OPINIONS])}")
        if self._fail_on not in SEVERITIES:
            raise UsageError(f"--fail-on is one of {', '.join(SEVERITIES)}.")
        subject = Path(given) if (given := options.get("subject")) else None
        self._scope = Scope(find_evals(target, subject), subject is not None)
        self._proven = list(dict.fromkeys(proven_findings(self._scope, SEVERITIES)))

    async def judged(self) -> AuditResult:
        async with open_panel(self.settings) as panel:
            opinions = await model_findings(self._scope, self._ignore, panel, self._options.get("progress"))
        return self.result(opinions, panel.tally(), panel.warnings)

    def result(self, opinions: Opinions, tally: JudgeTally, warnings: list[str]) -> AuditResult:
        scope = self._scope
        kept = [finding for finding in self._proven if finding.rule not in self._ignore]
        findings = sorted(
            [*kept, *opinions.findings], key=lambda f: (SEVERITIES.index(f.severity), AREAS.index(f.area))
        )
        if scope.size and not scope.subject and not any(examined.subject for examined in scope.cases):
            warnings = [
                *warnings,
                "No skill was found, so the evals were not checked against one. Give it with --subject.",
            ]
        return AuditResult(
            outcome=self._outcome(findings, opinions),
            summary=self._summary(findings, opinions),
            fail_on=self._fail_on,
            cases=scope.size,
            profiles=tuple(map(scope.subject.profile, scope.under_test)) if scope.subject else (),
            judge=tally,
            dropped=opinions.dropped,
            errors=tuple(opinions.errors),
            ignored=len(self._proven) - len(kept),
            warnings=tuple(warnings),
            findings=tuple(findings),
        )

    def _outcome(self, findings: Sequence[Finding], opinions: Opinions) -> Outcome:
        if self.settings.dry_run and self.settings.judge:
            return "skipped"
        if any(SEVERITIES.index(finding.severity) <= SEVERITIES.index(self._fail_on) for finding in findings):
            return "fail"
        return "error" if opinions.errors or not self._scope.size else "pass"

    def _summary(self, findings: Sequence[Finding], opinions: Opinions) -> str:
        scope = self._scope
        if not scope.size and not scope.problems:
            return f"{scope.evals.focus.full_name if scope.evals.focus else scope.evals.where} has no evals."
        counts = Counter(finding.severity for finding in findings)
        words = {
            "breaks": ("breaks scoring", "break scoring"),
            "weakens": ("weakens it", "weaken it"),
            "gap": ("is a gap", "are gaps"),
        }
        found = ", ".join(counted(counts[severity], *words[severity]) for severity in SEVERITIES)
        among = f"of {counted(len(findings), 'finding')} in {counted(scope.size, 'case')}, {found}"
        if opinions.errors:
            unfinished = f"The audit is unfinished, as {counted(len(opinions.errors), 'comparison')} by the model could not be made"
            return f"{unfinished}; {among}." if findings else f"{unfinished}."
        return (
            f"{_VERDICTS[findings[0].severity]}: {among}."
            if findings
            else f"Nothing was found wrong in {counted(scope.size, 'case')}."
        )
