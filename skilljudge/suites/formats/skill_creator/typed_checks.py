"""Checks that give a type and a value, such as `{"type": "contains", "value": "Ada"}`, as graders."""

import re
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from skilljudge.errors import GradingError
from skilljudge.graders.base import Grader
from skilljudge.graders.deterministic.file_exists import FileExists
from skilljudge.graders.deterministic.regex import Regex
from skilljudge.graders.deterministic.tool_used import ToolUsed
from skilljudge.graders.targets.evidence import File, Glob
from skilljudge.js import Dialect, compile_pattern
from skilljudge.models import without_surrogates
from skilljudge.suites.case import stays_inside
from skilljudge.suites.formats.entries import Node
from skilljudge.suites.formats.skill_creator.keys import (
    CHECK_LABELS,
    SENTENCE_KEYS,
    is_one_word,
    other_keys,
    type_nodes,
)
from skilljudge.suites.names import slug

VALUE_KEYS = ("value", "values", "pattern", "patterns", "regex", "substring", "expected", "terms", "keywords", "tool")
PATH_KEYS = ("path", "file")

# The whole name must match, so that no part of it, such as a negation, is dropped.
_TYPE_NAME = re.compile(
    r"(?:(?:output|response|reply|text|content)_|(?P<file>file_))?(?:must_|should_|does_)?(?P<negated>not_|no_)?"
    r"(?:(?P<regex>regexp?(?:_match(?:es)?)?|match(?:es)?_(?:regex|pattern)|matches|pattern)(?:_(?P<patterns>any|all))?"
    r"|(?P<any_case>i)?(?P<contains>contains?|includes?|substring)(?:_(?P<quantifier>any|all))?(?:_text|_string)?"
    r"|(?P<equals>equals?|exact(?:_match)?)|(?P<starts>starts_?with)|(?P<ends>ends_?with)|(?P<exists>exists?)"
    r"|(?P<tool>tool_(?:used?|call(?:ed)?)))"
)
_SYNONYMS = {
    **dict.fromkeys(
        ["regex_not", "regex_not_match", "regex_absent", "absent_regex", "no_match", "not_match"], "not_regex"
    ),
    **dict.fromkeys(["absence", "absent", "excludes", "contains_none"], "not_contains"),
    **dict.fromkeys(["file_absent", "not_file_exists"], "file_not_exists"),
    **dict.fromkeys(["tool_not_used", "tool_not_called"], "no_tool_use"),
    **dict.fromkeys(["file_created", "files_exist"], "file_exists"),
}
_TEMPLATES = {"contains": "{}", "equals": r"^\s*(?:{})\s*$", "starts": r"^\s*(?:{})", "ends": r"(?:{})\s*$"}
_A_RECORDED_TOOL = re.compile(r"(?!Task$)[A-Z]\w+|mcp__[\w-]+__[\w-]+")
"""No call has the name `Task`, which is recorded as `Agent`, or that of a whole server."""
_REPLY_NAMES = ("output", "response", "reply", "final_message")
_CASE_OPTIONS = {"case_sensitive": False, "caseSensitive": False, "ignore_case": True, "case_insensitive": True}
"""Each option's value when it asks for letter case to be ignored."""
_OPTIONS = (*_CASE_OPTIONS, "flags", "negate", "target")


class NotUnderstood(Exception):
    """Some part of a check is not read. The message names it."""


class Operator(NamedTuple):
    """What the name of a type asks for."""

    test: str
    """`regex`, `exists`, `tool`, or a key of `_TEMPLATES`."""
    negated: bool
    quantifier: str | None
    on_file: bool
    any_case: bool


def parse_operator(name: object) -> Operator | None:
    """None unless the whole name is understood."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", str(name).strip()).lower()
    if not (found := _TYPE_NAME.fullmatch(_SYNONYMS.get(words, words))) or (found["exists"] and not found["file"]):
        return None
    test = next(test for test in ("regex", "exists", "tool", *_TEMPLATES) if found[test])
    quantifier = found["quantifier"] or found["patterns"]
    return Operator(test, bool(found["negated"]), quantifier, bool(found["file"]), bool(found["any_case"]))


def typed_graders(item: Node) -> list[Grader]:
    """The graders of a check that has a value. Raises NotUnderstood unless every key of it is."""
    types = type_nodes(item)
    named = [node for node in types if parse_operator(node.value)]
    if not named:
        raise NotUnderstood(f"a check of the type `{types[0].value}`" if types else "a check with a value and no type")
    values = [item[key] for key in VALUE_KEYS if item[key].value is not None]
    read = (named[0].key, *(node.key for node in values[:1]), *PATH_KEYS, *_OPTIONS)
    # `source` may say where a check comes from, or which text it searches.
    labels = {*CHECK_LABELS, *SENTENCE_KEYS} - {"source", *(node.key for node in types)}
    if extra := next(other_keys(item, (*read, *labels)), None):
        raise NotUnderstood(f"`{extra.key}` in a `{named[0].value}` check")
    fields = {"name": slug(next((item[k].value for k in ("name", "id") if is_one_word(item[k].value)), named[0].value))}
    return _graders(named[0].value, values[0].value if values else None, item.value, fields)


def keyed_graders(node: Node) -> list[Grader]:
    """The graders of a check whose key is its type, as in `"must_contain": ["Ada"]`. Raises NotUnderstood."""
    return _graders(node.key, node.value, {}, {"name": slug(node.key)})


def _graders(name: str, value: Any, options: dict[str, Any], fields: dict[str, Any]) -> list[Grader]:
    operator = parse_operator(name)
    assert operator
    negate = options.get("negate", False)
    # Two negations may cancel out or only repeat each other, and "not all" may mean "none".
    if not isinstance(negate, bool) or (negate and operator.negated):
        raise NotUnderstood(f"`negate` in a `{name}` check")
    operator = operator._replace(negated=operator.negated or negate)
    if operator.negated and operator.quantifier == "all":
        raise NotUnderstood(f"a negated `{name}` check")
    paths = [options[key] for key in PATH_KEYS if options.get(key) is not None]
    if options.get("target") is not None and (paths or operator.on_file or options["target"] not in _REPLY_NAMES):
        raise NotUnderstood(f"`target` in a `{name}` check")
    if operator.test == "tool":
        tools = _texts(name, value)
        if paths or operator.on_file or not all(map(_A_RECORDED_TOOL.fullmatch, tools)):
            raise NotUnderstood(f"a `{name}` check whose value is not a tool's name as Claude Code records it")
        fields = fields | ({"min": 0, "max": 0} if operator.negated else {})
        return [ToolUsed(tool=tool, **fields) for tool in tools]
    if operator.test == "exists":
        if paths and value not in (None, True):
            raise NotUnderstood(f"both a path and a value in a `{name}` check")
        given = [_path(name, path) for path in paths or _texts(name, value)]
        if operator.negated:
            given += [f"{path}/**" for path in given if _may_be_a_folder(path)]
        return [FileExists(path=path, exists=not operator.negated, **fields) for path in given]
    if len(paths) > 1 or (operator.on_file and not paths):
        raise NotUnderstood(f"a `{name}` check that does not name one file")
    if paths:
        path = _path(name, paths[0])
        fields = {**fields, "target": Glob(path=path) if "*" in path else File(path=path)}
    flags, match = _flags(name, operator, options), "not_contains" if operator.negated else "contains"
    return [
        Regex(pattern=pattern, flags=flags, match=match, dialect=dialect, **fields)
        for pattern, dialect in _patterns(operator, _texts(name, value), flags)
    ]


def or_its_folder(grader: Grader) -> Grader:
    """A check that a file was made, which a folder of that name passes too."""
    if not (isinstance(grader, FileExists) and grader.exists and _may_be_a_folder(grader.path)):
        return grader
    pattern = f"^{re.escape(grader.path)}(?:/|$)"
    return Regex(name=grader.name, target="files", pattern=pattern, flags="m", dialect="python")


def _may_be_a_folder(path: str) -> bool:
    """`FileExists` sees only files, and a name with no extension may be a folder's."""
    return not set("*?") & set(path) and not PurePosixPath(path).suffix


def _texts(name: str, value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    if not values or not all(type(each) in (str, int) and each != "" for each in values):
        raise NotUnderstood(f"a `{name}` check whose value is not text")
    return [without_surrogates(str(each)) for each in values]


def _path(name: str, path: Any) -> str:
    if not isinstance(path, str) or not stays_inside(path) or re.search(r"[{}<>$~\\]|\[!?\w-\w|/$|^\s*$", path):
        raise NotUnderstood(f"a `{name}` check whose path is not that of a file in the workspace")
    return without_surrogates(path.removeprefix("./"))


def _flags(name: str, operator: Operator, options: dict[str, Any]) -> str:
    flags = options.get("flags") or ""
    given = {key: options[key] for key in _CASE_OPTIONS if options.get(key) is not None}
    if not isinstance(flags, str) or set(flags) - set("imsg") or not all(type(v) is bool for v in given.values()):
        raise NotUnderstood(f"the options of a `{name}` check")
    # Harnesses differ on letter case, so text is given the stricter reading unless the check says.
    by_default = operator.any_case or (operator.negated and operator.test != "regex")
    any_case = all(value == _CASE_OPTIONS[key] for key, value in given.items()) if given else by_default
    return "".join(sorted({*flags, *("i" if any_case else "")} - {"g"}))


def _patterns(operator: Operator, texts: list[str], flags: str) -> list[tuple[str, Dialect]]:
    if operator.test == "regex":
        # A path may look like this too. Taking it for one is a risk only where the pattern must not match.
        between_slashes = r"/.+/[imsgu]*" if operator.negated else r"/.+/(?:[gm]?i|i[gms])"
        if any(re.fullmatch(between_slashes, text) for text in texts):
            raise NotUnderstood("a pattern between slashes")
        texts = [_any_of(texts)] if operator.quantifier == "any" and not operator.negated and texts[1:] else texts
        return [(text, _dialect(text, flags)) for text in texts]
    literals = [re.sub(r"^/|[\\^$.*+?()[\]{}|]", r"\\\g<0>", text) for text in texts]
    groups = ["|".join(literals)] if operator.negated or operator.quantifier == "any" else literals
    return [(_TEMPLATES[operator.test].format(group), "javascript") for group in groups]


def _any_of(patterns: list[str]) -> str:
    """One pattern that matches where any does. Leading flags, as in `(?i)a`, are kept to their own part."""
    if any(re.search(r"\\[1-9]|\(\?P?<\w|\(\?\(", pattern) for pattern in patterns):
        raise NotUnderstood("a choice of patterns that name or refer to their groups")
    parts = (re.fullmatch(r"(?:\(\?([ims]+)\))?(.*)", pattern, re.DOTALL) for pattern in patterns)
    return "|".join(f"(?{part[1] or ''}:{part[2]})" for part in parts if part)


def _dialect(pattern: str, flags: str) -> Dialect:
    """The scripts that run these files are mostly in Python."""
    try:
        compile_pattern(pattern, flags, "python")
    except GradingError:
        return "javascript"
    return "python"
