"""A stand-in for GitHub. It answers with only the fields that shiproom and its tests read."""

import json
import time
from base64 import urlsafe_b64decode

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.hashes import SHA256

from tests.support.forges.server import TOKEN, Failure, StandIn

APP = 7
SOME_TIME = "2026-01-01T00:00:00Z"


class GitHubStandIn(StandIn):
    kind, prefix, pull_ref = "github", "/api/v3", "refs/pull/{}/head"
    # The public key of the App that is installed, if one is.
    app_key = None

    def admits(self, route, authorization):
        if "installation" not in route:
            return super().admits(route, authorization)
        signed, _, signature = authorization.removeprefix("Bearer ").rpartition(".")
        try:
            self.app_key.verify(urlsafe_b64decode(signature + "=="), signed.encode(), PKCS1v15(), SHA256())
        except InvalidSignature:
            return False
        header, claims = (json.loads(urlsafe_b64decode(part + "==")) for part in signed.split("."))
        is_fresh = claims["iat"] <= time.time() < claims["exp"] <= time.time() + 600
        return header["alg"] == "RS256" and claims["iss"] == str(APP) and is_fresh

    def installation(self, owner, repo):
        """GET /repos/{owner}/{repo}/installation"""
        self.project(f"{owner}/{repo}")
        return {"id": 11}

    def organisation_installation(self, org):
        """GET /orgs/{org}/installation"""
        return {"id": 11}

    def installation_token(self, installation):
        """POST /app/installations/{installation_id}/access_tokens"""
        return {"token": TOKEN}

    def user(self):
        """GET /user"""
        return {"id": 1, "login": "lead"}

    def named_user(self, name):
        """GET /users/{username}"""
        return {"id": 2, "login": name}

    def repositories(self, org, **_):
        """GET /orgs/{org}/repos"""
        return [self.repository(*path.split("/")) for path in self.projects if path.startswith(f"{org}/")]

    def repository(self, owner, repo):
        """GET /repos/{owner}/{repo}"""
        found = self.project(f"{owner}/{repo}")
        urls = {"clone_url": f"{self.url}/{found.path}.git", "ssh_url": f"git@127.0.0.1:{found.path}.git"}
        return {"full_name": found.path, "private": found.private, "archived": found.archived, **urls}

    def branch(self, owner, repo, branch):
        """GET /repos/{owner}/{repo}/branches/{branch}"""
        tip = self.project(f"{owner}/{repo}").tip(branch)
        return {"commit": {"sha": tip}, "protection": {"required_status_checks": {"contexts": []}}}

    def pulls(self, owner, repo, state, base, **_):
        """GET /repos/{owner}/{repo}/pulls"""
        found = self.pulls_of(f"{owner}/{repo}")
        return [self._pull(found, p) for p in reversed(found.pulls) if (p.state, p.base) == (state, base)]

    def pull(self, owner, repo, number):
        """GET /repos/{owner}/{repo}/pulls/{pull_number}"""
        found = self.pulls_of(f"{owner}/{repo}")
        return self._pull(found, found.pull(number))

    def create_pull(self, owner, repo, head, base, title, body):
        """POST /repos/{owner}/{repo}/pulls"""
        made = self.pulls_of(f"{owner}/{repo}").open_pull(head, base, title, body)
        return self.pull(owner, repo, made.number)

    def edit_pull(self, owner, repo, number, **changes):
        """PATCH /repos/{owner}/{repo}/pulls/{pull_number}"""
        vars(self.project(f"{owner}/{repo}").pull(number)).update(changes)
        return self.pull(owner, repo, number)

    def create_status(self, owner, repo, sha, **status):
        """POST /repos/{owner}/{repo}/statuses/{sha}"""
        if len(status.get("description", "")) > 140:
            raise Failure(422, "Validation Failed")
        self.project(f"{owner}/{repo}").statuses.append((sha, status))
        return status

    def status(self, owner, repo, ref, **_):
        """GET /repos/{owner}/{repo}/commits/{ref}/status"""
        latest = {s["context"]: s for sha, s in self.project(f"{owner}/{repo}").statuses if sha == ref}
        return {"statuses": list(latest.values())}

    def check_runs(self, owner, repo, ref, **_):
        """GET /repos/{owner}/{repo}/commits/{ref}/check-runs"""
        return {"check_runs": [r for r in self.project(f"{owner}/{repo}").check_runs if r["head_sha"] == ref]}

    def create_ruleset(self, owner, repo, **ruleset):
        """POST /repos/{owner}/{repo}/rulesets"""
        self.require_admin()
        known = self.project(f"{owner}/{repo}").rulesets
        if any(each["name"] == ruleset["name"] for each in known):
            raise Failure(422, "Name must be unique")
        known.append(ruleset)
        return {"id": len(known), "name": ruleset["name"]}

    def rules(self, owner, repo, branch, **_):
        """GET /repos/{owner}/{repo}/rules/branches/{branch}"""
        return [
            rule
            for each in self.project(f"{owner}/{repo}").rulesets
            if f"refs/heads/{branch}" in each["conditions"]["ref_name"]["include"]
            for rule in each["rules"]
        ]

    def _pull(self, project, pull):
        return {
            "number": pull.number,
            "title": pull.title,
            "body": pull.body,
            "state": "open" if pull.state == "open" else "closed",
            "merged_at": SOME_TIME if pull.state == "merged" else None,
            "draft": pull.draft,
            "html_url": f"{self.url}/{project.path}/pull/{pull.number}",
            "user": {"login": "engineer"},
            "base": {"ref": pull.base, "repo": {"id": 1}},
            "head": {"ref": pull.branch, "sha": pull.head, "repo": {"id": 2 if pull.fork else 1}},
        }
