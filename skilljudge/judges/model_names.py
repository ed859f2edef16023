"""What a model's name says about the model, however a server spells it."""

import functools
import re
from typing import NamedTuple

_OPEN_FAMILIES = "llama|qwen|gemma|mistral|mixtral|deepseek|phi|glm|kimi|grok|smollm|granite|minimax|gpt-oss"
_TIERS = "opus|sonnet|haiku|fable|mythos|astra|sol|terra|luna|pro|flash|lite|mini|nano|codex|small|medium|large"
_VARIANTS = {"pro", "lite", "mini", "nano", "codex"}
"""The name without one of these is another model. In contrast, `gpt-5.6` is an alias of `gpt-5.6-sol`."""

_PROVIDER = re.compile(r"^(?:.*[/\\])?(?:ft:|(?:[a-z-]+\.)+(?=[a-z]{4}|gpt)|meta-)?")
_SNAPSHOT = re.compile(r"[-@]20\d\d-?\d\d-?\d\d|-v\d:\d.*|-v\d$|-\d{3,4}(?![\db])|[:@\[].*")
_SIZE = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)b(?![a-z\d])")
_NAME = re.compile(
    rf"(?P<family>{_OPEN_FAMILIES}|claude|gemini|gpt|o(?=\d))(?![a-uw-z])(?:-(?:{_TIERS}))?"
    r"(?:[-_]?v?(?P<version>\d\d?(?:[-._p]\d(?![\da-z]))?o?)(?!\d))?"
)
_PUBLISHED_WORD = re.compile(rf"{_TIERS}|latest|preview|exp|turbo|chat|\d\d")
_SAME_SIZE_RATIO = 1.3
"""Sizes are rounded in different ways, as with 7b and 7.6b."""


class ModelName(NamedTuple):
    """The parts of a name that tell models apart. A part that the name leaves out is empty."""

    family: str
    version: str
    """Without separators, so that `4.5`, `4-5` and `45` are equal."""
    tiers: frozenset[str]
    billions: float
    has_own_words: bool
    """Whether it has words that the model's maker does not use, as the name of a deployment may."""

    @property
    def backend(self) -> str | None:
        """The backend whose own API serves it."""
        return {"claude": "anthropic", "gpt": "openai", "o": "openai"}.get(self.family)

    @property
    def is_open(self) -> bool:
        """Whether many hosts serve it, each under names of its own."""
        return self.family in _OPEN_FAMILIES.split("|")


def parse_model_name(name: str) -> ModelName | None:
    """None for a name that does not start with a known family, such as an alias."""
    bare = _PROVIDER.sub("", name.strip().lower())
    size = _SIZE.search(bare)
    bare = _SNAPSHOT.sub("", _SIZE.sub("", bare))
    if not (found := _NAME.match(bare)):
        return None
    return ModelName(
        family=found["family"],
        version=re.sub(r"[-._p]0?", "", found["version"] or ""),
        tiers=frozenset(word for word in re.findall("[a-z]+", bare) if word in _TIERS.split("|")),
        billions=float(size[1]) if size else 0,
        has_own_words=not all(map(_PUBLISHED_WORD.fullmatch, re.findall(r"[a-z\d]+", bare[found.end() :]))),
    )


@functools.lru_cache(maxsize=64)
def are_different_models(asked: str, answered: str) -> bool:
    """Whether the names show two models. A name that does not say which model it is may stand for any."""
    ours, theirs = parse_model_name(asked), parse_model_name(answered)
    if ours is None or theirs is None or (ours.has_own_words and not ours.is_open):
        return False
    if ours.family != theirs.family:
        return True
    if ours.is_open:
        small, large = sorted((ours.billions, theirs.billions))
        short, long = sorted((ours.version, theirs.version), key=len)
        is_other_tier = bool(ours.tiers and theirs.tiers) and ours.tiers.isdisjoint(theirs.tiers)
        return is_other_tier or not long.startswith(short) or 0 < small * _SAME_SIZE_RATIO < large
    if ours.version and theirs.version and ours.version != theirs.version:
        return True
    if ours.tiers and theirs.tiers:
        return ours.tiers != theirs.tiers
    return bool(ours.version and (ours.tiers | theirs.tiers) & _VARIANTS)
