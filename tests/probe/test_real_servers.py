"""`probe` agrees with OpenSSL and with ssh on real servers."""

import json

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from shiproom.probe import Address, probe
from shiproom.probe.output import to_cbom
from tests.support.endpoints import free_port, nginx, openssl_group, program, serving, ssh_method, sshd
from tests.support.fixes import run, runtime, write_certificate
from tests.support.programs import shiproom

HYBRID = "X25519MLKEM768"
# nginx's settings: the group and the status.
NGINX = {
    "": (HYBRID, "post-quantum"),
    f"ssl_ecdh_curve {HYBRID};": (HYBRID, "post-quantum"),
    "ssl_conf_command Ciphersuites TLS_CHACHA20_POLY1305_SHA256;": (HYBRID, "post-quantum"),
    "ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;": (HYBRID, "post-quantum"),
    "ssl_ecdh_curve X25519:prime256v1;": ("X25519", "classical"),
    f"ssl_ecdh_curve X25519:{HYBRID};": (HYBRID, "post-quantum"),
    "ssl_ecdh_curve SecP256r1MLKEM768:X25519;": ("X25519", "classical"),
    "ssl_ecdh_curve secp384r1;": ("secp384r1", "classical"),
    "ssl_protocols TLSv1.2;": ("X25519", "classical"),
    "ssl_protocols TLSv1.2; ssl_ecdh_curve prime256v1;": ("secp256r1", "classical"),
}
GO = """package main

import ("net/http"; "os")

func main() { panic(http.ListenAndServeTLS(os.Args[1], "cert.pem", "key.pem", nil)) }
"""
NODE = """const read = require('fs').readFileSync, [, port, ecdhCurve] = process.argv;
require('tls').createServer({key: read('key.pem'), cert: read('cert.pem'), ecdhCurve})
  .on('secureConnection', (socket) => socket.on('error', () => {})).listen(+port, '127.0.0.1');
"""


def probed(address, scheme="tls://"):
    return probe(Address.parse(scheme + address), 60)


def assert_agrees_with_openssl(address, group, status):
    result = probed(address)
    assert (result.protocol, result.group, result.status) == ("tls", group, status), result
    assert openssl_group(address) == group
    assert result.classical_clients == bool(openssl_group(address, "-groups", "X25519:P-256:P-384"))
    assert (result.credential.key, result.credential.subject) == ("ECDSA P-256", "CN=localhost")


@pytest.fixture
def folder(tmp_path):
    write_certificate(tmp_path)
    return tmp_path


def with_nginx(folder, settings):
    port = free_port()
    return nginx(folder, port, f"server {{ listen 127.0.0.1:{port} ssl; {settings} }}")


@pytest.mark.parametrize("settings", NGINX)
def test_nginx(folder, settings):
    with with_nginx(folder, settings) as address:
        assert_agrees_with_openssl(address, *NGINX[settings])


def test_go_with_its_hybrid_on_and_off(folder):
    (folder / "main.go").write_text(GO)
    (folder / "go.mod").write_text("module server\n\ngo 1.25\n")
    run(runtime("go"), "build", "-trimpath", "-o", "server", cwd=folder)
    for switch, expected in {"": (HYBRID, "post-quantum"), "tlsmlkem=0": ("X25519", "classical")}.items():
        port = free_port()
        with serving(port, "./server", f"127.0.0.1:{port}", cwd=folder, env={"GODEBUG": switch}) as address:
            assert_agrees_with_openssl(address, *expected)


@pytest.mark.parametrize(
    ("curves", "group", "status"), [("auto", HYBRID, "post-quantum"), ("P-256", "secp256r1", "classical")]
)
def test_node(folder, curves, group, status):
    port = free_port()
    with serving(port, runtime("node"), "-e", NODE, port, curves, cwd=folder) as address:
        assert_agrees_with_openssl(address, group, status)


@pytest.mark.parametrize("group", ["SecP256r1MLKEM768", "SecP384r1MLKEM1024", "MLKEM1024"])
def test_a_server_with_only_a_rarer_group_and_an_ml_dsa_certificate(tmp_path, group):
    words = "req -x509 -newkey ML-DSA-87 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost"
    run(runtime("openssl"), *words.split(), cwd=tmp_path)
    with with_nginx(tmp_path, f"ssl_ecdh_curve {group};") as address:
        result = probed(address)
        assert openssl_group(address) is None and openssl_group(address, "-groups", group) == group
    assert (result.group, result.status, result.classical_clients) == (group, "post-quantum", False)
    assert (result.credential.key, result.credential.post_quantum) == ("ML-DSA-87", True)
    assert "cannot connect" in result.note


def test_rsa_key_transport(tmp_path):
    words = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost"
    run(runtime("openssl"), *words.split(), cwd=tmp_path)
    with with_nginx(tmp_path, "ssl_protocols TLSv1.2; ssl_ciphers AES256-GCM-SHA384;") as address:
        result = probed(address)
    assert (result.group, result.status, result.version) == ("RSA key transport", "classical", "TLS 1.2")
    assert (result.credential.key, result.credential.signed_with) == ("RSA-2048", "RSA with SHA256")


def test_the_name_is_sent_and_a_refused_handshake_is_inconclusive(folder):
    port = free_port()
    listen = f"listen 127.0.0.1:{port} ssl"
    servers = f"server {{ {listen}; ssl_reject_handshake on; }} server {{ {listen}; server_name localhost; }}"
    with nginx(folder, port, servers) as address:
        assert probed(f"localhost:{port}").status == "post-quantum"
        refused = probed(address)
    assert refused.status == "inconclusive" and "does not know that name" in refused.note


@pytest.mark.parametrize(
    ("methods", "status", "classical_clients"),
    [
        ("", "post-quantum", True),
        ("mlkem768x25519-sha256", "post-quantum", False),
        ("curve25519-sha256,mlkem768x25519-sha256", "post-quantum", True),
        ("sntrup761x25519-sha512", "post-quantum", False),
        ("ecdh-sha2-nistp384,curve25519-sha256", "classical", True),
        ("ecdh-sha2-nistp521", "classical", True),
    ],
)
def test_openssh(tmp_path, methods, status, classical_clients):
    with sshd(tmp_path, methods and f"KexAlgorithms {methods}") as address:
        result = probed(address, "")
        assert (result.protocol, result.group) == ("ssh", ssh_method(address)), result
        assert bool(ssh_method(address, "-oKexAlgorithms=-mlkem*,sntrup*")) == classical_clients
    assert (result.status, result.classical_clients) == (status, classical_clients)
    assert result.credential.key == "ssh-ed25519"
    if "sntrup" not in methods:
        assert result.credential.fingerprint in run(program("ssh-keygen"), "-lf", "host_key", cwd=tmp_path)


def test_the_command_keeps_the_order_and_its_cbom_is_valid(folder):
    with (
        with_nginx(folder, "ssl_ecdh_curve X25519;") as web,
        sshd(folder, "", ("-t", "rsa", "-b", "2048")) as shell,
    ):
        closed = f"127.0.0.1:{free_port()}"
        done = shiproom("probe", closed, web, shell, "--format", "json", "--timeout", "60")
        table = shiproom("probe", web, "--fail-on", "classical", "--timeout", "60")
        results = [probed(address, "") for address in (closed, web, shell, web)]
    assert [
        (e["address"], e["protocol"], e["group"], e["status"]) for e in json.loads(done.stdout)["endpoints"]
    ] == [
        (closed, None, None, "inconclusive"),
        (web, "tls", "X25519", "classical"),
        (shell, "ssh", "mlkem768x25519-sha256", "post-quantum"),
    ]
    assert (done.returncode, table.returncode) == (2, 1) and "ECDSA P-256" in table.stdout
    assert results[2].credential.key == "ssh-rsa 2048"
    for spec, version in {"1.6": SchemaVersion.V1_6, "1.7": SchemaVersion.V1_7}.items():
        document = json.dumps(to_cbom(results, spec))
        assert JsonStrictValidator(version).validate_str(document) is None and closed in document
