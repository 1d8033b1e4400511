"""A metadata filter matches exactly, and alike on both databases."""

import json
from urllib.parse import quote

import pytest

VALUES = [
    *(True, "true", 1, "1", False, "false", 0, None, "null", "", 1.5, 2**63 + 1, 2**63),
    *("Yes", "yes", "😀", [], {}, [1], [True], [1, 2], [2, 1], "[1]"),
    *({"a": 1}, {"a": True}, {"a": 1, "b": None}, '{"a":1}'),
]
KEYS = ["2024", "0", "-1", "a", "a.b", "a__b", 'say "hi"', "a\\", "$", "%s", "", "北京"]


def path_for(wanted):
    return f"memories?metadata={quote(json.dumps(wanted))}"


def found(api, wanted):
    return [memory["name"] for memory in api.all(path_for(wanted))]


def test_each_value_matches_only_itself(api):
    api.remember("x", name="missing", metadata={"other": 1})
    for number, value in enumerate(VALUES):
        api.remember("x", name=f"v{number}", metadata={"k": value})
    for number, value in enumerate(VALUES):
        assert found(api, {"k": value}) == [f"v{number}"], value


def test_each_key_is_taken_literally(api):
    api.remember("x", name="nested", metadata={"a": {"b": "yes"}})
    for number, key in enumerate(KEYS):
        api.remember("x", name=f"v{number}", metadata={key: "yes"})
    for number, key in enumerate(KEYS):
        assert found(api, {key: "yes"}) == [f"v{number}"], key


def test_the_order_of_keys_and_the_spelling_of_a_number_do_not_count(api):
    api.remember("x", name="v", metadata={"k": {"a": 1, "b": 2}})
    assert found(api, {"k": {"b": 2.0, "a": 1}}) == ["v"]


def test_a_bulk_delete_takes_only_exact_matches(api):
    api.remember("x", name="flag", metadata={"k": True})
    api.remember("x", name="word", metadata={"k": "true"})
    assert api.delete(path_for({"k": True}))["deleted"] == 1
    assert [memory["name"] for memory in api.memories()] == ["word"]


@pytest.mark.parametrize(
    "given", ["{}", "[1]", "{", '{"k":NaN}', '{"k":1e999}', r'{"k":"\u0000"}']
)
def test_a_filter_that_cannot_be_exact_is_refused(api, given):
    error = api.error(400, "DELETE", f"memories?metadata={quote(given)}")
    assert error["field"] == "metadata"
