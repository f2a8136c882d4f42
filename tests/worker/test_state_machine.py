"""Seeded walks over orders, verdicts, pushes, takeovers and restarts. The invariants hold at every step."""

import os
import random

import pytest

from shiproom.state import leases
from tests.support.endurance import pending, with_backup
from tests.support.machine import Gates
from tests.support.programs import require_sandbox
from tests.support.repos import git, push
from tests.support.workspaces import hashing_service

FINDINGS = ("F1", "F2")
# One walk on each database. SHIPROOM_TEST_SEEDS=20 takes more.
SEEDS = range(int(os.environ.get("SHIPROOM_TEST_SEEDS", 1)))
ONWARD = {
    "open": "@scout start {}",
    "asking": "@migrator go {}",
    "stuck": "@migrator go {}",
    "shipped": "@shipper revert {}",
}


class Walk:
    def __init__(self, rig, gates, chance):
        self.rig, self.gates, self.chance = rig, gates, chance
        self.steps = 0
        # The lead's orders to ship, each with its finding and the commit that stood approved just then.
        self.orders = {}
        self.ships = []
        self.main = rig.main("shop")

    def take(self, move, finding):
        self.steps += 1
        assert self.steps < 400, "the walk makes no headway"
        before = {finding: self.rig.finding(finding) for finding in FINDINGS}
        self.gates.settle(move(self, before[finding]) or "")
        self.check_roles()
        if self.main != self.rig.main("shop"):
            self.main = self.rig.main("shop")
            self.check_ships(before)

    def stops(self, finding, gate=""):
        return [s for s in self.gates.stops if s.run.job.finding == finding and gate in ("", s.gate)]

    def situation(self, finding):
        """Its state, and the gates where its jobs stand."""
        return {self.rig.state(finding), *(stop.gate for stop in self.stops(finding))}

    def onward(self, finding):
        if stops := self.stops(finding["id"]):
            return self.gates.let_go(self.chance.choice(stops), "passed")
        if finding["state"] == "approved":
            return self.order(finding)
        return self.rig.post("lead", ONWARD.get(finding["state"], "@migrator retry {}").format(finding["id"]))

    def order(self, finding):
        commit = finding["candidate"] or ""
        post = self.rig.post("lead", f"@shipper ship {finding['id']} {commit}")
        if finding["state"] == "approved":
            self.orders[post] = finding["id"], commit
        return post

    def order_without_the_right(self, finding):
        return self.rig.post("engineer", f"@shipper ship {finding['id']} {finding['candidate']}")

    def reject(self, finding):
        return self.rig.post("lead", f"@shipper reject {finding['id']}: not like this")

    def refuse(self, finding):
        self.gates.let_go(self.stops(finding["id"], "checks")[-1], "failed")

    def spend_quota(self, finding):
        self.gates.let_go(self.stops(finding["id"], "checks")[-1], "quota")

    def reassign(self, finding):
        name = self.chance.choice(["reviewer", "backup"])
        return self.rig.post("lead", f"@reviewer reassign {finding['id']} to {name}")

    def run_out_lease(self, finding):
        with self.rig.database.writing() as db:
            leases.renew(db, leases.last(db, finding["id"]), 0)

    def push(self, finding):
        """Onto the work branch, which is then offered as main. The hook refuses that."""
        bare, branch = self.rig.remotes["shop"], f"shiproom/{finding['id']}"
        content = git(bare, "show", f"{branch}:{finding['path']}")
        commit = push(bare, {finding["path"]: f"# Step {self.steps}\n{content}\n"}, branch, start=branch)
        git(bare, "push", "--force", ".", f"{commit}:main", check=False)

    def restart(self, _):
        self.rig.restart()

    def check_roles(self):
        assert self.gates.signed_without_the_role == []
        for finding in FINDINGS:
            reviewers = [job.payload["agent"] for job in pending(self.rig, finding=finding, kind="review")]
            with self.rig.database.reading() as db:
                assert len(reviewers) <= 1 and leases.holder(db, finding) in ("", *reviewers)

    def check_ships(self, before):
        verdict = self.rig.judged("shop")
        assert verdict.status == "passed", verdict.problems
        for ship in verdict.history.ships[len(self.ships) :]:
            finding, commit = ship.record.finding, ship.approval.candidate
            # Popped, since an order is good for one ship.
            assert self.orders.pop(ship.record.order.post) == (finding, commit)
            assert (before[finding]["state"], before[finding]["candidate"]) == ("approved", commit)
            assert self.rig.state(finding) == "shipped"
        self.ships = verdict.history.ships


# A walk meets each upset once, at a random moment when some finding is in that situation.
UPSETS = [
    (Walk.order, "checks"),
    (Walk.order, "ship"),
    (Walk.order, "shipped"),
    (Walk.order_without_the_right, "approved"),
    (Walk.reject, "ship"),
    (Walk.refuse, "checks"),
    (Walk.spend_quota, "checks"),
    (Walk.reassign, "approve"),
    (Walk.reassign, "approved"),
    (Walk.run_out_lease, "checks"),
    (Walk.run_out_lease, "approve"),
    (Walk.push, "approved"),
    (Walk.restart, "approve"),
    (Walk.restart, "ship"),
]


@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", SEEDS)
def test_one_holder_no_ship_without_approval_and_a_later_order_and_one_ship_per_order(
    either_database, local, monkeypatch, seed
):
    require_sandbox()
    rig = local(with_backup())
    rig.add_repo("shop", hashing_service("mark", "tag"), test="true")
    rig.configure("limits", parallel_jobs=30)
    rig.say("lead", "@scout scan")
    chance, left = random.Random(f"{either_database} {seed}"), list(UPSETS)
    walk = Walk(rig, Gates(rig, monkeypatch), chance)
    while left:
        finding = chance.choice(FINDINGS)
        situation = walk.situation(finding)
        possible = [upset for upset in left if upset[1] in situation]
        if possible and chance.random() < 0.6:
            left.remove(upset := chance.choice(possible))
            walk.take(upset[0], finding)
        else:
            walk.take(Walk.onward, finding)
    # Wherever the walk ended, a ship is still in reach.
    while unshipped := [finding for finding in FINDINGS if rig.state(finding) != "shipped"]:
        walk.take(Walk.onward, chance.choice(unshipped))
    assert [event for event in rig.events("job.failed") if "fault in" in event["reason"]] == []
    assert len(walk.ships) == len(rig.events("shipped")) >= len(FINDINGS)
