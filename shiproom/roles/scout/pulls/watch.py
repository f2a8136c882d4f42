"""Polls the forges. While nothing changes, a repository costs two conditional requests and no job."""

from collections.abc import Iterable
from hashlib import sha256

from shiproom.errors import ShiproomError
from shiproom.forges.protocol import PullRequest
from shiproom.guard import mask
from shiproom.state import memos
from shiproom.workflow.context import Context
from shiproom.workflow.transaction import Transaction, open_transaction

TRACE = "forges"
# A blink is not news.
TELL_AT_FAILURE = 3


def watch_forges(context: Context) -> None:
    for name, repo in context.config.repos.items():
        if not repo.is_watched_on_forge or context.stopping.is_set():
            continue
        try:
            forge = context.forge(name)
            seen = fingerprint(forge.branch_tip(repo.branch), forge.open_pulls(repo.branch))
        except ShiproomError as error:
            with open_transaction(context, TRACE) as tx:
                note_trouble(tx, name, str(error))
            continue
        with context.database.reading() as db:
            is_news = memos.FORGE_SETTLED.get(db, name) != seen
        if is_news:
            with open_transaction(context, TRACE) as tx:
                tx.look_at_forge(name)


def fingerprint(tip: str, pulls: Iterable[PullRequest]) -> str:
    return sha256(ascii((tip, sorted(pulls, key=lambda pull: pull.number))).encode()).hexdigest()


def note_trouble(tx: Transaction, repo: str, reason: str) -> None:
    """The next poll looks again. The lead hears of it once, however long it lasts."""
    memos.FORGE_SETTLED.put(tx.db, None, repo)
    earlier = memos.FORGE_TROUBLE.every(tx.db)
    trouble = memos.ForgeTrouble(mask(reason), earlier[repo].failures + 1 if repo in earlier else 1)
    memos.FORGE_TROUBLE.put(tx.db, trouble, repo)
    # One outage of a forge meets all of its repositories.
    is_told = any(
        each.reason == trouble.reason and each.failures >= TELL_AT_FAILURE for each in earlier.values()
    )
    if trouble.failures == TELL_AT_FAILURE and not is_told:
        tx.event("forge.failed", repo=repo, reason=trouble.reason)
        tx.post("scout", tx.intake, "forge.trouble", repo=repo, reason=trouble.reason)
