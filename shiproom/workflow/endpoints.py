"""What was seen in production: when an endpoint is probed, what a probe changes, and how it is worded.

Chat, `status`, the board and the report all take it from `endpoints_of`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from shiproom.config import Config
from shiproom.state.memos import EndpointRecord

MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS
# The pause between probes is this share of the time since a ship, or since an endpoint stopped answering.
BACK_OFF = 0.25


def is_due(record: EndpointRecord, landed_ms: int, now_ms: int) -> bool:
    """A deploy follows its ship by minutes or days, so the probes thin out until they are daily again."""
    if record.probed_ms <= landed_ms <= now_ms:
        return True
    quiet_ms = record.probed_ms - max(landed_ms, record.inconclusive_since_ms)
    # A clock that was set back must not stop the probes.
    return abs(now_ms - record.probed_ms) >= min(max(quiet_ms * BACK_OFF, MINUTE_MS), DAY_MS)


def after_probe(record: EndpointRecord, status: str, group: str, note: str, time_ms: int) -> EndpointRecord:
    """An inconclusive probe changes nothing of what was seen before."""
    record = replace(record, probed_ms=time_ms, note=note)
    if status == "inconclusive":
        return replace(record, inconclusive_since_ms=record.inconclusive_since_ms or time_ms)
    record = replace(record, seen=status, group=group, seen_ms=time_ms, inconclusive_since_ms=0)
    if status == "classical":
        has_fallen = record.announced == "post-quantum"
        return replace(record, announced=status, fell_ms=time_ms if has_fallen else record.fell_ms)
    # Behind a load balancer, old and new servers may answer in turn. That is one fall, and not many.
    announced = status if abs(time_ms - record.fell_ms) >= HOUR_MS else record.announced
    return replace(record, announced=announced, post_quantum_ms=time_ms)


@dataclass(frozen=True, slots=True)
class Endpoint:
    repo: str
    address: str
    record: EndpointRecord

    @property
    def status(self) -> str:
        """That of the latest probe."""
        return "inconclusive" if self.record.inconclusive_since_ms else self.record.seen or "not probed"

    @property
    def has_fallen_back(self) -> bool:
        return self.record.seen == "classical" and bool(self.record.post_quantum_ms)

    @property
    def standing(self) -> str:
        """Only a post-quantum result of the latest probe is called "seen in production"."""
        record = self.record
        seen = f"{record.seen} key exchange ({record.group}) on {day(record.seen_ms)}"
        match self.status:
            case "post-quantum":
                return f"seen in production: {seen}"
            case "classical" if self.has_fallen_back:
                return f"fell back to {seen}; it was last post-quantum on {day(record.post_quantum_ms)}"
            case "classical":
                return seen
            case "inconclusive":
                earlier = f"; the last answer was {seen}" if record.seen else ""
                return f"inconclusive on {day(record.probed_ms)} ({record.note.rstrip('.')}){earlier}"
        return "not probed yet"

    def to_json(self) -> dict[str, Any]:
        record = self.record
        return {
            "address": self.address,
            "status": self.status,
            "group": record.group if self.status == record.seen else None,
            "probed": _time(record.probed_ms),
            "seen_in_production": day(record.seen_ms) if self.status == "post-quantum" else None,
            "last_post_quantum": _time(record.post_quantum_ms),
            "note": record.note or None,
            "standing": self.standing,
        }


def endpoints_of(config: Config, records: Mapping[str, EndpointRecord]) -> list[Endpoint]:
    """Addresses come from shiproom.toml alone. What most needs a look is first."""
    listed = (
        Endpoint(name, address, records.get(address, EndpointRecord()))
        for name, repo in config.repos.items()
        for address in dict.fromkeys(repo.endpoints)
    )
    return sorted(listed, key=lambda each: (not each.has_fallen_back, each.status == "post-quantum"))


def day(time_ms: int) -> str:
    return datetime.fromtimestamp(time_ms / 1000, UTC).date().isoformat()


def _time(time_ms: int) -> str | None:
    return f"{datetime.fromtimestamp(time_ms / 1000, UTC):%Y-%m-%dT%H:%M:%SZ}" if time_ms else None
