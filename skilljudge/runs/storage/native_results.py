"""The runs of a `claude plugin eval` result, whose kept folders may have moved since."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import ConfigDict, Field, field_validator
from pydantic.alias_generators import to_camel

from skilljudge.errors import LoadError
from skilljudge.models import Record, Text
from skilljudge.runs.run import Arm
from skilljudge.runs.storage.kept_folders import is_kept_folder, kept_workspace
from skilljudge.runs.storage.saved import SavedRun
from skilljudge.runs.transcript import Ending

_DELETED = "The native harness deleted the trace"
_KEEP = "Run `claude plugin eval` with --keep-temp; if its kept folders moved, put them beside the result."
_SEARCHED_PARENTS = 6


class _Native(Record):
    model_config = ConfigDict(alias_generator=to_camel)


class NativeVerdict(_Native):
    name: str = ""
    passed: bool = False
    weight: float = 1
    scored: bool = True
    explanation: str = ""
    judge_votes: list[bool] = Field(default_factory=list)
    evidence: str | None = None


class NativeRun(_Native):
    cost_usd: float | None = None
    judge_cost_usd: float = 0
    turns: int | None = None
    graders: list[NativeVerdict] = Field(default_factory=list)
    trace_path: Text = ""
    error: str | None = None
    aborted: dict[str, Any] | None = None

    @field_validator("trace_path")
    @classmethod
    def _can_be_a_path(cls, path: str) -> str:
        return path.replace("\0", "\ufffd")

    @property
    def ending(self) -> tuple[Ending | None, str | None]:
        """The ending and why, where the result knows more than the trace does."""
        if self.aborted:
            return "aborted", "It broke the guard of a mock: " + ", ".join(map(str, self.aborted.values()))
        if self.error and self.error.startswith("timed out"):
            return "incomplete", f"The run {self.error}."
        # The trace tells an exit at the turn cap or on a refusal from one on an API error.
        if not self.trace_path or (self.error and not self.error.startswith("exit ")):
            return "broken", self.error or "No agent started."
        return None, None


class NativeCase(_Native):
    name: str
    dir: str = ""
    graders: list[dict[str, Any]] = Field(default_factory=list)
    arms: dict[Arm, list[NativeRun]] = Field(default_factory=dict)


class NativeResult(_Native):
    """The parts of aggregate-result.json that skilljudge reads."""

    schema_version: Literal[1]
    claude_version: Text | None = None
    partial_reason: str | None = None
    suite: dict[str, Any] = Field(default_factory=dict)
    cases: list[NativeCase]


def native_runs(path: Path, warnings: list[str]) -> list[SavedRun]:
    """Every run that the result lists."""
    result = NativeResult.read(path)
    if result.partial_reason:
        warnings.append(f"{path} is partial ({result.partial_reason}), so some runs were never made.")
    finder = _TraceFinder(path.parent)
    runs, kept, lost = [], 0, 0
    for case in result.cases:
        for arm, listed in case.arms.items():
            for number, native in enumerate(listed, 1):
                trace = finder.find(native.trace_path) if native.trace_path else None
                kept, lost = kept + bool(trace), lost + bool(native.trace_path and not trace)
                folders = PurePosixPath(case.dir.replace("\\", "/")).parts
                run = _saved_run(native, trace, warnings)
                runs.append(run._replace(id=str(number), arm=arm, case_name=case.name, folders=folders))
    if lost and not kept:
        raise LoadError.at(path, f"{_DELETED} of every run, so there is nothing to replay.", _KEEP)
    return runs


def _saved_run(native: NativeRun, trace: Path | None, warnings: list[str]) -> SavedRun:
    ending, detail = native.ending
    if trace is None:
        if ending not in ("aborted", "broken"):
            ending, detail = "broken", f"{_DELETED}. {_KEEP}"
        return SavedRun(native.trace_path, ending=ending, ending_detail=detail)
    run = SavedRun.in_folder(trace.parent)._replace(trace=str(trace), kept_folder=Path(native.trace_path).parent.parent)
    if trace.parent.name == "out":
        run = run._replace(workspace=kept_workspace(trace.parent.parent, warnings))
    return run._replace(ending=ending, ending_detail=detail) if ending else run


class _TraceFinder:
    def __init__(self, results: Path) -> None:
        self._results = results
        self._last_place: list[Path] = []

    def find(self, recorded: str) -> Path | None:
        parts = PurePosixPath(recorded.replace("\\", "/")).parts
        if os.access(self._results / recorded, os.R_OK):
            return self._results / recorded
        # A kept folder's name is random, so wherever it turns up, it is the right one.
        if len(parts) >= 3 and is_kept_folder(parts[-3]):
            for place in self._places():
                if os.access(trace := place.joinpath(*parts[-3:]), os.R_OK):
                    self._last_place = [place]
                    return trace
        return None

    def _places(self) -> Iterator[Path]:
        yield from self._last_place
        results = self._results.resolve()
        for parent in [results, *results.parents][:_SEARCHED_PARENTS]:
            yield parent
            yield from parent.glob("*/")
