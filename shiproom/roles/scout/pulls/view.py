"""One repository, as one look finds it on the forge and in Git."""

from dataclasses import dataclass
from functools import cached_property

from shiproom.config import Repository
from shiproom.errors import Refused
from shiproom.forges.protocol import Forge
from shiproom.githooks.crypto_check import CryptoCheck
from shiproom.repo import Mirror
from shiproom.state import memos
from shiproom.verify.history import History, UnsignedRun
from shiproom.verify.objects import Git, Objects
from shiproom.verify.records import Policy
from shiproom.verify.replay import Replay
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.history_status import head_of
from shiproom.workflow.transaction import Transaction


@dataclass
class View:
    attempt: JobAttempt
    repo: str
    settings: Repository
    forge: Forge
    mirror: Mirror
    tip: str
    history: History
    policy: Policy
    unsigned_runs: list[UnsignedRun]

    @classmethod
    def fetch(cls, attempt: JobAttempt, repo: str) -> "View":
        context = attempt.context
        settings, mirror = context.repository(repo), context.mirror(repo)
        mirror.fetch()
        tip = head_of(mirror, settings.branch)
        replay = context.replays.setdefault((repo, settings.pin), Replay(settings.pin))
        with Objects(Git(mirror.path)) as objects:
            history = replay.follow(objects, tip)
        if history.policy is None:
            raise Refused("wrong-pin", f"{repo} has no signed history with the pin in shiproom.toml.")
        forge = context.forge(repo)
        return cls(attempt, repo, settings, forge, mirror, tip, history, history.policy, replay.unsigned_runs)

    @cached_property
    def crypto(self) -> CryptoCheck:
        return CryptoCheck(Git(self.mirror.path), self.attempt.context.workspace.scan_cache_dir)

    @cached_property
    def is_public(self) -> bool:
        return self.forge.is_public()

    def may_describe(self, finding_id: str) -> bool:
        with self.attempt.context.database.reading() as db:
            is_allowed = bool(finding_id and memos.PUBLISHED_BY.get(db, finding_id))
        return is_allowed or not self.is_public

    @cached_property
    def records(self) -> dict[int, memos.PullRecord]:
        with self.attempt.context.database.reading() as db:
            return memos.PULLS.get(db, self.repo) or {}

    def remember(self, tx: Transaction, number: int, record: memos.PullRecord | None) -> None:
        known = {**(memos.PULLS.get(tx.db, self.repo) or {}), number: record}
        self.records = {key: each for key, each in known.items() if each}
        memos.PULLS.put(tx.db, self.records, self.repo)
