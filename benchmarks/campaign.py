"""One TLS campaign in local rooms, over 20 repositories and over 200, from the scan to the last ship.

Times are CPU seconds with child processes. `growth` is the ratio of the two totals. No model is used.
"""

import os
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from tests.support.campaigns import add_tls_services, ship_order
from tests.support.workspaces import Local

SIZES, QUICK_SIZES = (20, 200), (1, 10)
ROOM = "campaign-1"


def run(count: int) -> dict[str, float]:
    names, seconds = [f"service-{number}" for number in range(count)], {}

    def say(step: str, text: str, room: str) -> str:
        before = sum(os.times()[:4])
        said: str = rig.say("lead", text, room)
        seconds[step] = round(sum(os.times()[:4]) - before, 1)
        return said

    with tempfile.TemporaryDirectory() as folder, closing(Local(Path(folder))) as rig:
        add_tls_services(rig, names)
        rig.start()
        say("scan", "@scout scan", "intake")
        say("plan", "@scout start all TLS", "intake")
        say("answer", "@migrator 1. Yes 2. Yes 3. Five years", ROOM)
        say("ship", ship_order(say("fix_and_review", "@migrator go", ROOM)), ROOM)
        verdicts = Counter((each.status, len(each.history.ships)) for each in map(rig.judged, names))
        posts = rig.conversation.chat.lines_after(0)
    return {
        **seconds,
        "total": round(sum(seconds.values()), 1),
        "repositories": count,
        "shipped_once_and_judged": verdicts["passed", 1],
        "posts_by_agents": sum(post.by_agent for post in posts),
    }


def measure(quick: bool) -> dict[str, object]:
    small, large = map(run, QUICK_SIZES if quick else SIZES)
    return {"small": small, "large": large, "growth": round(large["total"] / small["total"], 1)}
