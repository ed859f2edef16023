"""The skills and agents of a subject."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar

from skilljudge.errors import LoadError, UsageError
from skilljudge.parsing.disk import is_file, name_of, read_source, sorted_paths
from skilljudge.parsing.frontmatter import read_markdown
from skilljudge.parsing.load_log import LoadLog
from skilljudge.parsing.validation import suggestion
from skilljudge.suites.case import stays_inside
from skilljudge.suites.subject.plugin import enclosing_plugin, manifest_of, read_json_object
from skilljudge.wording import option

SKILL_FILE = "SKILL.md"
_KEY_LINE = re.compile(r"^([\w-]+):[ \t]*(.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Component:
    """One skill, command or agent."""

    kind: Literal["skill", "agent"]
    name: str
    """As Claude Code lists it. For a skill that is its folder's name, whatever the frontmatter says."""
    plugin: str | None
    path: Path
    description: str
    when_to_use: str
    text: str
    """The whole file."""
    declared_name: str | None = None
    """The frontmatter's `name`."""
    is_typeable: bool = True
    """False with `user-invocable: false`."""
    is_only_typed: bool = False
    """True for a skill with `disable-model-invocation: true`, which loads with no call for a grader to count."""

    @property
    def full_name(self) -> str:
        return f"{self.plugin}:{self.name}" if self.plugin else self.name

    @cached_property
    def spellings(self) -> frozenset[str]:
        """Its names without the plugin's: the one that is listed, the one that it declares, and its file's."""
        return frozenset({self.name, self.declared_name or self.name, _stem(self.path)})

    def is_named(self, name: str) -> bool:
        name = name.removeprefix("/")
        plugin, _, rest = name.partition(":")
        return name in self.spellings or (rest in self.spellings and self.plugin in (None, plugin))


_T = TypeVar("_T")
_ALREADY_READ: ContextVar[dict[tuple[str, Path], Any] | None] = ContextVar("already_read", default=None)


@contextmanager
def reading_once() -> Iterator[None]:
    """Read each folder's skills once in this block. Otherwise each of N skills would read its N siblings."""
    known = _ALREADY_READ.get()
    token = _ALREADY_READ.set({} if known is None else known)
    try:
        yield
    finally:
        _ALREADY_READ.reset(token)


def _once(kind: str, folder: Path, read: Callable[[], _T]) -> _T:
    if (known := _ALREADY_READ.get()) is None:
        return read()
    if (kind, folder) not in known:
        known[kind, folder] = read()
    value: _T = known[kind, folder]
    return value


def plugin_root(subject: Path) -> Path | None:
    """The plugin that the folder is, or that loads it as one of its skills."""
    plugin = enclosing_plugin(subject, LoadLog())
    if plugin is None or manifest_of(subject):
        return plugin.directory if plugin else None
    root, name = plugin.directory, plugin.name
    folders = _once("folders", root, lambda: {_identity(each.path.parent) for each in _in_plugin(root, name)})
    return root if _identity(subject) in folders else None


def _identity(folder: Path) -> tuple[int, int]:
    """What `samefile` compares."""
    status = folder.stat()
    return status.st_dev, status.st_ino


def components_of(subject: Path) -> list[Component]:
    """Everything that loads with the subject: its plugin's skills and agents, or a lone skill and its siblings."""
    if (root := plugin_root(subject)) and (plugin := enclosing_plugin(root, LoadLog())):
        return _in_plugin(root, plugin.name)
    if is_file(subject / SKILL_FILE):
        parent = subject / ".." if subject.name in ("", "..") else subject.parent
        siblings = _once("siblings", parent, lambda: _skills_under(parent)) if name_of(parent) == "skills" else []
        own = _identity(subject)
        return [read_component("skill", subject / SKILL_FILE, None), *(each for at, each in siblings if at != own)]
    folders = (subject, subject / ".claude")
    return [each for folder in folders for each in _in_folder(folder, {}, None)]


def components_in(folder: Path) -> list[Component]:
    """The folder's own skills and agents, without its siblings."""
    if manifest_of(folder):
        return components_of(folder)
    return (
        [read_component("skill", folder / SKILL_FILE, None)]
        if is_file(folder / SKILL_FILE)
        else _in_folder(folder, {}, None)
    )


def find_component(subject: Path, name: str | None, kind: Literal["skill", "agent"] | None = None) -> Component:
    """The skill of that name, or else the agent. With no name, the subject's only one. Raises UsageError."""
    components = [each for each in components_of(subject) if kind in (None, each.kind)]
    if name is None:
        skills = [each for each in components if each.kind == "skill"] or components
        own = [each for each in skills if each.path.name == SKILL_FILE and each.path.parent.samefile(subject)]
        if len(own or skills) == 1:
            return (own or skills)[0]
    elif named := [each for each in components if each.is_named(name)]:
        return min(named, key=lambda each: (each.kind != "skill", name not in (each.name, each.full_name)))
    known = [each.full_name for each in components]
    if not known:
        fix = f"Give a plugin or a skill's folder as {option('subject')}."
        raise UsageError(f"{subject} holds no {kind or 'skill or agent'}. {fix}")
    if name is None:
        raise UsageError(f"Say which one with {option('skill')}: {', '.join(known)}.")
    raise UsageError(f"{subject} has no {kind or 'skill or agent'} named {name!r}. {suggestion(name, known)}")


def _skills_under(folder: Path) -> list[tuple[tuple[int, int], Component]]:
    paths = sorted_paths(folder.glob(f"*/{SKILL_FILE}"))
    return [(_identity(path.parent), read_component("skill", path, None)) for path in paths]


def _in_plugin(root: Path, name: str) -> list[Component]:
    return _once("plugin", root, lambda: _read_plugin_components(root, name))


def _read_plugin_components(root: Path, name: str) -> list[Component]:
    manifest = manifest_of(root)
    found = _in_folder(root, read_json_object(manifest, LoadLog()) if manifest else {}, name)
    others = [each for each in found if each.path != root / SKILL_FILE]
    if not is_file(root / SKILL_FILE):
        return others
    own = read_component("skill", root / SKILL_FILE, name)
    return [*others, replace(own, name=own.declared_name or own.name)]


def _in_folder(root: Path, manifest: dict[str, Any], plugin: str | None) -> list[Component]:
    skills = _files(root, manifest, "skills", SKILL_FILE, f"*/{SKILL_FILE}")
    commands, agents = (_files(root, manifest, key, "**/*.md") for key in ("commands", "agents"))
    return [
        *(read_component("skill", path, plugin) for path in skills),
        *(read_component("skill", path, plugin, folders) for path, folders in commands.items() if path not in skills),
        *(read_component("agent", path, plugin, folders if plugin else ()) for path, folders in agents.items()),
    ]


def _files(root: Path, manifest: dict[str, Any], key: str, *globs: str) -> dict[Path, tuple[str, ...]]:
    """The files in the usual place and in those that the manifest adds, each with the subfolders that lead to it."""
    declared = manifest.get(key)
    places = (key, *(declared if isinstance(declared, list) else [declared]))
    found: dict[Path, tuple[str, ...]] = {}
    # Claude Code does not load what is outside its plugin.
    for place in (root / each for each in places if isinstance(each, str) and stays_inside(each)):
        if is_file(place):
            found.setdefault(place, ())
        for file in (file for glob in globs for file in sorted_paths(place.glob(glob)) if is_file(file)):
            found.setdefault(file, file.relative_to(place).parts[: -2 if file.name == SKILL_FILE else -1])
    return found


def read_component(
    kind: Literal["skill", "agent"], path: Path, plugin: str | None, folders: tuple[str, ...] = ()
) -> Component:
    text = read_source(path, LoadLog()).replace("\r\n", "\n")
    try:
        fields = read_markdown(path, LoadLog()).fields
    except LoadError:
        # Claude Code also takes frontmatter that is not YAML, such as a description with a colon in it.
        fields = {key: value.strip("\"' ") for key, value in _KEY_LINE.findall(text[3:].partition("\n---")[0])}
    declared, description, when = (str(fields.get(key) or "").strip() for key in ("name", "description", "when_to_use"))
    name = ":".join([*folders, declared if declared and kind == "agent" else _stem(path)])
    if plugin and path.name == SKILL_FILE:
        name = re.sub(r"[^\w:-]", "-", name, flags=re.ASCII)
    is_typeable = str(fields.get("user-invocable")).lower() != "false"
    is_only_typed = kind == "skill" and str(fields.get("disable-model-invocation")).lower() == "true"
    return Component(kind, name, plugin, path, description, when, text, declared or None, is_typeable, is_only_typed)


def _stem(path: Path) -> str:
    return name_of(path.parent) if path.name == SKILL_FILE else path.stem
