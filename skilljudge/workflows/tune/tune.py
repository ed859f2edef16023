"""`tune`: rewrite a grader's text or a description, and test the rewrite on examples that were held out."""

import functools
from typing import Unpack

from skilljudge.engine.engine import Engine, start_job
from skilljudge.engine.job import Job
from skilljudge.engine.results.tuning import TuneResult
from skilljudge.errors import UsageError
from skilljudge.suites.formats.trigger_sets.loading import TriggerSet
from skilljudge.wording import option
from skilljudge.workflows.calibrate.graders_under_test import Calibrated, Examples
from skilljudge.workflows.triggers.options import QueryOptions
from skilljudge.workflows.tune.apply import apply_if_offered, apply_rewrite, read_if_saved, require_a_file
from skilljudge.workflows.tune.description import TunableDescription
from skilljudge.workflows.tune.description_queries import set_to_tune
from skilljudge.workflows.tune.grader import TunableGrader
from skilljudge.workflows.tune.loop import TuningLoop
from skilljudge.workflows.tune.options import ROUNDS, TuneOptions
from skilljudge.workflows.tune.rewriting import ask_for_rewrite
from skilljudge.workflows.tune.tunable import Tunable

_NOT_THE_ENGINES = ("threshold",)
"""An engine's threshold is a score, and the one here is a rate of firing."""


def tune(
    what: Calibrated | TriggerSet | TuneResult,
    examples: Examples | None = None,
    *,
    engine: Engine | None = None,
    **options: Unpack[TuneOptions],
) -> TuneResult:
    """Have a model rewrite a judged grader or a description to fit its examples, and say whether that is better.

    The model sees only the working half of the examples. The other half is used once, for the original against the
    best rewrite. Which half each example is in is recorded in a `.tuning` file beside the examples.

    Args:
        what: What `calibrate` takes, with one judged grader in it or chosen by `graders`. Or what `triggers`
            takes, to tune a skill's or an agent's description.
            Or an earlier result or its JSON file, whose rewrite `apply` then writes without asking a model.
        examples: In place of those on disk: a file or a list.
        engine: Grade on this engine, and not on a new one. The judge's options then belong to the engine.

    Returns:
        The outcome, each round, and in `after` the rewrite, if it is `improved` or `promising`.

    Raises:
        LoadError: The grader or an example cannot be used. No call has been bought by then.
        UsageError: There are too few examples, the grader is not judged, or the options cannot work together.
    """
    with start_job(engine, options, TuneOptions, _NOT_THE_ENGINES) as job:
        return _tune(what, examples, job)


async def atune(
    what: Calibrated | TriggerSet | TuneResult,
    examples: Examples | None = None,
    *,
    engine: Engine | None = None,
    **options: Unpack[TuneOptions],
) -> TuneResult:
    """The async form of `tune`, with the same arguments, result and errors."""
    job = start_job(engine, options, TuneOptions, _NOT_THE_ENGINES)
    return await job.run_async(lambda: _tune(what, examples, job))


def _tune(what: Calibrated | TriggerSet | TuneResult, examples: Examples | None, job: Job) -> TuneResult:
    applies = job.options.get("apply", False)
    if applies and job.settings.dry_run:
        raise UsageError(f"{option('dry_run', True)} writes nothing, so drop it or {option('apply', True)}.")
    if isinstance(what := read_if_saved(what), TuneResult):
        return apply_rewrite(what) if applies else what
    tunable = _tunable(what, examples, job)
    if applies:
        require_a_file(tunable.original)
    loop = TuningLoop(tunable)
    job.writer()  # A model that cannot write must not come to light after the first votes are paid for.
    rounds = job.options.get("rounds", ROUNDS.default)
    result = loop.run(functools.partial(ask_for_rewrite, job, tunable), rounds, job)
    if isinstance(tunable, TunableDescription):
        result = result.model_copy(update=tunable.result_fields())
    return apply_if_offered(result) if applies else result


def _tunable(what: Calibrated | TriggerSet, examples: Examples | None, job: Job) -> Tunable:
    if loaded := set_to_tune(what, job.options, has_examples=examples is not None):
        return TunableDescription(loaded, job)
    assert not isinstance(what, TriggerSet)
    if given := [name for name in QueryOptions.__annotations__ if job.options.get(name)]:
        raise UsageError(f"{option(given[0])} is for tuning a description on a trigger set, so leave it out.")
    if not job.settings.is_on:
        raise UsageError(f"Tuning a grader needs its judge, so drop {option('judge', False)}.")
    return TunableGrader(what, examples, job)
