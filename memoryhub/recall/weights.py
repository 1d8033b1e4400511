"""What each signal counts in a message's rank. docs/recall.md explains the signals."""

# In standard deviations of the user's own messages.
WEIGHTS = {
    "vector": 0.7,
    "around": 0.4,
    "feedback": 0.3,
    "keyword": 0.05,
    "nearby": 0.45,
    "complete": 0.8,
    "session": 0.23,
    "theme": 0.48,
    "answer": 0.35,
    "repeat": -0.1,
    "speaker": 2.1,
    "date": 3.5,
    "time": 0.35,
    "statement": 0.2,
    "names": 0.3,
    "novelty": 0.4,
    "name": 2.0,
    "exact": 100.0,
}
# The parts of a list are told in many sessions, and seldom in the question's words.
FOR_SEVERAL = {
    **dict.fromkeys(["keyword", "complete", "session", "theme", "answer"], 0.3),
    **dict.fromkeys(["statement", "names", "novelty"], 2.0),
}


def weights_for(*, asks_for_several: bool) -> dict[str, float]:
    if not asks_for_several:
        return WEIGHTS
    return {name: weight * FOR_SEVERAL.get(name, 1) for name, weight in WEIGHTS.items()}
