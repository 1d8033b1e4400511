"""After any run of events, the figures equal a plain recount."""

import random
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection

from memoryhub.accounts.reserved_ids import reserved_id
from memoryhub.conversations.models import ModelUsage, Session
from memoryhub.conversations.ratings import rating_of
from memoryhub.grading.models import Grade
from memoryhub.quality.counting import catch_up
from tests.clients import content_of
from tests.figures import figures, only_figures, talk

START = datetime(2025, 3, 1, tzinfo=UTC)
REMARKS = (
    "Where is my parcel?",
    "Let me talk to a real person",
    "This is useless, I am fed up",
    "I already told you my address",
)
COUNTS = ("conversations", "rated_good", "rated_bad", "graded", "passed", "no_reply")


def places(moment, version):
    monday = moment.date() - timedelta(days=moment.weekday())
    return {"week": monday.isoformat(), "version": version.number}


class World:
    """Acts at random, and keeps the last sight of every conversation and call."""

    def __init__(self, seed, api, load):
        self.chance, self.api, self.load = random.Random(seed), api, load
        self.seen = {}
        self.users = ["ann", "bob", "cy", reserved_id("tester")]
        self.steps = 0

    def look(self):
        for session in Session.objects.exclude(user__is_test=True):
            verdict = Grade.objects.filter(session=session).values_list("verdict")
            found = {"conversations", *session.signals.values_list("name", flat=True)}
            if rating := rating_of(session):
                found.add(f"rated_{rating}")
            if verdict:
                found.add("graded")
            if ("pass",) in verdict:
                found.add("passed")
            newest = session.messages.latest("seq").agent_version
            place = places(session.last_message_at, newest)
            self.seen[session.external_id] = (place, Counter(found))
        for call in ModelUsage.objects.exclude(session__user__is_test=True):
            place = places(call.created_at, call.agent_version)
            self.seen[call.created_at] = (place, {"prompt_tokens": call.prompt_tokens})

    def recount(self, by):
        totals = defaultdict(Counter)
        for place, counts in self.seen.values():
            totals[place[by]].update(counts)
        return totals

    def reported(self, by):
        totals = {}
        for result in figures(self.api, f"by={by}"):
            counts = {name: result[name] for name in (*COUNTS, "prompt_tokens")}
            totals[result[by]] = +Counter(counts | result["signals"])
        return totals

    def step(self):
        self.steps += 1
        sessions = list(Session.objects.order_by("pk"))
        if len(sessions) < 2:
            self.begin()
        else:
            events = {
                self.begin: 5,
                self.go_on: 3,
                self.chat: 2,
                self.rate: 4,
                self.grade: 3,
                self.publish: 1,
                self.delete: 2,
                self.erase: 1,
                self.import_again: 1,
            }
            (event,) = self.chance.choices(list(events), list(events.values()))
            event(self.chance.choice(sessions))
        self.look()

    def say(self, session_id, user_id):
        at = START + timedelta(hours=self.chance.randrange(24 * 21))
        says = self.chance.choice(REMARKS)
        talk(self.api, session_id, at.isoformat(), says=says, user_id=user_id)

    def begin(self, _=None):
        self.say(f"s{self.steps}", self.chance.choice(self.users))

    def go_on(self, session):
        self.say(session.external_id, session.user.external_id)

    def chat(self, session):
        user_id = session.user.external_id
        self.api.chat("Thank you", user_id, session_id=session.external_id, wait=True)

    def rate(self, session):
        replies = session.messages.filter(role="assistant").order_by("seq")
        targets = [{"message_id": reply.public_id} for reply in replies]
        target = self.chance.choice([*targets, {"session_id": session.external_id}])
        self.api.post("feedback", rating=self.chance.choice(["good", "bad"]), **target)

    def grade(self, session):
        was_graded, _ = Grade.objects.filter(session=session).delete()
        if not was_graded:
            verdict = self.chance.choice(["pass", "fail"])
            Grade.objects.create(session=session, verdict=verdict, author="ada")

    def publish(self, _):
        self.api.patch("agents/assistant", instructions=f"Be brief, {self.steps}.")

    def delete(self, session):
        self.api.delete(f"sessions/{session.external_id}")

    def erase(self, session):
        user_id = session.user.external_id
        if not session.user.is_test:
            self.api.post("erasures", user_id=user_id, wait=True)
            self.users[self.users.index(user_id)] = f"user{self.steps}"

    def import_again(self, session):
        export = content_of(self.api.raw("GET", "export"))
        self.delete(session)
        if self.chance.random() < 0.5:
            catch_up()
        self.load(export)


@pytest.mark.parametrize("seed", range(4))
def test_the_figures_equal_a_plain_recount(api, model, load, seed):
    world = World(seed, api, load)
    for _ in range(5):
        for _ in range(8):
            world.step()
        for by in ("week", "version"):
            assert world.reported(by) == world.recount(by)


@pytest.mark.postgres
def test_counting_while_others_write_and_delete_misses_nothing(api, api_for):
    def work(name, client):
        for number in range(6):
            talk(client, f"{name}{number}", rating="bad", user_id=name)
            catch_up()
            if number % 2:
                client.delete(f"sessions/{name}{number}")
        connection.close()

    talk(api, "first", user_id="first")
    with ThreadPoolExecutor() as pool:
        list(pool.map(work, "abc", [api_for() for _ in "abc"]))
    result = only_figures(api)
    assert (result["rated_bad"], result["deleted"]) == (18, 9)
