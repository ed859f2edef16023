"""Grade saved runs against a suite."""

import json
import sys
from pathlib import Path

from skilljudge.cli.exit_codes import PASSED
from skilljudge.cli.parsing import Flags, Parser
from skilljudge.errors import LoadError, UsageError
from skilljudge.options import options_for
from skilljudge.workflows.replay.options import ReplayOptions


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("suite", type=Path, metavar="SUITE", help="an evals folder, a plugin, one case, a suite file or a trigger set")
    about = "results folders or transcripts (default: the newest in results/)"
    add("runs", type=Path, nargs="*", default=[], metavar="RUNS", help=about)
    add("--skill", metavar="NAME", help="the skill or agent that a trigger set is for")
    add("--show-request", metavar="GRADER[:N]", help="only print the judge's request for criterion N on the first run")
    parser.add_options(ReplayOptions)
    parser.add_baseline_flags()
    parser.add_output_flags()


def run(flags: Flags) -> int:
    from skilljudge.cli.json_output import SerializedCase
    from skilljudge.cli.output import deliver
    from skilljudge.cli.progress import showing_progress
    from skilljudge.workflows.replay.replay import Replay, read_suite_and_runs, replay_on_every_core

    _refuse_results(flags["runs"])
    suite, runs = read_suite_and_runs(flags["suite"], flags["runs"] or None, flags.get("skill"))
    if suite.problems and not suite.cases:
        raise LoadError([*suite.warnings, *suite.problems])
    options = options_for(ReplayOptions, flags)
    if "show_request" in flags:
        from skilljudge.workflows.replay.preview import preview_request

        request = preview_request(Replay.prepare(suite, runs, options), flags["show_request"])
        print(json.dumps(request, indent=2))
        return PASSED
    serialized: list[SerializedCase] = []
    is_piped_json = flags.get("json") and not sys.stdout.isatty()  # A terminal gets indented JSON, made at the end.
    on_case = (lambda case: serialized.append(SerializedCase.from_case(case))) if is_piped_json else None
    try:
        with showing_progress() as progress:
            result = replay_on_every_core(suite, runs, on_case, progress=progress, **options)
    except LoadError as error:
        raise LoadError([*suite.problems, *error.problems]) from error
    return deliver(result, flags, serialized)


def _refuse_results(runs: list[Path]) -> None:
    """A result holds no transcripts, and would be graded as one broken run."""
    for path in runs:
        if path.suffix == ".json" and path.is_file():
            from skilljudge.engine.results.loading import read_result

            if read_result(path):
                raise UsageError(
                    f"{path} is a result, and holds no transcripts. "
                    "Give the folder of its runs, or compare with it by --baseline or --against."
                )
