"""The words to type, and where. They come from the messages that the agents post."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from shiproom.state.rooms import OurRoom
from shiproom.templates.messages import Messages
from shiproom.templates.template import CORE_ROLES, Template

# The name of each core role's account, as pairs.
Accounts = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class AdviceLink:
    name: str
    # Empty for a local room.
    url: str

    @classmethod
    def to_room(cls, room: OurRoom) -> "AdviceLink":
        return cls(f"~{room.name}", room.url)


def accounts_of(template: Template, prefix: str) -> Accounts:
    return tuple((role, prefix + template.agent_for(role).name) for role in CORE_ROLES)


def advise(accounts: Accounts, message: str, values: Mapping[str, object]) -> list[str]:
    """One of `advice.yaml`, cut into prose and what is to be typed, by turns. It begins with prose."""
    return re.split(r"`((?:@|shiproom )[^`]*)`", _messages(accounts).render(f"advice.{message}", **values))


def spoken_list(ids: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(ids[:-1]), *ids[-1:]]))


@lru_cache(maxsize=2)
def _messages(accounts: Accounts) -> Messages:
    return Messages(dict(accounts))
