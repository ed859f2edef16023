"""Reading from a transcript whether a skill or an agent fired."""

import os.path
from dataclasses import dataclass
from pathlib import PurePath

from skilljudge.runs.loads import agent_loads, skill_loads
from skilljudge.runs.run import Run
from skilljudge.runs.transcript import Transcript
from skilljudge.suites.components import Component
from skilljudge.workflows.triggering.results import Probe

NOT_ON_OFFER = "not_on_offer"


@dataclass(frozen=True)
class Watched:
    """The skill or agent to look for, and where its file is in the run."""

    component: Component
    file: PurePath

    def probe(self, run: Run) -> Probe:
        """What the run shows so far. `fired` is True as soon as that is certain."""
        transcript, name = run.transcript, self.component.full_name
        offered = self._offered_as(transcript)
        if offered is None:
            if transcript.offer.skills is None:
                return Probe(fired=None, cause="broken", explanation=transcript.ending_detail or "It never started.")
            why = f"The start-up event does not offer {name}. Check it with `claude plugin validate`."
            return Probe(fired=None, cause=NOT_ON_OFFER, explanation=why)
        skills, agents = ([load for load in loads(run) if load.succeeded] for loads in (skill_loads, agent_loads))
        own = next(
            (load for load in (skills if self.component.kind == "skill" else agents) if load.name == offered), None
        )
        others = tuple(dict.fromkeys(load.name for load in (*skills, *agents) if load is not own))
        if own:
            return Probe(fired=True, route=own.route, others=others, explanation=f"{name} loaded by a {own.route}.")
        if self.component.kind == "skill" and self._was_read(run):
            return Probe(fired=True, route="read", others=others, explanation=f"The agent read {self.file.name}.")
        if run.ending in ("incomplete", "broken"):
            return Probe(fired=None, others=others, cause=run.ending, explanation=transcript.ending_detail or "")
        typed = any(load.route == "typed command" for load in skills)
        how = " within the turn limit" if run.ending == "max_turns" else ""
        return Probe(
            fired=False,
            route="typed command" if typed else None,
            others=others,
            explanation=f"{name} did not load{how}.",
        )

    def _offered_as(self, transcript: Transcript) -> str | None:
        offer, plugin = transcript.offer, self.component.plugin
        names = (
            offer.agents or () if self.component.kind == "agent" else (*(offer.skills or ()), *(offer.commands or ()))
        )
        spellings = sorted(self.component.spellings, key=lambda name: name != self.component.name)
        return next((full for name in spellings if (full := f"{plugin}:{name}" if plugin else name) in names), None)

    def _was_read(self, run: Run) -> bool:
        reads = (call.argument("file_path") for call in run.calls if call.tool == "Read" and call.status == "succeeded")
        return any(
            path and PurePath(os.path.normpath(PurePath(run.transcript.cwd or "", path))) == self.file for path in reads
        )
