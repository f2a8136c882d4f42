"""Tests that need a system program skip without it, except in CI."""

import os
import shutil
import subprocess
import sys

import pytest


def missing(what, install):
    message = f"needs {what}; install it with: {install}"
    if os.environ.get("SHIPROOM_TEST_NO_SKIPS"):
        pytest.fail(message)
    pytest.skip(message)


def require(program, install):
    return shutil.which(program) or missing(program, install)


def require_sandbox():
    return require("bwrap", "sudo apt-get install bubblewrap")


def shiproom(*words, cwd=None, env=None, stdin=None):
    """Run the command as a user would."""
    return subprocess.run(
        [sys.executable, "-m", "shiproom", *map(str, words)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=stdin,
        capture_output=True,
        text=True,
    )
