"""The exact request that a judge would be sent for one criterion."""

from typing import Any

from skilljudge.errors import UsageError
from skilljudge.graders.judged.base import JudgedGrader
from skilljudge.judges.backends import judge_for_model, make_judge
from skilljudge.judges.options import JudgeSettings
from skilljudge.judges.request_limits import build_request
from skilljudge.wording import list_names
from skilljudge.workflows.replay.options import ReplayOptions
from skilljudge.workflows.replay.replay import Replay


def preview_request(replay: Replay, wanted: str) -> dict[str, Any]:
    """For `GRADER` or `GRADER:N`, on the first run that has that grader."""
    graders = {
        grader.name: (grader, task)
        for task in reversed(replay.tasks)
        for grader in task.grader.case.graders
        if isinstance(grader, JudgedGrader)
    }
    name, _, number = (wanted, "", "1") if wanted in graders or ":" not in wanted else wanted.rpartition(":")
    if name not in graders:
        raise UsageError(
            f"No judged grader that has runs is named {name!r}. There are: {list_names(sorted(map(str, graders)))}."
        )
    grader, task = graders[name]
    criteria = grader.checklist()
    if not number.isdecimal() or not 1 <= int(number) <= len(criteria):
        raise UsageError(f"{name} has criteria 1 to {len(criteria)}, and no criterion {number}.")
    run = task.load_in_context()
    if run.ending in ("broken", "aborted"):
        raise UsageError(f"{run.source} is {run.ending}, so it is not judged. Give another run.")
    settings = JudgeSettings.from_options(replay.options, ReplayOptions)
    judge = judge_for_model(make_judge(settings), settings, grader.model)
    question = grader.question_builder(run)(criteria[int(number) - 1])
    return judge.wire_form(build_request(question, judge, settings.judge_context))
