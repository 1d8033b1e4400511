"""Fills an installation with one of every kind of record.

This is written for the released code, and `life.py` runs it there.
"""

from datetime import UTC, datetime

from django.contrib.auth.models import User

from memoryhub.accounts import staff
from memoryhub.accounts.actors import key_actor, staff_actors
from memoryhub.accounts.keys import create_key, find_key
from memoryhub.accounts.models import AccessLink
from memoryhub.accounts.tokens import issue_token
from memoryhub.agents import connections, versions
from memoryhub.conversations import review
from memoryhub.conversations.models import Message
from memoryhub.privacy import erasure, redaction, retention
from memoryhub.workbench import sandbox, scenarios
from memoryhub.workbench.script import Step
from tests.clients import assistant, tool_call, tool_result, user

PASSWORD = "correct horse"
CONNECTION_KEY = "sk-made-up"
# Long enough that nothing expires or falls to retention while the tests exist.
CENTURY_DAYS = 36_500
FAR_FUTURE = datetime(2125, 1, 1, tzinfo=UTC)
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/gif;base64,R0lGODlh"}}


def join(token, name):
    person = User(username=name)
    person.set_password(PASSWORD)
    staff.redeem(staff.find_link(token), person)
    return staff_actors(person)[0]


def add_staff():
    """Returns the owner, a member of support, and an open invitation."""
    owner = join(staff.login_token(), "ada")
    support = join(staff.invite(owner, roles=["support"]), "sam")
    join(staff.invite(owner, roles=["developer"]), "dev")
    join(staff.invite(owner, roles=["viewer"]), "vic")
    invitation = staff.invite(owner, roles=["viewer"])
    AccessLink.objects.update(expires_at=FAR_FUTURE)
    return owner, support, invitation


def add_agents(api, owner):
    connections.save_connection(
        owner,
        name="hosted",
        base_url="https://models.example.com/v1",
        model="large",
        api_key=CONNECTION_KEY,
    )
    api.post("agents", name="writer", model="hosted", private_memory=True)
    api.post(
        "agents",
        name="shop",
        instructions="Greet {{name}}.",
        variables={"name": "friend"},
        summarize=True,
        max_messages=2,
    )
    api.patch("agents/shop", instructions="A bad prompt.")
    shop = versions.find_agent(owner.project, "shop")
    versions.publish_version(owner, shop.versions.get(number=1))
    api.patch("agents/shop", instructions="A draft.", publish=False)


def add_policies(owner):
    redaction.set_masking_rules(owner, ["cards"])
    limits = {"transcript_days": CENTURY_DAYS, "memory_days": CENTURY_DAYS - 1}
    shop = versions.find_agent(owner.project, "shop")
    policy = retention.Policy(limits | {"audit_days": CENTURY_DAYS}, {shop.pk: limits})
    retention.set_policy(owner, policy)


def add_conversations(api):
    """Returns a reply that drew on a memory."""
    api.post(
        "users",
        user_id="ann",
        name="Ann Núñez",
        email="ann@example.com",
        metadata={"plan": "pro"},
    )
    api.chat("My frame size is 58. I work at Initech.", session_id="facts")
    api.chat("I work at Hooli", session_id="facts")
    reply = api.chat("What is my frame size?", session_id="facts")
    api.chat("My puppy is called Rex", "bob", session_id="bobs", agent="shop")
    api.chat("I think I'm allergic to latex", "bob", session_id="bobs", agent="shop")
    api.append(
        "tools",
        {"role": "system", "content": "Be brief."},
        user([{"type": "text", "text": "Grüße 🎉"}, IMAGE], metadata={"page": 2}),
        tool_call(),
        tool_result(),
        assistant("It is 42.", own_key=1),
        user_id=None,
    )
    api.delete("sessions/tools/history")
    return Message.objects.get(public_id=reply["message_id"])


def add_changed_messages(api):
    edited, redacted, deleted, _ = api.append(
        "changed",
        user("Helo"),
        user("The door code is quokka"),
        user("Sent by mistake"),
        user("Charge 4111 1111 1111 1111 please"),
        learn=False,
    )
    api.patch(f"messages/{edited['id']}", content="Hello")
    api.post(f"messages/{redacted['id']}/redact", text="quokka", wait=True)
    api.delete(f"messages/{deleted['id']}")

    greeting = assistant(api.chat("Good day", session_id="resent")["reply"])
    api.chat("First try", session_id="resent")
    again = [user("Good day"), greeting, user("Second try")]
    api.post("chat", messages=again, session_id="resent", user_id="ann")


def add_memories(api):
    (size,) = api.all("memories?user_id=ann&content=frame")
    api.patch(f"memories/{size['id']}", content="My frame size is 52", reason="Typo")
    api.remember("Delivery is free", None, tags=["policy"], access="read")
    api.remember("low", name="risk", access="write", description="Set by billing")
    api.remember("Has a voucher", metadata={"k": 1}, expires_at=FAR_FUTURE.isoformat())
    muted = api.remember("Owns a tandem")
    api.patch(f"memories/{muted['id']}", status="muted")
    pending = api.remember("May move abroad")
    api.patch(f"memories/{pending['id']}", status="pending")
    (forgotten,) = api.chat("I play the oboe", session_id="oboe")["learned"]
    api.delete(f"memories/{forgotten['id']}")
    api.post("context", user_id="ann", query="Where do I work?")


def add_staff_work(api, owner, support, reply):
    """Returns a test user."""
    review.add_note(support, reply.session, "Called her back")
    review.raise_flag(support, reply.session, message=reply, reason="Wrong size")
    review.decide_flag(support, review.raise_flag(support, reply.session), "fine")

    fork = sandbox.hand_over(support, reply, "Please look")
    scenario = scenarios.from_playground(owner, fork.session)
    steps = [Step("What is my frame size?", reply_contains=["58"])]
    scenarios.save_scenario(owner, scenario, name="Frame size", steps=steps)
    scenarios.run_scenario(owner, scenario, reply.agent_version)
    tester = sandbox.new_test_user(owner, "test")
    api.chat("I like jazz", tester.external_id, session_id="played")
    return tester


def add_erasures(api, support):
    api.chat("I live in Zagreb", "zed", session_id="zeds")
    api.post("erasures", user_id="zed", wait=True)
    erasure.request_erasure(support, erasure.user_to_erase(support, "bob"))


def tell(api):
    """Fills the default project. Returns what the tests need in order to get in."""
    owner, support, invitation = add_staff()
    add_agents(api, owner)
    add_policies(owner)
    reply = add_conversations(api)
    add_changed_messages(api)
    add_memories(api)
    tester = add_staff_work(api, owner, support, reply)
    add_erasures(api, support)
    token, _ = issue_token(
        key_actor(find_key(api.key)),
        user_id="ann",
        agent_name="assistant",
        seconds=CENTURY_DAYS * 86_400,
    )
    return {
        "password": PASSWORD,
        "connection_key": CONNECTION_KEY,
        "invitation": invitation,
        "test_user": tester.external_id,
        "browser_token": token,
        "read_key": create_key(owner, name="reader", scope="read", rate_limit=500),
    }
