"""`status` and the board at 30 repositories and 400 findings, and at ten times that.

Times are CPU seconds with child processes. The board's runs from its start until a page shows every history
verified. `growth` is the worse of the two commands' ratios. `import_growth` is the ratio of
`repo add --from` with 500 rows to that with 50.
"""

import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from benchmarks.programme.imports import ROWS, write_listing
from benchmarks.programme.workspaces import make_service, make_workspace
from shiproom.board.server import Board
from shiproom.board.watcher import Watcher
from shiproom.config import Workspace
from shiproom.state.database import Database
from shiproom.workspace.create import InitOptions, create_workspace

SIZES = {"small": (30, 400), "large": (300, 4000)}
QUICK_SIZES = {"small": (10, 130), "large": (100, 1300)}
# As often as a browser asks.
POLL_SECONDS = 2
PATIENCE_SECONDS = 600


def start(workspace: Workspace, *words: str) -> "subprocess.Popen[str]":
    command = [sys.executable, "-m", "shiproom", "-C", str(workspace.root), *words]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def cpu_at_exit(process: "subprocess.Popen[str]") -> float:
    assert process.stdout
    process.stdout.read()
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    return used.ru_utime + used.ru_stime


def status_seconds(workspace: Workspace) -> float:
    with start(workspace, "status", "--json") as process:
        return cpu_at_exit(process)


def import_seconds(folder: Path, model: Path, rows: int) -> float:
    listing = write_listing(folder, model, rows)
    workspace = create_workspace(folder / "workspace", InitOptions("lead")).workspace
    with start(workspace, "repo", "add", "--from", str(listing)) as process:
        seconds = cpu_at_exit(process)
    assert len(workspace.load().repos) == rows
    return seconds


def board_seconds(workspace: Workspace, repos: int) -> float:
    opener, deadline = build_opener(ProxyHandler({})), time.monotonic() + PATIENCE_SECONDS
    with start(workspace, "board", "--port", "0") as process:
        assert process.stdout
        try:
            url = next(word for word in process.stdout.readline().split() if "://" in word)
            while (
                f"All {repos} histories verified, and the database agrees"
                not in opener.open(url).read().decode()
            ):
                assert time.monotonic() < deadline
                time.sleep(POLL_SECONDS)
        finally:
            process.send_signal(signal.SIGINT)
        return cpu_at_exit(process)


def warm_seconds(workspace: Workspace) -> dict[str, float]:
    """Inside a running board: a poll that finds nothing new, and writing the page anew."""
    with closing(Database.open_read_only(workspace)) as database:
        with closing(Watcher(workspace)) as watcher:
            board = Board(workspace, database, watcher)
            programme = board.programme(PATIENCE_SECONDS)
        steps = {"poll": board.programme, "render": lambda: board.write_overview(programme)}
        timer = partial(timeit.repeat, timer=time.thread_time, repeat=3, number=1)
        return {name: statistics.median(timer(step)) for name, step in steps.items()}


def measure(quick: bool) -> dict[str, float]:
    figures: dict[str, float] = {}
    rounds, sizes = (range(1), QUICK_SIZES) if quick else (range(3), SIZES)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        services = [make_service(folder, index) for index in range(sizes["large"][0])]
        for size, (repos, findings) in sizes.items():
            workspace = make_workspace(folder / size, services[:repos], findings)
            seconds = {
                "status": statistics.median(status_seconds(workspace) for _ in rounds),
                "board": statistics.median(board_seconds(workspace, repos) for _ in rounds),
                "import": import_seconds(folder / f"import-{size}", services[0].git_dir, ROWS[size]),
                **({} if quick else warm_seconds(workspace)),
            }
            figures |= {f"{what}_seconds_{size}": value for what, value in seconds.items()}
    growth = {f"{what}_growth": seconds[what] / figures[f"{what}_seconds_small"] for what in seconds}
    figures = {"growth": max(growth["status_growth"], growth["board_growth"]), **growth, **figures}
    return {name: round(value, 3) for name, value in figures.items()}
