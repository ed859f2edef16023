"""Declaring an option once, as `name: Annotated[type, Option(...)]` in a TypedDict of keyword arguments.

Its flag, its key in pyproject.toml, its pytest option, its check and its line in `help()` all follow from that.
`--help` and every pytest session import the declarations, so they name slow types through `lazy_type`.
"""

import functools
import math
from argparse import ArgumentTypeError
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, ForwardRef, Literal, NamedTuple, Union, get_args, get_origin

from skilljudge.errors import UsageError
from skilljudge.wording import as_flag, option


class Rule(NamedTuple):
    """The values that an option accepts."""

    description: str
    test: Callable[[Any], bool]

    def accepts(self, value: object) -> bool:
        try:
            return self.test(value)
        except TypeError:  # Such as text in place of a number.
            return False


def count_up_to(most: int) -> Rule:
    return Rule(f"a whole number from 1 to {most}", lambda value: value in range(1, most + 1))


FRACTION = Rule("from 0 to 1", lambda value: 0 <= value <= 1)
POSITIVE = Rule("more than 0", lambda value: value > 0)
AMOUNT = Rule("a number, 0 or more", lambda value: 0 <= value < math.inf)


class Option(NamedTuple):
    """All about an option but its name and type."""

    help: str
    metavar: str | None = None
    default: Any = None
    valid: Rule | None = None
    group: str | None = None
    """The heading that `--help` lists it under."""
    flags: tuple[str, ...] | None = None
    """Its flags, if they are not just its name. An option with none is for Python only."""
    off: str | None = None
    """What False does, if there is a `--no-NAME` flag."""
    config: bool | str = False
    """Whether pyproject.toml may set it, or the key, if that is not its name. Never for what grants trust."""
    pytest: bool = False
    """For an option of `grade`: whether pytest has it, as `--skilljudge-NAME`."""
    type: Any = None
    """Taken from the annotation, without its None."""

    @property
    def description(self) -> str:
        return self.help if self.default is None or self.type is bool else f"{self.help} (default: {self.default})"

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.type) if get_origin(self.type) is Literal else ()

    @property
    def is_list(self) -> bool:
        return get_origin(self.type) is Sequence


def lazy_type(module: str, name: str) -> ForwardRef:
    """Stands in at run time for a type that is imported under TYPE_CHECKING. `typing.get_type_hints` imports it.

    A quoted name would be looked up in the module of each TypedDict that inherits it, and not be found.
    """
    return ForwardRef(f"import_module({module!r}).{name}", module="importlib")


@functools.cache
def declared(keywords: type) -> dict[str, Option]:
    """The options of a TypedDict, with their `type` and `flags` filled in."""
    options = {}
    for name, annotation in keywords.__annotations__.items():
        kind, entry = get_args(annotation)
        if get_origin(kind) in (Union, UnionType):
            kind, *others = (part for part in get_args(kind) if part is not NoneType)
            kind = Path if "PathLike" in str(others) else kind
        flags = (as_flag(name, None),) if entry.flags is None else entry.flags
        options[name] = entry._replace(type=kind, flags=flags, config=name if entry.config is True else entry.config)
    return options


def check_options(given: Mapping[str, Any], keywords: type) -> None:
    """Raise TypeError for a keyword that the TypedDict lacks, and UsageError for a value that is not valid."""
    options = declared(keywords)
    for name, value in given.items():
        if name not in options:
            raise TypeError(f"unexpected keyword argument {name!r}")
        entry = options[name]
        if entry.is_list and isinstance(value, str):
            # Read letter by letter, the `*` of a glob would choose every case.
            raise UsageError(f"`{name}` is a list. Write {name}=[{value!r}].")
        if value is None and entry.default is None:
            continue
        if entry.choices and value not in entry.choices:
            raise UsageError(f"{option(name)} is one of {', '.join(entry.choices)}, not {value!r}.")
        if entry.valid and not entry.valid.accepts(value):
            raise UsageError(f"{option(name)} is {entry.valid.description}, not {value!r}.")


def flag_arguments(name: str, entry: Option) -> Iterator[tuple[Sequence[str], dict[str, Any]]]:
    """The flags of an option, each with what argparse needs to know about it."""
    if entry.flags:
        arguments: dict[str, Any] = {"dest": name, "help": entry.description}
        if entry.type is bool:
            arguments["action"] = "store_true"
        elif entry.is_list:
            arguments |= {"action": "append", "metavar": entry.metavar, "help": f"{entry.help} (repeatable)"}
        elif entry.choices:
            arguments["choices"] = entry.choices
        else:
            parse = number_pair if get_origin(entry.type) is tuple else entry.type
            arguments |= {"metavar": entry.metavar, "type": parse if parse in (int, float, Path, number_pair) else str}
        yield entry.flags, arguments
    if entry.off:
        # Of two flags, the last one wins, except that --no-judge always wins.
        dest, action = ("no_judge", "store_true") if name == "judge" else (name, "store_false")
        yield [as_flag(name, False)], {"dest": dest, "action": action, "help": entry.off}


def number_pair(text: str) -> tuple[float, float]:
    try:
        first, second = map(float, text.split(","))
    except ValueError:
        raise ArgumentTypeError("give two numbers, such as 2,10") from None
    return first, second


def options_for(keywords: type, flags: Mapping[str, Any]) -> Any:
    """Those of the parsed flags that are options of the TypedDict."""
    options = {name: flags[name] for name in declared(keywords) if name in flags}
    return options | {"judge": False} if flags.get("no_judge") else options


def document_options(public: Any) -> None:
    """Add the list of its options to the docstring of a function or class that takes `**options`."""
    import inspect
    import textwrap

    function = vars(public).get("__init__", public)
    unpacked = get_args(getattr(function, "__annotations__", {}).get("options"))
    if not unpacked or "Keyword options:" in (public.__doc__ or ""):
        return
    lines = [inspect.getdoc(public) or "", "", "Keyword options:"]
    for name, entry in declared(unpacked[0]).items():
        values = entry.valid.description if entry.valid else ", ".join(map(repr, entry.choices))
        parts = [f"{name}: {entry.description}", values, entry.off and f"False: {entry.off}"]
        lines += textwrap.wrap("; ".join(filter(None, parts)), 110, initial_indent=" " * 4, subsequent_indent=" " * 8)
    public.__doc__ = "\n".join(lines)
