"""Changes that the TLS recipe makes. «old|new» marks each; every other byte must stay."""

import subprocess
from pathlib import Path

import pytest

from tests.support.fixes import (
    INSTALL,
    answers,
    both_sides,
    fixed,
    proposal_for,
    run,
    runtime,
    write_certificate,
)
from tests.support.programs import missing

GO = 'package p\n\nimport "crypto/tls"\n\n'
PYTHON = "import ssl\n\ndef f():\n    c = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)\n"
JAVA = "import javax.net.ssl.*;\nclass A { void f(SSLParameters p, SSLSocket s) throws Exception {\n%s\n} }\n"
CASES = {
    "curve.conf": "server {\r\n  ssl_ecdh_curve  «|X25519MLKEM768:»X25519:prime256v1; # ours\r\n}\r\n",
    "quoted.conf": 'server { ssl_ecdh_curve "«|X25519MLKEM768:»secp384r1"; }\n# ssl_ecdh_curve secp384r1;\n',
    "groups.conf": "server { ssl_conf_command Groups «|X25519MLKEM768:»X25519; }\n",
    "ceiling.conf": "server { ssl_protocols TLSv1.2«| TLSv1.3»; }\n",
    "floor.conf": "server { ssl_protocols «TLSv1 TLSv1.1 TLSv1.2|TLSv1.2 TLSv1.3»; }\n",
    "a.js": (
        "const tls = require('tls');\n"
        "tls.createServer({ ecdhCurve: '«|X25519MLKEM768:»P-256', maxVersion: '«TLSv1.2|TLSv1.3»' });\n"
    ),
    "default.js": "const tls = require('tls');\ntls.DEFAULT_ECDH_CURVE = '«|X25519MLKEM768:»P-384';\n",
    "a.go": GO
    + "var C = tls.Config{CurvePreferences: []tls.CurveID{«|tls.X25519MLKEM768, »tls.CurveP256}}\n",
    "lines.go": (
        GO + "var C = &tls.Config{\n\tMinVersion: tls.«VersionTLS10|VersionTLS12»,\n"
        "\tMaxVersion: tls.«VersionTLS12|VersionTLS13»,\n"
        "\tCurvePreferences: []tls.CurveID{\n«|\t\ttls.X25519MLKEM768,\n»\t\ttls.X25519,\n\t},\n}\n"
    ),
    "pin.py": PYTHON + "«    c.set_ecdh_curve('prime256v1')\n|»    return c\n",
    "alone.py": PYTHON + "    if c:\n        «c.set_ecdh_curve('prime256v1')|pass»\n",
    "ceiling.py": PYTHON + "    c.maximum_version = ssl.TLSVersion.«TLSv1_2|TLSv1_3»\n",
    "Groups.java": JAVA % 'p.setNamedGroups(new String[] {«|"X25519MLKEM768", »"x25519"});',
    "Property.java": JAVA % 'System.setProperty("jdk.tls.namedGroups", "«|X25519MLKEM768,»secp256r1");',
    "Protocols.java": JAVA % 's.setEnabledProtocols(new String[] {«|"TLSv1.3", »"TLSv1.2"});',
}
NGINX = """daemon off;
master_process off;
user root root;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    server {
        listen unix:tls.sock ssl;
        ssl_certificate cert.pem;
        ssl_certificate_key key.pem;
        ssl_protocols TLSv1.2;
        ssl_ecdh_curve prime256v1;
    }
}
"""


@pytest.mark.parametrize(("path", "marked"), CASES.items(), ids=CASES)
def test_only_the_setting_changes(path, marked, tmp_path):
    before, after = both_sides(marked)
    assert fixed(tmp_path, {path: before}) == {path: after}


def test_the_plan_says_who_is_shut_out_and_what_must_run(tmp_path):
    proposal = proposal_for(tmp_path, {"nginx.conf": both_sides(CASES["floor.conf"])[0]})
    assert "shuts out clients" in proposal.plan
    assert "OpenSSL 3.5" in proposal.questions[1]


@pytest.mark.parametrize(
    ("path", "others", "reason"),
    [
        ("a.js", {".nvmrc": "v20.11.0\r\n"}, ".nvmrc:1 pins Node to v20.11.0"),
        ("a.js", {"docker/Dockerfile": "FROM node:22.19-slim\n"}, "docker/Dockerfile:1 pins Node"),
        ("pin.py", {"Dockerfile": "FROM python:3.13-bookworm\n"}, "needs Debian 13"),
        ("a.go", {"go.mod": "go 1.24\ngodebug default=go1.22\n"}, "go.mod:2 switches the hybrid group off"),
        ("a.go", {"Dockerfile": "FROM scratch\nENV GODEBUG=tlsmlkem=0\n"}, "Dockerfile:2 switches"),
    ],
)
def test_it_declines_where_the_runtime_would_not_offer_the_group(path, others, reason, tmp_path):
    assert reason in proposal_for(tmp_path, {path: both_sides(CASES[path])[0], **others}).declined


@pytest.mark.parametrize(
    ("path", "marked"),
    [
        ("go.mod", "module p\n\ngo 1.24\n«\ngodebug tlsmlkem=0\n|»"),
        ("go.mod", "module p\ngo 1.24\ngodebug (\n«\ttlsmlkem=0 // old proxy\n|»\tpanicnil=1\n)\n"),
        ("cmd/main.go", "«//go:debug tlsmlkem=0\n|»package main\n"),
    ],
)
def test_the_switch_that_turns_the_group_off_in_go_is_removed(path, marked, tmp_path):
    before, after = both_sides(marked)
    files = {"a.go": both_sides(CASES["a.go"])[0], "go.mod": "module p\ngo 1.24\n", path: before}
    assert fixed(tmp_path, files)[path] == after


def test_it_declines_when_the_engineer_says_that_tls_ends_elsewhere(tmp_path):
    files = {"a.js": both_sides(CASES["a.js"])[0]}
    assert "ends elsewhere" in proposal_for(tmp_path, files, answers=answers(tls_ends_here="No")).declined


def test_nginx_agrees_on_the_hybrid_group_and_still_serves_older_clients(tmp_path):
    openssl = runtime("openssl")
    nginx = Path(openssl).with_name("nginx")
    if not nginx.exists():
        missing("nginx with OpenSSL 3.5", INSTALL)
    fixed(tmp_path, {"nginx.conf": NGINX})
    write_certificate(tmp_path)
    command = [nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr", "-g", "error_log stderr notice;"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            # It logs its version once its socket is open.
            assert any("nginx/" in line for line in server.stderr)
            client = [openssl, "s_client", "-brief", "-unix", "tls.sock"]
            assert "X25519MLKEM768" in run(*client, cwd=tmp_path)
            assert "TLSv1.2" in run(*client, "-tls1_2", "-groups", "prime256v1", cwd=tmp_path)
        finally:
            server.terminate()
