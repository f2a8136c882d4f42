"""What the scout does with a command, inside the transaction that takes the post in."""

from shiproom import guard
from shiproom.roles.scout.probing import probe_now
from shiproom.roles.scout.reconcile import SCOUT, raise_finding
from shiproom.state import findings, jobs, memos, rooms
from shiproom.state.findings import Finding
from shiproom.templates.messages import Markdown
from shiproom.workflow import work_limit
from shiproom.workflow.campaigns import is_to_start
from shiproom.workflow.lifecycle import IN_PROGRESS, UNFINISHED
from shiproom.workflow.outcomes import Row
from shiproom.workflow.request import Declined, Request

LONGEST_TITLE = 300


def scan(request: Request) -> None:
    repos = request.repos()
    lane = f"scan:{repos[0]}" if len(repos) == 1 else "scan"
    request.tx.enqueue("scan", lane, request.origin, repos=repos)
    probe_now(request.tx, repos)
    for repo in repos:
        request.tx.look_at_forge(repo)


def start(request: Request) -> None:
    for finding in [request.tx.finding(finding_id) for finding_id in request.command.findings]:
        _start(request, finding)


def start_next(request: Request) -> None:
    db = request.tx.db
    busy = {(finding.repo, finding.path) for finding in findings.ranked(db, *IN_PROGRESS) if finding.path}
    notes = memos.SCAN_NOTES.every(db)
    for finding in findings.ranked(db, "open"):
        if (
            is_to_start(Row(finding, finding.id, notes=notes.get(finding.id, memos.ScanNotes())))
            and (finding.repo, finding.path) not in busy
        ):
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
    finding = raise_finding(request.tx, repos[0], "hand", text, by=request.author.name)
    request.reply("scout.raised", finding=finding)


def _start(request: Request, finding: Finding) -> None:
    if finding.is_quiet and finding.state in UNFINISHED:
        if not jobs.pending(request.tx.db, finding=finding.id, kind="own-room"):
            request.tx.enqueue("own-room", f"room:{finding.id}", request.origin, finding.id)
    elif finding.state != "open":
        room = rooms.by_subject(request.tx.db, finding.id) if finding.room_id else None
        request.reply("scout.not-open", finding=finding, link=Markdown(room.link if room else ""))
    elif finding.queued:
        # It may be in line with a submitted branch, which a plain start must not replace.
        request.reply("scout.queued", finding=finding, blocked=work_limit.in_the_way(request.tx, finding))
    else:
        work_limit.begin(request.tx, finding, "start", SCOUT, "open-room", request.origin)
