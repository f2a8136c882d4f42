"""What shiproom relies on, on the stand-in and on a real server alike."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from shiproom.bot.mattermost.reader import MattermostReader
from shiproom.bot.mattermost.tokens import read_token
from shiproom.chat.markdown import fence
from shiproom.chat.model import Attachment
from shiproom.errors import Refused, Unavailable
from tests.support.people import eventually

NO_SUCH_ID = "a" * 26


def test_a_room_is_private_and_has_its_members(rig):
    request = rig.request(name="F1: Card vault (RSA)", title="長" * 100, purpose="why " * 100)
    room = rig.chat.open_room(request)
    assert (room.name, room.private, room.marker) == (
        "f1-card-vault-rsa",
        True,
        request.marker,
    )
    assert rig.lead.members(room.id) == {rig.lead.id, *(bot.id for bot in rig.chat.accounts.values())}
    assert rig.chat.room(room.id) == room == rig.chat.open_room(request)
    assert f"({rig.team.url}/{rig.team.name}/channels/{room.name})" in rig.chat.room_link(room)


def test_a_renamed_room_is_still_ours(rig):
    request = rig.request()
    room = rig.chat.open_room(request)
    rig.lead.call("PUT", f"/channels/{room.id}/patch", name="renamed")
    assert rig.chat.open_room(request).id == room.id


def test_workers_that_race_open_one_room(rig):
    request = rig.request()
    with ThreadPoolExecutor(4) as pool:
        rooms = set(pool.map(lambda chat: chat.open_room(request), [rig.connect() for _ in range(4)]))
    assert len(rooms) == 1
    assert [name for name in rig.lead.rooms() if request.name in name] == [rooms.pop().name]


@pytest.mark.parametrize("kind", ["private", "public", "archived", "with our marker and our bot"])
def test_a_strangers_channel_is_never_taken_for_ours(rig, kind):
    request, stranger = rig.request(), rig.team.person("engineer")
    bait = [rig.chat.accounts["scout"].id] if "bot" in kind else []
    theirs = stranger.create_room(
        request.name, *bait, private=kind != "public", purpose=f"[{request.marker}]"
    )
    if kind == "archived":
        stranger.archive(theirs)
    room = rig.chat.open_room(request)
    assert room.id != theirs
    assert stranger.id not in rig.lead.members(room.id)
    assert rig.chat.open_room(request) == room


def test_an_archived_room_takes_no_posts_and_opens_again(rig):
    request = rig.request()
    room = rig.chat.open_room(request)
    rig.chat.archive_room("scout", room.id)
    rig.chat.archive_room("scout", room.id)
    assert rig.chat.room(room.id).archived
    with pytest.raises(Refused):
        rig.chat.send(rig.message(room.id, "too late"))
    again = rig.chat.open_room(request)
    assert (again.archived, again.marker) == (False, request.marker)
    assert rig.chat.post(rig.chat.send(rig.message(again.id, "back again"))).text == "back again"


def test_a_person_outside_the_team_is_reported_absent(rig):
    outsider = rig.team.person("outsider", in_team=False)
    room = rig.chat.open_room(rig.request(people=(outsider.id, rig.lead.id)))
    assert room.absent == (outsider.id,)
    assert rig.lead.id in rig.lead.members(room.id)


def test_an_answer_lands_in_its_thread_or_else_in_the_room(rig):
    room = rig.room()
    root = rig.lead.say(room, "first")
    assert rig.chat.post(rig.chat.send(rig.message(room, "a", thread_id=root["id"]))).thread_id == root["id"]
    rig.lead.delete(root)
    late = rig.chat.post(rig.chat.send(rig.message(room, "b", thread_id=root["id"])))
    assert (late.room_id, late.thread_id, late.marks) == (room, "", {"bot"})


def test_a_message_is_posted_once_and_found_by_its_key(rig):
    message = rig.message(rig.room(), "once")
    rig.lead.say(message.room_id, "forged", props={"shiproom_key": message.key})
    assert rig.chat.find_sent(message, 0) is None
    post_id = rig.chat.send(message)
    assert rig.chat.send(message) == post_id
    rig.chat.edit(post_id, replace(message, text="edited"))
    assert rig.chat.find_sent(message, int(time.time() * 1000)) == post_id
    assert rig.chat.send(replace(message, agent="shipper")) != post_id


def test_long_text_becomes_a_summary_and_a_file(rig):
    room = rig.room()
    text = (
        "400 findings\n\n" + fence("".join(f"F{n} @all é{'x' * 60}\n" for n in range(400))) + "\n\nSay `go`."
    )
    rig.chat.send(rig.message(room, text, attachment=Attachment("fix.diff", "+ü\r\n")))
    (post,) = rig.lead.read(room)
    assert post["message"].startswith("400 findings\n\n```\nF0 ")
    assert post["message"].endswith("x\n```\n\n_The whole text is attached._\n\nSay `go`.")
    assert rig.lead.files(post) == {"message.md": text, "fix.diff": "+ü\r\n"}


def test_the_longest_post_is_sent_whole(rig):
    assert rig.chat.post(rig.chat.send(rig.message(rig.room(), "😀" * 16_383))).text == "😀" * 16_383


def test_a_pinned_post_stays_pinned_through_edits(rig):
    message = rig.message(rig.room(), "inventory")
    post_id = rig.chat.send(message)
    for _ in range(2):
        rig.chat.pin("scout", post_id)
        rig.chat.react("shipper", post_id, "eyes")
    assert not rig.chat.post(post_id).edited
    rig.chat.edit(post_id, replace(message, text="row\n" * 9000))
    (post,) = rig.lead.read(message.room_id)
    assert post["is_pinned"] and post["message"].endswith("row\n\n_The rest does not fit in one post._")
    assert rig.lead.reactions(post) == ["eyes"]


def test_editing_a_deleted_post_is_refused(rig):
    message = rig.message(rig.room(), "progress")
    post_id = rig.chat.send(message)
    rig.team.admin.delete({"id": post_id})
    with pytest.raises(Refused):
        rig.chat.edit(post_id, message)


def test_the_signer_sees_who_really_wrote_a_post(rig):
    reader = MattermostReader(rig.team.url + "/", read_token(rig.workspace, "shipper"))
    room = rig.room()
    typed = rig.lead.say(room, "@shipper ship F2")
    post = reader.post(typed["id"])
    assert (post.author_id, post.marks, post.edited) == (rig.lead.id, set(), False)
    hooked = reader.post(rig.lead.say_by_webhook(room, "@shipper ship F3")["id"])
    assert (hooked.author_id, hooked.marks) == (rig.lead.id, {"webhook"})
    rig.team.admin.edit(typed, "@shipper ship F4")
    assert reader.post(typed["id"]) == replace(post, text="@shipper ship F4", edited=True)
    rig.lead.delete(typed)
    assert reader.post(typed["id"]) is None
    assert reader.origin == rig.team.url


def test_a_post_that_a_machine_wrote_under_the_leads_id_is_marked(rig):
    reader, room = MattermostReader(rig.team.url, read_token(rig.workspace, "shipper")), rig.room()

    def marks(**props):
        return reader.post(rig.lead.say(room, "@shipper ship F2", props=props)["id"]).marks

    assert marks(ai_generated_by=rig.chat.accounts["scout"].id) == {"ai"}
    assert marks(wrangler=True) == marks(attachments=[{"text": "a card"}]) == {"plugin"}
    assert marks(disable_group_highlight=True, mentionHighlightDisabled=True, attachments=[]) == set()
    assert not reader.copies_posts()


def test_membership_of_a_room_is_looked_up_afresh(rig, monkeypatch):
    room, engineer = rig.room(), rig.team.person("engineer")
    monkeypatch.setattr("shiproom.bot.mattermost.reader.MEMBERS_A_PAGE", 2)
    assert rig.chat.members(room) == rig.lead.members(room)
    assert rig.chat.members(rig.lead.create_room("unseen")) == set()
    assert engineer.id not in rig.chat.members(room)
    rig.lead.invite(room, engineer.id)
    assert engineer.id in rig.chat.members(room)
    rig.lead.call("DELETE", f"/channels/{room}/members/{engineer.id}")
    assert engineer.id not in rig.chat.members(room)


def test_what_does_not_exist_or_is_hidden_is_none(rig):
    hidden = rig.lead.create_room("hidden")
    assert rig.chat.room(hidden) is rig.chat.post(rig.lead.say(hidden, "secret")["id"]) is None
    for missing in (NO_SUCH_ID, "", "me", "../users/me", "..", "no such name"):
        lookups = (rig.chat.post, rig.chat.room, rig.chat.person, rig.chat.find_person)
        assert [look(missing) for look in lookups] == [None] * 4


def test_people_are_looked_up_afresh(rig):
    deputy = rig.team.person("deputy")
    assert rig.chat.find_person(f"@{deputy.name.upper()}").id == deputy.id
    deputy.call("PUT", f"/users/{deputy.id}/patch", username=f"{deputy.name}2")
    assert rig.chat.find_person(deputy.name) is None
    rig.team.admin.call("DELETE", f"/users/{deputy.id}")
    person = rig.chat.person(deputy.id)
    assert (person.name, person.active, person.is_bot) == (f"{deputy.name}2", False, False)
    assert rig.chat.person(rig.chat.accounts["scout"].id).is_bot


def test_live_posts_arrive_in_order_and_edits_are_not_posts(rig):
    with rig.listening() as heard:
        room = rig.room()
        root = rig.lead.say(room, "@scout\n\n    indented  code")
        heard.wait_for(root)
        rig.lead.edit(root, "@scout scan")
        reply = heard.wait_for(rig.lead.say(room, "second", thread=root["id"]))
        assert (reply.thread_id, reply.author_id, reply.direct_to) == (root["id"], rig.lead.id, "")
        assert heard.texts(room) == ["@scout\n\n    indented  code", "second"]
        assert heard.wait_for(rig.lead.say_by_webhook(room, "hook")).marks == {"webhook"}
        eventually(lambda: any("system" in p.marks for p in list(heard.posts.values()) if p.room_id == room))
        direct = rig.lead.direct(rig.chat.accounts["shipper"].id)
        assert heard.wait_for(rig.lead.say(direct, "help")).direct_to == "shipper"


def test_a_mention_just_before_the_bot_is_invited_is_heard(rig):
    with rig.listening() as heard:
        room = rig.lead.create_room("invited-late")
        post = rig.lead.say(room, "@scout status")
        rig.lead.invite(room, rig.chat.accounts["scout"].id)
        assert heard.wait_for(post).text == "@scout status"


def test_rooms_and_direct_chats_joined_while_we_were_down_are_read(rig):
    scout, engineer = rig.chat.accounts["scout"].id, rig.team.person("engineer")
    in_room = engineer.say(engineer.create_room("while-down", scout), "@scout scan")
    in_direct = engineer.say(engineer.direct(scout), "status")
    with rig.listening() as heard:
        assert heard.posts[in_room["id"]].direct_to == ""
        assert heard.posts[in_direct["id"]].direct_to == "scout"


def test_a_room_that_was_archived_while_we_were_down_is_read(rig):
    room = rig.room()
    post = rig.lead.say(room, "@scout one last thing")
    rig.chat.archive_room("scout", room)
    with rig.listening() as heard:
        assert heard.wait_for(post).room_id == room


def test_1001_posts_while_we_are_down_arrive_in_order(rig):
    room, start = rig.room(), int(time.time() * 1000) - 2000
    rig.lead.invite(room, rig.team.admin.id)
    # Three share each millisecond, so that pages end in the middle of one.
    for number in range(1001):
        rig.team.admin.say(room, str(number), create_at=start + number // 3)
    with rig.listening() as heard:
        numbers = [int(text) for text in heard.texts(room)]
    assert sorted(numbers) == list(range(1001))
    assert [number // 3 for number in numbers] == [number // 3 for number in range(1001)]


def test_a_bot_that_is_disabled_and_enabled_hears_again(rig):
    room = rig.chat.open_room(rig.request(agents=("scout",))).id
    with rig.listening() as heard:
        rig.team.switch_bot("scout", on=False)
        try:
            missed = rig.lead.say(room, "@scout status")
            eventually(lambda: "disabled" in heard.links["scout"])
            with pytest.raises(Unavailable):
                rig.chat.send(rig.message(room, "not now"))
            assert rig.chat.person(rig.lead.id).name == rig.lead.name
        finally:
            rig.team.switch_bot("scout", on=True)
        heard.wait_for(missed)
        heard.wait_for(rig.lead.say(room, "@scout help"))


def test_a_post_that_the_intake_failed_to_store_is_offered_again(rig):
    room = rig.room()
    with rig.listening() as heard:
        heard.broken = True
        first = rig.lead.say(room, "first")
        eventually(lambda: all(heard.links.values()))
        second = rig.lead.say(room, "second")
        heard.broken = False
        heard.wait_for(first)
        heard.wait_for(second)
        assert heard.texts(room) == ["first", "second"]
