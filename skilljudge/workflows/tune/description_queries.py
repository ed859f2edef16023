"""Finding the trigger set to tune on, its queries about one skill or agent, and those that belong to its siblings."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from skilljudge.claude_code.firing import typed_name
from skilljudge.errors import LoadError, UsageError
from skilljudge.files import read_text
from skilljudge.parsing.disk import is_file
from skilljudge.parsing.tables import read_csv
from skilljudge.suites.formats.recognition import CSV, is_trigger_header, query_files_near
from skilljudge.suites.formats.trigger_sets.loading import TriggerSet, load_triggers, read_call_tests, read_triggers
from skilljudge.suites.formats.trigger_sets.queries import Query
from skilljudge.suites.loading import read_any
from skilljudge.suites.subject.components import Component, components_of, find_component, plugin_root
from skilljudge.wording import list_names, option


def set_to_tune(what: object, options: Mapping[str, Any], *, has_examples: bool) -> TriggerSet | None:
    """The trigger set or call tests that `tune` was given. None if it is to tune a grader."""
    for_grader = [name for name in ("graders", "using", "cases", "tags") if options.get(name)]
    is_asked_for = bool(options.get("skill") or options.get("predict"))
    if isinstance(what, TriggerSet):
        loaded = what
    elif not isinstance(what, str | os.PathLike) or options.get("using") or options.get("graders") or has_examples:
        return None
    elif is_asked_for or _holds_queries(Path(what), may_be_a_suite=not for_grader):
        loaded = load_triggers(what)
    else:
        return None
    if for_grader or has_examples:
        given = option(for_grader[0] if for_grader else "examples")
        raise UsageError(f"{given} is for a grader. A description is tuned on all of its queries, so leave it out.")
    return loaded


def component_to_tune(loaded: TriggerSet, subject: Path, skill: str | None) -> Component:
    """Raises UsageError unless the name, or else the set, tells one."""
    named = {(query.skill, query.kind) for query in loaded.queries if query.skill and query.should_trigger}
    if name := skill or loaded.skill:
        kinds = {kind for each, kind in named if name in (each, each.rpartition(":")[2])}
        return find_component(subject, name, kinds.pop() if len(kinds) == 1 else None)
    found = {find_component(subject, name, kind) for name, kind in named}
    if len(found) > 1:
        names = list_names(sorted(each.full_name for each in found))
        raise UsageError(f"{loaded.path} is about {names}. Choose one with {option('skill')}.")
    return found.pop() if found else find_component(subject, None)


def is_about(query: Query, component: Component, default: str | None) -> bool:
    """`default` is the skill of the rows that name none."""
    name = query.skill or default
    return bool(name and component.is_named(name)) and query.kind in (None, component.kind)


def is_typed(query: Query, available: Sequence[Component]) -> bool:
    """Whether it starts with a skill's command, so that no description is consulted."""
    name = typed_name(query.query)
    return bool(name and any(each.kind == "skill" and each.is_named(name) for each in available))


def siblings_queries(loaded: TriggerSet, subject: Path, component: Component, warnings: list[str]) -> list[Query]:
    """What should trigger a sibling, by this set or another near the subject, as negatives for this component.

    A query that is also meant for this component, or that this set already labels for it, is left out.
    """
    available = components_of(subject)
    siblings = [each for each in available if each != component]
    if not siblings:
        return []
    sets = [(loaded, component.full_name), *((each, each.skill) for each in _other_sets(loaded, subject, warnings))]
    taken = {
        words_of(query)
        for each, default in sets
        for query in each.queries
        if is_about(query, component, default) and (query.should_trigger or each is loaded)
    }
    found: dict[str, Query] = {}
    left_out = []
    for each, default in sets:
        for query in each.queries:
            is_a_siblings = query.should_trigger and any(is_about(query, other, default) for other in siblings)
            if not is_a_siblings or words_of(query) in taken or is_typed(query, available):
                continue
            files = tuple((name, (each.path.parent / path).absolute()) for name, path in query.input_files)
            # Consent to this set's scripts is not consent to another's.
            if (query.scaffold_script and each is not loaded) or not all(path.exists() for _, path in files):
                left_out.append(query.source or query.name)
            else:
                found.setdefault(words_of(query), replace(query, should_trigger=False, input_files=files))
    if left_out:
        warnings.append(
            f"These queries of siblings need a script or a missing file, so they are not tried: {list_names(left_out)}."
        )
    if not found:
        warnings.append("No query of a sibling was found, so nothing shows that a rewrite leaves their requests alone.")
    return list(found.values())


def words_of(query: Query) -> str:
    return " ".join(query.query.casefold().split())


def _other_sets(loaded: TriggerSet, subject: Path, warnings: list[str]) -> Iterator[TriggerSet]:
    home = loaded.subject or subject
    folders = [plugin_root(home) or home, *(each.path.parent for each in components_of(home)), loaded.path.parent]
    if loaded.path.name == "tests.json":  # Skillwalker keeps its suites side by side.
        folders.append(loaded.path.parent / "..")
    files = {file.resolve(): file for folder in dict.fromkeys(folders) for file in query_files_near(folder)}
    for file in (file for real, file in files.items() if real != loaded.path.resolve()):
        try:
            found = read_triggers(file) or read_call_tests(file)
        except LoadError:
            warnings.append(f"{file} does not load, so a rewrite is not tried on its queries.")
            continue
        if found and (found.problems or not (found.skill or any(query.skill for query in found.queries))):
            why = "does not load whole" if found.problems else "does not say which skill it is for"
            warnings.append(f"{file} {why}, so a rewrite is not tried on all of its queries.")
        if found:
            yield found


def _holds_queries(path: Path, *, may_be_a_suite: bool) -> bool:
    if path.suffix.lower() in CSV and is_file(path):
        return read_csv(path, read_text(path), _is_header_of_queries) is not None
    try:
        if isinstance(read_any(path), TriggerSet):
            return True
    except LoadError:
        return False
    calls = read_call_tests(path) if may_be_a_suite and (is_file(path) or is_file(path / "tests.json")) else None
    return bool(calls and calls.queries)


def _is_header_of_queries(names: Collection[str]) -> bool:
    """Labelled rows may have a prompt and a label too, but they also have the work."""
    return is_trigger_header(names) and not {"reply", "messages"} & set(names)
