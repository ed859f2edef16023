"""The expectations of one case of an evals.json, as a text to replace."""

import json
import re
from pathlib import Path

from skilljudge.graders.judged.whole_run import FORBIDDEN
from skilljudge.parsing.json_text import parse_json
from skilljudge.parsing.yaml_text import Document, Keys
from skilljudge.suites.editing.lists import NewItem, Span, align, as_bullets, comma_separated, read_bullets, splice
from skilljudge.suites.editing.text import Slot, UnsafeEditError, tidy
from skilljudge.suites.formats.entries import Node
from skilljudge.suites.formats.recognition import listed, usual_spelling
from skilljudge.suites.formats.skill_creator.checks import written_expectations
from skilljudge.suites.formats.skill_creator.expectations import FIELDS_AT_END, sentence_keys
from skilljudge.suites.formats.skill_creator.keys import FORBIDDEN_KEY

_PUNCTUATION = re.compile(r"[\s,:]*")


def expectations_slot(source: str, position: int) -> Slot:
    """The sentences of the case at this position in the file. Items that are not sentences are left alone."""
    old = _expectations(source, position)
    if not old:
        raise UnsafeEditError(
            "This case is judged only against its expected output, which is not a rubric. Give it `expectations`."
        )

    def replaced(text: str) -> str:
        bullets = read_bullets(text)
        edited = splice(source, _edits(source, old, bullets))
        if sorted(sentence for sentence, _ in _expectations(edited, position)) != sorted(bullets):
            raise UnsafeEditError("The new criteria would not be read back as they are. Make the edit by hand.")
        return edited

    return Slot(as_bullets(sentence for sentence, _ in old), replaced, is_list=True)


def _expectations(source: str, position: int) -> list[tuple[str, Node]]:
    document = Document(Path(), parse_json(source, usual_spelling))
    entry = Node(document, *listed(document.value)).items()[position]
    return [(tidy(sentence), node) for sentence, node in written_expectations(entry)]


def _edits(source: str, old: list[tuple[str, Node]], bullets: list[str]) -> list[tuple[Span, str]]:
    """A case may have several lists. A sentence stays in its own, and a new one joins the one before it."""
    lists: dict[Keys, list[NewItem]] = {_list_of(node): [] for _, node in old}
    for item in align([sentence for sentence, _ in old], bullets):
        is_forbidden = item.text.startswith(f"{FORBIDDEN} ")
        allowed = [keys for keys in lists if keys[-1] != FORBIDDEN_KEY or is_forbidden]
        if item.old is not None and (own := _list_of(old[item.old][1])) in allowed:
            lists[own].append(item)
        elif allowed:
            lists[allowed[-1 if is_forbidden else 0]].append(NewItem(item.text, None))
        else:
            raise UnsafeEditError(f"This case has only `{FORBIDDEN_KEY}`, so each bullet starts with `{FORBIDDEN}`.")
    return [_list_edit(source, keys, items, old) for keys, items in lists.items()]


def _list_of(node: Node) -> Keys:
    return node.keys[:-1] if isinstance(node.keys[-1], int) else node.keys


def _list_edit(source: str, keys: Keys, items: list[NewItem], old: list[tuple[str, Node]]) -> tuple[Span, str]:
    whole = _span_at(source, keys)
    is_list = source[whole.start] == "["
    spans = _children(source, whole) if is_list else {keys[-1]: whole}
    prefix = f"{FORBIDDEN} " if keys[-1] == FORBIDDEN_KEY else ""
    escapes = source.isascii() and "\\u" in source
    written = []
    for text, index in items:
        if index is None:
            written.append(json.dumps(text.removeprefix(prefix), ensure_ascii=escapes))
        else:
            sentence, node = old[index]
            item = source[slice(*spans[node.keys[-1]])]
            written.append(item if text == sentence else _reworded(item, node, text.removeprefix(prefix), escapes))
    if not is_list:
        return whole, written[0] if len(written) == 1 else f"[{', '.join(written)}]"
    sentences = {node.keys[-1] for _, node in old if _list_of(node) == keys}
    for position, span in enumerate(spans.values()):
        if position not in sentences:
            written.insert(position, source[slice(*span)])
    return comma_separated(source, list(spans.values()), written) if written else (whole, "[]")


def _reworded(item: str, node: Node, text: str, escapes: bool) -> str:
    """An object keeps its other keys. If several of them made up the sentence, those that are unchanged stay."""
    text = FIELDS_AT_END.sub("", text)
    if not item.startswith("{"):
        return json.dumps(text, ensure_ascii=escapes)
    spans = _children(item, Span(0, len(item)))
    values = {spans[key]: json.loads(item[slice(*spans[key])]) for key in sentence_keys(node)}
    parts = list(dict.fromkeys(value for value in values.values() if value and value.strip()))
    while len(parts) > 1 and text.startswith(f"{parts[0]} "):
        text = text.removeprefix(f"{parts.pop(0)} ")
    while len(parts) > 1 and text.endswith(f" {parts[-1]}"):
        text = text.removesuffix(f" {parts.pop()}")
    written = json.dumps(text, ensure_ascii=escapes)
    return splice(item, [(span, written) for span, value in values.items() if value in parts])


def _span_at(source: str, keys: Keys) -> Span:
    span = Span(len(source) - len(source.lstrip()), len(source))
    for key in keys:
        span = _children(source, span)[key]
    return span


def _children(source: str, container: Span) -> dict[str | int, Span]:
    """Where the values of a list or an object are written. The source is known to be valid JSON."""
    decoder, at = json.JSONDecoder(), container.start + 1
    found: list[tuple[str, Span]] = []
    while (gap := _PUNCTUATION.match(source, at)) and source[gap.end()] not in "]}":
        value, at = decoder.raw_decode(source, gap.end())
        found.append((value, Span(gap.end(), at)))
    if source[container.start] == "[":
        return {index: span for index, (_, span) in enumerate(found)}
    return {usual_spelling(key): span for (key, _), (_, span) in zip(found[::2], found[1::2], strict=True)}
