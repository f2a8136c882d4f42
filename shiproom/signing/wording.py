"""A record's text, made safe for a commit message or a terminal."""

from shiproom.signing.records import Order


def one_line(text: str) -> str:
    """Text that cannot start a trailer or steer a terminal."""
    if not text.isprintable():
        text = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(text.split())


def ordered_by(order: Order) -> str:
    return order.by.name + (f", deputy of {order.deputy_of.name}" if order.deputy_of else "")
