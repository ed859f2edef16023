"""Helpers for the formats that keep many cases in one JSON file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

from skilljudge.errors import LoadError, Problem
from skilljudge.files import relative_path
from skilljudge.parsing.load_log import LoadLog
from skilljudge.parsing.validation import shown, validate
from skilljudge.parsing.yaml_text import Document, Keys
from skilljudge.suites.case import Case, Origin, SourceLocation
from skilljudge.suites.formats.native.graders import LocatedGrader
from skilljudge.suites.names import case_folder, distinct, slug
from skilljudge.suites.suite import Suite

_DEFAULT_LIMITS = {"max_turns": 200, "timeout_seconds": 1800}
"""These formats set no limits, and the native defaults would cut their runs short."""


@dataclass(frozen=True)
class Node:
    """A value in a JSON document."""

    document: Document
    keys: Keys
    value: Any

    def __getitem__(self, key: str) -> "Node":
        """The value under the key, which is None if there is no such key."""
        return Node(self.document, (*self.keys, key), self.value.get(key) if isinstance(self.value, dict) else None)

    @property
    def key(self) -> str:
        return next((key for key in reversed(self.keys) if isinstance(key, str)), "")

    @property
    def place(self) -> SourceLocation:
        inner = self.value if isinstance(self.value, dict) else ()
        lines = {key: self.document.line((*self.keys, key)) for key in inner}
        return SourceLocation(self.document.path, self.document.line(self.keys), lines)

    def items(self) -> list["Node"]:
        """The items of a list. A single value counts as one item, and a missing or empty one as none."""
        if not isinstance(self.value, list):
            return [] if self.value in (None, "") else [self]
        return [Node(self.document, (*self.keys, index), item) for index, item in enumerate(self.value)]

    def text(self) -> str:
        """Raises LoadError unless the value is text that is not blank."""
        if self.value is None:
            self.refuse(f"`{self.key}` is missing.", "Add it.")
        if not isinstance(self.value, str):
            self.refuse(f"`{self.key}` must be text, not {shown(self.value)}.", "Put it in double quotes.")
        if not self.value.strip():
            self.refuse(f"`{self.key}` is empty.", "Give it a value.")
        return str(self.value)

    def problem(self, message: str, fix: str) -> Problem:
        return self.document.problem(self.keys, message, fix)

    def refuse(self, message: str, fix: str) -> NoReturn:
        raise LoadError([self.problem(message, fix)])


def build_case(
    entry: Node,
    fields: dict[str, Any],
    checks: Sequence[LocatedGrader],
    prompt: SourceLocation,
    aliases: Sequence[str] = (),
) -> Case:
    """The case that an entry describes. Raises LoadError."""
    names = distinct(check.grader.name or check.grader.type for check in checks)
    named = dict(zip(names, checks, strict=True))
    origin = Origin(
        directory=entry.document.path.parent,
        prompt=prompt,
        graders={name: check.place for name, check in named.items()},
        entry=entry.place,
        criteria={name: check.criteria for name, check in named.items() if check.criteria},
        aliases=tuple(aliases),
    )
    graders = [check.grader.model_copy(update={"name": name}) for name, check in named.items()]
    given = {key: value for key, value in fields.items() if value is not None}
    return validate(
        Case,
        {**_DEFAULT_LIMITS, **given, "graders": graders, "origin": origin},
        lambda keys, message, fix: entry.document.problem((*entry.keys, *keys), message, fix),
    )


def build_suite(path: Path, cases: Sequence[Case], subject: Path | None, log: LoadLog) -> Suite:
    """The suite, in which each case has a name and a folder of examples that are its own."""
    names = distinct(case.name for case in cases)
    finished = []
    for case, name, folder in zip(cases, names, distinct(map(slug, names)), strict=True):
        if name != case.name and case.origin.entry:
            message = f"An earlier case is also named `{case.name}`, so this one is `{name}`."
            log.warn(path, message, "Rename one.", case.origin.entry.line)
        origin = replace(case.origin, examples=case_folder(path.parent / "examples", folder))
        finished.append(case.model_copy(update={"name": name, "origin": origin}))
    warnings, problems = (tuple(dict.fromkeys(each)) for each in (log.warnings, log.problems))
    return Suite(tuple(finished), path.parent, subject, warnings, problems)


def relative_to(folder: Path, path: Path) -> Path:
    """The path relative to the folder. Links are resolved first, so that `..` leads to the right place."""
    return relative_path(os.path.realpath(path), os.path.realpath(folder))
