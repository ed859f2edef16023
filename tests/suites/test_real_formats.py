import json
from collections import Counter

import pytest

from tests.support.paths import SHARED, needs_shared

pytestmark = needs_shared
SAMPLES = SHARED / "samples"
EXPECTED = json.loads((SAMPLES / "expected.json").read_bytes()) if SAMPLES.is_dir() else {}


def shown(cli, name):
    printed = cli("show", SAMPLES / name, "--json")
    assert printed.code == 0, printed.err
    return printed.json


@pytest.mark.parametrize(("name", "expected"), EXPECTED.get("triggers", {}).items())
def test_a_published_trigger_set_gives_its_counts(cli, name, expected):
    queries = shown(cli, name)["queries"]
    assert {"queries": len(queries), "should_trigger": sum(query["should_trigger"] for query in queries)} == expected


@pytest.mark.parametrize(("name", "expected"), EXPECTED.get("evals_json", {}).items())
def test_a_published_evals_json_gives_its_counts(cli, name, expected):
    cases = shown(cli, name)["cases"]
    texts = [each["text"] for case in cases for grader in case["graders"] for each in grader.get("criteria", ())]
    expectations = [text for text in texts if not text.startswith(("Must not happen:", "The work agrees with"))]
    assert (len(cases), len(expectations)) == (expected["cases"], expected["expectations"])


@pytest.mark.parametrize(("name", "expected"), EXPECTED.get("skillwalker", {}).items())
def test_a_published_tests_json_gives_its_counts(cli, name, expected):
    suite = shown(cli, name)
    graders = [grader for case in suite["cases"] for grader in case["graders"]]
    assert Counter(case["tags"][0] for case in suite["cases"]) == expected["by_type"]
    assert Counter(grader["name"].rstrip("-0123456789") for grader in graders) == expected["expectations"]
    rubrics = [grader["criteria"] for grader in graders if grader["type"] == "rubric"]
    assert {(len(rubric), *{each["section"] for each in rubric if "section" in each}) for rubric in rubrics} == {
        (rubric["criteria"], *rubric["file_sections"]) for rubric in expected["rubrics"].values()
    }
    missing = {warning.split('"')[1] for warning in suite["warnings"] if "no scaffold" in warning}
    assert missing == set(expected["scaffolds_not_copied"])
