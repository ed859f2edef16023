"""Getting the votes on a question: from an identical request, from the cache, or else from the judge.

All of this runs on one event loop, which no user code can block.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from skilljudge.concurrency import background_loop, blocked_loops, gather
from skilljudge.errors import GradingError, UsageError
from skilljudge.judges.answer import with_quotes_checked
from skilljudge.judges.backends import judge_for_model, make_judge
from skilljudge.judges.backends.cut_prompts import shows_a_cut
from skilljudge.judges.backends.function import FunctionJudge, caveats
from skilljudge.judges.backends.named_model import NamedModelJudge
from skilljudge.judges.backends.sdk import SdkJudge
from skilljudge.judges.base import Judge
from skilljudge.judges.batching import Batcher, TakesBatches
from skilljudge.judges.cache import VerdictCache
from skilljudge.judges.client import Caller, JudgeClient
from skilljudge.judges.cost_tracker import CostTracker
from skilljudge.judges.options import JudgeSettings
from skilljudge.judges.prices import Prices
from skilljudge.judges.question import Question
from skilljudge.judges.request import JudgeRequest, digest
from skilljudge.judges.request_limits import build_request, build_writing_request
from skilljudge.judges.tally import JudgeUsage
from skilljudge.judges.vote import Vote
from skilljudge.judges.voting import VoteResult, votes_to_buy
from skilljudge.judges.writing import Answer, WritingRequest, WritingTask, Written, may_be_cached, require_writer
from skilljudge.wording import option

Result = TypeVar("Result")

RECENT_REQUESTS = 1024


class _Wanted(NamedTuple):
    """How many votes a request has, and whether to buy those that cannot change its verdict."""

    total: int
    every_vote: bool


@dataclass
class _SharedRequest:
    """A request, and the callers who are waiting for its votes."""

    callers: list[Caller] = field(default_factory=list)
    task: "asyncio.Task[VoteResult | None]" = field(init=False)


class JudgeRunner:
    """What all calls to an engine share: the judge, its limits, the cache, and the requests in flight."""

    def __init__(self, settings: JudgeSettings, total: JudgeUsage) -> None:
        self.settings, self.judge = settings, make_judge(settings)
        prices = Prices(self.judge.model, settings.judge_price, settings.batch, self.judge.endpoint)
        if settings.is_writer:
            prices = prices.for_model(self.judge.model)
        self._costs = CostTracker(prices, settings.max_cost_usd, total)
        self._check_settings(self.judge, self._costs.prices)
        self.warnings: list[str] = []
        if isinstance(self.judge, FunctionJudge):
            self.warnings = caveats(self.judge, settings, is_priced=self._costs.prices.estimate(1) is not None)
        total.judge_name = (settings.is_writer and total.judge_name) or self.judge.name
        folder = settings.cache_folder if self.judge.identity else None
        self.cache = VerdictCache(folder, self.judge.endpoint, read_only=settings.offline or settings.dry_run)
        self._clients = [JudgeClient(self.judge, self._costs, settings.concurrency)]
        self._pinned: dict[tuple[JudgeClient, str], JudgeClient] = {}
        self.in_flight: dict[tuple[JudgeClient, str, _Wanted], _SharedRequest] = {}
        self.recent: dict[tuple[str, _Wanted], _SharedRequest] = {}
        self.is_closed = False

    def open_session(
        self,
        usage: JudgeUsage,
        loop: asyncio.AbstractEventLoop | None,
        started_at: float,
        every_vote: bool = False,
        draw: int = 0,
    ) -> "JudgeSession":
        """`loop` is that of an async caller. `every_vote` also buys the votes that cannot change a verdict.

        Each `draw` has its own votes on a question, in the cache too.
        """
        judge, blocked = self.settings.judge, blocked_loops.get()
        if not self.settings.has_custom_judge or (isinstance(judge, SdkJudge) and judge.works_on_any_loop):
            return JudgeSession(self, self._clients[0], Caller(usage, None, started_at), every_vote, draw)
        # A sync call that blocks an event loop also freezes the user's judge on that loop, with the slots that it
        # holds. Waiting for those would deadlock, so such a call goes through a spare client.
        level = 0
        if any(each is background_loop() or each in self._clients[0].loops_in_use for each in blocked):
            level = len(blocked)
        while len(self._clients) <= level:
            costs = CostTracker(self._costs.prices, self._costs.limit, self._costs.total)
            self._clients.append(JudgeClient(self.judge, costs, self.settings.concurrency))
        caller = Caller(usage, loop or background_loop(blocked), started_at)
        return JudgeSession(self, self._clients[level], caller, every_vote, draw)

    def client_for(self, client: JudgeClient, model: str | None) -> JudgeClient:
        """The client for a grader's own model, under the limits of `client`. Raises UsageError if there can be none."""
        if model is None or model == self.judge.model:
            return client
        if (client, model) not in self._pinned:
            judge, costs = judge_for_model(self.judge, self.settings, model), client.costs.for_model(model)
            self._check_settings(judge, costs.prices)
            self._pinned[client, model] = client.with_judge(judge, costs)
        return self._pinned[client, model]

    async def close(self) -> None:
        self.is_closed = True
        await _cancel_all([shared.task for shared in self.in_flight.values()])
        self.cache.close()
        for judge in (self.judge, *(client.judge for client in self._pinned.values())):
            if judge is not self.settings.judge and isinstance(judge, SdkJudge):
                judge.close()

    def _check_settings(self, judge: Judge, prices: Prices) -> None:
        settings = self.settings
        if settings.batch and not isinstance(judge, TakesBatches):
            raise UsageError(f"{option('batch')} needs the anthropic backend, and the judge is {judge.name}.")
        buys = settings.max_cost_usd and not (settings.offline or settings.dry_run)
        if buys and not judge.reports_cost and prices.estimate(1) is None:
            raise UsageError(
                f"The price of {judge.name} is unknown, so {option('max_cost_usd')} cannot be kept. "
                f"Give {option('judge_price')}: USD for a million tokens in, and for a million out."
            )


class JudgeSession:
    """One call's use of a runner, such as a `grade` or a `replay`. Within it, no request is bought twice."""

    def __init__(self, runner: JudgeRunner, client: JudgeClient, caller: Caller, every_vote: bool, draw: int) -> None:
        self._draw = draw
        self._runner, self.client, self._caller, self._every_vote = runner, client, caller, every_vote
        self.judge, self._settings, self._cache, self._usage = runner.judge, runner.settings, runner.cache, caller.usage
        self._asked: dict[tuple[str, _Wanted], _SharedRequest] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self.batcher = Batcher(self._cache, caller) if self._settings.batch else None
        self._is_closed = False
        client.loops_in_use.append(caller.loop)

    async def run(self, work: Callable[[], Awaitable[Result]]) -> Result:
        """Await work that `close` will cancel."""
        task = asyncio.current_task()
        if self._is_closed or task is None:
            raise asyncio.CancelledError
        self._tasks.add(task)
        try:
            return await work()
        finally:
            self._tasks.remove(task)

    async def close(self) -> None:
        self._is_closed = True
        self.client.loops_in_use.remove(self._caller.loop)
        await _cancel_all([*self._tasks])

    def start_pass(self) -> None:
        """With batches, the same questions are asked again after each round. Only the last pass is counted."""
        self._asked = {}
        self._usage.add(cached=-self._usage.cached)

    def judge_for(self, model: str | None) -> Judge:
        """The judge of a grader with this `model`. Raises UsageError if that model cannot be asked."""
        return self._runner.client_for(self.client, model).judge

    async def ask(self, question: Question, model: str | None = None) -> VoteResult | None:
        """The votes, or None if they are not to be bought now: in a dry run, or until a batch ends."""
        client = self._runner.client_for(self.client, model)
        return await self._votes_on(build_request(question, client.judge, self._settings.judge_context), client, model)

    async def write(self, task: WritingTask[Answer], answers: int = 1) -> list[Written[Answer]] | None:
        """That many independent answers, or None in a dry run. What fails or is malformed is one without an `answer`.

        Raises UsageError if the judge can only vote. With batches, it is None until the batch ends.
        """
        require_writer(self.judge)
        try:
            request = build_writing_request(task, answers, self.judge, self._settings.judge_context)
        except GradingError as error:
            return [Written(None, Vote.error(error.cause, error.message))] * answers
        result = await self._votes_on(request, self.client, None)
        return [Written.from_vote(vote, task.answer) for vote in result.votes] if result else None

    async def _votes_on(self, request: JudgeRequest, client: JudgeClient, model: str | None) -> VoteResult | None:
        identity = client.judge.identity or ""
        if client is not self.client and client.judge.identity in (None, self.judge.identity):
            identity += f" model={model}"  # A custom judge's identity may not tell its models apart.
        key = digest([identity, request.digest, *([f"draw {self._draw}"] if self._draw else [])])
        wanted = self._wanted(request)
        shared = (
            self._asked.get((key, wanted))
            or self._runner.recent.get((key, wanted))
            or self._runner.in_flight.get((client, key, wanted))
        )
        is_repeat = shared is not None
        self._asked[key, wanted] = shared = shared or self._start(client, key, request)
        result = await self._wait_for(shared)
        for warning in filter(None, (self._cache.warning, *self._runner.warnings)):
            self._usage.warn(warning)
        if result is None:
            return None
        if is_repeat:
            reused = (vote.model_copy(update={"cached": True}) if vote.is_answer else vote for vote in result.votes)
            result = replace(result, votes=tuple(reused))
        self._usage.add(cached=sum(vote.cached for vote in result.votes))
        return result

    def _wanted(self, request: JudgeRequest) -> _Wanted:
        if isinstance(request, WritingRequest):
            return _Wanted(request.answers, every_vote=True)
        return _Wanted(self._settings.votes, self._every_vote)

    def _start(self, client: JudgeClient, key: str, request: JudgeRequest) -> _SharedRequest:
        runner, shared, wanted = self._runner, _SharedRequest(), self._wanted(request)
        if runner.is_closed:
            raise _closed_error()

        async def collect() -> VoteResult | None:
            try:
                result = await self._collect_votes(client, key, request, shared.callers)
            finally:
                del runner.in_flight[client, key, wanted]
            is_reusable = all(vote.is_answer for vote in result.votes) if result else self._settings.dry_run
            if is_reusable and not self.batcher:
                runner.recent[key, wanted] = shared
                if len(runner.recent) > RECENT_REQUESTS:
                    del runner.recent[next(iter(runner.recent))]
            return result

        shared.task = asyncio.create_task(collect())
        runner.in_flight[client, key, wanted] = shared
        return shared

    async def _wait_for(self, shared: _SharedRequest) -> VoteResult | None:
        """Cancelling this leaves the request running: a call that was sent is paid for, so it is counted and kept."""
        if not shared.task.done():
            shared.callers.append(self._caller)
            try:
                await asyncio.wait([shared.task])
            finally:
                shared.callers.remove(self._caller)
        if shared.task.cancelled():
            raise _closed_error()
        return shared.task.result()

    async def _collect_votes(
        self, client: JudgeClient, key: str, request: JudgeRequest, callers: list[Caller]
    ) -> VoteResult | None:
        settings, votes = self._settings, self._known_votes(client.judge, key, request)
        total, every_vote = self._wanted(request)

        async def buy(numbers: list[int]) -> None:
            bought = await client.request_votes(request, len(numbers), callers)
            for number, vote in zip(numbers, bought, strict=False):
                votes[number] = vote
                if not isinstance(request, WritingRequest) or may_be_cached(vote):
                    self._cache.store(key, number, vote)

        while count := votes_to_buy(list(votes.values()), total, every_vote):
            missing = [number for number in range(total) if number not in votes]
            if not settings.batch and self._cache.has_batches and self._cache.batch_of(key, missing[0]):
                self._usage.warn(
                    f"An earlier batch already holds some of these votes. Pass {option('batch', True)} to collect them."
                )
            if settings.dry_run:
                costs = client.costs.estimate(request, count, len(missing), client.judge.caches_prefix)
                self._usage.add_estimate(count, len(missing), costs)
                return None
            if not callers:
                return None
            if settings.offline:
                why = f"The cache has no such vote. Run once without {option('offline')}."
                votes.update(dict.fromkeys(missing[:count], Vote.error("cache_miss", why)))
            elif self.batcher:
                await self.batcher.order(client, key, missing[:count], request)
                return None
            else:
                size = client.judge.votes_per_call
                await gather([buy(missing[start : start + size]) for start in range(0, count, size)])
        checked = with_quotes_checked([votes[number] for number in sorted(votes)], request)
        return VoteResult.from_votes(checked, total, request.cuts, request.question.gaps)

    def _known_votes(self, judge: Judge, key: str, request: JudgeRequest) -> dict[int, Vote]:
        """Those from a batch or the cache. A batch or an earlier release stores votes without all of the checks."""

        def checked(vote: Vote) -> Vote:
            return judge.checked(vote, request) if isinstance(judge, NamedModelJudge) else vote

        stored = {number: checked(vote) for number, vote in self._cache.votes(key).items()}
        if not stored and self._settings.offline and (stored := self._cache.votes_from_any_server(key)):
            self._usage.warn(f"Some cached votes came from a server other than {self.judge.endpoint}.")
            if isinstance(judge, SdkJudge):  # The model is not checked, because that server may have deployments.
                stored = {n: vote for n, vote in stored.items() if not shows_a_cut(vote.input_tokens or 0, request)}
        if isinstance(request, WritingRequest):
            stored = {number: vote for number, vote in stored.items() if request.accepts(vote)}
        known = {}
        for number in range(self._wanted(request).total):
            if self.batcher and (batched := self.batcher.answers.get((key, number))):
                known[number] = checked(batched) if batched.is_answer else batched
            elif number in stored and stored[number].is_answer:
                known[number] = stored[number]
        return known


def _closed_error() -> GradingError:
    return GradingError("engine_closed", "The engine was closed before the judge answered.")


async def _cancel_all(tasks: list[asyncio.Task[Any]]) -> None:
    for task in tasks:
        if not task.cancelling():  # A second cancellation would cut short its clean-up.
            task.cancel()
    if tasks:
        await asyncio.wait(tasks)
