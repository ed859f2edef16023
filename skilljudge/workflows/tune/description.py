"""A skill's or an agent's description as a text to tune, on the queries of a trigger set."""

import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from skilljudge.engine.job import Job
from skilljudge.engine.results.about import About
from skilljudge.engine.results.triggers import QueryResult
from skilljudge.errors import LoadError, UsageError
from skilljudge.js.utf16 import to_code_units
from skilljudge.judges.question import PromptSection
from skilljudge.suites.editing.descriptions import description_text
from skilljudge.suites.examples.tuning_record import record_path
from skilljudge.suites.formats.trigger_sets.loading import TriggerSet
from skilljudge.suites.formats.trigger_sets.queries import Query
from skilljudge.suites.subject.components import Component, components_of
from skilljudge.wording import counted, list_names, option
from skilljudge.workflows.triggers.predicting import predict, unseen_files
from skilljudge.workflows.triggers.sets import subject_for
from skilljudge.workflows.tune.description_queries import (
    component_to_tune,
    is_about,
    is_typed,
    siblings_queries,
    words_of,
)
from skilljudge.workflows.tune.description_runs import DescriptionRuns
from skilljudge.workflows.tune.quoting import plain_words
from skilljudge.workflows.tune.tunable import Item, Measurement, Original

MAX_DESCRIPTION = 1024
"""The Agent Skills specification's limit."""
MAX_LISTING = 1536
"""Claude Code cuts a skill's `description` and `when_to_use`, joined by " - ", to this length."""
_AGENT_GROWTH = 1.25
_MAX_FILE_SHOWN = 6000

_INSTRUCTIONS = """\
You improve the description of {a_kind} for Claude Code, an AI agent.

When a user sends a message, Claude Code sees only the name and the description of each skill and subagent on offer, \
and decides from those whether to {use} one. The examples are users' messages, which their author labelled by whether \
they should trigger {name}. Say what it does, and which kinds of request it is for, in terms of what the user wants \
done. Where requests of a nearby kind trigger it wrongly, say what it is not for.

Promise nothing that its file does not deliver. Leave to the other skills and subagents the requests that are theirs: \
a rewrite that takes one is thrown away. Do not order Claude Code to always {use} it.

The text is the description alone, with no frontmatter, key or quotes around it. It must not be longer than {limit} \
characters, and the one in the file has {length}.\
"""


class TunableDescription:
    """Measured by Claude Code on a copy of the subject, or with `predict` by the judge. See `Tunable`."""

    def __init__(self, loaded: TriggerSet, job: Job) -> None:
        self._job, self._draws = job, itertools.count(1)
        self.warnings = [str(warning) for warning in loaded.warnings]
        subject = subject_for(loaded, job.options.get("subject"))
        self._component = component = component_to_tune(loaded, subject, job.options.get("skill"))
        if component.is_only_typed:
            fix = "Remove `disable-model-invocation` from its frontmatter."
            raise LoadError.at(component.path, f"No description can make {component.full_name} fire.", fix)
        self._available = components_of(subject)
        self._file = description_text(component.path)
        self._limit = length_limit(component)
        own = self._own_queries(loaded)
        self._queries = [*own, *siblings_queries(loaded, subject, component, self.warnings)]
        every = [_item(query, position) for position, query in enumerate(self._queries)]
        self.items: Sequence[Item] = every[: len(own)]
        self._controls = every[len(own) :]
        self._runs = None
        if not job.options.get("predict"):
            self._runs = DescriptionRuns(loaded, subject, component, self._queries, job, self.warnings)
        elif job.settings.is_on:
            self.warnings += unseen_files(self._queries)
        else:
            raise UsageError(f"{option('predict')} needs the judge, so drop {option('judge', False)}.")
        self.original = Original(
            target="description",
            name=component.full_name,
            text=self._file.text,
            about=About.today(loaded.path, subject, skill=component.full_name),
            path=component.path,
            file_hash=self._file.file_hash,
            record_path=record_path(loaded.path),
            shares_record=True,
            context=f"{component.name}\n{component.when_to_use}",
        )
        a_kind, use = ("a skill", "load") if component.kind == "skill" else ("a subagent", "delegate to")
        name, length = f"this {a_kind[2:]}", _length(self._file.text)
        self.instructions = _INSTRUCTIONS.format(a_kind=a_kind, use=use, name=name, limit=self._limit, length=length)

    def result_fields(self) -> dict[str, Any]:
        """What the result says of how the queries were tried."""
        return {"predicted": self._runs is None, "agent": self._runs and self._runs.tally}

    def controls(self, items: Sequence[Item]) -> Sequence[Item]:
        """The siblings' queries. They come from neither part, so both parts have them all."""
        return self._controls

    def load_problem(self, text: str) -> str | None:
        if _length(text) > self._limit:
            return f"It has {_length(text)} characters, and the limit is {self._limit}."
        try:
            self._file.bytes_with(text)
        except LoadError as error:
            return error.problems[0].message
        return None

    def measure(self, text: str, items: Sequence[Item], *, fresh: bool = False) -> list[Measurement]:
        queries = [self._queries[item.position] for item in items]
        draw = next(self._draws) if fresh else 0
        if self._runs:
            return self._runs.measure(self._file.bytes_with(text), queries, draw)
        # The judge is not shown the body, which would make up for a poor description as it cannot for the agent.
        offered = replace(self._component, description=self._file.loaded_with(text).description)
        offered = replace(offered, text=f"name: {offered.full_name}\ndescription: {_listed(offered)}")
        pairs = [(replace(query, should_trigger=True, mode=None), offered) for query in queries]
        job = self._job.with_fresh_votes(draw) if fresh else self._job
        return [_predicted(result) for result in predict(pairs, self._siblings, lambda query: (), job)]

    def background(self) -> Sequence[PromptSection]:
        component = self._component
        cut = "\n[The rest is left out.]" if len(component.text) > _MAX_FILE_SHOWN else ""
        own = f"Its name is {component.full_name}.\n\n{component.text[:_MAX_FILE_SHOWN]}{cut}"
        sections = [PromptSection.from_text("its file, with the description that it began with", own)]
        if others := "\n".join(f"{each.full_name}: {_listed(each)}" for each in self._siblings):
            sections.append(PromptSection.from_text("the other skills and subagents on offer", others))
        return sections

    def show(self, item: Item) -> Sequence[PromptSection]:
        return [PromptSection.from_text("the user's message", self._queries[item.position].query)]

    @property
    def _siblings(self) -> list[Component]:
        return [each for each in self._available if each != self._component]

    def _own_queries(self, loaded: TriggerSet) -> list[Query]:
        own = [query for query in loaded.queries if is_about(query, self._component, self._component.full_name)]
        if typed := [query.source or query.name for query in own if is_typed(query, self._available)]:
            self.warnings.append(
                f"No description bears on a typed command, so these are left out: {list_names(typed)}."
            )
        if modes := sum(bool(query.mode and query.should_trigger) for query in own):
            self.warnings.append(
                f"The mode of {counted(modes, 'row')} is not checked: only whether the skill fires is."
            )
        return [query for query in own if not is_typed(query, self._available)]


def length_limit(component: Component) -> int:
    """An agent's description has no limit of its own, but is paid for in every session, so it may grow only so far."""
    if component.kind == "agent":
        return max(MAX_DESCRIPTION, int(_length(component.description) * _AGENT_GROWTH))
    room = MAX_LISTING - _length(_listed(replace(component, description="")))
    if room < 1:
        message = f"`when_to_use` fills the {MAX_LISTING} characters that Claude Code shows of a skill."
        raise LoadError.at(component.path, message, "Shorten it.")
    return min(MAX_DESCRIPTION, room)


def _listed(component: Component) -> str:
    return f"{component.description} - {component.when_to_use}" if component.when_to_use else component.description


def _length(text: str) -> int:
    """As JavaScript counts it."""
    return len(to_code_units(text))


def _item(query: Query, position: int) -> Item:
    """One message in two workspaces may rightly have two labels, but must not be on both sides of the split."""
    files = [(name, path.as_posix()) for name, path in query.input_files]
    script = query.scaffold_script and query.scaffold_script.as_posix()
    identity = repr((words_of(query), files, script, query.model))
    return Item(
        id=query.name,
        label="pass" if query.should_trigger else "fail",
        content=hashlib.sha256(identity.encode(errors="surrogatepass")).hexdigest(),
        texts=(query.query,),
        groups=(words_of(query), " ".join(plain_words(query.query)) or words_of(query)),
        why=query.reason,
        source=query.source,
        position=position,
    )


def _predicted(result: QueryResult) -> Measurement:
    vote = next((vote for vote in result.votes or () if vote.verdict == result.outcome), None)
    return Measurement(result.outcome, vote.explanation or "", vote.cause) if vote else Measurement(result.outcome)
