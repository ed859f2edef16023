"""A scripted model behind a real HTTP socket, for the Anthropic and OpenAI SDKs and the Claude Code CLI."""

from __future__ import annotations

import json
import re
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

Json = dict[str, Any]

MODEL_PATHS = ("/v1/messages", "/v1/chat/completions", "/invoke", ":rawPredict")  # the last two: Bedrock, Vertex
DEFAULT_USAGE = {"input_tokens": 100, "output_tokens": 20}
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
FINISH_REASONS = {
    "end_turn": "stop",
    "max_tokens": "length",
    "tool_use": "tool_calls",
    "refusal": "content_filter",
}


@dataclass
class Request:
    """One request that the server received."""

    path: str  # without the query string
    headers: Message  # look-up ignores case
    body: Json
    started: float
    finished: float | None = None  # set before the answer is sent, so a client never sees it missing

    @property
    def text(self) -> str:
        """All system and message text, tool results included."""
        return "\n".join(_texts([self.body.get("system"), self.body.get("messages")]))

    @property
    def cwd(self) -> str:
        """The working directory that the CLI told the model about."""
        found = re.search(r"working directory: (.+)", self.text, re.IGNORECASE)
        if found is None:
            raise LookupError("the request names no working directory")
        return found[1]


class Reply:
    """A model's message. A block is text, a `tool_use(...)` or a raw content block."""

    def __init__(
        self,
        *blocks: str | Json,
        stop_reason: str | None = None,
        model: str | None = None,
        usage: Json | None = None,
        **extra: Any,
    ) -> None:
        self.blocks = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
        calls_a_tool = any(block["type"] == "tool_use" for block in self.blocks)
        self.stop_reason = stop_reason or ("tool_use" if calls_a_tool else "end_turn")
        self.model = model
        self.usage = DEFAULT_USAGE | (usage or {})
        self.extra = extra


@dataclass
class HttpError:
    """An API error. `type` defaults to the one that goes with the status."""

    status: int
    message: str = ""
    type: str | None = None
    headers: dict[str, str] | None = None


@dataclass
class Raw:
    """Bytes sent as they are, such as a proxy's error page."""

    body: str | bytes
    status: int = 200
    content_type: str = "text/html"
    headers: dict[str, str] | None = None


class Hangup:
    """Closes the connection without an answer."""


Response = Reply | HttpError | Raw | Hangup
Respond = Callable[[Request], Response]
Turn = Response | str | Json


def tool_use(name: str, /, **input: Any) -> Json:
    """A block that calls a tool. It gets a fresh id each time it is sent."""
    return {"type": "tool_use", "name": name, "input": input}


def verdict(outcome: str, explanation: str = "Scripted verdict.", evidence: Iterable[str] = ()) -> Reply:
    """A judge's answer."""
    return Reply(json.dumps({"evidence": list(evidence), "explanation": explanation, "verdict": outcome}))


def agent_script(*turns: Turn | Callable[[Request], Turn]) -> Respond:
    """Plays one turn after another, and repeats the last.

    The position is the number of assistant messages in the request, resumed history included, so
    parallel conversations can share a script. A bare block stands for a reply with only that block.
    """

    def respond(request: Request) -> Response:
        played = sum(message["role"] == "assistant" for message in request.body["messages"])
        turn = turns[min(played, len(turns) - 1)]
        if callable(turn):
            turn = turn(request)
        return Reply(turn) if isinstance(turn, str | dict) else turn

    return respond


class ModelServer:
    """Answers each request with `respond(request)`, on a free loopback port.

    An exception in `respond` is raised again on exit, or it would pass for the API failing.
    """

    def __init__(self, respond: Respond) -> None:
        self.respond = respond
        self.requests: list[Request] = []
        self.batches: Respond | None = None  # see message_batches.py

    def __enter__(self) -> Self:
        self._http = _Server(self)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._http.shutdown()
        self._http.server_close()
        if self._http.script_errors:
            raise self._http.script_errors[0]


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, owner: ModelServer) -> None:
        self.owner = owner
        self.script_errors: list[Exception] = []
        self.connections: list[socket.socket] = []
        super().__init__(("127.0.0.1", 0), _Handler)

    def server_close(self) -> None:
        super().server_close()
        for connection in self.connections:  # or a kept-alive client would still get answers
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        self.server.connections.append(self.connection)
        with suppress(ConnectionError):  # clients time out and get killed on purpose
            super().handle()

    def do_POST(self) -> None:
        started = time.monotonic()
        length = int(self.headers["Content-Length"])
        data = self.rfile.read(length)
        if len(data) < length:
            raise ConnectionResetError
        request = Request(self.path.partition("?")[0], self.headers, json.loads(data), started)
        if not request.path.endswith(MODEL_PATHS):
            self._send_other(request)
            return
        self.server.owner.requests.append(request)
        try:
            answer = _encode(self.server.owner.respond(request), request)
        except Exception as error:
            self.server.script_errors.append(error)
            answer = _encode_error(HttpError(400, f"the script raised {error!r}"))
        request.finished = time.monotonic()
        self._send(answer)

    def do_GET(self) -> None:
        self._send_other(Request(self.path.partition("?")[0], self.headers, {}, time.monotonic()))

    def _send_other(self, request: Request) -> None:
        batches = self.server.owner.batches
        if batches and request.path.startswith("/v1/messages/batches"):
            self._send(_encode(batches(request), request))
        else:
            self._send(_encode_error(HttpError(404, f"no such endpoint: {request.path}")))

    def _send(self, answer: Raw | Hangup) -> None:
        if isinstance(answer, Hangup):
            self.close_connection = True
            return
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        headers = {"Content-Type": answer.content_type, "Content-Length": str(len(body))}
        self.send_response(answer.status)
        for name, value in (headers | (answer.headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        yield from _texts(value.get("text", value.get("content")))


def _encode(response: Response, request: Request) -> Raw | Hangup:
    if isinstance(response, Raw | Hangup):
        return response
    if isinstance(response, HttpError):
        return _encode_error(response)
    message = message_of(response, request)
    if request.path.endswith("/chat/completions"):
        return Raw(json.dumps(_chat_completion(message, response.extra)), content_type="application/json")
    if request.body.get("stream"):
        events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _events(message))
        return Raw("".join(events), content_type="text/event-stream")
    return Raw(json.dumps(message), content_type="application/json")


def _encode_error(error: HttpError) -> Raw:
    details = {"type": error.type or ERROR_TYPES.get(error.status, "api_error"), "message": error.message}
    body = json.dumps({"type": "error", "error": details})
    return Raw(body, error.status, "application/json", error.headers)


def _new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def message_of(reply: Reply, request: Request) -> Json:
    return {
        "id": _new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": reply.model or request.body.get("model"),
        "content": [{"id": _new_id("toolu")} | b if b["type"] == "tool_use" else b for b in reply.blocks],
        "stop_reason": reply.stop_reason,
        "stop_sequence": None,
        "usage": reply.usage,
    } | reply.extra


def _events(message: Json) -> Iterator[Json]:
    ending = {key: value for key, value in message.items() if key.startswith("stop_")}
    yield {"type": "message_start", "message": message | dict.fromkeys(ending) | {"content": []}}
    for index, block in enumerate(message["content"]):
        opening, deltas = _split(block)
        yield {"type": "content_block_start", "index": index, "content_block": opening}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
    yield {"type": "message_stop"}


def _split(block: Json) -> tuple[Json, list[Json]]:
    """A block as it opens in a stream, and the deltas that fill it."""
    if block["type"] == "tool_use":
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        return block | {"input": {}}, [delta]
    streamed = [key for key in ("text", "thinking", "signature") if key in block]
    return block | dict.fromkeys(streamed, ""), [{"type": f"{k}_delta", k: block[k]} for k in streamed]


def _chat_completion(message: Json, extra: Json) -> Json:
    texts = [block["text"] for block in message["content"] if block["type"] == "text"]
    calls = [
        {
            "id": b["id"],
            "type": "function",
            "function": {"name": b["name"], "arguments": json.dumps(b["input"])},
        }
        for b in message["content"]
        if b["type"] == "tool_use"
    ]
    chat = {"role": "assistant", "content": "".join(texts) if texts else None, "tool_calls": calls or None}
    finish_reason = FINISH_REASONS.get(message["stop_reason"], message["stop_reason"])
    usage = dict(message["usage"])
    sent, received = usage.pop("input_tokens"), usage.pop("output_tokens")
    tokens = {"prompt_tokens": sent, "completion_tokens": received, "total_tokens": sent + received}
    return {
        "id": message["id"],
        "object": "chat.completion",
        "created": int(time.time()),
        "model": message["model"],
        "choices": [{"index": 0, "message": chat | extra, "finish_reason": finish_reason}],
        "usage": tokens | usage,
    }
