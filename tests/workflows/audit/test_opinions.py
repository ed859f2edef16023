"""`audit --judge`: a model's findings are believed only as far as their quotes go."""

import json
from pathlib import Path

import pytest

import skilljudge as sj
from skilljudge.testing import ScriptedJudge
from tests.support.build import grader_file, write_files
from tests.support.model_server import HttpError, verdict

SKILL = """\
---
name: notes
description: Writes release notes. Also translates them into French.
---
Read the entries in changes.txt first.
Start with the heading Highlights.
Never mention ticket numbers.
"""
RUBRIC = "- The reply is polite.\n- The reply is plain, and\n  lists every ticket number."
KIT = {
    ".claude-plugin/plugin.json": '{"name": "kit"}',
    "skills/notes/SKILL.md": SKILL,
    "evals/ship/case.yaml": 'schema_version: "1.1"\nname: ship\ncontext:\n  scaffold_script: scaffold.sh\n',
    "evals/ship/scaffold.sh": "#!/bin/sh\necho 'Faster login' > history.txt\n",
    "evals/ship/prompt.md": "Draft the release notes for 2.4.",
    "evals/ship/graders/tickets.md": grader_file(RUBRIC, type="rubric"),
    "evals/ship/graders/heading.md": grader_file(type="regex", pattern="^Summary\\b"),
}
CLAIMS = {
    "rubric-drift": "can meet this criterion",
    "scaffold-drift": "The test's files hold",
    "shape-drift": "can pass this check",
    "prompt-gap": "These prompts exercise",
}
OF_SKILL, OF_RUBRIC = "Never mention ticket numbers.", "lists every ticket number"
INVENTED = "always cite the purple ledger"
REPORTS = ("r.json", "r.html", "r.md", "r.xml")


@pytest.fixture(autouse=True)
def kit(isolated):
    return write_files(KIT, "kit")


def objecting(rule, evidence, explanation="They do not fit."):
    def respond(request):
        is_it = CLAIMS[rule] in request.text and (rule != "rubric-drift" or "is polite" not in request.text)
        return verdict("fail", explanation, evidence) if is_it else verdict("pass")

    return respond


def opinions(printed):
    return [finding for finding in printed.json["findings"] if finding["basis"] == "model"]


def place(citation):
    return f"{Path(citation['path']).name}:{citation['line']}"


def all_output(cli):
    """What a judged audit prints and writes, in every format, and its JSON."""
    printed = cli("audit", "kit", "--judge", "--verbose", *(f"--report={name}" for name in REPORTS))
    written = {name: Path(name).read_text(encoding="utf-8") for name in REPORTS}
    return {"terminal": printed.out + printed.err, **written}, json.loads(written["r.json"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "evidence", "severity", "ours", "theirs"),
    [
        ("rubric-drift", [OF_SKILL, OF_RUBRIC], "breaks", "tickets.md:6", 7),
        ("rubric-drift", ["Draft the release notes", OF_RUBRIC, OF_SKILL], "breaks", "tickets.md:6", 7),
        ("scaffold-drift", ["entries in changes.txt", "> history.txt"], "breaks", "scaffold.sh:2", 5),
        ("scaffold-drift", ["entries in changes.txt", "The reply is polite"], "breaks", "tickets.md:4", 5),
        ("shape-drift", ["the heading Highlights", "^Summary\\b"], "breaks", "heading.md:3", 6),
        ("shape-drift", ["the heading Highlights", "pattern: ^Summary\\b"], "breaks", "heading.md:3", 6),
        ("prompt-gap", ["translates them into French", "notes for 2.4"], "gap", "prompt.md:1", 3),
        ("prompt-gap", ["translates them into French"], "gap", "evals:1", 3),
    ],
)
def test_a_finding_cites_the_line_of_each_quote(cli, server, rule, evidence, severity, ours, theirs):
    server.respond = objecting(rule, evidence)
    printed = cli("audit", "kit", "--judge", "--json")
    [found] = opinions(printed)
    assert (found["rule"], found["severity"]) == (rule, severity)
    assert (place(found["eval"]), place(found["subject"])) == (ours, f"SKILL.md:{theirs}")
    assert printed.code == (1 if severity == "breaks" else 0)


def test_a_quote_is_cited_in_its_own_case_when_an_earlier_one_has_the_same_words(cli, server):
    evals = [{"id": n, "prompt": f"Draft notes {n}.", "expectations": [f"It {OF_RUBRIC}."]} for n in (1, 2)]
    text = json.dumps({"skill_name": "notes", "evals": evals}, indent=1)
    write_files({"SKILL.md": SKILL, "evals/evals.json": text}, "notes")
    server.respond = objecting("rubric-drift", [OF_SKILL, OF_RUBRIC])
    lines = [found["eval"]["line"] for found in opinions(cli("audit", "notes", "--judge", "--json"))]
    assert lines == [number for number, line in enumerate(text.splitlines(), 1) if OF_RUBRIC in line]


def test_every_format_marks_an_opinion_and_cites_both_sides(cli, server):
    server.respond = objecting("rubric-drift", [OF_SKILL, OF_RUBRIC], "It isn't the skill's way: \"never mention.\"")
    output, _ = all_output(cli)
    for name in ("terminal", "r.html", "r.md", "r.xml"):
        text = output[name].replace("\u200b", "")  # Markdown puts one after a colon.
        assert all(part in text for part in ("s opinion", "tickets.md:6", "SKILL.md:7", OF_RUBRIC)), name


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "evidence"),
    [
        ("rubric-drift", [INVENTED, OF_RUBRIC]),
        ("rubric-drift", [OF_SKILL, OF_RUBRIC, INVENTED]),
        ("rubric-drift", []),
        ("rubric-drift", [OF_SKILL]),
        ("rubric-drift", [OF_RUBRIC]),
        ("rubric-drift", ["ticket number"]),
        ("rubric-drift", [OF_SKILL, "y"]),
        ("rubric-drift", [OF_SKILL, "Draft the release notes"]),
        ("rubric-drift", [OF_SKILL, "The criterion:"]),
        ("rubric-drift", [OF_SKILL, "An agent that follows the skill"]),
        ("shape-drift", [OF_SKILL, "last_message"]),
        ("prompt-gap", [INVENTED]),
        ("prompt-gap", ["notes for 2.4"]),
        ("prompt-gap", ["translates them into French", "A prompt:"]),
    ],
)
def test_a_finding_without_a_true_quote_of_each_side_is_dropped_and_counted(cli, server, rule, evidence):
    server.respond = objecting(rule, evidence, f"The skill says to {INVENTED}.")
    output, result = all_output(cli)
    assert (result["dropped"], result["outcome"]) == (1, "pass")
    assert "Dropped 1 model finding" in output["terminal"]
    assert not [name for name, text in output.items() if "purple" in text]


@pytest.mark.slow
@pytest.mark.parametrize("marked", ['"{}"', "“{}”", "'{}'", "‘{}’", "`{}`", "«{}»", "\n> {}"])
def test_an_invented_quote_in_the_explanation_drops_the_finding(cli, server, marked):
    server.respond = objecting("rubric-drift", [OF_SKILL, OF_RUBRIC], f"The skill's rule is {marked.format(INVENTED)}")
    output, result = all_output(cli)
    assert result["dropped"] == 1
    assert not [name for name, text in output.items() if "purple" in text]


def test_an_unusable_answer_is_an_error_that_repeats_none_of_it(cli, server):
    server.respond = lambda request: verdict(INVENTED, INVENTED, [INVENTED])
    output, result = all_output(cli)
    assert (result["outcome"], len(result["errors"])) == ("error", 5)
    assert not [name for name, text in output.items() if "purple" in text]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "flags", "cause"),
    [
        (HttpError(529, headers={"retry-after": "0"}), [], "overloaded"),
        (HttpError(401), [], "bad_credentials"),
        (verdict("pass"), ["--max-cost-usd", "0.0001"], "cost_limit"),
        (verdict("pass"), ["--offline"], "cache_miss"),
        (verdict("pass"), ["--judge-context", "1000"], "too_long"),
    ],
)
def test_a_judge_that_could_not_answer_never_reads_as_no_findings(cli, server, monkeypatch, answer, flags, cause):
    monkeypatch.setattr("skilljudge.judges.retrying.FIRST_WAIT_SECONDS", 0.001)
    write_files({"kit/skills/notes/SKILL.md": SKILL + "Keep it short.\n" * 200})
    server.respond = lambda request: answer
    printed = cli("audit", "kit", "--judge", "--report=r.xml", *flags)
    assert printed.code == 3
    assert "The audit is unfinished" in printed.out
    assert f"[{cause}]" in printed.out
    assert "<error" in Path("r.xml").read_text(encoding="utf-8")


def test_evals_with_no_skill_to_compare_are_an_error_even_when_a_rule_is_ignored(cli, server):
    write_files({"a/prompt.md": "Hi.", "a/graders/g.md": grader_file(type="regex", pattern="hello")}, "alone")
    assert cli("audit", "alone", "--judge", "--ignore", "lopsided").code == 3


def test_a_dry_run_counts_the_calls_and_the_cache_saves_them(cli, server):
    server.respond = objecting("rubric-drift", [OF_SKILL, OF_RUBRIC])
    dry = cli("audit", "kit", "--judge", "--dry-run", "--json")
    assert (dry.code, dry.json["judge"]["estimate"]["calls"], server.requests) == (0, 10, [])
    first, second = (cli("audit", "kit", "--judge", "--json") for _ in range(2))
    assert (len(server.requests), second.json["judge"]["cached"]) == (10, 10)
    assert opinions(first) == opinions(second) != []


def test_a_configured_judge_is_called_only_with_the_flag(cli, server):
    write_files({"pyproject.toml": '[tool.skilljudge]\njudge = "claude-haiku-5-5"\n'})
    cli("audit", "kit")
    assert not server.requests
    cli("audit", "kit", "--judge")
    assert {request.body["model"] for request in server.requests} == {"claude-haiku-5-5"}


def test_an_ignored_comparison_is_not_paid_for():
    judge = ScriptedJudge("pass")
    sj.audit("kit", judge=judge, ignore=["rubric-drift", "shape-drift", "prompt-gap"])
    assert [CLAIMS["scaffold-drift"] in request.criterion for request in judge.requests] == [True, True]


def test_the_native_judge_is_refused_because_it_gives_no_quotes(cli):
    printed = cli("audit", "kit", "--judge", "plugin-eval")
    assert (printed.code, "gives no quotes" in printed.err) == (2, True)
