"""The grid of cases by graders, and the runs that it opens."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from skilljudge.graders.describe import counted
from skilljudge.graders.verdict import Verdict
from skilljudge.models import Record
from skilljudge.reports import words
from skilljudge.reports.blocks import WORST_FIRST
from skilljudge.reports.html.evidence import Evidence, EvidenceReader
from skilljudge.reports.outlines.replay import worst_first
from skilljudge.workflows.results import CaseResult, ReplayResult, RunResult
from skilljudge.workflows.triggering.results import TriggerResult

MAX_RUNS = 500
_MAX_COLUMNS = 14


@dataclass
class ShownRun:
    """A run that the page can open."""

    case: str
    label: str
    outcome: str
    remark: str
    source: str | None
    verdicts: Sequence[Verdict] = ()
    anchor: str = ""
    evidence: Evidence = field(default_factory=Evidence)


@dataclass
class Cell:
    grader: str
    outcome: str
    text: str
    anchor: str | None
    """Of the run that shows this outcome best."""


@dataclass
class GridRow:
    case: CaseResult
    cells: dict[str, Cell]


@dataclass
class Runs:
    shown: list[ShownRun]
    left_out: list[str]
    """Sentences on what the page does not hold."""
    grid: list[GridRow] = field(default_factory=list)
    columns: list[str] | None = None
    """The graders, if the cases share enough of them to line up."""


def runs_of(result: Record) -> Runs:
    """The worst runs first, as many as keep the page quick."""
    every = sorted(_every_run(result), key=lambda pair: (pair[0], WORST_FIRST.index(pair[1].outcome)))
    turn: Counter[tuple[bool, str, str]] = Counter()
    ranks = {}
    for is_without, run in every:  # Each case gets its turn, so that one with many failures cannot crowd out the rest.
        turn[is_without, run.outcome, run.case] += 1
        ranks[id(run)] = (is_without, WORST_FIRST.index(run.outcome), turn[is_without, run.outcome, run.case])
    chosen = sorted((run for _, run in every), key=lambda run: ranks[id(run)])[:MAX_RUNS]
    reader = EvidenceReader()
    for number, run in enumerate(chosen, 1):
        run.anchor = f"run-{number}"
        run.evidence = reader.read(run.source, [passage for verdict in run.verdicts for passage in verdict.passages])
    counts = {
        "{} not listed, the best-graded first; the JSON report has them all.": len(every) - len(chosen),
        "{} listed without a transcript, to keep this page quick.": reader.left_out,
        "{} listed without a transcript, which was not found. Make the report where the runs are.": reader.not_found,
    }
    runs = Runs(
        [run for _, run in every if run.anchor],
        [say.format(counted(n, "run is", "runs are")) for say, n in counts.items() if n],
    )
    if isinstance(result, ReplayResult):
        _add_grid(runs, result, [run for is_without, run in every if run.anchor and not is_without])
    return runs


def _every_run(result: Record) -> list[tuple[bool, ShownRun]]:
    if isinstance(result, ReplayResult):
        return [(run.arm == "without", _graded(case, run)) for case in worst_first(result) for run in case.runs]
    outcomes = {True: "pass", False: "fail"}
    return [
        (
            False,
            ShownRun(
                query.query,
                f"run {number}",
                "error" if probe.fired is None else outcomes[probe.fired == query.should_trigger],
                probe.explanation,
                probe.source,
            ),
        )
        for query in (result.results if isinstance(result, TriggerResult) else ())
        for number, probe in enumerate(query.probes, 1)
    ]


def _graded(case: CaseResult, run: RunResult) -> ShownRun:
    facts = [f"score {words.score(run.score, run.score_max)}", "" if run.ending == "completed" else run.ending]
    facts += [counted(run.turns, "turn") if run.turns else "", words.dollars(run.cost_usd) if run.cost_usd else ""]
    label = f"run {run.id}" + (" (without)" if run.arm == "without" else "")
    remark = ", ".join(filter(None, facts)) + (f". {run.ending_detail}" if run.ending_detail else "")
    verdicts = sorted(run.verdicts, key=lambda verdict: WORST_FIRST.index(verdict.outcome))
    return ShownRun(case.name, label, run.outcome, remark, run.source, verdicts)


def _add_grid(runs: Runs, result: ReplayResult, openable: Sequence[ShownRun]) -> None:
    anchors: dict[tuple[str, str, str], str] = {}
    for run in openable:
        for verdict in run.verdicts:
            anchors.setdefault((run.case, verdict.grader, verdict.outcome), run.anchor)
    for case in worst_first(result):
        seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for graded in (run for run in case.runs if run.arm == "with"):
            for verdict in graded.verdicts:
                seen[verdict.grader][verdict.outcome] += 1
        cells = []
        for grader, counts in seen.items():
            worst = min(counts, key=WORST_FIRST.index)
            text = "skipped" if worst == "skipped" else f"{counts['pass']}/{counts.total()}"
            cells.append(Cell(grader, worst, text, anchors.get((case.name, grader, worst))))
        runs.grid.append(
            GridRow(case, {cell.grader: cell for cell in sorted(cells, key=lambda c: WORST_FIRST.index(c.outcome))})
        )
    columns = sorted({grader for row in runs.grid for grader in row.cells})
    is_dense = 2 * sum(len(row.cells) for row in runs.grid) >= len(columns) * len(runs.grid)
    runs.columns = columns if is_dense and len(columns) <= _MAX_COLUMNS else None
