"""The state of a pull request's check, and the message that describes it. No I/O."""

from shiproom.forges.protocol import CheckState, PullRequest
from shiproom.state.findings import Finding
from shiproom.state.memos import Examined
from shiproom.verify.records import RISK_FILE, Mode
from shiproom.workflow.lifecycle import UNFINISHED


def decide_check(
    pull: PullRequest, examined: Examined, item: Finding | None, mode: Mode, may_describe: bool
) -> tuple[CheckState, str]:
    """Only a change that the gate would let in passes. An approval opens no merge button."""
    is_under_way = item is not None and item.state in UNFINISHED
    if item and is_under_way and item.branch == pull.branch and not pull.is_fork:
        return "pending", "check-ours"
    if not (examined.total or examined.guarded or mode == "strict"):
        return "success", "check-passed"
    if not may_describe:
        return "failure", "check-public"
    if repr(RISK_FILE) in examined.guarded:
        return "failure", "check-risks"
    if item:
        return "failure", "check-item" if is_under_way else "check-closed"
    if examined.total:
        return "failure", "check-fork" if pull.is_fork else "check-draft"
    return "failure", "check-submit"
