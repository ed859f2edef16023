"""How to judge: the keyword arguments that every workflow takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from skilljudge.errors import UsageError
from skilljudge.files import StrPath
from skilljudge.options import AMOUNT, POSITIVE, Option, Rule, check_options, count_up_to, declared, lazy_type
from skilljudge.wording import option

if TYPE_CHECKING:
    from skilljudge.judges.base import Judge, JudgeFunction
else:
    Judge = lazy_type("skilljudge.judges.base", "Judge")
    JudgeFunction = lazy_type("skilljudge.judges.base", "JudgeFunction")

DEFAULT_CACHE = ".skilljudge"
JUDGE_GROUP = "the judge"
LIMITS_GROUP = "limits"
CONCURRENCY = Option("the most calls at a time", "N", 8, count_up_to(1000), LIMITS_GROUP, config=True)


def _is_judge(value: object) -> bool:
    from skilljudge.judges.base import Judge

    return isinstance(value, Judge | str | bool) or (callable(value) and not isinstance(value, type))


_JUDGE = Rule("a model's name, a function or a Judge, such as AnthropicJudge(client=...)", _is_judge)
_WRITER = Rule(_JUDGE.description, lambda value: _is_judge(value) and not isinstance(value, bool))
_MODEL = "the model; backends: anthropic (the default), claude-cli, openai, plugin-eval"
_ODD = Rule("an odd number from 1 to 99", lambda votes: votes in range(1, 100, 2))
_PRICES = Rule("two numbers, 0 or more", lambda pair: len(pair) == 2 and all(map(AMOUNT.accepts, pair)))
_CONTEXT = Rule("at least 1000", lambda tokens: tokens >= 1000)
_judge_option = partial(Option, group=JUDGE_GROUP, config=True)


class JudgeOptions(TypedDict, total=False):
    """The keyword arguments that say how to judge."""

    judge: Annotated[
        Judge | JudgeFunction | str | bool | None,
        _judge_option(_MODEL, "[BACKEND:]MODEL", valid=_JUDGE, off="skip the graders that need a judge", pytest=True),
    ]
    votes: Annotated[int, _judge_option("votes on each criterion; the median decides", "N", 3, _ODD, pytest=True)]
    cache: Annotated[
        StrPath | bool,
        _judge_option("where votes are kept", "DIR", DEFAULT_CACHE, off="neither read nor keep votes", pytest=True),
    ]
    offline: Annotated[bool, _judge_option("use the cache alone; a miss is an error", pytest=True)]
    batch: Annotated[bool, _judge_option("get votes through Message Batches, at half price, and wait for them")]
    judge_price: Annotated[
        tuple[float, float] | None, _judge_option("USD for a million input and output tokens", "IN,OUT", valid=_PRICES)
    ]
    judge_context: Annotated[int | None, _judge_option("how many tokens the model can take", "TOKENS", valid=_CONTEXT)]
    judge_timeout: Annotated[
        float | None, _judge_option("seconds to wait for an answer (default: 180)", "SECONDS", valid=POSITIVE)
    ]
    concurrency: Annotated[int, CONCURRENCY]
    max_cost_usd: Annotated[
        float | None,
        Option("start no call once this much is spent", "USD", None, AMOUNT, LIMITS_GROUP, config=True, pytest=True),
    ]
    dry_run: Annotated[bool, Option("count the calls and estimate their cost, but make none", group=LIMITS_GROUP)]


class WriterOptions(TypedDict, total=False):
    """The keyword argument of the workflows in which a model writes text."""

    writer: Annotated[
        Judge | JudgeFunction | str | None,
        _judge_option("the model that writes text (default: the judge)", "[BACKEND:]MODEL", valid=_WRITER),
    ]


_OPTIONS = declared(JudgeOptions)


@dataclass(frozen=True)
class JudgeSettings:
    """JudgeOptions, checked and with their defaults."""

    judge: Judge | JudgeFunction | str | bool | None = None
    votes: int = _OPTIONS["votes"].default
    concurrency: int = CONCURRENCY.default
    cache: StrPath | bool = True
    offline: bool = False
    dry_run: bool = False
    batch: bool = False
    max_cost_usd: float | None = None
    judge_price: tuple[float, float] | None = None
    judge_context: int | None = None
    judge_timeout: float | None = None
    is_writer: bool = False
    """Whether `judge` is the `writer` option's model, for which the user's `judge_price` was not meant."""

    @classmethod
    def from_options(cls, options: Mapping[str, Any], known: type) -> "JudgeSettings":
        """Check all of a function's keyword arguments against the TypedDict `known`, and take the judge's part."""
        check_options(options, known)
        return cls(**{name: value for name, value in options.items() if name in _OPTIONS})

    def __post_init__(self) -> None:
        if not self.cache and (self.offline or self.batch):
            needs_it = option("offline" if self.offline else "batch", True)
            raise UsageError(f"{needs_it} needs the cache, so drop {option('cache', False)}.")

    @property
    def is_on(self) -> bool:
        return self.judge is not False

    @property
    def has_custom_judge(self) -> bool:
        """Whether the user gave a Judge or a function, rather than a name."""
        return not isinstance(self.judge, str | bool | None)

    @property
    def cache_folder(self) -> Path | None:
        return Path(DEFAULT_CACHE if self.cache is True else self.cache) if self.cache else None
