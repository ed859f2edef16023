"""Which skills and subagents really loaded in a run."""

import re
from typing import Literal, NamedTuple

from skilljudge.runs.run import Run
from skilljudge.runs.transcript import AvailableComponents, Message, is_user_turn

AGENT_TOOLS = ("Agent", "Task")
TYPED_COMMAND = re.compile(r"\s*/([\w.:-]+)(?:\s|$)")
_SKILL_FILE = r"([\w.:-]{1,100})[/\\]+SKILL\.md"
_INJECTED_SKILL = r"\s*<skill>\s*<name>([^<]+)</name>"


class Invocation(NamedTuple):
    """One attempt to load a skill or to start a subagent."""

    name: str
    route: Literal["call", "typed command"]
    succeeded: bool | None
    """None if the transcript does not say."""

    def refers_to(self, wanted: str, offer: AvailableComponents) -> bool:
        """Whether this is the wanted one. If a plugin has `plugin:name`, `name` means that and not a built-in."""
        wanted = wanted.removeprefix("/")
        available = (*(offer.skills or ()), *(offer.agents or ()))
        if len(prefixed := {name for name in available if name.endswith(f":{wanted}")}) == 1:
            wanted = prefixed.pop()
        if ":" in wanted and (":" in self.name or (wanted in available and self.name in available)):
            return wanted == self.name
        return wanted.rpartition(":")[2] == self.name.rpartition(":")[2]


def skill_invocations(run: Run) -> list[Invocation]:
    """Skill calls, and commands that the user typed."""
    available = run.transcript.offer.skills or []
    calls = [
        Invocation(
            call.loaded or _full_name(name.removeprefix("/"), available),
            "call",
            None if call.status == "unknown" else call.status == "succeeded",
        )
        for call in run.calls
        if call.tool in ("Skill", "activate_skill", "skill") and (name := call.argument("skill", "command", "name"))
    ]
    without_a_tool = [] if run.transcript.is_from_claude_code else _invocations_without_a_tool(run)
    return [*_typed_commands(run), *calls, *without_a_tool]


def _invocations_without_a_tool(run: Run) -> list[Invocation]:
    """Codex injects a skill that the user names, and otherwise reads its file, which may or may not be a load."""
    injected = (step.text for step in run.transcript.steps if isinstance(step, Message) and step.role == "system")
    named = [found[1] for text in injected if (found := re.match(_INJECTED_SKILL, text))]
    read = [name for call in run.calls for name in re.findall(_SKILL_FILE, str(call.input))]
    return [
        *(Invocation(name, "typed command", True) for name in named),
        *(Invocation(name, "call", None) for name in read),
    ]


def agent_invocations(run: Run) -> list[Invocation]:
    """Calls that started a subagent or tried to, and subagents that started some other way."""
    available = run.transcript.offer.agents or []
    calls = [
        Invocation(
            call.loaded or _full_name(call.argument("subagent_type") or "general-purpose", available),
            "call",
            True if call.loaded else None if call.status == "unknown" else call.status == "succeeded",
        )
        for call in run.calls
        if call.tool in AGENT_TOOLS
    ]
    # A forked skill that names no agent runs in the default one, which nobody chose.
    known = {"general-purpose", *(invocation.name for invocation in calls if invocation.succeeded)}
    return [*calls, *(Invocation(name, "call", True) for name in run.transcript.started_agents if name not in known)]


def _typed_commands(run: Run) -> list[Invocation]:
    offer = run.transcript.offer
    available = [*(offer.skills or ()), *(offer.commands or ())]
    turns = [step.text for step in run.transcript.steps if is_user_turn(step)]
    invocations = []
    for text in turns or [run.prompt or ""]:
        if typed := TYPED_COMMAND.match(text):
            name = _full_name(typed[1], available)
            known = offer.skills is not None or offer.commands is not None
            invocations.append(Invocation(name, "typed command", name in available if known else None))
    return invocations


def _full_name(name: str, available: list[str]) -> str:
    if name in available:
        return name
    prefixed = {candidate for candidate in available if candidate.endswith(f":{name}")}
    return prefixed.pop() if len(prefixed) == 1 else name
