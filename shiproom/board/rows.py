"""Each finding as Git has it, and where the database says otherwise. No I/O."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from shiproom.state.findings import Finding
from shiproom.verify.history import History, Landed, Shipped
from shiproom.verify.records import Risk
from shiproom.workflow.progress import outcome, standing

# The database says shipped or accepted, and there is no verified history to ask.
UNCONFIRMED = "unconfirmed"
SETTLED = ("fixed", "kept on purpose", "accepted", "dismissed")

Claim = tuple[int, bool, str, str, str]
Claims = frozenset[Claim]


def claim(finding: Finding) -> Claim:
    """All that the database says about a finding and Git can contradict."""
    return finding.number, finding.state == "shipped", finding.ship, finding.risk, finding.risk_review_on


@dataclass(frozen=True, slots=True)
class Row:
    # Its state, ship and risk are Git's, unless it is unconfirmed.
    finding: Finding
    # Names its page: the id, unless another repository's finding has that.
    key: str
    # Its latest ship, if that was not reverted, and its latest risk.
    ship: Shipped | None = None
    risk: Landed[Risk] | None = None
    disagreements: tuple[str, ...] = ()
    unconfirmed: bool = False
    # When it reached a settled outcome.
    settled_ms: int = 0

    @property
    def outcome(self) -> str:
        found = outcome(self.finding)
        doubted = self.unconfirmed and (self.finding.state == "shipped" or found == "accepted")
        return UNCONFIRMED if doubted else found

    @property
    def standing(self) -> str:
        return standing(self.finding)

    @property
    def lateness(self) -> str:
        if self.outcome == "fixed":
            return ""
        if self.finding.priority == "broken-today":
            return "broken today"
        if self.finding.years_late is None:
            return "lifetime unknown"
        return "late" if self.finding.years_late > 0 else "in time"


def unverified_row(finding: Finding) -> Row:
    claims_a_record = finding.state == "shipped" or bool(finding.risk)
    return Row(finding, finding.id, unconfirmed=claims_a_record, settled_ms=finding.changed_ms)


class Records:
    """One verified history, by finding."""

    def __init__(self, history: History) -> None:
        self._ships = {ship.record.finding: ship for ship in history.ships}
        self._risks = {risk.record.finding: risk for risk in history.risks}
        self._accepted_ms = {r.record.finding: r.record.link.signed_ms for r in reversed(history.risks)}

    def row(self, finding: Finding, reopened: bool) -> Row:
        """`reopened` says that the scout has found it in main again since its last ship."""
        last, risk = self._ships.get(finding.id), self._risks.get(finding.id)
        ship = last if last and not last.reverted_by else None
        is_back = bool(ship and reopened and finding.ship == ship.commit and finding.state != "shipped")
        ship_dispute = "" if is_back else _ship_dispute(finding, last)
        disagreements = tuple(filter(None, [ship_dispute, _risk_dispute(finding, risk)]))
        true = _corrected(finding, ship, risk, is_back) if disagreements else finding
        return Row(true, finding.id, ship, risk, disagreements, settled_ms=self._settled_ms(true))

    def strays(self, repo: str, known: Sequence[Finding], taken: Collection[str]) -> Iterator[Row]:
        """Findings that Git has records of, and the database lacks or puts in another repository."""
        titles = {name: (r.record.title, r.record.link) for name, r in self._risks.items()}
        titles |= {name: (s.approval.review.title, s.record.link) for name, s in self._ships.items()}
        ours = {finding.id for finding in known}
        for name, (title, link) in titles.items():
            if name not in ours:
                finding = Finding(int(name[1:]), repo, "history", title, created_ms=link.signed_ms)
                lack = f"Git holds signed records of {name}, but the database has no such finding in {repo}."
                key = f"{finding.id}-{repo}" if finding.id in taken else finding.id
                yield replace(self.row(finding, reopened=False), key=key, disagreements=(lack,))

    def _settled_ms(self, finding: Finding) -> int:
        if finding.state == "shipped":
            return self._ships[finding.id].record.link.signed_ms
        return self._accepted_ms[finding.id] if outcome(finding) == "accepted" else finding.changed_ms


def _ship_dispute(finding: Finding, last: Shipped | None) -> str:
    if finding.state != "shipped":
        if last is None or last.reverted_by:
            return ""
        return f"Git holds its ship {last.commit[:10]}, but the database says {finding.state}."
    if last is None:
        return "The database says shipped, but Git holds no ship of it."
    if last.reverted_by:
        return f"The database says shipped, but Git shows it reverted by {last.reverted_by[:10]}."
    if last.commit != finding.ship:
        return f"The database names another commit as its ship than Git, which holds {last.commit[:10]}."
    return ""


def _risk_dispute(finding: Finding, risk: Landed[Risk] | None) -> str:
    if risk is None:
        return "The database says that its risk was accepted, but Git has no record." if finding.risk else ""
    if not finding.risk:
        return f"Git holds its accepted risk {risk.commit[:10]}, but the database has none."
    if (finding.risk, finding.risk_review_on) != (risk.record.reason, risk.record.review_on):
        return f"The database's reason or review date differs from the signed risk {risk.commit[:10]}."
    return ""


def _corrected(finding: Finding, ship: Shipped | None, risk: Landed[Risk] | None, is_back: bool) -> Finding:
    if ship and not is_back:
        finding = replace(finding, state="shipped", ship=ship.commit, queued=0)
    elif finding.state == "shipped":
        finding = replace(finding, state="open", ship="")
    reason, review_on = (risk.record.reason, risk.record.review_on) if risk else ("", "")
    return replace(finding, risk=reason, risk_review_on=review_on)
