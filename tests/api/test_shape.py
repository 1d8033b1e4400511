"""How a body or a query string is checked against its shape."""

import pytest
from rest_framework.serializers import ValidationError

from memoryhub.api import fields
from memoryhub.api.shape import Shape, read_body, read_query
from memoryhub.core.errors import Invalid


class Trip(Shape):
    city = fields.Text(required=True)
    nights = fields.Count()
    note = fields.Text(allow_null=True)
    tags = fields.Items(child=fields.Text())

    def validate_city(self, city):
        return city.title()

    def validate(self, values):
        if values["city"] == "Atlantis":
            raise ValidationError("Nobody goes there.")
        return values


def refusal_of(body, **options):
    with pytest.raises(Invalid) as refused:
        read_body(Trip, body, **options)
    return refused.value.field, refused.value.message


def test_a_fields_own_check_runs():
    assert read_body(Trip, {"city": "oslo"}) == {"city": "Oslo"}


def test_the_shapes_own_check_runs():
    assert refusal_of({"city": "Atlantis"}) == (None, "Nobody goes there.")


def test_null_is_absent_unless_the_field_takes_it():
    body = {"city": "Oslo", "nights": None, "note": None}
    assert read_body(Trip, body) == {"city": "Oslo", "note": None}


def test_null_can_be_refused():
    refusal = refusal_of({"nights": None}, null_is_absent=False)
    assert refusal == ("nights", "nights: This field may not be null.")


@pytest.mark.parametrize(
    ("body", "field", "message"),
    [
        ({}, "city", "city is required."),
        ({"city": None}, "city", "city is required."),
        ({"cty": None}, "cty", "Unknown field cty. Did you mean city?"),
        ({"z": 1}, "z", "Unknown field z. Known: city, nights, note, tags."),
        ({"tags": ["a", 1], "city": 1}, "tags", "tags: Must be a string."),
    ],
)
def test_the_first_fault_is_named(body, field, message):
    assert refusal_of(body) == (field, message)


def test_a_list_in_a_query_may_repeat_or_hold_commas():
    query = {"city": ["Oslo"], "tags": ["a,b", "c"]}
    assert read_query(Trip, query)["tags"] == ["a", "b", "c"]
