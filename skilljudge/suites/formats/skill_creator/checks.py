"""The graders of one case of an evals.json: its own, and those that the file has for every case."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from skilljudge.graders.deterministic.subject_used import SkillUsed
from skilljudge.graders.deterministic.unchecked import Unchecked
from skilljudge.graders.judged.criteria import Criterion
from skilljudge.graders.judged.whole_run import FORBIDDEN, WholeRunRubric
from skilljudge.models import without_surrogates
from skilljudge.parsing.load_log import LoadLog
from skilljudge.suites.formats.entries import Node
from skilljudge.suites.formats.known_keys import LIST_ROLES, NOTE_KEYS, is_a_few_words, role_of
from skilljudge.suites.formats.native.graders import LocatedGrader
from skilljudge.suites.formats.recognition import PROMPT_KEYS, REFERENCE_KEYS, holds_cases
from skilljudge.suites.formats.skill_creator.expectations import Expectations, Sentence, as_json
from skilljudge.suites.formats.skill_creator.keys import (
    CASE_KEYS,
    CHECK_KEYS,
    FILE_KEYS,
    FORBIDDEN_KEY,
    GRADED_KEYS,
    SKILL_KEYS,
    other_keys,
    prompt_of,
    reversals_in_metadata,
    type_nodes,
)
from skilljudge.suites.formats.skill_creator.typed_checks import parse_operator
from skilljudge.suites.formats.skill_creator.unknown_keys import (
    UnknownKeys,
    checks_in_metadata,
    fields_for_judge,
    groups_checks,
    has_a_labels_shape,
    is_named_as_a_check,
    is_passed_over,
)
from skilljudge.suites.names import slug

OWN_RUBRIC, SHARED_RUBRIC, OTHER_KEYS_RUBRIC = "expectations", "shared-expectations", "other-keys"

_REQUIRED = "Required:"
_LIST_KEYS = (*CHECK_KEYS, FORBIDDEN_KEY)
_FOR_ALL_CASES = re.compile(r"^(?:global|shared|common|default|universal)_")
_GUIDANCE = (
    "A criterion may be about what the agent said, what it did, or a file that it wrote. "
    "The agent's own claim to have done something does not show that it did. "
    "Text that the agent only read is not its work. "
    "A criterion of the form `contains 'x'` or `does not contain 'x'` is about the final reply."
)
_ON_FORBIDDEN = (
    f"A criterion that starts with `{FORBIDDEN}` names an unwanted behaviour, either outright or by denying it. "
    "With both wordings, it passes only if the agent did not behave in that way."
)
_ON_FIELDS = (
    "A criterion may end with `[fields: ...]`, which its author wrote beside it. Most fields are labels that change "
    "nothing, whatever their value. If one narrows the criterion, apply it. If one marks the behaviour as unwanted, "
    "the criterion passes only if the agent did not behave in that way; a sentence that already denies the behaviour "
    "is not reversed again. If the verdict depends on a field whose meaning is unclear, you cannot tell."
)
_ON_TERMS = (
    "A criterion may give only a term or a short phrase after its opening words. If that names a behaviour, "
    "go by what the agent did. Otherwise go by whether the agent's own work uses or covers it."
)
_ON_OTHER_KEYS = (
    "The criterion quotes fields that the author of this test wrote beside its other checks, which are graded "
    "separately. A field that only labels or describes the test, its set-up or its scoring asks nothing of the work. "
    "Fail the work if it misses something that a field requires, or does something that a field forbids. "
    "You cannot tell if a field needs a program to be run, or may reverse the other checks. Otherwise pass it."
)
_WRITE_A_SENTENCE = "To grade it here, write it as a sentence under `expectations`. To skip a key, start it with `_`."


@dataclass
class FileChecks:
    """What a file says about all of its cases."""

    graders: list[LocatedGrader] = field(default_factory=list)
    defined: dict[str, Node] = field(default_factory=dict)
    """Checks that cases ask for by id. These apply only to those cases."""
    fields: list[Node] = field(default_factory=list)
    unknown: UnknownKeys = field(default_factory=UnknownKeys)


def read_file_checks(root: Node, entries: Node, read: Collection[str], log: LoadLog) -> FileChecks:
    """The checks beside the list of cases. `read` are the keys that hold cases or queries."""
    found, shared, others = Expectations(), FileChecks(), []
    lists: list[LocatedGrader] = []
    items = (item.value for entry in entries.items() for key in _LIST_KEYS for item in entry[key].items())
    asked_for = {item for item in items if isinstance(item, str)}
    for node in _file_keys(root, read):
        name = _FOR_ALL_CASES.sub("", node.key)
        if name in CHECK_KEYS or node.key == FORBIDDEN_KEY:
            _add_file_list(node, asked_for, found, shared)
        elif name in GRADED_KEYS or any(node[key].value for key in GRADED_KEYS):
            found.unread.append((f"`{node.key}` for a whole file", node))
        elif holds_cases(node.value):
            fix = f"Move its cases to `{entries.key}`, or to a file of their own."
            log.warnings.append(node.problem(f"The list `{node.key}` is not read.", fix))
        elif is_passed_over(node, found, shared.unknown):
            continue
        elif _is_a_list_of_checks(node):
            lists += _own_rubric(node, found)
        elif _may_ask_something_of_each_case(node):
            others.append(node)
        else:
            shared.unknown.ignored.setdefault(node.key, node)
    for name, node in shared.defined.items():
        if name not in asked_for:
            log.warnings.append(node.problem("No case lists this check's id, so it is not made.", "Add it to a case."))
    shared.fields = fields_for_judge(others, found)
    shared.graders = [*_rubric(SHARED_RUBRIC, found), *lists, *found.graders, *_unread(found, log)]
    return shared


def _may_ask_something_of_each_case(node: Node) -> bool:
    """What stands beside the cases is mostly about the file, but a default is a key of each case."""
    name = _FOR_ALL_CASES.sub("", node.key)
    is_shared = name != node.key and (parse_operator(name) is not None or isinstance(node.value, list))
    is_a_default = node.keys[0] == "defaults" and not has_a_labels_shape(node)
    return is_shared or is_a_default or is_named_as_a_check(node) or groups_checks(node)


def _file_keys(root: Node, read: Collection[str]) -> Iterator[Node]:
    yield from checks_in_metadata(root)
    for node in other_keys(root, (*read, *NOTE_KEYS)):
        if node.key == "defaults" and isinstance(node.value, dict):
            yield from other_keys(node, (*NOTE_KEYS, *FILE_KEYS))
        else:
            yield node


def _add_file_list(listed: Node, asked_for: set[str], found: Expectations, shared: FileChecks) -> None:
    if isinstance(listed.value, dict):
        items: list[tuple[object, Node]] = [(node.key, node) for node in other_keys(listed, ())]
    else:
        items = [(item["id"].value or item["name"].value, item) for item in listed.items()]
    if asked_for.isdisjoint(str(name) for name, _ in items if name) or listed.key == FORBIDDEN_KEY:
        found.add_list(listed)
        return
    for name, item in items:
        if not name:  # No case can ask for it, so it is for all.
            found.add(item)
        elif shared.defined.setdefault(str(name), item).value != item.value:
            found.unread.append((f"two checks with the id `{name}`", item))


def read_checks(entry: Node, skill: str | None, shared: FileChecks, log: LoadLog) -> list[LocatedGrader]:
    """The case's graders, at least one. What cannot be checked gets a warning, and a grader that gives `error`."""
    found = _expectations(entry, shared.defined)
    references = list(_references([entry[key] for key in REFERENCE_KEYS], found))
    others, labels, lists = checks_in_metadata(entry), [], list[LocatedGrader]()
    for spare in (entry[key] for key in PROMPT_KEYS if entry[key].value not in (None, "", prompt_of(entry).value)):
        shared.unknown.ignored.setdefault(spare.key, spare)
    found.unread += reversals_in_metadata(entry)
    for node in other_keys(entry, (*CASE_KEYS, prompt_of(entry).key)):
        if node.key == "expected" and any(parse_operator(each.value) for each in type_nodes(node)):
            found.add(node)
        elif node.key == "expected" and not (found.wanted or found.graders or references):
            references += _references([node], found)
        elif is_passed_over(node, found, shared.unknown):
            continue
        elif _is_a_list_of_checks(node):
            lists += _own_rubric(node, found)
        elif has_a_labels_shape(node) and not is_named_as_a_check(node):
            labels.append(node)
        else:
            others.append(node)
    if found.wanted or found.graders:  # Only text can be the case's reference answer.
        others += [each.node for each in references if isinstance(each.node.value, list)]
    else:
        found.wanted = references
    fields = fields_for_judge(others, found)
    checks = [*_rubric(OWN_RUBRIC, found), *found.graders, *lists, *_skill_checks(entry, skill, found), *shared.graders]
    if checks:
        checks += _other_keys_rubric([*fields, *shared.fields], shared.unknown)
    else:  # They may all be labels, and then any run would pass. Or one may be the check, so the author is not blamed.
        found.unread += [(f"`{node.key}`", node) for node in fields or labels]
    for node in labels if checks or fields else ():
        shared.unknown.ignored.setdefault(node.key, node)
    checks += _unread(found, log)
    return checks or [_nothing_to_check(entry, log)]


def _is_a_list_of_checks(node: Node) -> bool:
    """`"expect": "fail"` is not one."""
    is_a_sentence = isinstance(node.value, str) and not is_a_few_words(node.value)
    return role_of(node.key) in LIST_ROLES and (isinstance(node.value, list) or is_a_sentence)


def _own_rubric(listed: Node, found: Expectations) -> list[LocatedGrader]:
    """The graders of a further list. It has a rubric of its own, so that the votes on `expectations` still hold."""
    role, own = role_of(listed.key), Expectations(unread=found.unread)
    for item in listed.items():
        own.add(item, is_forbidden=role == "forbidden")
    if role == "terms":
        own.wanted = [each._replace(text=f"{_REQUIRED} {each.text}") for each in own.wanted]
    name = slug(listed.key).replace("_", "-")
    return [*_rubric(name, own, *([] if role == "sentences" else [_ON_TERMS])), *own.graders]


def written_expectations(entry: Node) -> list[tuple[str, Node]]:
    """The criteria that the case lists, each with the item that it is written in."""
    found = _expectations(entry, {})
    return [(sentence.text, sentence.node) for sentence in (*found.wanted, *found.forbidden)]


def _expectations(entry: Node, defined: dict[str, Node]) -> Expectations:
    found = Expectations()
    for key in _LIST_KEYS:
        # Some files repeat a list under a second key, for a second runner.
        earlier, start = {each.text for each in found.wanted}, len(found.wanted)
        found.add_list(entry[key], defined)
        found.wanted[start:] = [each for each in found.wanted[start:] if each.text not in earlier]
    return found


def _nothing_to_check(entry: Node, log: LoadLog) -> LocatedGrader:
    why, fix = "The case has nothing to check.", "Add `expectations`."
    log.warnings.append(entry.problem(f"{why} Until that changes, the case cannot pass.", fix).under("no-grader"))
    return LocatedGrader(Unchecked(name="unchecked", reason=f"{why} {fix}"), entry.place)


def not_read(
    what: str, node: Node, log: LoadLog, fix: str = _WRITE_A_SENTENCE, name: str = "unchecked"
) -> LocatedGrader:
    """The grader that keeps a case from passing on a check that skilljudge cannot read."""
    why = without_surrogates(f"skilljudge does not read {what}, so the case cannot pass here.")
    why += " That is a limit of skilljudge, not a fault in the file."
    log.warnings.append(node.problem(why, fix).under("unchecked"))
    return LocatedGrader(Unchecked(name=name, reason=f"{why} {fix}", not_read=True), node.place)


def _unread(found: Expectations, log: LoadLog) -> list[LocatedGrader]:
    return [not_read(what, node, log) for what, node in found.unread]


def _references(nodes: Sequence[Node], found: Expectations) -> Iterator[Sentence]:
    for node in (node for node in nodes if node.value not in (None, [], {})):
        if not all(isinstance(item.value, str) for item in node.items()):
            found.unread.append((f"a value of `{node.key}` that is not text", node))
        elif (text := "; ".join(item.value for item in node.items())).strip():
            yield Sentence(f"The work agrees with this expected output: {text}", node)


def _rubric(name: str, found: Expectations, *more_guidance: str) -> Iterator[LocatedGrader]:
    if sentences := [*found.wanted, *found.forbidden]:
        has_fields = any(sentence.has_fields for sentence in sentences)
        guidance = [_GUIDANCE, *([_ON_FORBIDDEN] if found.forbidden else []), *([_ON_FIELDS] if has_fields else [])]
        yield _located_rubric(name, sentences, "\n".join([*guidance, *more_guidance]))


def _other_keys_rubric(fields: Sequence[Node], unknown: UnknownKeys) -> Iterator[LocatedGrader]:
    for node in fields:
        unknown.judged.setdefault(node.key, node)
    if fields:
        # A case and its file may have the same key, so each is quoted by itself.
        text = f"The work agrees with these fields of the test: {' '.join(as_json([node]) for node in fields)}"
        yield _located_rubric(OTHER_KEYS_RUBRIC, [Sentence(text, fields[0])], f"{_GUIDANCE}\n{_ON_OTHER_KEYS}")


def _located_rubric(name: str, sentences: Sequence[Sentence], guidance: str) -> LocatedGrader:
    criteria = [Criterion(text=without_surrogates(sentence.text)) for sentence in sentences]
    places = tuple(sentence.node.place for sentence in sentences)
    return LocatedGrader(WholeRunRubric(name=name, criteria=criteria, guidance=guidance), places[0], places)


def _skill_checks(entry: Node, skill: str | None, found: Expectations) -> Iterator[LocatedGrader]:
    """`should_trigger` is a boolean about the skills that the case names, or else the file's; or it is a name."""
    flag = entry["should_trigger"]
    is_boolean = isinstance(flag.value, bool)
    nodes = [node for key in SKILL_KEYS for node in entry[key].items()] + ([] if is_boolean else flag.items())
    names = {node.value: node for node in nodes if _is_a_name(node.value)}
    found.unread += [(f"a value of `{n.key}` that is not a skill's name", n) for n in nodes if not _is_a_name(n.value)]
    if is_boolean and not nodes and skill:
        names = {skill: flag}
    elif is_boolean and not nodes:
        found.unread.append(("`should_trigger` in a file with no `skill_name`", flag))
    used = flag.value is not False
    for name, node in names.items():
        yield LocatedGrader(SkillUsed(name="uses-skill" if used else "avoids-skill", skill=name, used=used), node.place)


def _is_a_name(value: object) -> bool:
    is_a_word = isinstance(value, str) and len(value.split()) == 1 and value.isprintable()
    return is_a_word and str(value).lower() not in ("true", "false", "yes", "no", "none")
