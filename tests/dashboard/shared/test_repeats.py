from concurrent.futures import ThreadPoolExecutor
from copy import copy, deepcopy
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from memoryhub.accounts.models import AccessLink, ApiKey
from memoryhub.conversations.models import Note, Session
from memoryhub.dashboard.models import Submission
from memoryhub.dashboard.shared import repeats
from tests.clients import content_of, user
from tests.dashboard.pages import HTMX, form_in

P = "/p/default"


@pytest.fixture
def note_form(api, admin):
    api.append("s", user("Hello"), user_id="ann@example.com")
    address = f"{P}/conversations/{Session.objects.get().pk}?user=ann%40example.com"
    return lambda: form_in(admin.get(address), "notes")


def test_a_repeat_does_nothing_and_leads_to_the_same_page(note_form):
    form = note_form()
    first, second = form.send(text="Called"), form.send(text="Called")
    assert Note.objects.count() == 1
    assert second["Location"] == first["Location"]


def test_simultaneous_repeats_take_effect_once(note_form):
    form = note_form()

    def send(_):
        twin = copy(form)
        twin.client = type(form.client)()
        twin.client.cookies = deepcopy(form.client.cookies)
        try:
            return twin.send(text="Called")["Location"]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(send, range(4)))) == 1
    assert Note.objects.count() == 1


def test_the_same_note_from_a_fresh_page_is_another_note(note_form):
    note_form().send(text="Called")
    note_form().send(text="Called")
    assert Note.objects.count() == 2


def test_a_refused_form_is_refused_again_and_can_be_corrected(note_form):
    form = note_form()
    for _ in range(2):
        assert "The note is empty" in form.send(text=" ").text
    form.send(text="Called")
    assert Note.objects.count() == 1


def test_posts_without_a_token_each_take_effect(note_form):
    form = note_form()
    del form.values["submission"]
    form.send(text="Called")
    form.send(text="Called")
    assert Note.objects.count() == 2


def test_a_scripts_repeat_refreshes_the_page(note_form):
    form = note_form()
    form.send(HTMX, text="Called")
    assert form.send(HTMX, text="Called")["HX-Refresh"] == "true"
    assert Note.objects.count() == 1


def test_a_reload_makes_no_second_key(admin):
    form = form_in(admin.get(f"{P}/settings"), "scope")
    form.send(name="shop")
    reloaded = admin.get(form.send(name="shop")["Location"])
    assert ApiKey.objects.filter(name="shop").count() == 1
    assert "shown only once" in reloaded.text


def test_a_reload_makes_no_second_invitation(admin):
    form = form_in(admin.get(f"{P}/settings/staff"), "staff")
    form.send(roles="viewer")
    form.send(roles="viewer")
    assert AccessLink.objects.count() == 1


def test_a_repeated_deletion_is_not_an_error(api, admin):
    ref = api.remember("I keep bees")["id"]
    form = form_in(admin.get(f"{P}/memories/{ref}/delete"), "delete")
    assert form.send()["Location"] == form.send()["Location"]


def test_a_repeat_in_the_django_admin_is_not_a_conflict(api, admin, project):
    api.remember("I keep bees")
    address = f"/admin/memories/memory/{project.memories.get().pk}/change/"
    form = form_in(admin.get(address), "content")
    first, second = form.send(content="I keep ants"), form.send(content="I keep ants")
    assert second["Location"] == first["Location"]
    assert project.memories.get().version == 2


def test_a_preview_can_be_reloaded(admin):
    form = form_in(admin.get(f"{P}/privacy/retention"), "transcript_days")
    assert [form.send(transcript_days=9).status_code for _ in range(2)] == [200, 200]


def test_the_playground_can_say_the_same_thing_twice(admin):
    form = form_in(admin.get(f"{P}/playground", follow=True), "send")
    content_of(form.send(message="Hello"))
    content_of(form.send(message="Hello"))
    assert Session.objects.get().messages.filter(role="user").count() == 2


def test_nothing_typed_or_shown_is_stored(note_form, admin):
    note_form().send(text="quokka")
    page = form_in(admin.get(f"{P}/settings"), "scope").send(name="quokka")
    stored = str(list(Submission.objects.values()))
    assert Submission.objects.count() == 2
    for private in ("quokka", "example.com", page.context["token"]):
        assert private not in stored


def test_the_repeat_of_an_interrupted_form_asks_first(note_form, monkeypatch):
    monkeypatch.setattr(repeats, "PATIENCE_SECONDS", 0)
    form = note_form()
    form.send(text="Called")
    Submission.objects.update(outcome=None)

    page = form.send(text="Called")

    assert (page.status_code, Note.objects.count()) == (409, 1)
    form_in(page, "text").send()
    assert Note.objects.count() == 2


def test_old_submissions_are_pruned(note_form):
    long_ago = timezone.now() - repeats.KEPT_FOR - timedelta(days=1)
    Submission.objects.create(digest="old", created_at=long_ago)
    note_form().send(text="Called")
    assert not Submission.objects.filter(digest="old").exists()
