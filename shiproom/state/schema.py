"""Our tables. A change here needs a revision in `migrations/versions`."""

from typing import Any

from sqlalchemy import JSON, BigInteger, Boolean, Column, Float, Index, Integer, MetaData, Table, Text
from sqlalchemy.types import TypeDecorator

metadata = MetaData()


class AnyText(TypeDecorator[str]):
    """PostgreSQL refuses a NUL, and both refuse half a surrogate pair. A test's output may hold either."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()


def text(name: str, **options: Any) -> Column[str]:
    return Column(name, AnyText, nullable=False, default="", **options)


def number(name: str, **options: Any) -> Column[int]:
    return Column(name, BigInteger, nullable=False, default=0, **options)


def flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, default=False)


def sequence() -> Column[int]:
    return Column("seq", Integer, primary_key=True, autoincrement=True)


# The text of a post is not kept here: what an agent refused is stored nowhere.
inbox = Table(
    "inbox",
    metadata,
    text("post_id", primary_key=True),
    text("room_id"),
    text("author_id"),
    number("created_ms"),
    flag("made_work"),
    Index("inbox_by_room", "room_id", "created_ms"),
    Index("inbox_by_author", "author_id", "created_ms"),
)

outbox = Table(
    "outbox",
    metadata,
    sequence(),
    text("key", unique=True),
    text("action"),
    text("agent"),
    text("room_id"),
    text("thread_id"),
    text("text"),
    text("file_name"),
    text("file_text"),
    text("slot", index=True),
    text("post_id", index=True),
    text("worker"),
    text("status"),
    flag("doubtful"),
    number("created_ms"),
    Index("outbox_by_room", "status", "room_id", "seq"),
)

jobs = Table(
    "jobs",
    metadata,
    sequence(),
    text("id", unique=True),
    text("kind"),
    text("queue"),
    text("lane", index=True),
    text("finding", index=True),
    Column("payload", JSON, nullable=False),
    text("trace"),
    text("status", index=True),
    number("starts"),
    Column("failures", JSON, nullable=False),
    number("due_ms"),
    text("note"),
)

workers = Table("workers", metadata, text("id", primary_key=True), number("seen_ms"))

events = Table(
    "events",
    metadata,
    sequence(),
    number("time_ms"),
    text("event", index=True),
    text("trace"),
    text("finding", index=True),
    Column("fields", JSON, nullable=False),
)

findings = Table(
    "findings",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    text("repo", index=True),
    text("origin"),
    text("title"),
    text("path"),
    text("family"),
    text("priority"),
    Column("rank", JSON, nullable=False),
    Column("years_late", Float),
    text("lifetime"),
    Column("detail", JSON, nullable=False),
    flag("present"),
    text("kept_until"),
    text("state", index=True),
    text("reason"),
    text("helper"),
    text("resume"),
    number("queued"),
    text("engineer"),
    text("engineer_id"),
    text("room_id"),
    text("base"),
    text("candidate"),
    number("rounds"),
    number("extensions"),
    text("ship"),
    text("risk"),
    text("risk_review_on"),
    number("created_ms"),
    number("changed_ms"),
    number("campaign", server_default="0"),
)

constraints = Table(
    "constraints",
    metadata,
    text("finding", primary_key=True),
    number("number", primary_key=True),
    text("text"),
    text("author"),
    text("author_id"),
    text("post_id"),
    flag("active"),
)

artifacts = Table(
    "artifacts",
    metadata,
    sequence(),
    text("subject"),
    text("kind"),
    number("time_ms"),
    Column("body", JSON, nullable=False),
    Index("artifacts_by_subject", "subject", "kind"),
)

leases = Table(
    "leases",
    metadata,
    text("finding", primary_key=True),
    text("holder"),
    number("token"),
    number("expires_ms"),
)

rooms = Table(
    "rooms",
    metadata,
    text("subject", primary_key=True),
    text("room_id", index=True),
    text("name"),
    text("link"),
)

documents = Table(
    "documents",
    metadata,
    text("room", primary_key=True),
    text("name", primary_key=True),
    text("owner"),
    text("content"),
)

usage = Table(
    "usage",
    metadata,
    sequence(),
    text("day", index=True),
    text("subject", index=True),
    text("agent"),
    text("model"),
    number("tokens"),
    Column("cost", Float),
)

journal = Table(
    "journal", metadata, text("run", primary_key=True), text("entry", primary_key=True), text("reply")
)

memos = Table("memos", metadata, text("name", primary_key=True), Column("value", JSON, nullable=False))

local_rooms = Table(
    "local_rooms",
    metadata,
    text("name", primary_key=True),
    text("marker"),
    text("creator_id"),
    flag("private"),
    flag("archived"),
)

local_posts = Table(
    "local_posts",
    metadata,
    sequence(),
    text("id", unique=True),
    text("room_id"),
    text("author_id"),
    text("text"),
    text("thread_id"),
    text("key", index=True),
    text("file_name"),
    text("file_text"),
    number("created_ms", index=True),
    flag("edited"),
    flag("pinned"),
)
