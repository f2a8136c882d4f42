"""Real `shiproom up` processes, killed, stopped and replaced."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest

from shiproom.sandbox.processes import descendants
from tests.support.endurance import alive, assert_shipped_once, pending, problems, running, said
from tests.support.people import eventually
from tests.support.programs import shiproom
from tests.support.repos import git
from tests.support.trust import issue_certificates

PROJECT = Path(__file__).parents[2]
CHAT = "shiproom.bot.mattermost.adapter:MattermostChat"
SIGNER = "shiproom.signing.remote.client:_Remote._call"
# In the order they come. Each is an effect outside the database that is not yet recorded in it.
KILLS = [
    ("shiproom.state.inbox:add", "start F1"),
    (f"{CHAT}.open_room", "f1-shop"),
    (f"{CHAT}.send", "Plan for F1"),
    ("shiproom.repo.mirror:Mirror.push_branch", "shiproom/F1"),
    (SIGNER, "'grant_lease'"),
    (SIGNER, "'approve'"),
    (f"{CHAT}.send", "is approved at"),
    (SIGNER, "'prepare_ship'"),
    (SIGNER, "'ship'"),
    (f"{CHAT}.send", "Shipped F1"),
]


@pytest.mark.timeout(900)
def test_a_kill_at_every_step_still_ends_in_one_ship(serve, server):
    rig = serve("tag")
    script = [
        ("", "@scout scan"),
        ("MD5", "@scout start F1"),
        ("Plan for F1", "@migrator go F1"),
        ("is approved at", "@shipper ship F1"),
    ]
    asked = []

    def play():
        """People write their next line when they see its cue, whether or not a worker is up."""
        posts = [post for post in list(server.world.posts.values()) if post["props"].get("from_bot")]
        if script and (cue := next((post for post in posts if script[0][0] in post["message"]), None)):
            asked.append(rig.lead.say(cue["channel_id"], script.pop(0)[1]))

    for target, words in KILLS:
        command = [
            sys.executable,
            "-m",
            "tests.support.doomed",
            target,
            words,
            "-C",
            rig.workspace.root,
            "up",
        ]
        with rig.log_file.open("a") as log:
            worker = subprocess.Popen(
                [*command, "--health", "127.0.0.1:0"], cwd=PROJECT, stdout=log, stderr=log
            )
        rig.processes.append(worker)
        eventually(lambda worker=worker: play() or worker.poll(), 200, f"the kill after {words}")
        assert worker.returncode == -signal.SIGKILL, rig.log_file.read_text()
        # The server would drop a repeat for 30 seconds, and so hide one.
        server.world.pending.clear()

    rig.up()
    room = asked[-1]["channel_id"]
    eventually(
        lambda: server.world.channels[room]["delete_at"] and not pending(rig), 120, "the room to close"
    )
    assert assert_shipped_once(rig, "F1").record.order.post == asked[-1]["id"]
    assert [name for name in rig.lead.rooms(archived_too=True) if name.startswith("f1")] == ["f1-shop-md5"]
    posts = [post for post in server.world.posts.values() if post["props"].get("from_bot")]
    answers = Counter(post["root_id"] for post in posts if not post["edit_at"])
    assert [answers[post["id"]] for post in asked] == [1, 1, 1, 1]
    for words in ("Plan for F1", "is approved at", "Shipped F1"):
        assert sum(words in text for text in said(rig, room)) == 1
    assert git(rig.remotes["shop"], "branch", "--format=%(refname:short)") == "main"


def test_sigterm_leaves_no_process_or_checkout_and_a_second_up_is_refused(serve, hold, request):
    rig = serve("tag")
    other = hold.add_repo(rig, "slow", "mark")
    # The remote takes a push and never answers.
    (other / "hooks" / "post-update").write_text("#!/bin/sh\nexec sleep 3601\n")
    (other / "hooks" / "post-update").chmod(0o755)
    scratch = Path(tempfile.mkdtemp())
    request.addfinalizer(lambda: shutil.rmtree(scratch))
    worker = rig.up(env={"TMPDIR": str(scratch)})
    second = shiproom("-C", rig.workspace.root, "up")
    assert second.returncode == 2 and "already serving" in second.stderr

    rig.ask(rig.lead, rig.intake, "@scout scan", "Scanned")
    rig.lead.say(rig.intake, "@scout start F1 and F2")
    hold.arm()
    for finding in ("F1", "F2"):
        rig.lead.wait_for(rig.room(finding), "Plan for", seconds=90)
        rig.lead.say(rig.room(finding), "@migrator go")
    hold.caught()
    eventually(lambda: running("sleep", "3601", below=worker.pid), 90, "the push to hang")
    children = descendants(worker.pid)
    assert list(scratch.rglob("tag.py"))
    worker.terminate()
    assert worker.wait(60) == 0
    assert not list(filter(alive, children)) and not list(scratch.iterdir())
    assert [line for line in rig.logged() if line["level"] == "error"] == []

    (other / "hooks" / "post-update").unlink()
    rig.up()
    for finding in ("F1", "F2"):
        rig.reach(finding, "approved")


@contextmanager
def shared_signer(rig):
    """Moves the keys out of the workspace, to a `shiproom signer` with mutual TLS."""
    own, client = issue_certificates(rig.folder / "tls", "signer", "worker")
    home = shutil.move(rig.workspace.signer_dir, rig.folder / "signer")
    files = [f"--{name.replace('_', '-')}={file}" for name, file in vars(own).items()]
    command = [sys.executable, "-m", "shiproom", "signer", "--signer-dir", home, "--listen", "127.0.0.1:0"]
    with subprocess.Popen([*command, *files], stdout=subprocess.PIPE, text=True) as signer:
        try:
            link = {name: str(file) for name, file in vars(client).items()}
            rig.configure("signer", address=signer.stdout.readline().split()[-1], **link)
            yield
        finally:
            signer.terminate()


@pytest.mark.timeout(600)
def test_a_killed_or_frozen_worker_is_replaced_by_one_with_another_disk(serve, hold, postgres, monkeypatch):
    monkeypatch.setenv("SHIPROOM_DATABASE_URL", postgres.new_database())
    rig = serve("tag")
    rig.configure("limits", worker_silence_seconds=6)

    def start(name):
        shutil.copytree(rig.workspace.root, rig.folder / name, ignore=shutil.ignore_patterns("cache"))
        return rig.up(rig.folder / name, {"SHIPROOM_WORKER": name})

    with shared_signer(rig):
        first = start("first")
        rig.ask(rig.lead, rig.intake, "@scout scan", "Scanned")
        rig.lead.say(rig.intake, "@scout start F1")
        room = rig.room("F1")
        rig.lead.wait_for(room, "Plan for", seconds=90)
        hold.arm()
        rig.author.say(room, "@migrator go")
        tests = hold.caught()
        second = start("second")
        first.kill()
        shutil.rmtree(rig.folder / "first")
        rig.lead.wait_for(room, "is approved at", seconds=120)
        assert not alive(tests)

        hold.arm()
        rig.lead.say(room, "@shipper ship F1")
        hold.caught()
        third = start("third")
        os.kill(second.pid, signal.SIGSTOP)
        try:
            rig.lead.wait_for(room, "Shipped F1", seconds=200)
        finally:
            hold.release()
            os.kill(second.pid, signal.SIGCONT)
        eventually(lambda: not pending(rig), 120, "the jobs to end")

        with postgres.outage():
            post = rig.lead.say(rig.intake, "@scout why F1")
            eventually(lambda: "database is not working" in problems(third.health).get("database", ""), 60)
        rig.lead.wait_for(rig.intake, "F1 is shipped", after=post, seconds=90)
        eventually(lambda: not problems(second.health) and not problems(third.health), 90, "health")

    assert_shipped_once(rig, "F1")
    assert {"first", "second"} <= {event["worker"] for event in rig.events("worker.replaced")}
    for words in ("Plan for F1", "is approved at", "Shipped F1", "F1 is shipped"):
        assert sum(words in text for text in said(rig, rig.intake if "is s" in words else room)) == 1
    assert "database-password" not in rig.log_file.read_text()
