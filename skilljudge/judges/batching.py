"""Buying votes in batches. A batch's id is stored, so the same command picks it up after an interruption."""

import asyncio
import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Coroutine, Mapping, Sequence
from typing import Any, Protocol, cast, runtime_checkable

from skilljudge.judges.cache import BatchedVote, VerdictCache
from skilljudge.judges.client import Caller, JudgeClient, Result
from skilljudge.judges.faults import JudgeFault
from skilljudge.judges.request import JudgeRequest
from skilljudge.judges.retrying import with_retries
from skilljudge.judges.vote import Vote
from skilljudge.judges.writing import WritingRequest, may_be_cached

FIRST_POLL_SECONDS = 1.0
_LONGEST_POLL_SECONDS = 60
_WAIT_FOR_ID_SECONDS = 10
# The API takes 100,000 requests or 256 MB. Less keeps the memory small.
_MAX_REQUESTS = 10_000
_MAX_BYTES = 24 * 1024 * 1024


@runtime_checkable
class TakesBatches(Protocol):
    """A judge that can take many requests at once, and answer later."""

    async def submit(self, requests: Mapping[str, JudgeRequest]) -> str:
        """Send requests by their ids, and return the batch's id."""

    async def collect(
        self, batch: str, allows_partial: Mapping[str, bool], written: Collection[str] = ()
    ) -> Mapping[str, Vote | JudgeFault] | None:
        """The answers by id, or None while the batch is under way. The ids in `written` are not of verdicts."""


class Batcher:
    """Gathers the votes that one pass over the runs needs, so that the next pass has them.

    Each model's client has batches of its own, so that their answers are priced as that model's.
    """

    def __init__(self, cache: VerdictCache, caller: Caller) -> None:
        self._cache, self._caller = cache, caller
        self.answers: dict[tuple[str, int], Vote] = {}
        self._unsent: defaultdict[JudgeClient, dict[BatchedVote, JudgeRequest]] = defaultdict(dict)
        self._unsent_bytes: Counter[JudgeClient] = Counter()
        self._ordered_cost = 0.0
        """What this pass has ordered from all models, which counts toward the cost limit."""
        self._awaited: dict[str, tuple[JudgeClient, list[BatchedVote]]] = {}
        self._ordered_this_pass = False

    async def order(self, client: JudgeClient, key: str, numbers: Sequence[int], request: JudgeRequest) -> None:
        """Ask for these votes in a batch, unless one already holds them."""
        self._ordered_this_pass = True
        for number in numbers:
            order = BatchedVote(key, number, request.question.allows_partial, isinstance(request, WritingRequest))
            if batch := self._cache.batch_of(key, number):
                self._awaited[batch] = self._awaited.get(batch) or (client, self._cache.orders_in(batch) or [order])
                continue
            try:
                client.costs.require_room(self._ordered_cost)
            except JudgeFault as fault:
                if not self._ordered_cost:  # Otherwise the next pass, which knows the real cost, decides.
                    self._fail(client, [order], fault)
                continue
            self._ordered_cost += client.costs.prices.estimate(request.tokens) or 0
            self._unsent[client][order] = request
            self._unsent_bytes[client] += _size(request)
        if len(self._unsent[client]) >= _MAX_REQUESTS or self._unsent_bytes[client] >= _MAX_BYTES:
            await self._send(client)

    async def send_rest(self) -> list[str] | None:
        """End a pass. Returns the batches to collect, or None if the pass ordered nothing."""
        for client in list(self._unsent):
            await self._send(client)
        ordered, self._ordered_this_pass, self._ordered_cost = self._ordered_this_pass, False, 0
        return list(self._awaited) if ordered else None

    async def _send(self, client: JudgeClient) -> None:
        del self._unsent_bytes[client]
        if not (unsent := self._unsent.pop(client, None)):
            return
        sending = asyncio.ensure_future(self._submit(client, unsent))
        try:
            await asyncio.shield(sending)
        except asyncio.CancelledError:
            # The API may already have the batch, and without its id it would be paid for twice.
            await asyncio.wait([sending], timeout=_WAIT_FOR_ID_SECONDS)
            sending.cancel()
            raise

    async def _submit(self, client: JudgeClient, unsent: dict[BatchedVote, JudgeRequest]) -> None:
        judge = cast(TakesBatches, client.judge)
        try:
            await client.ready(self._caller)
            batch = await self._call(client, lambda: judge.submit({_id(o): r for o, r in unsent.items()}))
        except JudgeFault as fault:
            self._fail(client, list(unsent), fault)
            return
        self._cache.remember_batch(batch, unsent)
        self._awaited[batch] = client, list(unsent)

    async def collect(self, batch: str) -> None:
        """Wait for the batch to end, and keep its answers."""
        client, orders = self._awaited.pop(batch)
        judge = cast(TakesBatches, client.judge)
        wanted = {_id(order): order.allows_partial for order in orders}
        written = {_id(order) for order in orders if order.is_written}
        # A user's subclass may not take `written`.
        collect = functools.partial(judge.collect, written=written) if written else judge.collect
        pause = FIRST_POLL_SECONDS
        try:
            await client.prepare()  # What is already paid for is collected even after a limit is reached.
            while (answers := await self._call(client, lambda: collect(batch, wanted))) is None:
                await asyncio.sleep(pause)
                pause = min(pause * 1.5, _LONGEST_POLL_SECONDS)
        except JudgeFault as fault:
            if fault.cause == "batch_lost":
                self._cache.forget_batch(batch)
            self._fail(client, orders, fault)
            return
        unanswered = JudgeFault("batch_incomplete", "The batch has no answer to this request.")
        for order in orders:
            answer, usage = answers.get(_id(order)) or unanswered, self._caller.usage
            vote = answer.vote if isinstance(answer, JudgeFault) else client.costs.record([answer], usage)[0]
            self.answers[order.key, order.number] = vote
            if not order.is_written or may_be_cached(vote):
                self._cache.store(order.key, order.number, vote)
        self._cache.forget_batch(batch)

    async def _call(self, client: JudgeClient, call: Callable[[], Coroutine[Any, Any, Result]]) -> Result:
        pacer, send = client.pacer, functools.partial(client.run_for, self._caller, call)
        # Always wanted, so there is always a result: cancelling the job cancels this task.
        return cast(Result, await with_retries(lambda: pacer.call(send, lambda: True), pacer.active_time))

    def _fail(self, client: JudgeClient, orders: Sequence[BatchedVote], fault: JudgeFault) -> None:
        vote = client.record_fault(fault, orders[0].key, [self._caller])
        self.answers.update({(order.key, order.number): vote for order in orders})


def _id(order: BatchedVote) -> str:
    return f"{order.key[:56]}-{order.number}"


def _size(request: JudgeRequest) -> int:
    """About how many bytes it takes in a batch. The 2,000 are for the instructions and the criterion."""
    return sum(len(part) if isinstance(part, str) else len(part.data) for part in request.exhibits) + 2000
