"""A campaign on two workers, a signer and PostgreSQL, apart on a network. One worker is cut off as it ships.

It needs root, iproute2, PostgreSQL and bubblewrap. Even `--quick` waits for a takeover, so it takes minutes.
"""

import json
import os
import subprocess
import sys

from benchmarks.apart.network import new_network

# When the link comes back: as the other worker takes over, or once the batch has ended.
RETURNS = ("at_takeover", "after_batch")


def measure(quick: bool) -> dict[str, object]:
    if os.getuid():
        sys.exit("Only root can make network namespaces.")
    figures = {}
    for back in RETURNS[quick:]:
        with new_network() as network:
            run = [sys.executable, "-m", "benchmarks.apart.run", network.prefix, "8" if quick else "30", back]
            done = subprocess.run([*network.on("hub"), *run], stdout=subprocess.PIPE, check=True)
        figures[f"back_{back}"] = json.loads(done.stdout)
    return figures
