"""Scripts a model's extractions, and reads what it was shown."""

import json

from tests.model_server import Answer


def found(fact, quote, **fields):
    return {"fact": fact, "quote": quote, **fields}


def extracts(model, *facts):
    """Scripts the answer to the next request for facts."""
    model.extractions.append(Answer(json.dumps({"facts": facts})))


def extraction_requests(model):
    return [body for body in model.received if body not in model.requests]


def shown(model):
    """All the text of the last request for facts."""
    messages = extraction_requests(model)[-1]["messages"]
    return "\n".join(message["content"] for message in messages)


def reasons(answer):
    """Why pieces were passed over, in a chat with `debug`."""
    return [one["reason"] for one in answer["debug"]["lessons"] if one["reason"]]
