"""A scripted judge, for tests that must not call a model."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence

from skilljudge.judges.base import Judge
from skilljudge.judges.request import JudgeRequest
from skilljudge.judges.vote import Vote

__all__ = ["ScriptedJudge"]

Answer = Vote | bool | str
"""A vote, a bool, or one of "pass", "partial", "fail" and "error"."""


class ScriptedJudge(Judge):
    """Gives the answers that you script. It is free, and its votes are never cached.

    The script is one answer, a list with one for each vote on a request, or a function from a request to either.
    """

    reports_cost = True

    def __init__(
        self, script: Answer | Sequence[Answer] | Callable[[JudgeRequest], Answer | Sequence[Answer]] = "pass"
    ) -> None:
        self._script = script
        self._votes_given: Counter[str] = Counter()
        self._lock = threading.Lock()
        self.requests: list[JudgeRequest] = []
        """One for each vote that was asked for."""

    async def vote(self, request: JudgeRequest, n: int) -> Sequence[Vote]:
        return [self._next_vote(request) for _ in range(n)]

    def _next_vote(self, request: JudgeRequest) -> Vote:
        with self._lock:
            self.requests.append(request)
            number = self._votes_given[request.digest]
            self._votes_given[request.digest] += 1
        scripted = self._script(request) if callable(self._script) else self._script
        answer = scripted if isinstance(scripted, Vote | bool | str) else scripted[number % len(scripted)]
        if isinstance(answer, Vote):
            return answer.model_copy(update={"cost_usd": answer.cost_usd or 0})
        verdict = answer if isinstance(answer, str) else "pass" if answer else "fail"
        cause = "scripted_error" if verdict == "error" else None
        return Vote.model_validate(
            {"verdict": verdict, "explanation": f"Scripted {verdict}.", "cause": cause, "cost_usd": 0}
        )
