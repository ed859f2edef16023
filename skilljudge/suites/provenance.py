"""Hashes of what a run was made from, so that a change since can be noticed."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from skilljudge.parsing.disk import self_and_parents
from skilljudge.suites.case import Case
from skilljudge.suites.names import is_case_folder
from skilljudge.suites.subject.answer_key import AnswerKey
from skilljudge.suites.subject.trees import hash_trees
from skilljudge.suites.suite import Suite

GATED_TOOLS = ("Bash", "Write", "Edit", "WebFetch", "WebSearch")
"""The native harness withholds these unless the user grants them. The grants are part of `case_hash`."""
AGENT_SETTINGS = ("model", "max_turns", "allowed_tools", "disallowed_tools", "append_system_prompt", "env")
"""The fields of a case, besides its prompt and time limit, that the agent is run with."""


def prompt_hash(case: Case) -> str:
    return _hash(case.prompt.replace("\r\n", "\n"))


def settings_hash(case: Case) -> str:
    """Defaults are left out, so that a new setting changes no hash."""
    return _hash(case.model_dump(include=set(AGENT_SETTINGS), exclude_defaults=True))


def case_hash(case: Case, agent: Sequence[str], prompt_digest: str | None = None) -> str:
    """`agent` is the program's command, or Claude Code's granted tools. `prompt_digest` replaces the prompt's hash."""
    return _hash([prompt_digest or prompt_hash(case), case.model_dump(include=set(AGENT_SETTINGS)), agent])


def fixtures_hash(case: Case, suite: Suite) -> str:
    """A hash of the history, the mocks, the input files, and whatever a scaffold could copy from the case's folder."""
    folder = case.origin.directory
    named = [case.history_file, case.scaffold_script, *case.add_dirs]
    sources = [(path.as_posix(), case.locate(path)) for path in named if path]
    sources += [(f"input {name}", case.locate(path)) for name, path in sorted(case.input_files.items())]
    sources += [("mocks", path) for path in mock_folders(case, suite)]
    if folder and case.scaffold_script and is_case_folder(folder):
        sources.append(("case", folder))
    on_disk = hash_trees(sources, AnswerKey(Suite([case], suite.directory)).in_suite)
    return _hash([on_disk, case.input_texts]) if case.input_texts else on_disk


def mock_folders(case: Case, suite: Suite) -> list[Path]:
    """The case's mocks/ folders, the nearest last."""
    if not (case.mocks and case.origin.directory and suite.directory):
        return []
    root = suite.directory.resolve()
    folders = (folder for folder in self_and_parents(case.origin.directory) if folder.resolve().is_relative_to(root))
    return [folder / "mocks" for folder in folders if (folder / "mocks").is_dir()][::-1]


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
