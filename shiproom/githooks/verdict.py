"""The judge's answer."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal

from shiproom.verify.commits import RawCommit
from shiproom.verify.history import History, Problem, Shipped
from shiproom.verify.records import FORGE_CI, LOCAL_CHAT, Order, one_line, ordered_by

# With these the judge could not decide, which is not the same as finding a violation.
UNDECIDED = {"unanchored", "incomplete-history", "unreadable", "tests-not-run", "cannot-scan"}

LAST_DAY_MS = 253_402_300_799_000


@dataclass(frozen=True)
class KeptCommit:
    """A commit of a person's branch. Its author is what Git says, which nobody has checked."""

    commit: str
    author: str
    subject: str

    @classmethod
    def of(cls, commit: RawCommit) -> "KeptCommit":
        # Only a history with such commits waits for the patterns to load.
        from shiproom.guard import mask

        headers, _, message = commit.raw.decode(errors="replace").partition("\n\n")
        author = re.search("^author ([^<\n]*)", headers, re.MULTILINE)
        subject = mask(message).strip().partition("\n")[0]
        return cls(commit.id, one_line(author[1] if author else "")[:100], one_line(subject)[:200])


@dataclass(frozen=True)
class Verdict:
    history: History
    problems: tuple[Problem, ...] = ()
    # The ref that was read.
    ref: str = ""
    notes: tuple[str, ...] = ()
    # Whether a rescan was asked for.
    rescan: bool = False
    # By id, every commit that an approval lists.
    commits: Mapping[str, KeptCommit] = field(default_factory=dict)

    @classmethod
    def unreadable(cls, error: Exception) -> "Verdict":
        return cls(History(), (Problem("unreadable", "", str(error)),))

    @property
    def status(self) -> Literal["passed", "failed", "error"]:
        codes = {problem.code for problem in self.problems}
        return "failed" if codes - UNDECIDED else "error" if codes else "passed"

    def kept(self, ship: Shipped) -> list[KeptCommit]:
        return [self.commits[oid] for oid in ship.approval.commits or ()]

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
            "rescan": self.rescan,
            "shipped": [_ship_json(ship, self.kept(ship)) for ship in history.ships],
            "reverts": [asdict(revert) for revert in history.reverts],
            "risks": [asdict(risk) for risk in history.risks],
            "delegations": [asdict(delegation) for delegation in history.delegations],
            "recoveries": [asdict(recovery) for recovery in history.recoveries],
            "policy_changes": [
                {"commit": c.commit, "version": c.record.version, "reason": c.record.reason}
                for c in history.policy_changes
            ],
        }


def _ship_json(ship: Shipped, kept: list[KeptCommit]) -> dict[str, Any]:
    approval, order = ship.approval, ship.record.order
    return {
        "finding": approval.finding,
        "commit": ship.commit,
        "digest": ship.digest,
        "candidate": approval.candidate,
        "commits": [asdict(commit) for commit in kept],
        "reviewer": approval.reviewer,
        **asdict(approval.review),
        "takeover": asdict(approval.takeover) if approval.takeover else None,
        "ordered_by": order.by.name,
        "deputy_of": order.deputy_of.name if order.deputy_of else None,
        "order_chat": order.chat,
        "order_post": order.post,
        "order_findings": list(order.findings or [approval.finding]),
        "order_authenticated": order.chat != LOCAL_CHAT,
        "signed_ms": ship.record.link.signed_ms,
        "reverted_by": ship.reverted_by or None,
    }


def summary(verdict: Verdict) -> str:
    history = verdict.history
    ships = (line for ship in history.ships for line in _ship(ship, verdict.kept(ship)))
    return _text([*ships, *_other_records(history), *_conclusion(verdict)])


def certificate(verdict: Verdict) -> str:
    """Everything that was signed about one finding."""
    ships = (
        line
        for ship in verdict.history.ships
        for line in (*_ship(ship, verdict.kept(ship)), *_evidence(ship))
    )
    return _text([*ships, *_other_records(verdict.history), *_conclusion(verdict)])


def _ship(ship: Shipped, kept: list[KeptCommit]) -> Iterator[str]:
    approval, review = ship.approval, ship.approval.review
    yield f"ship {ship.commit[:12]} {approval.finding}: {review.title}"
    yield f"  written by {review.author}, approved by {approval.reviewer}, {_order(ship.record.order)}"
    if review.before or review.after:
        yield f"  cryptography: {', '.join(review.before) or 'none'} -> {', '.join(review.after) or 'none'}"
    if kept:
        yield f"  the net change of {_count(len(kept), 'commit')} was reviewed and signed, not each one:"
        yield from (f"  - {each.commit[:12]} {each.subject} ({each.author})" for each in kept)
    if takeover := approval.takeover:
        order = f", {_order(takeover.order)}" if takeover.order else ""
        yield f"  review taken over from {takeover.displaced}: {takeover.reason}{order}"
    if approval.reopens:
        yield f"  reopened after {approval.reopens.ship[:12]}: {approval.reopens.reason}"
    if ship.reverted_by:
        yield f"  since reverted by {ship.reverted_by[:12]}"


def _evidence(ship: Shipped) -> Iterator[str]:
    approval, review, record = ship.approval, ship.approval.review, ship.record
    merged = f", a trial merge of {approval.tip}" if approval.tip != approval.candidate else ""
    yield f"  candidate {approval.candidate} on {approval.base}{merged}"
    yield f"  change digest {approval.change}"
    yield f"  models: {review.author_model or 'none'} wrote, {review.reviewer_model or 'none'} reviewed"
    yield f"  checks passed: {', '.join(review.checks) or 'none'}"
    for constraint in review.constraints:
        tests = ", ".join(constraint.tests) or "none"
        yield f"  constraint from {constraint.author}: {constraint.text} [tests: {tests}]"
    for waiver in review.waivers:
        yield f"  waived: {waiver}"
    yield f"  tests passed on tree {record.tested.tree}: {record.tested.command}"
    if record.tested.command == FORGE_CI:
        yield f"  {record.tested.summary}"
    yield f"  order: post {record.order.post} in {record.order.chat}, after card {record.card}"
    yield f"  record {ship.digest}"


def _other_records(history: History) -> Iterator[str]:
    for revert in history.reverts:
        yield f"revert {revert.commit[:12]} {revert.record.finding}: {_order(revert.record.order)}"
    for risk in history.risks:
        yield f"risk {risk.commit[:12]} {risk.record.finding}: {risk.record.title}"
        yield f"  {risk.record.reason}"
        yield f"  {_order(risk.record.order)}, review on {risk.record.review_on}"
    for landed in history.delegations:
        deputy, until = landed.record.deputy, _day(landed.record.until_ms - 1)
        what = f"to {deputy.name} until {until}" if deputy else "withdrawn"
        yield f"delegation {landed.commit[:12]} {what}, {_order(landed.record.order)}"
    for change in history.policy_changes:
        yield f"policy {change.commit[:12]} version {change.record.version}: {change.record.reason}"
    for recovery in history.recoveries:
        span = f"{recovery.record.last_good[:12]}..{recovery.commit[:12]}"
        yield f"RECOVERY {span} bypassed the gate and was taken in by the root key: {recovery.record.reason}"


def _conclusion(verdict: Verdict) -> Iterator[str]:
    history = verdict.history
    if history.policy and (history.unsigned or history.policy.mode != "strict"):
        yield f"The gate's mode let {_count(history.unsigned, 'commit')} in without review or signature."
    if history.unsigned and not verdict.rescan:
        yield "Whether they changed the cryptography was not checked. --rescan does that."
    yield from verdict.notes
    if history.head:
        yield f"pin {history.pin}"
        yield f"head {history.head_digest} ({verdict.ref} verifies up to {history.head[:12]})"
    for problem in verdict.problems:
        where = f"commit {problem.commit}: " if problem.commit else ""
        # A further line is indented, so no text can pass for the verdict.
        yield from re.split(r"\n(?=  )", f"[{problem.code}] {where}{problem.message}")
    counts = f": {_count(len(history.ships), 'ship')}, {_count(len(history.risks), 'accepted risk')}"
    yield verdict.status.upper() + (counts if verdict.status == "passed" else "")


def _order(order: Order) -> str:
    caveat = " (local room, unauthenticated)" if order.chat == LOCAL_CHAT else ""
    listed = f", in a list of {len(order.findings)} findings" if order.findings else ""
    return f"ordered by {ordered_by(order)} on {_day(order.posted_ms)}{listed}{caveat}"


def _day(time_ms: int) -> str:
    return str(datetime.fromtimestamp(min(max(time_ms, 0), LAST_DAY_MS) // 1000, UTC).date())


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _text(lines: Iterable[str]) -> str:
    return "\n".join(("  " if line.startswith(" ") else "") + one_line(line) for line in lines)
