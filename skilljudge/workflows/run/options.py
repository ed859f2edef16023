"""The keyword arguments of `run`."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from skilljudge.engine.options import AGENT_GROUP, TRUST_GROUP
from skilljudge.files import StrPath
from skilljudge.judges.options import CONCURRENCY
from skilljudge.options import Option, Rule, count_up_to, lazy_type
from skilljudge.workflows.compare.options import BaselineOptions
from skilljudge.workflows.replay.options import SuiteOptions

if TYPE_CHECKING:
    from skilljudge.runs.run import Run
    from skilljudge.suites.case import Case
else:
    Run = lazy_type("skilljudge.runs.run", "Run")
    Case = lazy_type("skilljudge.suites.case", "Case")

Agent = Callable[[Case], Run | Awaitable[Run]]

DEFAULT_CONCURRENCY = 1
_CONCURRENCY = CONCURRENCY._replace(help=f"runs (default: {DEFAULT_CONCURRENCY}) and judge calls at a time")
_ABLATION = "whether to run without the subject too (default: yes)"
_SECONDS = Rule("above 0, and at most 3600", lambda seconds: 0 < seconds <= 3600)
_agent_option = partial(Option, group=AGENT_GROUP)


class RunOptions(SuiteOptions, BaselineOptions, total=False):
    """The keyword arguments of `run`. `concurrency` and `max_cost_usd` cover the agent too."""

    concurrency: Annotated[int, _CONCURRENCY]
    out: Annotated[StrPath | None, Option("where the runs go (default: a new folder in results/)", "DIR")]
    resume: Annotated[bool, Option("make only the missing, broken or incomplete runs of that folder, or the newest")]
    subject: Annotated[StrPath | None, _agent_option("another version of the plugin or skill", "PATH")]
    skill: Annotated[str | None, _agent_option("for a trigger set: the skill that it is about", "NAME")]
    runs: Annotated[
        int | None, _agent_option("runs of each case and arm (default: the case's own)", "N", valid=count_up_to(50))
    ]
    model: Annotated[str | None, _agent_option("its model (default: the case's own, or Claude Code's)", "MODEL")]
    ablation: Annotated[Literal["none", "with-without"] | None, _agent_option(_ABLATION)]
    timeout: Annotated[
        float | None, _agent_option("seconds for one run (default: the case's own)", "SECONDS", valid=_SECONDS)
    ]
    allow_tools: Annotated[Sequence[str], Option("tools such as Write, Edit or Bash", "TOOL", group=TRUST_GROUP)]
    trust_plugin: Annotated[bool, Option("run the plugin, hooks and all, as you", group=TRUST_GROUP)]
    agent_command: Annotated[
        str | Sequence[str] | None, _agent_option("another agent: a prompt goes in, a transcript comes out", "COMMAND")
    ]
    agent: Annotated[Agent | None, Option("a function, sync or async, in place of Claude Code", flags=())]
