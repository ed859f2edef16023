import hashlib
import json
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.testing import ScriptedJudge
from tests.support.build import write_files
from tests.support.model_server import Reply, verdict
from tests.support.system import WINDOWS

OLD, NEW = "The reply says hello.", "The reply greets the user, in any words."
GRADER = Path("evals/greet/graders/greets.md")
SOURCE = f"\ufeff---\r\ntype: llm  # judged\r\n---\r\n\r\n{OLD}\r\n".encode()
KEY = "sk-ant-api03-" + "a" * 50
GOOD, BAD = [f"Howdy, guest {n}." for n in range(16)], [f"Go away, guest {n}." for n in range(6)]
EXAMPLES = json.dumps({"pass": GOOD, "fail": BAD})


def judge(rewrite=NEW, on_writing=lambda: None):
    def vote(request):
        return "pass" if "in any words" in request.text and "Howdy" in request.text else "fail"

    def write(request):
        on_writing()
        return {"explanation": "It asked for one word.", "text": rewrite}

    return ScriptedJudge(vote, writes=write)


@pytest.fixture(autouse=True)
def suite():
    write_files({"evals/greet/prompt.md": "Greet me.", "evals/greet/examples/greets.yaml": EXAMPLES})
    GRADER.parent.mkdir()
    GRADER.write_bytes(SOURCE)


def saved(**changes):
    sj.tune("evals", judge=judge()).save("tuned.json")
    document = json.loads(Path("tuned.json").read_text(encoding="utf-8"))
    Path("tuned.json").write_text(json.dumps(document | changes), encoding="utf-8")
    return "tuned.json"


def test_nothing_is_edited_without_apply():
    result = sj.tune("evals", judge=judge())
    assert (result.outcome, result.after, result.applied) == ("improved", NEW, False)
    assert GRADER.read_bytes() == SOURCE


def test_apply_changes_only_the_text():
    assert sj.tune("evals", judge=judge(), apply=True).applied
    assert GRADER.read_bytes() == SOURCE.replace(OLD.encode(), NEW.encode())


def test_a_rewrite_that_is_no_better_is_not_applied():
    result = sj.tune("evals", judge=judge("The reply is a greeting."), apply=True)
    assert (result.outcome, result.applied, result.apply_error) == ("unchanged", False, None)
    assert GRADER.read_bytes() == SOURCE


def test_a_file_that_changes_during_the_tuning_is_kept_and_so_is_the_result():
    edited = SOURCE + b"Be brief.\r\n"
    result = sj.tune("evals", judge=judge(on_writing=lambda: GRADER.write_bytes(edited)), apply=True)
    assert (result.after, result.applied) == (NEW, False)
    assert "has changed since" in result.apply_error
    assert GRADER.read_bytes() == edited


def test_a_saved_result_is_applied_with_no_judge_and_twice_does_no_harm(cli):
    path = saved()
    for _ in range(2):
        done = cli("tune", path, "--apply")
        assert done.code == 0
        assert f"It was written to {GRADER.as_posix()}." in done.out
        assert "nothing was bought" in done.err
        assert GRADER.read_bytes() == SOURCE.replace(OLD.encode(), NEW.encode())


def test_a_saved_result_is_refused_once_its_file_has_changed(cli):
    path = saved()
    GRADER.write_bytes(edited := SOURCE.replace(b"judged", b"by a model"))
    done = cli("tune", path, "--apply")
    assert (done.code, GRADER.read_bytes()) == (2, edited)
    assert "has changed since" in done.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"outcome": "unchanged"}, "offers no rewrite"),
        ({"outcome": "error"}, "offers no rewrite"),
        ({"after": None}, "offers no rewrite"),
        ({"after": " "}, "is empty"),
        ({"after": f"The reply has {KEY}."}, "masked text is never written"),
        ({"before": "type: llm"}, "`before` is not the text"),
        ({"name": "other"}, "does not hold the text"),
        ({"target": "description"}, "no `description`"),
        ({"file_hash": None}, "has changed since"),
        ({"path": "evals/greet/prompt.md"}, "has changed since"),
        ({"path": "gone.md"}, "is not here"),
        ({"path": None}, "nothing to edit"),
    ],
)
def test_a_result_that_was_edited_by_hand_cannot_change_anything_else(cli, changes, message):
    done = cli("tune", saved(**changes), "--apply")
    assert (done.code, GRADER.read_bytes()) == (2, SOURCE)
    assert message in done.err
    assert Path("evals/greet/prompt.md").read_text(encoding="utf-8") == "Greet me."


def test_a_rewrite_that_was_edited_by_hand_stays_text_and_is_said_to_be_untested():
    text = "---\ntype: command\n---\nAnything."
    result = sj.tune(saved(after=text), apply=True)
    [grader] = sj.load_suite("evals").cases[0].graders
    assert (grader.type, grader.checklist()[0].text) == ("llm", text)
    assert "not the one that was tested" in result.warnings[-1]


def test_a_text_with_a_credential_is_not_replaced_by_its_masked_form():
    GRADER.write_bytes(source := SOURCE + f"It never shows {KEY}.".encode())
    result = sj.tune("evals", judge=judge(f"{NEW}\nIt never shows {KEY}."), apply=True)
    assert not result.applied
    assert GRADER.read_bytes() == source


def test_what_could_never_be_applied_is_refused_before_anything_is_bought():
    scripted = judge()
    with pytest.raises(sj.UsageError, match="writes nothing"):
        sj.tune("evals", judge=scripted, apply=True, dry_run=True)
    with pytest.raises(sj.UsageError, match="not loaded from a file"):
        sj.tune(sj.Llm(criteria=OLD), "evals/greet/examples/greets.yaml", judge=scripted, apply=True)
    with pytest.raises(sj.LoadError, match="Copy it to `rubrics/answers-first"):
        sj.tune("answers-first", "evals/greet/examples/greets.yaml", judge=scripted)
    GRADER.chmod(0o444)
    with pytest.raises(sj.LoadError, match="read-only"):
        sj.tune("evals", judge=scripted, apply=True)
    assert scripted.requests == []


def test_a_result_of_another_command_is_named_as_such():
    sj.calibrate("evals", judge=judge()).save("other.json")
    with pytest.raises(sj.LoadError, match="result of `calibrate`"):
        sj.tune("other.json", apply=True)


def test_a_saved_rewrite_goes_to_the_rubric_that_the_grader_uses():
    write_files({"rubrics/kind.md": f"- {OLD}\n", GRADER: "---\ntype: rubric\nuse: kind\n---\n"})
    sj.tune("evals", judge=judge(f"- {NEW}")).save("tuned.json")
    assert "other graders may `use`" in " ".join(sj.tune("tuned.json", apply=True).warnings)
    assert Path("rubrics/kind.md").read_text(encoding="utf-8") == f"- {NEW}\n"


def test_a_saved_rewrite_goes_to_its_own_case_of_an_evals_json():
    cases = [{"name": name, "prompt": "Greet me.", "expectations": [OLD]} for name in ("one", "two")]
    write_files({"kit/evals.json": json.dumps({"evals": cases}), "kit/examples/two/expectations.yaml": EXAMPLES})
    sj.tune("kit/evals.json", judge=judge(f"- {NEW}")).save("tuned.json")
    sj.tune("tuned.json", apply=True)
    cases[1]["expectations"] = [NEW]
    assert Path("kit/evals.json").read_text(encoding="utf-8") == json.dumps({"evals": cases})


@pytest.mark.skipif(WINDOWS, reason="needs links and permissions")
def test_a_link_stays_a_link_and_the_file_keeps_its_permissions():
    target = GRADER.rename("shared.md")
    target.chmod(0o640)
    GRADER.symlink_to(target.absolute())
    sj.tune("evals", judge=judge(), apply=True)
    assert GRADER.is_symlink()
    assert NEW.encode() in target.read_bytes()
    assert target.stat().st_mode & 0o777 == 0o640


def test_a_saved_rewrite_goes_to_the_rubric_file_of_a_tests_json():
    test = {
        "name": "t",
        "type": "skill-prompt",
        "promptFile": "p.md",
        "expect": [{"llm-judge": {"rubricFile": "r.md"}}],
    }
    files = {"tests.json": json.dumps({"plugins": ["kit"], "tests": [test]}), "examples/t/llm-judge.yaml": EXAMPLES}
    files |= {"prompts/p.md": "Greet me.", "rubrics/r.md": f"- {OLD}\n"}
    write_files({f"kit/{name}": text for name, text in files.items()})
    sj.tune("kit/tests.json", judge=judge(f"- {NEW}")).save("tuned.json")
    assert sj.tune("tuned.json", apply=True).applied
    assert Path("kit/rubrics/r.md").read_text(encoding="utf-8") == f"- {NEW}\n"


def test_a_saved_description_is_written_to_the_frontmatter():
    skill = Path("SKILL.md")
    skill.write_bytes(source := f"---\nname: greet\ndescription: {OLD} # short\n---\n{OLD}\n".encode())
    changes = {"target": "description", "path": "SKILL.md", "file_hash": hashlib.sha256(source).hexdigest()}
    assert sj.tune(saved(**changes), apply=True).applied
    assert skill.read_bytes() == source.replace(OLD.encode(), NEW.encode(), 1)


@pytest.mark.slow
def test_apply_exits_2_if_the_rewrite_was_not_written_and_still_shows_it(cli, server):
    def answer(request):
        if "the current text" not in request.text:
            return verdict("pass" if "in any words" in request.text and "Howdy" in request.text else "fail")
        GRADER.write_bytes(SOURCE + b"\r\n")
        return Reply(json.dumps({"explanation": "", "text": NEW}))

    server.respond = answer
    done = cli("tune", "evals", "--apply", "--votes", "1")
    assert (done.code, GRADER.read_bytes()) == (2, SOURCE + b"\r\n")
    assert f"+ {NEW}" in done.out
    assert "It was not applied." in done.out
