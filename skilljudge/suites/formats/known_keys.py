"""What the keys that people add to a case or a query are known to be."""

import functools
import re
import unicodedata
from typing import Literal

from skilljudge.parsing.validation import closest

Role = Literal["label", "setting", "sentences", "forbidden", "terms", "check"]
LIST_ROLES = ("sentences", "forbidden", "terms")

NOTE_KEYS = (
    *("id", "name", "title", "description", "category", "categories", "tags", "labels", "trap", "type", "kind"),
    *("note", "notes", "comment", "comments", "why", "reason", "rationale", "difficulty", "priority", "severity"),
    *("author", "version", "source", "meta", "metadata", "skill", "skill_name", "skills", "eval_id"),
)
"""Labels that may also stand beside a sentence or a typed check."""
_KEYS: dict[Role, str] = {
    # These describe a case or a file, and ask nothing of the work.
    "label": """
        about added agent_name area attack_type backlink case_id case_type cluster complexity component component_type
        created created_at date domain eval_name eval_type failure_mode generated grader_type group groups issue lang
        language level locale native_id pair_id platform points prompt_summary prompt_type public_id purpose query_id
        recorded_output references schema_version section skill_path skill_version slug source_eval_id source_id split
        sub_documents subtopic suite summary test_type tier timestamp topic updated updated_at variant weight
    """,
    # These tell another runner how to stage or score a case. They ask nothing of the work, but may have shaped it.
    "setting": """
        baseline context conventions cwd env evaluation_method evaluation_modes fixture fixture_dir fixture_ref
        fixture_repo fixtures live_only max_tokens mode model pass_threshold placeholders preamble prep prepare_patch
        pressures provider repo requires_e2e runs scaffold scenario scoring setup state_fixture teardown temperature
        threshold timeout timeout_ms timeout_seconds top_k trials
    """,
    # Lists of sentences that must hold.
    "sentences": """
        acceptance_criteria expected_outcomes grading_criteria llm_assertions manual_checks pass_criteria
        quality_checks quality_criteria
    """,
    # Lists of what must not happen or be said.
    "forbidden": """
        anti_expectations anti_patterns assert_not fail_if forbid forbidden forbidden_behavior forbidden_behaviors
        must_not must_not_include must_not_mention negative_assertions should_not_include should_not_mention veto
    """,
    # Lists of terms or phrases that the work must have.
    "terms": "expect must must_include must_mention required should_include should_mention",
    # These ask something of the work, in a form that only a judge can apply.
    "check": """
        acceptance answer assert avoid budget check decision expected expects fallback_acceptable golden ideal
        max_tool_calls max_words min_words never outcome output require requires should skills_expected_to_activate
        validation verify
    """,
}
_REVERSING_KEYS = {
    "positive": "polarity",
    "true yes 1": "should_pass must_pass expect_pass expected_pass expected_to_pass",
    "false no 0": """
        should_fail must_fail expect_fail expect_failure expected_failure expected_to_fail xfail
        negate negated negative is_negative invert inverted
    """,
}
"""Keys that may turn a case's verdict round, after the values at which they do not."""
_MAX_WORDS_IN_A_LABEL = 3


def _squashed(key: str) -> str:
    """`shouldPass`, `should-pass` and `Should pass` are one key."""
    return re.sub(r"[ _-]", "", key.lower())


_ROLES = {_squashed(key): role for role, keys in _KEYS.items() for key in keys.split()}
_NEUTRAL_VALUES = {_squashed(key): values.split() for values, keys in _REVERSING_KEYS.items() for key in keys.split()}
_CHECK_KEYS = [key for role in _KEYS if role not in ("label", "setting") for key in _KEYS[role].split()]
_SHORTEST_TO_MISSPELL = 8
"""A shorter key is near to too many other words: `never` to `server`, `must` to `rust`."""


def role_of(key: str) -> Role | None:
    return _ROLES.get(_squashed(key))


def is_a_few_words(value: object) -> bool:
    if not isinstance(value, str):
        return False
    # Chinese and Japanese have no spaces, and about two characters to a word.
    wide = sum(unicodedata.east_asian_width(letter) == "W" for letter in value)
    return max(len(value.split()), wide // 2) <= _MAX_WORDS_IN_A_LABEL


def reverses(key: str, value: object) -> bool | None:
    """Whether the value may turn a verdict round. None unless the key is one that can, and the value is a switch."""
    neutral = _NEUTRAL_VALUES.get(_squashed(key))
    if neutral is None or not (isinstance(value, int) or is_a_few_words(value)):
        return None
    return str(value).strip().lower() not in neutral


@functools.lru_cache(maxsize=1024)
def is_check_key(key: str, read: tuple[str, ...] = ()) -> bool:
    """Whether the key is a check's, is built on one as `expected_tool` is, or is a slip for one.

    This only ever keeps a key from being ignored. `read` are the reader's own.
    """
    if role := role_of(key):
        return role not in ("label", "setting")
    parts = re.split(r"[ _-]+|(?<=[a-z])(?=[A-Z])", key)
    if {parts[0].lower(), parts[-1].lower()} & {*_CHECK_KEYS, *read}:
        return True
    # A slip seldom changes the first letter, and without this `holdout` is near to `should_not`.
    alike = [k for k in (*read, *_CHECK_KEYS) if len(k) >= _SHORTEST_TO_MISSPELL and k[0] == key[:1].lower()]
    return key in read or bool(closest(key, alike))
