"""GitHub, hosted or on a company's own server."""

from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel

from shiproom.forges.api import Api
from shiproom.forges.protocol import CHECK, CiResult, CiState, PullRequest, Rule, results_named
from shiproom.forges.wire import Account, Pull, Sha, SharedCalls, at

STATES: dict[str | None, CiState] = {
    "success": "passed",
    "pending": "running",
    None: "running",
    "skipped": "skipped",
    "neutral": "skipped",
}
_BYPASS = "Only the account or deploy key that pushes the ships may bypass it."
RULE_WORDS: dict[Rule, str] = {
    "history": "Add a ruleset that blocks force pushes and deletion, with no bypass.",
    "pushes": f"Add a ruleset that requires a pull request. {_BYPASS}",
    "check": f"Add a ruleset that requires the status check {CHECK}. {_BYPASS}",
    "merges": f"Add a ruleset that restricts updates. {_BYPASS}",
}
NO_REVIEWS = {
    "dismiss_stale_reviews_on_push": False,
    "require_code_owner_review": False,
    "require_last_push_approval": False,
    "required_approving_review_count": 0,
    "required_review_thread_resolution": False,
}


class Repository(BaseModel):
    private: bool


class Branch(BaseModel):
    tip: Sha = at("commit", "sha")
    # Those of the branch protection that came before rulesets.
    required: list[str] = at("protection", "required_status_checks", "contexts", default=[])


class Required(BaseModel):
    context: str


class BranchRule(BaseModel):
    type: str
    required: list[Required] = at("parameters", "required_status_checks", default=[])


class Status(BaseModel):
    context: str
    state: str


class CheckRun(BaseModel):
    name: str
    conclusion: str | None


class GitHub(SharedCalls):
    rule_words: Mapping[Rule, str] = RULE_WORDS

    def __init__(self, api: Api, path: str, app: int | None = None) -> None:
        super().__init__(api, path)
        self._app = app

    def is_public(self) -> bool:
        return not self._api.get(Repository, self._repo).private

    def branch_tip(self, branch: str) -> str:
        return self._branch(branch).tip

    def open_pulls(self, base: str) -> list[PullRequest]:
        listed = self._api.every(Pull, f"{self._repo}/pulls", state="open", base=base, **self._paged)
        return [pull.value() for pull in listed]

    def required_ci(self, branch: str, commit: str) -> list[CiResult]:
        of_commit = f"{self._repo}/commits/{commit}"
        statuses = self._api.every(Status, f"{of_commit}/status", "statuses", **self._paged)
        runs = self._api.every(CheckRun, f"{of_commit}/check-runs", "check_runs", **self._paged)
        reported = [
            *(CiResult(each.context, STATES.get(each.state, "failed")) for each in statuses),
            *(CiResult(each.name, STATES.get(each.conclusion, "failed")) for each in runs),
        ]
        return results_named(self._required(branch, self._rules(branch)), reported)

    def rules_in_force(self, branch: str) -> dict[Rule, bool]:
        rules = self._rules(branch)
        types = {rule.type for rule in rules}
        return {
            "history": {"non_fast_forward", "deletion"} <= types,
            "pushes": bool({"pull_request", "update"} & types),
            "check": CHECK in self._required(branch, rules),
            "merges": "update" in types,
        }

    def add_rules(self, branch: str, rules: Collection[Rule], pusher: str) -> None:
        """Each is a ruleset of its own. Rulesets add up, so none of the team's is touched."""
        # Where an App posts the check, nobody else's status of that name counts.
        check = {"context": CHECK} | ({"integration_id": self._app} if self._app else {})
        required = {"required_status_checks": [check], "strict_required_status_checks_policy": False}
        contents: dict[Rule, list[dict[str, Any]]] = {
            "history": [{"type": "non_fast_forward"}, {"type": "deletion"}],
            "pushes": [{"type": "pull_request", "parameters": NO_REVIEWS}],
            "check": [{"type": "required_status_checks", "parameters": required}],
            "merges": [{"type": "update"}],
        }
        bypass = self._bypass(pusher)
        for rule in rules:
            self._api.send(
                "POST",
                f"{self._repo}/rulesets",
                name=f"shiproom {rule} ({branch})",
                target="branch",
                enforcement="active",
                conditions={"ref_name": {"include": [f"refs/heads/{branch}"], "exclude": []}},
                bypass_actors=[] if rule == "history" else [bypass],
                rules=contents[rule],
            )

    def _bypass(self, pusher: str) -> dict[str, Any]:
        """Git does not sign in as our App, so with one the ships come by a deploy key."""
        if self._app and not pusher:
            return {"actor_type": "DeployKey", "actor_id": None, "bypass_mode": "always"}
        account = self._api.get(Account, f"/users/{quote(pusher, safe='')}" if pusher else "/user")
        return {"actor_type": "User", "actor_id": account.id, "bypass_mode": "always"}

    def _branch(self, name: str) -> Branch:
        return self._api.get(Branch, f"{self._repo}/branches/{quote(name, safe='')}")

    def _rules(self, branch: str) -> list[BranchRule]:
        path = f"{self._repo}/rules/branches/{quote(branch, safe='')}"
        return self._api.every(BranchRule, path, **self._paged)

    def _required(self, branch: str, rules: list[BranchRule]) -> list[str]:
        return [*self._branch(branch).required, *(check.context for rule in rules for check in rule.required)]
