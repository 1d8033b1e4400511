"""What memory adds to a chat turn, at 1, 10 and 50 clients.

Each client is a user with a past, and chats without a pause: once with an agent that
has memory, and once with one that has none. Both ask a scripted model.
"""

import json
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice
from typing import Any

from benchmarks import locomo
from benchmarks.harness import (
    Client,
    fresh_hub,
    has_embedded_everything,
    milliseconds,
    options,
)
from scripts.services import wait_for

CLIENTS = (1, 10, 50)
PAST_MESSAGES = 60
TURNS_PER_SESSION = 10
AGENTS = {"without memory": "forgetful", "with memory": "assistant"}
REPLY = "That sounds good. Tell me more about it, and I will see what I can do for you."


class Model(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    seconds = 0.0

    def log_message(self, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(self.seconds)
        message = {"role": "assistant", "content": REPLY}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        answer = json.dumps({"choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


class ModelServer(ThreadingHTTPServer):
    request_queue_size = max(CLIENTS)


@dataclass
class User:
    id: str
    past: list[dict[str, Any]]
    # What they go on to say, in the order of their conversation.
    lines: list[str]


def users_from(conversations: list[locomo.Conversation], count: int) -> list[User]:
    """Each starts at another place of a conversation, as its first speaker."""
    users = []
    for number, conversation in enumerate(islice(cycle(conversations), count)):
        messages = [message for session in conversation.sessions for message in session]
        start = number * len(messages) // count
        messages = messages[start:] + messages[:start]
        later = messages[PAST_MESSAGES:]
        lines = [message["content"] for message in later if message["role"] == "user"]
        users.append(User(f"user{number}", messages[:PAST_MESSAGES], lines))
    return users


def chat(server: Client, agent: str, turns: int, user: User) -> list[float]:
    """The milliseconds of each of one client's turns."""
    client = Client(server.port, server.key)
    times = []
    for number, line in enumerate(islice(cycle(user.lines), turns)):
        turn = {
            "message": line,
            "agent": agent,
            "user_id": user.id,
            "session_id": f"{user.id}-{agent}-{number // TURNS_PER_SESSION}",
        }
        times.append(milliseconds(partial(client.post, "chat", **turn)))
    return times


def measure(server: Client, agent: str, users: list[User], turns: int) -> list[float]:
    """The median, the 99th percentile, and the turns a second."""
    each_chats = partial(chat, server, agent, turns // len(users))
    started = time.perf_counter()
    with ThreadPoolExecutor(len(users)) as pool:
        times = [one for each in pool.map(each_chats, users) for one in each]
    # A rate that leaves work behind could not be kept up.
    wait_for(partial(has_embedded_everything, server), "vectors", 600)
    rate = len(times) / (time.perf_counter() - started)
    slowest = statistics.quantiles(times, n=100, method="inclusive")[-1]
    return [statistics.median(times), slowest, rate]


def prepare(server: Client, users: list[User]) -> None:
    server.send("PATCH", "agents/assistant", {"extractor": "builtin"})
    server.post("agents", name="forgetful", memory=False)
    for user in users:
        path = f"sessions/{user.id}-past/messages"
        server.post(path, messages=user.past, user_id=user.id, wait=True)
    for agent in AGENTS.values():
        answer = server.post("chat", message="Hello?", agent=agent, user_id="warm-up")
        if answer["reply"] != REPLY:
            raise RuntimeError(f"The model wasn't used: {answer}")


def report(clients: int, name: str, figures: list[float]) -> None:
    columns = "".join(f"{figure:12.1f}" for figure in figures)
    print(f"{clients:7} {name:15}{columns}", flush=True)


def main() -> None:
    parser = options(__doc__, "locomo.json")
    parser.add_argument("--turns", type=int, default=500, help="for each line")
    parser.add_argument("--clients", type=int, nargs="+", default=CLIENTS)
    parser.add_argument(
        "--model-seconds", type=float, default=0, help="what the model takes to answer"
    )
    given = parser.parse_args()
    Model.seconds = given.model_seconds
    everyone = users_from(locomo.load(given.data), sum(given.clients))
    with ModelServer(("127.0.0.1", 0), Model) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{model.server_port}"
        with fresh_hub(
            given.postgres, MEMORYHUB_MODEL="scripted", OPENAI_BASE_URL=address
        ) as hub:
            server = Client(hub.port, hub.new_key())
            prepare(server, everyone)
            print(f"clients {'':15}{'median, ms':>12}{'99th, ms':>12}{'turns/s':>12}")
            unused = iter(everyone)
            for count in given.clients:
                users = list(islice(unused, count))
                for name, agent in AGENTS.items():
                    report(count, name, measure(server, agent, users, given.turns))
        model.shutdown()


if __name__ == "__main__":
    main()
