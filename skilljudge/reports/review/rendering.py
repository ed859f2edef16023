"""The page and its parts. All markup is made here, so the page's script never builds any from a run's text."""

import functools
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import jinja2

from skilljudge.reports.html.run_view import Excerpt, RunView, build_run_view
from skilljudge.reports.html.templates import template_environment
from skilljudge.reports.words import one_line
from skilljudge.runs.run import Run
from skilljudge.wording import counted
from skilljudge.workflows.review.session import ReviewSession
from skilljudge.workflows.review.views import ListedNote, ReviewItem

_SHORT_CONVERSATION = 8
"""The most messages and calls that are read from the top."""


@dataclass
class _Reading:
    """A run's steps in the order in which they are read: a long list of calls must not bury the reply."""

    task: Excerpt | None
    reply: Excerpt | None
    rest: Sequence[Excerpt]
    is_conversation: bool = False


def page(session: ReviewSession) -> str:
    return _environment().get_template("page.html").render(session=session, first=session.next_unanswered())


def run(session: ReviewSession, item: ReviewItem, following: int | None) -> dict[str, object]:
    """All that the page holds about a run. `following` is the next run that is unanswered."""
    view = _view(item)
    # The last answer's verdict has not been seen yet, and a disagreement matters most.
    recapped = sorted((each for each in reversed(item.questions) if each.answer), key=lambda q: q.agrees is not False)
    return {
        "index": item.index,
        "name": one_line(f"{item.case}, run {item.run_id}", 200),
        "next": following,
        "canLabel": item.problem is None,
        "canNote": item.run is not None,
        "isDone": item.is_done,
        "note": item.note and asdict(item.note),
        "questions": [{"grader": each.grader, "answer": each.answer, "why": each.why} for each in item.questions],
        "html": {
            "run": _part("run", item, view, _reading(view), len(session)),
            "questions": _part("questions", item),
            "recap": _part("recap", item, recapped),
        },
    }


def progress(session: ReviewSession) -> dict[str, object]:
    counts = session.progress()
    return {
        "isComplete": counts.runs_done == counts.runs,
        "bar": _part("progress_bar", counts),
        "summary": _part("summary", counts),
        "warnings": _part("warnings", session.warnings),
        "disagreements": [{"index": index, "grader": grader} for index, grader in counts.disagreements],
    }


def notes(listed: Sequence[ListedNote]) -> str:
    return _part("notes", listed)


def _view(item: ReviewItem) -> RunView:
    if item.run:
        return build_run_view(item.run, item.verdicts, prompt=item.prompt)
    if item.saved_reply is None:
        return RunView()
    view = build_run_view(Run.from_reply(item.saved_reply, files={}), item.verdicts, prompt=item.prompt)
    view.remarks.append("The result holds only the final reply of this run.")
    return view


def _reading(view: RunView) -> _Reading:
    main = [each for each in view.excerpts if each.kind in ("user", "assistant", "call") and not each.by_subagent]
    turns = [each for each in main if each.kind == "user"]
    task = turns[-1] if turns else None
    reply = main[-1] if main and main[-1].kind == "assistant" else None
    if len(turns) <= 1:
        return _Reading(task, reply, [step for step in view.steps if step is not task and step is not reply])
    # A conversation makes sense only in its own order. The end of a long one is also shown above it.
    if reply and len(main) > _SHORT_CONVERSATION:
        return _Reading(task, reply, view.steps, is_conversation=True)
    return _Reading(None, None, view.steps, is_conversation=True)


def _part(macro: str, *arguments: object) -> str:
    return str(getattr(_environment().get_template("parts.html").module, macro)(*arguments)).strip()


@functools.cache
def _environment() -> jinja2.Environment:
    environment = template_environment(Path(__file__).parent)
    environment.filters.update(counted=counted)
    return environment
