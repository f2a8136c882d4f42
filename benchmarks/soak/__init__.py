"""Mentions and ships through kills and dropped sockets, on each database.

A real `shiproom up`, with its signer, serves the stand-in chat server on loopback.
"""

import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.soak.run import Size, soak
from tests.support.postgres import INSTALL, Postgres, programs_folder

FULL = Size(mentions=10_000, rooms=100, kills=50, ships=50, idle_seconds=60)
QUICK = Size(mentions=200, rooms=10, kills=1, ships=2, idle_seconds=4)
FAULTS = ("lost", "duplicated", "unordered_ships")


def measure(quick: bool) -> dict:
    databases = ["sqlite", "postgresql"] if programs_folder() else ["sqlite"]
    # A quick run is mostly waiting for starts, so its two halves share the time.
    with ProcessPoolExecutor(len(databases) if quick else 1) as pool:
        results = pool.map(partial(on_database, size=QUICK if quick else FULL), databases)
        runs = dict(zip(databases, results, strict=True))
    figures = runs.values()
    return {
        **{fault: sum(run[fault] for run in figures) for fault in FAULTS},
        "judge": next((run["judge"] for run in figures if run["judge"] != "passed"), "passed"),
        "mentions_per_second": min(run["mentions_per_second"] for run in figures),
        "peak_memory_mb": max(run["peak_memory_mb"] for run in figures),
        "idle_cpu_percent": max(run["idle_cpu_percent"] for run in figures),
        "postgresql": f"not run; install it with: {INSTALL}",
        **runs,
    }


def on_database(name: str, size: Size) -> dict:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="shiproom-soak-")))
        url = stack.enter_context(Postgres()).new_database() if name == "postgresql" else ""
        stack.enter_context(patch.dict(os.environ, SHIPROOM_DATABASE_URL=url))
        return soak(folder, size)
