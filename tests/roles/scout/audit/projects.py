"""A small web service with accounts, and a scripted model for each stage of its audit."""

import re
from dataclasses import replace
from pathlib import Path

from shiproom.scanner import scan
from shiproom.testrun import TestRunner
from tests.support.modelserver import Call, turns
from tests.support.modelserver_jobs import brief_for, source_of

# The adapter is the one that the manual shows.
MANUAL = (Path(__file__).parents[4] / "docs/extending/audit-rules.md").read_text()
ADAPTER = re.search(r"```python\n(# audit-rules/projects/accounts_adapter.py.*?)```", MANUAL, re.DOTALL)[1]
OPEN_SERVICE = """import secrets
from http.server import BaseHTTPRequestHandler

SESSIONS, PROJECTS = {}, []


class Projects(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if self.path == "/sessions":
            SESSIONS[session := secrets.token_hex()] = body
            return self.reply(200, session)
        account = SESSIONS.get(self.headers["Session"])
        if account is None:
            return self.reply(401, "sign in")
        if self.path == "/projects":
            PROJECTS.append({"owner": account, "text": body})
            return self.reply(200, str(len(PROJECTS) - 1))
        project = PROJECTS[int(self.path.rpartition("/")[2])]
        if self.command == "PUT":
            project["text"] = body
        return self.reply(200, project["text"])

    def reply(self, status, text):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST = do_PUT = respond
"""
OWNER_CHECK = """        if project["owner"] != account:
            return self.reply(404, "no such project")
"""
REPAIRED_SERVICE = OPEN_SERVICE.replace("        if self.command", f"{OWNER_CHECK}        if self.command")
LOOKUP = {
    "path": "service.py",
    "line": 19,
    "snippet": 'project = PROJECTS[int(self.path.rpartition("/")[2])]',
}
CANDIDATE = {
    "status": "candidate",
    "title": "Any account can read and edit any project",
    "claim": "A project is loaded by its id alone.",
    "evidence": [LOOKUP],
    "checks": ["Read and edit a project as a second account."],
}
FACTS = Call("submit_facts", components=[{"text": "A service that keeps projects.", "paths": ["service.py"]}])
TRY_IT = Call("run_scenario", name="two-accounts")


def rule_of(request):
    return re.search(r"^Rule: (\S+)", request.prompt, re.MULTILINE)[1]


def selection(request, **changes):
    names = re.findall(r"^- (\S+): ", request.prompt.partition("Budget")[0], re.MULTILINE)
    passage = {"path": "service.py", "first_line": 8, "last_line": 22} | changes
    return Call("submit_selection", passages=[{"evidence": name, **passage} for name in names])


def candidates(*found):
    return Call("submit_candidates", candidates=list(found))


def verdict(status, **fields):
    return Call(
        "submit_verdict", **{"status": status, "reasoning": "As shown.", "evidence": [LOOKUP]} | fields
    )


def asks(question):
    return verdict("requires_evidence", question=question)


def by_result(request):
    return verdict("confirmed" if request.results[-1].startswith("Result: shown") else "rejected")


def script(**changes):
    """Each stage is a reply, or a function of the request."""
    stages = {
        "recon": FACTS,
        "context": lambda request: (
            selection(request)
            if rule_of(request) == "cross-account"
            else Call("not_applicable", reason="None.")
        ),
        "hunt": candidates(CANDIDATE),
        "validate": turns(TRY_IT, by_result),
    } | changes
    return lambda request: stage(request) if callable(stage := stages[request.job]) else stage


def scout_on(mirror, cache, provider="gemini", seconds=60, **settings):
    source = source_of(mirror, **settings)
    source = replace(source, tests=TestRunner(mirror, source.config, cache), scan=scan)
    return brief_for(source, "scout", provider, seconds, finding=None)
