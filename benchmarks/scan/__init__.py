"""CPU time of `shiproom scan` beside pqc-scan, Bandit and a floor that only parses.

Every tool is a whole process and reads the same files: published packages, tests included.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.scan.corpus import CACHE, copy_sources, peer
from shiproom.scanner.parsers import SUFFIXES

GROWTH = 10
EDITS = 7


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def run(command: list[str | Path], output: Path | None = None, one_core: bool = False) -> Cost:
    """Time and memory include every child process."""
    # As after an installation, compiled modules are there.
    environment = {
        **os.environ,
        "PYTHONPYCACHEPREFIX": str(CACHE / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    cores = {min(os.sched_getaffinity(0))} if one_core else os.sched_getaffinity(0)
    with (output or Path(os.devnull)).open("w") as sink:
        started = time.monotonic()
        process = subprocess.Popen(
            command,
            stdout=sink,
            stderr=subprocess.DEVNULL,
            env=environment,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        )
        peak = 0.0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, resident_megabytes(process.pid))
            time.sleep(0.05)
    _, status, usage = ended
    if status:
        raise RuntimeError(f"{command} failed")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - started, peak)


def resident_megabytes(pid: int) -> float:
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = [
            child
            for task in Path(f"/proc/{pid}/task").iterdir()
            for child in (task / "children").read_text().split()
        ]
    except OSError:
        return 0.0
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20 + sum(
        resident_megabytes(int(child)) for child in children
    )


def ours(tree: Path, cache: Path | None = None) -> list[str | Path]:
    """Without `cache` the scan is cold, and pays for filling a new one."""
    cache = cache or Path(tempfile.mkdtemp(dir=tree.parent))
    scan = [sys.executable, "-m", "shiproom", "scan", tree, "--all", "--format", "json"]
    return ["env", f"SHIPROOM_SCAN_CACHE={cache}", *scan]


def commands(tree: Path, quick: bool) -> dict[str, list[str | Path]]:
    floor = [sys.executable, "-m", "benchmarks.scan.floor"]
    found = {
        "shiproom": ours(tree),
        "floor": [*floor, tree],
        "parse_everything": [*floor, tree, "--everything"],
        "pqc_scan": [peer("pqc-scan"), "scan", tree, "--output", "json"],
    }
    crypto_tests = "B303,B304,B305,B324,B413,B502,B503,B504,B505"
    bandit = [peer("bandit"), "--recursive", "--exit-zero", "--format", "json", "--tests", crypto_tests, tree]
    return found if quick else {**found, "bandit": bandit}


def measure(quick: bool) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as scratch:
        tree, empty, report = Path(scratch, "tree"), Path(scratch, "warm"), Path(scratch, "report.json")
        size = copy_sources(tree, quick)
        empty.mkdir()
        (empty / "a.py").write_text("import hashlib\nhashlib.md5()\n")
        for command in commands(empty, quick).values():
            run(command)
        rounds = [
            {name: run(command, one_core=True).cpu for name, command in commands(tree, quick).items()}
            for _ in range(1 if quick else 3)
        ]
        cpu = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
        cache = Path(scratch, "cache")
        run(ours(tree, cache), report)
        found = json.loads(report.read_text())
        return {
            "files": found["files"]["read"],
            "megabytes": round(size / 1e6, 1),
            "uses": len(found["uses"]),
            "cpu_seconds": {name: round(seconds, 2) for name, seconds in cpu.items()},
            **{
                f"vs_{name}": round(cpu[name] / cpu["shiproom"], 2)
                for name in ("pqc_scan", "bandit")
                if name in cpu
            },
            **{f"vs_{name}": round(cpu["shiproom"] / cpu[name], 2) for name in ("floor", "parse_everything")},
            **growth(tree, Path(scratch, "large"), cpu["shiproom"]),
            **rescans(tree, cache, report, cpu["shiproom"]),
        }


def rescans(tree: Path, cache: Path, report: Path, cold_cpu: float) -> dict[str, float]:
    """Files at even steps through the tree each get a new first line, which moves all that they hold."""
    samples = {
        "rescan_share": {file for file in tree.rglob("*") if file.suffix in SUFFIXES and file.is_file()},
        "rescan_share_crypto": {tree / use["path"] for use in json.loads(report.read_text())["uses"]},
    }
    shares = {}
    for name, files in samples.items():
        costs = []
        for step in range(EDITS):
            file = sorted(files)[(2 * step + 1) * len(files) // (2 * EDITS)]
            file.write_bytes(b"\n" + file.read_bytes())
            costs.append(run(ours(tree, cache), report, one_core=True).cpu)
        shares[name] = round(statistics.median(costs) / cold_cpu, 3)
    cached = report.read_bytes()
    run(ours(tree), report, one_core=True)
    if report.read_bytes() != cached:
        raise RuntimeError("A cached scan differs from a cold one.")
    return shares


def growth(tree: Path, large: Path, small_cpu: float) -> dict[str, float]:
    for copy in range(GROWTH):
        shutil.copytree(tree, large / str(copy), copy_function=os.link)
    cost = run(ours(large))
    return {
        "growth": round(cost.cpu / small_cpu, 2),
        "cores_busy": round(cost.cpu / cost.wall, 2),
        "peak_mb": round(cost.megabytes),
    }
