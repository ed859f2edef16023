"""One grader on one small run."""

import json
from pathlib import Path
from tempfile import mkdtemp

import skilljudge as sj
from tests.support.build import stream, write_files


def saved(text, files=None):
    """The run that a transcript's text gives, with a saved workspace if there are `files`."""
    folder = write_files({"trace.jsonl": text}, mkdtemp(dir="."))
    if files is not None:
        write_files(files, folder / "workspace").mkdir(exist_ok=True)
    return sj.load_run(folder)


def ran(*calls, files=None, **more):
    return saved(stream(*calls, **more), files)


def edited(text, change):
    """A transcript's text after `change` has altered the list of its events."""
    events = [json.loads(line) for line in text.splitlines()]
    change(events)
    return "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events)


def without_last_result(*calls):
    """A finished run whose last call has no recorded result."""
    return saved(edited(stream(*calls), lambda events: events.pop(-3)))


def without_first_call(*calls):
    """A run that begins with the result of a call that it does not hold."""
    return saved(edited(stream(*calls), lambda events: events.pop(1)))


def first_call_by_a_subagent(*calls):
    def hand_over(events):
        events[1]["parent_tool_use_id"] = events[2]["parent_tool_use_id"] = "parent"

    return saved(edited(stream(*calls), hand_over))


def workspace_of(run):
    return Path(run.source).parent / "workspace"


def verdict(grader, run, **options):
    """`run` may be just a reply."""
    run = sj.Run.from_reply(run) if isinstance(run, str) else run
    [only] = sj.grade(sj.Case(name="case", graders=[grader]), run, **options).verdicts
    return only


def outcome(grader, run, **options):
    """`pass`, `fail`, or the cause of an error."""
    given = verdict(grader, run, **options)
    return given.cause or given.outcome
