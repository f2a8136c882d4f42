"""What the scout does with a command, inside the transaction that takes the post in."""

from shiproom import guard
from shiproom.roles.scout.inventory import InventoryTable
from shiproom.roles.scout.reconcile import SCOUT, raise_finding
from shiproom.state import constraints, findings, jobs, memos, rooms
from shiproom.state.findings import Finding
from shiproom.templates.messages import Markdown
from shiproom.workflow import places
from shiproom.workflow.lifecycle import IN_PROGRESS
from shiproom.workflow.progress import Wait, waits
from shiproom.workflow.request import Declined, Request

LONGEST_TITLE = 300


def scan(request: Request) -> None:
    repos = request.repos()
    lane = f"scan:{repos[0]}" if len(repos) == 1 else "scan"
    request.tx.enqueue("scan", lane, request.origin, repos=repos)


def status(request: Request) -> None:
    if request.command.finding or request.room_finding:
        why(request)
        return
    tx = request.tx
    listed = findings.ranked(tx.db)
    table = InventoryTable.of(tx.context, listed)
    request.reply(
        "scout.status",
        file=table.file,
        table=table,
        waits=waits(listed, jobs.pending(tx.db), tx.context.config.lead),
        paused=memos.PAUSED_BY.get(tx.db),
        problems=memos.REPO_PROBLEM.every(tx.db),
        scans=memos.LAST_SCAN.every(tx.db),
    )


def why(request: Request) -> None:
    tx = request.tx
    finding = tx.finding(request.command.finding or request.room_finding)
    found: list[Wait] = waits([finding], jobs.pending(tx.db, finding=finding.id), tx.context.config.lead)
    room = rooms.by_subject(tx.db, finding.id) if finding.room_id else None
    request.reply(
        "scout.why",
        finding=finding,
        wait=found[0] if found else None,
        blocked=places.in_the_way(tx, finding),
        constraints=len(constraints.active(tx.db, finding.id)),
        link=Markdown(room.link if room and room.room_id != request.post.room_id else ""),
        scanning=tx.context.config.scanning,
        paused=memos.PAUSED_BY.get(tx.db),
    )


def start(request: Request) -> None:
    for finding in [request.tx.finding(finding_id) for finding_id in request.command.findings]:
        _start(request, finding)


def start_next(request: Request) -> None:
    db = request.tx.db
    busy = {(finding.repo, finding.path) for finding in findings.ranked(db, *IN_PROGRESS) if finding.path}
    for finding in findings.ranked(db, "open"):
        if not finding.queued and not finding.risk and (finding.repo, finding.path) not in busy:
            _start(request, finding)
            return
    raise Declined("scout.nothing-to-start")


def open_by_hand(request: Request) -> None:
    """With several repositories, the text begins with one's name."""
    text = guard.mask(" ".join(request.command.text.split()))
    repos = request.repos()
    first, _, rest = text.partition(" ")
    named = [repo for repo in repos if repo.lower() == first.rstrip(":").lower()]
    if named and rest and (len(repos) > 1 or first.endswith(":")):
        repos, text = named, rest
    if len(repos) > 1:
        raise Declined("common.which-repo", agent=request.agent, form="open REPO: TEXT", known=repos)
    if len(text) > LONGEST_TITLE:
        raise Declined("scout.title-too-long", limit=LONGEST_TITLE)
    request.require_numbers()
    request.reply("scout.raised", finding=raise_finding(request.tx, repos[0], "hand", text))


def _start(request: Request, finding: Finding) -> None:
    if finding.state != "open":
        room = rooms.by_subject(request.tx.db, finding.id) if finding.room_id else None
        request.reply("scout.not-open", finding=finding, link=Markdown(room.link if room else ""))
    elif finding.queued:
        # It may be in line with a submitted branch, which a plain start must not replace.
        request.reply("scout.queued", finding=finding, blocked=places.in_the_way(request.tx, finding))
    else:
        places.begin(request.tx, finding, "start", SCOUT, "open-room", request.origin)
