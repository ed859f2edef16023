"""The figures of a whole replay, in words and in a table by tag."""

import math
from collections.abc import Iterator, Mapping, Sequence

from skilljudge.engine.results.base import Result
from skilljudge.engine.results.corrected import CorrectedRate, NotCounted
from skilljudge.engine.results.replay import ReplayResult
from skilljudge.engine.results.summary import GroupSummary, Summary
from skilljudge.reports import words
from skilljudge.reports.blocks import Block, Heading, LazyRows, Row, Table
from skilljudge.reports.outlines import arms
from skilljudge.wording import counted

_BRIEF_TAGS = 8
_FIRST_KS = 4
_NOT_COUNTED: dict[NotCounted, str] = {
    "picked": "not from a random sample",
    "model": "given by a model",
    "unknown_labeller": "not marked as a person's",
    "tuned": "worked on by `tune`",
    "changed_after_verdict": "changed after the verdict was shown",
    "other_runs": "from a sample of other runs",
    "skipped": "skipped",
}


def _pass_rate(summary: GroupSummary) -> str:
    """A sentence or two, or nothing if no run was scored."""
    rate, gaps = summary.pass_rate, []
    if summary.errors:
        gaps.append(f"{counted(summary.errors, 'run')} could not be graded")
    if summary.cases_without_runs:
        gaps.append(counted(summary.cases_without_runs, "case has no runs", "cases have no runs"))
    if rate.rate is None:
        return f"No pass rate: {', and '.join(gaps)}." if summary.errors else ""
    if summary.pass_rate_range:
        low, high = (_percent(end, rate.total) for end in summary.pass_rate_range)
        gaps[0] += f", so the rate over all runs is {low} to {high}"
    runs = counted(rate.total, "graded run" if summary.errors else "run")
    said = f"Pass rate {_percent(rate.rate, rate.total)} ({rate.count} of {runs}; 95% interval {_interval(summary)})."
    return " ".join([said, *(f"{gap}." for gap in gaps)])


def sentences(result: Result) -> list[str]:
    """The pass rate, the credit and pass^k, and whether the skill helped."""
    if not (summary := _summary_to_show(result)) or not (first := _pass_rate(summary)):
        return []
    effect = [*arms.sentences(result)] if isinstance(result, ReplayResult) else []
    unused = summary.labels_not_counted or {}
    # Most labels are examples for `calibrate`, and were never meant to correct anything.
    corrected = corrected_sentences(summary.corrected, unused if unused.keys() - {"picked"} else None)
    if summary.pass_rate.rate is None:
        return [first, *corrected, *effect]
    chances = ", ".join(f"pass^{k} {_pass_hat_k(summary, k)}" for k in _ks_to_show(summary))
    credit = f"Credit {words.score(summary.credit, summary.credit_max)}"
    return [first, *corrected, f"{credit}; {chances}." if chances else f"{credit}.", *effect]


def corrected_sentences(rates: Sequence[CorrectedRate] | None, unused: Mapping[NotCounted, int] | None) -> list[str]:
    """Each corrected rate, and the labels that did not count. Beside a rate, picked examples go without saying."""
    said = [_corrected(each) for each in rates or ()]
    reasons = [f"{n:,} {_NOT_COUNTED[why]}" for why, n in (unused or {}).items() if not (said and why == "picked")]
    if not reasons:
        return said
    if said:
        return [*said, f"Labels that do not count: {', '.join(reasons)}."]
    fix = "For that, label a random sample of these runs with `review --sample N`."
    return [f"These labels cannot correct the pass rate: {', '.join(reasons)}. {fix}"]


def _corrected(corrected: CorrectedRate) -> str:
    rate, low, high = (_percent(share, corrected.labelled) for share in (corrected.rate, *corrected.interval))
    of = f" for {corrected.grader}" if corrected.grader else ""
    own = "" if corrected.judge_rate is None else f"; as graded, {_percent(corrected.judge_rate, corrected.runs)}"
    basis = f"people's labels on {corrected.labelled:,} of {counted(corrected.runs, 'run')}"
    said = [f"Corrected pass rate{of} {rate} (95% interval {low} to {high}), from {basis}{own}."]
    gaps = {"skipped": corrected.skipped, "unanswered": corrected.unanswered}
    if missing := " and ".join(f"{count:,} {word}" for word, count in gaps.items() if count):
        said.append(f"The sample also has {missing}, which the interval counts both as fails and as passes.")
    if corrected.not_graded:
        said.append(f"The interval allows for {counted(corrected.not_graded, 'run')} that could not be graded.")
    if corrected.labels_to_halve:
        said.append(f"About {counted(corrected.labels_to_halve, 'more label')} would halve the interval.")
    elif missing:
        said.append("Label those to narrow it.")
    else:
        said.append("Halving the interval would take more runs, as well as more labels.")
    return " ".join(said)


def _summary_to_show(result: Result) -> Summary | None:
    """A dry run shows none, because it leaves out the judged graders."""
    return result.summary if isinstance(result, ReplayResult) and result.outcome != "skipped" else None


def by_tag(result: Result) -> Iterator[Block]:
    """The worst tags first."""
    if not (summary := _summary_to_show(result)) or not summary.by_tag or not summary.pass_hat_k:
        return
    tags = sorted(summary.by_tag.items(), key=lambda pair: pair[1].pass_rate.rate or 0)
    ks = _ks_to_show(summary)[-1:]
    has_errors = bool(summary.errors)

    def row(pair: tuple[str, GroupSummary]) -> Row:
        tag, own = pair
        rate = own.pass_rate
        passed = "-" if rate.rate is None else f"{_percent(rate.rate, rate.total)} ({rate.count} of {rate.total})"
        cells = [tag, passed, _interval(own), *[str(own.errors)] * has_errors, words.score(own.credit, own.credit_max)]
        return Row(None, [*cells, *(_pass_hat_k(own, k) for k in ks)])

    header = ["tag", "pass rate", "95% interval", *["not graded"] * has_errors, "credit", *(f"pass^{k}" for k in ks)]
    yield Heading("By tag")
    yield Table(header, LazyRows(tags, row), "tags", _BRIEF_TAGS)


def _ks_to_show(summary: GroupSummary) -> list[int]:
    largest = max(summary.pass_hat_k, default=1)
    return [k for k in summary.pass_hat_k if k <= _FIRST_KS or k == largest] if largest > 1 else []


def _pass_hat_k(summary: GroupSummary, k: int) -> str:
    shown = words.score(summary.pass_hat_k.get(k), (summary.pass_hat_k_max or {}).get(k))
    cases = summary.pass_hat_k_cases
    return f"{shown} ({counted(cases[k], 'case')})" if cases and k in cases and cases[k] < cases[1] else shown


def _interval(summary: GroupSummary) -> str:
    (low, high), runs = summary.pass_rate.interval, summary.pass_rate.total
    # An end within a thousandth of a run of none or all is widened, so that it is not shown as 0.000001%.
    ends = (0 if low * runs < 0.001 else low, 1 if (1 - high) * runs < 0.001 else high)
    return " to ".join(_percent(end, runs) for end in ends)


def _percent(share: float, runs: int) -> str:
    """With a decimal for many runs, and with as many as it takes not to round to none or to all."""
    share = round(share, 8)  # The end of an interval may miss 0 or 1 by float noise.
    places = 1 if runs >= 1000 else 0
    if 0 < share < 1 and (distance := 100 * min(share, 1 - share)) <= 0.5 * 10**-places:
        places = min(math.ceil(-math.log10(distance)), 6)
    return f"{share:.{places}%}"
