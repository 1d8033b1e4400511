"""What each signal counts in a message's rank. docs/recall.md explains the signals."""

# In standard deviations of the user's own messages.
WEIGHTS = {
    "vector": 0.65,
    "around": 0.28,
    "feedback": 0.2,
    "keyword": 0.05,
    "nearby": 0.45,
    "complete": 0.8,
    "session": 0.23,
    "theme": 0.48,
    "answer": 0.3,
    "repeat": -0.07,
    "speaker": 2.1,
    "date": 3.5,
    "time": 0.4,
    "statement": 0.25,
    "names": 0.35,
    "novelty": 0.35,
    "name": 2.0,
    "exact": 100.0,
}
# The parts of a list are told in many sessions, and seldom in the question's words.
FOR_SEVERAL = {
    **dict.fromkeys(["keyword", "complete", "session", "theme", "answer"], 0.5),
    **dict.fromkeys(["statement", "names", "novelty"], 2.0),
}


def weights_for(*, asks_for_several: bool) -> dict[str, float]:
    if not asks_for_several:
        return WEIGHTS
    return {name: weight * FOR_SEVERAL.get(name, 1) for name, weight in WEIGHTS.items()}
