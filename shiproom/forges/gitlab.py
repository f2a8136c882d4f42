"""GitLab, hosted or self-managed."""

from collections.abc import Collection, Mapping
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel

from shiproom.forges.api import PAGE_SIZE, Api, Rejected
from shiproom.forges.protocol import (
    CHECK,
    LONGEST_DESCRIPTION,
    CheckState,
    CiResult,
    CiState,
    HostedRepository,
    PullRequest,
    Rule,
)
from shiproom.forges.wire import Sha, WebUrl, at

NOBODY, DEVELOPER, MAINTAINER = 0, 30, 40
# A job in any other state, a manual one too, has yet to finish.
STATES: dict[str, CiState] = {
    "success": "passed",
    "failed": "failed",
    "canceled": "failed",
    "skipped": "skipped",
}
RULE_WORDS: dict[Rule, str] = {
    "history": "Protect the branch, and do not allow force pushes.",
    "pushes": "Allow only Maintainers to push, or only the account that pushes the ships.",
    "check": "Under merge checks, turn on “Pipelines must succeed”.",
    "merges": "Allow no one to merge into the branch.",
}


class Project(BaseModel):
    visibility: str
    only_allow_merge_if_pipeline_succeeds: bool | None = None


class Listed(BaseModel):
    path_with_namespace: str
    http_url_to_repo: str
    ssh_url_to_repo: str


class Branch(BaseModel):
    tip: Sha = at("commit", "id")
    protected: bool


class MergeRequest(BaseModel):
    iid: int
    state: Literal["opened", "locked", "merged", "closed"]
    target_branch: str
    source_branch: str
    # None until GitLab has prepared a new one.
    sha: Sha | None
    author: str = at("author", "username", default="ghost")
    web_url: WebUrl
    source_project_id: int | None
    target_project_id: int
    draft: bool

    def value(self) -> PullRequest:
        return PullRequest(
            self.iid,
            "merged" if self.state == "merged" else "closed" if self.state == "closed" else "open",
            self.target_branch,
            self.source_branch,
            self.sha or "",
            f"refs/merge-requests/{self.iid}/head",
            self.author,
            self.web_url,
            is_fork=self.source_project_id != self.target_project_id,
            is_draft=self.draft,
        )


class Status(BaseModel):
    id: int
    name: str
    status: str
    allow_failure: bool


class Access(BaseModel):
    access_level: int | None
    user_id: int | None = None
    deploy_key_id: int | None = None


class Protection(BaseModel):
    allow_force_push: bool
    push_access_levels: list[Access]
    merge_access_levels: list[Access]


class GitLab:
    rule_words: Mapping[Rule, str] = RULE_WORDS

    def __init__(self, api: Api, path: str) -> None:
        self._api, self._id = api, quote(path, safe="")
        self._project = f"/projects/{self._id}"
        self._requests = f"{self._project}/merge_requests"

    def is_public(self) -> bool:
        return self._api.get(Project, self._project).visibility == "public"

    def branch_tip(self, branch: str) -> str:
        return self._branch(branch).tip

    def open_pulls(self, base: str) -> list[PullRequest]:
        listed = self._api.every(
            MergeRequest, self._requests, state="opened", target_branch=base, per_page=PAGE_SIZE
        )
        return [each.value() for each in listed]

    def pull(self, number: int) -> PullRequest:
        return self._api.get(MergeRequest, f"{self._requests}/{number}").value()

    def create_pull(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        return self._api.create(
            MergeRequest,
            self._requests,
            source_branch=branch,
            target_branch=base,
            title=title,
            description=body,
        ).value()

    def edit_pull(self, number: int, title: str, body: str) -> None:
        self._api.send("PUT", f"{self._requests}/{number}", title=title, description=body)

    def close_pull(self, number: int) -> None:
        self._api.send("PUT", f"{self._requests}/{number}", state_event="close")

    def set_check(self, pull: PullRequest, state: CheckState, description: str, link: str) -> None:
        """A pending status would hold up the team's pipeline, and cannot be set twice, so it fails too."""
        body = {"name": CHECK, "description": description[:LONGEST_DESCRIPTION]}
        body |= {"state": "success" if state == "success" else "failed"}
        body |= {"target_url": link} if link else {}
        # No branch of this project holds a fork's commit.
        body |= {"ref": pull.ref} if pull.is_fork else {}
        self._api.send("POST", f"{self._project}/statuses/{pull.head}", **body)

    def required_ci(self, branch: str, commit: str) -> list[CiResult]:
        """Every job that may not fail. The pipeline's own status would include our check."""
        path = f"{self._project}/repository/commits/{commit}/statuses"
        statuses = sorted(self._api.every(Status, path, per_page=PAGE_SIZE), key=lambda each: each.id)
        jobs = {each.name: each for each in statuses if each.name != CHECK}.values()
        required = [CiResult(j.name, STATES.get(j.status, "running")) for j in jobs if not j.allow_failure]
        return required or [CiResult("pipeline", "absent")]

    def rules_in_force(self, branch: str) -> dict[Rule, bool]:
        project = self._api.get(Project, self._project)
        known: dict[Rule, bool] = {"check": bool(project.only_allow_merge_if_pipeline_succeeds)}
        if not self._branch(branch).protected:
            return known | {"history": False, "pushes": False, "merges": False}
        if rule := self._protection(branch):
            roles = [a.access_level for a in rule.push_access_levels if not (a.user_id or a.deploy_key_id)]
            known["history"] = not rule.allow_force_push
            known["pushes"] = DEVELOPER not in roles
            known["merges"] = all(each.access_level == NOBODY for each in rule.merge_access_levels)
        return known

    def add_rules(self, branch: str, rules: Collection[Rule], pusher: str) -> None:
        """Only the paid tiers can name an account, or change who may push and merge in a rule that exists."""
        if "check" in rules:
            self._api.send("PUT", self._project, only_allow_merge_if_pipeline_succeeds=True)
        protections = f"{self._project}/protected_branches"
        if not self._branch(branch).protected:
            merging = NOBODY if "merges" in rules else DEVELOPER
            self._api.send(
                "POST", protections, name=branch, push_access_level=MAINTAINER, merge_access_level=merging
            )
        elif "history" in rules:
            self._api.send("PATCH", f"{protections}/{quote(branch, safe='')}", allow_force_push=False)

    def members(self) -> list[HostedRepository]:
        only = {"include_subgroups": "true", "with_shared": "false", "archived": "false"}
        listed = self._api.every(Listed, f"/groups/{self._id}/projects", per_page=PAGE_SIZE, **only)
        return [
            HostedRepository(p.path_with_namespace, p.http_url_to_repo, p.ssh_url_to_repo) for p in listed
        ]

    def _branch(self, name: str) -> Branch:
        return self._api.get(Branch, f"{self._project}/repository/branches/{quote(name, safe='')}")

    def _protection(self, branch: str) -> Protection | None:
        """None if the token may not read it, or if a wildcard protects the branch."""
        try:
            return self._api.get(Protection, f"{self._project}/protected_branches/{quote(branch, safe='')}")
        except Rejected as rejection:
            if rejection.status not in (403, 404):
                raise
            return None
