"""A private copy of the subject, with a generated suite that grades nothing."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skilljudge.files import write_atomically
from skilljudge.models import without_surrogates
from skilljudge.parsing.disk import is_file
from skilljudge.suites.case import Case
from skilljudge.suites.names import is_case_folder, slug
from skilljudge.suites.provenance import AGENT_SETTINGS
from skilljudge.suites.scaffolds import copy_inputs
from skilljudge.suites.subject.components import SKILL_FILE
from skilljudge.suites.subject.locator import SubjectLocator
from skilljudge.suites.subject.plugin import manifest_of
from skilljudge.suites.subject.trees import copy_fixture, copy_tree

TAG = "staged"
_ALWAYS_PASSES = {"name": "ran", "type": "regex", "pattern": ""}
_INPUTS, _SETUP_SCRIPT = ".staged-inputs", ".staged-seed.sh"
_NOT_RAW_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Stage:
    """A folder that `claude plugin eval` can be pointed at. With no subject in it, it is the `without` arm."""

    def __init__(self, folder: Path, subjects: SubjectLocator, *, with_subject: bool, has_shell: bool) -> None:
        self._subjects, self._with_subject, self._has_shell = subjects, with_subject, has_shell
        self.root = folder / "plugin"
        if (primary := subjects.primary) and manifest_of(primary) == primary / "plugin.json":
            # The harness ignores the name in a top-level plugin.json, and names the plugin after its folder.
            self.root /= subjects.original_folder_name or primary.name
        self.listings = folder / "before"
        """Where each run's scaffold lists the files that it made, under the name of the run's kept folder."""
        self.listings.mkdir()
        self._copies: dict[Path, Path] = {}
        self._has_suite = False
        self.evals = subjects.evals
        self.root.mkdir(parents=True)
        if subjects.primary:
            self._copy_subject(subjects.primary, self.root)
        if not with_subject:
            while manifest := manifest_of(self.root):
                manifest.unlink()
            (self.root / SKILL_FILE).unlink(missing_ok=True)

    def add(self, case: Case, name: str, runs: int) -> None:
        """Write the case under that name, with its fixtures and without its graders."""
        folder = self._copy_fixtures(case, name)
        context: dict[str, Any] = {"add_dirs": [path.as_posix() for path in case.add_dirs]}
        if case.history_file:
            context["history_file"] = case.history_file.as_posix()
        if case.setting.seeded:
            copy_inputs(case, folder / _INPUTS)
            write_atomically(folder / _SETUP_SCRIPT, self._setup_script(case))
            context["scaffold_script"] = _SETUP_SCRIPT
        fields: dict[str, Any] = {"runs": runs, "context": context}
        if self._with_subject and (plugins := self._subjects.for_case(case)):
            fields["plugins"] = [Path(os.path.relpath(self._copy_of(path), folder)).as_posix() for path in plugins]
        if not self._with_subject:
            self._remove_plugin_mocks(case, folder)
        execution = case.model_dump(include={"prompt", "timeout_seconds", *AGENT_SETTINGS}, exclude_none=True)
        if not case.allowed_tools and not is_case_folder(case.origin.directory):
            # Other formats cannot list tools, and without these the agent may not read the skill's own files.
            execution["allowed_tools"] = ["Read", "Glob", "Grep"]
        write_case(folder, name, execution, _ALWAYS_PASSES, fields)

    def _copy_of(self, subject: Path) -> Path:
        if subject not in self._copies:
            self._copy_subject(subject, self.root / ".staged-plugins" / str(len(self._copies)) / subject.name)
        return self._copies[subject]

    def _copy_subject(self, subject: Path, copy: Path) -> None:
        self._copies[subject] = copy
        is_a_skill = is_file(subject / SKILL_FILE) and not manifest_of(subject)
        name = self._subjects.folder_name(subject)
        place = copy / "skills" / name if is_a_skill else copy
        # The shell's sandbox cannot follow a link out of the copy, so a skill's scripts would lack their packages.
        copy_tree(subject, place, self._subjects.hidden(subject), may_link=not self._has_shell)
        if not manifest_of(subject):
            write_atomically(copy / ".claude-plugin/plugin.json", json.dumps({"name": slug(name)}))

    def _copy_fixtures(self, case: Case, name: str) -> Path:
        suite, own = self._subjects.suite.directory, case.origin.directory
        if suite and own and is_case_folder(own) and own.resolve().is_relative_to(suite.resolve()):
            place = own.resolve().relative_to(suite.resolve())
            if not place.parts:
                copy_fixture(own, self.root / self.evals / name, self._subjects.key.in_suite)
                return self.root / self.evals / name
            if not self._has_suite:
                copy_fixture(suite, self.root / self.evals, self._subjects.key.in_suite)
                self._has_suite = True
            return self.root / self.evals / place
        folder = self.root / self.evals / name
        for path in filter(None, [case.history_file, case.scaffold_script, *case.add_dirs]):
            copy_fixture(case.locate(path), folder / _staged_path(path))
        return folder

    def _setup_script(self, case: Case) -> str:
        lines = ["set -e", 'here=$(dirname "$0")']
        if case.input_files or case.input_texts:
            lines.append(f'cp -R "$here/{_INPUTS}/." .')
        if case.scaffold_script:
            lines.append(f'bash "$here"/{shlex.quote(_staged_path(case.scaffold_script))}')
        # The workspace is <kept folder>/home/cwd.
        listings = shlex.quote(self.listings.as_posix())
        lines.append(f'find . ! -type d -print0 > {listings}/"$(basename "${{PWD%/*/*}}")"')
        return "\n".join(lines) + "\n"

    def _remove_plugin_mocks(self, case: Case, folder: Path) -> None:
        """Without the plugin, the harness would serve its mocks as standalone servers."""
        for mock in (mock for mock in case.mocks if mock.plugin):
            for above in (each for each in (folder, *folder.parents) if each.is_relative_to(self.root)):
                for server in (mock.server, f"plugin_{mock.plugin}_{mock.server}"):
                    shutil.rmtree(above / "mocks" / server, ignore_errors=True)


def _staged_path(path: Path) -> str:
    """Where one of a case's own files goes in its staged folder."""
    return path.name if path.is_absolute() or ".." in path.parts else path.as_posix()


def write_case(
    folder: Path, name: str, execution: Mapping[str, Any], grader: Mapping[str, Any], fields: Mapping[str, Any]
) -> None:
    """Write a case.yaml as JSON, which is valid YAML and has no ambiguous values."""
    document = {"schema_version": "1.1", "name": name, "tags": [TAG], "execution": execution, "graders": [grader]}
    text = without_surrogates(json.dumps({**document, **fields}, ensure_ascii=False))
    write_atomically(folder / "case.yaml", _NOT_RAW_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text))
