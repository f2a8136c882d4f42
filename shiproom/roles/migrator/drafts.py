"""A model's edits between two jobs: after a review, after it gave up, and after a job that was cut short."""

import hashlib
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import dataclass

from shiproom.errors import Refused, ShiproomError
from shiproom.guard.repository import by_reference, masked_diff, resolve_references
from shiproom.llm.brief import render
from shiproom.repo import Edits, Mirror
from shiproom.roles.migrator.rehearsal import AUTHOR, LONG_AGO
from shiproom.state.findings import Finding
from shiproom.state.memos import EDITS_IN_PROGRESS, KEPT_EDITS, StoredEdits
from shiproom.workflow import work_branch
from shiproom.workflow.artifacts import Candidate
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.transaction import Transaction


@dataclass(frozen=True)
class Drafts:
    attempt: JobAttempt
    finding: Finding
    base: str
    # All that the job's prompt is made from.
    inputs: object

    def resume(self) -> tuple[Edits, str]:
        """The edits to start from, over the base, and what the model should know about them."""
        finding, mirror = self.finding, self.attempt.context.mirror(self.finding.repo)
        with self.attempt.transaction() as tx:
            # The very same job replays its paid replies, which gives the model back all that it had read.
            cut_short = EDITS_IN_PROGRESS.get(tx.db, finding.id)
            if cut_short and cut_short.job != self._job:
                self._keep(tx, cut_short)
            kept = KEPT_EDITS.get(tx.db, finding.id)
            earlier = Candidate.latest(tx.db, finding.id) if finding.candidate else None
        if kept and kept.after == finding.candidate and mirror.has(kept.base):
            originals = mirror.read_many(kept.base, kept.files)
            files = {
                path: None if text is None else resolve_references(b64decode(text), originals.get(path, b""))
                for path, text in kept.files.items()
            }
            return self._on_base(kept.base, files, gave_up=kept.gave_up)
        if earlier and earlier.written_by != "person":
            # If someone has deleted it, the model starts afresh.
            with suppress(ShiproomError):
                work_branch.fetch_withheld(mirror, finding, earlier)
            if mirror.has(earlier.commit):
                return self._on_base(earlier.base, mirror.edits(earlier.commit), summary=earlier.summary)
        return {}, ""

    def checkpoint(self, edits: Edits) -> None:
        stored = self._stored(edits)
        with self.attempt.transaction() as tx:
            EDITS_IN_PROGRESS.put(tx.db, stored, self.finding.id)

    def give_up(self, tx: Transaction, edits: Edits, reason: str) -> None:
        self._keep(tx, self._stored(edits, reason))

    def _keep(self, tx: Transaction, edits: StoredEdits) -> None:
        KEPT_EDITS.put(tx.db, edits, self.finding.id)
        EDITS_IN_PROGRESS.put(tx.db, None, self.finding.id)

    def _stored(self, edits: Edits, gave_up: str = "") -> StoredEdits:
        originals = self.attempt.context.mirror(self.finding.repo).read_many(self.base, edits)
        files = {
            path: None if data is None else b64encode(by_reference(data, originals.get(path, b""))).decode()
            for path, data in edits.items()
        }
        return StoredEdits(self.base, files, self.finding.candidate, self._job, gave_up)

    @property
    def _job(self) -> str:
        return hashlib.sha256(ascii([self.base, self.finding.candidate, self.inputs]).encode()).hexdigest()

    def _on_base(
        self, old_base: str, edits: Edits, summary: str = "", gave_up: str = ""
    ) -> tuple[Edits, str]:
        mirror = self.attempt.context.mirror(self.finding.repo)
        carried, lost = carry_over(mirror, old_base, edits, self.base)
        diff = masked_diff(mirror, old_base, mirror.write_tree(old_base, lost)) if lost else ""
        values = {"summary": summary, "gave_up": gave_up, "paths": sorted(lost), "diff": diff}
        return carried, render("_reminders", "earlier", values)


def carry_over(mirror: Mirror, old_base: str, edits: Edits, base: str) -> tuple[Edits, Edits]:
    """The edits merged with what main has changed since, and those that conflict with it."""
    moved = {change.path for change in mirror.changed(old_base, base)}
    carried = {path: content for path, content in edits.items() if path not in moved}
    lost = {}
    for path in sorted(moved & edits.keys()):
        try:
            alone = mirror.commit(old_base, {path: edits[path]}, "Draft", AUTHOR, LONG_AGO)
            merged = mirror.commit_tree(mirror.merged_tree(base, alone), (base,), "Draft", AUTHOR, LONG_AGO)
            carried |= mirror.edits(merged)
        except Refused as refusal:
            if refusal.code != "empty-change":
                lost[path] = edits[path]
    return carried, lost


def discard(attempt: JobAttempt, finding: Finding) -> None:
    """The edits are a candidate now. Those of a later round stay."""
    with attempt.context.database.writing() as db:
        for memo in (KEPT_EDITS, EDITS_IN_PROGRESS):
            if (stored := memo.get(db, finding.id)) and stored.after == finding.candidate:
                memo.put(db, None, finding.id)
