"""The reviewer's role: one holder per finding, with a deadline and a token that only rises."""

from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select, update

from shiproom.state.database import clock_ms
from shiproom.state.schema import leases


@dataclass(frozen=True, slots=True)
class Lease:
    finding: str
    holder: str
    token: int
    expires_ms: int


def last(db: Connection, finding: str) -> Lease | None:
    row = db.execute(select(*leases.c[*Lease.__slots__]).where(leases.c.finding == finding)).first()
    return Lease(*row) if row else None


def holder(db: Connection, finding: str) -> str:
    lease = last(db, finding)
    return lease.holder if lease and lease.expires_ms > clock_ms(db) else ""


def acquire(db: Connection, finding: str, agent: str, seconds: int) -> Lease | None:
    """`None` while another agent holds it. Taking it again gives a new token, which voids the old one."""
    if holder(db, finding) not in ("", agent):
        return None
    before, now = last(db, finding), clock_ms(db)
    # Tokens start from the clock, so they still rise for the signer after the database is restored or lost.
    token = max(now, before.token + 1 if before else 0)
    db.execute(delete(leases).where(leases.c.finding == finding))
    db.execute(
        insert(leases).values(finding=finding, holder=agent, token=token, expires_ms=now + seconds * 1000)
    )
    return last(db, finding)


def renew(db: Connection, lease: Lease, seconds: int) -> bool:
    now = clock_ms(db)
    mine = (leases.c.finding == lease.finding) & (leases.c.token == lease.token) & (leases.c.expires_ms > now)
    return db.execute(update(leases).where(mine).values(expires_ms=now + seconds * 1000)).rowcount == 1


def release(db: Connection, finding: str) -> None:
    db.execute(update(leases).where(leases.c.finding == finding).values(expires_ms=0))


def overdue(db: Connection) -> list[Lease]:
    """Leases that ran out without being released."""
    query = select(*leases.c[*Lease.__slots__]).where(leases.c.expires_ms.between(1, clock_ms(db)))
    return [Lease(*row) for row in db.execute(query)]
