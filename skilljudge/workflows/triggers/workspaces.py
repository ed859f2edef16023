"""Giving a query the files that its agent starts with."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from skilljudge.errors import UsageError
from skilljudge.suites.case import UNREAD_INPUT, Case, Origin
from skilljudge.suites.formats.trigger_sets.queries import Query
from skilljudge.suites.scaffolds import LACKS_AN_INPUT, copy_inputs, seed
from skilljudge.suites.subject.trees import Hidden, hash_trees
from skilljudge.wording import list_names, option

_CONFIGURATION = ".claude"
"""Claude Code would load its skills, and run the programs that its settings name."""


@dataclass(frozen=True)
class Workspaces:
    """The starting files of the queries of the set in `directory`. `hidden` tells what would give away a label."""

    directory: Path
    hidden: Hidden

    def require_ready(self, queries: Iterable[Query], may_run_scripts: bool) -> None:
        """Raise UsageError if a query cannot be given its files."""
        scripted = []
        for query in queries:
            for name, path in self._sources(query):
                if not path.exists():
                    where = query.source or query.name
                    if name == UNREAD_INPUT:
                        raise UsageError(f"{where} {LACKS_AN_INPUT}")
                    raise UsageError(f"{where} needs {path}, which does not exist. Add it, or correct the query.")
            scripted += [query.name] if query.scaffold_script else []
        if scripted and not may_run_scripts:
            names, fix = list_names(list(dict.fromkeys(scripted))), f"Pass {option('scaffold', True)}."
            raise UsageError(f"These queries need their scaffold script, which runs as you: {names}. {fix}")

    def setup_hash(self, query: Query) -> str | None:
        """Of the query's files, script and model. None if it has none of them."""
        if not (sources := self._sources(query)) and not query.model:
            return None
        return hashlib.sha256(f"{query.model} {hash_trees(sources, self.hidden)}".encode()).hexdigest()[:16]

    async def fill(self, workspace: Path, query: Query, warn: Callable[[str], None]) -> None:
        """Raises GradingError if the scaffold script fails."""
        case = Case(
            name=query.name,
            graders=[],
            input_files=dict(query.input_files),
            scaffold_script=query.scaffold_script,
            origin=Origin(self.directory),
        )
        roots = [os.path.realpath(path) for _, path in self._sources(query)]

        def is_left_out(path: Path) -> bool:
            leads_out = not any(map(Path(os.path.realpath(path)).is_relative_to, roots))
            if leads_out:
                warn(f"{path} is a link out of the query's files, so the agent is not given it.")
            return leads_out or self.hidden(path)

        copy_inputs(case, workspace, is_left_out)
        # A repository's configuration can name programs too. Only a script, which the user allowed, may make one.
        _remove(workspace, ".git")
        await seed(case, workspace)
        if _remove(workspace, _CONFIGURATION):
            warn(f"A query's `{_CONFIGURATION}` folder is left out, because its settings could run programs.")

    def _sources(self, query: Query) -> list[tuple[str, Path]]:
        script = [("scaffold script", query.scaffold_script)] if query.scaffold_script else []
        return [(name, self.directory / path) for name, path in (*query.input_files, *script)]


def _remove(workspace: Path, name: str) -> bool:
    """Delete whatever has this name, in any letter case and at any depth. True if there was any."""
    found = [path for path in workspace.rglob(".*") if path.name.casefold() == name]
    for path in found:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    return bool(found)
