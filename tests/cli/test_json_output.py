"""`replay --json` writes each case's JSON early, and must still print the whole and final result."""

import json
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.masking import MASK, MASKED_NOTICE
from tests.support.build import grader_file, stream, write_call, write_case, write_files

KEY = "ghp_" + "Qx7Zk2" * 6  # made up


@pytest.fixture(autouse=True)
def suite(isolated):
    for name in ("first", "second"):
        prompt = '---\ntags: [cases]\n---\nSay "cases":[] in Chinese: 案例'
        write_case(name, prompt, made=grader_file(type="file_exists", path="*.md"))
        write_files({f"runs/{name}/1.jsonl": stream(write_call("a.md", ""))})


@pytest.mark.parametrize("flags", [[], ["--baseline", "old.json"], ["--against", "old.json"]])
def test_what_is_printed_is_what_is_saved(cli, flags):
    sj.replay("evals", "runs").save("old.json")
    printed = cli("replay", "evals", "runs", "--json", "--report", "new.json", *flags).out
    assert printed == sj.load_result("new.json").model_dump_json(ensure_ascii=True) + "\n"
    assert [case["name"] for case in json.loads(printed)["cases"]] == ["first", "second"]


@pytest.mark.parametrize("case", ["first", "second"])
def test_a_credential_in_any_case_is_masked(cli, case):
    Path(f"runs/{case}/1.jsonl").write_text(stream(write_call(f"{KEY}.md", "")))
    printed = cli("replay", "evals", "runs", "--json").out
    assert (KEY in printed, f"{MASK}.md" in printed) == (False, True)
    assert json.loads(printed)["warnings"] == [MASKED_NOTICE]
