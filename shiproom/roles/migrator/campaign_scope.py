"""Which of a campaign's findings a post to the migrator speaks for."""

from dataclasses import dataclass

from shiproom.chat.phrases import findings_in
from shiproom.state import campaigns, findings, outbox
from shiproom.state.campaigns import Campaign
from shiproom.state.findings import Finding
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


def scope_of(request: Request) -> CampaignScope | None:
    """None for a post that is about no campaign."""
    db = request.tx.db
    if campaign := campaigns.get(db, request.room_campaign):
        return _in_campaign_room(request, CampaignSummary.read(db, campaign))
    if request.post.direct_to:
        return _in_direct_chat(request)
    named = findings_in(request.command.text) if request.subject == INTAKE else (request.room_finding,)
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
    """With several campaigns, the thread or a finding's id says which is meant."""
    db, user_id = request.tx.db, request.author.id
    every = [CampaignScope(s.campaign, s.of_engineer(user_id).unsettled, is_own=True) for s in under_way(db)]
    scopes = [scope for scope in every if scope.findings]
    slot = outbox.slot_of(db, request.post.thread_id) if request.post.thread_id else ""
    named = findings_in(request.command.text)
    in_thread = [scope for scope in scopes if f":{scope.campaign.subject}:" in slot]
    by_id = [scope for scope in scopes if any(finding.id in named for finding in scope.findings)]
    meant = in_thread or by_id or scopes
    if meant[1:]:
        raise Declined("campaign.which", scopes=meant)
    return meant[0] if meant else None
