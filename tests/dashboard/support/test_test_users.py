"""The playground's users stay out of support's screens, unless they are asked for."""

import html
import re

import pytest

from memoryhub.accounts.models import EndUser
from tests.clients import content_of

P = "/p/default"


@pytest.fixture
def played(admin):
    reply = admin.post(f"{P}/playground/send?session=s", {"message": "I keep a quokka"})
    content_of(reply)


@pytest.mark.parametrize(
    ("screen", "query"),
    [("conversations", {}), ("memories", {}), ("search", {"q": "keep", "all": 1})],
)
def test_a_list_shows_them_only_if_asked(admin, played, screen, query):
    assert "quokka" not in admin.get(f"{P}/{screen}", query).text
    assert "quokka" in admin.get(f"{P}/{screen}", {**query, "tests": "on"}).text


def test_the_overview_does_not_count_them(admin, played):
    assert admin.get(f"{P}/").context["is_empty"]


def test_an_erasures_link_finds_the_mentions_that_it_counts_among_them(api, admin):
    address = "ann@example.com"
    api.chat("Hello", user_id=address)
    said = {"message": f"The quokka belongs to {address}"}
    content_of(admin.post(f"{P}/playground/send?session=s", said))
    ann = EndUser.objects.get(external_id=address)
    preview = admin.get(f"{P}/users/{ann.pk}/erase").text
    link = re.search(r'href="([^"]+)">\s*Find them', preview)[1]
    assert "quokka" in admin.get(html.unescape(link)).text
