"""The keys of an evals.json, and which of the unknown ones may bear on grading."""

import re
from collections.abc import Collection, Iterator

from skilljudge.reading.findings import Findings
from skilljudge.reading.validation import closest
from skilljudge.suites.entries import Node
from skilljudge.suites.recognition import EXPECTATION_KEYS, PROMPT_KEYS, REFERENCE_KEYS

NAME_KEYS = ("name", "eval_name")
FILE_KEYS = ("files", "input_files")
SKILL_KEYS = ("expected_skill", "expected_skills")
SENTENCE_KEYS = ("text", "description", "assertion", "expectation", "criterion", "check")

_GRADED = (*EXPECTATION_KEYS, *REFERENCE_KEYS, *SKILL_KEYS, "anti_assertions", "should_trigger")
_FOR_PEOPLE = (
    *("id", "name", "title", "description", "category", "categories", "tags", "labels", "trap", "type", "kind"),
    *("note", "notes", "comment", "comments", "why", "reason", "rationale", "difficulty", "priority", "severity"),
    *("author", "version", "source", "meta", "metadata", "skill", "skill_name", "skills", "eval_id"),
)
_IN_A_CASE = (*_GRADED, *PROMPT_KEYS, *NAME_KEYS, *FILE_KEYS, *_FOR_PEOPLE)
# A rubric of expectations needs all of them to pass, so their weights change nothing.
_IN_AN_EXPECTATION = (*SENTENCE_KEYS, *_FOR_PEOPLE, "weight", "required", "critical", "passed", "evidence")
_SOUNDS_GRADED = re.compile(
    "expect|assert|check|criteri|rubric|grad(?:e|ing)|must|should|forbid|requir|verif|valid|pass|fail|success"
    "|threshold|scor|contain|match|judge|answer|output|truth|golden|ideal|avoid|never|^m(?:ax|in)|budget|^cases$|^evals$",
    re.IGNORECASE,
)
_MECHANICAL = re.compile(
    r"regex|pattern|contain|equal|exact|match|(?<![a-z])script|command|(?<![a-z])(?:not?(?![a-z])|neg|anti)|absen|forbid"
)


def unsupported_in_file(root: Node, list_key: str) -> Iterator[Node]:
    """Keys beside the list that seem to say how every case is graded."""
    for node in _unknown(root, (list_key, *_FOR_PEOPLE)):
        if _SOUNDS_GRADED.search(node.key):
            yield node


def unsupported_in_case(entry: Node, findings: Findings) -> Iterator[Node]:
    """Only a plain value under a harmless name is taken for a note."""
    for node in _unknown(entry, _IN_A_CASE):
        if isinstance(node.value, list | dict) or _SOUNDS_GRADED.search(node.key) or closest(node.key, _GRADED):
            yield node
        else:
            findings.warnings.append(node.problem(f"`{node.key}` is ignored.", "Start a comment's key with `_`."))


def is_a_plain_sentence(item: Node) -> bool:
    """Whether an expectation that is an object asks for no more than its sentence says."""
    kinds = f"{item['type'].value} {item['kind'].value}".lower()
    return not _MECHANICAL.search(kinds) and not any(_unknown(item, _IN_AN_EXPECTATION))


def _unknown(node: Node, known: Collection[str]) -> Iterator[Node]:
    for key, value in node.value.items() if isinstance(node.value, dict) else ():
        if key not in known and not key.startswith(("_", "$", "//")) and value not in (None, "", [], {}):
            yield node[key]
