"""What went wrong, counted from the chat server and from Git. The worker's database has no say."""

from collections import Counter
from pathlib import Path

from benchmarks.soak.crowd import Crowd
from shiproom.verify.history import Shipped
from tests.support.repos import git
from tests.support.workspaces import Served

# In a finding's room, each of these is said once.
ONCE = ("is approved at", "Shipped F")


def tally(crowd: Crowd, rig: Served) -> dict:
    verdicts = [rig.judged(repo) for repo in rig.remotes]
    ships = [ship for verdict in verdicts for ship in verdict.history.ships]
    moves = sum(_moves_of_main(remote) for remote in rig.remotes.values())
    answers = Counter(
        post["root_id"] for room in list(crowd.world.channels) for post in crowd.by_agents(room)
    )
    return {
        "ships": len(ships),
        "lost": sum(not answers[post["id"]] for post in crowd.chatter + crowd.commands),
        "duplicated": sum(max(answers[post["id"]] - 1, 0) for post in crowd.chatter)
        + _repeated_work(crowd)
        + _repeats([ship.record.finding for ship in ships]),
        "unordered_ships": moves - len({ship.record.order.post for ship in ships if _ordered(crowd, ship)}),
        "judge": next((verdict.status for verdict in verdicts if verdict.status != "passed"), "passed"),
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


def _ordered(crowd: Crowd, ship: Shipped) -> bool:
    """The chat server has the lead's order, in the finding's room and after its card."""
    finding = ship.record.finding
    order, room = crowd.world.posts.get(ship.record.order.post), dict(crowd.finding_rooms()).get(finding, "")
    wanted = {"user_id": crowd.people["lead"], "channel_id": room, "message": f"@shipper ship {finding}"}
    if order is None or not wanted.items() <= order.items():
        return False
    cards = (post for post in crowd.by_agents(room) if "is approved at" in post["message"])
    return any(card["create_at"] < order["create_at"] for card in cards)
