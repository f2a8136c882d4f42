"""Who is awaited, and for what. Findings that one post would answer make one item. No I/O."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from shiproom.board.snapshot import Snapshot
from shiproom.state.campaigns import Campaign
from shiproom.state.jobs import Job
from shiproom.workflow.campaigns import report_of
from shiproom.workflow.outcomes import Row
from shiproom.workflow.progress import Wait, waits

# Well within what one order may name, and still a list that a person can look through.
MOST_IN_A_BATCH = 100
# Each names a message in `advice.yaml`.
Step = Literal["next", "ship", "renew-risk", "sunset", "campaign-go", "show-card"]
NAME_EACH: tuple[Step, ...] = ("ship", "renew-risk")
BATCHED: tuple[Step, ...] = (*NAME_EACH, "campaign-go", "show-card")


@dataclass(frozen=True, slots=True)
class Ask:
    """Something that a finding waits for."""

    row: Row
    what: str
    step: Step
    since_ms: int = 0
    job: Job | None = None

    @property
    def campaign(self) -> int:
        """The campaign in whose room one post answers it together with its like, or 0 for the first room."""
        finding = self.row.finding
        # One that has a room of its own gets its own card, there and in the first room.
        by_shared_card = self.step in ("ship", "show-card") and not finding.room_id
        return finding.campaign if by_shared_card or self.step == "campaign-go" else 0


@dataclass(frozen=True, slots=True)
class Date:
    day: str
    what: str
    step: Step
    row: Row


def dates_of(row: Row) -> Iterator[Date]:
    if row.finding.risk_review_on and row.finding.state != "dismissed":
        yield Date(row.finding.risk_review_on, "review of its accepted risk", "renew-risk", row)
    if row.finding.kept_until:
        yield Date(row.finding.kept_until, "sunset of the old form", "sunset", row)


def asks_by_who(snapshot: Snapshot, rows: Collection[Row], due: Iterable[Date]) -> dict[str, list[Ask]]:
    """Nobody (which is a fault), the lead, other people, then the agents."""
    lead, campaigns = snapshot.config.lead, {each.number: each for each in snapshot.campaigns}
    row_of = {(row.finding.repo, row.finding.id): row for row in rows}
    asks: dict[tuple[bool, bool, bool, str], list[Ask]] = defaultdict(list)
    for wait in waits((row.finding for row in rows), snapshot.jobs, lead):
        row = row_of[wait.finding.repo, wait.finding.id]
        step = _step(wait, row, campaigns.get(wait.finding.campaign))
        who = wait.who if wait.is_person else f"the {wait.who} agent" if wait.who else "nobody"
        # The lead answers a campaign's questions once, for all of its engineers.
        who = lead if step == "campaign-go" else who
        asks[bool(wait.who), who != lead, not wait.is_person, who].append(
            Ask(row, wait.what, step, wait.finding.changed_ms, wait.job)
        )
    for date in due:
        asks[True, False, False, lead].append(Ask(date.row, f"{date.what}, due {date.day}", date.step))
    return {order[-1]: asks[order] for order in sorted(asks)}


def _step(wait: Wait, row: Row, campaign: Campaign | None) -> Step:
    finding = row.finding
    if not wait.is_person or row.disagreements:
        return "next"
    if finding.state == "approved":
        # An order counts only after a card, and a campaign's card waits for the rest of its fixes.
        is_unshown = campaign and campaign.shown.get(finding.id) != report_of("approved", finding)
        return "show-card" if is_unshown and not finding.room_id else "ship"
    is_asked = finding.state == "asking" and campaign and finding.id in campaign.asked
    return "campaign-go" if is_asked else "next"


def batches(asks: Iterable[Ask]) -> list[list[Ask]]:
    """Those that one post answers come first. An ask that has no like stands alone."""
    alike: dict[tuple[Step, int], list[Ask]] = defaultdict(list)
    alone: list[Ask] = []
    for ask in asks:
        (alike[ask.step, ask.campaign] if ask.step in BATCHED else alone).append(ask)
    found = []
    for (step, _), same in alike.items():
        most = MOST_IN_A_BATCH if step in NAME_EACH else len(same)
        ordered = sorted(same, key=lambda ask: ask.row.finding.number)
        found += [ordered[at : at + most] for at in range(0, len(ordered), most)]
    return [*found, *([ask] for ask in alone)]
