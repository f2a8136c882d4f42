"""A post that one agent has admitted, and the checks that its commands share."""

from dataclasses import dataclass, replace
from typing import Any

from shiproom.chat.model import Person, Post
from shiproom.chat.phrases import Command
from shiproom.errors import Refused
from shiproom.state import campaigns, jobs, memos, rooms
from shiproom.state.findings import Finding
from shiproom.templates.messages import Markdown
from shiproom.templates.template import INTAKE
from shiproom.workflow.lifecycle import Actor, Capacity
from shiproom.workflow.transaction import Origin, Place, Transaction


class Declined(Exception):
    """The command is not carried out, and this message says why. Whatever it changed is undone."""

    def __init__(self, message: str, /, **values: Any) -> None:
        super().__init__(message)
        self.message = message
        self.values = values


@dataclass(frozen=True, slots=True)
class Request:
    tx: Transaction
    post: Post
    author: Person
    agent: str
    command: Command
    # What the room is for: a finding's id, a campaign's subject, a template key, or nothing.
    subject: str
    # The lead, or the deputy while a delegation holds.
    leads: bool
    # Where answers go.
    place: Place

    @property
    def origin(self) -> Origin:
        return Origin(
            self.author.name, self.author.id, self.post.id, self.place.room_id, self.place.thread_id
        )

    @property
    def room_finding(self) -> str:
        return "" if self.subject in self.tx.context.template.rooms or self.room_campaign else self.subject

    @property
    def room_campaign(self) -> int:
        return 0 if self.subject in self.tx.context.template.rooms else campaigns.number_in(self.subject)

    def reply(self, message: str, /, **values: Any) -> None:
        self.tx.post(self.agent, self.place, message, **values)

    def tell(self, finding: Finding, message: str, /, **values: Any) -> None:
        """Reply, and repeat it in the finding's room if the post was made elsewhere."""
        self.reply(message, finding=finding, **values)
        if finding.room_id not in ("", self.post.room_id):
            self.tx.post(self.agent, Place(finding.room_id), message, finding=finding, **values)

    def held_for(self, finding: Finding) -> "Request":
        """As one of many: its replies go to that finding's own room, or wait for one."""
        return replace(self, place=replace(self.place, held_for=finding.id))

    def actor(self, finding: Finding) -> Actor:
        capacities: set[Capacity] = {"person"}
        if self.leads:
            capacities.add("lead")
        if self.author.id == finding.engineer_id:
            capacities.add("engineer")
        return Actor(self.author.name, frozenset(capacities))

    def finding(self) -> Finding:
        """The finding named, or else the room's. Another finding's room is no place to change it."""
        finding_id = self.command.finding or self.room_finding
        if not finding_id:
            raise Declined("common.which-finding", agent=self.agent, verb=self.command.verb)
        finding = self.tx.finding(finding_id)
        is_own_chat = self.post.direct_to and self.author.id == finding.engineer_id
        in_campaign = finding.campaign and (is_own_chat or self.room_campaign == finding.campaign)
        if self.subject not in (finding.id, INTAKE) and not in_campaign:
            right = rooms.by_subject(self.tx.db, finding.id if finding.room_id else INTAKE)
            raise Declined(
                "common.wrong-room", finding=finding, link=Markdown(right.link if right else INTAKE)
            )
        return finding

    def repos(self) -> list[str]:
        """The repository named, or else the room's, or else all of them."""
        known = list(self.tx.context.config.repos)
        named = self.command.repo
        if not known:
            raise Declined("common.no-repos")
        if not named:
            return [self.tx.finding(self.room_finding).repo] if self.room_finding else known
        matching = [named] if named in known else [name for name in known if name.lower() == named.lower()]
        if len(matching) != 1:
            raise Declined("common.unknown-repo", name=named, known=known)
        return matching

    def require_numbers(self) -> None:
        """A finding gets its number only once we know which ones Git holds."""
        db = self.tx.db
        recovering = not memos.NUMBERS_RECOVERED.every(db) and jobs.pending(db, kind="recover")
        if recovering or not memos.LAST_SCAN.every(db):
            raise Declined("scout.scan-first")

    def require_lead(self) -> None:
        """Holds even where a template lets others address the agent."""
        if not self.leads:
            raise Refused("not-lead", "Only the lead can give that order.")
