"""What `judge` and the hook cost. Every time is the CPU of a whole command, with its child processes."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.judge.histories import MAIN, Ships, repack, ssh_signed
from benchmarks.scan.corpus import copy_sources
from shiproom.githooks.install import install_hook
from shiproom.scanner import scan

SHIPS = 1000
PUSHES = 5
# A child's peak memory starts from its parent's, so a small process stands between us and the command.
METER = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:]).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(status)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    output: str


def run(*command: object) -> Cost:
    words = [sys.executable, "-I", "-c", METER, *map(str, command)]
    env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    output = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True, env=env).stdout
    seconds, peak = output.rsplit(maxsplit=2)[-2:]
    return Cost(float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10), output)


def grow(ships: Ships, git_dir: Path, count: int) -> None:
    while ships.changes < count:
        ships.ship()
    ships.send(git_dir)
    repack(git_dir)


def judge_cost(ships: Ships, git_dir: Path) -> Cost:
    cost = run(sys.executable, "-I", "-m", "shiproom", "judge", git_dir, "--trust", ships.pin)
    assert f"PASSED: {ships.changes} ships" in cost.output
    return cost


def floor_seconds(ships: Ships) -> float:
    checks = [
        (key.public_key(), signature.value, envelope.signed_bytes)
        for pair, envelope in ships.envelopes
        for key, signature in zip((pair.mldsa, pair.ed25519), envelope.signatures, strict=True)
    ]
    began = time.process_time()
    for key, signature, message in checks:
        key.verify(signature, message)
    return time.process_time() - began


def git_seconds(folder: Path) -> float:
    git_dir, allowed = folder / "ssh.git", folder / "allowed-signers"
    allowed.write_text(ssh_signed(git_dir, SHIPS))
    setting = f"gpg.ssh.allowedSignersFile={allowed}"
    cost = run("git", f"--git-dir={git_dir}", "-c", setting, "log", "--show-signature")
    assert cost.output.count('Good "git" signature for shiproom@localhost') == SHIPS
    return cost.seconds


def push_seconds(ships: Ships, git_dir: Path) -> float:
    """One ship's push through the hook. The first push builds the checkpoint, and is not counted."""
    gated = git_dir.with_name(f"gated-{ships.changes}.git")
    shutil.copytree(git_dir, gated)
    install_hook(gated, ships.pin, "main")
    seconds = []
    for _ in range(1 + PUSHES):
        ships.ship()
        ships.send(git_dir)
        seconds.append(run("git", f"--git-dir={git_dir}", "push", "--quiet", gated, MAIN).seconds)
    return statistics.median(seconds[1:])


def crypto_pushes(folder: Path, quick: bool) -> dict[str, float]:
    """Each push moves every line of a file that holds cryptography. The tree is the scan benchmark's."""
    tree, git_dir, gated = folder / "tree", folder / "work.git", folder / "crypto.git"
    copy_sources(tree, quick)
    files = {bytes(each.relative_to(tree)): each.read_bytes() for each in tree.rglob("*") if each.is_file()}
    holders = sorted({use.path.encode() for use in scan(tree).uses})
    ships = Ships("crypto", files)
    ships.send(git_dir)
    shutil.copytree(git_dir, gated)
    install_hook(gated, ships.pin, "main")
    seconds = []
    for step in range(1 + PUSHES):
        path = holders[step * len(holders) // (1 + PUSHES)]
        ships.commit({path: b"\n" + files[path]})
        ships.send(git_dir)
        seconds.append(run("git", f"--git-dir={git_dir}", "push", "--quiet", gated, MAIN).seconds)
    return {
        "crypto_lines": sum(content.count(b"\n") for content in files.values()),
        "crypto_first_push_s": seconds[0],
        "crypto_push_s": statistics.median(seconds[1:]),
    }


def measure(quick: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder, ships = Path(name), Ships()
        git_dir = folder / "ships.git"
        grow(ships, git_dir, 0)
        start_up = statistics.median(judge_cost(ships, git_dir).seconds for _ in range(3))
        grow(ships, git_dir, 100)
        early_push = push_seconds(ships, git_dir)
        grow(ships, git_dir, SHIPS)
        rounds = [(judge_cost(ships, git_dir).seconds, floor_seconds(ships)) for _ in range(3)]
        ours, floor = map(statistics.median, zip(*rounds, strict=True))
        baseline = git_seconds(folder)
        longest = SHIPS if quick else 10 * SHIPS
        grow(ships, git_dir, longest)
        long_replay = judge_cost(ships, git_dir)
        late_push = push_seconds(ships, git_dir)
        crypto = crypto_pushes(folder, quick)
    figures = {
        "ships": SHIPS,
        "vs_git": baseline / ours,
        "vs_floor": ours / floor,
        "vs_floor_after_start_up": (ours - start_up) / floor,
        "hook_growth": late_push / early_push,
        "judge_seconds": ours,
        "start_up_seconds": start_up,
        "git_seconds": baseline,
        "floor_seconds": floor,
        "longest_ships": longest,
        "longest_judge_seconds": long_replay.seconds,
        "longest_judge_mb": long_replay.megabytes,
        "push_seconds_at_100": early_push,
        "push_seconds_at_longest": late_push,
        **crypto,
    }
    return {name: round(value, 3) for name, value in figures.items()}
