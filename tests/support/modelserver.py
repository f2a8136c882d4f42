"""A loopback server that speaks each provider's wire format, and says what a script tells it to.

with ModelServer(turns(Call("read_file", path="a.py"), Call("submit_answer", answer="Yes."))) as server:
    run_something(env=server.env)
"""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit

import certifi

from tests.support.modelserver_wires import WIRES

KEY = "loopback-model-key-0001"
JOBS = {
    "submit_plan": "plan",
    "submit_fix": "fix",
    "submit_review": "review",
    "submit_answer": "answer",
    "submit_facts": "recon",
    "submit_selection": "context",
    "submit_candidates": "hunt",
    "submit_verdict": "validate",
}


class Call:
    def __init__(self, tool, /, **arguments):
        self.tool, self.arguments = tool, arguments


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Fail:
    """timeout, hang-up, garbled, empty, cut-off, blocked, rate-limit, quota, overloaded, auth, not-found.

    On Gemini's wire, `other` is a reply that ends for no given reason.
    """

    kind: str
    # The delay that a rate limit asks for, in seconds.
    delay: float = 0.01
    # What a cut-off or blocked reply still holds.
    calls: tuple = ()
    # The words of an error.
    message: str = f"Scripted failure for the key {KEY}."


@dataclass(frozen=True)
class Request:
    wire: str
    model: str
    raw: str
    headers: dict
    system: str
    # The opening prompt, then any reminders.
    said: list
    results: list
    tools: list
    turn: int
    path: str = ""

    @property
    def prompt(self):
        return self.said[0]

    @property
    def job(self):
        return next(job for tool, job in JOBS.items() if tool in self.tools)

    @property
    def finding(self):
        match = re.search(r"^Finding (\S+):", self.prompt, re.MULTILINE)
        return match[1] if match else ""


def turns(*replies):
    """One reply for each turn of a conversation. A reply may be a function of the request."""
    return lambda request: _resolved(replies[request.turn], request)


def in_order(*replies):
    """One reply for each request, failed ones included. The last one repeats."""
    left = list(replies)
    return lambda request: _resolved(left.pop(0) if len(left) > 1 else left[0], request)


def _resolved(reply, request):
    return reply(request) if callable(reply) else reply


def first_added_line(request):
    path, line = "", 0
    for row in request.prompt.partition("\ndiff --git ")[2].split("\n"):
        if row.startswith("+++ b/"):
            path = row.removeprefix("+++ b/").rstrip("\t")
        elif hunk := re.match(r"@@ \S+ \+(\d+)", row):
            line = int(hunk[1])
        elif row.startswith("+") and row[1:].strip():
            return {"path": path, "line": line, "snippet": row[1:], "note": "This line is new."}
        elif row.startswith(("+", " ")):
            line += 1
    raise AssertionError("the diff adds no line")


def approve(request, coverage=(), summary="I found no reason to refuse."):
    evidence = [first_added_line(request)]
    return Call(
        "submit_review", verdict="approve", summary=summary, evidence=evidence, coverage=list(coverage)
    )


def request_changes(request, objection):
    return Call(
        "submit_review",
        verdict="request-changes",
        summary="This needs another round.",
        objections=[objection],
        evidence=[first_added_line(request)],
    )


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        owner, path = self.server.owner, urlsplit(self.path).path
        wire = next(wire for ending, wire in WIRES.items() if path.endswith(ending))
        raw = self.rfile.read(int(self.headers["Content-Length"])).decode()
        body = json.loads(raw)
        model = body.get("model") or path.rpartition("/")[2].partition(":")[0]
        try:
            request = Request(wire.name, model, raw, dict(self.headers), **wire.read(body), path=path)
            owner.requests.append(request)
            reply = owner.script(request)
        except Exception as error:
            owner.errors.append(error)
            return self.send(*wire.error("not-found", f"the script failed: {error!r}", 0))
        return self.play(wire, request, reply, owner.answers_as or model)

    def play(self, wire, request, reply, model):
        kind = reply.kind if isinstance(reply, Fail) else ""
        if kind == "timeout":
            self.server.owner.closing.wait()
        elif kind == "garbled":
            self.send(200, '{"candidates": [{"cont', {})
        elif kind in ("", "empty", "cut-off", "blocked", "other"):
            wanted = reply.calls if kind else reply if isinstance(reply, list) else [reply]
            calls = [
                (f"call_{request.turn}_{number}", call.tool, call.arguments)
                for number, call in enumerate(wanted)
                if isinstance(call, Call)
            ]
            self.send(200, wire.reply(model, calls, reply.text if isinstance(reply, Say) else "", kind), {})
        elif kind != "hang-up":
            self.send(*wire.error(kind, reply.message, reply.delay))

    def send(self, status, body, headers):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(content),
                **headers,
            }.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


class ModelServer:
    """A mistake in the script is raised when the server closes."""

    def __init__(self, script=None, answers_as=""):
        self.script, self.answers_as = script, answers_as
        self.requests, self.errors = [], []
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    @property
    def env(self):
        return {
            "GOOGLE_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GOOGLE_VERTEX_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.url,
            "OPENAI_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "SHIPROOM_CODEX_BASE_URL": "",
            "SSL_CERT_FILE": self._roots.name,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def __enter__(self):
        # Each client loads every root certificate, which is most of a short job's time. One will do.
        self._roots = NamedTemporaryFile("w")
        self._roots.write("".join(certifi.contents().partition("-----END CERTIFICATE-----\n")[:2]))
        self._roots.flush()
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        self._roots.close()
        if self.errors:
            raise self.errors[0]
