"""A suite: cases, and the plugin or skill that they test."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skilljudge.errors import Problem, UsageError
from skilljudge.suites.case import Case


@dataclass(frozen=True)
class Suite:
    """A set of cases."""

    cases: Sequence[Case]
    directory: Path | None = None
    """The folder that holds the cases and `results/`."""
    subject: Path | None = None
    """The plugin or skill under test."""
    warnings: Sequence[Problem] = ()
    """What loaded, but probably not as its author meant."""
    problems: Sequence[Problem] = ()
    """Why some cases did not load. A suite with problems never passes."""

    def select(self, names: Sequence[str] = (), tags: Sequence[str] = ()) -> "Suite":
        """The cases whose name matches one of the globs (`*`, `?`), and that have one of the tags."""
        globs = [re.escape(name).replace(r"\*", ".*").replace(r"\?", ".") for name in names]
        cases = [
            case
            for case in self.cases
            if (not globs or any(re.fullmatch(glob, case.name, re.DOTALL) for glob in globs))
            and (not tags or set(tags) & set(case.tags))
        ]
        if self.cases and not cases and not self.problems:
            known = ", ".join(case.name for case in self.cases[:20])
            raise UsageError(f"No case matches {', '.join([*names, *tags])}. The suite has: {known}.")
        return replace(self, cases=cases)
