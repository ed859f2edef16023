"""What each format holds, and that text from a run stays text."""

import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from skilljudge.reports.markdown import text
from tests.reports import samples
from tests.reports.samples import HOSTILE_KINDS, KINDS
from tests.support.build import grader_file, stream, write_case, write_files
from tests.support.paths import FIXTURES
from tests.support.system import needs_posix

ENDINGS = ("html", "md", "xml")
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
OWN_TAGS = {"h2", "h3", "p", "ul", "li", "strong", "blockquote", "table", "thead", "tbody", "tr", "th", "td"}
JUNIT_TAGS = {
    "properties",
    "property",
    "testsuites",
    "testsuite",
    "testcase",
    "failure",
    "error",
    "skipped",
    "system-out",
}


def rendered(markdown):
    return ElementTree.fromstring(f"<p>{GITHUB.render(markdown)}</p>")


def shown(element):
    return "".join(element.itertext()).replace("\u200b", "").strip()


@pytest.mark.slow
@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("kind", HOSTILE_KINDS)
def test_control_characters_are_written_as_escapes(kind, ending, cli, report, hostile_judge):
    written = report(HOSTILE_KINDS[kind](cli), ending)
    assert not re.search("[\0-\x08\x0b-\x1f]", written)
    assert "\\x1b" in written
    assert "<img" not in written


@pytest.mark.parametrize("kind", HOSTILE_KINDS)
def test_hostile_text_makes_no_markup_and_no_mention_in_markdown(kind, cli, report, hostile_judge):
    page = rendered(report(HOSTILE_KINDS[kind](cli), "md"))
    assert {element.tag for element in page.iter()} <= OWN_TAGS
    assert not {"b", "bold"} & {shown(element) for element in page.iter("strong")}
    assert not re.search(r"@\w|#\d|www\.", "".join(page.itertext()))
    assert "<img src=x onerror=window.ran=1>" in shown(page)


@pytest.mark.parametrize(
    "plain",
    [
        "# a",
        "a #",
        "- a",
        "+ a",
        "-",
        "---",
        "1. a",
        "1)",
        "-0.5",
        "> a",
        "a|b",
        "a\\|b",
        "a\\",
        "[a]: b",
        "&lt;",
        "~~a~~",
    ],
)
@pytest.mark.parametrize("place", ["{}", "### {}", "- **{}**", "- > {}", "| {} |\n|---|"])
def test_markdown_shows_text_as_it_is_wherever_it_stands(plain, place):
    assert shown(rendered(place.format(text(plain)))) == plain


@pytest.mark.parametrize("kind", HOSTILE_KINDS)
def test_hostile_text_leaves_the_xml_valid(kind, cli, report, hostile_judge):
    written = report(HOSTILE_KINDS[kind](cli), "xml")
    root = ElementTree.fromstring(written.encode())
    assert {element.tag for element in root.iter()} <= JUNIT_TAGS
    assert "onerror" in written


def test_junit_keeps_failures_and_errors_apart(report):
    root = ElementTree.fromstring(report(samples.two_arms(), "xml"))
    found = {case.get("name"): [child.tag for child in case] for case in root.iter("testcase")}
    assert (found["case-0"], found["case-1"], found["case-2"]) == ([], ["error"], ["failure"])
    assert root.attrib == {"tests": "6", "failures": "4", "errors": "1", "skipped": "0"}


def test_junit_has_a_second_suite_for_the_baseline(cli, report):
    root = ElementTree.fromstring(report(samples.with_baseline(cli), "xml"))
    assert [(suite.get("name"), suite.get("failures")) for suite in root] == [
        ("skilljudge replay", "10"),
        ("skilljudge compare", "1"),
    ]


@needs_posix("paths of over 260 characters, by default")
def test_markdown_fits_a_comment_and_keeps_the_load_problems(cli, report):
    for number in range(60):
        name = f"{number}{'&' * 200}"
        write_case(name, **{"&" * 200: grader_file(type="regex", pattern="&" * 400)})
        write_files({f"runs/{name}/1.jsonl": stream()})
    cli("replay", "evals", "runs", "--report", "old.json")
    write_case("unloadable", odd=grader_file(type="nonsense"))
    written = report(["replay", "evals", "runs", "--baseline", "old.json"], "md")
    assert len(written.encode()) < 65_536
    assert "left out, to fit a comment" in written
    assert "nonsense" in written
    assert "skilljudge compare" in written


def test_a_warning_is_a_plain_item_in_markdown(report):
    write_files({"runs/stray/1.jsonl": stream()})
    page = rendered(report(samples.grid(cases=2), "md"))
    [warning] = page.findall("ul")[-1]
    assert ("stray" in shown(warning), list(warning)) == (True, [])


@pytest.mark.slow
def test_a_calibration_shows_its_matrix_its_sweep_and_its_disagreements(report):
    page = report(samples.calibration(), "html")
    for part in (">1 false pass<", ">1 (now)<", "Checkout was down; no count yet.", "Nobody counted."):
        assert part in page


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_show_makes_the_same_reports_without_grading_again(kind, cli, report, server):
    cli(*KINDS[kind](cli), *(f"--report=first.{ending}" for ending in ("json", *ENDINGS)))
    server.requests.clear()
    for ending in ENDINGS:
        assert report(["show", "first.json"], ending) == Path(f"first.{ending}").read_text(encoding="utf-8")
    assert server.requests == []


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_show_reports_on_a_result_whose_runs_have_gone(kind, cli, report):
    cli(*KINDS[kind](cli), "--report=first.json", "--report=first.md")
    for folder in ("example", "evals", "runs", "old", "kit"):
        shutil.rmtree(folder, ignore_errors=True)
    assert report(["show", "first.json"], "md") == Path("first.md").read_text(encoding="utf-8")
    has_runs = kind not in ("calibration", "triggers", "comparison")
    assert ("without a transcript, which was not found" in report(["show", "first.json"], "html")) == has_runs


@pytest.mark.slow
def test_a_rare_failure_is_listed_among_more_common_ones_than_fit(report):
    write_case(**{word: grader_file(type="regex", pattern=word) for word in ("common", "rare")})
    write_files({f"runs/greet/{n:03}.jsonl": stream(reply="rare" if n < 519 else "neither") for n in range(520)})
    page = report(["replay", "evals", "runs"], "html")
    assert "20 runs are not listed" in page
    assert "No match for /rare/" in page


def test_measured_triggers_list_each_run(report):
    stored = FIXTURES / "stored/triggers-1.json"
    probes = [probe for query in json.loads(stored.read_text())["results"] for probe in query["probes"]]
    assert report(["show", stored], "html").count('<details class="run"') == len(probes) > 0


def test_a_highlight_deep_in_a_long_reply_is_kept(report):
    write_case(secret=grader_file(type="regex", pattern="hunter2", match="not_contains"))
    write_files({"runs/greet/1.jsonl": stream(reply=f"{'a ' * 300_000}hunter2{' b' * 300_000}")})
    page = report(["replay", "evals", "runs"], "html")
    assert 'a <mark class="fail" title="secret">hunter2</mark> b' in page
    assert "characters left out" in page
    assert len(page) < 80_000


def test_a_run_shows_what_was_asked_once(report):
    write_case(hello=grader_file(type="regex", pattern="Hello"))
    write_files({"evals/greet/prompt.md": "Greet <Ada>."})
    messages = [{"role": "user", "content": "Greet <Ada>."}, {"role": "assistant", "content": "Hello"}]
    write_files({"runs/greet/1.jsonl": stream(reply="Hello"), "runs/greet/2.json": json.dumps(messages)})
    runs = report(["replay", "evals", "runs"], "html").split('<details class="run"')[1:]
    assert [run.count("Greet &lt;Ada&gt;.") for run in runs] == [1, 1]
