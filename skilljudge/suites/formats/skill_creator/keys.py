"""The keys of an evals.json that are read, and those that are known to be labels."""

from collections.abc import Collection, Iterator

from skilljudge.suites.formats.entries import Node
from skilljudge.suites.formats.known_keys import NOTE_KEYS, reverses
from skilljudge.suites.formats.recognition import EXPECTATION_KEYS, MORE_CHECK_KEYS, PROMPT_KEYS, REFERENCE_KEYS

NAME_KEYS = ("name", "eval_name")
_SPARE_PROMPT_KEYS = ("input", "user_prompt", "user_input", "user_message", "request")
CONVERSATION_KEYS = ("turns", "messages", "conversation", "prompts", "input")
FILE_KEYS = ("files", "input_files")
FORBIDDEN_KEY = "anti_assertions"
SKILL_KEYS = ("expected_skill", "expected_skills")
CHECK_KEYS = (*EXPECTATION_KEYS, *MORE_CHECK_KEYS)
GRADED_KEYS = (*EXPECTATION_KEYS, *REFERENCE_KEYS, *SKILL_KEYS, FORBIDDEN_KEY, "should_trigger")
CASE_KEYS = (*GRADED_KEYS, *CHECK_KEYS, *PROMPT_KEYS, *NAME_KEYS, *FILE_KEYS, *NOTE_KEYS)

SENTENCE_KEYS = ("text", "description", "assertion", "expectation", "criterion", "check", "desc", "statement")
TYPE_KEYS = ("type", "kind", "check", "operator", "op", "match_type")
# A case needs all of its checks to pass, so their weights change nothing.
CHECK_LABELS = (*NOTE_KEYS, "weight", "points", "required", "critical", "passed", "evidence")


def prompt_of(entry: Node) -> Node:
    """Where a case has its prompt, or should have. The spare keys mean other things beside a `prompt`."""
    usual = (entry[key] for key in PROMPT_KEYS if entry[key].value is not None)
    spare = (entry[key] for key in _SPARE_PROMPT_KEYS if isinstance(entry[key].value, str))
    return next(usual, None) or next(spare, entry["prompt"])


def other_keys(node: Node, known: Collection[str]) -> Iterator[Node]:
    """The object's values under any other key, except for comments and empty values."""
    for key, value in node.value.items() if isinstance(node.value, dict) else ():
        if key not in known and not key.startswith(("_", "$", "//")) and value not in (None, "", [], {}):
            yield node[key]


def metadata_of(holder: Node) -> Iterator[Node]:
    return (node for key in ("meta", "metadata") for node in other_keys(holder[key], ()))


def reversals_in_metadata(holder: Node) -> list[tuple[str, Node]]:
    return [as_a_reversal(node) for node in metadata_of(holder) if reverses(node.key, node.value)]


def as_a_reversal(node: Node) -> tuple[str, Node]:
    return f"`{node.key}`, which may reverse the checks", node


def is_one_word(value: object) -> bool:
    """Whether it is a name or a token. Text in a script that has no spaces may be a whole sentence."""
    return isinstance(value, str) and len(value.split()) == 1 and value.isascii()


def type_nodes(item: Node) -> list[Node]:
    """Where a check names its type. `check` may hold a sentence instead."""
    nodes = [item[key] for key in TYPE_KEYS if item[key].value not in (None, "")]
    says_more = any(other_keys(item, (*TYPE_KEYS, *set(CHECK_LABELS) - {"description"})))
    return [node for node in nodes if node.key != "check" or (is_one_word(node.value) and says_more)]
