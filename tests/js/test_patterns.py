"""The rules of JavaScript patterns, one row each."""

import pytest

from skilljudge.errors import GradingError
from skilljudge.js import Found, compile_pattern

# Each row: the pattern, its flags, a text, and the first match in it.
SETS_AND_ANCHORS = [
    (r"\w+", "", "éa_1é", "a_1"),
    (r"\w", "u", "é中", None),
    (r"\d", "", "２٣", None),
    (r"\bve\b", "", "naïve", "ve"),
    (r"\b\p{Ll}+", "u", "éa", "a"),
    (r"\B.", "", "a中文", "文"),
    (r"\s+", "", "\x85\x1c\ufeff\xa0\u2028", "\ufeff\xa0\u2028"),
    (r"a$", "", "a\n", None),
    (r"^b$", "m", "a\u2028b\rc", "b"),
    (r".", "", "\n\r\u2028\u2029", None),
    (r".", "s", "\r", "\r"),
    (r"[^]", "", "\n", "\n"),
    (r"a[]", "", "a]", None),
    (r"[\b]", "", "b\b", "\b"),
    (r"", "", "a", ""),
    (r"b", "y", "ab", None),
    (r"a", "dgy", "ab", "a"),
]
LEGACY_SYNTAX = [
    (r"\A\Z\a", "", "AZa", "AZa"),
    (r"a{,2}]}", "", "a{,2}]}", "a{,2}]}"),
    (r"\p{L}", "", "p{L}", "p{L}"),
    (r"\u{2}", "", "uuu", "uu"),
    (r"\141\0\8\400", "", "a\x008 0", "a\x008 0"),
    (r"(a)\2", "", "a\2", "a\2"),
    (r"\cJ\c1[\c1]", "", "\n\\c1\x11", "\n\\c1\x11"),
    (r"\k<n>", "", "k<n>", "k<n>"),
    (r"[\w-.]+", "", "a-.", "a-."),
    (r"[[:alpha:]]", "", "b a]", "a]"),
    (r"(?=a)*b", "", "b", "b"),
]
UNICODE = [
    (r"^..$", "", "😀", "😀"),
    (r"^.$", "", "😀", None),
    (r"^.$", "u", "😀", "😀"),
    (r"^.$", "u", "\ud83d\ude00", "\ud83d\ude00"),
    (r"[😁]", "", "😀", "😀"),
    (r"[😁]", "u", "😀", None),
    (r"\ud83d", "u", "😀\ud83d", "\ud83d"),
    (r"\ud83d\ude00\u{1F601}", "u", "😀😁", "😀😁"),
    (r"\p{Script=Han}+", "u", "a中文", "中文"),
    (r"[^\P{Lu}A]", "u", "aAÉ", "É"),
    (r"\p{IDC}\p{VS}", "u", "a\ufe0f", "a\ufe0f"),
    (r"[\p{Nd}--[0-9]]", "v", "1２", "２"),
    (r"[\w&&[^a-c]]", "v", "abd", "d"),
    (r"[a\q{ab|abc|}]", "v", "abc", "abc"),
    (r"[a\q{}]", "v", "a", "a"),
    (r"(?<=[\q{ab}])c", "v", "abc", "c"),
]
CASE = [
    (r"café", "i", "CAFÉ", "CAFÉ"),
    (r"[sk]", "i", "\u017f\u212a", None),
    (r"sk", "iu", "\u017f\u212a", "\u017f\u212a"),
    (r"\W", "iu", "\u017f", None),
    (r"i", "iu", "İı", None),
    (r"ss", "iu", "ß", None),
    (r"ß", "i", "ẞ", None),
    (r"ß", "iu", "ẞ", "ẞ"),
    (r"σ+", "i", "Σς", "Σς"),
    (r"\u0264", "i", "\ua7cb", "\ua7cb"),
    (r"[^a]", "i", "A", None),
    (r"\P{Lu}", "iu", "A", "A"),
    (r"\P{Lu}", "iv", "Aa", None),
    (r"[\q{A|bc}--\q{BC}]+", "iv", "bcAa", "Aa"),
    (r"(?i:a)b", "", "AB Ab", "Ab"),
    (r"(?-i:a)b", "i", "AB aB", "aB"),
    (r"(?i:[^a]??)*", "", "A", ""),
    (r"(?s:.)(?m:^).", "", "\n\na", "\na"),
]
BACKREFERENCES = [
    (r"(?<p>ab)\k<p>", "", "abab", "abab"),
    (r"(z)?\1a", "", "a", "a"),
    (r"(?:(z)|a)\1b", "", "ab", "ab"),
    (r"\1(a\1)", "", "aa", "a"),
    (r"^(?:(a)|b)+\1$", "", "ab", "ab"),
    (r"^(?:(a)|b)+\1$", "", "aba", None),
    (r"(?:(?<n>a)|(?<n>b))\k<n>", "", "abb", "bb"),
    (r"(?<\u0061>x)\k<a>", "", "xx", "xx"),
    (r"(?<=\1(a))b", "", "ab", None),
    (r"(?<=\1(a))b", "", "aab", "b"),
    (r"(?<=(?:\1(a))+)b", "", "aab", "b"),
    (r"(?!(a)b)\1a", "", "aa", "a"),
    (r"(é)\1", "i", "éÉ", "éÉ"),
    (r"(k)\1", "i", "k\u212a", None),
    (r"(a)(?i:\1)", "", "AA aA", "aA"),
    (r"b((?:ba){0,2}.{0,2})(?:b*a)+\1(?:b\1.)+?", "", "baababaa", "baababa"),
    (r"^(aa|a)\1{0,2}b", "", "aaab", "aaab"),
]
LOOPS = [
    (r"(?:|a)*", "", "aa", "aa"),
    (r"(a*?)?", "", "aa", "a"),
    (r"(?:a*?){2}", "", "aa", ""),
    (r"(?:a?b??)*", "", "ab", "ab"),
    (r"a{0,99999999999}", "", "aa", "aa"),
    (r"(?<=\$\d+\.)50", "", "50 $12.50", "50"),
    (r'"(?:[^"\\]|\\.)*?b', "", r'"a\"\bab b', r'"a\"\bab'),
    (r'"(?:[^"\\]|\\.)*?b', "", '"a" b', '" b'),
    (r'^"(?:[^"\\]|\\.)*?b', "", '"a" b', None),
]


@pytest.mark.parametrize(
    ("source", "flags", "text", "expected"),
    [*SETS_AND_ANCHORS, *LEGACY_SYNTAX, *UNICODE, *CASE, *BACKREFERENCES, *LOOPS],
    ids=ascii,
)
def test_first_match_is_javascripts(source, flags, text, expected):
    found = compile_pattern(source, flags).search(text)
    assert (found and found.text) == expected


@pytest.mark.parametrize(
    ("source", "flags", "text", "expected"),
    [
        ("aa", "", "aaaaa", 2),
        ("", "", "ab", 3),
        ("a*", "", "aab", 3),
        ("a??", "", "aa", 3),
        ("", "", "😀", 3),
        ("", "u", "😀", 2),
        ("^a", "", "aa", 1),
        ("(?<=a)a", "", "aaa", 2),
        ("a", "y", "aaba", 2),
        (r"(?:(a)\1)+", "y", "aabaa", 1),
    ],
)
def test_count_is_the_number_of_global_matches(source, flags, text, expected):
    assert compile_pattern(source, flags).count(text) == expected


@pytest.mark.parametrize(
    ("source", "flags", "text", "expected"),
    [
        ("b", "", "😀😀b", Found("b", 2, 3)),
        ("b", "u", "😀\ud83d\ude00b", Found("b", 3, 4)),
        (r"\ude00a\ud83d", "", "😁😀a😀", Found("😀a😀", 1, 4)),
        (r"(?=\ude00)", "", "a😀", Found("", 1, 1)),
        ("$", "", "😀", Found("", 1, 1)),
    ],
    ids=ascii,
)
def test_match_is_placed_by_python_indexes(source, flags, text, expected):
    assert compile_pattern(source, flags).search(text) == expected


INVALID = {
    "": r"""
        (a a) [a *a a** a++ a{2,1} {1} ^* \b+ (?<=a)* [z-a] a\ (?i)a (?P<n>a) (?#c) (?>a) (?ii:a)
        (?i-i:a) (?-:a) (?<1>a) (?<n>a)(?<n>b) (?<n>(?<n>a)|b) (?<n>a)\k<m> (?<n>a)\k (?<n>a)[\k]
    """,
    "u": r"""
        \a \- { } ] \1 \01 \c1 \x4 \u{110000} \k<n> (?=a)* [\w-a] \p{Han} \p{lu} \p{sc=han} \p{L
        \p{RGI_Emoji}
    """,
    "v": r"""
        [(] [a-] [a!!] [a&&&b] [a&&b--c] [ab--c] [a-c&&b] [^\q{ab}] [^[\q{ab}--\q{ab}]] \P{RGI_Emoji} [[a]
    """,
    "ii": "a",
    "uv": "a",
    "x": "a",
}


@pytest.mark.parametrize(
    ("source", "flags"), [(source, flags) for flags, sources in INVALID.items() for source in sources.split()]
)
def test_what_javascript_rejects_is_invalid(source, flags):
    with pytest.raises(GradingError) as raised:
        compile_pattern(source, flags)
    assert raised.value.cause == "invalid_pattern"


def test_bare_script_name_gets_a_hint():
    with pytest.raises(GradingError, match="write `Script=Han`"):
        compile_pattern(r"\p{Han}", "u")


@pytest.mark.parametrize("name", ["RGI_Emoji", "CWKCF"])
def test_property_without_data_is_refused_by_name(name):
    with pytest.raises(GradingError, match=name) as raised:
        compile_pattern(rf"\p{{{name}}}", "v")
    assert raised.value.cause == "unsupported_pattern"


def test_python_dialect_keeps_pythons_rules():
    assert compile_pattern(r"(?P<w>\w+)$", "", "python").search("😀 café\n") == Found("café", 2, 6)
    assert compile_pattern("^A.", "ims", "python").count("a\na\n") == 2


@pytest.mark.parametrize(("source", "flags"), [("(", ""), ("a", "g"), ("(?au)a", ""), ("(?V0V1)a", "")])
def test_python_dialect_reports_invalid_patterns(source, flags):
    with pytest.raises(GradingError) as raised:
        compile_pattern(source, flags, "python")
    assert raised.value.cause == "invalid_pattern"
