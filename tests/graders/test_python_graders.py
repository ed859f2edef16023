import sys

import pytest

import skilljudge as sj
from tests.graders.checking import outcome, ran, verdict


async def awaited(run):
    return True


def cannot_tell(run):
    raise sj.GradingError("no_database", "The database is down.")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda run: run.reply == "Done.", "pass"),
        (lambda run: False, "fail"),
        (lambda run: sj.Verdict.of(False, "Too long."), "fail"),
        (lambda run: None, "bad_return"),
        (lambda run: 1, "bad_return"),
        (lambda run: "fail", "bad_return"),
        (lambda run: (False, "why"), "bad_return"),
        (awaited, "bad_return"),
        (lambda run: 1 / 0, "grader_crashed"),
        (lambda: True, "grader_crashed"),
        (lambda run: sys.exit(0), "grader_crashed"),
        (lambda run: not run.calls, "not_recorded"),
        (cannot_tell, "no_database"),
    ],
)
def test_only_a_bool_or_a_verdict_is_an_answer(function, expected):
    assert outcome(function, "Done.") == expected


def test_reading_a_file_that_the_agent_did_not_make_fails():
    assert outcome(lambda run: b"x" not in run.workspace.read("a.md"), ran(files={})) == "fail"


def test_graders_are_named_after_their_function_or_their_type():
    case = sj.Case(name="c", graders=[cannot_tell, lambda run: True, sj.Regex(pattern="a"), sj.Regex(pattern="b")])
    assert [grader.name for grader in case.graders] == ["cannot_tell", "function-1", "regex-1", "regex-2"]


def test_one_verdict_can_be_returned_by_several_graders():
    shared = sj.Verdict.of(True)
    result = sj.grade(sj.Case(name="c", graders=[lambda run: shared, lambda run: shared]), ran())
    assert [given.grader for given in result.verdicts] == ["function-1", "function-2"]


def test_a_subclass_has_fields_and_one_method():
    class Short(sj.Grader):
        words: int

        def check(self, run):
            return len(run.reply.split()) <= self.words

    given = verdict(Short(words=1, weight=2), "Two words")
    assert (given.grader, given.outcome, given.weight) == ("custom-1", "fail", 2)
    assert outcome(sj.Grader(), "Done.") == "grader_crashed"


def test_a_class_in_place_of_an_instance_is_refused():
    with pytest.raises(ValueError, match="pass an instance"):
        sj.Case(name="c", graders=[sj.Json])
