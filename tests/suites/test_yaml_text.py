import json
import math
import random
import time
from pathlib import Path

import pytest

from skilljudge.errors import LoadError
from skilljudge.parsing.frontmatter import read_markdown
from skilljudge.parsing.load_log import LoadLog
from skilljudge.parsing.yaml_text import MAX_DEPTH, parse_yaml

PATH = Path("a.yaml")


def refusal(text):
    with pytest.raises(LoadError) as caught:
        parse_yaml(text, PATH)
    (problem,) = caught.value.problems
    return problem


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *[(text, text) for text in ("yes", "off", "2026-01-02", "12:30", "1_0", "0b1", "=", "tRUE", ",x", "1e")],
        *[(f"a{odd}b", f"a{odd}b") for odd in "\t\x01\x7f\x85\u2028\ufeff"],
        *[("", None), ("~", None), ("True", True), (".inf", math.inf), (".5", 0.5), ("'2'", "2")],
        *[
            ("1.0", 1),
            ("1e2", 100),
            ("010", 10),
            ("0o10", 8),
            ("-0x10", -16),
            ("!!str 1", "1"),
            ("!x a", "a"),
        ],
        ("\ta\t# remark", "a"),
        ("a\t\n  b", "a b"),
        (r'"\ud83d\ude00"', "😀"),
        ('"\\U0010FFFD\x85"', "\U0010fffd\x85"),
        ("'a\n  b'", "a b"),
        ("'a\r\n  b'", "a\nb"),
        ("a\r\n  b", "a b"),
        ("|\t\n  \n   a\n", "\na\n"),
        ("{a: 1, a: 2}", {"a": 2}),
        ("{1: a, true: b, ~: c}", {"1": "a", "true": "b", "null": "c"}),
        ("{a: 1, <<: [{a: 2, b: 2}, {b: 3, c: 3}]}", {"a": 1, "b": 2, "c": 3}),
        ("{'<<': {a: 1}}", {"<<": {"a": 1}}),
        ("[?a, :b]", ["?a", ":b"]),
        ("[&x [1], *x]", [[1], [1]]),
    ],
)
def test_a_value_is_read_as_the_native_harness_reads_it(written, value):
    assert repr(parse_yaml(f"key: {written}", PATH).value["key"]) == repr(value)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a: 1\nb: [A-Z]+\n", 2, "single quotes"),
        ("a: b: c", 1, "single quotes"),
        ('a: "\\d"', 1, "single quotes"),
        ("a: 'open\nb: 1\nc: 2\n", 1, "not valid YAML"),
        ("a:\n\t- b", 2, "not tabs"),
        ("a:\xa01\nb: 2", 2, "no-break space"),
        ("a: *.md", 1, "alias"),
        ("a: &x [*x]", 1, "alias"),
        ('a: 1\nb: "\\ud83d"', 2, "half of a character"),
        ('a: "\\UFFFFFFFF"', 1, "not valid YAML"),
        ("%YAML 1.9\n---\na: 1", 1, "not valid YAML"),
        ("a: 1\nb: \0", 2, "NUL"),
        ("a: 1\n---\nb: 2", 2, "second YAML document"),
        ("[" * 100_000, 1, "nests deeper"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_bad_yaml_is_refused_at_its_line(text, line, words):
    problem = refusal(text)
    assert problem.line == line
    assert words in str(problem)


def test_aliases_cannot_nest_past_the_limit():
    lines = [f"a{n}: &a{n} [*a{n - 1}]" for n in range(1, MAX_DEPTH + 2)]
    assert "nests deeper" in refusal("\n".join(["a0: &a0 x", *lines])).message


@pytest.mark.parametrize(("seed", "levels"), [("x", 30), ("x" * 20_000, 4)], ids=["values", "characters"])
def test_an_alias_bomb_is_refused_quickly(seed, levels):
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, levels)]
    started = time.process_time()
    assert "over the limit" in refusal("\n".join([f"a0: &a0 {seed}", *lines])).message
    assert time.process_time() - started < 1


@pytest.mark.parametrize(
    ("text", "fields", "body", "body_line"),
    [
        ("---\na: 1\n---\n\n b \n", {"a": 1}, "b", 5),
        ("\ufeff--- \r\na: 1\r\n---\r\nb\r\nc\r\n", {"a": 1}, "b\r\nc", 4),
        ("---\na: x---y\n---\n", {"a": "x"}, "y\n---", 2),
        ("---\n---\nb", {}, "b", 3),
        ("\n---\na: 1\n---", {}, "---\na: 1\n---", 2),
        ("----\na: 1\n---", {}, "----\na: 1\n---", 1),
        ("\xa0\x1cb\x85\ufeff", {}, "\x1cb\x85", 1),
    ],
)
def test_frontmatter_is_split_where_the_native_harness_splits_it(write, text, fields, body, body_line):
    write({"a.md": text})
    file = read_markdown(Path("a.md"), LoadLog())
    assert (file.fields, file.body, file.body_line) == (fields, body, body_line)


def random_value(rng, depth):
    text = "".join(rng.choices("ab :#'\"\\\n\t{[,&*é😀\u2028\x85\x7f", k=rng.randrange(6)))
    if depth and rng.random() < 0.6:
        items = [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
        return rng.choice([items, {f"{text}{n}": item for n, item in enumerate(items)}])
    return rng.choice([text, text, None, True, rng.randrange(-99, 99), rng.randrange(99) + 0.5])


@pytest.mark.slow
def test_any_json_in_frontmatter_reads_back_with_its_lines(write):
    rng = random.Random(1)
    for _ in range(200):
        fields = {f"k{n}": random_value(rng, 3) for n in range(3)}
        lines = [f"{key}: {json.dumps(v, ensure_ascii=rng.random() < 0.5)}" for key, v in fields.items()]
        write({"a.md": rng.choice(["", "\ufeff"]) + rng.choice(["\n", "\r\n"]).join(["---", *lines, "---", "b"])})
        file = read_markdown(Path("a.md"), LoadLog())
        assert (file.fields, file.body, file.body_line) == (fields, "b", 6)
        assert [file.front.line((key,)) for key in fields] == [2, 3, 4]


@pytest.mark.slow
def test_any_text_is_read_or_refused_at_one_of_its_lines():
    rng = random.Random(2)
    pieces = [
        *"a1 \t\n\n:-?,[]{}#|>'\"\\%!\r\x85",
        ": ",
        "- ",
        "\n  ",
        "&x ",
        "*x",
        "<<: ",
        "---",
        "...",
        "!!int ",
    ]
    refused = 0
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=rng.randrange(12)))
        try:
            json.dumps(parse_yaml(text, PATH).value)
        except LoadError as error:
            refused += 1
            assert 1 <= error.problems[0].line <= 1 + text.count("\n") + text.count("\r")
    assert 300 < refused < 2700
