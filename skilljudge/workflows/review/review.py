"""`review`: find the runs, get the verdicts that are free, and put the runs in order."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from skilljudge.errors import UsageError
from skilljudge.judges.options import JudgeSettings
from skilljudge.judges.tally import JudgeTally
from skilljudge.wording import counted, list_names, option
from skilljudge.workflows.review.answers import Answers
from skilljudge.workflows.review.entry import Entry, Material
from skilljudge.workflows.review.from_variations import variation_entries
from skilljudge.workflows.review.inputs import find_material
from skilljudge.workflows.review.options import ReviewOptions
from skilljudge.workflows.review.order import Sample
from skilljudge.workflows.review.session import ReviewSession
from skilljudge.workflows.review.verdicts import add_missing_verdicts, judge_options
from skilljudge.workflows.review.views import ListedNote


class Review(NamedTuple):
    session: ReviewSession
    material: Material
    judge: JudgeTally
    """The votes that were bought, or found in the cache, before it began."""
    options: Mapping[str, Any]


def open_review(paths: Sequence[Path], graders: Sequence[Path] = (), **options: Unpack[ReviewOptions]) -> Review:
    """Begin a review, or go on with one. Raises LoadError or UsageError, before any vote is bought."""
    JudgeSettings.from_options(judge_options(options), ReviewOptions)
    if "seed" in options and "sample" not in options:
        raise UsageError(f"{option('seed')} chooses a random sample, so add {option('sample')}.")
    material = find_material(paths, graders, options)
    warnings, sample = material.warnings, _sample(material, options)
    # A model's edits are no runs of the agent, so a random sample has none.
    entries = sample.entries if sample else [*material.entries, *variation_entries(material.homes, graders, warnings)]
    if not entries:
        raise UsageError("\n".join([f"There is no run to review in {material.title}.", *warnings]))
    answers = Answers(material.homes, entries, material.columns)
    # With a result, what it lacks is graded only when its turn comes, so that the first run is shown at once.
    is_lazy = material.is_graded and not options.get("buy_votes")
    graded = add_missing_verdicts([entry for entry in entries if entry.variation or not is_lazy], options)
    warnings += [*graded.warnings, *_warnings_about(entries)]
    session = ReviewSession(material.title, entries, answers, sample, options, warnings)
    return Review(session, material, graded.tally, options)


def list_notes(
    paths: Sequence[Path], graders: Sequence[Path] = (), **options: Unpack[ReviewOptions]
) -> list[ListedNote]:
    """Every note of a suite or of rows. A suite's runs are not needed for that."""
    material = find_material(paths, graders, options, needs_runs=False)
    return Answers(material.homes, material.entries, material.columns).notes({})


def _sample(material: Material, options: Mapping[str, Any]) -> Sample | None:
    if (size := options.get("sample")) is None:
        return None
    sample = Sample.draw(material.entries, size, options.get("seed", 0))
    if 0 < sample.population < size:
        material.warnings.append(f"The sample is all there is: {counted(sample.population, 'run')}.")
    return sample


def _warnings_about(entries: Sequence[Entry]) -> list[str]:
    warnings = []
    if problems := [entry.problem for entry in entries if entry.problem]:
        more = f" The review names the other {len(problems) - 1}." if problems[1:] else ""
        warnings.append(f"{counted(len(problems), 'run')} cannot be labelled. {problems[0]}{more}")
    if outdated := sorted({name for entry in entries for name in entry.outdated}):
        warnings.append(f"These graders have changed, so the result's verdicts are not used: {list_names(outdated)}.")
    return warnings
