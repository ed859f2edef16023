import pytest

from skilljudge.js import stringify


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (1.0, "1"),
        (-0.0, "0"),
        (-1.5, "-1.5"),
        (1e-5, "0.00001"),
        (1.5e-6, "0.0000015"),
        (1e-7, "1e-7"),
        (1e20, "100000000000000000000"),
        (1e21, "1e+21"),
        (2**53 + 1, "9007199254740992"),
        ({"n": 2**64}, '{"n":18446744073709552000}'),
        ([10**400, float("inf"), float("nan")], "[null,null,null]"),
        ([None, True, [], {}], "[null,true,[],{}]"),
        ({"a": "é中😀\u2028\x7f/", "b": 2, "c": False}, '{"a":"é中😀\u2028\x7f/","b":2,"c":false}'),
        ({"a": '"\\\b\f\n\r\t\0\x1f'}, r'{"a":"\"\\\b\f\n\r\t\u0000\u001f"}'),
        ({"\ude00": "a\ud83d"}, r'{"\ude00":"a\ud83d"}'),
        ("\ud83d\ude00", '"😀"'),
        ({"b": 0, "10": 0, "01": 0, "2": 0, "-1": 0}, '{"2":0,"10":0,"b":0,"01":0,"-1":0}'),
        ({"b": 0, "4294967295": 0, "4294967294": 0}, '{"4294967294":0,"b":0,"4294967295":0}'),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_value_is_written_as_javascript_writes_it(value, expected):
    assert stringify(value) == expected


def test_deep_nesting_is_written():
    value = []
    for _ in range(5000):
        value = [value]
    assert stringify(value) == "[" * 5001 + "]" * 5001


def test_value_that_json_cannot_hold_is_rejected():
    with pytest.raises(TypeError, match="bytes"):
        stringify({"a": b""})
