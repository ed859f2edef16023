"""The order in which runs are reviewed: the most useful first, or a seeded random sample."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from skilljudge.graders.verdict import Verdict
from skilljudge.suites.examples.samples import BEFORE_THE_SEED, draw_order, population_name, seed_of
from skilljudge.wording import counted
from skilljudge.workflows.review.entry import Entry, home_key

_RUNS_FOR_A_MISSING_SIDE = 3

LabelsHeld = Callable[[Entry, str], Collection[str]]
"""The labels, of `pass` and `fail`, that a grader of this run already has examples with."""


def most_useful_first(entries: list[Entry], labels_held: LabelsHeld) -> dict[Entry, str | None]:
    """Each entry, in order, with the reason if it comes early."""
    # Shuffled, so that a run's place among the early ones does not give its verdict away.
    usable = shuffled((entry for entry in entries if not entry.problem), "order")
    runs, edits = [each for each in usable if not each.variation], [each for each in usable if each.variation]
    real = [entry for entry in entries if not entry.variation]
    ordered: dict[Entry, str | None] = {}
    for group in (
        _disputed(edits),
        _with_split_votes(runs),
        _for_missing_sides(runs, labels_held),
        dict.fromkeys(entry for entry in real if not entry.problem),
        dict.fromkeys([*edits, *entries]),
    ):
        ordered |= {entry: reason for entry, reason in group.items() if entry not in ordered}
    return ordered


def _disputed(entries: Iterable[Entry]) -> dict[Entry, str]:
    return {
        entry: f"{name} decided otherwise than the edit's writer meant."
        for entry in entries
        for name, verdict in entry.verdicts.items()
        if entry.variation and entry.variation.is_disputed_by(verdict)
    }


def _with_split_votes(entries: Iterable[Entry]) -> dict[Entry, str]:
    return {
        entry: f"The judge's votes split on {name}."
        for entry in entries
        for name, verdict in entry.verdicts.items()
        if _is_split(verdict)
    }


def _is_split(verdict: Verdict) -> bool:
    """A call that failed is no vote, but `cannot tell` is one."""
    return any(len({vote.verdict for vote in each.votes if vote.is_answer}) > 1 for each in verdict.criteria or ())


def _for_missing_sides(entries: Iterable[Entry], labels_held: LabelsHeld) -> dict[Entry, str]:
    """For each label that a grader has no example with, a few runs that it gave that verdict."""
    taken: Counter[tuple[object, str, str]] = Counter()
    found: dict[Entry, str] = {}
    for entry in entries:
        for name in entry.graders:
            if (side := entry.outcome(name)) is None or side in labels_held(entry, name):
                continue
            taken[key := (home_key(entry.home), name, side)] += 1
            if taken[key] <= _RUNS_FOR_A_MISSING_SIDE:
                found.setdefault(entry, f"{name} had no `{side}` example.")
    return found


@dataclass(frozen=True)
class Sample:
    """Uniform, and in random order. It depends only on the runs' names, and a larger one starts with it."""

    entries: list[Entry]
    population: int
    seed: int
    name: str
    """Such as `200 runs (1f0c2a9e), seed 0`. The hash is of the names of all the runs that it was drawn from."""

    @classmethod
    def draw(cls, entries: Sequence[Entry], size: int, seed: int) -> "Sample":
        """From the `with` arm, which is what a pass rate is of."""
        population = [entry for entry in entries if entry.arm == "with"]
        name = f"{population_name([(entry.case_name, entry.run_id) for entry in population])}{BEFORE_THE_SEED}{seed}"
        return cls(shuffled(population, seed)[:size], len(population), seed, name)

    def __str__(self) -> str:
        return f"{len(self.entries):,} of {counted(self.population, 'run')}, seed {self.seed}"

    def is_like(self, name: str | None) -> bool:
        """Whether the sample of that name was drawn from the same runs. With another seed it was just as random."""
        return seed_of(name, self.name.partition(BEFORE_THE_SEED)[0]) is not None


def shuffled(entries: Iterable[Entry], seed: int | str) -> list[Entry]:
    return sorted(entries, key=lambda entry: draw_order(seed, entry.case_name, entry.arm, entry.run_id))
