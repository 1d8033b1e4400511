import pytest
from django import forms
from django.http import QueryDict
from django.urls import reverse

from memoryhub.dashboard.shared.dialogs import submit, version_field
from tests.clients import user
from tests.dashboard.pages import HTMX, form_in


@pytest.fixture
def memory(api):
    return api.remember("Ann lives in Oslo", description="Home")["id"]


@pytest.fixture
def open_form(signed_in):
    client = signed_in("admin")

    def get(screen, ref):
        return form_in(client.get(reverse(screen, args=["default", ref])), "version")

    return get


@pytest.mark.parametrize(
    ("screen", "headers"), [("correct-memory", None), ("memory-row", HTMX)]
)
def test_a_conflict_shows_both_texts_and_can_be_saved(
    api, memory, open_form, screen, headers
):
    form = open_form(screen, memory)
    api.patch(f"memories/{memory}", content="Ann lives in Bergen")

    page = form.send(headers, content="Ann lives in Tromsø")

    assert "Ann lives in Bergen" in page.text
    assert api.facts() == ["Ann lives in Bergen"]
    form_in(page, "version").send(headers)
    assert api.facts() == ["Ann lives in Tromsø"]


def test_saving_after_a_conflict_keeps_the_colleagues_fields(api, memory, open_form):
    form = open_form("memory-settings", memory)
    api.patch(
        f"memories/{memory}",
        access="read",
        tags=["home"],
        description="",
        expires_at="2999-01-01T10:00:30Z",
    )

    form_in(form.send(read_mode="system_prompt"), "version").send()

    saved = api.get(f"memories/{memory}")
    assert saved["read_mode"] == "system_prompt"
    assert (saved["access"], saved["tags"]) == ("read", ["home"])
    assert saved["description"] == ""
    assert saved["expires_at"].startswith("2999-01-01T10:00:30")


def test_a_second_conflict_is_merged_like_the_first(api, memory, open_form):
    form = open_form("memory-settings", memory)
    api.patch(f"memories/{memory}", tags=["first"])
    form = form_in(form.send(description="Mine"), "version")
    api.patch(f"memories/{memory}", tags=["second"])

    form_in(form.send(), "version").send()

    saved = api.get(f"memories/{memory}")
    assert (saved["description"], saved["tags"]) == ("Mine", ["second"])


def test_a_client_that_sends_the_version_alone_gets_a_conflict(api, memory, open_form):
    form = open_form("correct-memory", memory)
    del form.values["seen"]
    api.patch(f"memories/{memory}", content="Ann lives in Bergen")

    page = form.send(content="Ann lives in Tromsø")

    assert "Ann lives in Bergen" in page.text
    assert form_in(page, "version").values["content"] == "Ann lives in Tromsø"


def test_a_message_can_be_saved_after_a_conflict(api, open_form):
    [message] = api.append("s", user("Hello"))
    form = open_form("edit-message", message["id"])
    api.patch(f"messages/{message['id']}", content="Hello there")

    form_in(form.send(content="Hello,\nall"), "version").send()

    assert api.said("s") == ["Hello,\nall"]


class Unnumbered(forms.Form):
    name = forms.CharField()
    is_on = forms.BooleanField(required=False)
    roles = forms.MultipleChoiceField(choices=[("a", "A"), ("b", "B")])
    version = version_field(required=False)


def test_a_record_without_a_version_is_compared_by_its_values():
    before = {"name": "Ann", "is_on": True, "roles": ["a"]}
    now = {"name": "Ann", "is_on": False, "roles": ["b", "a"]}
    shown = str(Unnumbered(initial=before)["version"])
    posted = QueryDict("name=Anne&is_on=on&roles=a", mutable=True)
    posted["seen"] = shown.split('value="')[1].split('"')[0].replace("&amp;", "&")
    form = Unnumbered(posted, initial=now)

    assert submit(form, dict) is None

    saved = submit(Unnumbered(form.data, initial=now), dict)
    assert saved["name"] == "Anne"
    assert saved["is_on"] is False
    assert saved["roles"] == ["a", "b"]
