"""The example service as a bare repository, with the engineer's prepared branch."""

import os
import shlex
import sys
from datetime import date, timedelta
from pathlib import Path

from git import Git

from shiproom.demo import example
from shiproom.errors import ShiproomError
from shiproom.repo import scratch_folder

PREPARED_BRANCH = "dual-sign-webhooks"
TEST_COMMAND = f"{shlex.quote(sys.executable)} {example.TEST_ARGUMENTS}"
# The user's own Git settings, such as signing or hooks, have no say in these commits.
GIT_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{side}_NAME": "engineer" for side in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{side}_EMAIL": "engineer@example.invalid" for side in ("AUTHOR", "COMMITTER")},
}


def sunset() -> date:
    return date.today() + timedelta(days=180)


def git_in(folder: Path) -> Git:
    git = Git(folder)
    git.update_environment(**GIT_ENVIRONMENT)
    return git


def make_repository(bare: Path) -> None:
    if bare.exists():
        raise ShiproomError(f"{bare} exists already. Name a new folder.")
    with scratch_folder() as work:
        git = git_in(work)
        git.init("--initial-branch=main")
        example.write(work)
        git.add("--all", "--force")
        git.commit("--message", "Start the payments service")
        git.checkout("-b", PREPARED_BRANCH)
        example.write(work, example.fix("webhooks", sunset()))
        git.add("--all", "--force")
        git.commit("--message", "Sign webhooks with ML-DSA as well as ECDSA")
        git.init("--bare", "--initial-branch=main", str(bare))
        git.push(str(bare), "main", PREPARED_BRANCH)
