"""The soak's zeros mean something only if its tally can see each fault."""

import random

from benchmarks.soak.crowd import Crowd
from benchmarks.soak.tally import tally
from tests.support.repos import git


def test_the_tally_sees_a_lost_mention_a_doubled_answer_and_a_commit_that_nobody_ordered(serve, server):
    rig = serve("tag")
    crowd = Crowd(server, rig, 1, random.Random(0))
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
