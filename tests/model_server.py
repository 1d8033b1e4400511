"""A scripted OpenAI-compatible server, for faults and protocol details.

It refuses any prompt that some real server would, and then fails its test.
"""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.prompt_rules import broken_rules, forgotten_reasoning

PIECE_LENGTH = 4
USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}


@dataclass
class Answer:
    text: str = "Fine."
    calls: list = field(default_factory=list)
    status: int = 200
    cut_short: bool = False
    delay: float = 0
    # The answer waits for this, after its first piece of text if it is streamed.
    gate: threading.Event | None = None
    headers: dict = field(default_factory=dict)
    # The whole body of an error, in place of one that holds `text`.
    error: object = None
    # More keys of the message, such as `reasoning_content`. Strings stream in pieces.
    message: dict = field(default_factory=dict)
    usage: dict | None = field(default_factory=USAGE.copy)
    logprobs: dict | None = None
    finish: str = ""
    # False for a server that sends one JSON body even when asked for a stream.
    can_stream: bool = True

    @property
    def finish_reason(self):
        if self.finish:
            return self.finish
        return "tool_calls" if self.calls else "stop"

    def pause(self):
        time.sleep(self.delay)
        if self.gate:
            self.gate.wait(60)


def calls(name, /, **arguments):
    """An answer that calls a tool."""
    function = {"name": name, "arguments": json.dumps(arguments)}
    return Answer("", [{"id": "call_1", "type": "function", "function": function}])


def pieces_of(value):
    """A value as a stream sends it: text in short pieces, and a list item by item."""
    if isinstance(value, list):
        return [[item] for item in value]
    if not isinstance(value, str):
        return [value]
    starts = range(0, len(value), PIECE_LENGTH)
    return [value[start : start + PIECE_LENGTH] for start in starts]


def letter_counts(text):
    """Stands in for an embedding."""
    return [text.lower().count(letter) + 0.1 for letter in "aeioustn"]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        self.server.keys.append(self.headers["Authorization"])
        self.send_json(200, {"data": [{"id": "scripted"}, {"id": "scripted-large"}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            if self.path.endswith("/embeddings"):
                self.embed(body["input"])
            else:
                self.chat(body)
        except (BrokenPipeError, ConnectionResetError):
            self.server.hang_ups += 1

    def embed(self, texts):
        """Has TEI's limit on a batch, vLLM's on a text, and Gemini's first row."""
        self.server.embedding_requests.append(texts)
        if self.server.embedding_wait:
            headers = {"Retry-After": str(self.server.embedding_wait)}
            self.send_json(429, {"message": "Too many requests."}, headers)
        elif len(texts) > self.server.most_inputs:
            self.send_json(413, {"message": "The batch is over the maximum size."})
        elif max(map(len, texts)) > self.server.longest_input:
            self.send_json(400, {"message": "The input is over the context length."})
        else:
            rows = [
                {"index": index, "embedding": letter_counts(text)}
                for index, text in enumerate(texts)
            ]
            del rows[0]["index"]
            self.send_json(200, {"data": rows})

    def chat(self, body):
        answer = self.server.next_answer(body, self.headers)
        if answer.status != 200 or answer.error:
            error = answer.error or {"error": {"message": answer.text}}
            self.send_json(answer.status, error, answer.headers)
        elif body.get("stream") and answer.can_stream:
            self.stream(answer, body.get("stream_options") or {})
        else:
            self.send_whole(answer)

    def send_whole(self, answer):
        answer.pause()
        message = {
            "role": "assistant",
            "content": answer.text or None,
            "tool_calls": answer.calls or None,
            **answer.message,
        }
        choice = {"index": 0, "message": message, "finish_reason": answer.finish_reason}
        choice["logprobs"] = answer.logprobs
        self.send_json(200, {"choices": [choice], "usage": answer.usage})

    def send_json(self, status, body, headers=None):
        encoded = json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    def stream(self, answer, options):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for key, value in answer.message.items():
            for piece in pieces_of(value):
                self.send_delta({key: piece})
        logprobs = answer.logprobs
        for piece in pieces_of(answer.text):
            self.send_delta({"content": piece}, logprobs=logprobs)
            logprobs = None
            answer.pause()
        if not answer.text:
            answer.pause()
        for index, call in enumerate(answer.calls):
            self.stream_call(index, call)
        if not answer.cut_short:
            self.send_delta({}, answer.finish_reason)
            if options.get("include_usage"):
                self.send_chunk({"choices": [], "usage": answer.usage})
            self.wfile.write(b"data: [DONE]\n\n")

    def stream_call(self, index, call):
        """Sends the arguments in two pieces, which the client must join."""
        kind = call["type"]
        key = "input" if kind == "custom" else "arguments"
        arguments = call[kind][key]
        first = {**call, "index": index, kind: call[kind] | {key: arguments[:3]}}
        second = {"index": index, kind: {key: arguments[3:]}}
        self.send_delta({"tool_calls": [first]})
        self.send_delta({"tool_calls": [second]})

    def send_delta(self, delta, finish_reason=None, logprobs=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        self.send_chunk({"choices": [choice | {"logprobs": logprobs}]})

    def send_chunk(self, chunk):
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())


class ModelServer(ThreadingHTTPServer):
    """Serves from when it is made until its `with` block ends."""

    request_queue_size = 512
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        # The next answers to requests for a reply, and to requests for facts.
        self.script = []
        self.extractions = []
        self.otherwise = Answer()
        # The answer to any request that has one of these settings, by its name.
        self.refuses = {}
        # The requests for a reply, and the key that came with each.
        self.requests = []
        self.keys = []
        # Every chat request, those for facts too.
        self.received = []
        # The rules that requests have broken, and the answers that called tools.
        self.complaints = []
        self.tool_answers = []
        self.hang_ups = 0
        # The texts of each request for embeddings, and the limits on one.
        self.embedding_requests = []
        self.most_inputs = 32
        self.longest_input = 2000
        # If set, each is refused with 429 and this Retry-After.
        self.embedding_wait = None
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        assert not self.complaints

    def will(self, *answers):
        """Adds answers, or plain texts, to the script."""
        for answer in answers:
            if isinstance(answer, str):
                answer = Answer(answer)
            self.script.append(answer)

    def next_answer(self, body, headers):
        self.received.append(body)
        broken = broken_rules(body["messages"], body["model"])
        broken += forgotten_reasoning(body["messages"], self.tool_answers)
        if broken:
            self.complaints += broken
            return Answer(" ".join(broken), status=400)
        answer = self.scripted_answer(body, headers)
        if answer.calls:
            self.tool_answers.append(answer.message | {"tool_calls": answer.calls})
        return answer

    def scripted_answer(self, body, headers):
        for setting, refusal in self.refuses.items():
            if setting in body:
                return refusal
        instructions = str(body["messages"][0]["content"])
        if instructions.startswith("Extract the lasting facts"):
            if self.extractions:
                return self.extractions.pop(0)
            return Answer('{"facts": []}')
        self.requests.append(body)
        self.keys.append(headers["Authorization"])
        if self.script:
            return self.script.pop(0)
        return self.otherwise

    @property
    def prompt(self):
        """The messages of the last request for a reply."""
        return self.requests[-1]["messages"]
