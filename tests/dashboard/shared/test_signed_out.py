from urllib.parse import unquote

import pytest
from django.test import Client

from memoryhub.agents.models import ModelConnection
from tests.dashboard.pages import HTMX, form_in

P = "/p/default"
PASSWORD = "a long password"
TYPED = 'I keep "ants"\nand <wasps>'


def sign_in(client, name):
    form_in(client.get("/sign-in"), "password").send(username=name, password=PASSWORD)


@pytest.fixture
def browser(signed_in):
    """Unlike the usual test client, it is held to Django's CSRF check."""
    signed_in("admin", name="ada")
    client = Client(enforce_csrf_checks=True)
    sign_in(client, "ada")
    return client


@pytest.fixture
def memory(api):
    return f"{P}/memories/{api.remember('I keep bees')['id']}"


@pytest.fixture
def form(browser, memory):
    return form_in(browser.get(f"{memory}/correct"), "content")


@pytest.mark.parametrize("lost", [["staff"], ["staff", "csrf"]])
def test_typed_text_can_be_saved_after_signing_in(api, browser, form, lost):
    for cookie in lost:
        del browser.cookies[f"memoryhub-{cookie}"]

    page = form.send(content=TYPED)
    page = form_in(page, "password").send(username="ada", password=PASSWORD)

    assert api.facts() == ["I keep bees"]
    form_in(page, "content").send()
    assert api.facts() == [TYPED]


def test_a_wrong_password_loses_nothing(browser, form):
    browser.cookies.clear()
    page = form_in(form.send(content="I keep ants"), "password").send(
        username="ada", password="wrong"
    )
    assert "correct username and password" in page.text
    page = form_in(page, "password").send(username="ada", password=PASSWORD)
    assert form_in(page, "content").values["content"] == "I keep ants"


def test_a_form_outlives_signing_in_again_in_another_tab(api, browser, form):
    browser.cookies.clear()
    sign_in(browser, "ada")
    form_in(form.send(content=TYPED), "content").send()
    assert api.facts() == [TYPED]


def test_someone_elses_form_is_shown_but_not_offered(api, browser, form, signed_in):
    signed_in("admin", name="eve")
    browser.cookies.clear()
    sign_in(browser, "eve")

    page = form.send(content="I keep ants")

    assert "I keep ants" in page.text
    assert "Send it now" not in page.text
    assert api.facts() == ["I keep bees"]


def test_a_post_without_our_token_is_not_handed_back(form):
    page = form.send(content="I keep ants", submission="", csrfmiddlewaretoken="")
    assert page.status_code == 403
    assert "I keep ants" not in page.text


def test_a_key_is_not_handed_back_but_asked_for_again(browser):
    form = form_in(browser.get(f"{P}/settings/models/new"), "api_key")
    browser.cookies.clear()
    page = form.send(
        name="m", model="m", base_url="http://127.0.0.1:9/v1", api_key="sk-quokka"
    )
    assert "quokka" not in page.text

    page = form_in(page, "password").send(username="ada", password=PASSWORD)

    assert form_in(page, "api_key").values["api_key"] == ""
    form_in(page, "api_key").send(api_key="sk-quokka")
    assert ModelConnection.objects.get().encrypted_key


@pytest.mark.parametrize("part", ["row", "status"])
def test_a_scripts_request_leads_back_to_its_whole_page(memory, part):
    headers = HTMX | {"HX-Current-URL": f"http://testserver{P}/memories?tag=a"}
    client = Client(enforce_csrf_checks=True)
    response = client.post(f"{memory}/{part}", headers=headers)
    assert unquote(response["HX-Redirect"]) == f"/sign-in?next={P}/memories?tag=a"


def test_a_button_leads_back_to_its_page_not_to_its_action(memory):
    headers = {"Referer": f"http://testserver{memory}"}
    response = Client().post(f"{memory}/status", headers=headers)
    assert response["Location"] == f"/sign-in?next={memory}"


def test_the_in_place_editor_opened_alone_is_a_whole_page(browser, memory):
    assert "<html" in browser.get(f"{memory}/row").text
