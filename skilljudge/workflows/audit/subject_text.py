"""A subject's skills and agents, with the files that they refer to."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from skilljudge.engine.results.audit import Citation, Profile
from skilljudge.parsing.load_log import LoadLog
from skilljudge.suites.subject.components import SKILL_FILE, Component, components_in, components_of, plugin_root
from skilljudge.suites.subject.plugin import Plugin, read_plugin
from skilljudge.suites.subject.trees import Hidden
from skilljudge.workflows.audit.texts import SourceFile, SourceFiles, normalized

_ABOUT_THE_REPOSITORY = re.compile(
    r"(readme|changelog|licen[cs]e)([._-].*)?|contributing|code.of.conduct|security|copying|authors|(third.party.)?notices?",
    re.IGNORECASE,
)
_FOR_THE_AGENT = ("references", "templates", "assets", "commands", "agents")


@dataclass(frozen=True)
class SubjectText:
    """One plugin or skill."""

    folder: Path
    texts: SourceFiles
    hidden: Hidden
    """Tells which paths are its evals, and so are left out."""
    _references: dict[Component, list[SourceFile]] = field(default_factory=dict, compare=False)

    @cached_property
    def own(self) -> list[Component]:
        """The skills and agents under test."""
        outer = self.folder.resolve().parts  # Comparing parts is many times quicker than `is_relative_to`.
        inside = [each for each in self.offered if self.texts.real(each.path).parts[: len(outer)] == outer]
        return inside or components_in(self.folder)

    @cached_property
    def offered(self) -> list[Component]:
        """The skills and agents under test, and the others in the same plugin."""
        return [*map(_as_installed, components_of(self.folder))]

    @cached_property
    def plugin(self) -> Plugin | None:
        root = plugin_root(self.folder)
        return read_plugin(root, LoadLog()) if root else None

    @cached_property
    def files(self) -> list[SourceFile]:
        """Every file of the subject that an agent could read."""
        return self.texts.in_folder(self.plugin.directory if self.plugin else self.folder, self.hidden)

    @cached_property
    def instructions(self) -> list[SourceFile]:
        """The files that instruct the agent. A changelog is left out, since it names features that were removed."""
        return [file for file in self.files if not self._is_about_the_repository(file.path)]

    def _is_about_the_repository(self, path: Path) -> bool:
        """A reference may well be called changelog-style.md."""
        return _ABOUT_THE_REPOSITORY.fullmatch(path.stem) is not None and path.parent.name not in _FOR_THE_AGENT

    def named(self, name: str, kind: str) -> Component | None:
        return next((each for each in self.offered if each.kind == kind and each.is_named(name)), None)

    def references(self, component: Component) -> list[SourceFile]:
        """The documents in a skill's folder, and those elsewhere that its text names."""
        if component not in self._references:
            self._references[component] = self._find_references(component)
        return self._references[component]

    @cached_property
    def _documents(self) -> list[tuple[SourceFile, tuple[str, ...], str]]:
        """Each document that is no skill or agent, with the parts of its real path, and its folder and name."""
        components = {self.texts.real(each.path) for each in self.offered}
        files = (file for file in self.instructions if file.path.suffix.lower() in (".md", ".txt"))
        located = ((file, self.texts.real(file.path)) for file in files)
        return [(file, path.parts, "/".join(file.path.parts[-2:])) for file, path in located if path not in components]

    @cached_property
    def _skill_folders(self) -> set[tuple[str, ...]]:
        paths = (self.texts.real(each.path) for each in self.offered)
        return {path.parent.parts for path in paths if path.name == SKILL_FILE}

    def _find_references(self, component: Component) -> list[SourceFile]:
        home = component.path.parent.resolve() if component.path.name == SKILL_FILE else None

        def is_meant(parts: tuple[str, ...], tail: str) -> bool:
            """Skills often each have a references/style.md, and then mean their own."""
            is_a_namesake = home is not None and parts[:-2] in self._skill_folders and (home / tail).is_file()
            return not is_a_namesake or f"{parts[-3]}/{tail}" in component.text

        own = home.parts if home else None
        return [
            file
            for file, parts, tail in self._documents
            if (own and parts[: len(own)] == own) or (tail in component.text and is_meant(parts, tail))
        ]

    def says(self, text: str) -> bool:
        wanted = normalized(text)
        return any(wanted in file.normalized for file in self.instructions)

    def dispatched(self, component: Component) -> list[Component]:
        text = "\n".join([component.text, *(file.text for file in self.references(component))])
        agents = (each for each in self.offered if each.kind == "agent" and each.path != component.path)
        return [agent for agent in agents if names(text, agent.name)]

    def cite(self, component: Component, about: str = "") -> Citation:
        """The line that shares the most words with `about`, or else the first sentence of the description."""
        file = self.texts.of(component.path)
        if line := file.nearest_line(about):
            return file.cite(line)
        sentence = re.split(r"(?<=[.!?。])\s", " ".join(component.description.split()), maxsplit=1)[0]
        start = file.find(sentence) or file.cite_at(max(file.text.find("description:"), 0))
        return file.cite(start.line, sentence)

    def profile(self, component: Component) -> Profile:
        return Profile(
            name=component.full_name,
            kind=component.kind,
            path=str(component.path),
            description=component.description,
            when_to_use=component.when_to_use,
            references=tuple(str(file.path) for file in self.references(component)),
            agents=tuple(agent.full_name for agent in self.dispatched(component)),
            siblings=tuple(e.full_name for e in self.offered if e.kind == component.kind and e.path != component.path),
        )


def _as_installed(component: Component) -> Component:
    """A clone's folder may have any name, so a skill that is a whole repository goes by the one that it declares."""
    is_a_repository = component.plugin is None and (component.path.parent / ".git").exists()
    return replace(component, name=component.declared_name or component.name) if is_a_repository else component


def names(text: str, name: str) -> bool:
    """Whether the name stands in the text as a whole word."""
    literal = re.escape(name)  # A pattern that starts with plain text is searched for far more quickly.
    return name in text and re.search(rf"{literal}(?<![\w-]{literal})(?![\w-])", text) is not None
