import json
import random
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import skilljudge as sj
from skilljudge.suites.editing.descriptions import description_text
from skilljudge.suites.editing.graders import grader_text

CASE = 'schema_version: "1.1"\nname: c\nexecution:\n  prompt: Hi\ngraders:\n'
SAVED_AS = {
    "lf": lambda text: text.encode(),
    "bom-crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
}
STYLES = [
    "Old text",
    "Old text  # why",
    "'Old text'",
    '"Old text"',
    "\n    Old text",
    "Old\n    text",
    '"Old\n    text"',
    "|\n    Old text\n",
    "|+ # why\n    Old text\n",
    ">-\n    Old\n    text",
    ">2\n    Old text",
    "&name !!str Old text",
]
PIECES = [
    *("word", "a longer run of ordinary words", "é", "日本", "😀", "true", "12", "null"),
    *(" ", " ", " ", "  ", "\n", "\n\n", "\n  ", "\t", "\x1b", "\x85", "\u2028", "\xa0"),
    *(": ", " #", "---", "- ", "'", '"', "\\", "\\n", "*a", "&a", "!", "|", ">", "{", "]", ",", "%", "@", "..."),
]


def save(name, text, saved_as="lf"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(SAVED_AS[saved_as](text))
    return path


def awkward_text(rng):
    return "".join(rng.choices(PIECES, k=rng.randint(1, 12))).strip() or "word"


def first_grader(suite):
    case = sj.load_suite(suite).cases[0]
    return grader_text(case, case.graders[0].name)


@pytest.mark.slow
@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("style", STYLES)
def test_any_description_reads_back_and_the_bytes_around_it_stay(style, saved_as):
    head, tail = "---\n# top\nname:   'kit'\ndescription: ", "\n# below\ntags: [ a,b ]\n---\n\nBody --- here"
    path = save("kit/SKILL.md", head + style + tail, saved_as)
    found, rng = description_text(path), random.Random(style)
    assert found.text.split() == ["Old", "text"]
    assert found.bytes_with(found.text) == path.read_bytes()
    for text in (awkward_text(rng) for _ in range(12)):
        data = found.bytes_with(text)
        assert data.startswith(SAVED_AS[saved_as](head))
        assert data.endswith(SAVED_AS[saved_as](tail).removeprefix(b"\xef\xbb\xbf"))
        assert data.count(b"\r\n") == (data.count(b"\n") if saved_as == "bom-crlf" else 0)
        assert (b"# why" in data) == ("# why" in style)
        fields = YAML(typ="safe", pure=True).load(data.decode().split("---")[1])
        assert fields | {"description": fields["description"].strip()} == {
            "name": "kit",
            "description": text,
            "tags": ["a", "b"],
        }


@pytest.mark.parametrize("style", STYLES)
def test_a_description_keeps_its_style_where_the_new_text_allows(style):
    source = f"---\ndescription: {style}\n---\n"
    edited = description_text(save("kit/SKILL.md", source)).bytes_with("Old words").decode()
    assert edited == source.replace("text", "words")


def test_a_wrapped_description_stays_wrapped():
    lines = "".join(f"  {'word ' * 13}end\n" for _ in range(3))
    found = description_text(save("kit/SKILL.md", f"---\ndescription: >\n{lines}---\n"))
    assert found.bytes_with(f"{found.text} more").decode() == f"---\ndescription: >\n{lines}  more\n---\n"


def test_a_description_with_a_bare_colon_is_edited_though_it_is_not_yaml():
    found = description_text(save("agents/a.md", "---\nname: a\ndescription: Use: now\nmodel: x\n---\nBody"))
    assert found.bytes_with("Use: later") == b"---\nname: a\ndescription: Use: later\nmodel: x\n---\nBody"


@pytest.mark.parametrize(
    ("frontmatter", "message"),
    [
        ("name: kit", "no `description`"),
        ("description: [a, b]", "is not text"),
        ("a: &d Text\ndescription: *d", "YAML alias"),
        ("description: &d Text\nwhen_to_use: *d", "YAML alias"),
        ("base: &b {description: Text}\n<<: *b", "YAML alias"),
        ("description: Use: now\n  and later", "not valid YAML"),
    ],
)
def test_a_description_that_cannot_be_edited_safely_is_refused_when_it_is_read(frontmatter, message):
    with pytest.raises(sj.LoadError, match=message):
        description_text(save("kit/SKILL.md", f"---\n{frontmatter}\n---\n"))


def test_frontmatter_that_is_not_read_is_named_as_the_cause():
    with pytest.raises(sj.LoadError, match="bare CR"):
        description_text(save("kit/SKILL.md", "---\rdescription: Text\r---\r"))


def test_a_file_that_is_not_utf8_is_refused():
    Path("SKILL.md").write_bytes(b"---\ndescription: Text\n---\ncaf\xe9")
    with pytest.raises(sj.LoadError, match="not UTF-8"):
        description_text(Path("SKILL.md"))


@pytest.mark.slow
@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("c/graders/g.md", "---\ntype: llm # c\n---\n\n  OLD\n\n"),
        ("c/graders/g.md", "---\ntype: llm\ncriteria: 'OLD'\n---\nNot read: OLD\n"),
        ("c/case.yaml", CASE + "- {name: g, type: llm, criteria: OLD} # c\n- {name: h, type: llm, criteria: OLD}\n"),
        ("c/case.yaml", CASE + "  - name: g\n    criteria: |\n      OLD\n    type: llm"),
    ],
)
def test_any_criteria_load_as_they_were_measured(name, source, saved_as):
    save("c/prompt.md", "Hi")
    rng = random.Random(source)
    head, _, tail = SAVED_AS[saved_as](source).partition(b"OLD")
    for text in (awkward_text(rng) for _ in range(6)):
        path = save(name, source, saved_as)
        found = first_grader("c")
        measured = found.loaded_with(text)
        assert path.read_bytes() == head + b"OLD" + tail
        found.write(text)
        assert sj.load_suite("c").cases[0].graders[0] == measured
        assert measured.checklist()[0].text.strip() == text
        assert path.read_bytes().startswith(head.rstrip(b"'| \r\n"))
        assert path.read_bytes().endswith(tail.lstrip(b"'"))


LISTED = "- name: g\n  type: rubric\n  criteria:\n"
ITEMS = "  - Is kind  # one\n  # two\n  - text: Gives the path\n    weight: 2\n  - 'Is short'\n"


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("- Is very kind\n- [weight=2] Gives the path\n- Is short", ITEMS.replace("Is kind", "Is very kind")),
        ("- Is kind\n- [weight=2] Gives the full path\n- Is short", ITEMS.replace("the path", "the full path")),
        ("- Is kind\n- [weight=2] Gives the path\n- Is short\n- Rhymes", ITEMS + "  - Rhymes\n"),
        ("- [weight=2] Gives the path\n- Is short", ITEMS.partition("\n")[2]),
        ("- Is kind\n- [required] Gives the path", '  - Is kind  # one\n  - "[required] Gives the path"\n'),
    ],
)
def test_a_yaml_list_changes_only_in_the_items_that_differ(text, items, saved_as):
    save("c/case.yaml", f"{CASE}{LISTED}{ITEMS}  threshold: 0.5", saved_as)
    assert first_grader("c").bytes_with(text) == SAVED_AS[saved_as](f"{CASE}{LISTED}{items}  threshold: 0.5")


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("c/case.yaml", CASE + LISTED + "  - one\n  - >\n    two\n\n  - {text: three}"),
        ("c/case.yaml", CASE + LISTED + "    [one, 'two', {text: three}]\n"),
        ("c/graders/g.md", "---\ntype: rubric\ncriteria:\n  - one\n  - two\n  - three\n---\n"),
        ("evals.json", '[{"prompt": "Hi", "expectations": ["one", "two", {"id": 3, "text": "three"}]}]'),
    ],
)
def test_any_new_list_reads_back(name, source):
    save("c/prompt.md", "Hi")
    save(name, source, "bom-crlf")
    found, rng = first_grader("c" if name.startswith("c/") else name), random.Random(source)
    assert found.text == "- one\n- two\n- three"
    for _ in range(15):
        new = [f"is {awkward_text(rng)} so" for _ in range(2)]
        wanted = rng.sample(["one", "two", "three", "three more", *new], rng.randint(1, 5))
        text = "\n".join("- " + item.replace("\n", "\n  ") for item in wanted)
        assert [criterion.text.strip() for criterion in found.loaded_with(text).checklist()] == wanted


EVALS = """{"evals": [
\t{"prompt": "Hi", "expectations": ["Is kind"]},
\t{"prompt": "Caf\\u00e9", "Assertions": [
\t\t"Is kind",
\t\t{"type": "regex", "text": "^a"},
\t\t{"id": "p", "description": "Path.", "check": "Gives the path"}
\t], "anti_assertions": "Swears"}
]}"""


@pytest.mark.parametrize(
    ("old", "new", "written", "rewritten"),
    [
        ("Is kind", "Is kind, olé", '\t"Is kind"', '\t"Is kind, ol\\u00e9"'),
        ("the path", "the full path", "the path", "the full path"),
        ("the path", "the path\n- Rhymes", 'path"}', 'path"},\n\t\t"Rhymes"'),
        ("Swears", "Swears\n- Must not happen: Lies", '"Swears"', '["Swears", "Lies"]'),
        ("\n- Must not happen: Swears", "", '"Swears"', "[]"),
    ],
)
def test_an_evals_json_keeps_its_layout_its_ids_and_what_is_no_sentence(old, new, written, rewritten):
    found = grader_text(sj.load_suite(save("evals.json", EVALS)).cases[1], "expectations")
    assert found.text == "- Is kind\n- Path. Gives the path\n- Must not happen: Swears"
    assert found.bytes_with(found.text.replace(old, new)).decode() == EVALS.replace(written, rewritten)


def test_the_text_of_a_tests_json_is_its_rubric_file():
    test = {"type": "skill-prompt", "promptFile": "p.md", "expect": [{"llm-judge": {"rubricFile": "r.md"}}]}
    save("s/tests.json", json.dumps({"plugins": ["kit"], "tests": [test | {"name": name} for name in "ab"]}))
    save("s/prompts/p.md", "Hi")
    rubric = save("s/rubrics/r.md", "# Title\n- Is kind\n", "bom-crlf")
    found = first_grader("s/tests.json")
    assert "2 tests use" in found.warnings[0]
    with pytest.raises(sj.LoadError, match="no criterion"):
        found.write("* Is kind")
    found.write("# Title\n- Is kind\n- Rhymes")
    assert rubric.read_bytes() == SAVED_AS["bom-crlf"]("# Title\n- Is kind\n- Rhymes\n")


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("c/case.yaml", CASE + "- {name: g, type: rubric, use: answers-first}", "comes with skilljudge"),
        ("c/case.yaml", CASE + "- &g {name: g, type: llm, criteria: Text}\n- {<<: *g, name: h}", "YAML alias"),
        ("c/case.yaml", CASE + "- {name: g, type: regex, pattern: a}", "no criteria"),
        ("evals.json", '{"evals": [{"prompt": "Hi", "expected_output": "Hello"}]}', "Give it `expectations`"),
    ],
)
def test_a_grader_that_cannot_be_edited_safely_is_refused_when_it_is_read(name, source, message):
    with pytest.raises(sj.SkillJudgeError, match=message):
        first_grader(save(name, source))


@pytest.mark.parametrize(
    ("name", "source", "text", "message"),
    [
        ("evals.json", EVALS, "Some prose.\n- Is kind", "must be a bullet"),
        ("c/case.yaml", CASE + LISTED + ITEMS, "- [weight=0] Is kind", "weight"),
        ("c/case.yaml", CASE + LISTED + "  - {text: Is kind, section: a.md}", "- [required] Is kind", "must keep"),
        ("c/case.yaml", CASE + LISTED + ITEMS, "- Says [redacted]", "masked"),
        ("c/case.yaml", CASE + LISTED + ITEMS, "- Half \ud800", "cannot hold"),
    ],
)
def test_a_text_that_would_not_load_is_not_written(name, source, text, message):
    path = save(name, source)
    with pytest.raises(sj.LoadError, match=message):
        first_grader(path).write(text)
    assert path.read_bytes() == source.encode()
