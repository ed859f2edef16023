"""What reports say about each kind of result. The terminal and every file format render these outlines."""

import importlib
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol, cast

from skilljudge.engine.results.base import Result
from skilljudge.engine.results.comparison import Comparison
from skilljudge.engine.results.replay import ReplayResult
from skilljudge.reports.blocks import Block, JUnitCase, View

_MODULES = {"run": "replay", "calibrate": "calibration", "compare": "comparison"}
"""The other kinds have the name of their module."""


class Outliner(Protocol):
    """The functions in the module for one kind of result."""

    def summary(self, result: Any) -> str: ...
    def outline(self, result: Any, view: View) -> Iterator[Block]: ...
    def junit_cases(self, result: Any) -> Iterator[JUnitCase]: ...


def outliner_of(result: Result) -> Outliner:
    """Import the module on first use, so that one command does not load the code of all the others."""
    return cast(Outliner, importlib.import_module(f"{__name__}.{_MODULES.get(result.kind, result.kind)}"))


class Summary(NamedTuple):
    outcome: str
    label: str
    text: str


def summary_of(result: Result) -> Summary:
    outcome = result.gate_outcome if isinstance(result, Comparison) else result.outcome
    label = "DRY RUN" if outcome == "skipped" else outcome.upper()
    return Summary(outcome, label, outliner_of(result).summary(result))


def problems_of(result: Result) -> tuple[str, ...]:
    """Why some cases did not load."""
    return result.problems if isinstance(result, ReplayResult) else ()


def with_comparison(result: Result) -> list[Result]:
    """The result, and then its comparison with a baseline, if it has one."""
    return [result, comparison] if (comparison := getattr(result, "comparison", None)) else [result]


def warnings_of(result: Result) -> list[str]:
    """Its own, and then those of its comparison with a baseline."""
    return list(dict.fromkeys(warning for part in with_comparison(result) for warning in part.warnings))
