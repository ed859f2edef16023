"""Telling what a criterion or a prompt takes to exist from what it forbids, asks for or offers as an example."""

import re

_SENTENCE_END = re.compile(r"\n\s*\n|\n(?=\s*[-*] )|(?<=[\w`\")][\w`\")]\.)\s")
_AN_EXAMPLE = r"e\.g\.|\b(for example|such as|like|asked|said|equivalent|similar|(?-i:FAIL))\b"
_NO_ASSERTION = re.compile(
    rf"{_AN_EXAMPLE}|n't\b|\b(not|no|never|without|avoids?|instead of|rather than)\b", re.IGNORECASE
)
_TO_BE_MADE = (
    r"\b(add(s|ed|ing)?|(creat|writ|sav|generat|mov|renam|propos|delet|remov|extract)(e|es|ed|ing|ten)"
    r"|suggest\w*|recommend\w*|new)\b"
)
_MAKING = re.compile(rf"{_TO_BE_MADE}|\b(missing|absent|absence|lacks?)\b", re.IGNORECASE)
_REPORTS = re.compile(r"\b(identifies|flags|cites|notes|points out|finds|reports|detects|catches)\b", re.IGNORECASE)
_END_OF_A_REPORT = re.compile(rf"{_AN_EXAMPLE}|{_TO_BE_MADE}|\b(exists?|invent\w*)\b", re.IGNORECASE)

A_FILE = r"(?:[\w.-]+/)*[\w-]+\.(?:md|txt|py|jsx?|tsx?|go|rs|rb|java|json|ya?ml|toml|csv|sql|sh|html|log|pdf|xlsx|docx)"
READING = r"read|review|fix|open|refactor|summari[sz]e|check|look (?:at|in)|analy[sz]e|explain|audit|inspect"


def assertions_in(text: str) -> list[str]:
    """Each sentence, up to the word that turns it into a denial or an example."""
    return [_NO_ASSERTION.split(sentence, maxsplit=1)[0] for sentence in _SENTENCE_END.split(text)]


def speaks_of_making(text: str) -> bool:
    return _MAKING.search(text) is not None


def about_what_exists(text: str) -> str:
    """The assertions, without those on something that is yet to be made."""
    return "\n".join(sentence for sentence in assertions_in(text) if not speaks_of_making(sentence))


def to_be_reported(text: str) -> str:
    """What the agent must point out. In "flags that no check guards a.py:4" the denial is not about the line."""
    reports = (each for each in _SENTENCE_END.split(text) if _REPORTS.search(assertions_in(each)[0]))
    return "\n".join(_END_OF_A_REPORT.split(sentence, maxsplit=1)[0] for sentence in reports)
