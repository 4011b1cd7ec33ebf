"""An OpenAI-compatible provider on loopback, which answers and fails as a test tells it to.

with Provider(refuse(429), say("hello")) as provider:  # one behaviour a call; the last one repeats
    simengine.run(..., model="any", base_url=provider.url)
"""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "prompt_tokens_details": {"cached_tokens": 30}, "cost": 0.25}
HEAD = {"id": "reply-1", "created": 1, "model": "test-model"}


class Provider:
    """A behaviour is a function of a `Call`. `calls` keeps every one that came."""

    def __init__(self, *behaviours):
        self.behaviours, self.calls = list(behaviours), []
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Call)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


class Call(BaseHTTPRequestHandler):
    """One request: `path`, `headers` and `body`, and the means to answer it."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.provider = provider = self.server.provider
        self.body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        behaviour = provider.behaviours[min(len(provider.calls), len(provider.behaviours) - 1)]
        provider.calls.append(self)
        with suppress(ConnectionError):
            behaviour(self)

    def log_message(self, *_):
        """Keeps requests out of a test's output."""

    def begin(self, status=200, content_type="text/event-stream", headers=None):
        self.send_response(status)
        for name, value in {"content-type": content_type, "transfer-encoding": "chunked", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()

    def write(self, text):
        """No text ends the response."""
        self.wfile.write(b"%x\r\n%s\r\n" % (len(text.encode()), text.encode()))

    def send_json(self, body, status=200, headers=None):
        self.begin(status, "application/json", headers)
        self.write(json.dumps(body))
        self.write("")

    def chunk(self, **fields):
        self.write(f"data: {json.dumps({**HEAD, 'object': 'chat.completion.chunk', **fields}, ensure_ascii=False)}\n\n")

    def delta(self, finish_reason=None, **delta):
        self.chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}], usage=None)

    def conclude(self, reason="stop", usage=USAGE):
        self.delta(reason)
        if usage and self.body.get("stream_options", {}).get("include_usage"):
            self.chunk(choices=[], usage=usage)
        self.write("data: [DONE]\n\n")
        self.write("")

    def pause(self, seconds=None):
        """Real seconds; with none, until the provider is closed."""
        self.provider.closing.wait(seconds)


def say(reply="hello", usage=USAGE, delay=0):
    """`reply` is text, or a function from the request to text or to an assistant message."""

    def behave(call):
        said = reply(call.body) if callable(reply) else reply
        message = {"role": "assistant", "content": said} if isinstance(said, str) else said
        reason = "tool_calls" if message.get("tool_calls") else "stop"
        call.pause(delay)
        if not call.body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": reason}
            call.send_json({**HEAD, "object": "chat.completion", "choices": [choice], "usage": usage})
            return
        call.begin()
        call.delta(**{name: value for name, value in message.items() if name not in ("content", "tool_calls")})
        for piece in _halves(message.get("content") or ""):
            call.delta(content=piece)
        for index, tool in enumerate(message.get("tool_calls") or ()):
            first, second = _halves(tool["function"]["arguments"])
            call.delta(tool_calls=[{**tool, "index": index, "function": tool["function"] | {"arguments": first}}])
            call.delta(tool_calls=[{"index": index, "function": {"arguments": second}}])
        call.conclude(reason, usage)

    return behave


def refuse(status, message="not now", retry_after=0, **fields):
    headers = {} if retry_after is None else {"retry-after": str(retry_after)}
    return lambda call: call.send_json({"error": {"code": status, "message": message, **fields}}, status, headers)


def gemini_error(status, message, **fields):
    """An error inside a list, with no Retry-After."""
    return lambda call: call.send_json([{"error": {"code": status, "message": message, **fields}}], status)


def finish(reason, usage=USAGE, **message):
    """A completion with just these fields in its message. With none, the message is null."""

    def behave(call):
        choice = {"index": 0, "delta" if call.body.get("stream") else "message": message or None}
        if not call.body.get("stream"):
            call.send_json({**HEAD, "choices": [choice | {"finish_reason": reason}], "usage": usage})
            return
        call.begin()
        call.chunk(choices=[choice | {"finish_reason": reason}], usage=usage)
        call.write("data: [DONE]\n\n")
        call.write("")

    return behave


def stream(*deltas):
    def behave(call):
        call.begin()
        for delta in deltas:
            call.delta(**delta)
        call.conclude()

    return behave


def in_parts(reply):
    """As `say` with a function, but the content is a list of parts that begins with a thought."""

    def behave(call):
        said = reply(call.body)
        message = {"role": "assistant", "content": said} if isinstance(said, str) else said
        parts = [{"type": "text", "text": half} for half in _halves(message.get("content") or "")]
        finish("stop", **message | {"content": [{"type": "thinking", "thinking": "{Hm.}"}, *parts]})(call)

    return behave


def signing(reply):
    """As Gemini 3 through OpenRouter: a tool call comes with `reasoning_details`, which must come back with it."""

    def details(message):
        first = message["tool_calls"][0]["id"]
        return [{"type": "reasoning.encrypted", "index": 0, "id": first, "data": f"signed {first}"}]

    def signed(request):
        message = reply(request)
        return message | {"reasoning_details": details(message)} if message.get("tool_calls") else message

    def behave(call):
        calling = [each for each in call.body["messages"] if each.get("tool_calls")]
        if any(each.get("reasoning_details") != details(each) for each in calling):
            cause = {"raw": "a function call lacks its thought_signature"}
            refuse(400, "Provider returned error", metadata=cause)(call)
        else:
            say(signed)(call)

    return behave


def cut(call):
    """The connection closes in the middle of the reply."""
    _begin_reply(call)
    call.close_connection = True


def stall(call):
    """The reply begins, and then only keeps its connection alive."""
    _begin_reply(call)
    while not call.provider.closing.wait(0.05):
        call.write(": still working\n\n" if call.body.get("stream") else " ")


def break_down(code=502, message="the model went away"):
    """An error inside a response whose status is 200."""

    def behave(call):
        error = {"code": code, "message": message}
        if not call.body.get("stream"):
            call.send_json({"error": error})
            return
        _begin_reply(call)
        call.chunk(error=error, choices=[{"index": 0, "delta": {"content": ""}, "finish_reason": "error"}])
        call.write("")

    return behave


def _begin_reply(call):
    if call.body.get("stream"):
        call.begin(headers={"retry-after": "0"})
        call.delta(role="assistant", content="hel")
    else:
        call.begin(content_type="application/json", headers={"retry-after": "0"})
        call.write('{"choices": [')


def _halves(text):
    return (text[: len(text) // 2], text[len(text) // 2 :]) if text else ()
