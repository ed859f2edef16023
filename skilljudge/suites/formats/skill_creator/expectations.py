"""Sorting the items of a list of expectations into sentences, graders, and checks that are not read."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from skilljudge.graders.base import Grader
from skilljudge.graders.judged.whole_run import FORBIDDEN
from skilljudge.parsing.validation import shown
from skilljudge.suites.formats.entries import Node
from skilljudge.suites.formats.known_keys import role_of
from skilljudge.suites.formats.native.graders import LocatedGrader
from skilljudge.suites.formats.recognition import MORE_CHECK_KEYS
from skilljudge.suites.formats.skill_creator.keys import (
    CHECK_LABELS,
    FORBIDDEN_KEY,
    SENTENCE_KEYS,
    is_one_word,
    other_keys,
    reversals_in_metadata,
    type_nodes,
)
from skilljudge.suites.formats.skill_creator.typed_checks import (
    PATH_KEYS,
    VALUE_KEYS,
    NotUnderstood,
    keyed_graders,
    parse_operator,
    typed_graders,
)

MAX_FIELD_CHARACTERS = 4_000
FIELDS_AT_END = re.compile(r" \[fields: \{.*\}\]$", re.DOTALL)

_PROGRAM_KEYS = ("command", "cmd", "script", "code")
_JUDGED_TYPES = re.compile(
    r"semantic|qualitative|quality|llm(?:.?(?:judge|rubric|eval|graded))?|judge|rubric|model(?:.?graded)?|manual|human"
    r"|bool(?:ean)?|binary|behaviou?r(?:al)?|content|structur(?:e|al)|format|style|tone|output|outcome|process|text"
    r"|custom|functional|correctness|accuracy|completeness|subjective|objective|positive|presence|must|required",
    re.IGNORECASE,
)
"""Types that are known to add nothing to a sentence. The judge is shown any other."""


class Sentence(NamedTuple):
    """A criterion, and the item that it is written in."""

    text: str
    node: Node
    has_fields: bool = False


@dataclass
class Expectations:
    """What some lists of expectations hold."""

    wanted: list[Sentence] = field(default_factory=list)
    forbidden: list[Sentence] = field(default_factory=list)
    graders: list[LocatedGrader] = field(default_factory=list)
    unread: list[tuple[str, Node]] = field(default_factory=list)
    """What is not read, as the object of "does not read", and where."""

    def add_list(self, listed: Node, defined: Mapping[str, Node] | None = None) -> None:
        """An item may be the id of one of the `defined` checks. Some files have an object of named checks instead."""
        is_forbidden = listed.key == FORBIDDEN_KEY
        if not isinstance(listed.value, dict) or _is_one_check(listed):
            for item in listed.items():
                self.add((defined or {}).get(item.value, item) if isinstance(item.value, str) else item, is_forbidden)
            return
        for group in other_keys(listed, ()):
            if parse_operator(group.key) and not is_forbidden:
                self.add_keyed(group)
            else:
                for item in group.items():
                    self.add(item, is_forbidden, group.key)

    def add(self, item: Node, is_forbidden: bool = False, group: str | None = None) -> None:
        self.unread += reversals_in_metadata(item)
        # Checks whose keys are their types stand beside the sentence, or in an object under `check`.
        keyed = [*other_keys(item, (*CHECK_LABELS, *SENTENCE_KEYS)), *other_keys(item["check"], ())]
        is_keyed = keyed and not type_nodes(item) and all(parse_operator(node.key) for node in keyed)
        if not (is_keyed or _has_value(item)):
            self._add_sentence(item, is_forbidden, group)
        elif is_forbidden or group:
            self.unread.append((f"a check with a value under `{group or item.key}`", item))
        elif is_keyed:
            for node in keyed:
                self.add_keyed(node)
        else:
            self._add_graders(typed_graders, item)

    def add_keyed(self, node: Node) -> None:
        self._add_graders(keyed_graders, node)

    def _add_graders(self, read: Callable[[Node], list[Grader]], node: Node) -> None:
        try:
            self.graders += [LocatedGrader(grader, node.place) for grader in read(node)]
        except NotUnderstood as error:
            self.unread.append((str(error), node))

    def _add_sentence(self, item: Node, is_forbidden: bool, group: str | None) -> None:
        keys = sentence_keys(item)
        parts = [item[key].value for key in keys] if isinstance(item.value, dict) else [item.value]
        types = type_nodes(item)
        is_a_pattern = any((op := parse_operator(node.value)) and op.test == "regex" for node in types)
        if not parts or not all(isinstance(part, str) and part.strip() for part in parts):
            kind = f"a check of the type `{types[0].value}`" if types else f"{shown(item.value)} as a check"
            self.unread.append((f"{kind}, which has no sentence", item))
            return
        # Under a key such as `rubric` or `graders`, one word names a file or a grader that is kept elsewhere.
        may_be_a_name = item.key in MORE_CHECK_KEYS or role_of(item.key) == "sentences"
        if (is_a_pattern or group or may_be_a_name) and all(map(is_one_word, parts)):
            self.unread.append((f"{shown(parts[0])} as a check, which is not a sentence", item))
            return
        known: tuple[str, ...] = (*CHECK_LABELS, *SENTENCE_KEYS, *keys, *(node.key for node in types))
        known += ("expected",) if item["expected"].value is True else ()
        beside = [*(node for node in types if not _JUDGED_TYPES.fullmatch(str(node.value))), *other_keys(item, known)]
        fields = as_json(beside, **({"listed_under": group} if group else {}))
        if len(fields) > MAX_FIELD_CHARACTERS:
            self.unread.append((f"more than {MAX_FIELD_CHARACTERS:,} characters of fields beside a sentence", item))
            return
        # A label and a negation look alike (`"discriminating": true`, `"negate": true`), so the judge sees both.
        has_fields = bool(beside or group)
        text = " ".join(dict.fromkeys(parts)) + (f" [fields: {fields}]" if has_fields else "")
        if is_forbidden:
            self.forbidden.append(Sentence(f"{FORBIDDEN} {text}", item, has_fields))
        else:
            self.wanted.append(Sentence(text, item, has_fields))


def sentence_keys(item: Node) -> list[str]:
    """The keys under which an object has its sentence."""
    types = type_nodes(item)
    is_judged = types and all(_JUDGED_TYPES.fullmatch(str(node.value)) for node in types)
    keys = [key for key in SENTENCE_KEYS if key not in (node.key for node in types)]
    written = [key for key in keys if item[key].value is not None and str(item[key].value).strip()]
    # Some put the sentence where a typed check has its value, or have only a name that is one.
    spare = ("value", "criteria", "rubric", "prompt") if is_judged else () if types else ("name",)
    return written or [k for k in spare if isinstance(item[k].value, str) and not is_one_word(item[k].value)][:1]


def as_json(nodes: Iterable[Node], **more: str) -> str:
    return json.dumps(more | {node.key: node.value for node in nodes}, ensure_ascii=False)


def _has_value(item: Node) -> bool:
    """Whether the object gives something to search for or to run. A boolean is only a field of its sentence."""
    is_typed = any(parse_operator(node.value) for node in type_nodes(item))
    exact = (*VALUE_KEYS, *PATH_KEYS) if is_typed else ("value", "values", "pattern", "patterns", "regex")
    keys = {*exact, *_PROGRAM_KEYS} - {*sentence_keys(item)}
    return any(not isinstance(item[key].value, bool | None) for key in keys)


def _is_one_check(node: Node) -> bool:
    return bool(type_nodes(node)) or any(key in node.value for key in SENTENCE_KEYS)
