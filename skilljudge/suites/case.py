"""A case: a prompt and its graders."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, InstanceOf, SerializeAsAny, field_validator

from skilljudge.files import StrPath
from skilljudge.graders.base import Grader
from skilljudge.graders.deterministic.function import Function
from skilljudge.graders.verdict import Verdict
from skilljudge.models import Spec
from skilljudge.runs.case_context import CaseContext, Mock
from skilljudge.runs.run import Run

CasePath = Annotated[Path, Field(strict=False)]
"""Relative to the case's folder, or to the current folder for a case built in Python."""


TRIGGER_TAGS = {True: "should-trigger", False: "should-not-trigger"}
"""The tag of a case that was made from a query of a trigger set."""
UNREAD_INPUT = "unread-input"
"""The name of the grader, or of a query's absent file, that stands for an input which the agent cannot be given."""


def stays_inside(path: str) -> bool:
    """Whether the path leads into the folder that it starts from, on any system."""
    strictest = PureWindowsPath(path)
    return bool(path) and "\0" not in path and not strictest.anchor and ".." not in strictest.parts


@dataclass(frozen=True)
class SourceLocation:
    """Where something is written."""

    path: Path
    line: int = 1
    key_lines: dict[str, int] = field(default_factory=dict)
    """The line of each of its keys."""


@dataclass(frozen=True)
class Origin:
    """Where a case was loaded from, which plays no part in comparing cases."""

    directory: Path | None = field(default=None, compare=False)
    prompt: SourceLocation | None = field(default=None, compare=False)
    graders: dict[str, SourceLocation] = field(default_factory=dict, compare=False)
    examples: Path | None = field(default=None, compare=False)
    """The folder of its graders' examples."""
    shares_examples: bool = field(default=False, compare=False)
    """Whether that folder also serves other cases."""
    entry: SourceLocation | None = field(default=None, compare=False)
    """In a file of many cases, this one's entry."""
    criteria: dict[str, tuple[SourceLocation, ...]] = field(default_factory=dict, compare=False)
    """For a rubric that was built from another format, the place of each criterion."""
    aliases: tuple[str, ...] = field(default=(), compare=False)
    """What else a folder of its runs may be called."""


class Case(Spec):
    """A prompt and the graders that its runs must satisfy.

    `name` and `graders` are required. A grader is a Grader, or a function that takes a Run and returns a bool or a
    Verdict. `reference` is a good answer for the judge to see, and `threshold` is the score that passes. Most other
    fields say how `run` starts the agent. Raises pydantic's ValidationError for an unknown field or a wrong value.
    """

    name: str = Field(min_length=1)
    prompt: str = ""
    graders: tuple[SerializeAsAny[InstanceOf[Grader]], ...]
    reference: str | None = None
    description: str | None = None
    expected_outcome: str | None = None
    tags: list[str] = Field(default_factory=list)
    threshold: float | None = Field(default=None, ge=0, le=1)
    """The score that passes, unless the caller gives one. With None it is 1."""

    history_file: CasePath | None = None
    scaffold_script: CasePath | None = None
    input_files: dict[str, CasePath] = Field(default_factory=dict)
    """For each path in the workspace (`.` is all of it), the file or folder that is copied there before a run."""
    input_texts: dict[str, str] = Field(default_factory=dict)
    """For each path in the workspace, the text of a file that is written there after those are copied."""
    add_dirs: list[CasePath] = Field(default_factory=list)
    plugins: list[CasePath] = Field(default_factory=list)
    mocks: tuple[InstanceOf[Mock], ...] = ()

    runs: int = Field(default=3, ge=1, le=50)
    model: str | None = None
    max_turns: int = Field(default=10, ge=1, le=200)
    timeout_seconds: int = Field(default=300, ge=1, le=3600)
    allowed_tools: list[str] = Field(default_factory=list)
    disallowed_tools: list[str] = Field(default_factory=list)
    append_system_prompt: str | None = None
    env: dict[str, str] = Field(default_factory=dict)

    origin: InstanceOf[Origin] = Field(default_factory=Origin, exclude=True, repr=False)

    if TYPE_CHECKING:  # Some fields accept more than they hold: a function for a grader, and text for a path.

        def __init__(
            self,
            *,
            name: str,
            prompt: str = "",
            graders: Sequence[Grader | Callable[[Run], Verdict | bool]],
            reference: str | None = None,
            description: str | None = None,
            expected_outcome: str | None = None,
            tags: list[str] = ...,
            threshold: float | None = None,
            history_file: StrPath | None = None,
            scaffold_script: StrPath | None = None,
            input_files: Mapping[str, StrPath] = ...,
            input_texts: dict[str, str] = ...,
            add_dirs: Sequence[StrPath] = ...,
            plugins: Sequence[StrPath] = ...,
            mocks: tuple[Mock, ...] = (),
            runs: int = 3,
            model: str | None = None,
            max_turns: int = 10,
            timeout_seconds: int = 300,
            allowed_tools: list[str] = ...,
            disallowed_tools: list[str] = ...,
            append_system_prompt: str | None = None,
            env: dict[str, str] = ...,
            origin: Origin = ...,
        ) -> None: ...

    @field_validator("graders", mode="before")
    @classmethod
    def _name_each_grader(cls, given: object) -> object:
        if not isinstance(given, list | tuple):
            return given
        graders = [Function(function=item) if callable(item) else item for item in given]
        if not all(isinstance(grader, Grader) for grader in graders):
            raise ValueError("each grader must be a Grader or a function of a run")
        names = Counter(grader.name for grader in graders if grader.name)
        if repeated := [name for name, count in names.items() if count > 1]:
            raise ValueError(f"two graders are named {repeated[0]!r}; rename one")
        numbers: Counter[str] = Counter()
        for index, grader in enumerate(graders):
            while not graders[index].name:
                numbers[grader.type] += 1
                if (name := f"{grader.type}-{numbers[grader.type]}") not in names:
                    graders[index] = grader.model_copy(update={"name": name})
        return tuple(graders)

    @field_validator("input_files", "input_texts")
    @classmethod
    def _stay_in_the_workspace(cls, files: dict[str, object]) -> dict[str, object]:
        for path in files:
            if not stays_inside(path):
                raise ValueError(f"{path!r} is not inside the workspace; give a relative path without `..`")
        return files

    def locate(self, path: Path) -> Path:
        """Where one of the case's own files is."""
        return (self.origin.directory or Path()) / path

    @property
    def setting(self) -> CaseContext:
        """What graders need to know about the case. It is attached to each run."""
        return CaseContext(
            prompt=self.prompt or None,
            history_file=self.history_file and self.locate(self.history_file),
            reference=self.reference,
            mocks=self.mocks,
            seeded=self.scaffold_script is not None or bool(self.input_files or self.input_texts),
            directory=self.origin.directory,
        )
