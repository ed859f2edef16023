"""Reading the arguments, in any order, and saying briefly what is wrong with them."""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from typing import NoReturn

from skilljudge.cli.exit_codes import BAD_INPUT, EPILOG
from skilljudge.cli.flags import Flags

# Words for one job that look nothing alike.
_COUNTERPARTS = {"--baseline": "--against", "--against": "--baseline", "--output": "--report", "--out": "--report"}


class Parser(argparse.ArgumentParser):
    """The parser of the program or of one command."""

    def __init__(self, prog: str, description: str) -> None:
        # A flag that is not given stays unset, so that pyproject.toml and then the library supply its default.
        super().__init__(
            prog, description=description, epilog=EPILOG, allow_abbrev=False, argument_default=argparse.SUPPRESS
        )
        self._arguments: Sequence[str] = ()

    def read(self, arguments: Sequence[str]) -> Flags:
        self._arguments = arguments
        self.usage = " ".join(["%(prog)s", *self._needed(), "[flags]"])
        # Before Python 3.12.8, the intermixed parser loses a `--`.
        parse = self.parse_known_args if "--" in arguments else self.parse_known_intermixed_args
        given, extra = parse(arguments)
        if flag := next((word.partition("=")[0] for word in extra if word.startswith("-")), None):
            known = [name for action in self._actions for name in action.option_strings]
            self.error(f"there is no flag {flag}.{did_you_mean(flag, known)}")
        if extra:
            self.error(f"{extra[0]!r} is one argument too many. Quote a glob, or a value that has spaces.")
        return vars(given)

    def error(self, message: str) -> NoReturn:
        from skilljudge.reports.words import one_line

        lines = [f"{self.prog}: {message}"]
        greedy = [action.option_strings[0] for action in self._actions if action.option_strings and _is_greedy(action)]
        if "required" in message:
            lines += [f"{flag} takes what follows it, so put it last." for flag in greedy if flag in self._arguments]
        lines += [self.format_usage(), f"`{self.prog} --help` says more."]
        self.exit(BAD_INPUT, "".join(f"{one_line(line)}\n" for line in lines))

    def _needed(self) -> Iterator[str]:
        """The usage without the optional flags, which would bury it."""
        yield from (_in_usage(action) for action in self._actions if action.required or not action.option_strings)
        for group in self._mutually_exclusive_groups:
            if group.required:
                yield f"({' | '.join(action.option_strings[0] for action in group._group_actions)})"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence with a space before it, or nothing."""
    from difflib import get_close_matches

    names = {name.lstrip("-"): name for name in known}
    bare = word.lstrip("-")
    near = [
        *(name for name in names.values() if name == _COUNTERPARTS.get(word)),
        *(names[name] for name in get_close_matches(bare, names, 1, 0.7)),
        *(names[name] for name in names if len(bare) > 2 and bare in name),
    ]
    return f" Did you mean {near[0]}?" if near else ""


def _is_greedy(action: argparse.Action) -> bool:
    return action.nargs in ("+", "?")


def _in_usage(action: argparse.Action) -> str:
    name = " ".join([*action.option_strings[:1], str(action.metavar)])
    return {"?": f"[{name}]", "*": f"[{name} ...]"}.get(str(action.nargs), name)
