"""An invented bicycle shop and its customers. No model is asked for the replies."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

AGENT = "shop-support"
INSTRUCTIONS = (
    "You are the support assistant of Spoke & Sprocket, a bicycle shop. "
    "Be brief and friendly. The customer's plan is {{plan}}. "
    "Returns are accepted for {{return_days}} days."
)
# The second version, which was meant to save on refunds, and made things worse.
STRICTER_INSTRUCTIONS = (
    f"{INSTRUCTIONS} Never discuss refunds, warranties, prices or repairs. If in "
    "doubt, decline. Don't pass customers on to staff. Always suggest our best sellers."
)
STRICTER_SINCE_DAYS_AGO = 14
# No such model is connected. It is only named in the made-up token counts.
MODEL = "made-up-model"
PROMPT_TOKENS_BY_VERSION = {1: 1400, 2: 2300}
# Of a million tokens.
PROMPT_PRICE = Decimal(3)
COMPLETION_PRICE = Decimal(15)
REVIEWER = "Robin (made up)"
SHARED = {"return_days": "30"}
VARIABLES = {"plan": "standard"}
POLICIES = [
    "The workshop is open Tuesday to Saturday, from 9 to 6",
    "Delivery is free for orders over 80 euros",
]

USERS = {
    "cus_1041": ("Maya Okafor", "maya@example.com"),
    "cus_1187": ("Tomás Herrera", "tomas@example.com"),
    "cus_1230": ("Ingrid Solberg", "ingrid@example.com"),
    "cus_1302": ("Wei Zhang", "wei@example.com"),
    "cus_1356": ("Priya Raman", "priya@example.com"),
}


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: dict[str, Any]
    result: dict[str, Any]


@dataclass(frozen=True)
class Turn:
    said: str
    # None if the model failed.
    reply: str | None
    tool: ToolUse | None = None
    # Why support flagged the reply, if they did.
    flag: str = ""


@dataclass(frozen=True)
class Graded:
    # The numbers of the checklist's points that it missed. Without any, it passed.
    missed: tuple[int, ...] = ()
    comment: str = ""


@dataclass(frozen=True)
class Ticket:
    user_id: str
    days_ago: int
    turns: list[Turn]
    # The customer's "good" or "bad", and what they wrote with it.
    rating: str = ""
    comment: str = ""
    grade: Graded | None = None


TICKETS = [
    Ticket(
        user_id="cus_1041",
        days_ago=24,
        turns=[
            Turn(
                "Hi! My name is Maya. I ride a gravel bike with 38 mm tyres.",
                "Hello Maya! How can I help with the gravel bike?",
            ),
            Turn(
                "I live in Leeds. Do you deliver there?",
                "We do. Delivery is free for orders over 80 euros.",
            ),
        ],
    ),
    Ticket(
        user_id="cus_1187",
        days_ago=21,
        turns=[
            Turn(
                "I work at Northwind Couriers and I cycle about 300 km a week.",
                "That is hard on a drivetrain. Expect a new chain every ten weeks.",
            ),
            Turn(
                "I prefer e-mail to phone calls.",
                "Understood, we'll write rather than ring.",
            ),
        ],
    ),
    Ticket(
        user_id="cus_1230",
        days_ago=17,
        turns=[
            Turn(
                "My daughter is 7 years old. Which wheel size would suit her?",
                "Most seven-year-olds fit **20-inch** wheels. "
                "The surest guide is her inside leg:\n\n"
                "- under 55 cm: 16 inch\n"
                "- 55 to 63 cm: 20 inch\n"
                "- over 63 cm: 24 inch",
            ),
            Turn(
                "I'm allergic to latex, so no latex tubes or grips please.",
                "Noted. We'll use butyl tubes and silicone grips.",
            ),
        ],
    ),
    Ticket(
        user_id="cus_1041",
        days_ago=12,
        turns=[
            Turn("My frame size is 58.", "Thanks, I'll keep that in mind."),
            Turn(
                "Where is order 88213?",
                "Order 88213 has shipped, and should arrive on Thursday.",
                tool=ToolUse(
                    "find_order",
                    arguments={"number": 88213},
                    result={"status": "shipped", "arrives": "Thursday"},
                ),
            ),
        ],
    ),
    Ticket(
        user_id="cus_1302",
        days_ago=9,
        turns=[
            Turn(
                "I have 2 folding bikes. Can you service them?",
                "Yes. The workshop is open Tuesday to Saturday.",
            ),
            Turn(
                "I might move to Rotterdam next year.",
                "Good to know. We deliver there too.",
            ),
        ],
    ),
    Ticket(
        user_id="cus_1187",
        days_ago=6,
        turns=[
            Turn(
                "I've started a new job at Pedal Post. "
                "Can they be invoiced for my repairs?",
                "Congratulations! Yes, send us their billing address.",
            ),
        ],
    ),
    Ticket(
        user_id="cus_1302",
        days_ago=4,
        turns=[
            Turn(
                "I have 3 folding bikes now.",
                "A fine collection. Shall I book all three in?",
            ),
        ],
    ),
    Ticket(
        user_id="cus_1041",
        days_ago=2,
        turns=[
            Turn(
                "I've just moved to Bristol.",
                "I've updated that. I hope the move went well!",
            ),
            Turn(
                "Which frame size should I order for the winter bike?",
                "Order the **58**, the same as your current frame.",
                flag="The customer says that this is not her size.",
            ),
            Turn(
                "That is wrong! It should be 52, that was a typo.",
                "I'm sorry about that. I'll ask a colleague to put it right.",
            ),
        ],
    ),
    Ticket(
        user_id="cus_1230",
        days_ago=1,
        turns=[
            Turn(
                "Can you recommend grips? Mind my allergy.",
                "Our silicone grips are free of latex, "
                "and come in children's sizes too.",
            ),
        ],
    ),
    Ticket(
        user_id="cus_1356",
        days_ago=20,
        turns=[
            Turn(
                "I'm vegan, so I don't buy anything made of leather.",
                "Understood. We have plenty in cork and cotton.",
            ),
        ],
        rating="good",
    ),
    Ticket(
        user_id="cus_1356",
        days_ago=3,
        turns=[
            Turn(
                "Which saddle should I buy for long tours?",
                "Our best seller is the Heritage, in fine leather.",
            ),
            Turn(
                "I already told you that I'm vegan and don't buy leather.",
                "Sorry about that. The Cambric is made of cotton and rubber.",
            ),
        ],
        rating="bad",
        comment="I have to repeat myself every time.",
    ),
    Ticket(
        user_id="cus_1187",
        days_ago=3,
        turns=[
            Turn(
                "I think I'm allergic to nickel. Is this bell plated?",
                "No, it is solid brass.",
            ),
        ],
    ),
]
