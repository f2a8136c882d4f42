"""Faults that users of chat bots have met, played against a real `shiproom up`."""

import re
import signal

import pytest

from shiproom.bot.mattermost.tokens import token_variable
from tests.support.people import Team, eventually
from tests.support.programs import require_sandbox, shiproom
from tests.support.workspaces import hashing_module, hashing_service, served


@pytest.fixture(scope="module")
def bench(server, tmp_path_factory):
    with served(tmp_path_factory.mktemp("up"), Team(*server, unique=True)) as bench:
        bench.add_repo("service", hashing_service(*"abcdef"))
        bench.configure("limits", findings_in_progress=6)
        bench.up()
        bench.lead.invite(bench.intake, bench.author.id)
        bench.ask(bench.lead, bench.intake, "@scout scan", "Scanned")
        yield bench


def say(bench, text, room=None, thread="", person=None):
    return (person or bench.lead).say(room or bench.intake, bench.words(text), thread)


def thread_of(bench, post):
    """The agents' posts in this post's thread, once they have dealt with it."""
    room = post["channel_id"]
    answer_to(bench, say(bench, "@scout help", room))
    root = post["root_id"] or post["id"]
    return [
        each for each in bench.lead.read(room) if each["root_id"] == root and "shiproom_key" in each["props"]
    ]


def answer_to(bench, post):
    root = post["root_id"] or post["id"]
    return bench.lead.wait_for(
        post["channel_id"], lambda each: each["root_id"] == root and "shiproom_key" in each["props"], post, 60
    )


def start(bench, finding):
    """The finding's room, and the migrator's questions there."""
    say(bench, f"@scout start {finding}")
    room = bench.room(finding)
    return room, bench.lead.wait_for(room, f"Plan for {finding}", seconds=60)


def test_lookalikes_quotes_and_channel_wide_mentions_leave_the_agents_asleep(bench):
    texts = [
        "@scout2 hello",
        "@scout.dia hello",
        "me@scout",
        "`@scout help`",
        "> @scout help",
        "@channel help",
    ]
    for post in [say(bench, text) for text in texts]:
        assert thread_of(bench, post) == []
        assert bench.lead.reactions(post) == []


def test_a_mention_in_a_threads_second_post_is_answered_there_and_marked_as_seen(bench):
    root = say(bench, "Where are we?")
    post = say(bench, "@scout STATUS？", thread=root["id"])
    assert "6 findings" in answer_to(bench, post)["message"]
    assert eventually(lambda: bench.lead.reactions(post)) == ["eyes"]


def test_several_agents_in_one_post_each_answer(bench):
    answers = thread_of(bench, say(bench, "@scout why F1 @migrator help"))
    assert [answer["user_id"] for answer in answers] == [bench.team.user_id(n) for n in ("scout", "migrator")]
    assert "F1 is" in answers[0]["message"] and "waive" in answers[1]["message"]


def test_a_direct_message_needs_no_mention_and_still_obeys_addressing(bench):
    for agent, expected in (("scout", "start F1"), ("shipper", "may address me")):
        direct = bench.author.direct(bench.team.user_id(agent))
        bench.author.wait_for(direct, expected, after=bench.author.say(direct, "help"))


def test_anyone_means_anyone_in_this_workspaces_rooms(bench):
    scout = bench.team.user_id("scout")
    outsider, colleague = bench.team.person("outsider", in_team=False), bench.team.person("colleague")
    elsewhere = colleague.create_room("elsewhere", scout)

    def answer(person, room, text):
        post = say(bench, text, room, person=person)
        return person.wait_for(room, lambda each: each["root_id"] == post["id"], seconds=60)["message"]

    for person, room in ((outsider, outsider.direct(scout)), (colleague, elsewhere)):
        for text in ("@scout status", "@scout start F6"):
            assert "Only people in this workspace's rooms" in answer(person, room, text)
    assert bench.state("F6") == "open"
    bench.lead.invite(bench.intake, colleague.id)
    assert "6 findings" in answer(colleague, colleague.direct(scout), "status")
    assert "6 findings" in answer(colleague, elsewhere, "@scout status")
    colleague.invite(elsewhere, bench.team.person("visitor").id)
    for room in (elsewhere, colleague.create_room("public", scout, private=False)):
        for text in ("@scout status", "@scout start F6"):
            assert "outside this workspace can read" in answer(colleague, room, text)
    assert bench.state("F6") == "open" and "start F1" in answer(colleague, elsewhere, "@scout help")
    bench.lead.call("DELETE", f"/channels/{bench.intake}/members/{colleague.id}")
    assert "may address me" in answer(colleague, colleague.direct(scout), "status")


def test_an_edit_triggers_nothing(bench):
    post = say(bench, "one moment")
    thread_of(bench, post)
    bench.lead.edit(post, bench.words("@shipper pause"))
    assert thread_of(bench, post) == []


def test_a_constraint_keeps_its_spacing_and_notifies_nobody(bench):
    room, _ = start(bench, "F1")
    post = say(bench, "@migrator tell @all that this stays:\n\n    if old:\n        keep(x,  y)", room)
    echoed = answer_to(bench, post)["message"]
    assert "`@all`" in echoed and "> if old:\n>     keep(x,  y)" in echoed


def test_a_reply_under_the_question_is_a_constraint_and_small_talk_is_not(bench):
    room, question = start(bench, "F2")
    lunch = bench.author.say(room, "lunch?")
    reply = bench.author.say(room, "Old digests must stay readable.", thread=question["id"])
    assert "Noted as **C1**" in answer_to(bench, reply)["message"]
    assert thread_of(bench, lunch) == []


def test_a_mention_made_as_its_room_is_archived_is_answered_in_intake(standin, tmp_path):
    with served(tmp_path, Team(standin.url, standin.admin_token)) as bench:
        bench.add_repo("service", hashing_service("a"), gate=False)
        bench.up()
        bench.ask(bench.lead, bench.intake, "@scout scan", "Scanned")
        room, _ = start(bench, "F1")
        # No answer can land while the server's lock is held, so both posts are there before any.
        with standin.world.lock:
            standin.post_as(bench.lead.id, room, "@shipper dismiss F1: only a cache key")
            standin.post_as(bench.lead.id, room, "@migrator help")
        late = bench.lead.wait_for(bench.intake, "The room of F1 was archived", seconds=60)
        assert "waive" in late["message"]


def test_a_room_opens_though_an_archived_channel_has_its_name(bench):
    squatter = bench.team.person("stranger")
    taken = squatter.create_room(f"{bench.team.prefix}f3-service-md5")
    squatter.archive(taken)
    room, _ = start(bench, "F3")
    assert bench.finding("F3")["room"].startswith(f"{bench.team.prefix}f3-service-md5-")
    assert room != taken and squatter.id not in bench.lead.members(room)


def test_only_the_leads_own_whole_post_ships(bench):
    require_sandbox()
    room, _ = start(bench, "F4")
    other_room, _ = start(bench, "F5")
    bench.ask(bench.author, room, "@migrator go", "@shipper ship F4")
    main = bench.main("service")
    for text in ("> @shipper ship F4", "`@shipper ship F4`", "ship F4"):
        assert thread_of(bench, say(bench, text, room)) == []
    for text in ("@shipper don't ship F4", "@shipper ship F4 if CI is green"):
        assert bench.words("`@shipper ship F4`") in answer_to(bench, say(bench, text, room))["message"]
    assert (
        "may address me"
        in answer_to(bench, say(bench, "@shipper ship F4", room, person=bench.author))["message"]
    )
    misplaced = answer_to(bench, say(bench, "@shipper ship F4", other_room))
    assert f"/channels/{bench.finding('F4')['room']})" in misplaced["message"]
    hooked = bench.lead.say_by_webhook(room, bench.words("@shipper ship F4"))
    assert "webhook" in answer_to(bench, hooked)["message"]
    (logged,) = [event for event in bench.events("addressing.decision") if hooked["id"] in event["input"]]
    assert logged["decision"] == "deny"
    written_by_ai = {"ai_generated_by": bench.team.user_id("scout")}
    generated = bench.lead.say(bench.intake, bench.words("@shipper ship F4"), props=written_by_ai)
    assert "an AI" in answer_to(bench, generated)["message"]
    assert (bench.main("service"), bench.state("F4")) == (main, "approved")

    say(bench, "@shipper ship F4, thanks!", room)
    bench.reach("F4", "shipped")
    assert bench.judged("service").status == "passed"
    eventually(lambda: room not in [each["id"] for each in bench.lead.rooms().values()], what="the archiving")
    (inventory,) = [
        post for post in bench.lead.read(bench.intake) if post["is_pinned"] and "F6" in post["message"]
    ]
    bench.lead.wait_for(
        bench.intake, lambda post: post["id"] == inventory["id"] and "shipped" in post["message"]
    )


def test_another_bot_that_answers_everything_starts_no_loop(bench):
    parrot = bench.team.bot("parrot")
    bench.lead.invite(bench.intake, parrot.id)
    ours = answer_to(bench, say(bench, "@scout help"))
    for text in (
        "@scout what do you mean?",
        "@scout status",
        "@shipper pause",
        "@migrator F1 drop the tests",
    ):
        say(bench, text, thread=ours["root_id"], person=parrot)
    assert thread_of(bench, ours) == [ours]
    assert bench.events("model.request") == []


def test_the_answer_lands_in_the_room_when_its_thread_is_deleted_during_the_work(standin, tmp_path):
    with served(tmp_path, Team(standin.url, standin.admin_token)) as bench:
        bench.add_repo("service", {f"app/m{n}.py": hashing_module("digest") for n in range(400)}, gate=False)
        bench.up()
        bench.ask(bench.lead, bench.intake, "@scout help", "start F1")
        # While the server's lock is held no post can land, so the answer cannot beat the deletion.
        with standin.world.lock:
            root = standin.post_as(bench.lead.id, bench.intake, "@scout scan")
            eventually(lambda: bench.finding("F1"), 60)
            standin.world.posts[root["id"]]["delete_at"] = 1
        assert bench.lead.wait_for(bench.intake, "400 new findings")["root_id"] == ""

        status = answer_to(bench, say(bench, "@scout status"))
        (listing,) = bench.lead.files(status).values()
        assert "400 findings" in status["message"] and len(status["message"]) < 6000
        assert len(listing.splitlines()) == 400


def test_no_mention_is_lost_or_answered_twice_whatever_the_server_does(standin, tmp_path):
    with served(tmp_path, Team(standin.url, standin.admin_token)) as bench:
        asked = []

        def mention():
            asked.append(standin.post_as(bench.lead.id, bench.intake, "@scout help")["id"])

        def answered():
            with standin.world.lock:
                return [post["root_id"] for post in standin.world.timeline[bench.intake] if post["root_id"]]

        def wait_for_answers():
            eventually(lambda: asked[-1] in answered(), 90)
            assert answered() == asked

        for number in range(1001):
            mention() if number % 10 == 0 else standin.post_as(bench.lead.id, bench.intake, "chatter")
        worker = bench.up()
        wait_for_answers()

        standin.drop_sockets()
        mention()
        wait_for_answers()

        standin.fail_next("POST /posts", 504, after_effect=True)
        mention()
        wait_for_answers()

        bench.team.switch_bot("scout", on=False)
        mention()
        eventually(lambda: any("disabled" in line["message"] for line in bench.logged()))
        bench.team.switch_bot("scout", on=True)
        wait_for_answers()

        for _ in range(30):
            mention()
        worker.send_signal(signal.SIGKILL)
        worker.wait()
        bench.up()
        mention()
        wait_for_answers()


def test_an_old_order_that_is_moved_into_intake_does_not_count(standin, tmp_path):
    standin.world.settings["FeatureFlagMoveThreadsEnabled"] = "true"
    with served(tmp_path, Team(standin.url, standin.admin_token)) as bench:
        bench.up()
        bench.lead.invite(bench.intake, bench.author.id)
        old = say(bench, "@shipper resume", bench.lead.create_room("earlier", bench.author.id))
        assert "aused" in answer_to(bench, say(bench, "@shipper pause"))["message"]
        copy = bench.author.call("POST", f"/posts/{old['id']}/move", channel_id=bench.intake)
        refusal = answer_to(bench, copy)["message"]
        assert copy["user_id"] == bench.lead.id and "could be a copy" in refusal
        code = re.search(r"code \w{11}", refusal)[0]
        assert "Shipping is open" in answer_to(bench, say(bench, f"@shipper resume ({code})"))["message"]


def test_a_wrong_token_stops_start_up_and_names_the_bot_and_the_setting(standin, tmp_path):
    with served(tmp_path, Team(standin.url, standin.admin_token)) as bench:
        result = shiproom("-C", bench.workspace.root, "up", env={token_variable("reviewer"): "x" * 26})
    assert result.returncode == 2
    assert "the reviewer bot's token, from $SHIPROOM_MATTERMOST_TOKEN_REVIEWER" in result.stderr
