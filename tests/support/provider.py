"""A scripted model provider on loopback, speaking OpenAI's chat completions: streamed or plain.

    with Provider(lambda request: {"match": "tax" in request.prompt}) as provider:
        ...  # use provider.url as the base URL, and provider.key as the key
    assert len(provider.requests) == 1

A script is a function of the request, or a list that is played in order and whose last entry repeats. An
answer is a `Reply`, a text, or any other JSON value, which becomes the text.
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    text: str = ""
    tools: list = field(default_factory=list)  # (name, arguments) pairs
    reasoning: str = ""
    finish_reason: str | None = None  # "length" for an answer that was cut off
    prompt_tokens: int = 1000  # cached ones included
    cached_tokens: int = 200
    completion_tokens: int = 50
    cost: float | None = None  # billed, as OpenRouter reports it
    model: str | None = None  # by default the one that was asked for
    status: int = 200  # any other gives an error whose message is `text`
    headers: dict = field(default_factory=dict)
    delay: float = 0
    hang: bool = False  # say nothing until the provider is closed
    drop: bool = False  # close the connection without an answer


def _text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


@dataclass
class Request:
    path: str
    headers: dict  # names in lower case
    body: dict
    number: int  # from 0, in order of arrival

    def _of(self, role):
        return [_text(message) for message in self.body["messages"] if message["role"] == role]

    @property
    def model(self):
        return self.body.get("model")

    @property
    def text(self):
        """Everything that the model is shown."""
        return "\n".join(map(_text, self.body["messages"]))

    @property
    def prompt(self):
        """The last message of the user."""
        return self._of("user")[-1]

    @property
    def tool_results(self):
        return self._of("tool")

    @property
    def turn(self):
        """How many times the model has already spoken in this conversation."""
        return len(self._of("assistant"))

    @property
    def tool_names(self):
        return sorted(tool["function"]["name"] for tool in self.body.get("tools", []))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        provider = self.server.provider
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = provider._record(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        reply = provider._answer(request)
        provider._closed.wait(None if reply.hang else reply.delay)
        if reply.hang or reply.drop:
            self.close_connection = True
            return
        kind, content = _encode(request, reply)
        self.send_response(reply.status)
        for name, value in {"Content-Type": kind, "Content-Length": len(content), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)


def _encode(request, reply):
    if reply.status != 200:
        error = {"message": reply.text or f"Scripted error {reply.status}", "code": reply.status}
        return "application/json", json.dumps({"error": error}).encode()
    message = {"role": "assistant", "content": reply.text or (None if reply.tools else "")}
    if reply.reasoning:
        message["reasoning"] = reply.reasoning
    if reply.tools:
        message["tool_calls"] = [
            {
                "index": index,
                "id": f"call_{request.number}_{index}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for index, (name, arguments) in enumerate(reply.tools)
        ]
    finish = reply.finish_reason or ("tool_calls" if reply.tools else "stop")
    usage = {
        "prompt_tokens": reply.prompt_tokens,
        "completion_tokens": reply.completion_tokens,
        "total_tokens": reply.prompt_tokens + reply.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
    }
    if reply.cost is not None:
        usage |= {"cost": reply.cost, "is_byok": False}
    head = {"id": f"gen-{request.number}", "created": 0, "model": reply.model or request.model}
    if not request.body.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": finish}
        whole = head | {"object": "chat.completion", "choices": [choice], "usage": usage}
        return "application/json", json.dumps(whole).encode()
    chunks = [
        {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        {"choices": [], "usage": usage},
    ]
    events = [json.dumps(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    return "text/event-stream", "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]).encode()


class _Server(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients that are ended on purpose hang up in the middle of an answer."""


class Provider:
    """`key=None` accepts any key. `tls` is an `ssl.SSLContext`. `script` may be replaced while it runs."""

    def __init__(self, script, *, key="scripted-key-0123456789", host="127.0.0.1", port=0, tls=None):
        self.script, self.key = script, key
        self.requests = []
        self._errors = []
        self._arrived = threading.Condition()
        self._closed = threading.Event()
        self._server = _Server((host, port), _Handler)
        self._server.provider = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://{host}:{self.port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()
        if self._errors:
            raise self._errors[0]

    def wait_for(self, wanted, timeout=120):
        """Block until a request for which `wanted(request)` holds has arrived."""
        with self._arrived:
            assert self._arrived.wait_for(lambda: any(map(wanted, self.requests)), timeout), "no such request"

    def _record(self, path, headers, body):
        with self._arrived:
            self.requests.append(Request(path, headers, body, len(self.requests)))
            self._arrived.notify_all()
            return self.requests[-1]

    def _answer(self, request):
        if not request.path.partition("?")[0].endswith("/chat/completions"):
            return Reply("No such route", status=404)
        if self.key and request.headers.get("authorization") != f"Bearer {self.key}":
            return Reply("Incorrect API key", status=401)
        try:
            script = self.script
            answer = script(request) if callable(script) else script[min(request.number, len(script) - 1)]
        except Exception as error:  # A broken script fails the test when the provider is closed.
            self._errors.append(error)
            return Reply(f"The script failed: {error!r}", status=400)
        if isinstance(answer, Reply):
            return answer
        return Reply(answer if isinstance(answer, str) else json.dumps(answer))
