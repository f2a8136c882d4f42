"""From a post to its visible answer, against a bare echo bot on the same server in the same run.

The server is the stand-in, or the real one that SHIPROOM_TEST_MATTERMOST_URL and _TOKEN name.
Latency is wall-clock time, so the kinds of post take turns and any load falls on all alike.
"""

import random
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.mention.stopwatch import Stopwatch, echo_room, stopwatch
from tests.support.people import any_team, real_server
from tests.support.workspaces import Served, hashing_service, served

LONG_JOBS = ("F1", "F2", "F3")
# Lets the work that follows an answer end, so that it is not charged to the next post.
PAUSE_SECONDS = 0.02


def measure(quick: bool) -> dict:
    rounds, history = (60, 300) if quick else (400, 5000)
    with tempfile.TemporaryDirectory() as folder, any_team() as team, served(Path(folder), team) as rig:
        # Its tests never end, so each of three fixes stays a running job.
        rig.add_repo("service", hashing_service(*"abcdef"), test="while true; do date; sleep 0.1; done")
        rig.up()
        rig.ask(rig.lead, rig.intake, "@scout scan", "F1")
        rig.lead.invite(rig.intake, rig.author.id)
        with echo_room(team, rig.author) as echo, stopwatch(rig.author) as watch:
            probes = {
                "echo": (echo, "@echo ship F1", "ship F1"),
                "refusal": (rig.intake, rig.words("@shipper ship F1"), "may address me"),
            }
            idle = _p95(watch, probes, rounds)
            working_room = _make_busy(rig, history)
            probes["status"] = (rig.intake, rig.words("@scout status"), "F6")
            probes["room_status"] = (working_room, rig.words("@scout status"), "F1 is")
            probes["help"] = (working_room, rig.words("@migrator help"), "waive")
            busy = _p95(watch, probes, rounds)
        assert len(_running(rig)) == len(LONG_JOBS), "the long jobs ended early"
    return {
        "server": "real" if real_server() else "stand-in",
        "samples": rounds,
        "refusal_p95_ms": round(idle["refusal"], 2),
        "echo_p95_ms": round(idle["echo"], 2),
        "ratio": round(idle["refusal"] / idle["echo"], 2),
        **{f"busy_{name}_p95_ms": round(figure, 2) for name, figure in busy.items()},
        "busy_ratio": round(busy["refusal"] / busy["echo"], 2),
        **{f"busy_{n}_ratio": round(busy[n] / busy["echo"], 2) for n in ("status", "room_status", "help")},
    }


def _p95(watch: Stopwatch, probes: dict[str, tuple[str, str, str]], rounds: int) -> dict[str, float]:
    """A probe is a room, what to post there, and words that the answer must hold."""
    for probe in probes.values():
        watch.milliseconds(*probe)
    turns = list(probes) * rounds
    random.Random(3).shuffle(turns)
    samples: dict[str, list[float]] = {name: [] for name in probes}
    for name in turns:
        time.sleep(PAUSE_SECONDS)
        samples[name].append(watch.milliseconds(*probes[name]))
    return {name: statistics.quantiles(taken, n=20)[-1] for name, taken in samples.items()}


def _make_busy(rig: Served, history: int) -> str:
    """Start the long jobs and fill two rooms with talk. Returns a room whose job is running."""
    rig.lead.say(rig.intake, rig.words(f"@scout start {', '.join(LONG_JOBS)}"))
    for finding in LONG_JOBS:
        room = rig.room(finding)
        rig.lead.wait_for(room, f"Plan for {finding}")
        rig.ask(rig.lead, room, "@migrator go", "Writing the fix")
    rooms = (rig.room(LONG_JOBS[0]), rig.intake)
    for number in range(history):
        rig.lead.say(rooms[number % 2], f"Remark {number}, for nobody in particular.")
    rig.ask(rig.lead, rig.intake, "@scout help", "start F1")
    return rooms[0]


def _running(rig: Served) -> list[str]:
    return [finding for finding in LONG_JOBS if rig.state(finding) in ("fixing", "in-review")]
