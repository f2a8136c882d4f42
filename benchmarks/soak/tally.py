"""What went wrong, counted from the chat server and from Git. The worker's database has no say."""

import re
from collections import Counter
from pathlib import Path

from benchmarks.soak.crowd import Crowd
from shiproom.verify.records import Ship
from tests.support.repos import git
from tests.support.workspaces import Served

# In a finding's room, each of these is said once.
ONCE = ("is approved at", "Shipped F")


def tally(crowd: Crowd, rig: Served) -> dict:
    verdicts = [rig.judged(repo) for repo in rig.remotes]
    ships = [ship.record for verdict in verdicts for ship in verdict.history.ships]
    moves = sum(_moves_of_main(remote) for remote in rig.remotes.values())
    judged = next((verdict.status for verdict in verdicts if verdict.status != "passed"), "passed")
    return {"ships": len(ships), **faults(crowd, ships, moves), "judge": judged}


def faults(crowd: Crowd, ships: list[Ship], moves: int) -> dict:
    """A move of main counts as ordered once for each finding that an order names, and no more."""
    answers = Counter(
        post["root_id"] for room in list(crowd.world.channels) for post in crowd.by_agents(room)
    )
    return {
        "lost": sum(not answers[post["id"]] for post in crowd.chatter + crowd.commands)
        + len(set(crowd.to_ship) - {ship.finding for ship in ships})
        + sum(not _announced(crowd, ship) for ship in ships if ship.order.findings),
        "duplicated": sum(max(answers[post["id"]] - 1, 0) for post in crowd.chatter + crowd.batches)
        + _repeated_work(crowd)
        + _repeats([ship.finding for ship in ships]),
        "unordered_ships": moves - len({(s.order.post, s.finding) for s in ships if _ordered(crowd, s)}),
    }


def _moves_of_main(remote: Path) -> int:
    """All but the first commit and the genesis record."""
    return int(git(remote, "rev-list", "--first-parent", "--count", "main")) - 2


def _repeats(items: list) -> int:
    return len(items) - len(set(items))


def _repeated_work(crowd: Crowd) -> int:
    rooms = crowd.finding_rooms()
    repeats = _repeats([finding for finding, _ in rooms])
    for room in [crowd.intake, *(room for _, room in rooms)]:
        # A post that is edited in place tells how far a job is, which two jobs may say alike.
        posts = [post for post in crowd.by_agents(room) if not post["edit_at"]]
        if room == crowd.intake:
            repeats += _repeats([(post["root_id"], post["message"]) for post in posts])
        else:
            kinds = (next((w for w in ONCE if w in post["message"]), post["message"]) for post in posts)
            repeats += _repeats(list(kinds))
    return repeats


def _announced(crowd: Crowd, ship: Ship) -> bool:
    """The answer to its list has it among those that shipped."""
    answers = (post for post in crowd.by_agents(crowd.intake) if post["root_id"] == ship.order.post)
    return any(f"**{ship.finding}**" in post["message"].partition("\nShipped:")[2] for post in answers)


def _ordered(crowd: Crowd, ship: Ship) -> bool:
    """The chat server has the lead's order that names it, in its room or intake and after its card there."""
    order, own_room = crowd.world.posts.get(ship.order.post), dict(crowd.finding_rooms()).get(ship.finding)
    if order is None or order["user_id"] != crowd.people["lead"]:
        return False
    words, room = re.findall(r"[@\w]+", order["message"]), order["channel_id"]
    if words[:2] != ["@shipper", "ship"] or ship.finding not in words or room not in (own_room, crowd.intake):
        return False
    cards = (post for post in crowd.by_agents(room) if f"Approved for {ship.finding} in" in post["message"])
    return any(card["create_at"] < order["create_at"] for card in cards)
