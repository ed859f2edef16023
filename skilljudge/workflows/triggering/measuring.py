"""Running each query, and keeping its transcripts."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skilljudge.claude_code import find_claude, require_ready
from skilljudge.errors import UsageError
from skilljudge.judges.prices import Prices
from skilljudge.judges.side_by_side import side_by_side
from skilljudge.models import well_formed
from skilljudge.process import Child, scratch_folder, started
from skilljudge.runs.formats import read_transcript
from skilljudge.runs.formats.conversation import count_tokens
from skilljudge.runs.record import RunRecord
from skilljudge.runs.run import Run
from skilljudge.runs.saved import TRACE_FILE
from skilljudge.runs.saving import save_run
from skilljudge.runs.setting import Setting
from skilljudge.runs.source import Source
from skilljudge.suites.components import Component
from skilljudge.suites.triggers import Query
from skilljudge.workflows.live.trees import Hidden
from skilljudge.workflows.triggering import options as defaults
from skilljudge.workflows.triggering.firing import NOT_ON_OFFER, Watched
from skilljudge.workflows.triggering.options import TriggerOptions
from skilljudge.workflows.triggering.results import Probe
from skilljudge.workflows.triggering.sandbox import NEEDED_FLAGS, Sandbox

_REFUSED = re.compile(rb'"(?:api_)?error_status":40[13]\b')
_BROKEN_RUNS_IN_AN_OUTAGE = 12


@dataclass
class Measurement:
    """One pass over a trigger set."""

    subject: Path
    out: Path
    hidden: Hidden
    options: TriggerOptions
    warnings: list[str]
    model: str | None = None
    _probes: dict[tuple[int, int], Probe] = field(default_factory=dict)
    _spent: float = 0
    _broken_in_a_row: int = 0
    _stopped_by: Probe | None = None
    _not_on_offer: dict[str, Probe] = field(default_factory=dict)

    async def probe_all(self, queries: Sequence[tuple[Query, Component]]) -> list[list[Probe]]:
        """For each query, its runs."""
        claude, runs = find_claude(), self.options.get("runs", defaults.DEFAULT_RUNS)
        await asyncio.to_thread(require_ready, claude, [], NEEDED_FLAGS)
        jobs = [(index, number) for number in range(runs) for index in range(len(queries))]
        progress = self.options.get("progress") or (lambda stage, done, total: None)
        with scratch_folder() as folder:
            sandbox = Sandbox.make(folder, self.subject, self.hidden)
            turns = self.options.get("max_turns", defaults.DEFAULT_MAX_TURNS)
            command = sandbox.command(claude, self.options.get("model"), turns)

            async def probe(job: tuple[int, int]) -> None:
                query, component = queries[job[0]]
                known = self._stopped_by or self._not_on_offer.get(component.full_name)
                self._probes[job] = known or await self._run(query, job[1] + 1, sandbox, command, component)
                progress("Running", len(self._probes), len(jobs))

            progress("Running", 0, len(jobs))
            await side_by_side(jobs, probe, self.options.get("concurrency", defaults.DEFAULT_CONCURRENCY))
        return [[self._probes[index, number] for number in range(runs)] for index in range(len(queries))]

    async def _run(
        self, query: Query, number: int, sandbox: Sandbox, command: list[str], component: Component
    ) -> Probe:
        timeout = self.options.get("timeout", defaults.DEFAULT_TIMEOUT_SECONDS)
        stream = _Stream(query.query, sandbox.watching(component))
        with scratch_folder() as private:
            env, stdin = sandbox.environment(private), well_formed(query.query).encode()
            try:
                with started(command, cwd=sandbox.workspace, env=env, stdin=stdin) as child:
                    await child.wait(timeout, until=lambda: stream.is_settled(child))
                    done = child.finish()
            except OSError as error:
                raise UsageError(f"Claude Code cannot start: {error}") from error
        run, probe = stream.read(done.stdout)
        if probe.fired is None and probe.cause != NOT_ON_OFFER:
            if _REFUSED.search(done.stdout):
                why = "Claude Code's credentials were refused. Log in again, or check ANTHROPIC_API_KEY."
                probe = probe.model_copy(update={"cause": "bad_credentials", "explanation": why})
            elif done.code is None:
                why = f"The run timed out after {timeout:g}s. Raise --timeout."
                probe = probe.model_copy(update={"cause": "timeout", "explanation": why})
            elif said := done.stderr.decode(errors="replace").strip():
                probe = probe.model_copy(update={"explanation": f"{probe.explanation} {said[-300:]}"})
        self._note(probe, run, component)
        return self._keep(query, number, stream.whole_lines, run, probe)

    def _keep(self, query: Query, number: int, trace: bytes, run: Run, probe: Probe) -> Probe:
        transcript, folder = run.transcript, self.out / query.name / str(number)
        stopped_early = bool(probe.fired) and run.ending == "incomplete"
        record = RunRecord(
            case=query.name,
            agent="claude",
            ending="broken" if probe.cause == NOT_ON_OFFER else "completed" if stopped_early else run.ending,
            ending_detail=probe.explanation if probe.fired is None else None,
            stopped_early=stopped_early or None,
            model=transcript.model,
            cli_version=transcript.cli_version,
            cost_usd=transcript.usage.cost_usd,
        )
        save_run(folder, record, trace)
        facts = {"source": str(folder / TRACE_FILE), "turns": transcript.usage.turns, "cost_usd": record.cost_usd}
        return Probe.model_validate(probe.model_dump() | facts)

    def _note(self, probe: Probe, run: Run, component: Component) -> None:
        """Start no more runs once they could only fail too, or cost too much."""
        self.model = self.model or run.transcript.model
        self._broken_in_a_row = self._broken_in_a_row + 1 if probe.cause == "broken" else 0
        limit = self.options.get("max_cost_usd")
        self._spent += 0 if limit is None else _cost_of(run)
        if probe.cause == NOT_ON_OFFER:
            self._not_on_offer[component.full_name] = probe
        elif probe.cause == "bad_credentials":
            self._stop(probe.cause, probe.explanation)
        elif self._broken_in_a_row >= _BROKEN_RUNS_IN_AN_OUTAGE:
            self._stop("outage", f"Every run is failing, so no more were started. {probe.explanation}")
        elif limit is not None and self._spent >= limit:
            self.stop_at_the_limit()

    def stop_at_the_limit(self) -> None:
        self._stop("cost_limit", "The runs stopped at --max-cost-usd.")

    def _stop(self, cause: str, message: str) -> None:
        if not self._stopped_by:
            self.warnings.append(message)
            self._stopped_by = Probe(fired=None, cause=cause, explanation=f"Not run: {cause.replace('_', ' ')}.")


def _cost_of(run: Run) -> float:
    """A run that is stopped early reports no cost, so that is worked out from the tokens of its replies."""
    if (reported := run.transcript.usage.cost_usd) is not None:
        return reported
    messages = (event.get("message") for event in Source(run.transcript.stream or b"").records)
    tokens = {each.get("id"): count_tokens(each.get("usage")) for each in messages if isinstance(each, dict)}
    return sum(Prices(run.transcript.model or "").estimate(count) or 0 for count in tokens.values() if count)


class _Stream:
    """A run's output as it grows."""

    def __init__(self, query: str, watched: Watched) -> None:
        self._query, self._watched = query, watched
        self._size = 0
        self.whole_lines = b""

    def read(self, output: bytes) -> tuple[Run, Probe]:
        self.whole_lines = output[: output.rfind(b"\n") + 1]
        run = Run(read_transcript(Source(self.whole_lines)), setting=Setting(prompt=self._query))
        return run, self._watched.probe(run)

    def is_settled(self, child: Child) -> bool:
        """Only a load of that very skill ends a run early, unless going on could show nothing."""
        if (size := child.stdout.stat().st_size) == self._size:
            return False
        self._size = size
        _, probe = self.read(child.stdout.read_bytes())
        return bool(probe.fired or probe.cause == NOT_ON_OFFER or _REFUSED.search(self.whole_lines))
