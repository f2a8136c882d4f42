"""Campaigns: findings of one family that are worked on together, from one room."""

import re
from dataclasses import dataclass, field

from sqlalchemy import Connection

from shiproom.state import findings
from shiproom.state.memos import Memo


@dataclass(frozen=True)
class Campaign:
    number: int
    family: str
    started_ms: int
    # All that it began with, the most urgent first. One that is open again has left it.
    members: tuple[str, ...] = ()
    # Empty once the room is archived.
    room_id: str = ""
    # Set when it covers one repository only.
    repo: str = ""
    # By user id: the direct chat with the migrator, for each engineer who is not in the room.
    direct_rooms: dict[str, str] = field(default_factory=dict)
    # In the order of their numbers, which never change, and the findings that they were asked for.
    questions: tuple[str, ...] = ()
    asked: tuple[str, ...] = ()
    # By a constraint's number: how narrowly it was aimed. A wider answer does not replace a narrower one.
    aims: dict[int, int] = field(default_factory=dict)
    # By finding: what the room or its engineer was last told of it.
    shown: dict[str, str] = field(default_factory=dict)
    last_card_ms: int = 0
    ended_ms: int = 0

    @property
    def has_ended(self) -> bool:
        return bool(self.ended_ms)

    @property
    def subject(self) -> str:
        return subject_of(self.number)

    @property
    def title(self) -> str:
        return f"Campaign {self.number}: {self.family}{f' in {self.repo}' if self.repo else ''}"


# These names are stored.
_CAMPAIGN = Memo("campaign:", Campaign)
_COUNT = Memo("campaigns", int)


def subject_of(number: int) -> str:
    """What its room is for."""
    return f"campaign-{number}"


def number_in(subject: str) -> int:
    """0 for any other room's subject."""
    found = re.fullmatch(r"campaign-([0-9]{1,9})", subject)
    return int(found[1]) if found else 0


def take_number(db: Connection) -> int:
    number = (_COUNT.get(db) or 0) + 1
    _COUNT.put(db, number)
    return number


def get(db: Connection, number: int) -> Campaign | None:
    return _CAMPAIGN.get(db, str(number)) if number else None


def of_finding(db: Connection, finding_id: str) -> Campaign | None:
    """`Finding.campaign` is cheaper, where the number is enough."""
    finding = findings.get(db, finding_id)
    return get(db, finding.campaign) if finding else None


def every(db: Connection) -> list[Campaign]:
    return sorted(_CAMPAIGN.every(db).values(), key=lambda campaign: campaign.number)


def save(db: Connection, campaign: Campaign) -> Campaign:
    _CAMPAIGN.put(db, campaign, str(campaign.number))
    return campaign
