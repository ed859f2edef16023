"""Dividing the items into a working part and a held-out part, and keeping that division."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from skilljudge.errors import UsageError
from skilljudge.suites.examples.example import Label
from skilljudge.suites.examples.tuning_record import RecordedSplit, change_split, read_split, stored_key
from skilljudge.wording import counted
from skilljudge.workflows.tune.tunable import Item, Original

MIN_ITEMS = 6
_LEAD_ALLOWED = 0.1
"""One side may be ahead by this share of a label's items, before a group is sent to the other."""
_KINDS = {
    "grader": {"pass": "good example", "fail": "bad example"},
    "description": {"pass": "should-trigger prompt", "fail": "should-not-trigger prompt"},
}

Group = list[Item]


@dataclass(frozen=True)
class Split:
    """The two parts. The held-out one keeps its groups, because they are the units of the test."""

    original: Original
    working: Sequence[Item]
    held_out_groups: Sequence[Group]
    earlier: RecordedSplit

    @functools.cached_property
    def held_out(self) -> list[Item]:
        return [item for group in self.held_out_groups for item in group]

    def earlier_uses(self, item: Item) -> set[str]:
        """The comparisons that a held-out item was used in before."""
        return {use for key in _keys([item]) for use in self.earlier.held_out.get(key, ())}

    def save(self, comparison: str | None = None) -> None:
        """Record the sides and, if one is given, that the held-out part was used for this comparison."""

        def change(sides: RecordedSplit) -> RecordedSplit:
            working = {*sides.working, *_keys(self.working)}
            uses = dict(sides.held_out)
            for key in _keys(self.held_out):
                uses[key] = tuple(dict.fromkeys(filter(None, [*uses.get(key, ()), comparison])))
            held_out = {key: uses[key] for key in sorted(uses.keys() - working)}
            return RecordedSplit(working=tuple(sorted(working)), held_out=held_out)

        if self.original.record_path:
            change_split(self.original.record_path, self.original.name, change)


def split_items(items: Sequence[Item], original: Original) -> Split:
    """Raises UsageError if the items cannot give both labels to both sides, and LoadError for a damaged record."""
    groups = _related(items)
    _require_enough(groups, original)
    earlier = read_split(original.record_path, original.name if original.shares_record else None)
    # A group with both labels can serve one side alone, which is only sure to be seen if it is placed first.
    for ordered in (groups, sorted(groups, key=lambda group: -len(_labels(group)))):
        working, held_out = _assign(ordered, earlier)
        if all(len(_labels(item for group in side for item in group)) == 2 for side in (working, held_out)):
            return Split(original, [item for group in working for item in group], held_out, earlier)
    side, lacking = next(
        (name, label)
        for name, side in (("held-out", held_out), ("working", working))
        for label in ("pass", "fail")
        if all(item.label != label for group in side for item in group)
    )
    raise UsageError(
        f"The {side} part has no {_KINDS[original.target][lacking]} left, and {original.record_path} keeps the "
        "others on the side that an earlier tuning gave them. Add some."
    )


def _require_enough(groups: Sequence[Group], original: Original) -> None:
    kinds = _KINDS[original.target]
    items = Counter(item.label for group in groups for item in group)
    distinct = Counter(label for group in groups for label in _labels(group))
    if items.total() >= MIN_ITEMS and min(distinct["pass"], distinct["fail"]) >= 2:
        return
    has = f"{counted(items['pass'], kinds['pass'])} and {counted(items['fail'], kinds['fail'])}"
    related = ", and variations of one run count once" if distinct != items else ""
    add = "Label more with `skilljudge review`." if original.target == "grader" else "Add more."
    raise UsageError(
        f"{original.name} has {has}. Tuning holds half of them out, so it needs at least {MIN_ITEMS}, with 2 of each "
        f"kind{related}. {add} It takes about 40 to confirm a gain."
    )


def _assign(groups: Sequence[Group], earlier: RecordedSplit) -> tuple[list[Group], list[Group]]:
    """The working groups and the held-out ones.

    A recorded group keeps its side. A new one goes where its hash says, unless that side is too far ahead. Only
    earlier groups bear on that, so even without a record, adding items at the end moves none.
    """
    was_worked_on = set(earlier.working)
    is_held_out: dict[int, bool] = {}
    for number, group in enumerate(groups):
        keys = _keys(group)
        if not was_worked_on.isdisjoint(keys):  # This comes first: what the model has seen is never held out again.
            is_held_out[number] = False
        elif any(key in earlier.held_out for key in keys):
            is_held_out[number] = True
    counts = Counter((side, item.label) for number, side in is_held_out.items() for item in groups[number])
    for number, group in enumerate(groups):
        if number not in is_held_out:
            side = int(_keys(group)[0], 16) % 2 == 1
            here, there = ([counts[each, label] for label in _labels(group)] for each in (side, not side))
            is_ahead = sum(here) - sum(there) >= max(1, _LEAD_ALLOWED * sum(here + there))
            if there.count(0) > here.count(0) or (there.count(0) == here.count(0) and is_ahead):
                side = not side
            is_held_out[number] = side
            counts.update((side, item.label) for item in group)
    working = [group for number, group in enumerate(groups) if not is_held_out[number]]
    return working, [group for number, group in enumerate(groups) if is_held_out[number]]


def _related(items: Sequence[Item]) -> list[Group]:
    """The items that are linked by shared keys, in the order of each group's first item."""
    keys = [_keys([item]) for item in items]
    holders = defaultdict(list)
    for number, own in enumerate(keys):
        for key in own:
            holders[key].append(number)
    groups, placed = [], set()
    for first in range(len(items)):
        members, pending = [], [first]
        while pending:
            if (number := pending.pop()) not in placed:
                placed.add(number)
                members.append(number)
                pending += [other for key in keys[number] for other in holders.pop(key, ())]
        if members:
            groups.append([items[number] for number in sorted(members)])
    return groups


def _keys(items: Iterable[Item]) -> list[str]:
    return [stored_key(key) for item in items for key in (*item.groups, item.content)]


def _labels(items: Iterable[Item]) -> set[Label]:
    return {item.label for item in items}
