"""The explanation of an `expected_calls` verdict: the calls that are missing, extra or different."""

import json
from collections.abc import Sequence
from itertools import islice
from typing import Any

from skilljudge.graders.targets.json_diff import ABSENT, Difference, differences
from skilljudge.js import stringify
from skilljudge.parsing.validation import dotted
from skilljudge.runs.transcript import Call
from skilljudge.wording import counted, list_names, shortened

_SHOWN = 3
_MOST_COMPARED = 50


def describe_diff(missing: Sequence[Call], unexpected: Sequence[Call], *, subset: bool, allow_extra: bool) -> list[str]:
    """A sentence for each kind of mismatch. A missing and an unexpected call to one tool make a different call."""
    pairs = _closest_pairs(missing, unexpected, subset)
    paired = {index for index, _ in pairs.values()}
    kinds = {
        "Different": [f"{missing[i].tool} ({_changes(found)})" for i, (_, found) in sorted(pairs.items())],
        "Missing": [describe_call(call) for i, call in enumerate(missing) if i not in pairs],
        "Extra": [] if allow_extra else [describe_call(call) for j, call in enumerate(unexpected) if j not in paired],
    }
    return [f"{kind}: {list_names(calls, _SHOWN)}." for kind, calls in kinds.items() if calls]


def describe_call(call: Call) -> str:
    arguments = "" if call.input in (None, {}) else f" {shortened(stringify(call.input), 80)}"
    return f"{call.tool}{arguments}" + (f" ({call.status})" if call.status in ("failed", "denied") else "")


def _closest_pairs(
    missing: Sequence[Call], unexpected: Sequence[Call], subset: bool
) -> dict[int, tuple[int, list[Difference]]]:
    """For the index of a missing call: the index of the unexpected call that is most like it, and how they differ."""
    options: list[tuple[int, int, list[Difference]]] = []
    for i, wanted in enumerate(missing[:_MOST_COMPARED]):
        alike = ((j, call) for j, call in enumerate(unexpected) if call.tool == wanted.tool)
        for j, call in islice(alike, _MOST_COMPARED):
            if found := list(differences(wanted.input, call.input, subset=subset, whole_list=_is_reordered)):
                options.append((i, j, found))
    pairs: dict[int, tuple[int, list[Difference]]] = {}
    taken: set[int] = set()
    for i, j, found in sorted(options, key=lambda option: len(option[2])):
        if i not in pairs and j not in taken:
            pairs[i] = j, found
            taken.add(j)
    return pairs


def _is_reordered(expected: list[Any], actual: list[Any]) -> bool:
    before, after = ([json.dumps(item, sort_keys=True) for item in items] for items in (expected, actual))
    return before != after and sorted(before) == sorted(after)


def _changes(found: list[Difference]) -> str:
    more = [f"and {len(found) - _SHOWN} more"] if len(found) > _SHOWN else []
    return "; ".join([*map(_change, found[:_SHOWN]), *more])


def _change(difference: Difference) -> str:
    keys, expected, actual = difference
    path = shortened(dotted(keys), 80) or "the input"
    if isinstance(expected, list) and isinstance(actual, list):
        if len(actual) == len(expected):
            return f"{path} has the expected items in another order"
        return f"{path} has {counted(len(actual), 'item')}, expected {len(expected)}"
    return f"{path} is {_value(actual)}, expected {_value(expected)}"


def _value(value: Any) -> str:
    return "absent" if value is ABSENT else shortened(stringify(value), 60)
