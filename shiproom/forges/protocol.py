"""What shiproom needs of a forge. GitLab's merge requests are pull requests here too."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

CHECK = "shiproom/crypto"
# GitHub refuses a longer description of a check.
LONGEST_DESCRIPTION = 140

CheckState = Literal["success", "failure", "pending"]
CiState = Literal["passed", "failed", "skipped", "running", "absent"]
# history: no force push or deletion. pushes: few may push directly. check: a merge needs `CHECK`.
# merges: no merge button. shows-merged: a ship closes its pull request as merged.
Rule = Literal["history", "pushes", "check", "merges", "shows-merged"]


@dataclass(frozen=True, slots=True)
class PullRequest:
    number: int
    state: Literal["open", "merged", "closed"]
    base: str
    # In the fork, if it comes from one.
    branch: str
    head: str
    # Where Git finds the head in the repository itself.
    ref: str
    author: str
    url: str
    is_fork: bool
    is_draft: bool


@dataclass(frozen=True, slots=True)
class CiResult:
    name: str
    state: CiState


@dataclass(frozen=True, slots=True)
class HostedRepository:
    path: str
    https_url: str
    ssh_url: str


class Forge(Protocol):
    """One repository on a forge. A call raises `Unavailable` only where waiting may help."""

    @property
    def rule_words(self) -> Mapping[Rule, str]:
        """The rules that this forge has, as an administrator would set them by hand."""

    def is_public(self) -> bool: ...

    def branch_tip(self, branch: str) -> str: ...

    def open_pulls(self, base: str) -> list[PullRequest]: ...

    def pull(self, number: int) -> PullRequest: ...

    def create_pull(self, branch: str, base: str, title: str, body: str) -> PullRequest: ...

    def edit_pull(self, number: int, title: str, body: str) -> None: ...

    def close_pull(self, number: int) -> None: ...

    def set_check(self, pull: PullRequest, state: CheckState, description: str, link: str) -> None: ...

    def required_ci(self, branch: str, commit: str) -> list[CiResult]:
        """What the checks that `branch` requires say of the commit. `CHECK` is never among them."""

    def rules_in_force(self, branch: str) -> dict[Rule, bool]:
        """A rule that the token may not read is left out."""

    def add_rules(self, branch: str, rules: Collection[Rule], pusher: str) -> None:
        """`pusher` is the account whose ships pass them; by default, the token's."""

    def members(self) -> list[HostedRepository]:
        """For a forge that was opened at an organisation: its repositories, but for the archived ones."""


def results_named(names: Iterable[str], reported: Collection[CiResult]) -> list[CiResult]:
    found: list[CiResult] = []
    for name in sorted(set(names) - {CHECK}):
        found += [each for each in reported if each.name == name] or [CiResult(name, "absent")]
    return found
