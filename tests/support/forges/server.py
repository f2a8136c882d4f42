"""What both stand-ins share: HTTP with paging, ETags and a rate limit, over real bare repositories."""

import json
import re
import threading
import traceback
from dataclasses import dataclass, field
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support.repos import git, make_bare

TOKEN = "only-for-this-stand-in-1"


class Failure(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


@dataclass
class Pull:
    number: int
    branch: str
    base: str
    title: str
    body: str
    head: str = ""
    state: str = "open"
    draft: bool = False
    # The bare repository of a fork.
    fork: Path | None = None


@dataclass
class Project:
    path: str
    bare: Path
    private: bool = True
    archived: bool = False
    pulls: list = field(default_factory=list)
    statuses: list = field(default_factory=list)
    check_runs: list = field(default_factory=list)
    rulesets: list = field(default_factory=list)
    protections: dict = field(default_factory=dict)
    pipelines_must_succeed: bool = False

    def tips(self):
        listing = git(self.bare, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in listing.splitlines())

    def tip(self, branch):
        if branch not in (tips := self.tips()):
            raise Failure(404, "Branch not found")
        return tips[branch]

    def pull(self, number):
        if int(number) > len(self.pulls):
            raise Failure(404, "Not Found")
        return self.pulls[int(number) - 1]

    def open_pull(self, branch, base, title="A change", body="", **more):
        if not more.get("fork") and branch not in self.tips():
            raise Failure(422, "There is no such branch")
        if any((p.branch, p.base, p.state) == (branch, base, "open") for p in self.pulls):
            raise Failure(422, "A pull request already exists")
        self.pulls.append(Pull(len(self.pulls) + 1, branch, base, title, body, **more))
        return self.pulls[-1]

    def follow_pushes(self, ref):
        """As the services do: a head that reaches its base is merged, and a deleted branch closes."""
        tips = self.tips()
        for pull in (pull for pull in self.pulls if pull.state == "open"):
            head = git(pull.fork, "rev-parse", pull.branch) if pull.fork else tips.get(pull.branch)
            if head and head != pull.head:
                git(
                    self.bare,
                    "fetch",
                    "-q",
                    str(pull.fork or self.bare),
                    f"+{head}:{ref.format(pull.number)}",
                )
                pull.head = head
            if not git(self.bare, "rev-list", "-1", f"{tips[pull.base]}..{pull.head}"):
                pull.state = "merged"
            elif not head:
                pull.state = "closed"


class StandIn:
    """A context manager. A subclass has methods whose docstring is their route, such as `GET /user`."""

    def __init__(self, folder, description=None):
        self.folder, self.description = folder, description
        self.projects = {}
        self.largest_page = 100
        # Each is a method, a route and the answer's status.
        self.calls = []
        # Answers to give first, each a status and its headers.
        self.faults = []
        self.is_admin = True
        self.mistakes = []
        self._lock = threading.RLock()
        self._routes = {
            tuple(method.__doc__.split()): method
            for method in vars(type(self)).values()
            if re.fullmatch(r"[A-Z]+ /\S+", getattr(method, "__doc__", None) or "")
        }
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.stand_in = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        assert not self.mistakes, "\n".join(self.mistakes)

    def add(self, path, files, **settings):
        self.projects[path] = Project(path, make_bare(self.folder / f"{path}.git", files), **settings)
        return self.projects[path]

    def git_settings(self):
        """A Git configuration file that leads this server's addresses to its bare repositories."""
        self.folder.mkdir(exist_ok=True)
        (self.folder / "gitconfig").write_text(f'[url "{self.folder}/"]\ninsteadOf = {self.url}/\n')
        return str(self.folder / "gitconfig")

    def project(self, path):
        if path not in self.projects:
            raise Failure(404, "Not Found")
        return self.projects[path]

    def pulls_of(self, path):
        # A test's own thread asks too, and two that move one ref at once make Git fail.
        with self._lock:
            self.project(path).follow_pushes(self.pull_ref)
        return self.project(path)

    def require_admin(self):
        if not self.is_admin:
            raise Failure(403, "Forbidden")

    def admits(self, route, authorization):
        return authorization == f"Bearer {TOKEN}"

    def answer(self, method, address, headers, body):
        with self._lock:
            route = ""
            try:
                route, values = self._match(method, urlsplit(address).path.removeprefix(self.prefix))
                result = self._answer(method, route, values, address, headers, body)
            except Failure as failure:
                result = failure.status, {}, {"message": failure.message}
            except Exception:
                self.mistakes.append(traceback.format_exc())
                result = 500, {}, {}
            self.calls.append((method, route, result[0]))
            return result

    def _match(self, method, path):
        for verb, route in self._routes:
            if verb == method and (found := re.fullmatch(re.sub(r"\{\w+\}", "([^/]+)", route), path)):
                return route, [unquote(value) for value in found.groups()]
        raise Failure(404, "Not Found")

    def _answer(self, method, route, values, address, headers, body):
        if self.faults:
            return *self.faults.pop(0), {"message": "Not now"}
        if not self.admits(route, headers.get("Authorization", "")):
            raise Failure(401, "Bad credentials")
        query, extra = dict(parse_qsl(urlsplit(address).query)), {}
        found = self._routes[method, route](self, *values, **query, **body)
        status = 201 if method == "POST" else 200
        if method == "GET":
            found, extra = self._page(found, address, query)
            extra["ETag"] = f'W/"{sha256(json.dumps(found).encode()).hexdigest()}"'
        if self.description:
            self.mistakes += self.description.mistakes(method, route, query, body, status, found)
        is_known = "ETag" in extra and headers.get("If-None-Match") == extra["ETag"]
        return (304, extra, None) if is_known else (status, extra, found)

    def _page(self, found, address, query):
        key = isinstance(found, dict) and next((k for k in ("statuses", "check_runs") if k in found), None)
        items = found[key] if key else found
        if not isinstance(items, list):
            return found, {}
        size, number = min(int(query.get("per_page", 20)), self.largest_page), int(query.get("page", 1))
        page = items[(number - 1) * size : number * size]
        following = f"{self.url}{urlsplit(address).path}?{urlencode({**query, 'page': number + 1})}"
        link = {"Link": f'<{following}>; rel="next"'} if items[number * size :] else {}
        return {**found, key: page} if key else page, link


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, headers, found = self.server.stand_in.answer(self.command, self.path, self.headers, body)
        content = b"" if found is None else json.dumps(found).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = serve

    def log_message(self, *_):
        pass
