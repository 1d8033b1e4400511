"""An invented bicycle shop and its customers. The replies are written, not generated."""

from typing import Any

AGENT = "shop-support"
INSTRUCTIONS = (
    "You are the support assistant of Spoke & Sprocket, a bicycle shop. Be brief and friendly. "
    "The customer's plan is {{plan}}. Returns are accepted for {{return_days}} days."
)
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
}

# A turn is what the customer said and the reply, with a tool's name, arguments and result between, if used.
Turn = tuple[Any, ...]
# User, days ago, turns.
SESSIONS: list[tuple[str, int, list[Turn]]] = [
    (
        "cus_1041",
        24,
        [
            (
                "Hi! My name is Maya. I ride a gravel bike with 38 mm tyres.",
                "Hello Maya! How can I help with the gravel bike?",
            ),
            (
                "I live in Leeds. Do you deliver there?",
                "We do. Delivery is free for orders over 80 euros.",
            ),
        ],
    ),
    (
        "cus_1187",
        21,
        [
            (
                "I work at Northwind Couriers and I cycle about 300 km a week.",
                "That is hard on a drivetrain. Expect a new chain every ten weeks.",
            ),
            (
                "I prefer e-mail to phone calls.",
                "Understood, we'll write rather than ring.",
            ),
        ],
    ),
    (
        "cus_1230",
        17,
        [
            (
                "My daughter is 7 years old. Which wheel size would suit her?",
                "Most seven-year-olds fit **20-inch** wheels. The surest guide is her inside leg:\n\n- "
                "under 55 cm: 16 inch\n- 55 to 63 cm: 20 inch\n- over 63 cm: 24 inch",
            ),
            (
                "I'm allergic to latex, so no latex tubes or grips please.",
                "Noted. We'll use butyl tubes and silicone grips.",
            ),
        ],
    ),
    (
        "cus_1041",
        12,
        [
            ("My frame size is 58.", "Thanks, I'll keep that in mind."),
            (
                "Where is order 88213?",
                "find_order",
                {"number": 88213},
                {"status": "shipped", "arrives": "Thursday"},
                "Order 88213 has shipped, and should arrive on Thursday.",
            ),
        ],
    ),
    (
        "cus_1302",
        9,
        [
            (
                "I have 2 folding bikes. Can you service them?",
                "Yes. The workshop is open Tuesday to Saturday.",
            ),
            (
                "I might move to Rotterdam next year.",
                "Good to know. We deliver there too.",
            ),
        ],
    ),
    (
        "cus_1187",
        6,
        [
            (
                "I've started a new job at Pedal Post. Can they be invoiced for my repairs?",
                "Congratulations! Yes, send us their billing address.",
            ),
        ],
    ),
    (
        "cus_1302",
        4,
        [
            (
                "I have 3 folding bikes now.",
                "A fine collection. Shall I book all three in?",
            )
        ],
    ),
    (
        "cus_1041",
        2,
        [
            (
                "I've just moved to Bristol.",
                "I've updated that. I hope the move went well!",
            ),
            (
                "Which frame size should I order for the winter bike?",
                "Order the **58**, the same as your current frame.",
            ),
            (
                "That is wrong! It should be 52, that was a typo.",
                "I'm sorry about that. I'll ask a colleague to put it right.",
            ),
        ],
    ),
    (
        "cus_1230",
        1,
        [
            (
                "Can you recommend grips? Mind my allergy.",
                "Our silicone grips are free of latex, and come in children's sizes too.",
            ),
        ],
    ),
]

# The reply that a customer complained of, and why.
FLAGGED = ("Order the **58**", "The customer says that this is not her size.")
