"""One run, inside the hub's namespace. It prints its figures, or fails and keeps the logs."""

import json
import os
import re
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from benchmarks.apart.deployment import Deployment
from benchmarks.apart.network import ADDRESSES, Network
from shiproom.state import findings, jobs, outbox, workers
from tests.support.campaigns import ship_order
from tests.support.endurance import said
from tests.support.people import eventually

PATIENCE_SECONDS = 900
LOCKS = f"""SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE client_addr = '{ADDRESSES["two"]}' AND locktype = 'advisory' AND granted
    AND objid = hashtext('shiproom %s')::oid"""
SHIPS = """SELECT count(*) FROM dbos.workflow_status
    WHERE executor_id = 'two' AND status = 'PENDING' AND queue_name = 'ship-bulk'"""


class Run:
    def __init__(self, network: Network, deployment: Deployment) -> None:
        self._network, self._workers, self.rig = network, deployment.workers, deployment.rig
        self._size = len(self.rig.remotes)

    def approve_all(self) -> str:
        """Returns the order that the card gives."""
        rig = self.rig
        rig.ask(rig.author, rig.intake, "@scout scan", "Scanned", PATIENCE_SECONDS)
        rig.lead.say(rig.intake, "@scout start all TLS")
        self.room = self._until(lambda: rig.lead.rooms().get("campaign-1-tls"), "the room")["id"]
        asked = rig.lead.wait_for(self.room, "Does production TLS end here", seconds=PATIENCE_SECONDS)
        rig.lead.say(self.room, "1. Yes 2. Yes 3. Five years", asked["id"])
        rig.lead.say(self.room, "@migrator go")
        self._until(lambda: self._count("approved") == self._size and self._is_at_rest(), "the approvals")
        return ship_order(rig.lead.wait_for(self.room, "to ship them", seconds=PATIENCE_SECONDS)["message"])

    def ship_through_a_cut(self, order: str, back: str) -> dict[str, float]:
        rig = self.rig
        rig.lead.say(self.room, order)
        self._until(lambda: self._count("shipped") >= self._size // 5, "the first ships")
        figures, cut_at = self._cut_at_the_worst_moment(), time.monotonic()
        self._until(lambda: rig.events("worker.replaced"), "the takeover")
        figures["takeover_seconds"] = round(time.monotonic() - cut_at)
        if back == "at_takeover":
            self._network.join("two")
        self._until(lambda: self._count("shipped") == self._size and self._is_at_rest(), "the batch")
        figures["batch_end_seconds"] = round(time.monotonic() - cut_at)
        self._network.join("two")
        joined_at = time.monotonic()
        self._until(self._is_whole_again, "the second worker's return")
        figures["return_seconds"] = round(time.monotonic() - joined_at)
        return figures

    def serve_with_the_returned_worker_alone(self) -> None:
        self._workers["one"].terminate()
        self._workers["one"].wait(60)
        self.rig.ask(self.rig.author, self.rig.intake, "@scout scan", "Scanned", PATIENCE_SECONDS)
        self._until(self._is_at_rest, "the last scan")

    def tally(self) -> dict[str, int]:
        rig, size = self.rig, self._size
        verdicts = [rig.judged(name) for name in rig.remotes]
        answers = [text for text in said(rig, self.room) if re.match(r"\*\*Shipped \d+ of", text)]
        ships = [ship for verdict in verdicts for ship in verdict.history.ships]
        told = [ship for ship in ships if ship.commit[:10] in "".join(answers)]
        posts = Counter((room, text) for room in (rig.intake, self.room) for text in said(rig, room))
        return {
            "findings": size,
            "shipped_once": sum(len(verdict.history.ships) == 1 for verdict in verdicts),
            "judge_passed": sum(verdict.status == "passed" for verdict in verdicts),
            "ship_events": len(rig.events("shipped")),
            "answers": len(answers),
            "ships_in_answer": len(told) if f"{size} of {size} findings**" in answers[0] else 0,
            "posts_doubled": sum(posts.values()) - len(posts),
        }

    def _cut_at_the_worst_moment(self) -> dict[str, float]:
        """While the second worker is shipping and holds the write lock. It is paused to make sure of that."""
        worker = self._workers["two"]
        while self._count("shipped") < self._size:
            if not self._ask(LOCKS % "writer"):
                continue
            worker.send_signal(signal.SIGSTOP)
            try:
                if (ships := self._ask(SHIPS)) and self._ask(LOCKS % "writer"):
                    self._network.cut("two")
                    with self.rig.database.reading() as db:
                        posts = outbox.count_waiting(db, worker="two")
                    return {"shipped_at_cut": self._count("shipped"), "its_ships": ships, "its_posts": posts}
            finally:
                worker.send_signal(signal.SIGCONT)
        raise AssertionError("The batch ended before the cut.")

    def _is_whole_again(self) -> bool:
        """It beats, holds its name, and has ended every job that it began."""
        with self.rig.database.reading() as db:
            beats = "two" in workers.silences(db)
        log = (self.rig.folder / "two.log").read_text()
        idle = log.count('"Job started') == log.count('"Job done') + log.count('"Job stopped')
        return beats and idle and bool(self._ask(LOCKS % "worker two"))

    def _is_at_rest(self) -> bool:
        with self.rig.database.reading() as db:
            return not (jobs.pending(db) or outbox.count_waiting(db))

    def _count(self, state: str) -> int:
        with self.rig.database.reading() as db:
            return len(findings.ranked(db, state))

    def _ask(self, query: str) -> int:
        with self.rig.database.reading() as db:
            return db.exec_driver_sql(query).scalar_one()

    def _until(self, look, what):
        print(f"{time.strftime('%X')} waiting for {what}", file=sys.stderr, flush=True)
        return eventually(look, PATIENCE_SECONDS, what)


def main(prefix: str, size: str, back: str) -> None:
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    network, folder = Network(prefix), Path(tempfile.mkdtemp(prefix="shiproom-apart-"))
    print(f"The logs are in {folder}", file=sys.stderr, flush=True)
    with ExitStack() as stack:
        names = [f"service-{number}" for number in range(int(size))]
        run = Run(network, Deployment(stack, network, folder, names))
        figures = run.ship_through_a_cut(run.approve_all(), back)
        run.serve_with_the_returned_worker_alone()
        print(json.dumps({**run.tally(), **figures}))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
