"""Telling what a criterion asserts from what it only forbids or offers as an example."""

import re

_SENTENCE_END = re.compile(r"\n\s*\n|\n(?=\s*[-*] )|(?<=[\w`\")][\w`\")]\.)\s")
_NO_ASSERTION = re.compile(
    r"e\.g\.|n't\b|\b(for example|such as|like|asked|said|not|no|never|without|avoids?|instead of|rather than"
    r"|equivalent|similar|(?-i:FAIL))\b",
    re.IGNORECASE,
)
_MAKING = re.compile(
    r"\b(add(s|ed|ing)?|(creat|writ|sav|generat|mov|renam|propos|delet|remov|extract)(e|es|ed|ing|ten)"
    r"|suggest\w*|recommend\w*|new|missing|absent)\b",
    re.IGNORECASE,
)


def assertions_in(text: str) -> list[str]:
    """Each sentence, up to the word that turns it into a denial or an example."""
    return [_NO_ASSERTION.split(sentence, maxsplit=1)[0] for sentence in _SENTENCE_END.split(text)]


def about_what_exists(text: str) -> str:
    """The assertions, without those on something that is yet to be made."""
    return "\n".join(sentence for sentence in assertions_in(text) if not _MAKING.search(sentence))
