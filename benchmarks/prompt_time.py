"""The time to build a prompt for a user with 5,000 memories, against one with 500."""

import random
from functools import partial

from benchmarks.filling import PLACES, THINGS
from benchmarks.harness import Client, fresh_hub, medians, options

SIZES = (500, 5000)
ROUNDS = 100
FACTS = (
    "I prefer the {0} from {1}, model {2}",
    "I bought a {0} in {1} for {2} euros",
    "My friend in {1} has {0} number {2}",
    "I can't use a {0} heavier than {2} grams in {1}",
    "The {0} for {1} has order number {2}",
)
QUESTIONS = (
    "What should I look for in a {0} from {1}?",
    "How much was the {0} that I bought in {1}?",
)


def fill(client: Client, size: int) -> None:
    chance = random.Random(0)
    for number in range(size):
        fact = FACTS[number % len(FACTS)]
        content = fact.format(chance.choice(THINGS), chance.choice(PLACES), number)
        client.post("memories", user_id=f"with{size}", content=content)


def main() -> None:
    given = options(__doc__).parse_args()
    chance = random.Random(1)
    with fresh_hub(given.postgres) as hub:
        client = Client(hub.port, hub.new_key())
        for size in SIZES:
            fill(client, size)

        def ask(size: int) -> partial[object]:
            question = chance.choice(QUESTIONS)
            query = question.format(chance.choice(THINGS), chance.choice(PLACES))
            return partial(client.post, "context", user_id=f"with{size}", query=query)

        def add_and_ask(size: int) -> None:
            content = f"I like {THINGS[0]} number {chance.randrange(10**6)}"
            client.post("memories", user_id=f"with{size}", content=content)
            ask(size)()

        first = medians([{str(size): ask(size) for size in SIZES}])
        measures = {
            "the first prompt after a start": first,
            "a prompt": medians(
                {str(size): ask(size) for size in SIZES} for _ in range(ROUNDS)
            ),
            "a new fact, and a prompt": medians(
                {str(size): partial(add_and_ask, size) for size in SIZES}
                for _ in range(ROUNDS // 4)
            ),
        }
    for name, times in measures.items():
        small, large = times.values()
        print(f"{name:31} {small:6.1f} ms, {large:6.1f} ms, ratio {large / small:.2f}")


if __name__ == "__main__":
    main()
