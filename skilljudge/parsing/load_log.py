"""What is found wrong while loading, gathered so that all of it can be reported at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from skilljudge.errors import LoadError, Problem


@dataclass(slots=True)
class LoadLog:
    """Problems stop something from loading; warnings do not."""

    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    def warn(self, path: Path, message: str, fix: str, line: int | None = None, rule: str | None = None) -> None:
        self.warnings.append(Problem(str(path), line, message, fix, rule))

    def raise_problems(self) -> None:
        if self.problems:
            raise LoadError(self.problems)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Note the problems of a LoadError, and carry on after the block."""
        try:
            yield
        except LoadError as error:
            self.problems += error.problems
