"""What the loaders found, graders that a harness cannot use in full, and the rows of a trigger table."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from skilljudge.engine.results.audit import Citation
from skilljudge.errors import Problem
from skilljudge.graders.judged.baseline import Baseline
from skilljudge.graders.judged.llm import Llm
from skilljudge.graders.reads import targets_of
from skilljudge.parsing.disk import is_file
from skilljudge.suites.examples.labels import notes_path
from skilljudge.suites.formats.trigger_sets.queries import Query
from skilljudge.suites.repository.other_runners import SKILLWALKERS_FILE, UNREAD
from skilljudge.workflows.audit.case_under_audit import NATIVE_STOPS_SCORING, CaseUnderAudit, RuleHit
from skilljudge.workflows.audit.scope import Scope

_ENDS_IN_A_DASH = re.compile(r"(?:[-–—]|n/a|none)\s*\|?$", re.IGNORECASE)
_TURNS_IN_24_EVENTS = 7
"""A turn is often three events: some text, a call and its result."""


def load_problem(scope: Scope) -> Iterator[RuleHit]:
    return (_of_problem(scope, each).downgrade_if(each.rule == UNREAD, "note") for each in scope.problems)


def load_warnings(rule: str) -> Callable[[Scope], Iterator[RuleHit]]:
    """A check that reports the loader warnings which are tagged with this rule."""
    return lambda scope: (_of_problem(scope, each) for each in scope.warnings if (each.rule or "load-warning") == rule)


def left_out(scope: Scope) -> Iterator[RuleHit]:
    """A native or Skillwalker file has a harness that drops what we drop. Any other may have a reader of its own."""
    entries = (each.case.origin.entry for each in scope.cases if not each.is_native)
    paths = [*(each.path for each in entries if each), *(each.path for each in scope.trigger_sets)]
    free_form = {path for path in paths if path.name != SKILLWALKERS_FILE}
    for hit in load_warnings("load-warning")(scope):
        yield hit.downgrade_if(Path(hit.eval.path) in free_form, "note")


def _of_problem(scope: Scope, problem: Problem) -> RuleHit:
    path = Path(problem.path)
    at = scope.texts.of(path).cite(problem.line)
    return RuleHit(scope.case_at(path, problem.line or 0), problem.message, problem.fix or "Correct it.", at)


def no_evals(scope: Scope) -> Iterator[RuleHit]:
    if empty_files := list(load_warnings("no-evals")(scope)):
        yield from empty_files
    elif scope.is_all_loaded and not (scope.size or scope.evals.left_out):
        yield RuleHit(
            None, "There are no evals.", "Start with `skilljudge init`.", scope.cite_evals(), scope.cite_subject()
        )


def no_grader(audited: CaseUnderAudit) -> Iterator[RuleHit]:
    if not audited.case.graders:
        fix = f"Add a file to its `graders/` folder. To read its runs first: {audited.command('review')}"
        if (examples := audited.case.origin.examples) and is_file(notes_path(examples)):
            fix = f"Draft one from your review notes: {audited.command('tune', '--case', audited.case.name, '--draft')}"
        yield audited.hit("The case has no grader yet, so it cannot pass.", fix, audited.cite())


def only_a_prompt(scope: Scope) -> Iterator[RuleHit]:
    """Only a gap: skill-creator has its users start with prompts alone, and read the results themselves."""
    return (hit._replace(severity="gap") for hit in load_warnings("no-grader")(scope))


def long_trace(audited: CaseUnderAudit) -> Iterator[RuleHit]:
    turns = audited.case.max_turns
    if not audited.is_native or turns <= _TURNS_IN_24_EVENTS:
        return
    for grader in (*audited.graders(Llm), *audited.graders(Baseline)):
        if "trace" in targets_of(grader) and audited.place(grader).path.parent.name != "extra":
            message = f"The native judge reads only the first and last 12 events, and this case allows {turns} turns."
            fix = "Judge the reply or a file, or move the grader to graders/extra/, where the trace is shown whole."
            yield audited.hit(message, f"{fix} {NATIVE_STOPS_SCORING}", audited.cite(grader, "focus"))


def trigger_table(scope: Scope) -> Iterator[RuleHit]:
    for table in (each for each in scope.trigger_sets if each.path.suffix.lower() != ".json"):
        for query in table.queries:
            at = scope.cite_query(query, table)
            row = scope.texts.of(table.path).line(at.line).rstrip()
            yield from _row_problems(query, row, at)


def _row_problems(query: Query, row: str, at: Citation) -> Iterator[RuleHit]:
    columns = query.place.key_lines if query.place else {}
    if "mode" in columns and query.should_trigger and not query.mode:
        yield RuleHit(query.name, "This TRIGGER row has no mode.", "Name the mode that it should get.", at)
    if query.mode and not query.should_trigger:
        yield RuleHit(query.name, f"This NO-TRIGGER row has the mode {query.mode}.", "Put a dash there.", at)
    if {"reason", "why"} & columns.keys() and not query.reason and not _ENDS_IN_A_DASH.search(row):
        fix = "Say why it should fire, or should not."
        yield RuleHit(query.name, "This row's reason is empty.", fix, at, severity="gap")
