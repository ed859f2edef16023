"""Saying it once: the hits that have one cause, in one file or suite, become one finding."""

from collections import Counter
from collections.abc import Container, Hashable, Iterable
from pathlib import Path

from skilljudge.engine.results.audit import Finding, Repeat
from skilljudge.workflows.audit.scope import Scope


def merged(scope: Scope, hits: Iterable[tuple[Finding, str]], advice: Container[str]) -> list[Finding]:
    """One finding for each cause, at its first place. All the notes on a file are one, whatever their rules.

    The gaps of the rules in `advice` get one finding for the whole audit.
    """
    homes = {path: home for part in scope.parts for path, home in _homes(part).items()}
    groups: dict[Hashable, list[Finding]] = {}
    for finding, cause in hits:
        path = Path(finding.eval.path)
        home = next((homes[each] for each in (path, *path.parents) if each in homes), path)
        key = home if finding.severity == "note" else (home, finding.rule, finding.severity, finding.basis, cause)
        is_advice = finding.rule in advice and finding.severity == "gap"
        groups.setdefault((finding.rule, cause) if is_advice else key, []).append(finding)
    return [_as_one(group) for group in groups.values()]


def _homes(scope: Scope) -> dict[Path, Path]:
    """For each file or folder of evals, what its findings are counted under: itself, or its skill if it is one case."""
    homes = {suite.directory: suite.directory for suite in scope.evals.suites if suite.directory}
    homes |= {each.path: each.path for each in scope.trigger_sets}
    listed = [
        (entry.path, each.suite) for each in scope.cases if not each.is_native and (entry := each.case.origin.entry)
    ]
    sizes = Counter(path for path, _ in listed)
    return homes | {
        path: path if sizes[path] > 1 else suite.subject or suite.directory or path for path, suite in listed
    }


def _as_one(group: list[Finding]) -> Finding:
    # A check that is not read matters more than a key that is not, and what is proven more than a hint.
    first, *others = sorted(group, key=lambda each: (each.rule != "unchecked", each.basis == "hint"))
    repeats = (Repeat(case=each.case, message=each.message, eval=each.eval, subject=each.subject) for each in others)
    return first.model_copy(update={"count": len(group), "repeats": tuple(repeats)})
