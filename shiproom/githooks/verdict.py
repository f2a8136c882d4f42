"""The judge's answer."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from shiproom.signing.history import History, Problem, Shipped
from shiproom.signing.records import LOCAL_CHAT

# With these the judge could not decide, which is not the same as finding a violation.
UNDECIDED = {"unanchored", "incomplete-history", "unreadable", "tests-not-run"}


@dataclass(frozen=True)
class Verdict:
    history: History
    problems: tuple[Problem, ...] = ()
    # The ref that was read.
    ref: str = ""
    notes: tuple[str, ...] = ()

    @classmethod
    def unreadable(cls, error: Exception) -> "Verdict":
        return cls(History(), (Problem("unreadable", "", str(error)),))

    @property
    def status(self) -> Literal["passed", "failed", "error"]:
        codes = {problem.code for problem in self.problems}
        return "failed" if codes - UNDECIDED else "error" if codes else "passed"

    def about(self, finding: str) -> "Verdict":
        """The whole history's verdict, listing one finding's records. It fails if no fix of it stands."""
        history = replace(
            self.history,
            ships=tuple(ship for ship in self.history.ships if ship.record.finding == finding),
            reverts=tuple(revert for revert in self.history.reverts if revert.record.finding == finding),
            risks=tuple(risk for risk in self.history.risks if risk.record.finding == finding),
        )
        if history.problem or not history.head or history.standing_ship(finding):
            return replace(self, history=history)
        absent = Problem("not-shipped", "", f"No fix of {finding} stands in this history.")
        return replace(self, history=history, problems=(*self.problems, absent))

    def to_json(self) -> dict[str, Any]:
        history, policy = self.history, self.history.policy
        return {
            "format": 1,
            "status": self.status,
            "problems": [asdict(problem) for problem in self.problems],
            "notes": list(self.notes),
            "pin": history.pin,
            "ref": self.ref,
            "head": history.head,
            "head_digest": history.head_digest,
            "mode": policy.mode if policy else None,
            "lead": policy.lead.name if policy else None,
            "chat": policy.chat if policy else None,
            "ships": len(history.ships),
            "unsigned_commits": history.unsigned,
            "shipped": [_ship_json(ship) for ship in history.ships],
            "reverts": [asdict(revert) for revert in history.reverts],
            "risks": [asdict(risk) for risk in history.risks],
            "delegations": [asdict(delegation) for delegation in history.delegations],
            "recoveries": [asdict(recovery) for recovery in history.recoveries],
            "policy_changes": [
                {"commit": c.commit, "version": c.record.version, "reason": c.record.reason}
                for c in history.policy_changes
            ],
        }


def _ship_json(ship: Shipped) -> dict[str, Any]:
    approval, order = ship.approval, ship.record.order
    return {
        "finding": approval.finding,
        "commit": ship.commit,
        "digest": ship.digest,
        "candidate": approval.candidate,
        "reviewer": approval.reviewer,
        **asdict(approval.review),
        "takeover": asdict(approval.takeover) if approval.takeover else None,
        "ordered_by": order.by.name,
        "deputy_of": order.deputy_of.name if order.deputy_of else None,
        "order_chat": order.chat,
        "order_post": order.post,
        "order_authenticated": order.chat != LOCAL_CHAT,
        "signed_ms": ship.record.link.signed_ms,
        "reverted_by": ship.reverted_by or None,
    }
