"""The basic dialogues on a real open model. Needs the local-model extra."""

from benchmarks.harness import Client, fresh_hub, options

# What is said, what is asked in a new session, and what the answer must hold.
DIALOGUES = [
    ("My name is Alice", "What's my name?", "Alice"),
    ("My name is Bob", "What's my name?", "Bob"),
    ("My favorite color is blue", "What color do I like?", "blue"),
    (
        "Remember I work at Google and I'm building a React app",
        "What programming framework am I using?",
        "React",
    ),
    (
        "Remember I work at Google and I'm building a React app",
        "What have I told you about my work?",
        "Google",
    ),
    (
        "I'm planning a trip to Japan next month and I'm vegetarian",
        "What do you know about my dietary preferences?",
        "vegetarian",
    ),
    ("Remember this: my birthday is March 15th", "When is my birthday?", "March 15"),
    ("Remember I prefer dark mode", "What are my UI preferences?", "dark mode"),
]


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--model", help="default: that of serve --local-model")
    given = parser.parse_args()
    right = 0
    with fresh_hub(given.postgres, start=False) as hub:
        hub.arguments = ("--local-model",)
        if given.model:
            hub.arguments += (given.model,)
        hub.start()
        client = Client(hub.port, hub.new_key())
        client.send("PATCH", "agents/assistant", {"temperature": 0})
        for number, (said, asked, answer) in enumerate(DIALOGUES):
            client.post("chat", message=said, user_id=number, wait=True)
            reply = client.post("chat", message=asked, user_id=number)["reply"]
            verdict = "WRONG"
            if answer.lower() in reply.lower():
                verdict = "right"
                right += 1
            print(f"{verdict}  {asked}  {reply[:160]!r}", flush=True)
    print(f"{right} of {len(DIALOGUES)}")


if __name__ == "__main__":
    main()
