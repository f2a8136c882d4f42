"""Ties a ship order to the one commit that the lead was shown."""

from markdown_it import MarkdownIt

from shiproom.errors import Refused
from shiproom.signing.orders import CheckedOrder, OrderReader
from shiproom.signing.protocol import Approved

DIGEST_DIGITS = 16


def approved(repo: str, finding: str, candidate: str, digest: str) -> Approved:
    line = f"Approved for {finding} in `{repo}`: commit `{candidate}`, approval `{digest[:DIGEST_DIGITS]}`."
    return Approved(digest, candidate, line)


def check_card(desk: OrderReader, given: CheckedOrder, card_id: str, approval: Approved) -> None:
    card = desk.chat.post(card_id) if card_id else None
    agents = {agent.user_id for agent in desk.setup.agents}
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
    if sum(commit.startswith(named) for commit in ever_approved) > 1:
        raise Refused("commit-required", f"More than one commit has been approved, so name it. {advice}")


def _shows(text: str, approval: Approved) -> bool:
    """Markdown can hold a line and show none of it, as in a link's title."""
    words = (word for block in MarkdownIt().parse(text) for word in block.children or ())
    visible = {word.content for word in words if word.type == "code_inline"}
    stated = approval.card_line in map(str.strip, text.splitlines())
    return stated and {approval.candidate, approval.digest[:DIGEST_DIGITS]} <= visible
