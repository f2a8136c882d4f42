"""The strict grammar of orders. The bot and the signer both read a post with `parse_order`.

A post is an order only when all of it is: one mention, one phrase, and at most some courtesy.
"""

import re
from dataclasses import replace
from datetime import date

from shiproom.chat.dates import parse_date
from shiproom.chat.mentions import mentions
from shiproom.chat.model import Post
from shiproom.chat.phrases import FINDING, PLEASE, Command, pattern, plain
from shiproom.errors import Refused

LONGEST_ORDER = 16_383
CODE_MINUTES = 10
# A copy of the first two can only stop work, and the signer has a ship name its commit instead.
NEED_NO_CODE = ("pause", "withdraw-delegation", "ship")

_F = f"(?P<finding>{FINDING})"
_NAME = r"@?(?P<argument>[a-z0-9](?:[a-z0-9._-]{0,62}[a-z0-9_])?)"
_REASON = r"\s*+:\s*+(?P<text>.+)"
_THANKS = rf"(?:[\s,.!;]++{PLEASE}){{0,2}}"
_END = rf"{_THANKS}\s*+(?:\.|!++)?"
_ORDERS = {
    verb: pattern(source)
    for verb, source in {
        "ship": rf"ship {_F}(?: (?P<argument>[0-9a-f]{{7,64}}))?{_END}",
        "accept-risk": rf"accept risk {_F}{_REASON}",
        "reject": rf"reject {_F}{_REASON}",
        "dismiss": rf"dismiss {_F}{_REASON}",
        "revert": rf"revert {_F}{_END}",
        "extend": rf"extend {_F}{_END}",
        "publish": rf"publish {_F}{_END}",
        "pause": rf"pause{_END}",
        "resume": rf"resume{_END}",
        "delegate": rf"delegate to {_NAME} until (?P<day>.{{1,60}}?){_END}",
        "withdraw-delegation": rf"withdraw (?:the )?delegation{_END}",
        "reassign": rf"reassign {_F} to {_NAME}{_END}",
    }.items()
}
ORDER_VERBS = frozenset(_ORDERS)

_BEFORE_MENTION = pattern(rf"\s*+(?:{PLEASE}[\s,.!]++)?")
_AFTER_MENTION = pattern(rf"\s*+[,:]?\s*+(?:{PLEASE}[\s,]++)?")
_INDENTED_CODE = re.compile(r"(?:\A|[\r\n])(?: {4}| {0,3}\t)")
_CLOSING_THANKS = pattern(rf"[,.!;\n]\s*{PLEASE}[.!]*\Z")
_REVIEW = pattern(r"(?P<mark>[,;.\n(])?\s{0,9}\breview (?P<day>(?:(?!review).){1,60}?)[).]*\Z")
_CODE = pattern(r"\(code ([0-9a-f]{11})\)\.?\Z")
_CONDITION = pattern(r"(?:only |but )?(?:if|unless|provided|assuming|once|as (?:long|soon) as)\b")


def parse_order(post: str, account: str, today: date) -> Command | None:
    """The order that this whole post gives to `account`, if any. `today` is the post's UTC day."""
    try:
        return read_order(post, account, today)
    except Refused:
        return None


def read_order(post: str, account: str, today: date) -> Command | None:
    """As `parse_order`, but an order's shape with an unusable date or reason raises `Refused`."""
    post, _ = _split_code(post)
    found = mentions(post, [account]) if len(post) <= LONGEST_ORDER else []
    simple = plain(post)
    if len(found) != 1 or not _BEFORE_MENTION.fullmatch(simple, 0, found[0].start):
        return None
    gap = _AFTER_MENTION.match(simple, found[0].end)
    for verb, form in _ORDERS.items():
        if gap and (match := form.fullmatch(simple, gap.end())):
            reason_at = match.start("text") if "text" in form.groupindex else len(post)
            if _INDENTED_CODE.search(simple[:reason_at].rstrip()):
                return None
            return _order(verb, match.groupdict(""), post[reason_at:], today)
    return None


def require_code(verb: str, post: Post) -> str:
    """For a chat that copies posts. The code is a time, so a copy of an old order has an old code."""
    if verb in NEED_NO_CODE:
        return ""
    _, code = _split_code(post.text)
    if not (code and 0 <= post.created_ms - int(code, 16) <= CODE_MINUTES * 60_000):
        raise Refused(
            "code-required",
            "Threads can be moved on this server, so that could be a copy of an old order. Within "
            f"{CODE_MINUTES} minutes, post it again with this at its end: (code {post.created_ms:011x})",
        )
    return code


def _split_code(text: str) -> tuple[str, str]:
    text = text.rstrip()
    found = _CODE.search(plain(text), max(len(text) - 30, 0))
    return (text[: found.start()].rstrip(), found[1].lower()) if found else (text, "")


def _order(verb: str, fields: dict[str, str], reason: str, today: date) -> Command:
    order = Command(
        verb,
        findings=(fields["finding"].upper(),) if "finding" in fields else (),
        argument=fields.get("argument", "").lower(),
        day=_coming_day(fields["day"], today) if "day" in fields else None,
    )
    if not reason:
        return order
    if thanks := _CLOSING_THANKS.search(plain(reason), max(len(reason) - 30, 0)):
        reason = reason[: thanks.start()]
    if verb == "accept-risk":
        reason, day = _split_review(reason, today)
        order = replace(order, day=day)
    _check_reason(verb, plain(reason).strip())
    return replace(order, text=reason.strip())


def _split_review(reason: str, today: date) -> tuple[str, date | None]:
    clause = _REVIEW.search(plain(reason), max(len(reason) - 100, 0))
    if not clause:
        return reason, None
    try:
        return reason[: clause.start()], _coming_day(clause["day"], today)
    except Refused as refusal:
        # "under review by the vendor" is part of the reason; ", review in a bit" is a failed date.
        if refusal.code == "bad-date" and not clause["mark"]:
            return reason, None
        raise


def _coming_day(text: str, today: date) -> date:
    day = parse_date(text, today)
    if day < today:
        raise Refused("past-date", f"{day} has passed.")
    return day


def _check_reason(verb: str, reason: str) -> None:
    if reason == "REASON" or not any(character.isalnum() for character in reason):
        raise Refused("no-reason", "This order needs a reason, in your own words.")
    # Sending a fix back with a question is natural, and it signs nothing.
    if verb != "reject" and (reason.endswith("?") or _CONDITION.match(reason)):
        raise Refused("not-an-order", "A question or a condition is not an order. State the reason.")
