"""Reads an order from the chat server itself, and decides whether it counts."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime
from hashlib import sha256

from markdown_it import MarkdownIt

from shiproom.chat.model import Person, Post, room_marker
from shiproom.chat.orders import parse_order, require_code
from shiproom.chat.phrases import Command
from shiproom.chat.protocol import ChatReader
from shiproom.errors import Refused
from shiproom.signing.folder import Setup
from shiproom.signing.ledger import DeputyState, Ledger
from shiproom.signing.protocol import Approved
from shiproom.verify.history import History
from shiproom.verify.records import Account, Approval, Order

DIGEST_DIGITS = 16


@dataclass(frozen=True)
class CheckedOrder:
    order: Order
    # What the post says of the finding that was asked about.
    command: Command
    # The chat can make an old post anew, and this may be such a copy.
    may_be_copy: bool = False


def day_of(time_ms: int) -> date:
    return datetime.fromtimestamp(time_ms / 1000, UTC).date()


def is_human(person: Person) -> bool:
    return person.active and not person.is_bot and not person.remote


@dataclass(frozen=True)
class OrderReader:
    chat: ChatReader
    setup: Setup
    ledger: Ledger
    now_ms: int

    def read(
        self, post_id: str, verbs: Collection[str], finding: str = "", history: History | None = None
    ) -> CheckedOrder:
        """An order about a repository comes with that repository's verified history."""
        # 1. We are asking the server that the signed policy names, about the lead that it names.
        self._check_policy(history)

        # 2. The post stands as a person typed it.
        post = self.chat.post(post_id)
        if post is None or post.deleted or post.id != post_id:
            raise Refused("order-missing", "The order's post does not exist, or was deleted.")
        if post.edited:
            raise Refused("order-edited", "An edited post is no order. Post it again.")
        person = self.chat.person(post.author_id)
        if post.marks or person is None or not is_human(person):
            raise Refused("order-not-human", "An order must be typed by an active person on this server.")

        # 3. That person is the lead, or the deputy.
        lead = self.setup.lead
        if person.id != lead.id and not self._is_deputy(post, history):
            raise Refused(
                "not-lead",
                f"Only {lead.name}, or a deputy whose delegation this repository holds, can order that.",
            )

        # 4. The whole post is this very order, in a room where it counts.
        command = self._parse(post, "reviewer" if "reassign" in verbs else "shipper")
        if command.verb not in verbs or finding not in (command.findings or [""]):
            raise Refused("order-mismatch", "The post orders something else.")
        self._check_room(post.room_id, finding)

        # 5. It is no copy of an old order. A code serves one post.
        may_be_copy = self.chat.copies_posts()
        if may_be_copy and (code := require_code(command.verb, post)):
            with self.ledger.open() as ledger_tx:
                ledger_tx.use_code(code, post.id)

        digest = sha256(post.text.encode(errors="replace")).hexdigest()
        by, deputy_of = Account(person.id, person.name), None if person.id == lead.id else lead
        listed = command.findings if len(command.findings) > 1 else None
        return CheckedOrder(
            Order(self.chat.origin, post.room_id, post.id, by, post.created_ms, digest, deputy_of, listed),
            command.about(finding) if listed else command,
            may_be_copy,
        )

    def is_from_deputy(self, post_id: str, history: History) -> bool:
        """By the ledger, which holds the lead's own order. The repository need not have the record yet."""
        self._check_policy(history)
        post = self.chat.post(post_id)
        return post is not None and self._is_deputy(post, None)

    def _check_policy(self, history: History | None) -> None:
        policy = history.policy if history else None
        if self.chat.origin != (policy.chat if policy else self.setup.chat):
            raise Refused("wrong-chat", "The trust policy accepts orders from another chat.")
        if policy and policy.lead.id != self.setup.lead.id:
            raise Refused(
                "policy-outdated", "This repository's policy names another lead. Run: shiproom keys publish"
            )

    def _is_deputy(self, post: Post, history: History | None) -> bool:
        """A withdrawal that has not reached the repository yet already counts."""
        deputy_state = self.ledger.get(DeputyState)
        grants = [history.delegation, *filter(None, [deputy_state])] if history else [deputy_state]
        return all(
            grant is not None
            and grant.deputy is not None
            and (grant.deputy.id, grant.order.by.id) == (post.author_id, self.setup.lead.id)
            and grant.order.chat == self.chat.origin
            and grant.order.posted_ms <= post.created_ms
            and max(post.created_ms, self.now_ms) < grant.until_ms
            for grant in grants
        )

    def _parse(self, post: Post, role: str) -> Command:
        accounts = (agent.account_name for agent in self.setup.agents if agent.role == role)
        commands = (parse_order(post.text, account, day_of(post.created_ms)) for account in accounts)
        command = next(filter(None, commands), None)
        if command is None:
            raise Refused("not-an-order", "An order is a whole post, with nothing quoted or added.")
        return command

    def _check_room(self, room_id: str, finding: str) -> None:
        if room_id == self.setup.intake_room:
            return
        room, prefix = self.chat.room(room_id), re.escape(room_marker(self.setup.workspace_id, ""))
        subject = rf"{re.escape(finding)}|campaign-[0-9]+" if finding else ".*"
        # Anyone can copy a marker, so the room must also be one that an agent opened.
        ours = room is not None and any(agent.user_id == room.creator_id for agent in self.setup.agents)
        if not (room and ours and re.fullmatch(f"{prefix}(?:{subject})", room.marker)):
            raise Refused("wrong-room", "An order counts in the finding's room, a campaign's or intake.")


def approved(repo: str, approval: Approval, digest: str) -> Approved:
    """The signer's own words tell the lead that the ship will bring more commits than one."""
    what = f"commit `{approval.candidate}`"
    if commits := approval.commits:
        what += (
            f", the net change of {len(commits)} commit{'s' * (len(commits) > 1)} up to `{approval.tip[:10]}`"
        )
    line = f"Approved for {approval.finding} in `{repo}`: {what}, approval `{digest[:DIGEST_DIGITS]}`."
    return Approved(digest, approval.candidate, line)


def check_card(reader: OrderReader, given: CheckedOrder, card_id: str, approval: Approved) -> None:
    card = reader.chat.post(card_id) if card_id else None
    agents = {agent.user_id for agent in reader.setup.agents}
    if card is None or card.deleted or card.edited or card.author_id not in agents:
        raise Refused("bad-card", "The approval card is gone or was edited. Have the fix reviewed again.")
    # Anywhere else, the agents could keep the true card out of the lead's sight.
    if card.room_id != given.order.room or not _shows(card.text, approval):
        raise Refused("bad-card", f"No card in the order's room shows commit {approval.candidate[:12]}.")
    if card.created_ms >= given.order.posted_ms:
        raise Refused(
            "order-too-early", "The order is older than the approval. Read the card, then order again."
        )


def check_commit_named(given: CheckedOrder, candidate: str, ever_approved: tuple[str, ...]) -> None:
    named = given.command.argument
    advice = f"Order: ship {given.command.finding} {candidate[:12]}"
    if not candidate.startswith(named):
        raise Refused("wrong-commit", f"The order names {named}, but {candidate[:12]} is approved. {advice}")
    if given.may_be_copy and not named:
        raise Refused("commit-required", f"Threads can be moved on this server, so name the commit. {advice}")
    if sum(commit.startswith(named) for commit in ever_approved) > 1:
        raise Refused("commit-required", f"More than one commit has been approved, so name it. {advice}")


def _shows(text: str, approval: Approved) -> bool:
    """Markdown can hold a line and show none of it, as in a link's title."""
    words = (word for block in MarkdownIt().parse(text) for word in block.children or ())
    visible = {word.content for word in words if word.type == "code_inline"}
    stated = approval.card_line in map(str.strip, text.splitlines())
    return stated and {approval.candidate, approval.digest[:DIGEST_DIGITS]} <= visible
