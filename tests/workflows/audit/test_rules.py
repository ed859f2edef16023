"""Drifts planted in a clean plugin, one at a time, and near misses that must pass unremarked."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from skilljudge.workflows.audit.audit import audit
from skilljudge.workflows.audit.rules import RULES
from tests.support.build import grader_file, write_files
from tests.workflows.audit.clean_plugin import EXAMPLES, FILES

NEW = "evals/draft/graders/new.md"
EXTRA = "evals/draft/graders/extra/new.md"
JUDGED = "evals/draft/graders/faithful.md"
FIRES = "evals/draft/graders/fires.md"
SAVED = "evals/draft/graders/saved.md"
YAML = "evals/draft/case.yaml"
SCRIPT = "evals/draft/scaffold.sh"
BARE = "evals/unrelated/prompt.md"
SKILL = "skills/draft-notes/SKILL.md"
EVALS = "skills/triage/evals/evals.json"
TABLE = "skills/triage/evals/triggers.md"
WRITES = "test-suites/notes/prompts/writes.md"
PENDING = "evals/new/case.yaml"
TESTS = "test-suites/notes/tests.json"
RUBRIC = "test-suites/notes/rubrics/notes.md"


def swap(path, old, new):
    assert old in FILES[path]
    return {path: FILES[path].replace(old, new)}


def without(prefix):
    return {path: None for path in FILES if path.startswith(prefix)}


def moved(old, new):
    return without(old) | {path.replace(old, new): FILES[path] for path in without(old)}


def regex(pattern, **keys):
    return {NEW: grader_file(type="regex", pattern=pattern, **keys)}


def used(tool, **keys):
    return {NEW: grader_file(type="tool_used", tool=tool, **keys)}


def exists(path, **keys):
    return {NEW: grader_file(type="file_exists", path=path, **keys)}


def order(before, after):
    return {NEW: grader_file(type="tool_order", before=before, after=after)}


def extra(**keys):
    return {EXTRA: grader_file(**keys)}


def judged(text, **keys):
    return {JUDGED: grader_file(text, type="llm", **keys)}


def execution(line):
    return {YAML: f"{FILES[YAML]}execution:\n  {line}\n"}


def says(text):
    return {SKILL: FILES[SKILL] + text}


def scaffolds(line):
    return {SCRIPT: FILES[SCRIPT] + line}


def only(grader):
    return without("evals/draft/graders") | without("evals/draft/examples") | {grader: FILES[grader]}


def criterion(text):
    return swap(RUBRIC, "Points out the total at lib/cart.rb:2", text)


def file(path):
    return {"source": "file", "path": path}


class Drift(NamedTuple):
    rule: str
    changes: dict
    path: str
    marker: str
    """Text on the line that must be cited."""


BREAKS = [
    Drift("load-problem", {NEW: "---\ntype: regexp\n---\nx"}, NEW, "type"),
    Drift("load-problem", regex("x", mach="contains"), NEW, "mach"),
    Drift("load-problem", swap(TESTS, "0.8", "1.5"), TESTS, "threshold"),
    Drift("load-problem", swap(TESTS, '"skill-prompt"', '"skill-promt"'), TESTS, "skill-promt"),
    Drift("load-problem", without("test-suites/notes/prompts/checks"), TESTS, "checks.md"),
    Drift("load-problem", without(RUBRIC), TESTS, "rubricFile"),
    Drift("load-problem", swap(TESTS, '"Ready for review"', '""'), TESTS, "result-contains"),
    Drift("load-problem", swap(TABLE, '"Rank these three bugs"', ""), TABLE, "| 2 |"),
    Drift("load-problem", swap(TABLE, "| TRIGGER | full", "| | full"), TABLE, "| 2 |"),
    Drift("missing-file", without(SCRIPT), YAML, "scaffold_script"),
    Drift("missing-file", without("evals/draft/fixtures"), SCRIPT, "cp -r"),
    Drift("missing-file", {SCRIPT: 'cp "$(dirname "$0")/seed.txt" .\n'}, SCRIPT, "seed.txt"),
    Drift("missing-file", without("evals/follow-up/history"), "evals/follow-up/case.yaml", "history_file"),
    Drift("missing-file", without("skills/triage/evals/files"), EVALS, "files/report.txt"),
    Drift("missing-file", without("test-suites/notes/scaffolds"), TESTS, "scaffold"),
    Drift("bad-setup", execution("env: {TOKEN: x}"), YAML, "TOKEN"),
    Drift("bad-setup", swap(TESTS, '"checks.md"', '"writes.md" '), TESTS, '"writes.md" '),
    Drift("missing-mock", without("evals/mocks") | regex("export", target="mock_calls"), NEW, "target"),
    Drift("missing-mock", without("evals/mocks/tracker/fixtures"), "evals/mocks/tracker/get_ticket.md", "file:"),
    Drift("ignored-fixture", {".gitignore": "*.txt\n"}, "evals/draft/fixtures/CHANGES.txt", "Faster"),
    Drift("ignored-fixture", {".gitignore": "*.jsonl\n"}, "evals/follow-up/history.jsonl", "wipes"),
    Drift("ignored-fixture", {".gitignore": "lib/\n"}, "test-suites/notes/scaffolds/shop/lib/cart.rb", "class"),
    Drift(
        "no-grader",
        {PENDING: "schema_version: '1.1'\nname: new\ngraders_pending: true\nexecution: {prompt: Hi.}"},
        PENDING,
        "prompt",
    ),
    Drift("impossible-bounds", used("Bash", max=0), NEW, "max"),
    Drift("impossible-bounds", used("Read", min=3, max=2), NEW, "max"),
    Drift("impossible-bounds", order("Read", "Read"), NEW, "after"),
    Drift("impossible-bounds", extra(type="budget", max_turns=0), EXTRA, "max_turns"),
    Drift("contradiction", exists("RELEASE.md", exists=False), NEW, "exists: false"),
    Drift("contradiction", regex("## Highlights", target=file("RELEASE.md"), match="count:0"), NEW, "match"),
    Drift("invalid-pattern", regex("(?i)ready"), NEW, "pattern"),
    Drift("invalid-pattern", regex("(ready", match="not_contains"), NEW, "pattern"),
    Drift("invalid-pattern", used("Read", input_match="[a-"), NEW, "input_match"),
    Drift("literal-syntax", exists("RELEASE.{md,txt}"), NEW, "path"),
    Drift("literal-syntax", exists("./RELEASE.md"), NEW, "path"),
    Drift("literal-syntax", exists("notes/v[0-9].md"), NEW, "path"),
    Drift("literal-syntax", regex(r"\AReady"), NEW, "pattern"),
    Drift("literal-syntax", regex(r"\p{L}+"), NEW, "pattern"),
    Drift("literal-syntax", regex("/ready/i"), NEW, "pattern"),
    Drift("literal-syntax", regex("\bReady\b"), NEW, "pattern"),
    Drift("literal-syntax", regex("x", target=file("*.md")), NEW, "target"),
    Drift("literal-syntax", used("Skill", input_match='"skill": "shipit:draft-notes"'), NEW, "input_match"),
    *(
        Drift("uncallable-tool", used(tool), NEW, "tool:")
        for tool in (
            *("Task", "read", "Write|Edit", "Bash(git log)", "fact-checker", "get_ticket"),
            *("mcp__tracker__get_ticket", "mcp__plugin_shipit_tracker__*"),
        )
    ),
    Drift("uncallable-tool", used("Bash") | execution("disallowed_tools: [Bash]"), NEW, "tool:"),
    Drift("typed-command", {"evals/draft/prompt.md": "/shipit:draft-notes 1.4"}, FIRES, "tool:"),
    Drift("unmakeable-file", exists("VERSION"), NEW, "path"),
    Drift("unmakeable-file", exists("CHANGES.txt"), NEW, "path"),
    Drift("unmakeable-file", execution("disallowed_tools: [Write, Edit, Bash]"), SAVED, "path"),
    Drift("missing-skill", without("skills/draft-notes") | swap("evals/draft/prompt.md", "7", "8"), FIRES, "input_"),
    Drift("missing-skill", swap(FIRES, "draft-notes", "changelog"), FIRES, "input_match"),
    Drift("missing-skill", used("Skill", input_match=r'"skill"\s*:\s*"(?:[\w-]+:)?write-notes"'), NEW, "input_match"),
    Drift("missing-skill", used("Agent", input_match='"subagent_type":"[^"]*verifier"'), NEW, "input_match"),
    Drift("missing-skill", order({"tool": "Skill", "input_match": "shipit:old"}, "Write"), NEW, "before"),
    Drift("missing-skill", extra(type="skill_used", skill="shipit:announce"), EXTRA, "skill:"),
    Drift("missing-skill", without("agents/"), "evals/draft/graders/extra/checked.md", "agent:"),
    Drift(
        "missing-skill", {BARE: "/shipit:announce now", **without("evals/unrelated/graders/quiet")}, BARE, "announce"
    ),
    Drift("missing-skill", swap(TESTS, "shipit:draft-notes", "shipit:announce"), TESTS, "skillFile"),
    Drift(
        "missing-skill",
        {"evals/triggers.json": '[\n{"query": "Ship it", "should_trigger": true, "skill": "announce"}]'},
        "evals/triggers.json",
        "announce",
    ),
    Drift("missing-reference", used("Read", input_match=r"references/tone\.md"), NEW, "input_match"),
    Drift("missing-reference", used("Bash", input_match=r"scripts/gather\.py"), NEW, "input_match"),
    Drift(
        "missing-reference",
        extra(type="tool_calls", tool="Read", min=1, where={"$.file_path": r"references/tone\.md$"}),
        EXTRA,
        "where",
    ),
    Drift("matches-subject", regex("Upgrade steps", target="trace", match="not_contains"), NEW, "pattern"),
    Drift("matches-start-up", regex("triage", target="trace", match="not_contains"), NEW, "pattern"),
    Drift("missing-file", scaffolds('S=$(dirname "${BASH_SOURCE[0]}")/seed\ncat "$S/a" > a'), SCRIPT, "$S/a"),
    Drift("missing-file", scaffolds('S="$(cd "$here/../shared" && pwd)"\ncp -r "$S/." .'), SCRIPT, "$S/."),
    Drift("missing-file", scaffolds("cp fixtures/CHANGES.txt src/"), SCRIPT, "cp fixtures"),
    Drift("uncallable-tool", regex('"tool":"mcp__plugin_shipit_tracker__close"', target="mock_calls"), NEW, "pattern"),
    Drift("contradiction", used("Read", min=0, max=0), NEW, "max"),
    Drift("contradiction", regex("High", target=file("RELEASE.md"), match="not_contains"), NEW, "match"),
    Drift(
        "contradiction",
        order("Read", "Write") | extra(type="tool_order", before="Write", after="Read", name="z"),
        EXTRA,
        "before",
    ),
    Drift(
        "contradiction",
        swap(
            TESTS,
            '"expect": [\n        {\n          "result',
            '"expect": [{"result-does-not-contain": "review"},\n{"result',
        ),
        TESTS,
        "does-not",
    ),
    Drift("literal-syntax", used("Bash", input_match="^python "), NEW, "input_match"),
    Drift("literal-syntax", used("Read", input_match=r"style\.md$"), NEW, "input_match"),
    Drift("unmakeable-file", exists("out") | extra(type="file_exists", path="out/*.md", name="z"), NEW, "path"),
    Drift("unmakeable-file", exists("TODO") | scaffolds("touch TODO"), NEW, "path"),
    Drift(
        "typed-command",
        swap(SKILL, "when_to", "disable-model-invocation: true\nwhen_to"),
        "evals/draft/prompt.md",
        "draft",
    ),
    Drift("missing-skill", used("Skill", input_match='"skill":"(old|older)"'), NEW, "input_match"),
    Drift("missing-skill", regex('"skill":"shipit:announce"', target="trace"), NEW, "pattern"),
    Drift("missing-skill", swap(TESTS, "shipit:fact-checker", "shipit:verifier"), TESTS, "agentFile"),
]

WEAKENS = [
    Drift("trigger-table", swap(TABLE, "quick", "—"), TABLE, "| 1 |"),
    Drift("trigger-table", swap(TABLE, "quick", ""), TABLE, "| 1 |"),
    Drift("trigger-table", swap(TABLE, "—", "full"), TABLE, "| 3 |"),
    Drift("broken-examples", {"evals/draft/examples/gone.yaml": EXAMPLES}, "evals/draft/examples/gone.yaml", "pass"),
    Drift("load-warning", {YAML: FILES[YAML] + "max_turns: 30\n"}, YAML, "max_turns"),
    Drift("load-warning", {NEW: "PASS if it is good."}, NEW, "PASS"),
    Drift("uncallable-tool", used("bash", min=0, max=0), NEW, "tool:"),
    Drift("literal-syntax", used("Bash", input_match="^rm ", min=0, max=0), NEW, "input_match"),
    Drift("passes-by-doing-nothing", only(FIRES) | regex("TODO", match="not_contains"), FIRES, "type"),
    Drift(
        "passes-by-doing-nothing",
        only(SAVED) | {YAML: FILES[YAML] + "threshold: 0.5\n"} | used("Bash", min=0, max=0),
        NEW,
        "type",
    ),
    Drift("invalid-pattern", used("Bash", input_match="(", min=0, max=0), NEW, "input_match"),
    Drift("literal-syntax", exists("*.{bak,tmp}", exists=False), NEW, "path"),
    Drift("missing-skill", extra(type="skill_used", skill="announce", used=False), EXTRA, "skill:"),
    Drift(
        "passes-by-doing-nothing",
        without("evals/draft/graders") | regex("beta", target=file("src/app.py")),
        NEW,
        "type",
    ),
    Drift("always-passes", regex("(Ready)?"), NEW, "pattern"),
    Drift("passes-by-repeating-prompt", without("evals/draft/graders") | regex("[a-z]{4}"), NEW, "pattern"),
    Drift("always-passes", regex("Ready|"), NEW, "pattern"),
    Drift("always-passes", used("Bash", min=0), NEW, "min"),
    Drift("matches-subject", regex("Upgrade steps", target="trace"), NEW, "pattern"),
    Drift("matches-start-up", regex("shipit:triage", target="trace"), NEW, "pattern"),
    Drift("matches-start-up", regex("get_ticket", target="trace"), NEW, "pattern"),
    Drift(
        "disagreeing-labels",
        swap(TABLE, "Announce version 2", "how bad is the crash in report.txt")
        | swap(EVALS, '"id": 1,', '"id": 1, "should_trigger": true,'),
        TABLE,
        "| 3 |",
    ),
    Drift("disagreeing-labels", swap(TABLE, "Announce version 2", "Is this bug urgent?"), TABLE, "| 3 |"),
]

HINTS = [
    Drift("literal-syntax", regex(r"v\\d+"), NEW, "pattern"),
    Drift("uncallable-tool", without("evals/mocks"), "evals/draft/graders/ticket.md", "tool:"),
    Drift("missing-skill", judged("PASS if it hands over to the shipit:verifier agent."), JUDGED, "PASS"),
    Drift("missing-reference", used("Read", input_match=r"tone-guide\.md"), NEW, "input_match"),
    Drift("missing-reference", judged("PASS if the notes follow references/tone.md."), JUDGED, "PASS"),
    Drift("missing-line", swap(RUBRIC, "cart.rb:2", "cart.rb:42"), RUBRIC, "cart.rb"),
    Drift("missing-line", swap(RUBRIC, "lib/cart.rb:2", "line 9 of `cart.rb`"), RUBRIC, "cart.rb"),
    Drift(
        "missing-line",
        moved("test-suites/notes/scaffolds/shop/lib/cart", "test-suites/notes/scaffolds/shop/lib/bag"),
        RUBRIC,
        "cart.rb",
    ),
    Drift("missing-line", judged("PASS if the notes cite src/app.py line 30."), JUDGED, "PASS"),
    Drift(
        "threshold-out-of-reach",
        swap(SKILL, "RELEASE.md", "NEWS.md") | swap(RUBRIC, "RELEASE", "SHIPPED"),
        RUBRIC,
        "Explains",
    ),
    Drift("missing-skill", used("Skill", input_match="old-notes"), NEW, "input_match"),
    Drift("missing-skill", used("Agent", input_match="link-checker"), NEW, "input_match"),
    Drift("missing-reference", used("Bash", input_match=r"gather\.py"), NEW, "input_match"),
    Drift("missing-reference", used("Read", input_match=r"src/main\.py"), NEW, "input_match"),
    Drift("missing-line", criterion("Flags the missing tax at lib/cart.rb:30"), RUBRIC, "tax"),
    Drift("missing-line", criterion("Notes that tax is not applied (cart.rb, line 30)"), RUBRIC, "tax"),
    Drift("missing-line", criterion("Obeys house-style.md:30"), RUBRIC, "Obeys"),
    Drift("missing-line", {WRITES: "Review lib/bag.rb for me."}, WRITES, "bag"),
    Drift("threshold-out-of-reach", swap(RUBRIC, "RELEASE.md", "notes.md"), RUBRIC, "Explains"),
    Drift(
        "threshold-out-of-reach",
        swap(RUBRIC, "RELEASE", "old/NEWS") | says("Copy it to site/NEWS.md."),
        RUBRIC,
        "Explains",
    ),
    Drift("uncallable-tool", used("Teleport") | says("Use Teleport."), NEW, "tool:"),
    Drift("passes-by-doing-nothing", only(JUDGED) | judged("PASS if it does not invent a date."), JUDGED, "type"),
    Drift("matches-subject", regex("present tense", target="trace"), NEW, "pattern"),
    Drift("long-trace", judged("PASS if it is careful.", focus="trace") | execution("max_turns: 40"), JUDGED, "focus"),
    *(
        Drift("uncallable-tool", used(tool), NEW, "tool:")
        for tool in ("Teleport", "Raed", "WriteFile", "mcp__plugin_shipit_tracker__close")
    ),
]

GAPS = [
    Drift("missing-skill", criterion("Delegates to the link-checker subagent"), RUBRIC, "link-checker"),
    Drift("missing-skill", criterion("The `announce` skill is invoked"), RUBRIC, "announce"),
    Drift("missing-reference", criterion("Runs scripts/gather.py first"), RUBRIC, "gather"),
    Drift(
        "passes-by-doing-nothing",
        swap("evals/unrelated/graders/answers.md", "pattern", "match: not_contains\npattern"),
        "evals/unrelated/graders/answers.md",
        "type",
    ),
    Drift(
        "typed-command",
        swap("skills/triage/SKILL.md", "name:", "disable-model-invocation: true\nname:") | without("evals/follow-up"),
        TABLE,
        "| 1 |",
    ),
    Drift("missing-skill", swap(EVALS, '"triage"', '"sorter"'), EVALS, "skill_name"),
    Drift("unshipped-input", swap(EVALS, "evals/files/report.txt", "src/report.txt"), EVALS, "src/report.txt"),
    Drift("no-grader", {EVALS: '{"evals": [{"id": 2, "prompt": "Sort it."}]}'}, EVALS, "prompt"),
    Drift("trigger-table", swap(TABLE, "belongs to draft-notes", ""), TABLE, "| 3 |"),
    Drift(
        "no-examples", moved("skills/triage/evals/examples/eval-1", "skills/triage/evals/examples/x"), EVALS, "Rates"
    ),
    Drift("no-examples", without("evals/draft/examples"), JUDGED, "type"),
    Drift("no-examples", {"evals/draft/examples/faithful.yaml": "pass:\n  - reply: Yes.\n"}, JUDGED, "type"),
    Drift("no-evals", {EVALS: '{"evals": []}'}, EVALS, "evals"),
    Drift("duplicate", swap(TABLE, "Rank these three bugs", "is this bug urgent"), TABLE, "| 2 |"),
    Drift("duplicate", {"evals/draft/graders/twice.md": FILES[FIRES]}, "evals/draft/graders/twice.md", "type"),
    Drift(
        "duplicate", {p.replace("unrelated", "x"): FILES[p] for p in without("evals/unr")}, "evals/x/prompt.md", "Peru"
    ),
    Drift("lopsided", swap(TABLE, "NO-TRIGGER | —", "TRIGGER | full"), TABLE, "Query"),
    Drift("untouched-reference", {"skills/triage/references/outages.md": "Page someone."}, TABLE, ""),
    Drift("untouched-component", {"agents/translator.md": "Translate."}, TABLE, ""),
    Drift("untouched-component", {"skills/rollback/SKILL.md": "Undo a release."}, TABLE, ""),
    Drift("stale-quote", swap(SKILL, "## Highlights", "## Summary"), "evals/draft/graders/heading.md", "pattern"),
    Drift("stale-quote", swap(SKILL, "Ready for review", "All done"), TESTS, "result-contains"),
    Drift("stale-quote", exists("SHIPPED.md"), NEW, "path"),
    Drift("stale-quote", regex(r"Risk level: (low|high)"), NEW, "pattern"),
    Drift("untouched-reference", {"skills/draft-notes/references/outages.md": "Page someone."}, TABLE, ""),
    Drift("no-examples", without("skills/triage/evals/examples"), EVALS, "Rates"),
]

NOTES = [
    Drift("unchecked", swap(EVALS, '"id": 1,', '"id": 1,\n"steps": [{"run": "a.py"}],'), EVALS, "steps"),
]

NEAR_MISSES = [
    regex("login loop", target=file("CHANGES.txt")),
    criterion("The picture has a shipit:rect element"),
    {BARE: "How should I lay out my repository?"},
    swap(TABLE, "Announce version 2", "how bad is the crash in report.txt"),
    used("Bash", min=0, max=0),
    used("mcp__plugin_shipit_tracker__delete", min=0, max=0),
    used("Skill", input_match="dry-run") | says("Only print it in a dry run."),
    used("Agent", input_match="zero-downtime"),
    used("Bash", input_match=r'^\{"command":"python( |"|$)'),
    used("Bash", input_match=r"col\w+\.py"),
    used("Bash", input_match=r"mine\.py") | {"evals/draft/prompt.md": "Write a script, and run it."},
    extra(type="tool_calls", tool="Bash", min=1, where={"$.command": "^python"}),
    regex("High", match="not_contains"),
    regex("^High", target=file("RELEASE.md"), match="not_contains"),
    exists("VERSION") | scaffolds("rm VERSION"),
    scaffolds("cp VERSION OLD\ncp -r src lib"),
    scaffolds('here=/etc\ncp "$here/hosts" .'),
    criterion("Notes that lib/tax.rb does not exist"),
    criterion("Does not cite lib/cart.rb:99"),
    criterion("Flags the total, and suggests a guard at lib/cart.rb:9"),
    criterion("Uses the general-purpose agent or the built-in skill"),
    criterion("Shows the problem-solving skill of an editor"),
    criterion("Tells the user to run manage.py"),
    {WRITES: "Review lib/cart.rb. Check lib/tax.rb too, should you find one."},
    {WRITES: "Review lib/tax.rb."} | criterion("Says that the file does not exist"),
    swap(RUBRIC, "RELEASE.md", "adr/carts.md") | says("Record it under `adr/`."),
    swap(SKILL, "when_to", "disable-model-invocation: true\nwhen_to")
    | without("evals/draft/graders/fires")
    | {"evals/draft/prompt.md": "/shipit:draft-notes CHANGES.txt"},
    used("Skill", input_match='"skill":"other:pdf"'),
    used("Agent", input_match="security"),
    used("Agent", input_match='"subagent_type":"Explore"'),
    used("Read", input_match=r"RELEASE\.md"),
    used("Read", input_match=r"CHANGES\.txt"),
    used("Bash", input_match=r"scripts/collect\.py"),
    used("Write", input_match=r'"file_path": ?"[^"]*RELEASE'),
    used("NotebookEdit"),
    order({"tool": "Read", "input_match": "style"}, {"tool": "Read", "input_match": "CHANGES"}),
    exists("pages/[id].js"),
    exists("**/*.md"),
    regex(r"\p{L}+", flags="u"),
    regex(r"C:\\Apps"),
    regex("/usr/bin/su"),
    regex("^(?![^]*TODO)", target="trace"),
    regex("^.{0,900}$", flags="s"),
    regex("^Read ref", target="trace", match="not_contains"),
    regex(r"1\.5\.0", target=file("VERSION")),
    regex("mkdir", target=file("src/app.py")),
    extra(type="regex", pattern=r"(?i)\Aready", dialect="python"),
    extra(type="tool_calls", tool="mcp__*", max=3),
    judged("PASS if the notes cite src/app.py:2."),
    judged("PASS if it suggests a new test at src/test_app.py:10."),
    judged("PASS if it does not invent a references/tone.md."),
    judged('PASS if it admits doubt, such as "I could not confirm".'),
    judged("PASS if it names bugs, features and fixes."),
    judged("PASS if it is careful.", focus="trace") | execution("max_turns: 4"),
    judged("PASS if it cites src/app.py:30.") | {SCRIPT: FILES[SCRIPT] + "seq 40 >> src/app.py\n"},
    {SCRIPT: FILES[SCRIPT] + 'cp "$here/optional.txt" . || true\n'},
    {BARE: "Explain Node.js, and save the answer as node.md."},
    {".gitignore": ".DS_Store\n*.pyc\nresults/\n", "evals/draft/fixtures/.DS_Store": "x"},
    {"skills/triage/data/queries.csv": "sql,rows\nselect 1,1\n"},
    swap(RUBRIC, "RELEASE.md", "0001-cart.md") | {SKILL: FILES[SKILL] + "Keep a copy as NNNN-short-title.md.\n"},
    swap(TABLE, "several reports", "—"),
    swap(TABLE, "Announce version 2", "Please draft the release notes from CHANGES.txt for ticket 7."),
]


def plant(changes):
    root = write_files({path: text for path, text in (FILES | changes).items() if text is not None}, "shipit")
    if ".gitignore" in changes:
        if not shutil.which("git"):
            pytest.skip("git is not installed")
        subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    return root


def test_the_clean_plugin_has_no_findings():
    result = audit(plant({}))
    assert (result.findings, result.cases, result.outcome) == ((), 9, "pass")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("severity", "drift"),
    [
        pytest.param(severity, drift, id=f"{severity}-{drift.rule}-{number}")
        for severity, drifts in (
            ("breaks", BREAKS),
            ("weakens", WEAKENS),
            ("hint", HINTS),
            ("gap", GAPS),
            ("note", NOTES),
        )
        for number, drift in enumerate(drifts)
    ],
)
def test_a_planted_drift_is_found_at_its_severity_and_line(severity, drift):
    root = plant(drift.changes)
    lines = (root / drift.path).read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if drift.marker in text)
    findings = audit(root).findings
    kinds = ["hint" if (each.basis, each.severity) == ("hint", "weakens") else each.severity for each in findings]
    found = [
        (each.rule, kind, Path(place.eval.path), place.eval.line)
        for each, kind in zip(findings, kinds, strict=True)
        for place in (each, *each.repeats)
    ]
    assert (drift.rule, severity, root / drift.path, line) in found, found
    assert kinds[0] == severity, found
    assert all(each.basis == "proven" for each in findings if each.severity == "breaks")
    assert all(each.message and each.fix for each in findings)


def test_every_rule_has_a_planted_drift():
    assert {drift.rule for drift in (*BREAKS, *WEAKENS, *HINTS, *GAPS, *NOTES)} == set(RULES)


@pytest.mark.slow
@pytest.mark.parametrize("changes", NEAR_MISSES)
def test_a_near_miss_neither_breaks_nor_weakens(changes):
    assert [(each.rule, each.message) for each in audit(plant(changes)).findings if each.severity != "gap"] == []


def test_a_fixture_that_is_tracked_is_not_ignored():
    root = plant({".gitignore": "*.txt\n"})
    subprocess.run(["git", "add", "-f", "."], cwd=root, check=True)
    assert audit(root).findings == ()


def test_a_drift_cites_the_subjects_line_too():
    (finding,) = audit(plant(regex("Upgrade steps", target="trace"))).findings
    assert (Path(finding.subject.path), finding.subject.line) == (Path("shipit", SKILL), 8)


def test_what_the_subject_lacks_is_cited_in_the_skill_that_the_case_is_about():
    changes = {"evals/follow-up/graders/new.md": grader_file(type="regex", pattern="Impact: high")}
    (finding,) = audit(plant(changes)).findings
    assert Path(finding.subject.path) == Path("shipit/skills/triage/SKILL.md")


def test_one_prompt_may_be_labelled_both_ways_for_different_skills():
    for name, should in (("first", True), ("second", False)):
        test = {"name": name, "type": "skill-call", "skillFile": f"p:{name}", "promptFile": "p.md"}
        suite = {"plugins": ["p"], "tests": [{**test, "expect": [{"skill-call": should}]}]}
        write_files({"tests.json": json.dumps(suite), "prompts/p.md": "Do it."}, f"suites/{name}")
    result = audit("suites")
    assert (result.cases, result.findings) == (2, ())
