"""The command line. Each command imports its workflow only when it runs, so that `--help` is quick."""

import argparse
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from skilljudge import __version__
from skilljudge.cli import audit, calibrate, compare, init, label, replay, run, show, triggers
from skilljudge.cli.exit_codes import BAD_INPUT, EPILOG, INTERRUPTED
from skilljudge.cli.flags import Flags
from skilljudge.errors import SkillJudgeError

COMMANDS = (init, audit, run, replay, label, calibrate, triggers, compare, show)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="skilljudge",
        description="Pay for an agent run once, grade it as often as you like, and know whether the grader is right.",
        epilog=EPILOG,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"skilljudge {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        name, about = command.__name__.rpartition(".")[2], command.__doc__ or ""
        # A flag that is not given stays unset, so that pyproject.toml and then the library supply its default.
        subparser = commands.add_parser(
            name,
            help=about,
            description=about,
            epilog=EPILOG,
            allow_abbrev=False,
            argument_default=argparse.SUPPRESS,
        )
        command.add_arguments(subparser)
        subparser.set_defaults(command=command.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    given = vars(build_parser().parse_args(arguments))
    try:
        code: int = given.pop("command")(_configured_defaults() | given)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print(
            "\nInterrupted. What was paid for is kept: repeat the command, and add --resume to `run`.",
            file=sys.stderr,
        )
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python complains again at exit.
        return BAD_INPUT
    except (SkillJudgeError, OSError) as error:
        from skilljudge.reports.words import printable

        print(printable(str(error)), file=sys.stderr)
        return BAD_INPUT
    return code


def _configured_defaults() -> Flags:
    here = Path.cwd()
    path = next((file for folder in (here, *here.parents) if (file := folder / "pyproject.toml").is_file()), None)
    if path is None or b"tool.skilljudge" not in path.read_bytes():
        return {}
    from skilljudge.cli.config import read_config

    return read_config(path)


def run_and_exit() -> None:
    """The program's entry point."""
    # Modules and results live to the end, so collecting often, or at exit, would only cost time.
    gc.set_threshold(100_000)
    # A cancelled CI job or a closed terminal cleans up as Ctrl-C does, unless `nohup` says to carry on.
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    code = main()
    gc.freeze()
    sys.exit(code)
