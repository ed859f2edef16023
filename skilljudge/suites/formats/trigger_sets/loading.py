"""Loading a trigger set, and turning it into a suite."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from skilljudge.errors import LoadError, Problem, SkillJudgeError
from skilljudge.files import StrPath
from skilljudge.graders.base import Grader
from skilljudge.graders.deterministic.subject_used import AgentUsed, SkillsUnused, SkillUsed
from skilljudge.models import without_surrogates
from skilljudge.parsing.disk import is_file, is_folder
from skilljudge.parsing.json_text import read_json
from skilljudge.parsing.load_log import LoadLog
from skilljudge.parsing.validation import shown
from skilljudge.suites.case import TRIGGER_TAGS, Case, Origin, SourceLocation
from skilljudge.suites.formats.input_search import InputSearch
from skilljudge.suites.formats.known_keys import NOTE_KEYS, reverses, role_of
from skilljudge.suites.formats.recognition import (
    EXPECTED_SKILL_COLUMNS,
    QUERY_COLUMNS,
    VERDICT_COLUMNS,
    format_of,
    suite_file_in,
    usual_spelling,
)
from skilljudge.suites.formats.skillwalker.suite import read_skillwalker
from skilljudge.suites.formats.trigger_sets.call_tests import call_queries
from skilljudge.suites.formats.trigger_sets.queries import Query, query_name
from skilljudge.suites.formats.trigger_sets.rows import (
    BLANK_CELL,
    QueryRow,
    json_rows,
    parse_verdict,
    rows_beside_cases,
    table_rows,
)
from skilljudge.suites.formats.trigger_sets.starting_files import PATH_COLUMNS, StartingFiles
from skilljudge.suites.names import distinct
from skilljudge.suites.subject.components import find_component
from skilljudge.suites.subject.detection import is_only_an_agent, skill_of, subject_of
from skilljudge.suites.suite import Suite
from skilljudge.wording import list_names, option

_TARGET_COLUMNS = ("target", "target_skill")
"""These name a row's skill in some sets, and a file or a platform in others."""
_KNOWN_COLUMNS = {
    *(*QUERY_COLUMNS, *VERDICT_COLUMNS, *EXPECTED_SKILL_COLUMNS, *_TARGET_COLUMNS, *PATH_COLUMNS, *NOTE_KEYS),
    *("mode", "number", "no", ""),
}
_POSITIVE_THRESHOLD = 0.5
_NEGATIVE_THRESHOLD = 0.500001
"""A negative that fires in exactly half of its runs fails."""


@dataclass(frozen=True)
class TriggerSet:
    """Labelled queries for one skill, or for several of one plugin."""

    queries: Sequence[Query]
    path: Path
    subject: Path | None = None
    """The nearest skill or plugin folder."""
    skill: str | None = None
    """The skill's name, if the file or its place tells it."""
    warnings: Sequence[Problem] = ()
    problems: Sequence[Problem] = ()
    """Why some rows did not load."""

    def skills_of(self, query: Query, skill: str | None = None) -> list[str]:
        """The skills that must load for the query, or must not. Raises LoadError if they are not known."""
        if one := query.skill or skill or self.skill or query.instead:
            return [one]
        if not query.should_trigger and (named := sorted({each.skill for each in self.queries if each.skill})):
            return named
        fix = f"Pass {option('skill', 'NAME')}."
        raise LoadError.at(self.path, "Cannot tell which skill these queries are for.", fix)

    def as_suite(self, skill: str | None = None) -> Suite:
        """A case for each query. Raises LoadError if the skill cannot be told."""
        skills = [tuple(self.skills_of(query, skill)) for query in self.queries]
        agents = {name for names in set(skills) for name in names if is_only_an_agent(self.subject, name)}
        # Ids that are numbers may start anywhere, and then a row's position would name another row.
        by_position = not any((query.id or "").isdigit() for query in self.queries)
        cases = tuple(
            self._case(query, _grader(query, names, agents), str(number) if by_position else None)
            for number, (query, names) in enumerate(zip(self.queries, skills, strict=True), 1)
        )
        return Suite(cases, self.path.parent, self.subject, self.warnings, self.problems)

    def _case(self, query: Query, grader: Grader, number: str | None) -> Case:
        folder, place = self.path.parent, query.place or SourceLocation(self.path)
        aliases = tuple(filter(None, [query.id, number]))
        examples = folder / "examples" / query.name
        return Case(
            name=query.name,
            prompt=query.query,
            description=query.reason,
            tags=[TRIGGER_TAGS[query.should_trigger]],
            graders=[grader],
            input_files=dict(query.input_files),
            scaffold_script=query.scaffold_script,
            model=query.model,
            threshold=_POSITIVE_THRESHOLD if query.should_trigger else _NEGATIVE_THRESHOLD,
            origin=Origin(folder, place, {grader.name or "": place}, examples, entry=place, aliases=aliases),
        )


def load_triggers(path: StrPath) -> TriggerSet:
    """Load a trigger set: queries that a skill should or should not load for.

    Args:
        path: A JSON, CSV or Markdown file, Skillwalker's tests.json, or a folder that holds one.

    Returns:
        The set, to pass to `triggers`. Its `as_suite()` gives a case for each query.

    Raises:
        LoadError: The path holds no set, or several, or some row does not load. Its `problems` list every cause.
    """
    triggers = read_triggers(path)
    if triggers is None and (triggers := read_call_tests(path)) and not (triggers.queries or triggers.problems):
        raise LoadError.at(
            triggers.path, "There is no `skill-call` or `agent-call` test here.", "Add some, or use `run`."
        )
    if triggers is None:
        exists = is_file(Path(path)) or is_folder(Path(path))
        fix = "Give a JSON list with `query` and `should_trigger`, or a table with `Query` and `Verdict`."
        raise LoadError.at(path, "There is no trigger set here." if exists else "There is no such file or folder.", fix)
    if triggers.problems:
        raise LoadError(triggers.problems)
    return triggers


def read_triggers(path: StrPath) -> TriggerSet | None:
    """The rows that load, with `problems` for the rest. None if the path holds no trigger set.

    Raises LoadError only for a folder that holds several.
    """
    file = suite_file_in(Path(path), ["triggers"]) if is_folder(Path(path)) else Path(path)
    kind = format_of(file) if file else None
    if file is None or kind not in ("triggers", "skill-creator"):
        return None
    log, skill, queries, subject = LoadLog(), None, [], subject_of(file)
    with log.collecting():
        if file.suffix.lower() == ".json":
            document = read_json(file, usual_spelling)
            skill = _text(document.value, "skill_name", "skill") if isinstance(document.value, dict) else None
            subject = subject_of(file, skill) if skill else subject
            entries = json_rows(document, log) if kind == "triggers" else iter(rows_beside_cases(document))
        else:
            entries = table_rows(file, log)
        files = StartingFiles(InputSearch(file, subject, is_file_relative=True), log)
        queries = _with_distinct_names(list(_queries(entries, subject, files, log)), log)
        files.warn_of_absent()
    if kind != "triggers" and not queries and not log.problems:
        return None
    if not queries and not log.problems:
        log.warn(file, "There is no query here.", "Add some.", 1, rule="no-evals")
    problems = tuple(sorted(dict.fromkeys(log.problems), key=lambda problem: problem.line or 0))
    return TriggerSet(tuple(queries), file, subject, skill or skill_of(file, subject), tuple(log.warnings), problems)


def read_call_tests(path: StrPath) -> TriggerSet | None:
    """The call tests of Skillwalker's tests.json, as a set. None if the path holds no such file."""
    file = suite_file_in(Path(path), ["skillwalker"]) if is_folder(Path(path)) else Path(path)
    if file is None or (suite := read_skillwalker(file)) is None:
        return None
    log = LoadLog()
    queries = _with_distinct_names(call_queries(suite, file, log), log)
    return TriggerSet(tuple(queries), file, suite.subject, None, (*suite.warnings, *log.warnings), suite.problems)


def _queries(entries: Iterable[QueryRow], subject: Path | None, files: StartingFiles, log: LoadLog) -> Iterator[Query]:
    unchecked: dict[str, SourceLocation] = {}
    other_targets: dict[str, SourceLocation] = {}
    has_component = functools.cache(functools.partial(_has_component, subject))
    for entry in _with_skips_as_negatives(entries):
        for name in _unread_columns(entry):
            unchecked.setdefault(name, entry.place)
        target = _text(entry.cells, *_TARGET_COLUMNS)
        if target and not (entry.cells.get("skill") or entry.cells.get("skill_name")):
            if has_component(target):
                entry.cells["skill"] = target
            else:
                other_targets.setdefault(target, entry.place)
        with log.collecting():
            yield replace(_query(entry), **files.read(entry))
    for target, place in list(other_targets.items())[:1]:
        message = f"The target {shown(target)} is ignored, because no skill here has that name."
        log.warn(place.path, message, "To name a row's skill, use `skill`.", place.line)
    for place in list(unchecked.values())[:1]:
        names = f"{list_names([f'`{name}`' for name in unchecked], 20)} {'is' if len(unchecked) == 1 else 'are'}"
        message = f"{names} not checked, because a trigger set tests only whether a skill loads."
        log.warn(place.path, message, "Write a check as an expectation in an evals.json.", place.line)


def _with_skips_as_negatives(entries: Iterable[QueryRow]) -> list[QueryRow]:
    """`skip` is the negative where a column has only it and `trigger`. Elsewhere it may mean a row to leave out."""
    rows = list(entries)
    for column in VERDICT_COLUMNS:
        words = [str(row.cells.get(column)).strip().lower() for row in rows]
        if {*words} == {"trigger", "skip"}:
            for row, word in zip(rows, words, strict=True):
                row.cells[column] = word == "trigger"
    return rows


def _unread_columns(entry: QueryRow) -> list[str]:
    given = {name: cell for name, cell in entry.cells.items() if cell not in (None, "", [], {})}
    unknown = (name for name in given if name not in _KNOWN_COLUMNS and role_of(name) != "label")
    return [name for name in unknown if reverses(name, given[name]) is None]


def _has_component(subject: Path | None, name: str) -> bool:
    try:
        return bool(subject and find_component(subject, name))
    except SkillJudgeError:
        return False


def _query(entry: QueryRow) -> Query:
    cells, place = entry
    text = next((cells[name] for name in QUERY_COLUMNS if name in cells), None)
    if not isinstance(text, str) or not text.strip():
        raise LoadError.at(place.path, "This row has no query.", "Write what the user says, as text.", place.line)
    should_trigger = _verdict(entry)
    own, expected = _skill(entry, "skill", "skill_name"), _skill(entry, *EXPECTED_SKILL_COLUMNS)
    skill = own or (expected if should_trigger else None)
    return Query(
        query=text,
        should_trigger=should_trigger,
        name=query_name(text, skill),
        mode=_text(cells, "mode"),
        reason=_text(cells, "reason", "why", "rationale", "notes", "note"),
        skill=skill,
        place=place,
        id=_text(cells, "id", "number", "no", ""),
        instead=None if should_trigger else expected,
    )


def _verdict(entry: QueryRow) -> bool:
    cells, place = entry
    columns = [name for name in VERDICT_COLUMNS if name in cells] or ["should_trigger"]
    cell = cells.get(columns[0])
    verdict, *others = (parse_verdict(cells.get(name)) for name in columns)
    line = place.key_lines.get(columns[0], place.line)
    if verdict is None:
        message = "This row has no verdict." if cell in (None, "") else f"{shown(cell)} is not a verdict."
        is_json = place.path.suffix.lower() == ".json"
        fix = "Set `should_trigger` to true or false." if is_json else "Write TRIGGER or NO-TRIGGER."
        problem = Problem(str(place.path), line, message, fix)
        # `should_trigger` has one meaning. Under any other key, the file's own runner may know words that we do not.
        is_its_own_word = is_json and cell and isinstance(cell, str) and columns[0] != "should_trigger"
        raise LoadError([problem.under("unchecked") if is_its_own_word else problem])
    if (not verdict) in others:
        raise LoadError.at(place.path, f"The columns {' and '.join(columns)} disagree.", "Keep only one.", line)
    # Beside a negative verdict, a key such as `"polarity": "negative"` only repeats it.
    if key := next((k for k, v in cells.items() if verdict and v not in (None, "") and reverses(k, v)), None):
        message = f"skilljudge does not read `{key}`, which may reverse this row's verdict."
        raise LoadError([Problem(str(place.path), line, message, "Keep only the verdict.").under("unchecked")])
    return verdict


def _skill(entry: QueryRow, *names: str) -> str | None:
    for name in names:
        if not isinstance(entry.cells.get(name), str | None):
            line = entry.place.key_lines[name]
            raise LoadError.at(entry.place.path, f"`{name}` is not a name.", "Give one skill's name.", line)
    return (_text(entry.cells, *names) or "").strip("`") or None


def _text(cells: dict[str, Any], *names: str) -> str | None:
    """The text of the first of these cells that is not blank."""
    texts = (str(cells[name]).strip() for name in names if isinstance(cells.get(name), str | int))
    return next((without_surrogates(text) for text in texts if not BLANK_CELL.fullmatch(text)), None)


def _with_distinct_names(queries: list[Query], log: LoadLog) -> list[Query]:
    firsts: dict[object, Query] = {}
    for query in queries:
        first = firsts.setdefault((query.name, query.input_files, query.scaffold_script, query.model), query)
        if first is not query and first.place and query.place:
            how = "" if first.should_trigger == query.should_trigger else ", with the opposite verdict"
            message = f"This query is also on line {first.place.line}{how}."
            log.warn(query.place.path, message, "Remove one.", query.place.line, rule="duplicate")
    names = distinct(query.name for query in queries)
    return [replace(query, name=name) for query, name in zip(queries, names, strict=True)]


def _grader(query: Query, skills: Sequence[str], agents: set[str]) -> Grader:
    name = "triggers" if query.should_trigger else "does-not-trigger"
    if len(skills) > 1:
        return SkillsUnused(name=name, skills=list(skills))
    if query.kind == "agent" or skills[0] in agents:
        return AgentUsed(name=name, agent=skills[0], used=query.should_trigger)
    return SkillUsed(name=name, skill=skills[0], used=query.should_trigger)
