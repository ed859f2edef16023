"""Detecting which skill or plugin a suite file is about."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from skilljudge.errors import LoadError
from skilljudge.parsing.disk import is_file, name_of, self_and_parents
from skilljudge.suites.subject.components import SKILL_FILE, Component, components_in
from skilljudge.suites.subject.plugin import is_subject

_MAX_LEVELS_UP = 5
_OTHER_PLACES = (".claude/skills", ".agents/skills", ".")
_EVALS_SUFFIX = re.compile(r"([-_.](triggers?|evals?|queries))+$")
_USUAL = ("evals", "trigger", "triggers", "queries")
_PLAIN = re.compile(r"\w[\w.-]{0,99}")


def subject_of(file: Path, skill: str | None = None) -> Path | None:
    """The nearest skill or plugin above the file, or else the skill nearby that the file names or is named after."""
    chain = self_and_parents(file.parent)
    if enclosing := next(filter(is_subject, chain), None):
        return enclosing
    above = chain[:_MAX_LEVELS_UP]
    of_file = [file.stem, _EVALS_SUFFIX.sub("", file.stem)]
    names = [skill.rpartition(":")[2]] if skill else [*map(name_of, above)]
    return next(itertools.chain(_skills_named(names, above), _skills_named(of_file, above)), None)


def _skills_named(names: list[str], above: list[Path]) -> Iterator[Path]:
    usual = (folder / "skills" / name for folder in above for name in names)
    return (folder for folder in itertools.chain(usual, _elsewhere(above, names)) if is_file(folder / SKILL_FILE))


def _elsewhere(above: list[Path], names: list[str]) -> Iterator[Path]:
    """The other places where a repository keeps a skill. One that is filed under a topic must be the only one."""
    names = list(filter(_PLAIN.fullmatch, names))
    for folder in above:
        yield from (folder / place / name for place in _OTHER_PLACES for name in names)
        for name in names:
            patterns = (f"{place}/{name}/{SKILL_FILE}" for place in ("skills/*", "plugins/*/skills"))
            files = [file for pattern in patterns for file in folder.glob(pattern)]
            yield from (file.parent for file in files if len(files) == 1)
        if (folder / ".git").exists():
            return


def skill_of(file: Path, subject: Path | None) -> str | None:
    """The subject's only skill or agent, or the one of its skills that the file or a folder above is named after."""
    if subject is None:
        return None
    components = _components(subject)
    skills = {name_of(each.path.parent): each for each in components if each.path.name == SKILL_FILE}
    if own := next((each for each in skills.values() if each.path == subject / SKILL_FILE), None):
        return own.name
    names = [*map(name_of, self_and_parents(file.parent)[:3]), _EVALS_SUFFIX.sub("", file.stem)]
    # A name that is also the plugin's, or that any such file may have, does not single out a skill.
    if named := next((name for name in names if name in skills and name not in (name_of(subject), *_USUAL)), None):
        return skills[named].name
    only = list(skills.values()) or [each for each in components if each.kind == "agent"]
    return only[0].name if len(only) == 1 else None


def is_only_an_agent(subject: Path | None, name: str) -> bool:
    """Whether the subject has an agent of this name, and no skill."""
    bare = name.rpartition(":")[2]
    return subject is not None and {each.kind for each in _components(subject) if bare in each.spellings} == {"agent"}


def _components(subject: Path) -> list[Component]:
    """A skill that cannot be read does not keep its suite from loading."""
    try:
        return components_in(subject)
    except LoadError:
        return []
