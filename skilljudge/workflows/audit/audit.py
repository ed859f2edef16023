"""`audit`: say when the evals are at fault, before any run is paid for. It edits nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Unpack

from skilljudge.engine.engine import Engine, start_job
from skilljudge.engine.job import Job
from skilljudge.engine.results.about import About
from skilljudge.engine.results.audit import AREAS, SEVERITIES, AuditResult, Finding, reaches
from skilljudge.errors import UsageError
from skilljudge.files import StrPath
from skilljudge.judges.backends import NATIVE_BACKEND
from skilljudge.models import Outcome
from skilljudge.parsing.validation import suggestion
from skilljudge.suites.repository.copies import path_of
from skilljudge.suites.repository.left_out import summarize
from skilljudge.suites.subject.components import reading_once
from skilljudge.suites.suite import Suite
from skilljudge.wording import counted, option
from skilljudge.workflows.audit.baseline import Fingerprinter, read_baseline
from skilljudge.workflows.audit.finding_evals import find_evals
from skilljudge.workflows.audit.model_findings import MODEL_RULES, ModelFindings, model_findings
from skilljudge.workflows.audit.options import AuditOptions
from skilljudge.workflows.audit.rules import RETIRED_RULES, RULES, offline_findings
from skilljudge.workflows.audit.scope import Scope
from skilljudge.workflows.audit.selection import Selection

_VERDICTS = {
    "breaks": "The evals cannot be trusted as they are",
    "weakens": "The evals can run, but measure less than they claim",
    "gap": "The evals leave something out",
    "note": "Nothing was found wrong, but skilljudge does not read all of the evals",
}
_ONLY_HINTS = "The evals can run, and may measure less than they claim"
_COUNTED = {
    "breaks": ("breaks scoring", "break scoring"),
    "weakens": ("weakens scoring", "weaken scoring"),
    "gap": ("is a gap", "are gaps"),
    "note": ("is a limit of ours", "are limits of ours"),
}
_COPIES = "{}, such as {} of {}. A copy is checked only for what breaks scoring."
_NO_SUBJECT = "No skill was found{}, so the evals were not checked against one. Give it with {}."


def audit(target: Suite | StrPath, *, engine: Engine | None = None, **options: Unpack[AuditOptions]) -> AuditResult:
    """Find graders that cannot pass or cannot fail, and evals that no longer match their skill.

    Args:
        target: A Suite, the path of a suite or a plugin, or `plugin:name`.
        engine: Ask this engine's judge, if it was given one. The judge's options then belong to the engine.

    Returns:
        The findings, the most severe first.

    Raises:
        LoadError: The target, or the result given as `against`, could not be found.
        UsageError: The options cannot work together, or a glob in `cases` matches nothing.
    """
    with start_job(engine, options, AuditOptions) as job:
        return _Audit(target, job).finish()


async def aaudit(
    target: Suite | StrPath, *, engine: Engine | None = None, **options: Unpack[AuditOptions]
) -> AuditResult:
    """The async form of `audit`, with the same arguments, result and errors."""
    job = start_job(engine, options, AuditOptions)
    return await job.run_async(lambda: _Audit(target, job).finish())


def proven_breaks(suite: Suite, subject: Path | None, ignore: Sequence[str]) -> list[Finding]:
    """What would make a run fail for the wrong reason."""
    scope = Scope(find_evals(suite, subject), subject is not None)
    selected = {None, *(case.name for case in suite.cases)}
    return offline_findings(scope, "breaks", lambda each: each.rule not in ignore and each.case in selected)


class _Audit:
    """The proven findings are made at once, and a model's are added on request."""

    def __init__(self, target: Suite | StrPath, job: Job) -> None:
        self._job, self.settings, options = job, job.settings, job.options
        self._ignore, self._fail_on = options.get("ignore", ()), options.get("fail_on", "breaks")
        self._check_options()
        subject = Path(given) if (given := options.get("subject")) else None
        baseline = read_baseline(old) if (old := options.get("against")) else None
        with reading_once():
            self._scope = Scope(find_evals(target, subject), subject is not None)
            evals = self._scope.evals
            self._about = About.today(evals.where, evals.subject, skill=evals.focus.full_name if evals.focus else None)
            fingerprinter = Fingerprinter(self._about, self._scope.texts)
            self._selection = Selection(self._scope, options.get("cases", ()), baseline, fingerprinter)
            self._proven = offline_findings(self._scope, "note", self._keeps)
            self._is_empty = not self._scope.size and not self._scope.problems
            self._profiles = tuple(each for part in self._scope.parts for each in part.profiles)

    def finish(self) -> AuditResult:
        selection, from_model = self._selection, ModelFindings()
        if self.settings.judge:
            from_model = model_findings(self._scope, self._ignore, selection, self._job)
        kept = [finding for finding in self._proven if finding.rule not in self._ignore]
        findings = sorted([*kept, *filter(selection.admit, from_model.findings)], key=_most_severe_first)
        return AuditResult(
            outcome=self._outcome(findings, from_model),
            about=self._about,
            summary=self._summary(findings, from_model),
            fail_on=self._fail_on,
            cases=selection.size,
            profiles=self._profiles,
            judge=self._job.tally,
            dropped=from_model.dropped,
            errors=tuple(from_model.errors),
            ignored=len(self._proven) - len(kept),
            warnings=(*self._warnings(from_model), *self._job.usage.warnings),
            findings=tuple(findings),
            known=selection.known,
            fingerprints=tuple(sorted(selection.fingerprints)),
        )

    def _keeps(self, finding: Finding) -> bool:
        """An ignored finding is kept only to be counted, and so does not become known."""
        selection = self._selection
        return selection.is_selected(finding) and (finding.rule in self._ignore or selection.admit(finding))

    @property
    def _is_dry_run(self) -> bool:
        return bool(self.settings.dry_run and self.settings.judge)

    def _check_options(self) -> None:
        known, judge = [*RULES, *RETIRED_RULES, *MODEL_RULES], self.settings.judge
        if unknown := [rule for rule in self._ignore if rule not in known]:
            raise UsageError(f"There is no audit rule {unknown[0]!r}. {suggestion(unknown[0], known)}")
        if isinstance(judge, str) and judge.partition(":")[0] == NATIVE_BACKEND:
            raise UsageError(f"The {NATIVE_BACKEND} judge gives no quotes, which an audit needs. Choose another.")

    def _warnings(self, from_model: ModelFindings) -> Iterator[str]:
        scope = self._scope
        yield from summarize(scope.evals.left_out)
        if copies := scope.evals.copies:
            copy, original = (path.as_posix() for path in next(iter(copies.items())))
            yield _COPIES.format(counted(len(copies), "suite is a copy", "suites are copies"), copy, original)
        for part in scope.parts:
            if part.size and not part.subject and not any(case.subject for case in part.cases):
                paths = [path_of(source).as_posix() for source in part.evals.sources]
                which = "" if part is scope else f" for {paths[0]}{f' and {len(paths) - 1} more' * (len(paths) > 1)}"
                yield _NO_SUBJECT.format(which, option("subject"))
        yield from (f"No case that loaded matches {glob}." for glob in self._selection.unmatched_globs)
        yield from from_model.warnings

    def _outcome(self, findings: Sequence[Finding], from_model: ModelFindings) -> Outcome:
        if self._is_dry_run:
            return "skipped"
        if any(reaches(finding.severity, self._fail_on) for finding in findings):
            return "fail"
        return "error" if from_model.errors or not self._selection.size else "pass"

    def _summary(self, findings: Sequence[Finding], from_model: ModelFindings) -> str:
        scope, focus = self._scope, self._scope.evals.focus
        if self._is_empty:
            readable = " that skilljudge reads" if scope.evals.left_out else ""
            return f"{focus.full_name if focus else scope.evals.where} has no evals{readable}."
        cases, is_compared = _size(self._selection), self._selection.known is not None
        found = _count_by_severity(findings, cases, "new finding" if is_compared else "finding")
        if from_model.errors:
            unmade = counted(len(from_model.errors), "comparison")
            verdict = f"The audit is unfinished, as the model could not make {unmade}"
            return f"{verdict}; {found}." if findings else f"{verdict}."
        if findings:
            is_a_hint = findings[0].basis == "hint"
            return f"{_ONLY_HINTS if is_a_hint else _VERDICTS[findings[0].severity]}: {found}."
        if from_model.dropped:
            return f"Nothing was confirmed in {cases}, with {counted(from_model.dropped, 'model finding')} dropped."
        if self._is_dry_run:
            return f"The offline rules found nothing {'new' if is_compared else 'wrong'} in {cases}."
        return f"Nothing new was found in {cases}." if is_compared else f"Nothing was found wrong in {cases}."


def _most_severe_first(finding: Finding) -> tuple[int, bool, int]:
    return SEVERITIES.index(finding.severity), finding.basis == "hint", AREAS.index(finding.area)


def _size(selection: Selection) -> str:
    cases, queries = counted(len(selection.cases), "case"), counted(len(selection.queries), "query", "queries")
    if not selection.queries:
        return cases
    return f"{cases} and {queries}" if selection.cases else queries


def _count_by_severity(findings: Sequence[Finding], cases: str, noun: str) -> str:
    counts = Counter(finding.severity for finding in findings)
    parts = (counted(counts[severity], *_COUNTED[severity]) for severity in SEVERITIES if counts[severity])
    return f"of {counted(len(findings), noun)} in {cases}, {', '.join(parts)}"
