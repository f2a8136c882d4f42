"""The strict grammar of orders. The bot and the signer both read a post with `parse_order`.

A post is an order only when all of it is: one mention, one phrase, and at most some courtesy.
"""

import re
from collections import Counter
from dataclasses import replace
from datetime import date

from shiproom.chat.dates import parse_date
from shiproom.chat.mentions import mentions
from shiproom.chat.model import Post
from shiproom.chat.phrases import FINDING, MOST_CHARACTERS, MOST_FINDINGS, PLEASE, Command, pattern, plain
from shiproom.errors import Refused

CODE_MINUTES = 10
# A copy of the first two can only stop work, and the signer has a ship name its commit instead.
NEED_NO_CODE = ("pause", "withdraw-delegation", "ship")

LIST_VERBS = ("ship", "accept-risk", "dismiss")

_F = f"(?P<findings>{FINDING})"
# After a ship's finding and white space alone, `f123456` is a commit. Anywhere else it is a finding.
_SHIP_ITEM = rf"({FINDING})\b(?> ([0-9a-f]{{7,64}})\b)?+"
_ITEM = rf"({FINDING})\b()"
_GAP = r"(?:\s*+[,;]\s*+(?:and |&\s*+)?|\s*+&\s*+| and | )"
_BULLET = r"[\t\x20\r]*+\n\s*+[-*] "


def _list_of(item: str) -> str:
    """On one line or several, or with a bullet before each. `F2 - F7` is a range, and no list."""
    return rf"(?P<findings> {item}(?>{_GAP}{item})*+|(?>{_BULLET}{item})++)"


_NAME = r"@?(?P<argument>[a-z0-9](?:[a-z0-9._-]{0,62}[a-z0-9_])?)"
_REASON = r"\s*+:\s*+(?P<text>.+)"
_THANKS = rf"(?:[\s,.!;]++{PLEASE}){{0,2}}"
_END = rf"{_THANKS}\s*+(?:\.|!++)?"
_ORDERS = {
    verb: pattern(source)
    for verb, source in {
        "ship": rf"ship{_list_of(_SHIP_ITEM)}{_END}",
        "accept-risk": rf"accept risks?{_list_of(_ITEM)}{_REASON}",
        "reject": rf"reject {_F}{_REASON}",
        "dismiss": rf"dismiss{_list_of(_ITEM)}{_REASON}",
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
    found = mentions(post, [account]) if len(post) <= MOST_CHARACTERS else []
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


def first_list(verb: str, text: str) -> list[tuple[str, str]]:
    """The first run of findings in words that are no order, each with its commit if it has one."""
    words = " ".join(re.sub(r"\n[-*] ", " ", plain(text)).split())
    found = pattern(_list_of(_SHIP_ITEM if verb == "ship" else _ITEM)).search(f" {words}")
    return _items(verb, found[0]) if found else []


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


def _items(verb: str, listed: str) -> list[tuple[str, str]]:
    found = pattern(_SHIP_ITEM if verb == "ship" else _ITEM).findall(listed)
    return [(finding.upper(), commit.lower()) for finding, commit in found]


def _order(verb: str, fields: dict[str, str], reason: str, today: date) -> Command:
    items = _items(verb, fields.get("findings", ""))
    named = Counter(finding for finding, _ in items)
    if len(named) > MOST_FINDINGS:
        raise Refused("too-many", f"An order takes up to {MOST_FINDINGS} findings. Give the rest in another.")
    order = Command(
        verb,
        findings=tuple(named),
        argument=fields.get("argument", "").lower(),
        day=_coming_day(fields["day"], today) if "day" in fields else None,
        commits=tuple(item for item in items if item[1]),
        repeated=tuple(finding for finding, times in named.items() if times > 1),
    )
    if len(named) == 1:
        order = order.about(order.finding)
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
