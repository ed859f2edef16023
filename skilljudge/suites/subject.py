"""Telling which skill or plugin a suite file is about."""

from pathlib import Path

from skilljudge.errors import LoadError
from skilljudge.reading.disk import is_file, is_folder, name_of, upwards
from skilljudge.reading.findings import Findings
from skilljudge.reading.frontmatter import read_markdown
from skilljudge.suites.plugin import is_subject

_NEARBY = 5


def subject_of(file: Path, skill: str | None = None) -> Path | None:
    """The nearest skill or plugin above the file, or else the skill of that name in a `skills/` nearby."""
    chain = upwards(file.parent)
    if enclosing := next(filter(is_subject, chain), None):
        return enclosing
    names = [skill.rpartition(":")[2]] if skill else [name_of(folder) for folder in chain[:_NEARBY]]
    beside = (folder / "skills" / name for folder in chain[:_NEARBY] for name in names)
    return next((folder for folder in beside if is_file(folder / "SKILL.md")), None)


def skill_of(file: Path, subject: Path | None) -> str | None:
    """The subject's only skill or agent, or the one of its skills that a folder above the file is named after."""
    if subject is None:
        return None
    if is_file(subject / "SKILL.md"):
        return _declared_name(subject / "SKILL.md", name_of(subject))
    skills = _skills(subject)
    if named := next((name for name in map(name_of, upwards(file.parent)[:3]) if name in skills), None):
        is_the_plugin = named == name_of(subject) and len(skills) > 1
        return None if is_the_plugin else skills[named]
    names = list(skills.values()) or _agents(subject)
    return names[0] if len(names) == 1 else None


def is_only_an_agent(subject: Path | None, name: str) -> bool:
    """Whether the subject has an agent of this name, and no skill."""
    bare = name.rpartition(":")[2]
    if subject is None or bare not in _agents(subject):
        return False
    skills = _skills(subject)
    return bare not in (*skills, *skills.values(), skill_of(subject, subject) if is_file(subject / "SKILL.md") else "")


def _skills(plugin: Path) -> dict[str, str]:
    """Their names, by those of their folders."""
    files = sorted(plugin.glob("skills/*/SKILL.md"))
    return {file.parent.name: _declared_name(file, file.parent.name) for file in files}


def _agents(plugin: Path) -> list[str]:
    files = sorted(plugin.glob("agents/*.md")) if is_folder(plugin / "agents") else []
    return [_declared_name(file, file.stem) for file in files]


def _declared_name(path: Path, default: str) -> str:
    try:
        name = read_markdown(path, Findings()).fields.get("name")
    except LoadError:
        return default
    return name if name and isinstance(name, str) else default
