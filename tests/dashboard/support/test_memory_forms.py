from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.dashboard.pages import form_in

MEMORIES = "/p/default/memories"


@pytest.fixture
def send(support):
    """Fills in a form under /memories, and returns the page that follows."""

    def fill_in(address, **typed):
        page = form_in(support.get(f"{MEMORIES}/{address}"), address.split("/")[-1])
        response = page.send(**typed)
        if response.status_code == 302:
            return support.get(response["Location"])
        return response

    return fill_in


def user_ids(api):
    return sorted(row["user_id"] for row in api.all("users"))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"status": "muted"}, "Corrected. It is muted"),
        ({"status": "superseded"}, "Corrected. It is superseded"),
        ({"status": "pending"}, "Corrected. It is pending"),
        ({"access": "write"}, "Corrected. Agents may only change it"),
        ({"access": "read"}, "Corrected. The next reply uses the new text"),
    ],
)
def test_a_correction_says_whether_replies_will_use_it(api, send, change, said):
    ref = api.remember("I keep bees")["id"]
    api.patch(f"memories/{ref}", **change)
    assert said in send(f"{ref}/correct", content="I keep ants").text


def test_a_reason_alone_is_kept(api, send):
    ref = api.remember("I keep bees")["id"]
    assert "The reason is kept" in send(f"{ref}/correct", reason="She confirmed").text
    assert api.all(f"memories/{ref}/revisions")[-1]["reason"] == "She confirmed"


def test_an_unchanged_correction_says_so(api, send):
    ref = api.remember("I keep bees")["id"]
    assert "Nothing was changed" in send(f"{ref}/correct").text


@pytest.mark.parametrize("typed", ["ann", "ANN@example.com", "A <ann@example.com>"])
def test_an_id_or_an_address_finds_the_user(api, send, typed):
    api.post("users", user_id="ann", email="ann@example.com")
    send("new", content="I keep bees", user_id=typed)
    assert (user_ids(api), api.facts()) == (["ann"], ["I keep bees"])


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("home@example.com", "ann, bob"),
        ("nobody@example.com", "No user has this e-mail address"),
        ("Ann", "Did you mean ann?"),
        ("bob baker", "Did you mean bob?"),
    ],
)
def test_a_doubtful_user_is_refused(api, send, typed, said):
    api.post("users", user_id="ann", email="home@example.com")
    api.post("users", user_id="bob", email="home@example.com", name="Bob Baker")
    assert said in send("new", content="I keep bees", user_id=typed).text
    assert (user_ids(api), api.all("memories")) == (["ann", "bob"], [])


def test_an_address_becomes_a_users_id_when_that_is_confirmed(api, send):
    page = send("new", content="I keep bees", user_id="new@example.com")
    assert "Make a new user with this id" in page.text
    form_in(page, "content").send(new_user="on")
    assert api.facts("new@example.com") == ["I keep bees"]


def test_making_a_user_is_announced(send):
    assert "a new user was made" in send("new", content="Hi", user_id="cy").text


@pytest.mark.parametrize(
    ("name", "typed"), [("", "i keep <b>bees</b>"), ("hobby", "Chess")]
)
def test_adding_what_exists_shows_it_and_changes_nothing(api, send, name, typed):
    existing = api.remember(
        "I keep <b>bees</b>", name=name, access="read", description="Kept"
    )
    before = api.get(f"memories/{existing['id']}")

    page = send("new", content=typed, name=name, user_id="ann")

    assert "I keep &lt;b&gt;bees" in page.text
    assert f'<a href="{MEMORIES}/{existing["id"]}">' in page.text
    assert api.get(f"memories/{existing['id']}") == before


def test_the_api_still_sets_only_the_given_fields_of_what_exists(api):
    api.remember("tea", name="drink", access="read", description="Usual")
    again = api.remember("coffee", name="drink")
    assert (again["content"], again["access"]) == ("coffee", "read")
    assert again["description"] == "Usual"


def hours_from_now(zone, hours):
    return f"{datetime.now(ZoneInfo(zone)) + timedelta(hours=hours):%Y-%m-%dT%H:%M}"


def test_an_expiry_that_has_passed_for_the_viewer_is_refused(api, support, send):
    ref = api.remember("I keep bees")["id"]
    support.cookies["memoryhub-zone"] = "Asia%2FTokyo"
    past = hours_from_now("Asia/Tokyo", -1)
    assert "That time has passed" in send(f"{ref}/settings", expires_at=past).text
    assert "That time has passed" in send("new", content="Hi", expires_at=past).text
    assert [row["expires_at"] for row in api.all("memories")] == [None]


def test_an_expiry_still_to_come_for_the_viewer_is_saved(api, support, send):
    ref = api.remember("I keep bees")["id"]
    support.cookies["memoryhub-zone"] = "America%2FLima"
    send(f"{ref}/settings", expires_at=hours_from_now("America/Lima", 1))
    assert api.get(f"memories/{ref}")["expires_at"]


def test_unmuting_twice_leaves_a_superseded_fact_superseded(api, support):
    ref = api.remember("I live in Oslo")["id"]
    api.patch(f"memories/{ref}", status="superseded")
    api.patch(f"memories/{ref}", status="muted")
    tabs = [form_in(support.get(f"{MEMORIES}/{ref}"), "status") for _ in range(2)]
    for form in tabs:
        form.send(status="active")
    assert api.facts(status="superseded") == ["I live in Oslo"]
