"""The keys of a case or a file that the format does not have: labels, fields for the judge, or checks not read."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from skilljudge.parsing.load_log import LoadLog
from skilljudge.suites.formats.entries import Node
from skilljudge.suites.formats.known_keys import LIST_ROLES, is_a_few_words, is_check_key, reverses, role_of
from skilljudge.suites.formats.skill_creator.expectations import MAX_FIELD_CHARACTERS, Expectations, as_json
from skilljudge.suites.formats.skill_creator.keys import CHECK_KEYS, GRADED_KEYS, as_a_reversal, metadata_of, other_keys
from skilljudge.suites.formats.skill_creator.typed_checks import parse_operator
from skilljudge.wording import list_names


@dataclass
class UnknownKeys:
    """The first use in a file of each key that is not read, so that the user is told once."""

    ignored: dict[str, Node] = field(default_factory=dict)
    judged: dict[str, Node] = field(default_factory=dict)

    def warn(self, log: LoadLog) -> None:
        if self.ignored:
            message = f"{_names(self.ignored)} {'is' if len(self.ignored) == 1 else 'are'} ignored."
            fix = "Write a check as a sentence under `expectations`. Start a comment's key with `_`."
            log.warnings.append(next(iter(self.ignored.values())).problem(message, fix))
        if self.judged:
            message = f"skilljudge does not read {_names(self.judged)}, so the judge is asked whether the work agrees."
            log.warnings.append(next(iter(self.judged.values())).problem(message, "Start a comment's key with `_`."))


def _names(keys: Iterable[str]) -> str:
    return list_names([f"`{key}`" for key in keys], 20)


def is_named_as_a_check(node: Node) -> bool:
    return bool(parse_operator(node.key)) or is_check_key(node.key, (*GRADED_KEYS, *CHECK_KEYS))


def is_passed_over(node: Node, found: Expectations, unknown: UnknownKeys) -> bool:
    """Deal with a label, a setting or a switch, none of which the judge is shown. False for any other key."""
    if (reversal := reverses(node.key, node.value)) is not None:
        found.unread += [as_a_reversal(node)] if reversal else []
        return True
    if groups_checks(node):
        return False
    if role_of(node.key) == "setting" and not _holds_records(node.value):
        unknown.ignored.setdefault(node.key, node)
        return True
    return role_of(node.key) == "label"


def groups_checks(node: Node) -> bool:
    """Checks may be grouped under any key."""
    inner = other_keys(node, ())
    return any(each.key in (*GRADED_KEYS, *CHECK_KEYS) or _lists_checks(each) for each in inner)


def checks_in_metadata(holder: Node) -> list[Node]:
    return [node for node in metadata_of(holder) if _lists_checks(node)]


def _lists_checks(node: Node) -> bool:
    is_known = node.key in (*GRADED_KEYS, *CHECK_KEYS) or role_of(node.key) in LIST_ROLES or parse_operator(node.key)
    return bool(is_known) and isinstance(node.value, list)


def has_a_labels_shape(node: Node) -> bool:
    """A few words cannot state a check by themselves. A flag, a number, a list or a sentence can."""
    return is_a_few_words(node.value) and node.value.strip().lower() not in ("true", "false")


def fields_for_judge(nodes: Iterable[Node], found: Expectations) -> list[Node]:
    """The values that a judge can read as they stand. The rest go into `found`, as graders or as not read."""
    fields = []
    for node in nodes:
        operator = parse_operator(node.key)
        # `includes` lists topics as often as exact text.
        if operator and "include" not in node.key.lower():
            found.add_keyed(node)
        elif _holds_records(node.value) or len(as_json([node])) > MAX_FIELD_CHARACTERS:
            found.unread.append((f"`{node.key}`", node))
        else:
            fields.append(node)
    return fields


def _holds_records(value: Any, depth: int = 0) -> bool:
    """A list of objects is another harness's steps, turns or graders, which only that harness can carry out."""
    if isinstance(value, list):
        return any(isinstance(each, dict | list) for each in value)
    return isinstance(value, dict) and (depth > 2 or any(_holds_records(each, depth + 1) for each in value.values()))
