"""What the models have cost, and the replies already paid for."""

from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, insert, select

from shiproom.state.schema import journal, usage


@dataclass(frozen=True, slots=True)
class Spent:
    agent: str
    requests: int
    tokens: int
    # US dollars. `None` when the price of any request is unknown.
    cost: float | None


def add(
    db: Connection, day: str, subject: str, agent: str, model: str, tokens: int, cost: float | None
) -> None:
    db.execute(
        insert(usage).values(day=day, subject=subject, agent=agent, model=model, tokens=tokens, cost=cost)
    )


def tokens(db: Connection, **equal: str) -> int:
    return int(db.scalar(select(func.sum(usage.c.tokens)).select_from(usage).filter_by(**equal)) or 0)


def by_agent(db: Connection, **equal: str) -> list[Spent]:
    sums = func.count(), func.sum(usage.c.tokens), func.count(usage.c.cost), func.sum(usage.c.cost)
    query = select(usage.c.agent, *sums).filter_by(**equal).group_by("agent").order_by("agent")
    return [
        Spent(agent, requests, int(total), cost if priced == requests else None)
        for agent, requests, total, priced, cost in db.execute(query)
    ]


def recall(db: Connection, run: str, entry: str) -> str | None:
    reply: str | None = db.scalar(select(journal.c.reply).filter_by(run=run, entry=entry))
    return reply


def remember(db: Connection, run: str, entry: str, reply: str) -> None:
    db.execute(delete(journal).filter_by(run=run, entry=entry))
    db.execute(insert(journal).values(run=run, entry=entry, reply=reply))


def forget(db: Connection, run: str) -> None:
    db.execute(delete(journal).filter_by(run=run))
