"""`status` and `why`: answered at once, or by a job when a repository must be asked first."""

from collections.abc import Mapping

from shiproom.roles.scout.campaigns.card import post_card
from shiproom.roles.scout.inventory import InventoryTable
from shiproom.state import campaigns, constraints, findings, jobs, memos, rooms
from shiproom.state.campaigns import Campaign
from shiproom.templates.messages import Markdown
from shiproom.workflow import work_limit
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.campaigns import CampaignSummary, by_git, under_way
from shiproom.workflow.endpoints import endpoints_of
from shiproom.workflow.history_cache import known_readings, present_readings
from shiproom.workflow.history_status import HistoryStatus
from shiproom.workflow.outcomes import FindingsSnapshot, Row, rows_of
from shiproom.workflow.progress import waits
from shiproom.workflow.request import Request
from shiproom.workflow.transaction import Place, Transaction


def status(request: Request) -> None:
    """Serves `why` too, which is the status of one finding."""
    tx, context = request.tx, request.tx.context
    about = request.command.finding or request.room_finding
    campaign = None if about else campaigns.get(tx.db, request.room_campaign)
    repos, only = list(context.config.repos), None
    if campaign:
        signed = {each.repo for each in findings.several(tx.db, campaign.members) if each.ship or each.risk}
        repos = [repo for repo in repos if repo in signed]
    elif about or request.command.verb == "why":
        finding = tx.finding(about)
        # Only a ship or a risk rests on Git.
        repos = [finding.repo] if finding.repo in repos and (finding.ship or finding.risk) else []
        # A history is read against all the findings of its repository.
        only = findings.ranked(tx.db, repo=finding.repo) if repos else [finding]
    snapshot = FindingsSnapshot.read(tx.db, only)
    readings = known_readings(context.workspace, context.config, snapshot.claims(), repos)
    if len(readings) < len(repos):
        asked = {"agent": request.agent, "about": about, "campaign": campaign.number if campaign else 0}
        tx.enqueue("status", "status", request.origin, repos=repos, **asked)
        return
    rows = rows_of(snapshot, readings, snapshot.claims())
    if campaign:
        _post_card(tx, campaign, rows)
    else:
        _answer(tx, request.agent, request.place, about, rows, readings)


def status_after_asking(attempt: JobAttempt) -> None:
    workspace, config = attempt.context.workspace, attempt.context.config
    with attempt.context.database.reading() as db:
        claims = FindingsSnapshot.read(db).claims()
    readings = present_readings(workspace, config, claims, [r for r in attempt["repos"] if r in config.repos])
    with attempt.final_transaction() as tx:
        rows = rows_of(FindingsSnapshot.read(tx.db), readings, claims)
        if campaign := campaigns.get(tx.db, attempt["campaign"]):
            _post_card(tx, campaign, rows)
        else:
            _answer(tx, attempt.agent, attempt.origin.place, attempt["about"], rows, readings)


def _post_card(tx: Transaction, campaign: Campaign, rows: Mapping[str, Row]) -> None:
    members = [rows[member] for member in campaign.members if member in rows]
    summary = CampaignSummary.of(campaign, {row.key: row.finding for row in members})
    post_card(tx, summary, [row.finding for row in members if row.disagreements])


def _answer(
    tx: Transaction,
    agent: str,
    place: Place,
    about: str,
    rows: Mapping[str, Row],
    readings: Mapping[str, HistoryStatus],
) -> None:
    if about:
        _explain(tx, agent, place, rows[about])
        return
    table = InventoryTable.of(tx.context, list(rows.values()))
    single = [row.finding for row in rows.values() if not row.finding.is_quiet]
    tx.post(
        agent,
        place,
        "scout.status",
        file=table.file,
        table=table,
        waits=waits(single, jobs.pending(tx.db), tx.context.config.lead),
        running=by_git(under_way(tx.db), rows),
        paused=memos.PAUSED_BY.get(tx.db),
        problems=memos.REPO_PROBLEM.every(tx.db),
        scans=memos.LAST_SCAN.every(tx.db),
        caveats={name: reading.caveat for name, reading in sorted(readings.items()) if reading.caveat},
        endpoints=endpoints_of(tx.context.config, memos.ENDPOINT.every(tx.db)),
        disputed=[row for row in rows.values() if row.disagreements],
    )


def _explain(tx: Transaction, agent: str, place: Place, row: Row) -> None:
    finding = row.finding
    found = waits([finding], jobs.pending(tx.db, finding=finding.id), tx.context.config.lead)
    room = rooms.of_finding(tx.db, finding)
    tx.post(
        agent,
        place,
        "scout.why",
        row=row,
        finding=finding,
        wait=found[0] if found else None,
        blocked=work_limit.in_the_way(tx, finding),
        constraints=len(constraints.active(tx.db, finding.id)),
        link=Markdown(room.link if room and room.room_id != place.room_id else ""),
        scanning=tx.context.config.scanning,
        paused=memos.PAUSED_BY.get(tx.db),
    )
