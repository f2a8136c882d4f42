"""Faults that only the stand-in can stage."""

import datetime
import ipaddress
import logging
import time

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from shiproom.bot.mattermost.listener import SocketTimeouts
from shiproom.bot.mattermost.tokens import read_token
from shiproom.chat.model import Attachment
from shiproom.errors import ShiproomError, Unavailable
from tests.support.adapter import Rig, install
from tests.support.people import Team, eventually
from tests.support.standin import StandIn


@pytest.fixture
def rig(standin, tmp_path):
    return Rig(Team(standin.url, standin.admin_token), tmp_path)


def test_a_mention_made_while_the_socket_is_down_is_offered_once(standin, rig):
    room = rig.room()
    with rig.listening() as heard:
        for number in range(5):
            eventually(lambda: len(standin.wires) == 2)
            standin.drop_sockets()
            heard.wait_for(rig.lead.say(room, f"@scout why F{number}"))
        assert heard.texts(room) == [f"@scout why F{number}" for number in range(5)]
    assert heard.offers == len(heard.posts)
    assert standin.calls["RESUME"] > 0


def test_a_silent_socket_is_noticed_and_caught_up(standin, rig):
    room = rig.room()
    rig.chat.patience = SocketTimeouts(quiet=0.1, pong=0.5, first_pause=0.02)
    with rig.listening() as heard:
        standin.silence_sockets()
        heard.wait_for(rig.lead.say(room, "@scout status"))
    assert "The socket went silent." in heard.problems


def test_an_outage_longer_than_the_servers_replay_loses_nothing(standin, rig):
    room = rig.room()
    with rig.listening() as heard:
        with standin.outage():
            eventually(lambda: all(heard.links.values()))
            posts = [standin.post_as(rig.lead.id, room, str(number)) for number in range(10_000)]
            with pytest.raises(Unavailable):
                rig.chat.post(posts[0]["id"])
        heard.wait_for(posts[-1])
        assert heard.texts(room) == [post["message"] for post in posts]


def test_attempts_to_reconnect_slow_down(standin, rig):
    rig.chat.patience = SocketTimeouts(first_pause=0.05, longest_pause=60)
    with rig.listening(), standin.outage():
        standin.calls.clear()
        time.sleep(0.8)
    assert 0 < standin.calls["GET /users/me"] <= 2 * 6


def test_an_idle_listener_makes_no_requests_and_a_reconnect_rereads_no_quiet_room(standin, rig):
    rig.room()
    with rig.listening() as heard:
        standin.calls.clear()
        time.sleep(0.5)
        assert not standin.calls
        standin.drop_sockets()
        eventually(lambda: len(heard.problems) == 2)
        rig.wait_until_connected()
    assert not [call for call in standin.calls if call.endswith("/posts")]


def test_posts_from_before_the_workspace_are_never_read(standin, rig):
    room = rig.room()
    standin.post_as(rig.lead.id, room, "@shipper ship F1", create_at=rig.config.created_ms - 1)
    with rig.listening() as heard:
        assert heard.texts(room) == []


@pytest.mark.parametrize(
    ("fields", "mark"),
    [
        ({"props": {"from_plugin": "true"}}, "plugin"),
        ({"props": {"from_oauth_app": "true"}}, "oauth"),
        ({"props": {"from_bot": True}}, "bot"),
        ({"props": {"override_username": "lead"}}, "webhook"),
        ({"remote_id": "elsewhere"}, "remote"),
        ({"type": "system_header_change"}, "system"),
    ],
)
def test_a_post_that_no_person_typed_is_marked(standin, rig, fields, mark):
    post = standin.post_as(rig.lead.id, rig.room(), "@shipper ship F2", **fields)
    assert rig.chat.post(post["id"]).marks == {mark}


def test_a_send_whose_answer_was_lost_is_found_and_not_repeated(standin, rig):
    message = rig.message(rig.room(), "once")
    standin.fail_next("POST /posts", 504, after_effect=True)
    with pytest.raises(Unavailable):
        rig.chat.send(message)
    assert rig.chat.find_sent(message, 0) == rig.chat.send(message)
    assert len(rig.lead.read(message.room_id)) == 1


def test_a_redirect_is_never_taken_for_success(standin, rig):
    standin.fail_next("POST /posts", 301, {"Location": f"{standin.url}/moved"})
    with pytest.raises(Unavailable, match="redirects to"):
        rig.chat.send(rig.message(rig.room(), "hello"))


def test_a_short_retry_after_is_waited_out_and_a_long_one_holds_every_bot(standin, rig):
    message = rig.message(rig.room(), "hello")
    standin.fail_next("POST /posts", 429, {"Retry-After": 1})
    started = time.monotonic()
    post_id = rig.chat.send(message)
    assert time.monotonic() - started >= 1
    standin.fail_next("POST /posts", 429, {"Retry-After": 120})
    with pytest.raises(Unavailable) as refusal:
        rig.chat.send(message)
    assert 100 < refusal.value.retry_after <= 120
    standin.calls.clear()
    with pytest.raises(Unavailable):
        rig.chat.pin("shipper", post_id)
    assert not standin.calls


def test_our_rate_stays_inside_the_servers_limit(standin, rig):
    room = rig.room()
    standin.limit_rate(per_second=50, burst=40)
    for number in range(80):
        rig.chat.send(rig.message(room, str(number)))
    assert standin.statuses[429] == 0


def test_a_server_that_takes_no_files_still_gets_the_answer(standin, rig):
    standin.world.files_allowed = False
    post_id = rig.chat.send(rig.message(rig.room(), "Summary", attachment=Attachment("all.md", "x")))
    assert rig.chat.post(post_id).text.startswith("Summary\n\n_Mattermost did not take the file")


def test_no_token_reaches_a_debug_log(rig, caplog):
    caplog.set_level(logging.DEBUG)
    with rig.listening() as heard:
        heard.wait_for(rig.lead.say(rig.room(), "hello"))
    assert "/api/v4/users/me" in caplog.text
    assert read_token(rig.workspace, "scout") not in caplog.text


def private_certificate(file):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "private CA")])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day).add_extension(
        x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), critical=False
    )
    pem = serialization.Encoding.PEM
    file.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + draft.sign(key, hashes.SHA256()).public_bytes(pem)
    )
    return file


def test_a_private_ca_serves_both_rest_and_the_socket(tmp_path):
    certificate = private_certificate(tmp_path / "ca.pem")
    with StandIn(certificate) as server:
        team = Team(server.url, server.admin_token, ca_file=certificate)
        with pytest.raises(ShiproomError, match=r"self.signed certificate\. For a private CA"):
            install(team, tmp_path / "workspace", ca_file=None)
        rig = Rig(team, tmp_path / "workspace")
        with rig.listening() as heard:
            assert heard.wait_for(rig.lead.say(rig.room(), "over TLS")).text == "over TLS"
