"""What a judge backend provides."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any

from skilljudge.errors import UsageError
from skilljudge.judges.vote import Vote
from skilljudge.options import lazy_type

if TYPE_CHECKING:
    from skilljudge.judges.request import JudgeRequest
else:
    JudgeRequest = lazy_type("skilljudge.judges.request", "JudgeRequest")

JudgeFunction = Callable[[str], str | Awaitable[str] | None]
"""Takes the prompt and returns the model's text."""


class Judge(ABC):
    """A model that can be asked about one criterion. Subclass it and write `vote`."""

    model: str = ""
    identity: str | None = None
    """All that makes its answers what they are, such as its model and settings. With None, they are not cached."""
    endpoint: str = ""
    """The server that answers. Votes from one server are not reused for another."""
    context_tokens: int = 200_000
    takes_images: bool = True
    """With False, an image that a grader names is an `error`, and any other is a gap that the judge is told of."""

    can_write: bool = False
    """Set by the built-in judges that can also be asked for text, such as a rewritten rubric."""

    votes_per_call: int = 1
    calls_at_once: int = 0
    """For a judge that gathers calls and sends them together: how many it wants, whatever the concurrency."""
    caches_prefix: bool = False
    """Whether a request is cheaper once another with the same start has begun."""
    reports_cost: bool = False
    """Whether its votes come with their cost, so that no price list is needed."""

    @abstractmethod
    async def vote(self, request: JudgeRequest, n: int) -> Sequence[Vote]:
        """`n` independent votes. Raise TransientJudgeError to be asked again. Other exceptions are `error` votes."""

    @property
    def name(self) -> str:
        """What results call it."""
        return type(self).__name__

    def with_model(self, model: str) -> "Judge":
        """A judge like this one that asks another model, for a grader that names its own `model`."""
        raise UsageError(
            f"The grader names the model {model!r}, and the judge {self.name} cannot switch models. "
            f"Remove the grader's `model`, or give {type(self).__name__} a `with_model(model)` method."
        )

    def prepare(self) -> None:  # noqa: B027
        """Do the slow set-up before a job's first call. Raise JudgeFault if no call can work."""

    def wire_form(self, request: JudgeRequest) -> dict[str, Any]:
        """Exactly what is sent for the request."""
        return {"system": request.system, "user": request.text, "schema": request.schema}
