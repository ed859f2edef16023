"""`triggers`: how often each query of a set fires a skill."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Unpack

from skilljudge.concurrency import run_sync
from skilljudge.engine.engine import AGENT_OPTIONS, Engine, start_job
from skilljudge.engine.results.about import About
from skilljudge.engine.results.replay import RESULT_FILE, PlannedRuns
from skilljudge.engine.results.triggers import QueryResult, SkillUnderTest, TriggerResult, class_rate
from skilljudge.engine.scoring import overall
from skilljudge.errors import UsageError
from skilljudge.judges.tally import JudgeTally
from skilljudge.models import write_record
from skilljudge.parsing.validation import closest
from skilljudge.runs.storage.claiming import claim_results_folder
from skilljudge.runs.storage.earlier import earlier_runs
from skilljudge.runs.storage.layouts import TRIGGERS_PREFIX
from skilljudge.runs.storage.saved import SavedRun
from skilljudge.suites.formats.trigger_sets.loading import TriggerSet
from skilljudge.suites.formats.trigger_sets.queries import Query
from skilljudge.suites.subject.answer_key import AnswerKey
from skilljudge.suites.subject.components import Component, components_of, find_component, plugin_root
from skilljudge.suites.subject.locator import SubjectLocator
from skilljudge.suites.suite import Suite
from skilljudge.wording import option
from skilljudge.workflows.compare.new_failures_gate import Gate
from skilljudge.workflows.compare.sides import query_name
from skilljudge.workflows.triggers import options as defaults
from skilljudge.workflows.triggers.confirming import ExtraProbes
from skilljudge.workflows.triggers.costs import cost_of
from skilljudge.workflows.triggers.measuring import Measurement, measured_trace
from skilljudge.workflows.triggers.options import TriggerOptions
from skilljudge.workflows.triggers.predicting import modes_of, predict, unseen_files
from skilljudge.workflows.triggers.resuming import (
    MeasurementSettings,
    is_measured,
    newest_measurement,
    queries_in,
    require_unchanged,
)
from skilljudge.workflows.triggers.sets import GivenSets, TriggerSets, load_sets
from skilljudge.workflows.triggers.workspaces import Workspaces

_Queries = Sequence[tuple[Query, Component]]


def triggers(
    trigger_set: GivenSets, *, engine: Engine | None = None, **options: Unpack[TriggerOptions]
) -> TriggerResult:
    """Run each query through Claude Code, or with `predict` ask a judge, to see if the skill fires as it should.

    Args:
        trigger_set: From `load_triggers`, or its path. A folder or a list gives several sets of one plugin, which
            are measured together.
        engine: With `predict`, ask this engine's judge. The judge's options then belong to the engine.

    Returns:
        How often each query fired the skill, and the rates over the positive and the negative queries.

    Raises:
        LoadError: The trigger set could not be loaded.
        UsageError: The options cannot work together, or Claude Code cannot be started.
    """
    return run_sync(atriggers(trigger_set, engine=engine, **options))


async def atriggers(
    trigger_set: GivenSets, *, engine: Engine | None = None, **options: Unpack[TriggerOptions]
) -> TriggerResult:
    """The async form of `triggers`, with the same arguments, result and errors."""
    job = start_job(engine, options, TriggerOptions, () if options.get("predict") else AGENT_OPTIONS)
    settings = job.settings
    if settings.dry_run:
        options["dry_run"] = True
    if options.get("predict") and not settings.is_on:
        raise UsageError(f"{option('predict')} needs the judge, so drop {option('judge', False)}.")
    if options.get("predict") and options.get("resume"):
        raise UsageError(f"{option('predict')} makes no runs, so drop {option('resume', True)}. Its votes are cached.")
    gate = Gate.from_options(options, "predicted triggers" if options.get("predict") else "trigger rates")
    loaded = load_sets(trigger_set, options.get("subject"), options.get("skill"))
    subject = loaded.subject
    queries = _queries(loaded, options)
    warnings = list(loaded.warnings)
    if options.get("predict"):
        warnings += unseen_files([query for query, _ in queries])
        modes = {query: own for part in loaded.parts for own in [modes_of(part.queries)] for query in part.queries}
        results = await job.run_async(lambda: predict(queries, components_of(subject), modes.__getitem__, job))
        predicted = _result(
            results, options, [*warnings, *job.usage.warnings], judge=job.tally, **_tested(loaded, subject, queries)
        )
        return await gate.check(predicted) if gate and not options.get("dry_run") else predicted
    resume, out = options.get("resume", False), options.get("out")
    if resume and out is None:
        out = newest_measurement(loaded.directory)
    with claim_results_folder(
        "triggers",
        loaded.directory,
        out,
        resume=resume,
        dry_run=options.get("dry_run", False),
        prefix=TRIGGERS_PREFIX,
    ) as folder:
        measurement, queries = _prepare(loaded, subject, folder, queries, options, warnings)
        if options.get("dry_run"):
            dry = _dry_result(loaded, measurement, queries)
            names = {q.name: query_name(q.query, q.should_trigger) for q, _ in queries if q in measurement.selected}
            return gate.with_estimate(dry, names) if gate else dry
        result = await _measure(loaded, measurement, queries)
        if not gate:
            return result
        extra = ExtraProbes(measurement, queries)
        result = await gate.check(result, extra.make, extra.folder)
        return _saved(result.model_copy(update={"warnings": tuple(measurement.warnings)}), folder)


def _prepare(
    loaded: TriggerSets, subject: Path, out: Path, chosen: _Queries, options: TriggerOptions, warnings: list[str]
) -> tuple[Measurement, _Queries]:
    """The measurement, and the queries of its result. A resumed one still covers those that are not chosen now."""
    files = [part.path for part in loaded.parts]
    key = AnswerKey(Suite([]), [*files, out, loaded.directory / "results"])
    as_suite = Suite([], loaded.directory, loaded.parts[0].subject)
    subjects = SubjectLocator(as_suite, subject, AnswerKey(as_suite, [*files, out]))
    others = [] if options.get("subject") or plugin_root(subject) else [part.subject for part in loaded.parts[1:]]
    tested = list(dict.fromkeys([subjects.primary or subject, *(each.resolve() for each in others if each)]))
    hashes = {"subject_hash": subjects.hash(tested), "cloned_subject_hash": subjects.cloned_hash(tested)}
    selected, queries = {query for query, _ in chosen}, chosen
    if options.get("resume"):
        earlier = queries_in(out)
        covered = [query for query in loaded.queries if query in selected or query.name in earlier]
        queries = _paired(loaded, covered, options)
    workspaces = Workspaces(loaded.directory, key.in_suite)
    workspaces.require_ready((query for query, _ in chosen), options.get("scaffold", False))
    settings = MeasurementSettings.from_options(options, queries, workspaces).model_copy(update={"sets": loaded.places})
    if options.get("resume"):
        warnings += require_unchanged(out, settings, subjects, tested)
    return Measurement(subject, out, key.in_subject, options, warnings, hashes, settings, selected, workspaces), queries


def _dry_result(loaded: TriggerSets, measurement: Measurement, queries: _Queries) -> TriggerResult:
    options, planned = measurement.options, []
    for query in (query for query in dict(queries) if query in measurement.selected):
        numbers = range(1, options.get("runs", defaults.DEFAULT_RUNS) + 1)
        if runs := sum(measured_trace(measurement.out / query.name / str(number)) is None for number in numbers):
            planned.append(PlannedRuns(case=query.name, arm="with", runs=runs))

    models = {query.name: measurement.model_for(query) for query, _ in queries}

    def is_alike(run: SavedRun) -> bool:
        record = run.record
        return bool(record and is_measured(record) and record.requested_model == models.get(record.case or ""))

    wanted = {(each.case, each.arm) for each in planned}
    earlier = earlier_runs(measurement.out, loaded.directory, wanted, is_alike, of_triggers=True)
    estimated = tuple(
        each.estimated(found.mean_cost(cost_of), len(found.runs), found.folder)
        if (found := earlier.get((each.case, each.arm)))
        else each
        for each in planned
    )
    tested = _tested(loaded, measurement.subject, queries)
    return _result([], options, measurement.warnings, folder=str(measurement.out), planned=estimated, **tested)


def _queries(loaded: TriggerSets, options: TriggerOptions) -> _Queries:
    globs = options.get("cases") or ["*"]
    texts = [text for query in loaded.queries for text in (query.query, query.name)]
    for glob in globs if texts else ():
        if not any(fnmatchcase(text, glob) for text in texts):
            hint = f" Did you mean `{near}`?" if (near := closest(glob, texts)) else ""
            raise UsageError(f"{loaded.path} has no query that matches {option('cases')} {glob!r}.{hint}")
    chosen = [q for q in loaded.queries if any(fnmatchcase(text, glob) for glob in globs for text in (q.query, q.name))]
    if not chosen:
        raise UsageError(f"{loaded.path} has no query.")
    return _paired(loaded, chosen, options)


def _paired(loaded: TriggerSets, chosen: Sequence[Query], options: TriggerOptions) -> _Queries:
    """Each query with the skills that its own set tries it on."""
    wanted, pairs = set(chosen), list[tuple[Query, Component]]()
    for part in loaded.parts:
        try:
            own = [query for query in part.queries if query in wanted]
            pairs += with_components(part, own, loaded.subject, options) if own else []
        except UsageError as error:
            raise error if len(loaded.parts) == 1 else UsageError(f"{part.path}: {error}") from None
    return pairs


def with_components(loaded: TriggerSet, chosen: Sequence[Query], subject: Path, options: TriggerOptions) -> _Queries:
    default = options.get("skill") or loaded.skill
    if not default and not any(query.skill or query.instead for query in loaded.queries):
        default = find_component(subject, None).full_name
    # In a set for several skills, a negative that names none is tried against each.
    pairs = [(query, (name, query.kind)) for query in chosen for name in loaded.skills_of(query, default)]
    components = {key: find_component(subject, *key) for key in {key for _, key in pairs}}
    return list(dict.fromkeys((query, components[key]) for query, key in pairs))


async def _measure(loaded: TriggerSets, measurement: Measurement, queries: _Queries) -> TriggerResult:
    options, warnings = measurement.options, measurement.warnings
    if options.get("max_cost_usd") == 0:
        measurement.stop_at_the_limit()
    threshold = options.get("threshold", defaults.DEFAULT_THRESHOLD)
    results = [
        QueryResult.from_probes(query, component.full_name, probes, threshold)
        for (query, component), probes in zip(queries, await measurement.probe_all(queries), strict=True)
    ]
    automatic = [result for result in results if not result.typed_command]
    if any(result.runs for result in automatic) and not any(result.triggers for result in automatic):
        warnings.append("Nothing fired at all, so the negative queries prove nothing. Check the skill's description.")
    tested = _tested(loaded, measurement.subject, queries)
    model = ", ".join(sorted(set(measurement.models.values()))) or None
    result = _result(results, options, warnings, folder=str(measurement.out), model=model, **tested)
    return _saved(result, measurement.out)


def _saved(result: TriggerResult, folder: Path) -> TriggerResult:
    write_record(folder / RESULT_FILE, result)
    return result


def _tested(loaded: TriggerSets, subject: Path, queries: _Queries) -> dict[str, Any]:
    """The fields of a result that say what was tested."""
    skills = tuple(
        SkillUnderTest(
            name=each.full_name,
            kind=each.kind,
            path=str(each.path),
            description=each.description,
            when_to_use=each.when_to_use or None,
            only_typed=each.is_only_typed or None,
        )
        for each in dict.fromkeys(component for _, component in queries)
    )
    only = skills[0].name if len(skills) == 1 else None
    return {"about": About.today(loaded.path, subject, skill=only), "skills": skills}


def _result(
    results: Sequence[QueryResult], options: TriggerOptions, warnings: Sequence[str], **more: Any
) -> TriggerResult:
    return TriggerResult(
        outcome="skipped" if options.get("dry_run") else overall(result.outcome for result in results),
        predicted=options.get("predict", False),
        threshold=options.get("threshold", defaults.DEFAULT_THRESHOLD),
        positives=class_rate(results, should_trigger=True),
        negatives=class_rate(results, should_trigger=False),
        warnings=tuple(warnings),
        results=tuple(results),
        **{"judge": JudgeTally(), **more},
    )
