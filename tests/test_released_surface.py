import pytest

import skilljudge as sj
from skilljudge.types import Call, Rate, Transcript
from tests.support.paths import FIXTURES
from tests.support.surface import surface


@pytest.mark.parametrize("release", sorted((FIXTURES / "surface").iterdir()), ids=lambda path: path.stem)
def test_nothing_that_a_release_offered_is_lost(release):
    pinned = release.read_text().splitlines()
    assert sorted(set(pinned) - set(surface(pinned))) == []


def test_every_public_name_has_a_docstring():
    assert [name for name in sj.__all__ if not getattr(sj, name).__doc__] == []


@pytest.mark.parametrize(
    ("parts", "only_subagents", "unlisted"),
    [
        ((), False, None),
        (("subagent_calls",), True, None),
        (("subagent_calls", "calls"), False, None),
        (("nested_calls",), False, "Lost."),
    ],
)
def test_the_released_fields_for_missing_calls_follow_the_gaps(parts, only_subagents, unlisted):
    transcript = Transcript("claude-stream")
    for part in parts:
        transcript.gaps.add(part, "Lost.")
    assert (transcript.only_subagent_calls_missing, transcript.unlisted_calls) == (only_subagents, unlisted)


def test_methods_that_were_renamed_or_replaced_still_work():
    calls = [Call(tool=tool, input={"path": path}) for tool, path in ("Aa", "Bb", "Ab", "Ab")]
    run = sj.Run.from_steps(calls, records_calls=True)
    order = sj.ToolOrder(before={"tool": "A", "input_match": '"b"'}, after="B")
    assert list(order.before.positions(run, "javascript")) == [2, 3]
    assert Rate.of(1, 4).rate == 0.25
    run.transcript.lacks_calls("Lost.", only_in_subagents=True)
    assert (run.transcript.missing_calls, run.transcript.only_subagent_calls_missing) == ("Lost.", True)
