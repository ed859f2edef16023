"""Making calls to a judge: the concurrency limit, pacing, retries, the cost limit, and stopping in an outage."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from typing import Any, NamedTuple, TypeVar

from skilljudge.concurrency import run_in_thread, run_on
from skilljudge.errors import TransientJudgeError
from skilljudge.judges.base import Judge
from skilljudge.judges.cost_tracker import SMALLEST_CACHED_PREFIX, CostTracker
from skilljudge.judges.faults import JudgeFault
from skilljudge.judges.pacing import Pacer
from skilljudge.judges.request import JudgeRequest
from skilljudge.judges.retrying import with_retries
from skilljudge.judges.tally import JudgeUsage
from skilljudge.judges.vote import CANNOT_TELL, Vote
from skilljudge.wording import option

Result = TypeVar("Result")

FAILED_REQUESTS_IN_AN_OUTAGE = 3
STOP_SECONDS = 60
_HEAD_START_SECONDS = 5
_MAX_PREFIXES = 1024


class Caller(NamedTuple):
    """The call to the engine that wants some votes."""

    usage: JudgeUsage
    loop: asyncio.AbstractEventLoop | None
    """Where a user's async judge or client runs, because it may be bound to that loop. None for our own."""
    started_at: float


class _Stop(NamedTuple):
    fault: JudgeFault
    at: float

    @property
    def short_fault(self) -> JudgeFault:
        """For each vote. The full message is given once, as a warning."""
        return JudgeFault(self.fault.cause, f"Not judged: {self.fault.cause.replace('_', ' ')}.", fatal=True)


class JudgeClient:
    """Makes an engine's calls to one model. Every failure comes back as an `error` vote.

    A fault that stops it, such as an unknown model, does not stop the clients of other models.
    """

    def __init__(self, judge: Judge, costs: CostTracker, concurrency: int) -> None:
        self.judge, self.costs = judge, costs
        self._slots = asyncio.Semaphore(judge.calls_at_once or concurrency)
        self.pacer = Pacer()
        self._preparing: asyncio.Future[None] | None = None
        self._warmed_prefixes: dict[str, asyncio.Event] = {}
        self._failed_in_a_row: set[str] = set()
        self._stop: _Stop | None = None
        self.loops_in_use: list[asyncio.AbstractEventLoop | None] = []
        """Those of the open sessions and of the calls in flight."""

    def with_judge(self, judge: Judge, costs: CostTracker) -> "JudgeClient":
        """A client for another model, under the same concurrency limit and pace."""
        other = JudgeClient(judge, costs, 1)
        other._slots, other.pacer, other.loops_in_use = self._slots, self.pacer, self.loops_in_use
        return other

    async def request_votes(self, request: JudgeRequest, count: int, callers: Sequence[Caller]) -> list[Vote]:
        """The votes of one call. Callers leave `callers` when cancelled, and with none left the call is not made."""
        try:
            if callers:
                await self.ready(callers[-1])
            is_cached_prefix = self.judge.caches_prefix and request.tokens >= SMALLEST_CACHED_PREFIX
            async with self._slot_after_warming(request) if is_cached_prefix else self._slots:
                votes = await with_retries(
                    lambda: self._call(request, count, callers), self.pacer.active_time, bool(self._failed_in_a_row)
                )
        except JudgeFault as fault:
            return [self.record_fault(fault, request.digest, callers)] * count
        if votes:
            self._failed_in_a_row.clear()
        return votes

    async def ready(self, caller: Caller) -> None:
        """Wait until a call can be made. Raises JudgeFault while the client is stopped.

        A stop ends for a caller that started after it, or else after a while, so that a long-lived engine recovers.
        """
        if self._stop and (caller.started_at > self._stop.at or time.perf_counter() > self._stop.at + STOP_SECONDS):
            self._stop = None
            self._failed_in_a_row.clear()
        if self._stop is None:
            await self.prepare()
        self._require_not_stopped()

    async def prepare(self) -> None:
        """Set the judge up, once. A failed set-up is tried again next time."""
        if self._preparing is None or (self._preparing.done() and self._preparing.exception()):
            self._preparing = asyncio.ensure_future(with_retries(lambda: run_in_thread(self._prepare), time.monotonic))
        await asyncio.shield(self._preparing)

    async def run_for(self, caller: Caller, call: Callable[[], Coroutine[Any, Any, Result]]) -> Result:
        """Await one of the judge's methods on the right event loop."""
        if caller.loop is None:
            return await call()
        self.loops_in_use.append(caller.loop)
        try:
            return await run_on(caller.loop, call())
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            # That caller's loop is shutting down. Any other caller who waits for this request tries again.
            raise JudgeFault("judge_crashed", "The judge's call was cancelled.", transient=True) from None
        finally:
            self.loops_in_use.remove(caller.loop)

    def record_fault(self, fault: JudgeFault, request_digest: str, callers: Sequence[Caller]) -> Vote:
        """Stop making calls if the fault calls for it, and return its `error` vote."""
        if fault.outage and not fault.is_rate_limit:
            self._failed_in_a_row.add(request_digest)
        if self._stop is None and fault.fatal:
            self._stop = _Stop(fault, time.perf_counter())
        elif self._stop is None and len(self._failed_in_a_row) >= FAILED_REQUESTS_IN_AN_OUTAGE:
            outage = JudgeFault("outage", f"The judge seems to be down, so it was asked no more. {fault.message}")
            self._stop = _Stop(outage, time.perf_counter())
        if self._stop is None:
            return fault.vote
        is_not_set_up = self._stop.fault.cause in ("no_credentials", "missing_program")
        way_round = f" Or pass {option('judge', False)} to run only the deterministic graders."
        for caller in callers:
            caller.usage.warn(self._stop.fault.message + way_round * (is_not_set_up and caller.usage.can_skip_judge))
        return Vote.error(fault.cause, self._stop.short_fault.message, fault.raw) if fault.fatal else fault.vote

    def _require_not_stopped(self) -> None:
        if self._stop:
            raise self._stop.short_fault

    def _prepare(self) -> None:
        try:
            self.judge.prepare()
        except JudgeFault:
            raise
        except TransientJudgeError as error:
            raise JudgeFault.from_transient_error(error) from error
        except Exception as error:
            raise JudgeFault("judge_crashed", f"The judge could not start: {error!r}", fatal=True) from error
        self.costs.prices.estimate(1)  # Loads the price list now, and not between two calls.

    @contextlib.asynccontextmanager
    async def _slot_after_warming(self, request: JudgeRequest) -> AsyncIterator[None]:
        """The API caches a prefix only once a response has begun, so the first request with it goes ahead alone."""
        warmed = asyncio.Event()
        first = self._warmed_prefixes.setdefault(request.prefix_digest, warmed)
        if len(self._warmed_prefixes) > _MAX_PREFIXES:
            del self._warmed_prefixes[next(iter(self._warmed_prefixes))]
        if first is not warmed:
            await first.wait()
        async with self._slots:
            head_start = asyncio.get_running_loop().call_later(_HEAD_START_SECONDS, warmed.set)
            try:
                yield
            finally:
                head_start.cancel()
                warmed.set()

    async def _call(self, request: JudgeRequest, count: int, callers: Sequence[Caller]) -> list[Vote]:
        def is_wanted() -> bool:
            self._require_not_stopped()
            self.costs.require_room()
            return bool(callers)

        self._require_not_stopped()
        async with self.costs.reserving(request.tokens):
            if not is_wanted():
                return []
            return await self.pacer.call(lambda: self._send(request, count, callers[0]), is_wanted) or []

    async def _send(self, request: JudgeRequest, count: int, caller: Caller) -> list[Vote]:
        try:
            answered = list(await self.run_for(caller, lambda: self.judge.vote(request, count)))
        except JudgeFault:
            raise
        except TransientJudgeError as error:
            raise JudgeFault.from_transient_error(error) from error
        except Exception as error:
            raise JudgeFault("judge_crashed", f"The judge raised {error!r}") from error
        if len(answered) != count or not all(isinstance(vote, Vote) for vote in answered):
            raise JudgeFault("judge_crashed", f"The judge was asked for {count} votes, and gave {answered!r:.200}")
        return _checked(self.costs.record(answered, caller.usage, request.tokens), request)


def _checked(votes: list[Vote], request: JudgeRequest) -> list[Vote]:
    """Refuse the verdicts that the request did not allow."""
    if votes[0].cause == "schema_not_enforced":  # Paid for, and the API's advice is to send it again.
        raise JudgeFault(votes[0].cause, votes[0].explanation or "", transient=True, raw=votes[0].raw)
    if not request.question.allows_partial and any(vote.verdict == "partial" for vote in votes):
        raise JudgeFault("unknown_verdict", "The judge gave partial credit, which was not allowed.")
    if CANNOT_TELL in request.verdicts:
        return votes
    refused = {"cause": "unknown_verdict", "explanation": "The judge's verdict, 'cannot_tell', was not allowed."}
    return [vote.model_copy(update=refused) if vote.cause == CANNOT_TELL else vote for vote in votes]
