"""The skills and agents of a subject."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from skilljudge.errors import LoadError, UsageError
from skilljudge.reading.disk import is_file, name_of, read_source
from skilljudge.reading.findings import Findings
from skilljudge.reading.frontmatter import read_markdown
from skilljudge.reading.validation import suggestion
from skilljudge.suites.plugin import enclosing_plugin, manifest_of, read_json_object

SKILL_FILE = "SKILL.md"
_KEY_LINE = re.compile(r"^([\w-]+):[ \t]*(.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Component:
    """One skill, command or agent."""

    kind: Literal["skill", "agent"]
    name: str
    plugin: str | None
    path: Path
    description: str
    when_to_use: str
    text: str
    """The whole file."""

    @property
    def full_name(self) -> str:
        return f"{self.plugin}:{self.name}" if self.plugin else self.name

    @property
    def spellings(self) -> set[str]:
        """Its names without the plugin's: the one that it declares, and that of its folder or file."""
        return {self.name, name_of(self.path.parent) if self.path.name == SKILL_FILE else self.path.stem}

    def is_named(self, name: str) -> bool:
        plugin, _, bare = name.removeprefix("/").rpartition(":")
        return bare in self.spellings and (not plugin or self.plugin in (None, plugin))


def plugin_root(subject: Path) -> Path | None:
    """The plugin that the folder is, or that loads it as one of its skills."""
    plugin = enclosing_plugin(subject, Findings())
    if plugin is None or manifest_of(subject):
        return plugin.directory if plugin else None
    is_its_skill = any(each.path.parent.samefile(subject) for each in _of_plugin(plugin.directory, plugin.name))
    return plugin.directory if is_its_skill else None


def components_of(subject: Path) -> list[Component]:
    """All that is on offer with the subject: its plugin's skills and agents, or the skills beside a bare skill."""
    if (root := plugin_root(subject)) and (plugin := enclosing_plugin(root, Findings())):
        return _of_plugin(root, plugin.name)
    if is_file(subject / SKILL_FILE):
        parent = subject / ".." if subject.name in ("", "..") else subject.parent
        beside = sorted(parent.glob(f"*/{SKILL_FILE}")) if name_of(parent) == "skills" else []
        paths = [subject / SKILL_FILE, *(path for path in beside if not path.parent.samefile(subject))]
        return [_read("skill", path, None) for path in paths]
    folders = (subject, subject / ".claude")
    return [each for folder in folders for each in _under(folder, {}, None)]


def find_component(subject: Path, name: str | None) -> Component:
    """The skill of that name, or else the agent. With no name, the subject's only one. Raises UsageError."""
    components = components_of(subject)
    if name is None:
        skills = [each for each in components if each.kind == "skill"] or components
        own = [each for each in skills if each.path.name == SKILL_FILE and each.path.parent.samefile(subject)]
        if len(own or skills) == 1:
            return (own or skills)[0]
    elif named := [each for each in components if each.is_named(name)]:
        return min(named, key=lambda each: each.kind != "skill")
    known = [each.full_name for each in components]
    if not known:
        raise UsageError(f"{subject} holds no skill or agent. Give a plugin or a skill's folder as --subject.")
    if name is None:
        raise UsageError(f"Say which one with --skill: {', '.join(known)}.")
    raise UsageError(f"{subject} has no skill or agent named {name!r}. {suggestion(name, known)}")


def _of_plugin(root: Path, name: str) -> list[Component]:
    manifest = manifest_of(root)
    found = _under(root, read_json_object(manifest, Findings()) if manifest else {}, name)
    return (
        [*found, _read("skill", root / SKILL_FILE, name)]
        if is_file(root / SKILL_FILE) and not any(each.path == root / SKILL_FILE for each in found)
        else found
    )


def _under(root: Path, manifest: dict[str, Any], plugin: str | None) -> list[Component]:
    def files(key: str, *globs: str) -> list[Path]:
        declared = manifest.get(key)
        places = [
            root / each
            for each in (key, *(declared if isinstance(declared, list) else [declared]))
            if isinstance(each, str)
        ]
        found = [
            file
            for place in places
            for file in ([place] if is_file(place) else [f for g in globs for f in sorted(place.glob(g))])
        ]
        return list(dict.fromkeys(found))

    skills = [*files("skills", SKILL_FILE, f"*/{SKILL_FILE}"), *files("commands", "**/*.md")]
    return [
        *(_read("skill", p, plugin) for p in skills),
        *(_read("agent", p, plugin) for p in files("agents", "**/*.md")),
    ]


def _read(kind: Literal["skill", "agent"], path: Path, plugin: str | None) -> Component:
    text = read_source(path, Findings()).replace("\r\n", "\n")
    try:
        fields = read_markdown(path, Findings()).fields
    except LoadError:
        # Claude Code also takes frontmatter that is not YAML, such as a description with a colon in it.
        fields = dict(_KEY_LINE.findall(text[3:].partition("\n---")[0]))
    name = fields.get("name") or (name_of(path.parent) if path.name == SKILL_FILE else path.stem)
    description, when = (str(fields.get(key) or "").strip() for key in ("description", "when_to_use"))
    return Component(kind, str(name), plugin, path, description, when, text)
