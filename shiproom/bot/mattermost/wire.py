"""Mattermost's JSON, as our values."""

import re

from shiproom.bot.mattermost.rest import Json
from shiproom.chat.model import Mark, Person, Post, Room

LONGEST_PURPOSE = 250
_MARKER = re.compile(r"\[(shiproom:[^\[\]\s]+)\]\s*\Z")
_MARKS: dict[str, Mark] = {
    "from_webhook": "webhook",
    "override_username": "webhook",
    "from_bot": "bot",
    "from_plugin": "plugin",
    "from_oauth_app": "oauth",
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


def to_post(post: Json, direct_to: str = "") -> Post:
    props = post.get("props") or {}
    marks = {mark for name, mark in _MARKS.items() if props.get(name)}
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
