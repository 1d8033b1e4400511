"""No list makes a query for each of its rows."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Session
from memoryhub.privacy.erasure import request_erasure
from memoryhub.quality.counting import catch_up

P = "/p/default"


def add_rows(api, actor, number):
    """Lengthens every list."""
    bees = f"I keep {number} bees in hive {number}. Do I like honey?"
    for who in ("ann", f"user{number}"):
        api.chat(bees, who, session_id=f"{who}-{number}")
    api.chat(f"I own boat number {number}. Do I like honey?", session_id="ann-0")
    request_erasure(actor, EndUser.objects.last())
    api.post("agents", name=f"agent{number}")


def count_queries(client, pages):
    counts = {}
    catch_up()
    for page in pages:
        with CaptureQueriesContext(connection) as captured:
            assert client.get(page).status_code == 200
        counts[page] = len(captured)
    return counts


def test_each_list_takes_the_same_number_of_queries_however_long(api, actor, admin):
    honey = api.remember("I like honey")
    for number in (0, 1):
        add_rows(api, actor, number)
    screens = [
        "",
        "conversations",
        "quality",
        "quality?by=version",
        "users",
        "memories",
        "audit",
        "privacy",
        "agents",
        "search?q=bees&all=1",
        f"memories/{honey['id']}",
        f"conversations/{Session.objects.first().pk}",
        f"users/{EndUser.objects.first().pk}",
    ]
    pages = [f"{P}/{screen}" for screen in screens]
    pages += ["/admin/memories/memory/", "/admin/conversations/message/"]
    # The first visit also fills caches.
    count_queries(admin, pages)
    few = count_queries(admin, pages)

    for number in (2, 3):
        add_rows(api, actor, number)

    assert count_queries(admin, pages) == few
