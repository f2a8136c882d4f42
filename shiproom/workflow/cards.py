"""Which post shows an approval in a room. The signer takes a ship's order only beside that post."""

from sqlalchemy import Connection

from shiproom.state import memos, outbox


def card_slot(approval: str, room_id: str) -> str:
    """Of a card that shows this approval alone."""
    return f"card:{approval}:{room_id}"


def card_in(db: Connection, approval: str, room_id: str) -> str:
    """The slot of the post that shows it, if any does."""
    own = card_slot(approval, room_id)
    return memos.SHARED_CARD.get(db, own) or own


def is_shown(db: Connection, approval: str, room_id: str) -> bool:
    return outbox.has_slot(db, card_in(db, approval, room_id))


def note_shared_card(db: Connection, approval: str, room_id: str, slot: str) -> None:
    # The first card stands, or an order typed before a later one would seem too early.
    if not is_shown(db, approval, room_id):
        memos.SHARED_CARD.put(db, slot, card_slot(approval, room_id))
