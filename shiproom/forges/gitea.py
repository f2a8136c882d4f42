"""Gitea."""

from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel

from shiproom.errors import Refused
from shiproom.forges.api import Rejected
from shiproom.forges.protocol import CHECK, CiResult, CiState, PullRequest, Rule, results_named
from shiproom.forges.wire import Account, Pull, Sha, SharedCalls, at

STATES: dict[str, CiState] = {"success": "passed", "pending": "running", "skipped": "skipped"}
RULE_WORDS: dict[Rule, str] = {
    "history": "Protect the branch, and disable force pushes.",
    "pushes": "Restrict pushes to an allowlist that has the account which pushes the ships.",
    "check": f"Enable the status check, with the pattern {CHECK}.",
    "merges": "Enable the merge allowlist, with nobody on it.",
    "shows-merged": "In the settings of pull requests, enable the autodetection of manual merges.",
}


class Repository(BaseModel):
    private: bool
    # Its owner is hidden from outsiders.
    internal: bool
    autodetect_manual_merge: bool


class Branch(BaseModel):
    tip: Sha = at("commit", "id")
    protected: bool
    enable_status_check: bool
    status_check_contexts: list[str] | None
    effective_branch_protection_name: str

    @property
    def patterns(self) -> list[str]:
        """An enabled check without patterns requires all that are reported."""
        return (self.status_check_contexts or ["*"]) if self.enable_status_check else []


class Protection(BaseModel):
    enable_push: bool
    enable_push_whitelist: bool
    push_whitelist_usernames: list[str] | None
    enable_force_push: bool = False
    enable_merge_whitelist: bool
    merge_whitelist_usernames: list[str] | None
    merge_whitelist_teams: list[str] | None


class Status(BaseModel):
    id: int
    context: str
    status: str


class Gitea(SharedCalls):
    page_size = "limit"
    rule_words: Mapping[Rule, str] = RULE_WORDS

    def is_public(self) -> bool:
        repository = self._api.get(Repository, self._repo)
        return not (repository.private or repository.internal)

    def branch_tip(self, branch: str) -> str:
        return self._branch(branch).tip

    def open_pulls(self, base: str) -> list[PullRequest]:
        listed = self._api.every(Pull, f"{self._repo}/pulls", state="open", **self._paged)
        return [pull.value() for pull in listed if pull.base_branch == base]

    def required_ci(self, branch: str, commit: str) -> list[CiResult]:
        statuses = self._api.every(Status, f"{self._repo}/statuses/{commit}", **self._paged)
        latest = {each.context: each.status for each in sorted(statuses, key=lambda each: each.id)}
        latest.pop(CHECK, None)
        names = [
            name
            for pattern in self._branch(branch).patterns
            for name in [name for name in latest if name == pattern or fnmatchcase(name, pattern)]
            or [pattern]
        ]
        return results_named(names, [CiResult(name, STATES.get(latest[name], "failed")) for name in latest])

    def rules_in_force(self, branch: str) -> dict[Rule, bool]:
        found = self._branch(branch)
        known: dict[Rule, bool] = {
            "check": CHECK in found.patterns,
            "shows-merged": self._api.get(Repository, self._repo).autodetect_manual_merge,
        }
        if not found.protected:
            return known | {"history": False, "pushes": False, "merges": False}
        if rule := self._protection(found):
            known["history"] = not rule.enable_force_push
            known["pushes"] = rule.enable_push_whitelist or not rule.enable_push
            mergers = rule.merge_whitelist_usernames or rule.merge_whitelist_teams
            known["merges"] = rule.enable_merge_whitelist and not mergers
        return known

    def add_rules(self, branch: str, rules: Collection[Rule], pusher: str) -> None:
        if "shows-merged" in rules:
            self._api.send("PATCH", self._repo, has_pull_requests=True, autodetect_manual_merge=True)
        if set(rules) - {"shows-merged"}:
            self._protect(branch, rules, pusher)

    def _protect(self, branch: str, rules: Collection[Rule], pusher: str) -> None:
        found, own = self._branch(branch), self._api.get(Account, "/user").login
        settings: dict[Rule, dict[str, Any]] = {
            "history": {"enable_force_push": False},
            "pushes": {
                "enable_push": True,
                "enable_push_whitelist": True,
                "push_whitelist_usernames": [pusher or own],
            },
            "check": {"enable_status_check": True, "status_check_contexts": [*found.patterns, CHECK]},
            "merges": {
                "enable_merge_whitelist": True,
                "merge_whitelist_usernames": [],
                "merge_whitelist_teams": [],
            },
        }
        body = {key: value for rule in rules for key, value in settings.get(rule, {}).items()}
        protections, name = f"{self._repo}/branch_protections", found.effective_branch_protection_name
        if not found.protected:
            self._api.send("POST", protections, rule_name=branch, **{"enable_push": True, **body})
        elif name in ("", branch):
            self._api.send("PATCH", f"{protections}/{quote(branch, safe='')}", **body)
        else:
            raise Refused("shared-rule", f"The rule {name} covers other branches too, so it was left alone.")

    def _branch(self, name: str) -> Branch:
        return self._api.get(Branch, f"{self._repo}/branches/{quote(name)}")

    def _protection(self, branch: Branch) -> Protection | None:
        """Only an administrator of the repository may read it."""
        name = quote(branch.effective_branch_protection_name, safe="")
        try:
            return self._api.get(Protection, f"{self._repo}/branch_protections/{name}") if name else None
        except Rejected as rejection:
            if rejection.status != 403:
                raise
            return None
