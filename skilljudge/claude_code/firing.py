"""Reading from a transcript whether a skill or an agent fired."""

import os.path
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from skilljudge.engine.results.triggers import Probe
from skilljudge.runs.formats.source import TranscriptSource
from skilljudge.runs.run import Run
from skilljudge.runs.skill_invocations import Invocation, agent_invocations, skill_invocations
from skilljudge.runs.transcript import AvailableComponents
from skilljudge.suites.subject.components import Component

NOT_AVAILABLE = "not_on_offer"
_TYPED = re.compile(r"\s*/(\S+)")


def typed_name(query: str) -> str | None:
    """The command that the query starts with."""
    return typed[1] if (typed := _TYPED.match(query)) else None


def _plugins_in(run: Run) -> list[str]:
    events = TranscriptSource(run.transcript.stream or b"").records
    start: dict[str, Any] = next((event for event in events if event.get("subtype") == "init"), {})
    return [plugin.get("name") for plugin in start.get("plugins", ())]


@dataclass(frozen=True)
class TriggerWatcher:
    """Looks for one skill or agent in a run. `file` is its copy there, and `siblings` are all of the subject's."""

    component: Component
    file: PurePath
    siblings: Sequence[Component]

    def probe(self, run: Run) -> Probe:
        """What the run shows so far. `fired` is True as soon as that is certain."""
        name, is_skill = self.component.full_name, self.component.kind == "skill"
        if problem := self._error_if_unavailable(run):
            return problem
        skills, agents = self._skill_loads(run), [load for load in agent_invocations(run) if load.succeeded]
        own = [load for load in (skills if is_skill else agents) if load.name == name]
        others = tuple(dict.fromkeys(load.name for load in (*skills, *agents) if load not in own))
        if own:
            return Probe(fired=True, route=own[0].route, others=others, explanation=f"{name} loaded: {own[0].route}.")
        if is_skill and self._was_read(run):
            return Probe(fired=True, route="read", others=others, explanation=f"The agent read {self.file.name}.")
        if run.ending in ("incomplete", "broken"):
            return Probe(fired=None, others=others, cause=run.ending, explanation=run.transcript.ending_detail or "")
        typed = any(load.route == "typed command" for load in skills)
        why = f"{name} did not load{' within the turn limit' if run.ending == 'max_turns' else ''}."
        return Probe(fired=False, route="typed command" if typed else None, others=others, explanation=why)

    def is_visible_to_replay(self, run: Run) -> bool:
        """Whether `replay` will also see that it fired, without knowing its file or its frontmatter."""
        loads = skill_invocations(run) if self.component.kind == "skill" else agent_invocations(run)
        return any(load.succeeded and load.refers_to(self.component.full_name, run.transcript.offer) for load in loads)

    def _error_if_unavailable(self, run: Run) -> Probe | None:
        available, name = run.transcript.offer, self.component.full_name
        if available.skills is None:
            return Probe(fired=None, cause="broken", explanation=run.transcript.ending_detail or "It never started.")
        names = available.agents or () if self.component.kind == "agent" else self._skills_in(available)
        if name in names and (self.component.plugin is None or self.component.plugin in _plugins_in(run)):
            return None
        why = f"The start-up event does not offer {name}. Check it with `claude plugin validate`."
        return Probe(fired=None, cause=NOT_AVAILABLE, explanation=why)

    def _skills_in(self, available: AvailableComponents) -> set[str]:
        # The start-up event lists what the user may type, so it leaves out a skill that only the model may invoke.
        unlisted = (each.full_name for each in self.siblings if each.kind == "skill" and not each.is_typeable)
        return {*(available.skills or ()), *(available.commands or ()), *unlisted}

    def _skill_loads(self, run: Run) -> list[Invocation]:
        """The skills that loaded successfully, under the names that Claude Code lists them by."""
        available = run.transcript.offer
        typed = self._listed_name(typed_name(run.prompt or "") or "", available)
        calls = (load for load in skill_invocations(run) if load.route == "call" and load.succeeded)
        return [
            *([Invocation(typed, "typed command", True)] if typed in (available.commands or ()) else []),
            *(load._replace(name=self._listed_name(load.name, available)) for load in calls),
        ]

    def _listed_name(self, given: str, available: AvailableComponents) -> str:
        """Resolve a name as Claude Code does: first as a listed name, even a built-in's, then as a declared one."""
        if given in self._skills_in(available):
            return given
        skills = (each for each in self.siblings if each.kind == "skill" and each.declared_name)
        named = (each for each in skills if given in (each.declared_name, f"{each.plugin}:{each.declared_name}"))
        return next((each.full_name for each in named), given)

    def _was_read(self, run: Run) -> bool:
        reads = (call.argument("file_path") for call in run.calls if call.tool == "Read" and call.status == "succeeded")
        return any(
            path and PurePath(os.path.normpath(PurePath(run.transcript.cwd or "", path))) == self.file for path in reads
        )
