import pytest

from skilljudge.js import code_unit_key, glob_matches


@pytest.mark.parametrize(
    ("glob", "path", "expected"),
    [
        ("*.md", ".a.md", True),
        ("*.md", "d/a.md", False),
        ("*.md", "a.mdx", False),
        ("*.md", "a.MD", False),
        ("**/a", "a", True),
        ("**/a", "d/e/a", True),
        ("**/a", "da", False),
        ("d**", "de/a", True),
        ("**", "a\nb", False),
        ("*", "a\nb", True),
        ("d?a", "d/a", True),
        ("?", "😀", False),
        ("??", "😀", True),
        ("{a,b}", "a", False),
        ("[a]!\\", "[a]!\\", True),
        ("./a", "a", False),
    ],
)
def test_glob_follows_the_native_rules(glob, path, expected):
    assert glob_matches(glob, path) is expected


def test_many_stars_do_not_blow_up():
    assert not glob_matches("*a**a" * 40 + "b", "b" + "a" * 300)


def test_astral_characters_sort_before_the_end_of_the_basic_plane():
    assert sorted(["\ufffd", "😀", "a/b", "a.b", "B"], key=code_unit_key) == [
        "B",
        "a.b",
        "a/b",
        "😀",
        "\ufffd",
    ]
