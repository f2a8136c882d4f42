"""A campaign's card: what is approved, declined and stuck, with the one order that ships the approved."""

import re
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from shiproom.chat.model import Attachment
from shiproom.chat.phrases import MOST_CHARACTERS
from shiproom.guard import MASK, mask
from shiproom.state import campaigns, rooms
from shiproom.state.campaigns import Campaign
from shiproom.state.findings import Finding
from shiproom.templates.messages import Markdown
from shiproom.workflow.artifacts import ApprovalCard, Candidate
from shiproom.workflow.campaigns import CampaignSummary, by_reason, report_of
from shiproom.workflow.cards import is_shown, note_shared_card
from shiproom.workflow.transaction import Place, Transaction

# What a card reports. The other standings are only counted.
REPORTED = ("approved", "declined", "stuck")
# Characters of the card that diffs may take.
ROOM_FOR_DIFFS = 7000


@dataclass(frozen=True)
class ApprovedFix:
    finding: Finding
    card: ApprovalCard
    candidate: Candidate


def reports(summary: CampaignSummary, standings: Sequence[str] = REPORTED) -> dict[str, str]:
    """By finding: a value that changes whenever there is something new to say of it."""
    return {f.id: report_of(name, f) for name in standings for f in summary.by_standing[name]}


def post_card(tx: Transaction, summary: CampaignSummary, disputed: Sequence[Finding] = ()) -> None:
    campaign = summary.campaign
    fixes = [
        ApprovedFix(finding, ApprovalCard.required(tx.db, finding.id), Candidate.required(tx.db, finding.id))
        for finding in summary.by_standing["approved"]
    ]
    groups = _by_change(fixes)
    shown = list(_that_fit(groups))
    remarks: dict[str, list[Finding]] = defaultdict(list)
    render = tx.context.messages.render
    for fix in fixes:
        # A risk may be accepted after the approval, which still stands.
        for remark in (*fix.card.remarks, *([render("campaign.has-risk")] if fix.finding.risk else [])):
            remarks[Markdown(remark)].append(fix.finding)
    head = render(
        "campaign.card",
        summary=summary,
        disputed=disputed,
        shown=shown,
        unshown=[fix.finding for group in groups if group not in shown for fix in group],
        # Warnings first, and then what sets a few findings apart.
        remarks=sorted(remarks.items(), key=lambda remark: (not remark[0].startswith("**"), len(remark[1]))),
        declined=by_reason(summary.by_standing["declined"]),
        stuck=by_reason(summary.by_standing["stuck"]),
    )
    setbacks = [*summary.by_standing["declined"], *summary.by_standing["stuck"]]
    in_full = [*(fix.card.text for fix in fixes), *(render("campaign.setback", finding=f) for f in setbacks)]
    file = Attachment(f"{campaign.subject}-cards.md", "\n\n---\n\n".join(in_full)) if in_full else None
    _post_in_parts(tx, Place(campaign.room_id), head, fixes, file)
    # An order counts only in a room that has shown the approval, and intake takes orders too.
    room = rooms.by_subject(tx.db, campaign.subject)
    if room and (
        unseen := [fix for fix in fixes if not is_shown(tx.db, fix.card.approval, tx.intake.room_id)]
    ):
        notice = render("campaign.notice", campaign=campaign, count=len(unseen), link=Markdown(room.link))
        _post_in_parts(tx, tx.intake, notice, unseen, None)
    campaigns.save(tx.db, replace(tell_engineers(tx, summary, REPORTED), last_card_ms=tx.now_ms))


def _by_change(fixes: Sequence[ApprovedFix]) -> list[list[ApprovedFix]]:
    """Fixes that remove and add the very same lines belong together. The largest group comes first."""
    groups = defaultdict(list)
    for fix in fixes:
        groups[changed_lines(fix.candidate.diff) or (fix.finding.id,)].append(fix)
    return sorted(groups.values(), key=lambda group: -len(group))


def _that_fit(groups: Sequence[list[ApprovedFix]]) -> Iterator[list[ApprovedFix]]:
    left = ROOM_FOR_DIFFS
    for group in groups:
        if (size := len(group[0].candidate.diff)) <= left:
            left -= size
            yield group


def changed_lines(diff: str) -> tuple[str, ...]:
    """Leaves out only what says where the lines stand. A new mode or a renamed file still tells two apart.

    Empty where the diff hides some of the change, since two such changes may only look the same.
    """
    kept, in_hunk = [], False
    for line in diff.split("\n"):
        in_hunk = line.startswith("@@") or (in_hunk and not line.startswith("diff "))
        if not re.match(r"@@| " if in_hunk else r"diff |index |--- |\+\+\+ ", line):
            kept.append(line)
    return () if any(MASK in line or line.startswith("Binary files ") for line in kept) else tuple(kept)


def _post_in_parts(
    tx: Transaction, place: Place, head: str, fixes: Sequence[ApprovedFix], file: Attachment | None
) -> None:
    """The signer looks for each approval's line in the post's own text, so none may be cut off."""
    # With its commits, the order works on any chat server, and covers no later approval of another commit.
    named = [f"{fix.finding.id} {fix.candidate.commit[:10]}" for fix in fixes]
    is_intake = place == tx.intake
    order = tx.context.messages.render(
        "campaign.order", lead=tx.context.config.lead, named=named, ping=not is_intake
    )
    lines = {fix.card.line: fix.card.approval for fix in fixes}
    for at, part in enumerate(split_posts([f"{head}\n", *lines, f"\n{order}"])):
        slot = f"campaign-card:{uuid.uuid4().hex}"
        attached = {"file_name": file.name, "file_text": mask(file.text)} if file and not at else {}
        tx.send("post", "reviewer", place, text="\n".join(part).strip(), slot=slot, **attached)
        for line in lines.keys() & part:
            note_shared_card(tx.db, lines[line], place.room_id, slot)


def split_posts(pieces: Sequence[str]) -> Iterator[list[str]]:
    part: list[str] = []
    size = 0
    for piece in pieces:
        if part and size + len(piece) >= MOST_CHARACTERS:
            yield part
            part, size = [], 0
        part.append(piece)
        size += len(piece) + 1
    yield part


def tell_engineers(tx: Transaction, summary: CampaignSummary, standings: Sequence[str]) -> Campaign:
    """Returns the campaign with those findings noted as told, for the caller to save."""
    campaign, told = summary.campaign, reports(summary, standings)
    if not told.items() <= campaign.shown.items():
        for user_id in campaign.direct_rooms:
            tell_engineer(tx, summary.of_engineer(user_id), user_id, standings)
    return replace(campaign, shown=campaign.shown | told)


def tell_engineer(tx: Transaction, own: CampaignSummary, user_id: str, standings: Sequence[str]) -> None:
    """One who is outside the room hears what is new about their own findings."""
    campaign = own.campaign
    news = {
        name: [f for f in listed if name in standings and campaign.shown.get(f.id) != report_of(name, f)]
        for name, listed in own.by_standing.items()
    }
    if any(news.values()):
        tx.post(
            "migrator",
            Place(campaign.direct_rooms[user_id]),
            "campaign.yours",
            # A reply under it is for this campaign.
            slot=f"news:{campaign.subject}:{user_id}",
            summary=own,
            news=news,
            declined=by_reason(news["declined"]),
            stuck=by_reason(news["stuck"]),
        )
