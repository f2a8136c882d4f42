"""In a campaign, a command that names no finding is for all that the author speaks for."""

from collections.abc import Callable
from dataclasses import replace

from shiproom.errors import Refused
from shiproom.roles.base import CommandHandler
from shiproom.roles.migrator.campaign_scope import CampaignScope, scope_of
from shiproom.state.findings import Finding
from shiproom.workflow.campaigns import is_declined
from shiproom.workflow.request import Declined, Request


def for_campaign(single: CommandHandler, many: Callable[[Request, CampaignScope], None]) -> CommandHandler:
    def handle(request: Request) -> None:
        scope = None if request.command.finding else scope_of(request)
        if scope is None:
            single(request)
        else:
            many(request, scope)

    return handle


def for_each(single: CommandHandler) -> CommandHandler:
    def many(request: Request, scope: CampaignScope) -> None:
        if scope.is_named:
            single(request)
            return
        done = [
            finding for finding in _meant(request.command.verb, scope) if _tried(single, request, finding)
        ]
        if not done:
            raise Declined("campaign.none-applies", verb=request.command.verb, scope=scope)
        request.reply("campaign.carried-out", verb=request.command.verb, done=done)

    return for_campaign(single, many)


def _meant(verb: str, scope: CampaignScope) -> list[Finding]:
    """`go` takes up what was declined only once nothing else waits for it."""
    if verb != "go":
        return scope.findings
    asking = [finding for finding in scope.findings if finding.state == "asking"]
    if asking:
        return [finding for finding in asking if finding.id in scope.campaign.asked]
    return [finding for finding in scope.findings if is_declined(finding)]


def _tried(single: CommandHandler, request: Request, finding: Finding) -> bool:
    try:
        with request.tx.savepoint():
            single(
                replace(request.held_for(finding), command=replace(request.command, findings=(finding.id,)))
            )
    except (Declined, Refused):
        return False
    return True
