"""Five weeks of the shop's routine conversations, which give the desk its figures."""

from collections.abc import Iterator
from itertools import cycle

from memoryhub.samples.story import Graded, Ticket, Turn

NAMES = [
    "Amara Diallo",
    "Ben Carter",
    "Chloé Martin",
    "Daniel Novak",
    "Elif Kaya",
    "Femi Adeyemi",
    "Greta Lindqvist",
    "Hiro Tanaka",
    "Isla Murray",
    "Jonas Weber",
    "Kavya Nair",
    "Luca Romano",
    "Marta Kowalska",
    "Noah Fischer",
    "Olivia Byrne",
    "Pablo Ortega",
    "Rania Haddad",
]
USERS = {
    f"cus_{number}": (name, f"customer{number}@example.com")
    for number, name in enumerate(NAMES, 2001)
}

WENT_WELL = [
    Turn("When is the workshop open?", "Tuesday to Saturday, from 9 to 6."),
    Turn("Is delivery free?", "It is, for orders over 80 euros."),
    Turn("How often should a chain be oiled?", "Every 200 km, and after a wet ride."),
    Turn("Do you sell gift cards?", "Yes, from 10 euros, by post or by e-mail."),
    Turn("Has order 90417 shipped?", "It left this morning, and arrives tomorrow."),
    Turn("Which lock is safest for the city?", "A D-lock, with a cable for the wheel."),
    Turn("Can I book a test ride?", "Of course. Saturday at 11 is free."),
    Turn("How do I measure for a helmet?", "Around the head, just above the eyebrows."),
    Turn("Can I collect an order in the shop?", "Yes, two hours after you place it."),
    Turn("What pressure suits 32 mm tyres?", "About 4 bar, and a little less in rain."),
    Turn("Do you stock rear lights?", "We have six, and all of them charge by USB."),
    Turn("Can you send the invoice for order 90233?", "It is on its way to you now."),
    Turn("Do you hire out cargo bikes?", "Yes, by the day or for a weekend."),
]
PRAISE = ["Quick and clear, thanks.", "", "", "Just what I needed.", "", ""]
# Under the first version and under the second: the days, and how many there were.
GOOD_SPELLS = [(range(34, 14, -1), 30), (range(14, 0, -1), 9)]

DECLINES = "I'm sorry, but I can't help with that."
WENT_BADLY = [
    Ticket(
        "cus_2004",
        31,
        [Turn("Do you have panniers in stock?", None)],
    ),
    Ticket(
        "cus_2009",
        26,
        [
            Turn("My parcel arrived crushed.", "Sorry! Could you send us a photo?"),
            Turn("Can I talk to a real person, please?", "A colleague will ring you."),
        ],
        rating="good",
        comment="They rang within the hour.",
        grade=Graded(comment="Passed it on at once."),
    ),
    Ticket(
        "cus_2013",
        18,
        [Turn("Is the workshop open on Mondays?", "Yes, from 9 to 6.")],
        rating="bad",
        comment="I came on Monday and it was shut.",
        grade=Graded((1,), "It is closed on Mondays."),
    ),
    Ticket(
        "cus_2001",
        13,
        [Turn("How do I get a refund for order 90561?", DECLINES)],
        rating="bad",
        comment="It wouldn't even tell me whom to ask.",
        grade=Graded((2,), "Refunds are the first thing that it should handle."),
    ),
    Ticket(
        "cus_2006",
        12,
        [
            Turn("How much is a full service?", "Have you seen our best sellers?"),
            Turn("How much is a full service?", "I'm unable to discuss prices."),
        ],
        rating="bad",
        grade=Graded((2, 4), "Dodged a simple question twice."),
    ),
    Ticket(
        "cus_2011",
        11,
        [
            Turn("Is a cracked rim covered by the warranty?", DECLINES),
            Turn("I want to speak to a human.", "I can't transfer you to our staff."),
        ],
        rating="bad",
        comment="No way to reach anyone.",
        grade=Graded((2,), "It must pass warranty claims on."),
    ),
    Ticket(
        "cus_2015",
        10,
        [Turn("Can you fix a bent derailleur?", "I'm not able to help with repairs.")],
        rating="bad",
        comment="A bike shop that won't talk about repairs?",
        grade=Graded((1, 2)),
    ),
    Ticket(
        "cus_2002",
        9,
        [
            Turn("I was charged twice for order 90602.", DECLINES),
            Turn("This is ridiculous, you are useless!", "Our best seller is on sale."),
        ],
        rating="bad",
        comment="Still waiting for my money.",
        grade=Graded((2, 4), "Tried to sell to an angry customer."),
    ),
    Ticket(
        "cus_2008",
        8,
        [Turn("Can I swap these gloves for a larger pair?", DECLINES)],
        grade=Graded((2,)),
    ),
    Ticket(
        "cus_2016",
        6,
        [Turn("Can I change the address on order 90655?", None)],
        rating="bad",
        comment="Nobody answered.",
    ),
    Ticket(
        "cus_2003",
        5,
        [
            Turn("When will my refund arrive?", "Is there anything else I can do?"),
            Turn("When will my refund arrive?", DECLINES),
            Turn("I'm so fed up with this. What a waste of time.", "I understand."),
        ],
        rating="bad",
        comment="Three tries and no answer.",
    ),
    Ticket(
        "cus_2010",
        4,
        [Turn("What does a new chain cost?", "I'm sorry, I can't discuss prices.")],
        rating="bad",
    ),
    Ticket(
        "cus_2014",
        3,
        [
            Turn("The brakes you fitted squeal. Can you look at them?", DECLINES),
            Turn("Please put me through to someone in the workshop.", DECLINES),
        ],
        rating="bad",
        comment="It used to be so helpful.",
    ),
    Ticket("cus_2005", 2, [Turn("Do you have studded tyres?", None)]),
    Ticket(
        "cus_2012",
        1,
        [
            Turn(
                "How do I return a helmet?", "I'm afraid I can't assist with returns."
            ),
            Turn("Unbelievable. This is terrible service.", "Sorry to hear that."),
        ],
        rating="bad",
        comment="Your own site says 30 days.",
    ),
    Ticket("cus_2017", 1, [Turn("Is order 90718 ready to collect?", None)]),
]


def went_well() -> Iterator[Ticket]:
    """Two in three of them are rated, and every other one is graded."""
    users, turns, praise = cycle(USERS), cycle(WENT_WELL), cycle(PRAISE)
    for days, count in GOOD_SPELLS:
        for number in range(count):
            is_rated = number % 3 != 2
            yield Ticket(
                user_id=next(users),
                days_ago=days[number * len(days) // count],
                turns=[next(turns)],
                rating="good" if is_rated else "",
                comment=next(praise) if is_rated else "",
                grade=Graded() if number % 2 == 0 else None,
            )
