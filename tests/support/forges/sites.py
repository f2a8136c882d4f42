"""A repository on a forge, real or stand-in, as its people use it. It shares no code with the adapters."""

import os
import secrets
from contextlib import contextmanager
from urllib.parse import quote, urlsplit

import requests

from tests.support.forges.description import github_description, gitlab_description
from tests.support.forges.github import GitHubStandIn
from tests.support.forges.gitlab import GitLabStandIn
from tests.support.forges.server import TOKEN
from tests.support.people import eventually
from tests.support.repos import git, write_files


def stand_in(kind, folder):
    if kind == "github":
        return GitHubStandIn(folder, github_description())
    return GitLabStandIn(folder, gitlab_description())


class Site:
    """`url` is the one that shiproom is given, and `remote` the one that people push to."""

    def __init__(self, kind, url, token, folder, remote="", ca_file=None):
        self.kind, self.url, self.token, self.ca_file = kind, url, token, ca_file
        parts = urlsplit(url)
        self.host, self.path = parts.netloc.rpartition("@")[2], parts.path.strip("/").removesuffix(".git")
        self.home = f"{parts.scheme}://{self.host}"
        version = {"gitea": "v1", "github": "v3", "gitlab": "v4"}[kind]
        self.api = "https://api.github.com" if self.host == "github.com" else f"{self.home}/api/{version}"
        self.repo = f"/projects/{quote(self.path, safe='')}" if kind == "gitlab" else f"/repos/{self.path}"
        folder.mkdir(parents=True)
        self.clone, self.token_file = folder / "clone", folder / "token"
        self.token_file.write_text(token)
        trust = ["-c", f"http.sslCAInfo={ca_file}", "-c", "http.proxy="] if ca_file else []
        remote = remote or f"{parts.scheme}://oauth2:{token}@{self.host}/{self.path}.git"
        git(folder, "clone", *trust, str(remote), "clone")

    def request(self, method, path, **body):
        with requests.Session() as session:
            session.trust_env = not self.host.startswith("127.0.0.1:")
            return session.request(
                method,
                self.api + self.repo + path,
                json=body or None,
                headers={"Authorization": f"Bearer {self.token}"},
                verify=str(self.ca_file or "") or True,
                timeout=60,
            )

    def call(self, method, path, **body):
        response = self.request(method, path, **body)
        assert response.ok, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def push(self, branch, files, start="main", author="engineer"):
        """Commit the files on top of the branch `start`, and push that as `branch`."""
        git(self.clone, "fetch", "origin")
        commit = self.commit(branch, files, f"origin/{start}", author)
        git(self.clone, "push", "--force", "origin", branch)
        return commit

    def commit(self, branch, files, start="origin/main", author="engineer"):
        git(self.clone, "checkout", "--no-track", "-B", branch, start)
        write_files(self.clone, files)
        git(self.clone, "add", "--all")
        git(self.clone, "commit", "--allow-empty", "-m", f"Work on {branch}", author=author)
        return git(self.clone, "rev-parse", "HEAD")

    def branches(self):
        listing = git(self.clone, "ls-remote", "--heads", "origin").splitlines()
        return {ref.removeprefix("refs/heads/"): commit for commit, ref in map(str.split, listing)}

    def text(self, number):
        found = self.call("GET", f"/{'merge_requests' if self.kind == 'gitlab' else 'pulls'}/{number}")
        return found["title"], found["description" if self.kind == "gitlab" else "body"]

    def report(self, commit, name, state):
        """As a CI system does."""
        if self.kind == "gitlab":
            self.call("POST", f"/statuses/{commit}", name=name, state=state.replace("failure", "failed"))
        else:
            self.call("POST", f"/statuses/{commit}", context=name, state=state)

    def check(self, commit):
        """The state, the description and the link of shiproom's check."""
        if self.kind == "gitlab":
            listed = self.call("GET", f"/repository/commits/{commit}/statuses?per_page=100")
        else:
            listed = self.call("GET", f"/commits/{commit}/status")["statuses"] or []
        for each in listed:
            if each.get("context", each.get("name")) == "shiproom/crypto":
                state = each.get("state", each.get("status")).replace("failed", "failure")
                return state, each["description"], each.get("target_url") or ""
        return None

    def require(self, branch, name):
        """GitLab requires every job of a pipeline, and has no list of names."""
        if self.kind == "gitea":
            rule = {"enable_push": True, "enable_status_check": True, "status_check_contexts": [name]}
            self.call("POST", "/branch_protections", rule_name=branch, **rule)
        elif self.kind == "github":
            checks = {
                "required_status_checks": [{"context": name}],
                "strict_required_status_checks_policy": False,
            }
            self.call(
                "POST",
                "/rulesets",
                name=f"CI of {branch}",
                enforcement="active",
                conditions={"ref_name": {"include": [f"refs/heads/{branch}"], "exclude": []}},
                rules=[{"type": "required_status_checks", "parameters": checks}],
            )


def real_site(kind, folder):
    """A scratch repository that tests may fill with branches, if the user has named one."""
    url, token = (os.environ.get(f"SHIPROOM_TEST_{kind.upper()}_{name}") for name in ("URL", "TOKEN"))
    return Site(kind, url, token, folder) if url and token else None


def gitea_site(gitea, folder, files):
    """A new private repository of a new organisation."""
    owner = f"team-{secrets.token_hex(3)}"
    assert gitea.call("POST", "/orgs", username=owner).ok
    assert gitea.call("POST", f"/orgs/{owner}/repos", name="pay", private=True, default_branch="main").ok
    scopes = ["write:repository", "read:user", "read:organization"]
    token = gitea.call("POST", "/users/lead/tokens", name=owner, scopes=scopes).json()["sha1"]
    url = f"https://lead:{token}@127.0.0.1:{gitea.https}/{owner}/pay.git"
    site = Site("gitea", url, token, folder, ca_file=gitea.folder / "tls" / "ca.pem")
    write_files(site.clone, files)
    git(site.clone, "add", "--all")
    git(site.clone, "commit", "-m", "Start the project")
    git(site.clone, "push", "origin", "HEAD:refs/heads/main")
    # Gitea learns of a first push a moment later.
    eventually(lambda: not site.call("GET", "")["empty"])
    return site


@contextmanager
def stand_in_site(kind, folder, files, **settings):
    """The site also has the stand-in as `server`, and its repository there as `project`."""
    with stand_in(kind, folder / "forge") as server:
        project = server.add("team/pay", files, **settings)
        site = Site(kind, f"{server.url}/team/pay.git", TOKEN, folder / "person", remote=project.bare)
        site.server, site.project = server, project
        yield site
