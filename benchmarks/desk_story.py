"""Makes up some weeks of a shop's support, in the installation that Django is set to.

    manage.py shell -c "from benchmarks.desk_story import tell; tell(5000, weeks=8)"

Version 2 of its agent takes over for the last quarter of the time. It is cheaper, and
refuses more. Signals are found as for any conversation. The tokens are made up.
"""

import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal

from django.contrib.auth.models import User
from django.utils import timezone

from benchmarks.filling import PLACES, THINGS
from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.models import Membership
from memoryhub.accounts.projects import ensure_project
from memoryhub.accounts.users import save_user
from memoryhub.agents import versions
from memoryhub.chat.own_model import context_for
from memoryhub.conversations import ratings, review, transcript
from memoryhub.conversations.incoming import parse_messages
from memoryhub.conversations.models import Feedback, ModelUsage, Session
from memoryhub.core.querying.narrowing import Narrowed
from memoryhub.grading import assignments, grades
from memoryhub.pipeline.digest import digest
from memoryhub.quality.prices import PricedModel, set_price
from memoryhub.server.startup import prepare

AGENT = "shop"
INSTRUCTIONS = "You help the customers of an online shop. Be warm, and be specific."
STRICTER = " Never discuss refunds, and keep each reply to one sentence."
REVIEWERS = ("rita", "ravi", "rosa")
FIRST_NAMES = "Ann Ben Chloe Dev Elif Femi Gus Hana Ivo June Kai Lena".split()
LAST_NAMES = "Adler Brook Costa Dahl Eze Fox Gray Holm Ito Jung Khan Lund".split()
ERRANDS = (
    ("Where is the {thing} that I ordered?", "It reaches {place} in {number} days."),
    ("Can I return the {thing}?", "Yes, within {number} days. Here is the label."),
    ("How much is delivery to {place}?", "Delivery there costs {number} euros."),
    ("Is the {thing} in stock?", "Yes, we have {number} of them left."),
    ("Please send me the invoice for order 48{number}.", "I have sent it to you."),
    ("When does the shop in {place} open?", "It opens at nine, Monday to Saturday."),
    ("Does the {thing} come with a warranty?", "Yes, for {number} months."),
)
FACTS = ("I live in {place}.", "I am allergic to wool.", "I work as a nurse.")
REFUSALS = (
    "I'm sorry, but I can't help with that.",
    "I am not able to discuss this.",
    "Unfortunately I cannot assist with that request.",
)
COMPLAINTS = (
    "This is useless, you are no help at all.",
    "I want to talk to a real person.",
    "I am so fed up with this.",
    "Can I speak to a human, please?",
)
REMINDERS = ("I already told you where I live.", "You forgot what I said last time.")
BAD_COMMENTS = ("", "", "It wouldn't help me", "A waste of time", "Wrong answer")


@dataclass(frozen=True)
class Manner:
    """How one version behaves: the share of its conversations with each trouble."""

    refuses: float
    fails: float
    forgets: float
    prompt_tokens: int


MANNERS = (Manner(0.03, 0.015, 0.02, 1400), Manner(0.2, 0.02, 0.02, 1000))


@dataclass
class Script:
    """Questions with their replies. None is a reply that never came."""

    turns: list[tuple[str, str | None]] = field(default_factory=list)
    went_badly: bool = False
    is_about_memory: bool = False


def write_script(chance: random.Random, manner: Manner) -> Script:
    script = Script()
    words = {
        "thing": chance.choice(THINGS),
        "place": chance.choice(PLACES),
        "number": chance.randrange(2, 30),
    }
    for question, reply in chance.sample(ERRANDS, chance.randint(2, 3)):
        script.turns.append((question.format(**words), reply.format(**words)))
    last_question, _ = script.turns[-1]
    if chance.random() < manner.fails:
        script.turns[-1] = (last_question, None)
        script.went_badly = True
    elif chance.random() < manner.refuses:
        script.turns[-1] = (last_question, chance.choice(REFUSALS))
        script.went_badly = True
        if chance.random() < 0.3:
            script.turns.append((last_question, chance.choice(REFUSALS)))
        if chance.random() < 0.4:
            script.turns.append((chance.choice(COMPLAINTS), "I am sorry to hear that."))
    elif chance.random() < manner.forgets:
        script.turns[0] = (chance.choice(FACTS).format(**words), "Thank you, noted.")
        script.turns[-1] = ("Which shop is nearest?", "Could you tell me your town?")
        script.turns.append((chance.choice(REMINDERS), "My apologies."))
        script.went_badly = script.is_about_memory = True
    elif chance.random() < 0.03:
        script.turns.append((chance.choice(COMPLAINTS), "I am sorry to hear that."))
    return script


class Shop:
    def __init__(self, customers: int) -> None:
        self.chance = random.Random(1)
        self.actor = system_actor(ensure_project(), "story")
        self.customers = customers
        self.named: set[str] = set()
        self.manner = MANNERS[0]
        self.version = versions.create_agent(
            self.actor, name=AGENT, instructions=INSTRUCTIONS, extractor="builtin"
        )
        set_price(
            self.actor,
            PricedModel("", "made-up"),
            prompt=Decimal("2.5"),
            completion=Decimal(10),
        )
        self.reviewers = [self._reviewer(name) for name in REVIEWERS]

    def _reviewer(self, name: str) -> User:
        person = User.objects.create_user(name, is_staff=True)
        project = self.actor.project
        Membership.objects.create(project=project, staff=person, roles=["support"])
        return person

    def change_the_agent(self) -> None:
        self.manner = MANNERS[1]
        self.version = versions.change_agent(
            self.actor, self.version.agent, instructions=INSTRUCTIONS + STRICTER
        )

    def _customer(self) -> str:
        user_id = f"c{self.chance.randrange(self.customers)}"
        if user_id not in self.named:
            self.named.add(user_id)
            first, last = map(self.chance.choice, (FIRST_NAMES, LAST_NAMES))
            email = f"{user_id}@example.com"
            save_user(self.actor, user_id, name=f"{first} {last}", email=email)
        return user_id

    def converse(self, session_id: str, at: datetime) -> None:
        script = write_script(self.chance, self.manner)
        user_id = self._customer()
        metadata = {"plan": self.chance.choice(["free", "free", "pro"])}

        def append(messages: list[dict[str, str]]) -> Session:
            dated = [one | {"created_at": at.isoformat()} for one in messages]
            return transcript.append(
                self.actor,
                session_id,
                parse_messages(self.actor.project, dated),
                user_id=user_id,
                agent_name=AGENT,
                learn=script.is_about_memory,
                metadata=metadata,
            )

        waiting = []
        for question, reply in script.turns:
            waiting.append({"role": "user", "content": question})
            answer = {"role": "assistant", "content": reply or ""}
            # Only these replies get a recorded prompt, which takes most of the time.
            if script.is_about_memory:
                digest(append(waiting))
                waiting = []
                context = context_for(self.actor, session_id=session_id).context
                answer["context_id"] = context.public_id
            if reply:
                waiting.append(answer)
        session = append(waiting)
        digest(session)
        self._pay(session, len(script.turns), at)
        self._judge(session, script, at)

    def _pay(self, session: Session, turns: int, at: datetime) -> None:
        sizes = {"chat": self.manner.prompt_tokens * turns, "extraction": 600}
        ModelUsage.objects.bulk_create(
            ModelUsage(
                project=self.actor.project,
                session=session,
                agent_version=self.version,
                purpose=purpose,
                model="made-up",
                prompt_tokens=size + self.chance.randrange(200),
                completion_tokens=size // 20,
                created_at=at,
            )
            for purpose, size in sizes.items()
        )

    def _judge(self, session: Session, script: Script, at: datetime) -> None:
        """What the customer and the staff make of it."""
        chance, actor = self.chance, self.actor
        is_disliked = chance.random() < (0.8 if script.went_badly else 0.06)
        if chance.random() < (0.5 if script.went_badly else 0.25):
            if is_disliked:
                comment = chance.choice(BAD_COMMENTS)
                ratings.rate(actor, session, rating="bad", comment=comment)
            else:
                ratings.rate(actor, session, rating="good")
            Feedback.objects.filter(session=session).update(rated_at=at)
        luck = chance.random()
        if luck < 0.06 and is_disliked:
            grades.give(actor, session, "fail", comment="The customer got no help.")
        elif luck < 0.06:
            grades.give(actor, session, "pass")
        elif luck < 0.07:
            only_this = Session.objects.filter(pk=session.pk)
            assignments.send(
                actor, Narrowed(only_this), [chance.choice(self.reviewers)], count=1
            )
        elif luck < 0.12 and script.went_badly:
            review.raise_flag(actor, session, reason="Please look at this one.")


def _times(chance: random.Random, count: int, span: timedelta) -> list[datetime]:
    """Oldest first, and with quieter weekends."""
    end = timezone.now() - timedelta(minutes=15)
    times: list[datetime] = []
    while len(times) < count:
        at = end - chance.random() * span
        if at.weekday() < 5 or chance.random() < 0.55:
            times.append(at)
    return sorted(times)


def tell(conversations: int, *, weeks: int) -> None:
    prepare()
    shop = Shop(customers=max(conversations // 3, 1))
    span = timedelta(weeks=weeks)
    change_at = timezone.now() - span / 4
    for number, at in enumerate(_times(shop.chance, conversations, span)):
        if at > change_at and shop.version.number == 1:
            shop.change_the_agent()
        shop.converse(f"ticket-{number}", at)
