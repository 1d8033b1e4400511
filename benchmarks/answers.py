"""How often the built-in responder finds a fact that is asked for in other words.

Each user has the case's facts among a few others. Half of the questions have no answer.
"""

from pathlib import Path

from benchmarks.in_process import Api, chosen, fresh_api, report_share, scoring_options

CASES = Path(__file__).with_name("answer_cases.tsv")
NO_ANSWER = "-"
OTHER_FACTS = (
    "I prefer dark mode",
    "My favourite colour is teal",
    "Keep your answers short",
    "I'm planning a trip to Japan",
)


def cases() -> list[list[str]]:
    lines = CASES.read_text().splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


def reply_to(api: Api, user_id: str, question: str, facts: list[str]) -> str:
    for fact in facts:
        api.post("memories", content=fact, user_id=user_id)
    return str(api.post("chat", message=question, user_id=user_id)["reply"])


def main() -> None:
    given = scoring_options(__doc__).parse_args()
    answered = []
    declined = []
    with fresh_api(given) as api:
        for number, case in enumerate(chosen(cases(), given.only)):
            question, answer, near_miss = case
            facts = [near_miss, *OTHER_FACTS]
            if answer == NO_ANSWER:
                reply = reply_to(api, f"user{number}", question, facts)
                is_right = not any(fact in reply for fact in facts)
                declined.append(is_right)
            else:
                reply = reply_to(api, f"user{number}", question, [answer, *facts])
                is_right = answer in reply
                answered.append(is_right)
            if given.misses and not is_right:
                print(f"{question} [{answer}] {reply}")
    report_share("Answered with the right fact", sum(answered), len(answered))
    report_share("Quoted nothing, rightly", sum(declined), len(declined))


if __name__ == "__main__":
    main()
