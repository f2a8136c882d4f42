"""What a real worker depends on fails. It says so, and recovers with no help."""

import resource
import time
from concurrent.futures import ThreadPoolExecutor

from shiproom.testrun import runner
from tests.support.endurance import alive, assert_shipped_once, fetch, problems, running, said
from tests.support.people import eventually


def test_the_chat_server_is_down_at_the_start_and_later_and_a_room_is_archived(serve, server):
    rig = serve("tag")
    rig.log_file.touch()
    with ThreadPoolExecutor(1) as pool, server.outage():
        early = server.post_as(rig.lead.id, rig.intake, "@scout scan")
        starting = pool.submit(rig.up)
        health = eventually(rig.logged, 60, "the first log line")[0]["message"].split()[-1]
        eventually(lambda: "502" in problems(health).get("start", ""), 60, "the cause")
        assert fetch(health).status_code == 503 and not starting.done()
    rig.lead.wait_for(rig.intake, "Scanned", after=early, seconds=90)

    with server.outage():
        late = server.post_as(rig.lead.id, rig.intake, "@scout why F1")
        eventually(lambda: "502" in problems(health).get("chat, scout", ""), 60, "the cause")
    rig.lead.wait_for(rig.intake, "F1 is open", after=late, seconds=60)
    eventually(lambda: fetch(health).json() == {"status": "passed", "problems": {}, "waiting": []}, 60)
    assert sum("F1 is open" in text for text in said(rig, rig.intake)) == 1

    rig.lead.say(rig.intake, "@scout start F1")
    rig.lead.wait_for(rig.room("F1"), "Plan for", seconds=90)
    rig.lead.archive(rig.room("F1"))
    rig.ask(rig.author, rig.intake, "@migrator go F1", "The room of F1 does not take our posts")
    rig.lead.wait_for(rig.intake, "F1 is approved", seconds=120)
    assert sum("does not take our posts" in text for text in said(rig, rig.intake)) == 1

    assert health.startswith("http://127.0.0.1:")
    metrics = fetch(health.replace("/health", "/metrics")).text
    for line in (
        'shiproom_findings{state="approved"} 1.0',
        'shiproom_events_total{event="scan"}',
        "process_cpu",
    ):
        assert line in metrics
    assert any((line.get("job"), line.get("trace")) == ("scan", early["id"]) for line in rig.logged())
    assert rig.events("scan")[0]["trace"] == early["id"]
    assert len(rig.logged()) == len(rig.log_file.read_text().splitlines())
    assert not any(token in rig.log_file.read_text() + metrics for token in server.world.tokens)


def test_the_disk_fills_in_the_middle_of_a_review(serve, hold):
    rig = serve("tag")
    rig.configure("limits", worker_silence_seconds=3)
    worker = rig.up()
    rig.ask(rig.lead, rig.intake, "@scout scan", "Scanned")
    rig.lead.say(rig.intake, "@scout start F1")
    room = rig.room("F1")
    rig.lead.wait_for(room, "Plan for", seconds=90)
    hold.arm()
    rig.author.say(room, "@migrator go")
    tests = hold.caught()

    usual = resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    post = rig.author.say(room, "@scout help")
    hold.release()
    eventually(lambda: "disk" in problems(worker.health).get("database", ""), 60, "the cause")
    eventually(lambda: not alive(tests) and not running("bwrap", below=worker.pid), 60, "the run to end")
    # Long enough for the job to fail, and for the engine to fail to write that down.
    time.sleep(2)
    resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, usual)

    rig.lead.wait_for(room, lambda reply: reply["root_id"] == post["id"], seconds=60)
    rig.lead.wait_for(room, "is approved at", seconds=120)
    rig.ask(rig.lead, room, "@shipper ship F1", "Shipped F1")
    assert_shipped_once(rig, "F1")
    eventually(lambda: not problems(worker.health), 60, "health")


def test_an_unreachable_remote_waits_and_stops_no_other_repository(asking, hold):
    rig = asking(limits={"parallel_jobs": 1})
    hold.add_repo(rig, "till", "mark")
    rig.say("engineer", "@migrator go", "F1")
    away = rig.remotes["shop"].rename(rig.folder / "away")
    told = rig.say("lead", "@shipper ship F1")
    assert "has to wait. Cannot reach the repository" in told and "try again by myself" in told
    assert "Cannot reach the repository" in rig.say("engineer", "@scout why F1")

    scanned = rig.say("lead", "@scout scan")
    assert "Cannot reach the repository" in scanned and "F2" in scanned
    rig.ship("F2")
    away.rename(rig.remotes["shop"])
    eventually(lambda: rig.state("F1") == "shipped", 120, "the ship")
    assert_shipped_once(rig, "F1")


def test_tests_that_fail_on_a_full_disk_are_no_verdict(asking, monkeypatch):
    rig = asking(settings={"test": "false"})
    with monkeypatch.context() as patched:
        patched.setattr(runner, "DISK_RESERVE", 2**62)
        assert "has to wait. The disk is too full" in rig.say("engineer", "@migrator go", "F1")
        assert rig.events("review.verdict") == []
    assert eventually(lambda: rig.events("review.verdict"), 120)[0]["approved"] is False
