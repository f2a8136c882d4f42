"""Mattermost's JSON, as our values."""

import re

from shiproom.bot.mattermost.rest import Json
from shiproom.chat.model import Mark, Person, Post, Room

LONGEST_PURPOSE = 250
_MARKER = re.compile(r"\[(shiproom:[^\[\]\s]+)\]\s*\Z")
# By how a prop's name starts; the first that fits. Mattermost names each new source `from_...`.
_MARKS: dict[str, Mark] = {
    "from_webhook": "webhook",
    "from_bot": "bot",
    "from_oauth_app": "oauth",
    "from_": "plugin",
    "override_": "webhook",
    "webhook_": "webhook",
    # The Agents plug-in posts with its user's own session, and its answers may not open links.
    "ai_generated": "ai",
    "unsafe_links": "ai",
    # The Wrangler plug-in's copies, which older servers do not mark as a plug-in's.
    "wrangler": "plugin",
    # Buttons and menus, which no message box can make.
    "attachments": "plugin",
    "mm_blocks": "plugin",
}


def is_id(text: str) -> bool:
    """Ids go into request paths, and the signer gets them from a bot that it does not trust."""
    return bool(re.fullmatch(r"[a-z0-9]{26}", text))


def to_person(user: Json) -> Person:
    return Person(
        id=user["id"],
        name=user["username"],
        is_bot=bool(user.get("is_bot")),
        active=not user.get("delete_at"),
        remote=bool(user.get("remote_id")),
    )


def to_room(channel: Json) -> Room:
    marker = _MARKER.search(channel["purpose"])
    return Room(
        id=channel["id"],
        name=channel["name"],
        private=channel["type"] != "O",
        archived=bool(channel["delete_at"]),
        creator_id=channel["creator_id"],
        marker=marker[1] if marker else "",
    )


def marked_purpose(purpose: str, marker: str) -> str:
    suffix = f" [{marker}]"
    return (purpose[: LONGEST_PURPOSE - len(suffix)] + suffix).strip()


def _mark_of(prop: str) -> Mark | None:
    return next((mark for start, mark in _MARKS.items() if prop.startswith(start)), None)


def to_post(post: Json, direct_to: str = "") -> Post:
    props = post.get("props") or {}
    marks = {mark for name, value in props.items() if value and (mark := _mark_of(name))}
    if post.get("type"):
        marks.add("system")
    if post.get("remote_id"):
        marks.add("remote")
    return Post(
        id=post["id"],
        room_id=post["channel_id"],
        author_id=post["user_id"],
        text=post["message"],
        created_ms=post["create_at"],
        thread_id=post["root_id"],
        edited=bool(post["edit_at"]),
        deleted=bool(post["delete_at"]),
        marks=frozenset(marks),
        direct_to=direct_to,
    )
