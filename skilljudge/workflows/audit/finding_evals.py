"""Finding the suites, the trigger sets and the subject from the path or name that the user gave."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from skilljudge.errors import LoadError, UsageError
from skilljudge.files import StrPath
from skilljudge.parsing.disk import is_file, self_and_parents
from skilljudge.parsing.load_log import LoadLog
from skilljudge.suites.formats.foreign import refuse_foreign
from skilljudge.suites.formats.recognition import format_of
from skilljudge.suites.names import is_case_folder
from skilljudge.suites.repository.finding import FoundEvals, find_under
from skilljudge.suites.repository.walking import walk
from skilljudge.suites.subject.components import SKILL_FILE, Component, find_component, plugin_root
from skilljudge.suites.subject.detection import subject_of
from skilljudge.suites.subject.plugin import is_subject, manifest_of, read_plugin
from skilljudge.suites.suite import Suite
from skilljudge.wording import option

_NAME = re.compile(r"([\w.-]+):([\w.:-]+)")


@dataclass
class Evals(FoundEvals):
    """What is audited."""

    subject: Path | None = None
    focus: Component | None = None
    beside: "Evals | None" = None
    """If one file is audited: the other suite files in its folder, which it must not contradict."""

    def by_subject(self) -> list["Evals"]:
        """The evals of each plugin or lone skill, as if its own folder had been given."""
        parts: dict[Path | None, Evals] = {}

        def part_for(subject: Path | None) -> Evals:
            home = self._home_of(subject)
            return parts.setdefault(home and home.resolve(), Evals(self.where, subject=home))

        for suite in self.suites:
            part_for(suite.subject).suites.append(suite)
        for trigger_set in self.trigger_sets:
            part_for(trigger_set.subject).trigger_sets.append(trigger_set)
        for problem in self.problems:
            part_for(subject_of(Path(problem.path))).problems.append(problem)
        is_whole = not parts or [*parts] == [self.subject and self.subject.resolve()]
        return [self] if is_whole else list(parts.values())

    def _home_of(self, subject: Path | None) -> Path | None:
        """A skill's evals go with those of its plugin, if the plugin is audited too."""
        if subject is None:
            return self.subject if is_subject(self.where) else None
        plugin = plugin_root(subject)
        return plugin if plugin and plugin.resolve().is_relative_to(self.where.resolve()) else subject


def find_evals(target: Suite | StrPath, subject: Path | None) -> Evals:
    """Raises LoadError or UsageError only if there is no such thing to audit."""
    if subject and not subject.is_dir():
        raise UsageError(f"{option('subject', str(subject))} is not a folder.")
    if isinstance(target, Suite):
        return Evals(target.directory or Path(), [target], subject=subject or target.subject)
    path = Path(target)
    if not os.path.lexists(path) and (named := _NAME.fullmatch(str(target))):
        return _of_component(subject or _plugin_named(named[1]), str(target))
    if not path.exists():
        raise LoadError.at(
            path, "There is no such file or folder.", "Give a suite, a plugin, a skill or `plugin:name`."
        )
    if path.name == SKILL_FILE:
        path = path.parent
    evals = _under(path) if path.is_dir() else _of_file(path)
    if not (evals.sources or evals.problems or subject) and is_file(path / SKILL_FILE) and (root := plugin_root(path)):
        return _of_component(root, find_component(path, None).full_name)  # Its evals may be among the plugin's.
    subjects = [source.subject for source in evals.sources if source.subject]
    evals.subject = subject or (path if path.is_dir() and is_subject(path) else None)
    if subject is None and evals.subject is None and len({each.resolve() for each in subjects}) == 1:
        evals.subject = subjects[0]
    return evals


def _of_file(path: Path) -> Evals:
    if not format_of(path) and not is_case_folder(path.parent):
        refuse_foreign(path)
        raise LoadError.at(path, "This file is not a suite.", "Give a suite, a plugin, a skill or `plugin:name`.")
    beside = Evals(path.parent)
    for other in walk(path.parent, is_recursive=False).files if format_of(path) else ():
        if other != path and format_of(other):
            beside.add(other)
    evals = Evals(path, beside=beside)
    evals.add(path)
    return evals


def _under(folder: Path) -> Evals:
    return Evals(**vars(find_under(folder)))


def _plugin_named(name: str) -> Path:
    def is_it(folder: Path) -> bool:
        return bool(manifest_of(folder)) and read_plugin(folder, LoadLog()).name == name

    if found := next(filter(is_it, self_and_parents(Path())), None) or next(filter(is_it, walk(Path()).plugins), None):
        return found
    raise UsageError(f"No plugin named {name!r} is in or around this folder. Give its path with {option('subject')}.")


def _of_component(plugin: Path, name: str) -> Evals:
    evals = _under(plugin)
    evals.subject, evals.focus = plugin, find_component(plugin, name)
    # A repository of several plugins may keep their Skillwalker suites apart from them.
    for file in walk(Path()).files if not Path.cwd().is_relative_to(plugin.resolve()) else ():
        is_outside = not file.resolve().is_relative_to(plugin.resolve())
        if is_outside and file.name == "tests.json" and name.encode() in file.read_bytes():
            evals.add(file)
    return evals
