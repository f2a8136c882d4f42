"""Seeded walks of chat commands, pushes and restarts. Every message must render in every state.

    SHIPROOM_TEST_STEPS=5000 SHIPROOM_TEST_SEED=1 pytest -n 2 tests/worker/test_random_walk.py

The steps are shared out over fresh workspaces. To play a failed one again, add `-k` with its name.
"""

import os
import random

import pytest

from tests.support.random_walk import RandomWalk, make_steps_cheap

STEPS = int(os.environ.get("SHIPROOM_TEST_STEPS", 80))
SEED = os.environ.get("SHIPROOM_TEST_SEED", "1")
STEPS_IN_A_WORKSPACE = 200


@pytest.mark.timeout(900)
@pytest.mark.parametrize("first", range(0, STEPS, STEPS_IN_A_WORKSPACE), ids="from-{:05}".format)
def test_no_fault_no_silence_no_disagreement_and_no_lost_commit(local, monkeypatch, caplog, first):
    make_steps_cheap(monkeypatch)
    walk = RandomWalk(local(), random.Random(f"{SEED} {first}"), caplog)
    try:
        for _ in range(min(STEPS_IN_A_WORKSPACE, STEPS - first)):
            walk.step()
        walk.check()
    finally:
        print(*walk.history, f"States seen: {dict(walk.reached)}", sep="\n")
