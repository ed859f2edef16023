"""Rewrite a rubric or a description, and test the rewrite on held-out examples."""

from pathlib import Path
from typing import Any

from skilljudge.cli.parsing import Flags, Parser
from skilljudge.errors import UsageError
from skilljudge.options import options_for
from skilljudge.wording import option
from skilljudge.workflows.tune.options import DraftOptions, TuneOptions

_ONLY_FOR_REWRITES = ("examples", "using", "rounds", "skill", "predict")


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("what", metavar="TARGET", help="a judged grader, a suite, case or rows that have one, or a trigger set")
    add("--examples", type=Path, metavar="FILE", help="the grader's examples, in YAML, JSONL or CSV")
    about = "for labelled rows: a grader file, a folder of them, or a shipped rubric, as in `grade`; repeatable"
    add("--using", type=Path, action="append", metavar="GRADERS", help=about)
    add("--draft", action="store_true", help="propose a first rubric from a case's review notes; --grader names it")
    parser.add_options(TuneOptions)
    parser.add_output_flags()
    parser.epilog = "Exit codes: 0 whatever it finds; 2 bad usage or unloadable input; 3 an error; 130 interrupted."


def run(flags: Flags) -> int:
    from skilljudge.cli import exit_codes
    from skilljudge.cli.output import deliver, tell
    from skilljudge.cli.progress import showing_progress
    from skilljudge.engine.results.loading import read_result
    from skilljudge.workflows.tune.draft import draft_rubric
    from skilljudge.workflows.tune.tune import tune

    saved = read_result(Path(flags["what"]))
    with showing_progress() as progress:
        result = (
            draft_rubric(flags["what"], progress=progress, **_draft_options(flags))
            if flags.get("draft") or (saved and saved.kind == "draft")
            else tune(flags["what"], flags.get("examples"), progress=progress, **options_for(TuneOptions, flags))
        )
    if saved and saved.kind == result.kind:
        tell("This is a saved result, so nothing was bought now.")
    code = deliver(result, flags)
    return exit_codes.BAD_INPUT if result.apply_error and flags.get("apply") else code


def _draft_options(flags: Flags) -> Any:
    if unused := next((name for name in _ONLY_FOR_REWRITES if name in flags), None):
        raise UsageError(f"A draft is made from the case's notes in one call, so leave out {option(unused)}.")
    names = flags.get("graders", ())
    if len(names) > 1:
        raise UsageError("A draft is one grader, so give --grader once.")
    return options_for(DraftOptions, flags) | ({"grader": names[0]} if names else {})
