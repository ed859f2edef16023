"""Naming the files of other harnesses, which are known and not read."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from skilljudge.errors import LoadError, Problem
from skilljudge.files import read_text
from skilljudge.parsing.disk import is_file
from skilljudge.parsing.yaml_text import parse_yaml
from skilljudge.suites.formats.markdown_queries import mentions_both_headings
from skilljudge.suites.names import CASE_FILES

YAML = (".yaml", ".yml")
_WHAT_IS_READ = "Give a folder of cases, an evals.json, a tests.json or a trigger set."

_Document = dict[str, Any]
_MAX_BYTES = 5_000_000
_RESULT_FILES = ("benchmark.json", "grading.json", "results.json")
_RESULT_KEYS = {"pass", "passed", "pass_rate"}
_NAMED_BY_RUN_READERS = {"messages", "results", "runs", "expectations"}
"""A document with one of these keys is a transcript or one of skill-creator's results."""
_PROMPT_KEYS = {"prompt", "question", "task", "query", "input"}
_OTHER_HEADINGS = "a list of queries whose headings are not exactly `Should trigger` and `Should not trigger`"
_RESULTS = "a record of another runner's results"


def _lists(key: str, *inner: str) -> Callable[[_Document], bool]:
    """A test for a list of objects under the key, one of which has all the inner keys."""
    return lambda document: (
        isinstance(rows := document.get(key), list) and any(isinstance(r, dict) and r.keys() >= {*inner} for r in rows)
    )


def _has(*keys: str) -> Callable[[_Document], bool]:
    return lambda document: document.keys() >= {*keys}


_SUITES: dict[str, tuple[Callable[[_Document], bool], ...]] = {
    "a Tessl checklist": (_lists("checklist", "max_score"),),
    "an eval for promptfoo or AgentV": (
        _has("providers", "tests"),
        _has("providers", "prompts"),
        _lists("tests", "vars"),
    ),
}
_YAML_SUITES: dict[str, tuple[Callable[[_Document], bool], ...]] = {
    "a waza eval": (_has("skill", "tasks"), _has("tasks", "graders"), _has("tasks", "metrics")),
    "a waza task": (lambda d: "id" in d and isinstance(d.get("inputs"), dict) and "prompt" in d["inputs"],),
    "an eval for AgentV or a similar harness": (
        _lists("tests", "id", "input"),
        _lists("evalcases"),
        _has("name", "tests"),
        _lists("eval_cases", "input_messages"),
    ),
    "an eval.yaml of .NET's skill-validator": (_lists("scenarios", "prompt"),),
    "a list of evals in YAML": tuple(
        _lists(key, prompt)
        for key in ("evals", "cases", "tests", "test_cases", "scenarios", "stimuli", "tasks")
        for prompt in ("prompt", "query", "input")
    ),
}


def foreign_format(path: Path) -> str | None:
    """What the file is, such as `a Tessl checklist`, if it holds evals that no reader took."""
    suffix = path.suffix.lower()
    if path.name in CASE_FILES or not is_file(path) or path.stat().st_size > _MAX_BYTES:
        return None
    if path.name.lower().startswith("promptfooconfig."):
        return "a promptfoo configuration"
    if suffix not in (".json", ".md", *YAML):
        return None
    try:
        text = read_text(path)
        if suffix == ".md":
            return (
                _OTHER_HEADINGS
                if re.search("trigger|queries", path.name.lower()) and mentions_both_headings(text)
                else None
            )
        value = json.loads(text) if suffix == ".json" else parse_yaml(text, path).value
    except (LoadError, ValueError, RecursionError):
        return "an eval in YAML" if suffix in YAML and re.search(r"(^|\.)evals?$", path.stem.lower()) else None
    if suffix in YAML:
        return foreign_document(value, is_yaml=True)
    return foreign_document(value) or _other_json(value, path.name)


def _other_json(value: Any, file_name: str) -> str | None:
    """What a JSON document that no reader took may be. Transcripts, and files that we wrote, list prompts too."""
    keys = value.keys() if isinstance(value, dict) else set()
    if keys & _NAMED_BY_RUN_READERS or keys >= {"kind", "schema_version"}:
        return None
    rows = _rows(value)
    if rows and is_result(value, file_name):
        return _RESULTS
    is_a_transcript = any(row.keys() & {"role", "session_id", "message", "messages", "reply"} for row in rows)
    has_prompts = any(isinstance(row.get(key), str) for row in rows for key in ("prompt", "query"))
    return "a list of evals for another runner" if has_prompts and not is_a_transcript else None


def is_result(value: Any, file_name: str) -> bool:
    """Whether a JSON document records how cases were graded. A suite may keep its last grades, but has prompts too."""
    rows = _rows(value)
    is_graded = any(each.keys() & _RESULT_KEYS for row in rows for each in (row, *_rows(row)))
    has_prompts = any(each.keys() & _PROMPT_KEYS for each in (*rows, *_objects([value])))
    if file_name.lower() in _RESULT_FILES:
        return not has_prompts or any(row.keys() & _RESULT_KEYS for row in rows)
    return is_graded and not has_prompts


def _rows(value: Any) -> list[_Document]:
    """The objects in a list, or in the lists of an object."""
    return [row for part in (value.values() if isinstance(value, dict) else [value]) for row in _objects(part)]


def _objects(items: Any) -> list[_Document]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def foreign_document(value: Any, *, is_yaml: bool = False) -> str | None:
    document = {"tests": value} if isinstance(value, list) and is_yaml else value
    known = _SUITES | _YAML_SUITES if is_yaml else _SUITES
    names = (name for name, tests in known.items() if any(test(document) for test in tests))
    return next(names, None) if isinstance(document, dict) else None


def foreign_problem(path: Path) -> Problem | None:
    name = foreign_format(path)
    message = f"This is {name}, a format that skilljudge does not read."
    return Problem(str(path), None, message, _WHAT_IS_READ) if name else None


def refuse_foreign(path: Path) -> None:
    """Raises LoadError, which names the format, if the file is another harness's."""
    if problem := foreign_problem(path):
        raise LoadError([problem])
