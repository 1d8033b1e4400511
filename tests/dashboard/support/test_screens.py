import csv
import io

from django.db import connection
from django.test.utils import CaptureQueriesContext

from memoryhub.accounts.models import EndUser
from memoryhub.agents.models import ModelConnection
from memoryhub.audit.models import AuditEntry
from memoryhub.conversations import review
from memoryhub.conversations.models import Message, Session
from memoryhub.memories.models import Memory
from memoryhub.privacy.erasure import request_erasure
from tests.clients import assistant, content_of, tool_call, tool_result, user

HOSTILE = (
    "<script>alert(1)</script><img src=x onerror=alert(1)> "
    "![i](http://e.example/i.png) [l](javascript:alert(1))"
)
P = "/p/default"


def test_users_text_stays_text_on_every_screen(api, actor, admin):
    name = "<img src=x onerror=alert(1)>"
    api.post(
        "users", user_id=name, name=HOSTILE, email=HOSTILE, metadata={HOSTILE: HOSTILE}
    )
    memory = api.remember(HOSTILE, name, tags=[name], description=HOSTILE)
    api.append(
        name,
        user(HOSTILE, name=HOSTILE),
        tool_call(name=HOSTILE),
        tool_result(HOSTILE),
        user_id=name,
    )
    reply = api.chat(HOSTILE, name, session_id=name)
    api.patch(f"memories/{memory['id']}", content=f"{HOSTILE} 2", reason=HOSTILE)
    session, person = Session.objects.get(), EndUser.objects.get()
    review.add_note(actor, session, HOSTILE)
    review.raise_flag(actor, session, reason=HOSTILE)
    pages = [
        "conversations",
        f"conversations/{session.pk}?at=1&q={HOSTILE}",
        f"messages/{reply['message_id']}/why",
        "users",
        f"users/{person.pk}",
        f"users/{person.pk}/erase",
        f"users/{person.pk}/export?format=html",
        "memories",
        f"memories/{memory['id']}",
        "review",
        "search?q=alert&all=1",
    ]
    for page in pages:
        response = admin.get(f"{P}/{page}")
        html = content_of(response)
        assert "&lt;img" in html, page
        assert not any(
            live in html
            for live in (
                "<script>alert",
                "<img src=x",
                '<img src="http',
                'href="javascript',
            )
        ), page
        assert "default-src 'self'" in response["Content-Security-Policy"]


def test_exported_cells_cannot_run_as_formulas(api, admin):
    api.append(
        "=cmd",
        user("=1+1"),
        user("\t@SUM(A1)"),
        user(" -2+3"),
        user("plain;=1"),
        user_id="+user",
    )
    text = content_of(admin.get(f"{P}/conversations/export?format=csv"))
    rows = list(csv.DictReader(io.StringIO(text.lstrip("\ufeff"))))
    assert [row["content"] for row in rows] == [
        "'=1+1",
        "'\t@SUM(A1)",
        "' -2+3",
        "plain;=1",
    ]
    assert (rows[0]["session_id"], rows[0]["user_id"]) == ("'=cmd", "'+user")


def test_each_list_takes_the_same_number_of_queries_however_long(api, actor, admin):
    def grow(start, stop):
        for number in range(start, stop):
            for who in ("ann", f"user{number}"):
                api.chat(
                    f"I keep {number} bees in hive {number}. Do I like honey?",
                    who,
                    session_id=f"{who}-{number}",
                )
            api.chat(
                f"I own boat number {number}. Do I like honey?", session_id="ann-0"
            )
            request_erasure(actor, EndUser.objects.last())
            api.post("agents", name=f"agent{number}")

    def queries():
        counts = {}
        for page in pages:
            with CaptureQueriesContext(connection) as captured:
                assert admin.get(page).status_code == 200
            counts[page] = len(captured)
        return counts

    honey = api.remember("I like honey")
    grow(0, 2)
    screens = [
        "",
        "conversations",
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
    pages = [f"{P}/{screen}" for screen in screens] + [
        "/admin/memories/memory/",
        "/admin/conversations/message/",
    ]
    queries()
    few = queries()
    grow(2, 7)
    assert queries() == few


def test_a_long_session_opens_at_the_linked_message_with_a_fixed_stretch(api, admin):
    for start in range(0, 10_000, 1000):
        api.append(
            "long",
            *(user(f"Line {n + 1}") for n in range(start, start + 1000)),
            user_id=None,
            wait=False,
        )
    html = content_of(admin.get(f"{P}/search", {"q": '"Line 7321"'}, follow=True))
    assert 'class="message user target" id="message-7321"' in html
    assert html.count("<article") == 100


def test_a_bulk_action_counts_first_and_covers_the_whole_filter_only(api, admin):
    for number in range(60):
        api.remember(f"Fact {number}", tags=["old"])
    api.remember("Keep me")
    address = f"{P}/memories/delete?tag=old"
    confirmation = admin.get(address)
    assert confirmation.context["counts"]["memories"] == 60
    api.remember("Arrived after the count", tags=["old"])
    newest = confirmation.context["form"].initial
    assert admin.post(f"{P}/memories/delete?tga=old", newest).status_code == 400
    admin.post(address, newest)
    assert api.facts() == ["Keep me", "Arrived after the count"]


def test_conversations_filter_and_purge(api, actor, admin):
    api.post("users", user_id="ann", email="Ann@example.com")
    api.append("old", user("Hi", created_at="2024-03-01T23:30:00Z"))
    api.append("new", user("Hi"), user_id="bob")
    review.raise_flag(actor, Session.objects.get(external_id="new"))
    admin.cookies["memoryhub-zone"] = "Asia%2FTokyo"
    expected = {
        "user=ann@example.com": ["old"],
        "flag=open": ["new"],
        "since=2024-03-02&until=2024-03-02": ["old"],
        "backend=redis": [],
    }
    for query, found in expected.items():
        assert [
            row.external_id
            for row in admin.get(f"{P}/conversations?{query}").context["page"].rows
        ] == found
    admin.post(f"{P}/conversations/purge?user=bob", {"newest": 10**9})
    assert [row["session_id"] for row in api.all("sessions")] == ["old"]


def test_two_people_editing_one_memory_get_a_conflict(api, admin, signed_in):
    address = f"{P}/memories/{api.remember('tea')['id']}/correct"
    admin.post(address, {"content": "coffee", "version": 1})
    html = content_of(
        signed_in("support").post(address, {"content": "cocoa", "version": 1})
    )
    assert all(text in html for text in ("while you were editing", "coffee", "cocoa"))
    assert api.facts() == ["coffee"]


def test_search_follows_a_memory_through_its_changes_and_finds_an_address_in_any_case(
    api, admin
):
    def found(kind, text):
        return admin.get(f"{P}/search", {"q": text, "all": 1}).context[kind]

    ref = api.remember("I keep a quokka in Zürich")["id"]
    api.post("users", user_id="ann", email="Ann@Example.com")
    assert [memory.public_id for memory in found("memories", "Quokka in Zürich")] == [
        ref
    ]
    api.patch(f"memories/{ref}", content="I keep a wombat")
    assert (len(found("memories", "quokka")), len(found("memories", "wombat"))) == (
        0,
        1,
    )
    assert [person.external_id for person in found("users", "ann@example.COM")] == [
        "ann"
    ]


def test_staff_reads_are_audited_without_content(api, admin):
    api.append(
        "quokka", user("I keep a quokka"), assistant("A quokka!"), user_id="quokka"
    )
    pages = [
        "search?q=keep a quokka&all=1",
        "conversations",
        f"conversations/{Session.objects.get().pk}",
        f"users/{EndUser.objects.get().pk}/export",
        f"memories/{Memory.objects.get().public_id}",
        f"messages/{Message.objects.last().public_id}/why",
    ]
    for page in pages:
        admin.get(f"{P}/{page}")
    entries = api.all("audit?user_id=quokka&actor=default-admin")[::-1]
    assert [entry["action"] for entry in entries] == [
        "search",
        "session.list",
        "session.view",
        "user.export",
        "memory.view",
        "reply.view",
    ]
    assert "quokka" not in str(list(AuditEntry.objects.values())) + content_of(
        admin.get(f"{P}/audit/export")
    )


def test_test_users_stay_out_of_lists_and_charts_unless_asked_for(admin):
    content_of(
        admin.post(f"{P}/playground/send?session=s", {"message": "I keep a quokka"})
    )
    for screen in ("conversations", "memories", "search?q=keep&all=1"):
        joiner = "&" if "?" in screen else "?"
        assert "quokka" not in content_of(admin.get(f"{P}/{screen}"))
        assert "quokka" in content_of(admin.get(f"{P}/{screen}{joiner}tests=on"))
    assert [
        admin.get(f"{P}/{query}").context["charts"][0]["total"]
        for query in ("", "?tests=1")
    ] == [0, 2]


def test_a_models_key_is_encrypted_never_shown_and_not_sent_to_a_new_address(
    api, admin, model_server
):
    form = {
        "name": "m",
        "base_url": model_server.url,
        "model": "m",
        "api_key": "sk-quokka",
        "is_default": "on",
    }
    admin.post(f"{P}/settings/models/new", form)
    address = f"{P}/settings/models/{ModelConnection.objects.get().pk}"
    assert "It works" in content_of(admin.post(f"{address}/test"))
    assert api.chat("Hi")["reply"] == "Fine."
    assert model_server.keys == ["Bearer sk-quokka"] * 2
    moved = admin.post(
        address, form | {"base_url": f"{model_server.url}/other", "api_key": ""}
    )
    assert "never sent to a new address" in content_of(moved)
    assert "quokka" not in str(ModelConnection.objects.values()[0]) + content_of(
        admin.get(address)
    ) + content_of(api.raw("GET", "export"))


def test_retention_is_saved_only_as_previewed(admin, project):
    address = f"{P}/privacy/retention"
    previewed = admin.post(address, {"transcript_days": 30}).context["previewed"]
    admin.post(address, {"transcript_days": 3, "save": previewed})
    project.refresh_from_db()
    assert project.transcript_days is None
    admin.post(address, {"transcript_days": 30, "save": previewed})
    project.refresh_from_db()
    assert project.transcript_days == 30
