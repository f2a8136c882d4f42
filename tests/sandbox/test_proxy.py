"""What set-up reaches. Every server here is the test's own, on loopback."""

import os
import shlex
import sys
from http.server import BaseHTTPRequestHandler

import pytest

from shiproom.sandbox import Places, Sandbox, SandboxLimits, find_toolchain
from shiproom.sandbox.registries import allowed_addresses, maven_settings, registry_settings
from tests.support.programs import require_sandbox
from tests.support.registries import serving
from tests.support.repos import write_files

CLIENT = """
import os, socket, sys
for request in sys.argv[1:]:
    with socket.create_connection(("127.0.0.1", int(os.environ["http_proxy"].rpartition(":")[2]))) as proxy:
        proxy.sendall(request.encode())
        print(proxy.makefile().read().split()[1])
"""


@pytest.fixture
def recording():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.path, self.headers["Proxy-Authorization"]))
            self.send_response(204)
            self.end_headers()

    seen = []
    Handler.seen = seen
    return Handler


def ask(tmp_path, hosts, *requests):
    require_sandbox()
    command = shlex.join([sys.executable, "-c", CLIENT, *(f"{line} HTTP/1.0\r\n\r\n" for line in requests)])
    sandbox = Sandbox(find_toolchain(command), SandboxLimits(60), hosts=hosts)
    return sandbox.run(f"{command}; env", Places.make(tmp_path / "checkout", tmp_path), network=True)


def test_the_proxy_serves_a_named_host_and_names_the_one_that_it_refused(tmp_path, recording, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(recording) as named, serving(recording) as other:
        host, neighbour = (url.removeprefix("http://") for url in (named, other))
        tunnelled = f"CONNECT {host} HTTP/1.0\r\n\r\nGET /b"
        outcome = ask(
            tmp_path, (host,), f"GET {named}/a", tunnelled, f"GET {other}/c", f"CONNECT {neighbour}"
        )
    assert outcome.output.split()[:4] == ["204", "200", "403", "403"]
    assert recording.seen == [("/a", None), ("/b", None)] and outcome.refused_hosts == (neighbour,)


def test_the_machines_own_proxy_is_used_and_its_password_stays_outside(tmp_path, recording, monkeypatch):
    with serving(recording) as upstream, serving(recording) as named:
        monkeypatch.setenv("http_proxy", upstream.replace("//", "//lead:decoy@"))
        monkeypatch.setenv("no_proxy", "")
        outcome = ask(tmp_path, (named.removeprefix("http://"),), f"GET {named}/a")
    assert recording.seen == [(f"{named}/a", "Basic bGVhZDpkZWNveQ==")] and "decoy" not in outcome.output


def test_a_configured_registry_takes_the_place_of_the_public_one(tmp_path, monkeypatch):
    mirror = "<mirror><id>a</id><mirrorOf>*</mirrorOf><url>https://lead:decoy@maven.example/</url></mirror>"
    server = "<servers><server><password>decoy</password></server></servers>"
    write_files(tmp_path, {".m2/settings.xml": f"<settings>{server}<mirrors>{mirror}</mirrors></settings>"})
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "PIP_INDEX_URL": "http://pip.example:81/"})
    allowed = allowed_addresses(registry_settings()[0], ["Git.example"])
    assert {("pip.example", 81), ("maven.example", 443), ("git.example", 443)} <= allowed
    assert allowed.isdisjoint({("pypi.org", 443), ("repo.maven.apache.org", 443), ("pip.example", 443)})
    assert ("registry.npmjs.org", 443) in allowed and "decoy" not in maven_settings(online=True)


def test_googles_storage_is_open_to_our_own_go_downloads_alone():
    storage = ("storage.googleapis.com", 443)
    assert storage not in allowed_addresses({}, [])
    assert storage in allowed_addresses({}, [], go_storage=True)
    assert storage not in allowed_addresses({"GOPROXY": "https://go.example"}, [], go_storage=True)
