"""Reading an evals.json."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from skilljudge.errors import LoadError
from skilljudge.models import without_surrogates
from skilljudge.parsing.json_text import read_json
from skilljudge.parsing.load_log import LoadLog
from skilljudge.parsing.validation import closest, shown
from skilljudge.suites.case import Case
from skilljudge.suites.formats.entries import Node, build_case, build_suite
from skilljudge.suites.formats.input_search import InputSearch
from skilljudge.suites.formats.known_keys import role_of
from skilljudge.suites.formats.recognition import (
    PROMPT_KEYS,
    REFERENCE_KEYS,
    format_of,
    is_one_case,
    listed,
    queries_beside_cases,
    usual_spelling,
)
from skilljudge.suites.formats.skill_creator.checks import FileChecks, not_read, read_checks, read_file_checks
from skilljudge.suites.formats.skill_creator.input_files import InputReader
from skilljudge.suites.formats.skill_creator.keys import (
    CASE_KEYS,
    CONVERSATION_KEYS,
    NAME_KEYS,
    other_keys,
    prompt_of,
)
from skilljudge.suites.formats.skill_creator.typed_checks import or_its_folder
from skilljudge.suites.subject.detection import skill_of, subject_of
from skilljudge.suites.suite import Suite

_AS_TEXT = "Give it one `prompt`, as text."


def read_skill_creator(path: Path) -> Suite | None:
    """The suite in the file, or None if it is not in this format."""
    if format_of(path) != "skill-creator":
        return None
    document, log = read_json(path, usual_spelling), LoadLog()
    root, entries = Node(document, (), document.value), Node(document, *listed(document.value))
    is_single_case = is_one_case(document.value, path.name)
    if not isinstance(entries.value, list) and not is_single_case:
        entries.refuse(
            "There is no list of cases under a key that skilljudge reads.",
            'Write `{"evals": [{"prompt": "...", "expectations": []}]}`.',
        )
    if not entries.value:
        log.warnings.append(entries.problem("There is no case here.", "Add one with a `prompt`.").under("no-evals"))
    named = _first_text(root, "skill_name", "skill")
    subject = subject_of(path, named)
    skill, files = named or skill_of(path, subject), InputReader(InputSearch(path, subject), log)
    query_keys = [str(each.keys[0]) for each in queries_beside_cases(document.value)]
    shared = FileChecks() if is_single_case else read_file_checks(root, entries, [entries.key, *query_keys], log)
    cases = []
    for number, entry in enumerate(entries.items(), 1):
        with log.collecting():
            cases.append(_case(entry, number, skill, files, shared, log))
    files.warn_of_absent()
    shared.unknown.warn(log)
    return build_suite(path, [*cases, *(_query_cases(path, log) if query_keys else ())], subject, log)


def _query_cases(path: Path, log: LoadLog) -> Iterator[Case]:
    from skilljudge.suites.formats.trigger_sets.loading import read_triggers

    triggers = read_triggers(path)
    try:
        suite = triggers.as_suite() if triggers else Suite(())
    except LoadError:
        message = "The trigger queries are left out, because the file does not say which skill they are for."
        log.warn(path, message, "Add a `skill_name`.", 1)
        return
    log.warnings += suite.warnings
    log.problems += suite.problems
    for case in suite.cases:  # A number names the runs of a case here, not those of a query.
        aliases = tuple(alias for alias in case.origin.aliases if not alias.isdigit())
        yield case.model_copy(update={"origin": replace(case.origin, aliases=aliases)})


def _case(entry: Node, number: int, skill: str | None, files: InputReader, shared: FileChecks, log: LoadLog) -> Case:
    if not isinstance(entry.value, dict):
        entry.refuse(f"A case must be an object, not {shown(entry.value)}.", 'Write `{"prompt": "..."}`.')
    prompt = prompt_of(entry)
    identity = _first_text(entry, "id", "eval_id") or str(number)
    name = _first_text(entry, *NAME_KEYS) or (f"eval-{identity}" if identity.isdigit() else identity)
    if prompt.value is None and (key := next((k for k in CONVERSATION_KEYS if entry[k].value), None)):
        limit = not_read(f"a case that has `{key}` and no `prompt`", entry[key], log, _AS_TEXT)
        return build_case(entry, {"name": name}, [limit], entry[key].place)
    if _has_no_prompt_on_purpose(entry, prompt):
        unread = prompt.problem("skilljudge cannot run this case, which has no text as its prompt.", _AS_TEXT)
        raise LoadError([unread.under("unchecked")])
    inputs = files.read(entry, Node(entry.document, (), entry.document.value)["defaults"])
    fields: dict[str, Any] = {
        "name": name,
        "prompt": prompt.text(),
        "reference": next((entry[k].value for k in REFERENCE_KEYS if isinstance(entry[k].value, str)), None) or None,
        "description": _first_text(entry, "description", "trap"),
        "tags": [tag.value for key in ("tags", "category") for tag in entry[key].items() if isinstance(tag.value, str)],
        "input_files": inputs.files,
        "input_texts": inputs.texts,
    }
    checks = [files.unless_about_an_input(each, inputs, entry) for each in read_checks(entry, skill, shared, log)]
    checks = [*(each._replace(grader=or_its_folder(each.grader)) for each in checks), *inputs.refused]
    return build_case(entry, fields, checks, prompt.place, [identity, f"eval-{identity}", f"eval-{identity}-{name}"])


def _has_no_prompt_on_purpose(entry: Node, prompt: Node) -> bool:
    """As with a case still to come, a test of empty input, or one that its own runner starts by another key."""
    if prompt.key in entry.value:
        return isinstance(prompt.value, list | dict) or not str(prompt.value or "").strip()
    unknown = [node.key for node in other_keys(entry, CASE_KEYS) if role_of(node.key) != "label"]
    return bool(unknown) and not any(closest(key, PROMPT_KEYS) for key in unknown)


def _first_text(node: Node, *keys: str) -> str | None:
    """The first of these keys that holds text or a whole number."""
    values = (node[key].value for key in keys)
    texts = (str(value) for value in values if type(value) in (str, int))
    return next((without_surrogates(text) for text in texts if text.strip()), None)
