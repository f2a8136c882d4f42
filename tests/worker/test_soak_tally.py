"""The soak's zeros mean something only if its tally can see each fault."""

import random
import time

from benchmarks.soak.crowd import Crowd
from benchmarks.soak.tally import faults, tally
from shiproom.verify import records
from tests.support.repos import git


def test_the_tally_sees_a_lost_mention_a_doubled_answer_and_a_commit_that_nobody_ordered(serve, server):
    rig = serve("tag")
    crowd = Crowd(server, rig, 1, 0, random.Random(0))
    crowd.started.append("F1")
    crowd.chat(3)
    for post in (crowd.chatter[0], crowd.chatter[1], crowd.chatter[1]):
        server.post_as(rig.team.user_id("scout"), post["channel_id"], "An answer", root_id=post["id"])
    bare = rig.remotes["shop"]
    git(
        bare,
        "update-ref",
        "refs/heads/main",
        git(bare, "commit-tree", "main^{tree}", "-p", "main", "-m", "x"),
    )
    assert tally(crowd, rig) == {
        "ships": 0,
        "lost": 1,
        "duplicated": 1,
        "unordered_ships": 1,
        "judge": "failed",
    }


def test_the_tally_sees_each_fault_of_a_batch(serve, server):
    rig = serve("tag")
    crowd, shipper = Crowd(server, rig, 0, 2, random.Random(0)), rig.team.user_id("shipper")
    cards = "\n".join(f"Approved for {finding} in `shop`" for finding in ("F1", "F2", "F3"))
    server.post_as(rig.team.user_id("reviewer"), rig.intake, cards)
    time.sleep(0.002)
    post = server.post_as(rig.lead.id, rig.intake, "@shipper ship F2, F3 and F4")
    crowd.batches.append(post)
    answer = server.post_as(shipper, rig.intake, "\nShipped: **F1** **F2** **F3** **F4**", root_id=post["id"])
    order = records.Order("", rig.intake, post["id"], records.Account("", ""), 0, "", findings=("F2", "F3"))

    def counted(*findings):
        ships = [records.Ship(None, finding, "", "", None, order) for finding in findings]
        return {fault: count for fault, count in faults(crowd, ships, len(ships)).items() if count}

    assert counted("F2", "F3") == {}
    assert counted("F2") == {"lost": 1}
    assert counted("F2", "F3", "F3") == {"duplicated": 1, "unordered_ships": 1}
    assert counted("F1", "F2", "F3") == {"unordered_ships": 1}, "the order does not name it"
    assert counted("F2", "F3", "F4") == {"unordered_ships": 1}, "no card showed it"
    server.world.posts[answer["id"]]["message"] = "Under way: **F3**\nShipped: **F2**"
    assert counted("F2", "F3") == {"lost": 1}
    server.post_as(shipper, rig.intake, "\nShipped: **F3**", root_id=post["id"])
    assert counted("F2", "F3") == {"duplicated": 1}
