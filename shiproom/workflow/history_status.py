"""What each repository's signed history says, as the verifier behind `judge` reads it."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal

from shiproom.config import Config, Workspace
from shiproom.errors import ShiproomError
from shiproom.githooks.judge import judge_repository
from shiproom.githooks.lookalikes import standing_in
from shiproom.githooks.verdict import Verdict
from shiproom.repo import Mirror, public_url
from shiproom.signing.hook_probe import server_refs
from shiproom.state.findings import FINDING_ID
from shiproom.verify.history import History
from shiproom.verify.objects import Git
from shiproom.verify.records import one_line
from shiproom.workflow.gate_state import NO_GATE, GateState, read_gate
from shiproom.workflow.repo_cache import bare_folder

REFRESH_SECONDS = 60
Trust = Literal["verified", "failed", "undecided", "unreachable", "ungated", "checking", "removed"]
TRUST_OF: dict[str, Trust] = {"passed": "verified", "failed": "failed", "error": "undecided"}


@dataclass(frozen=True)
class HistoryStatus:
    trust: Trust
    detail: str = ""
    # Empty unless all of it verified: a commit that bypassed the gate may have undone any earlier ship.
    history: History = field(default_factory=History)
    gate: GateState = NO_GATE

    @property
    def caveat(self) -> str:
        doubted = self.trust in ("failed", "undecided", "unreachable")
        return (
            f"{f'Its history is not verified. {self.detail}' if doubted else ''} {self.gate.caveat}".strip()
        )

    @classmethod
    def of(cls, verdict: Verdict, branch: str) -> "HistoryStatus":
        if verdict.problems:
            problem = verdict.problems[0]
            where = f"Commit {problem.commit[:12]}: " if problem.commit else ""
            return cls(TRUST_OF[verdict.status], where + one_line(problem.message))
        if verdict.history.ref != f"refs/heads/{branch}":
            return cls("failed", f"The gate guards {verdict.history.ref}, but the workspace names {branch}.")
        named = [ship.record.finding for ship in verdict.history.ships]
        named += [risk.record.finding for risk in verdict.history.risks]
        if not all(re.fullmatch(FINDING_ID, name) for name in named):
            return cls("undecided", "A signed record names something that is not a finding's id.")
        return cls("verified", history=verdict.history)


UNGATED = HistoryStatus("ungated", "No gate is installed, so nothing here is signed.")
CHECKING = HistoryStatus("checking", "Its history has not been checked yet.")
REMOVED = HistoryStatus("removed", "The workspace no longer has this repository.")


def mirror_of(workspace: Workspace, config: Config, name: str) -> Mirror:
    return Mirror(workspace.mirror_dir(name), config.repos[name].url, config.limits.git_seconds)


def head_of(mirror: Mirror, branch: str) -> str:
    head = mirror.head(branch)
    if head is None:
        raise ShiproomError(f"{public_url(mirror.url)} has no branch {branch}.")
    return head


def read_history(
    workspace: Workspace, config: Config, name: str, last: HistoryStatus = CHECKING
) -> HistoryStatus:
    """The repository itself is asked every time. `last` spares the replay while the head stands still."""
    if not config.repos[name].pin:
        return UNGATED
    reading, gate = _replay(workspace, config, name, last), read_gate(workspace, config, name)
    return reading if reading.gate == gate else replace(reading, gate=gate)


def _replay(workspace: Workspace, config: Config, name: str, last: HistoryStatus) -> HistoryStatus:
    repo = config.repos[name]
    mirror = mirror_of(workspace, config, name)
    # Only a first fetch is large, and one silent server must not hold up the others for long.
    if mirror.path.exists():
        mirror.seconds = min(mirror.seconds, REFRESH_SECONDS)
    try:
        source = _up_to_date(mirror)
        head = head_of(source, repo.branch)
        # A mirror holds no tags, and a tag can pass for the branch.
        refs = server_refs(repo.url) if source is mirror else Git(source.path).refs()
    except (ShiproomError, OSError) as error:
        return HistoryStatus("unreachable", str(error))
    known, protected = last.history, f"refs/heads/{repo.branch}"
    suspect = standing_in(refs, protected, head) or any(ref.startswith("refs/replace/") for ref in refs)
    if (known.head, known.pin, known.ref) == (head, repo.pin, protected) and not suspect:
        return last
    try:
        verdict = judge_repository(source.path, repo.pin, branch=repo.branch, server_refs=refs)
        return HistoryStatus.of(verdict, repo.branch)
    except (ShiproomError, OSError) as error:
        return HistoryStatus("undecided", str(error))


def _up_to_date(mirror: Mirror) -> Mirror:
    """A bare repository on this machine is read where it is."""
    if local := bare_folder(mirror.url):
        return Mirror(local, mirror.url, mirror.seconds)
    mirror.fetch()
    return mirror
