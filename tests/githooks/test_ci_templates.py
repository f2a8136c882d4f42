"""The commands in deploy/ci, run on a real clone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.trust import git

FOLDER = Path(__file__).parents[2] / "deploy" / "ci"


def github(text, before):
    job = yaml.safe_load(text.replace("${{ github.event.before }}", f'"{before}"'))["jobs"]["judge"]
    assert "${{" not in str(job), "a repository's admin can set what an expression reads"
    assert all(int(step["uses"].rpartition("@v")[2]) >= 6 for step in job["steps"] if "uses" in step)
    return job["steps"][-1]["run"], job["env"]


def gitlab(text, before):
    names = {"CI_PROJECT_PATH": "GROUP/PROJECT", "CI_COMMIT_BRANCH": "main", "CI_COMMIT_SHA": "HEAD"}
    return "\n".join(yaml.safe_load(text)["shiproom-judge"]["script"]), names | {
        "CI_COMMIT_BEFORE_SHA": before
    }


@pytest.mark.parametrize("job", [github, gitlab])
def test_the_job_judges_by_the_pin_in_its_file_whatever_the_variables_say(forge, job):
    forge.land(forge.ship())
    git(forge.folder, "clone", "-q", forge.bare, "clone")
    template = (FOLDER / f"{job.__name__}.yml").read_text()

    def run(written, variable):
        script, env = job(template.replace("THIS_REPOSITORYS_PIN", written), forge.genesis)
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        env = {"PATH": path, **dict.fromkeys(("SHIPROOM_PIN", "PIN", "pin"), variable), **env}
        return subprocess.run(["sh", "-ec", script], cwd=forge.folder / "clone", env=env).returncode

    assert (run(forge.pin, "f" * 64), run("f" * 64, forge.pin)) == (0, 1)
