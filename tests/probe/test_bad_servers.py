"""Whatever a server does wrong, the result is inconclusive."""

import random
import ssl
import time

import pytest

from shiproom.errors import ShiproomError
from shiproom.probe import Address, probe, ssh, tls
from shiproom.probe.result import Inconclusive
from shiproom.probe.wire import Fields, connect, prefixed
from tests.support.endpoints import free_port, scripted, sshd
from tests.support.fixes import write_certificate


def silent(connection):
    while connection.recv(4096):
        pass


def replying(data):
    return lambda connection: (connection.recv(4096), connection.sendall(data), silent(connection))


def dripping(connection):
    connection.recv(4096)
    for byte in b"\x16\3\3\x40\0" + bytes(600):
        connection.sendall(bytes([byte]))
        time.sleep(0.05)


def flooding(connection):
    connection.recv(4096)
    while True:
        connection.sendall(b"\x14\3\3\xff\xff" + bytes(0xFFFF))


@pytest.mark.parametrize(
    ("answer", "seconds", "reason"),
    [
        (silent, 0.3, "did not answer"),
        (dripping, 0.3, "did not answer"),
        (flooding, 30, "over 512 KiB"),
        (lambda connection: None, 30, ""),
        (replying(b"HTTP/1.1 400 Bad Request\r\n\r\n"), 30, "neither TLS nor SSH"),
        (replying(b"\x15\3\3\0\2\2\x28"), 30, "refused the handshake"),
        (lambda c: (c.sendall(bytes(range(256))), silent(c)), 30, "neither TLS nor SSH"),
        (lambda c: (c.sendall(b"SSH-2.0-x\r\n\xff\xff\xff\xff"), silent(c)), 30, "over 512 KiB"),
    ],
)
def test_a_server_that_shows_no_key_exchange_is_inconclusive(answer, seconds, reason):
    with scripted(answer) as address:
        result = probe(Address.parse(address), seconds)
    assert (result.status, result.group) == ("inconclusive", None) and reason in result.note


def test_a_closed_port_is_inconclusive():
    result = probe(Address.parse(f"127.0.0.1:{free_port()}"))
    assert result.status == "inconclusive" and "refused" in result.note


def test_a_hybrid_that_is_named_but_does_not_work_is_inconclusive():
    share = b"\0\x33" + prefixed(2, b"\x11\xec", prefixed(2, random.Random(1).randbytes(1120)))
    hello = b"\2" + prefixed(3, b"\3\3", bytes(33), b"\x13\2\0", prefixed(2, b"\0\x2b\0\2\3\4", share))
    with scripted(
        replying(b"\x16\3\3" + prefixed(2, hello) + b"\x17\3\3" + prefixed(2, bytes(99)))
    ) as address:
        result = probe(Address.parse(f"tls://{address}"), 30)
    assert result.status == "inconclusive" and "does not open" in result.note


class Recording:
    def __init__(self, peer):
        self.peer, self.send, self.heard = peer, peer.send, b""

    def read(self, count):
        self.heard += (data := self.peer.read(count))
        return data


class Playback:
    def __init__(self, data):
        self.read, self.send = Fields(data).take, lambda data: None


def tls_handshake(peer):
    return tls.handshake(peer, "", tls.MODERN, tls.MODERN[:2])


def recorded(address, handshake):
    with connect(Address.parse(address), 60) as peer:
        handshake(recording := Recording(peer))
    return recording.heard


def tls_server(folder, version):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    context.maximum_version = version
    return scripted(lambda connection: context.wrap_socket(connection, server_side=True))


@pytest.mark.parametrize("kind", ["TLSv1_2", "TLSv1_3", "ssh"])
def test_damaged_answers_never_crash_the_parser_and_cut_ones_never_conclude(tmp_path, kind):
    write_certificate(tmp_path)
    handshake = ssh.handshake if kind == "ssh" else tls_handshake
    with sshd(tmp_path, "") if kind == "ssh" else tls_server(tmp_path, ssl.TLSVersion[kind]) as address:
        heard = recorded(address, handshake)
    dice, concluded = random.Random(1), 0
    for _ in range(600):
        with pytest.raises(Inconclusive):
            handshake(Playback(heard[: dice.randrange(len(heard))]))
        damaged = bytearray(heard)
        for _ in range(dice.randint(1, 3)):
            at = dice.randrange(dice.choice((120, len(heard))))
            damaged[at : at + dice.choice((0, 1, 1, 1, 9))] = dice.randbytes(1)
        try:
            concluded += bool(handshake(Playback(bytes(damaged))))
        except Inconclusive as reason:
            assert str(reason).isprintable()
    # A recording of TLS 1.3 was encrypted for another key.
    assert bool(concluded) == (kind != "TLSv1_3")


@pytest.mark.parametrize(
    ("typed", "parts"),
    [
        (" Example.COM:443 ", ("example.com", 443, None)),
        ("https://bücher.example/", ("xn--bcher-kva.example", 443, "tls")),
        ("ssh://[::1]", ("::1", 22, "ssh")),
        ("[::1]:8443", ("::1", 8443, None)),
    ],
)
def test_addresses_as_people_type_them(typed, parts):
    address = Address.parse(typed)
    assert (address.host, address.port, address.protocol) == parts


@pytest.mark.parametrize(
    "typed",
    ["", "host", "host:0", "host:99999", "::1:22", "http://host:80", "a b:1", "host:1/x", "u:hunter2@host:1"],
)
def test_a_bad_address_is_named(typed):
    with pytest.raises(ShiproomError, match="HOST:PORT") as caught:
        Address.parse(typed)
    assert "hunter2" not in str(caught.value)
