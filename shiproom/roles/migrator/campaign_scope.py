"""Which of a campaign's findings a post to the migrator speaks for."""

import re
from dataclasses import dataclass, replace

from shiproom.chat.phrases import findings_in
from shiproom.state import campaigns, findings, outbox, rooms
from shiproom.state.campaigns import Campaign
from shiproom.state.findings import Finding
from shiproom.templates.messages import Markdown
from shiproom.templates.template import INTAKE
from shiproom.workflow.campaigns import CampaignSummary, under_way
from shiproom.workflow.request import Declined, Request


@dataclass(frozen=True)
class CampaignScope:
    campaign: Campaign
    # Unsettled, and within the author's reach.
    findings: list[Finding]
    # The author speaks as their engineer, and not for the whole campaign.
    is_own: bool = False
    # The room or the post names this one finding.
    is_named: bool = False
    # In a direct chat that serves other campaigns too, so a bare command would not say which is meant.
    is_one_of_several: bool = False


def scope_of(request: Request) -> CampaignScope | None:
    """None for a post that is about no campaign."""
    db = request.tx.db
    if campaign := campaigns.get(db, request.room_campaign):
        return _in_campaign_room(request, CampaignSummary.read(db, campaign))
    if request.post.direct_to:
        return _in_direct_chat(request)
    named = findings_in(request.command.text) if request.subject == INTAKE else (request.room_finding,)
    if len(named) != 1 and (running := [each for each in campaigns.every(db) if not each.has_ended]):
        opened = (rooms.by_subject(db, each.subject) for each in running)
        raise Declined("campaign.not-here", links=[Markdown(room.link) for room in opened if room])
    finding = findings.get(db, named[0]) if len(named) == 1 else None
    campaign = campaigns.get(db, finding.campaign) if finding else None
    if finding is None or campaign is None or finding.state in ("shipped", "dismissed"):
        return None
    return CampaignScope(campaign, [finding], is_named=True)


def _in_campaign_room(request: Request, summary: CampaignSummary) -> CampaignScope:
    """The lead speaks for all, and so does a guest who has no service of their own in the campaign."""
    own = summary.of_engineer(request.author.id)
    is_own = bool(own.counts) and not request.leads
    if not (listed := (own if is_own else summary).unsettled):
        raise Declined("campaign.all-settled", summary=own if is_own else summary)
    return CampaignScope(summary.campaign, listed, is_own)


def _in_direct_chat(request: Request) -> CampaignScope | None:
    """With several campaigns, the thread, a finding's id or a repository's name says which is meant."""
    db, user_id = request.tx.db, request.author.id
    every = [CampaignScope(s.campaign, s.of_engineer(user_id).unsettled, is_own=True) for s in under_way(db)]
    scopes = [scope for scope in every if scope.findings]
    slot = outbox.slot_of(db, request.post.thread_id) if request.post.thread_id else ""
    if campaign := next((each for each in campaigns.every(db) if f":{each.subject}:" in slot), None):
        # Even once that campaign is over. Its question 1 is not another campaign's.
        meant = [scope for scope in scopes if scope.campaign.number == campaign.number]
        if not meant:
            summary = CampaignSummary.read(db, campaign).of_engineer(user_id)
            raise Declined("campaign.all-settled", summary=summary)
    else:
        named = findings_in(request.command.text)
        headings = re.findall(r"([\w.-]+)[`*]*:", request.command.text.lower())
        by_id = [scope for scope in scopes if any(f.id in named for f in scope.findings)]
        by_repo = [scope for scope in scopes if any(f.repo.lower() in headings for f in scope.findings)]
        meant = by_id or by_repo or scopes
    if meant[1:]:
        raise Declined("campaign.which", scopes=meant)
    return replace(meant[0], is_one_of_several=bool(scopes[1:])) if meant else None
