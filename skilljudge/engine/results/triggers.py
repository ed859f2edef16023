"""The result of measuring when a skill fires."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import computed_field

from skilljudge.engine.results.base import Result
from skilljudge.engine.results.comparison import Comparison
from skilljudge.engine.results.rates import Rate
from skilljudge.engine.results.replay import PlannedRuns
from skilljudge.judges.tally import JudgeTally
from skilljudge.judges.vote import Vote
from skilljudge.models import Outcome, PathText, Record, Text, optional
from skilljudge.stats.rates import FLOAT_NOISE

if TYPE_CHECKING:
    from skilljudge.suites.formats.trigger_sets.queries import Query


class Probe(Record):
    """One run of one query."""

    fired: bool | None
    """None if the run does not show whether the skill fired, for example because it crashed."""
    route: Literal["call", "read", "typed command"] | None = optional()
    others: tuple[Text, ...] = ()
    """The other skills and agents that loaded."""
    cause: str | None = optional()
    explanation: Text = ""
    source: PathText | None = optional()
    turns: int | None = optional()
    cost_usd: float | None = optional()
    model: Text | None = optional()
    """The agent's model, as the transcript names it."""
    cli_version: Text | None = optional()


class QueryResult(Record):
    """How often one query fired the skill. The first five fields match other tools' baseline files."""

    query: Text
    should_trigger: bool
    triggers: int
    runs: int
    """The runs that show whether the skill fired. The others are `errors`."""
    trigger_rate: float | None
    errors: int
    outcome: Outcome
    skill: Text
    source: PathText | None = optional()
    """`FILE:LINE` in the trigger set."""
    typed_command: bool = False
    """The user typed the skill's name, so it is left out of `positives` and `negatives`."""
    fired_instead: dict[Text, int]
    """What loaded in the runs where the skill did not."""
    mode: Text | None = optional()
    predicted_mode: Text | None = optional()
    probes: tuple[Probe, ...] = ()
    votes: tuple[Vote, ...] | None = optional()
    """For a prediction: the judge's votes."""

    @computed_field(alias="pass")  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return self.outcome == "pass"

    model_config = Record.model_config | {"serialize_by_alias": True}

    @classmethod
    def from_probes(cls, query: "Query", skill: str, probes: Sequence[Probe], threshold: float) -> "QueryResult":
        fired, errors = sum(bool(probe.fired) for probe in probes), sum(probe.fired is None for probe in probes)
        runs = len(probes) - errors
        # An error counts only if it could have carried the rate across the threshold.
        verdicts = {
            (count / len(probes) >= threshold - FLOAT_NOISE) == query.should_trigger
            for count in (fired, fired + errors)
        }
        return cls(
            query=query.query,
            should_trigger=query.should_trigger,
            triggers=fired,
            runs=runs,
            trigger_rate=fired / runs if runs else None,
            errors=errors,
            outcome="error" if len(verdicts) > 1 or not runs else "pass" if verdicts.pop() else "fail",
            skill=skill,
            source=query.source,
            typed_command=any(probe.route == "typed command" for probe in probes),
            fired_instead=Counter(other for probe in probes if probe.fired is False for other in probe.others),
            mode=query.mode,
            probes=tuple(probes),
        )

    of = from_probes  # Its name in version 0.1.


class SkillUnderTest(Record):
    """A skill or agent, with the text by which it was offered when the queries were tried."""

    name: Text
    kind: Literal["skill", "agent"]
    path: PathText
    description: Text
    when_to_use: Text | None = optional()
    only_typed: bool | None = optional()
    """True for a skill with `disable-model-invocation: true`, which no description can make fire."""


class TriggerResult(Result):
    """The result of `triggers`: how often each query fired the skill, measured or predicted."""

    kind: Literal["triggers"] = "triggers"
    outcome: Outcome
    predicted: bool
    """A judge's opinion from the skill's text, not a measurement."""
    threshold: float
    model: Text | None = optional()
    skills: tuple[SkillUnderTest, ...] | None = optional()
    """What the queries were tried against. Results of version 0.1 have none."""
    positives: Rate
    """How many of the queries that should fire passed."""
    negatives: Rate
    judge: JudgeTally
    folder: PathText | None = optional()
    planned: tuple[PlannedRuns, ...] | None = optional()
    planned_extra: tuple[PlannedRuns, ...] | None = optional()
    """In a dry run with `fail_on="new-failure"`: the most runs that confirming each query could add."""
    warnings: tuple[Text, ...] = ()
    comparison: Comparison | None = optional()
    """The comparison with a baseline, if the command was given one."""
    results: tuple[QueryResult, ...]


def class_rate(results: Sequence[QueryResult], should_trigger: bool) -> Rate:
    """The pass rate of the queries that should trigger, or of those that should not."""
    outcomes = [r.outcome for r in results if r.should_trigger == should_trigger and not r.typed_command]
    return Rate.from_counts(outcomes.count("pass"), outcomes.count("pass") + outcomes.count("fail"))
