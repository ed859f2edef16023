"""Reading a judge's answer. Anything but one well-formed verdict is an error, never a default."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

from skilljudge.judges.request import JudgeRequest
from skilljudge.judges.vote import CANNOT_TELL, Vote
from skilljudge.judges.writing import WritingRequest, as_vote
from skilljudge.masking import MASK, mask
from skilljudge.models import without_surrogates

_CODE_BLOCK = re.compile(r"```(?:json)?\s*\n(.*)\n\s*```", re.DOTALL)
_VERDICT_KEY = re.compile(r'(?<!\\)"verdict"\s*:\s*"(\w*)"', re.IGNORECASE)
_THINKING = re.compile(r"\s*(?:<(think|thinking|thought|reasoning)>.*?</\1>|\[THINK\].*?\[/THINK\])", re.DOTALL)


def read_answer(blocks: Sequence[str], request: JudgeRequest, earlier: Sequence[str] = ()) -> Vote:
    """The verdict or the written answer that the request asked for, from the text blocks of the model's reply."""
    if isinstance(request, WritingRequest):
        return _read_written(_joined(blocks), request)
    return read_verdict(blocks, request.question.allows_partial, earlier)


def read_verdict(blocks: Sequence[str], allows_partial: bool, earlier: Sequence[str] = ()) -> Vote:
    """The vote in the text blocks of an answer that ended normally.

    Apart from thinking at their start, the blocks must hold one JSON object and nothing else: beside prose, an object
    may be a quote from the graded work. `earlier` is what the model said before it was made to answer.
    """
    text = _joined(blocks)
    raw = "\n".join([*earlier, text])
    if not raw.strip():
        return Vote.error("empty_answer", "The judge's answer has no text.")
    verdicts = _VERDICT_KEY.findall(raw)

    def collect_verdicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        verdicts.extend(str(value) for key, value in pairs if key == "verdict")  # `dict` keeps only the last.
        return dict(pairs)

    answer = _json_after_thinking(text, collect_verdicts)
    if len({verdict.strip().lower() for verdict in verdicts}) > 1:
        return Vote.error("conflicting_verdicts", "The judge's answer holds verdicts that disagree.", raw)
    if not isinstance(answer, dict):
        return Vote.error("not_json", "The judge did not answer with one JSON object.", raw)
    return _vote(answer, raw, allows_partial)


def read_json_object(blocks: Sequence[str]) -> Vote:
    """A written answer from a batch, which does not keep its request. Its schema is checked when it is used."""
    return _read_written(_joined(blocks), None)


def _read_written(text: str, request: WritingRequest | None) -> Vote:
    if not text.strip():
        return Vote.error("empty_answer", "The model's answer has no text.")
    answer = _json_after_thinking(text, _without_conflicts)
    if not isinstance(answer, dict):
        return Vote.error("not_json", "The model did not answer with one JSON object.", text)
    return request.vote_for(answer, text) if request else as_vote(answer)


def _without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged = dict(pairs)
    if any(merged[key] != value for key, value in pairs):
        raise ValueError("A key has two values.")
    return merged


def _joined(blocks: Sequence[str]) -> str:
    parts = [block.strip() for block in blocks if block.strip()]
    return parts[0] if len(set(parts)) == 1 else "".join(blocks)


def _json_after_thinking(text: str, make_object: Callable[[list[tuple[str, Any]]], dict[str, Any]]) -> object:
    """None if the rest of the text is not one JSON value."""
    thinking = _THINKING.match(text)
    last = text[thinking.end() if thinking else 0 :].strip()
    fenced = _CODE_BLOCK.fullmatch(last)
    try:
        return json.loads(fenced[1] if fenced else last, object_pairs_hook=make_object)
    except (ValueError, RecursionError):
        return None


def with_thinking_opened(text: str, request: JudgeRequest) -> str:
    """Some chat templates put `<think>` in the prompt, so the answer only closes it. A quoted tag closes nothing."""
    is_unopened = "</think>" in text and not text.lstrip().startswith(("<think>", "{", "```"))
    return f"<think>{text}" if is_unopened and "</think>" not in request.text else text


def _vote(answer: dict[str, Any], raw: str, allows_partial: bool) -> Vote:
    verdict, explanation, evidence = (answer.get(key) for key in ("verdict", "explanation", "evidence"))
    if verdict is None:
        return Vote.error("missing_verdict", "The judge's answer has no verdict.", raw)
    verdict = str(verdict).strip().lower()  # Constrained output may still drift in case.
    if verdict not in ("pass", "fail", CANNOT_TELL, *(["partial"] if allows_partial else [])):
        return Vote.error("unknown_verdict", f"The judge's verdict, {verdict[:40]!r}, was not on offer.", raw)
    has_quotes = isinstance(evidence, list) and all(isinstance(quote, str) for quote in evidence)
    if not has_quotes or not isinstance(explanation, str):
        return Vote.error("malformed_answer", "The judge's answer lacks its evidence or its explanation.", raw)
    choice = answer["choice"] if isinstance(answer.get("choice"), str) else None
    return Vote.model_validate({"verdict": verdict, "explanation": explanation, "evidence": evidence, "choice": choice})


def with_quotes_checked(votes: Sequence[Vote], request: JudgeRequest) -> tuple[Vote, ...]:
    """The votes, with each quote that is not in what the judge was shown marked as unverified."""
    texts = [section.text for section in request.shown]
    inexact = {quote for vote in votes for quote in vote.evidence if not any(quote in text for text in texts)}
    if not inexact:
        return tuple(votes)
    if any(MASK in quote for quote in inexact):  # The cache holds quotes masked.
        texts += [mask(text) for text in texts]
    shown = [_comparable(text) for text in texts]
    absent = {quote for quote in inexact if not any(_comparable(quote) in text for text in shown)}

    def checked(vote: Vote) -> Vote:
        missing = tuple(quote for quote in vote.evidence if quote in absent)
        return vote.model_copy(update={"unverified": missing}) if missing else vote

    return tuple(map(checked, votes))


def _comparable(text: str) -> str:
    return unicodedata.normalize("NFC", normalize_whitespace(text))


def normalize_whitespace(text: str) -> str:
    """The text with each run of white space as one space."""
    return " ".join(without_surrogates(text).split())
