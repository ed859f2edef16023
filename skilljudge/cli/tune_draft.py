"""`tune --draft`, and `tune` on a saved draft."""

from pathlib import Path

from skilljudge.cli import exit_codes
from skilljudge.cli.output import deliver, tell
from skilljudge.cli.parsing import Flags
from skilljudge.cli.progress import showing_progress
from skilljudge.engine.results.draft import DraftResult
from skilljudge.engine.results.loading import read_result
from skilljudge.errors import UsageError
from skilljudge.options import options_for
from skilljudge.wording import option
from skilljudge.workflows.tune.options import DraftOptions

_ONLY_FOR_REWRITES = ("examples", "using", "rounds", "skill", "predict")


def wants_draft(flags: Flags) -> bool:
    return bool(flags.get("draft")) or _is_saved_draft(flags["what"])


def _is_saved_draft(path: str) -> bool:
    return isinstance(read_result(Path(path)), DraftResult)


def run_draft(flags: Flags) -> int:
    from skilljudge.workflows.tune.draft import draft_rubric

    if unused := next((name for name in _ONLY_FOR_REWRITES if name in flags), None):
        raise UsageError(f"A draft is made from the case's notes in one call, so leave out {option(unused)}.")
    options, names = options_for(DraftOptions, flags), flags.get("graders", ())
    if len(names) > 1:
        raise UsageError("A draft is one grader, so give --grader once.")
    if names:
        options["grader"] = names[0]
    with showing_progress() as progress:
        result = draft_rubric(flags["what"], progress=progress, **options)
    if _is_saved_draft(flags["what"]):
        tell("This is a saved result, so nothing was bought now.")
    code = deliver(result, flags)
    return exit_codes.BAD_INPUT if result.apply_error and flags.get("apply") else code
