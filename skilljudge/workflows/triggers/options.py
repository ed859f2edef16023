"""The keyword arguments of `triggers`."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, TypedDict

from skilljudge.engine.options import AGENT_GROUP, CASES, PROGRESS, TRUST_GROUP, Progress
from skilljudge.files import StrPath
from skilljudge.judges.options import CONCURRENCY, JudgeOptions
from skilljudge.options import POSITIVE, Option, Rule, count_up_to
from skilljudge.workflows.compare.options import BaselineOptions

DEFAULT_RUNS = 3
DEFAULT_THRESHOLD = 0.5
DEFAULT_TIMEOUT_SECONDS = 120
DEFAULT_MAX_TURNS = 6
DEFAULT_CONCURRENCY: int = CONCURRENCY.default
_RATE = Rule("a rate above 0, and at most 1", lambda rate: 0 < rate <= 1)
_agent_option = partial(Option, group=AGENT_GROUP)


class QueryOptions(TypedDict, total=False):
    """How a query is tried, by `triggers` and by `tune`."""

    skill: Annotated[str | None, Option("`name` or `plugin:name`, of a skill or an agent", "NAME")]
    subject: Annotated[StrPath | None, Option("the plugin or skill (default: the one that holds the set)", "PATH")]
    threshold: Annotated[float, Option("the lowest rate that counts as firing", "RATE", DEFAULT_THRESHOLD, _RATE)]
    predict: Annotated[bool, Option("run no agent: ask the judge, from the skill's text")]
    runs: Annotated[
        int,
        _agent_option("runs of each query", "N", DEFAULT_RUNS, count_up_to(100), flags=("--runs", "--runs-per-query")),
    ]
    model: Annotated[str | None, _agent_option("its model (default: Claude Code's own)", "MODEL")]
    timeout: Annotated[float, _agent_option("seconds for one run", "SECONDS", DEFAULT_TIMEOUT_SECONDS, POSITIVE)]
    max_turns: Annotated[int, _agent_option("turns that it may explore for", "N", DEFAULT_MAX_TURNS, count_up_to(200))]
    scaffold: Annotated[bool, Option("run the scaffold scripts, which make a query's first files", group=TRUST_GROUP)]


class TriggerOptions(JudgeOptions, QueryOptions, BaselineOptions, total=False):
    """The keyword arguments of `triggers`."""

    concurrency: Annotated[int, CONCURRENCY._replace(flags=("--concurrency", "--num-workers"))]
    cases: Annotated[Sequence[str], CASES._replace(help="only the queries whose text or name matches a glob")]
    out: Annotated[StrPath | None, _agent_option("where the transcripts go (default: a new folder in results/)", "DIR")]
    resume: Annotated[bool, _agent_option("make only the missing or broken runs of that folder, or of the newest")]
    progress: Annotated[Progress | None, PROGRESS]
