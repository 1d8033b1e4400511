"""A scripted OpenAI-compatible server, for faults and protocol details."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    text: str = "Fine."
    calls: list = field(default_factory=list)
    status: int = 200
    cut_short: bool = False
    delay: float = 0
    # The answer waits for this, after its first piece of text if it is streamed.
    gate: threading.Event | None = None


def calls(name, /, **arguments):
    return Answer(
        "",
        [
            {
                "id": "call_1",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
        ],
    )


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            self.answer(body)
        except (BrokenPipeError, ConnectionResetError):
            self.server.hang_ups += 1

    def answer(self, body):
        if self.path.endswith("/embeddings"):
            vectors = [
                [text.lower().count(letter) + 0.1 for letter in "aeioustn"]
                for text in body["input"]
            ]
            return self.send_json(
                200,
                {"data": [{"index": i, "embedding": v} for i, v in enumerate(vectors)]},
            )
        answer = self.server.next_answer(body, self.headers)
        if answer.status != 200:
            return self.send_json(answer.status, {"error": {"message": answer.text}})
        finish = "tool_calls" if answer.calls else "stop"
        if body.get("stream"):
            return self.stream(answer, finish)
        self.pause(answer)
        message = {
            "role": "assistant",
            "content": answer.text or None,
            "tool_calls": answer.calls or None,
        }
        usage = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
        return self.send_json(
            200,
            {
                "choices": [{"index": 0, "message": message, "finish_reason": finish}],
                "usage": usage,
            },
        )

    def pause(self, answer):
        time.sleep(answer.delay)
        if answer.gate:
            answer.gate.wait(60)

    def send_json(self, status, body):
        encoded = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    def stream(self, answer, finish):
        def send(delta, finish_reason=None):
            chunk = {
                "choices": [
                    {"index": 0, "delta": delta, "finish_reason": finish_reason}
                ]
            }
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for start in range(0, len(answer.text), 4):
            send({"content": answer.text[start : start + 4]})
            self.pause(answer)
        if not answer.text:
            self.pause(answer)
        for index, call in enumerate(answer.calls):
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            send(
                {
                    "tool_calls": [
                        {
                            "index": index,
                            "id": call["id"],
                            "function": {"name": name, "arguments": arguments[:3]},
                        }
                    ]
                }
            )
            send(
                {
                    "tool_calls": [
                        {"index": index, "function": {"arguments": arguments[3:]}}
                    ]
                }
            )
        if not answer.cut_short:
            send({}, finish)
            self.wfile.write(b"data: [DONE]\n\n")


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 512
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.extractions, self.requests, self.keys = [], [], [], []
        # Every chat request, those for extraction too.
        self.received = []
        self.otherwise = Answer()
        self.hang_ups = 0
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def will(self, *answers):
        self.script += [
            Answer(answer) if isinstance(answer, str) else answer for answer in answers
        ]

    def next_answer(self, body, headers):
        self.received.append(body)
        if str(body["messages"][0]["content"]).startswith("Extract the lasting facts"):
            return (
                self.extractions.pop(0) if self.extractions else Answer('{"facts": []}')
            )
        self.requests.append(body)
        self.keys.append(headers["Authorization"])
        return self.script.pop(0) if self.script else self.otherwise

    @property
    def prompt(self):
        return self.requests[-1]["messages"]
