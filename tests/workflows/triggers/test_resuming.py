"""Resuming a measurement, with the real CLI and a scripted model."""

import json
import shutil
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

import skilljudge as sj
from skilljudge.claude_code.sandbox import rule_path
from skilljudge.workflows.triggers.costs import cost_of
from skilljudge.workflows.triggers.resuming import MeasurementSettings
from tests.support.claude_cli import needs_cli
from tests.workflows.triggers.subjects import by_query, load, negative, write_plugin, write_set


def measure(**options):
    rows = write_set("Q:yes", negative("Q:no"))
    return sj.triggers(rows, **{"skill": "notes", "runs": 1, "out": "out", **options})


def findings(result):
    return [(row.outcome, row.probes[0].fired, row.probes[0].route, row.probes[0].source) for row in result.results]


@pytest.mark.slow
@needs_cli
def test_a_resumed_measurement_makes_only_what_is_missing_and_refuses_other_inputs(claude):
    write_plugin()
    claude.respond = by_query({"yes": [load("kit:notes")]})
    whole = measure()
    asked = len(claude.requests)
    assert measure(resume=True) == whole
    assert measure(resume=True, cases=["Q:no"]) == whole
    for change in ({"model": "opus"}, {"max_turns": 2}, {"skill": "other"}):
        with pytest.raises(sj.SkillJudgeError, match=r"Cannot resume: .* changed"):
            measure(resume=True, **change)
    assert len(claude.requests) == asked

    assert [each.earlier_runs for each in measure(resume=True, dry_run=True, runs=2).planned] == [1, 1]
    shutil.rmtree(Path(whole.results[1].probes[0].source).parent)
    Path("out/.measurement").unlink()  # As in a folder of the first release.
    assert [each.runs for each in measure(resume=True, dry_run=True).planned] == [1]
    resumed = measure(resume=True)
    assert findings(resumed) == findings(whole)
    assert "taken as unchanged" in resumed.warnings[0]
    assert not any("Q:yes" in request.text for request in claude.requests[asked:])

    Path("kit/skills/notes/SKILL.md").write_text("Changed.")
    with pytest.raises(sj.SkillJudgeError, match="the subject changed"):
        measure(resume=True)


@pytest.mark.parametrize("name", ["measurement-1.json", "measurement-1-sets.json"])
def test_the_settings_of_a_measurement_of_version_1_open_whole(name):
    stored = Path(__file__).parents[2] / "fixtures/stored" / name
    assert MeasurementSettings.read(stored).model_dump() == json.loads(stored.read_text())


def test_there_is_nothing_to_resume_before_a_first_measurement():
    write_plugin()
    with pytest.raises(sj.SkillJudgeError, match="no measurement to resume"):
        measure(resume=True, out=None)


@pytest.mark.parametrize(("path", "rule"), [(PureWindowsPath(r"C:\x\Y"), "//c/x/Y"), (PurePosixPath("/x"), "//x")])
def test_a_permission_rule_spells_a_path_as_claude_code_does(path, rule):
    assert rule_path(path) == rule


def test_a_run_that_stopped_early_pays_the_cached_price_for_cached_tokens():
    def cost(**usage):
        reply = {"id": "m", "role": "assistant", "model": "claude-haiku-4-5", "content": [], "usage": usage}
        rows = [{"type": "system", "subtype": "init"}, *[{"type": "assistant", "message": reply}] * 2]
        Path("t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return cost_of(sj.load_run("t.jsonl"))

    assert cost(input_tokens=10_000) == pytest.approx(0.01)
    assert cost(cache_read_input_tokens=10_000) == pytest.approx(0.001)
    assert cost(cache_creation_input_tokens=10_000, output_tokens=100) == pytest.approx(0.013)
