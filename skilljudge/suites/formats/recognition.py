"""Detecting a suite file's format from its content, and finding such a file in a folder."""

import functools
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from skilljudge.errors import LoadError, Problem
from skilljudge.files import read_text
from skilljudge.parsing.disk import is_file, is_folder, list_folder, name_of
from skilljudge.parsing.json_text import parse_json
from skilljudge.parsing.load_log import LoadLog
from skilljudge.parsing.tables import column_name, pipe_tables
from skilljudge.parsing.validation import closest
from skilljudge.parsing.yaml_text import Keys
from skilljudge.suites.formats.foreign import foreign_document, foreign_problem, is_result
from skilljudge.suites.formats.known_keys import LIST_ROLES, NOTE_KEYS, is_check_key, role_of
from skilljudge.suites.formats.markdown_queries import listed_queries
from skilljudge.suites.subject.plugin import EVALS, read_plugin

Format = Literal["skill-creator", "skillwalker", "triggers"]

# Many other tables have these column names too.
_GENERIC_QUERIES, _GENERIC_VERDICTS = ("input", "request", "q"), ("expected", "expect", "label")

QUERY_COLUMNS = ("query", "prompt", "user_query", "user_prompt", "queries", "question", *_GENERIC_QUERIES)
VERDICT_COLUMNS = (
    "should_trigger",
    "shouldtrigger",
    "expected_trigger",
    "should_activate",
    "verdict",
    "expected_verdict",
    "trigger",
    *_GENERIC_VERDICTS,
)
EXPECTED_SKILL_COLUMNS = ("expect_skill", "expected_skill")
PROMPT_KEYS = ("prompt", "question", "task", "query")
EXPECTATION_KEYS = ("expectations", "assertions", "expected_behavior", "expected_behaviors")
MORE_CHECK_KEYS = ("checks", "assert", "criteria", "success_criteria", "evaluation_criteria", "rubric", "graders")
"""These hold checks too, but other kinds of file have them, so they do not show that a file is a suite."""
REFERENCE_KEYS = ("expected_output", "ground_truth")
MARKDOWN, CSV = (".md", ".markdown"), (".csv", ".tsv")

_PREFERRED: tuple[Format, ...] = ("skill-creator", "skillwalker", "triggers")
_USUAL_NAMES: dict[str, Format] = {"evals.json": "skill-creator", "tests.json": "skillwalker"}
_DISTINCTIVE_KEYS: dict[str, Format] = {
    "promptFile": "skillwalker",
    "should_trigger": "triggers",
    "evals": "skill-creator",
}
_LIST_KEYS = ("evals", "cases", "test_cases", "queries", "scenarios", "output_evals", "evaluations", "behavior_evals")
_TRIGGER_KEYS = ("trigger", "triggers", "trigger_evals")
"""Only under these are `positive` and `negative` known to be lists of queries."""
CASE_FILE_NAMES = ("eval.json", "case.json")
SKIPPED_FOLDERS = ("results", "examples", "node_modules")
_OUR_DOCUMENTS = ("replay", "run", "suite")
"""The kinds of skilljudge's own output that list cases with their prompts."""
_USUAL_KEYS = {
    key.replace("_", ""): key
    for key in (
        *(*_LIST_KEYS, *PROMPT_KEYS, *EXPECTATION_KEYS, *REFERENCE_KEYS, "anti_assertions", "should_trigger"),
        *("id", "name", "text", "description", "files", "tags", "skill_name", "eval_name", "eval_id", "input_files"),
        *("expected_skill", "expected_skills", *MORE_CHECK_KEYS),
    )
}
_POSITIVES = re.compile(r"should(?:_?trigger|_fire|_activate)?")
_NEGATIVES = re.compile(r"(?:\w+_)?should_?not(?:_?trigger|_fire|_activate)?")


class QueryList(NamedTuple):
    keys: Keys
    rows: list[Any]
    should_trigger: bool | None
    """None if each row has its own verdict."""
    skill: str | None


def format_of(path: Path) -> Format | None:
    """The file's format, or None. A damaged file gets its likely format, so that its reader reports the damage."""
    suffix = path.suffix.lower()
    if not is_file(path) or suffix not in (".json", *MARKDOWN, *CSV):
        return None
    if suffix in CSV:
        return "triggers"
    try:
        text = read_text(path)
    except LoadError:
        return _format_by_name(path)
    if suffix == ".json":
        return _json_format(path, text)
    headers = ([*map(column_name, table.header[1])] for table in pipe_tables(text, is_trigger_header))
    return "triggers" if any(map(is_trigger_header, headers)) or listed_queries(text) else None


def is_trigger_header(names: Collection[str]) -> bool:
    queries = [name for name in QUERY_COLUMNS if name not in _GENERIC_QUERIES or "should_trigger" in names]
    return any(name in names for name in queries) and any(name in names for name in VERDICT_COLUMNS)


@functools.lru_cache(maxsize=1024)
def usual_spelling(key: str) -> str:
    """`expectedOutput` or `Expected output` as `expected_output`. A comment or an unknown key stays as it is."""
    return _USUAL_KEYS.get(re.sub(r"(?<=.)[ _-]", "", key.lower()), key)


def _asks_for_more(row: dict[str, Any]) -> bool:
    """Whether a row that may be a query has a key that is known to ask for more than whether a skill loads."""
    read = (*VERDICT_COLUMNS, *EXPECTED_SKILL_COLUMNS)
    given = (key for key, value in row.items() if value not in (None, "", [], {}) and not key.startswith("_"))
    own = (*EXPECTATION_KEYS, *MORE_CHECK_KEYS, *REFERENCE_KEYS, "must_contain", "must_not_contain", "contains")
    return any(is_check_key(key, own) for key in given if column_name(key) not in read)


def holds_cases(value: Any) -> bool:
    """Whether a JSON value is a list of cases or queries."""
    return any(key in row for row in _objects(value) for key in (*PROMPT_KEYS, "input"))


def listed(value: Any) -> tuple[Keys, Any]:
    """Where a JSON document keeps its cases or queries, and what is there."""
    keys = [key for key in _LIST_KEYS if isinstance(value, dict) and key in value]
    # A case may have `prompts` too, which are the turns of its conversation.
    prompts = _objects(value.get("prompts")) if isinstance(value, dict) else []
    keys += ["prompts"] if any(_has_checks(row) or row.keys() & {*VERDICT_COLUMNS} for row in prompts) else []
    filled = [key for key in keys if value[key]]
    with_checks = [key for key in filled if any(map(_has_checks, _objects(value[key])))]
    key = next(iter(with_checks or filled or keys), None)
    return ((key,), value[key]) if key else ((), value)


def is_one_case(value: Any, file_name: str = "") -> bool:
    """Whether a JSON document is a case, with no list around it. In a file named like one, half of it is enough."""
    keys = value.keys() if isinstance(value, dict) and not listed(value)[0] else ()
    parts = [any(key in keys for key in each) for each in (PROMPT_KEYS, (*EXPECTATION_KEYS, "expected_output"))]
    return any(parts) if file_name in CASE_FILE_NAMES else all(parts)


def queries_beside_cases(value: Any) -> list[QueryList]:
    """The lists of trigger queries that a JSON document has beside its list of cases."""
    at, _ = listed(value)
    if not at:
        return []
    found = lists if _has_both(lists := _lists_in_group((), value, None)) else []
    for key, part in value.items():
        if (key,) == at or key.startswith("_"):
            continue
        if (rows := _objects(part)) and all("should_trigger" in row and not _has_checks(row) for row in rows):
            found.append(QueryList((key,), part, None, None))
        elif key in _TRIGGER_KEYS and isinstance(part, dict) and (sides := _sides(key, part)):
            found += sides
        else:
            found += [each._replace(keys=(key, *each.keys)) for each in query_lists(part)]
    return found


def _sides(key: str, part: dict[str, Any]) -> list[QueryList]:
    sides = (side for side in ("positive", "negative") if isinstance(part.get(side), list))
    return [QueryList((key, side), part[side], side == "positive", None) for side in sides]


def _has_checks(row: dict[str, Any]) -> bool:
    """`expected` holds a verdict in a trigger set, and a list, a typed check or a sentence in a case."""
    if row.keys() & {*EXPECTATION_KEYS, *REFERENCE_KEYS, "anti_assertions"}:
        return True
    expected = row.get("expected")
    is_an_answer = isinstance(expected, list) or (isinstance(expected, str) and len(expected.split()) > 4)
    is_typed = isinstance(expected, dict) and {"type", "value"} <= expected.keys()
    # Other kinds of file have such lists too, so they count only beside a query that has no verdict.
    is_a_bare_query = "query" in row and row.keys().isdisjoint(VERDICT_COLUMNS)
    lists = (key for key in row if is_a_bare_query and isinstance(row[key], list))
    has_a_list = any(key in MORE_CHECK_KEYS or role_of(key) in LIST_ROLES for key in lists)
    return (is_an_answer or is_typed or has_a_list) and "should_trigger" not in row


def separate_lists(value: Any) -> list[QueryList]:
    """The lists of a JSON document that keeps its positives and negatives apart."""
    return [] if listed(value)[0] or is_one_case(value) else query_lists(value)


def suite_file_in(folder: Path, formats: Collection[Format] = _PREFERRED) -> Path | None:
    """The nearest suite file of a folder, skill or plugin. Raises LoadError if several are equally near."""
    evals = read_plugin(folder, LoadLog()).evals
    for folders in ([folder, evals], _nearby_folders(folder, evals)):
        found = {file: format_of(file) for each in dict.fromkeys(folders) for file in _candidates(each)}
        for wanted in formats:
            if files := [file for file, kind in found.items() if kind == wanted]:
                return _only(folder, [file for file in files if file.name in _USUAL_NAMES] or files)
    return None


def query_files_near(folder: Path) -> list[Path]:
    """All the trigger sets and Skillwalker suites of a folder, skill or plugin."""
    evals = read_plugin(folder, LoadLog()).evals
    folders = dict.fromkeys([folder, evals, *_nearby_folders(folder, evals)])
    return [file for each in folders for file in _candidates(each) if format_of(file) in ("triggers", "skillwalker")]


def foreign_evals_near(folder: Path) -> Problem | None:
    """What to say of the nearest evals of a folder, skill or plugin that are in a format which is not read."""
    evals = read_plugin(folder, LoadLog()).evals
    for each in filter(is_folder, dict.fromkeys([folder, evals, *_nearby_folders(folder, evals)])):
        is_among_evals = EVALS in (name_of(each), name_of(each.parent)) or evals in (each, each.parent)
        for name in sorted(list_folder(each).files):
            # Elsewhere, a list of prompts is more often a program's own data.
            is_likely = is_among_evals or re.search("eval|promptfoo|^criteria", name.lower())
            if is_likely and not format_of(each / name) and (problem := foreign_problem(each / name)):
                return problem
    return None


def _only(folder: Path, files: list[Path]) -> Path:
    if len(files) > 1:
        names = ", ".join(map(str, files[:10])) + (", …" if len(files) > 10 else "")
        raise LoadError.at(folder, f"There are {len(files)} suite files here.", f"Give one of them: {names}.")
    return files[0]


def _nearby_folders(folder: Path, evals: Path) -> Iterator[Path]:
    for parent in (folder, evals, folder / "test-suites", folder / "skills"):
        for name in list_folder(parent).folders if is_folder(parent) else ():
            if name not in SKIPPED_FOLDERS and not name.startswith("."):
                yield from (parent / name, parent / name / EVALS)


def _candidates(folder: Path) -> Iterator[Path]:
    """A table in a README or in a fixture is not taken for the folder's suite."""
    for name in list_folder(folder).files if is_folder(folder) else ():
        is_likely = name.lower().endswith(".json") or re.search("trigger|queries", name.lower())
        if is_likely and not name.startswith((".", "~$")):
            yield folder / name


def _json_format(path: Path, text: str) -> Format | None:
    by_name = _format_by_name(path)
    try:
        value = parse_json(text, usual_spelling)
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", "") == "Extra data":  # JSON Lines, such as a transcript.
            return by_name
        hinted = (kind for key, kind in _DISTINCTIVE_KEYS.items() if f'"{key}":' in text)
        return by_name or next(hinted, None) or ("skill-creator" if _looks_like_a_case(path, text) else None)
    if isinstance(value, dict) and "schema_version" in value and value.get("kind") in _OUR_DOCUMENTS:
        return None
    if isinstance(value, dict) and _is_skillwalker(value):
        return "skillwalker"
    if foreign_document(value) and not listed(value)[0]:
        return None
    if separate_lists(value):
        return "triggers"
    at, rows = ((), [value]) if is_one_case(value, path.name) else listed(value)
    if not by_name and is_result(value, path.name):
        return None
    keys = {column_name(key) for row in _objects(rows) for key in row}
    # An event of a transcript may have a `prompt` too.
    if "session_id" in keys or {"role", "content"} <= keys or {"type", "message"} <= keys:
        return None
    has_checks = any(map(_has_checks, _objects(rows)))
    if by_name == "skill-creator":
        has_checks |= any(map(_asks_for_more, _objects(rows)))
    values = {column_name(str(row.get(key))) for row in _objects(rows) for key in _GENERIC_VERDICTS}
    are_verdicts = values & {"trigger", "should_trigger", "should_activate"} or (
        by_name == "triggers" and "true" in values
    )
    generic = () if are_verdicts else _GENERIC_VERDICTS
    if is_trigger_header(keys - {*generic}) and not has_checks:
        return "triggers"
    if has_checks or keys & {"prompt", "question", "task"}:
        return "skill-creator"
    # With no case to go by, a document is a suite only if it has nothing else. A record of a run has much else.
    is_bare = bool(at) and value.keys() <= {*_LIST_KEYS, *NOTE_KEYS}
    if rows == [] and (is_bare or name_of(path.parent) == EVALS):
        return by_name or "skill-creator"
    if "query" in keys:
        return "triggers" if by_name or _lacks_only_verdicts(path, keys) else None
    has_named_cases = isinstance(rows, dict) and holds_cases([*rows.values()])
    return by_name or ("skill-creator" if at == ("evals",) and (is_bare or keys or has_named_cases) else None)


def _lacks_only_verdicts(path: Path, keys: set[str]) -> bool:
    """Whether queries with no verdict are a trigger set with a slip in it. Other runners have queries too."""
    others = {key for key in keys - {"query", "id"} if key not in NOTE_KEYS and role_of(key) != "label"}
    return "trigger" in path.name.lower() or not others or any(map(_is_near_a_verdict, others))


def _is_near_a_verdict(key: str) -> bool:
    return not role_of(key) and bool(closest(key, ("should_trigger", "verdict", *_GENERIC_VERDICTS)))


def _looks_like_a_case(path: Path, text: str) -> bool:
    has_keys = (any(f'"{key}":' in text for key in keys) for keys in (PROMPT_KEYS, EXPECTATION_KEYS))
    return path.name in CASE_FILE_NAMES or all(has_keys)


def _is_skillwalker(value: dict[str, Any]) -> bool:
    tests = _objects(value.get("tests"))
    return {"plugins", "tests"} <= value.keys() or any("promptFile" in test or "expect" in test for test in tests)


def _objects(rows: object) -> list[dict[str, Any]]:
    return [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []


def _format_by_name(path: Path) -> Format | None:
    name = path.name.lower()
    return "triggers" if re.fullmatch(r"(triggers?([-_]evals?)?|eval_queries)\.\w+", name) else _USUAL_NAMES.get(name)


def query_lists(value: Any) -> list[QueryList]:
    """The positive and negative lists of a JSON document: at its top level, or under each skill's name."""
    if not isinstance(value, dict):
        return []
    if _has_both(lists := _lists_in_group((), value, None)):
        return lists
    at, groups = (("skills",), value["skills"]) if isinstance(value.get("skills"), dict) else ((), value)
    is_for_one_skill = not at and any(isinstance(value.get(key), str) for key in ("skill", "skill_name"))
    skills = {key: None if is_for_one_skill or key in _TRIGGER_KEYS else key for key in groups}
    lists = [each for key, group in groups.items() for each in _lists_in_group((*at, key), group, skills[key])]
    # A `train` key means that the groups are a train/test split, not skills.
    return lists if _has_both(lists) and "train" not in groups else []


def _lists_in_group(at: Keys, group: Any, skill: str | None) -> list[QueryList]:
    return [
        QueryList((*at, key), rows, names is _POSITIVES, skill)
        for key, rows in (group.items() if isinstance(group, dict) else ())
        for names in (_POSITIVES, _NEGATIVES)
        if isinstance(rows, list) and names.fullmatch(column_name(key))
    ]


def _has_both(lists: list[QueryList]) -> bool:
    return {each.should_trigger for each in lists} == {True, False}
