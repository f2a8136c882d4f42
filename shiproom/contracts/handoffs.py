"""Builds the envelope for each hand-off."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from shiproom.contracts.messages import (
    ROUTES,
    ActionResult,
    ApprovalNote,
    Decision,
    Evidence,
    Handoff,
    Party,
    Payload,
    Task,
)
from shiproom.guard import mask


@dataclass(frozen=True)
class Handoffs:
    """One agent's hand-offs in one run. Receivers are agent keys; their role follows from the route."""

    run: str
    finding: str
    sender: Party
    at: datetime

    def task(self, receiver: str, goal: str, repo: str, commit: str, tools: tuple[str, ...]) -> Handoff:
        task = Task(goal=mask(goal), repo=repo, commit=commit, may_read=("*",), may_call=tools)
        return self._seal("task", receiver, task)

    def decision(
        self,
        receiver: str,
        action: Literal["propose", "request-changes"],
        commit: str,
        summary: str,
        evidence: Iterable[Evidence],
    ) -> Handoff:
        items = {item.id: item for item in evidence}
        decision = Decision(action=action, commit=commit, summary=mask(summary), evidence_ids=tuple(items))
        return self._seal(action, receiver, decision, items.values())

    def approval(
        self, receiver: str, proposal: Handoff, commit: str, evidence: Iterable[Evidence]
    ) -> Handoff:
        items = {item.id: item for item in evidence}
        approval = ApprovalNote(decision=proposal.digest, commit=commit, evidence_ids=tuple(items))
        return self._seal("approval", receiver, approval, items.values())

    def result(
        self,
        receiver: str,
        approval: Handoff,
        status: Literal["passed", "failed", "error"],
        commit: str | None = None,
        detail: str = "",
    ) -> Handoff:
        result = ActionResult(approval=approval.digest, status=status, commit=commit, detail=mask(detail))
        return self._seal("action-result", receiver, result)

    def _seal(self, says: str, receiver: str, payload: Payload, evidence: Iterable[Evidence] = ()) -> Handoff:
        return Handoff(
            schema_version=1,
            run=self.run,
            task=self.finding,
            sender=self.sender,
            receiver=Party(agent=receiver, role=ROUTES[says][1]),
            sent_at=self.at,
            payload=payload,
            evidence=tuple(evidence),
        )
