"""What the recipes write is run by the real program, and ends in a hybrid handshake."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.endpoints import free_port, openssl_group, program, serving, ssh_method, sshd
from tests.support.fixes import fixed, run, runtime, write_certificate, write_files
from tests.support.programs import missing

HYBRID, METHOD = "X25519MLKEM768", "mlkem768x25519-sha256"
HAPROXY = """defaults
    mode http
    timeout client 10s
frontend web
    bind 127.0.0.1:{port} ssl crt both.pem {settings}
"""
APACHE = """LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
LoadModule ssl_module /usr/lib/apache2/modules/mod_ssl.so
ServerName localhost
PidFile httpd.pid
ErrorLog server.log
Listen 127.0.0.1:{port} https
SSLEngine on
SSLCertificateFile both.pem
{settings}
"""
# Debian's package, its file, and its command.
SERVERS = {
    "haproxy": (HAPROXY, "haproxy -db -f server.conf"),
    "apache2-bin": (APACHE, "apache2 -X -d . -f server.conf"),
}
GO = """package main

import ("crypto/tls"; "net/http"; "os")

func main() {
    server := http.Server{Addr: os.Args[1], TLSConfig: &tls.Config{}}
    panic(server.ListenAndServeTLS("cert.pem", "key.pem"))
}
"""


def new_openssl():
    """Debian's builds load whichever OpenSSL 3 comes first, and its own has no ML-KEM."""
    folder = Path(runtime("openssl")).resolve().parents[1] / "lib"
    libraries = [folder / "libcrypto.so.3", folder / "libssl.so.3"]
    return {"LD_PRELOAD": " ".join(str(each) for each in libraries if each.exists())}


@pytest.mark.parametrize(
    ("package", "settings"),
    [
        ("haproxy", "curves X25519:P-256 ssl-max-ver TLSv1.2"),
        ("haproxy", "ecdhe prime256v1 force-tlsv12"),
        ("haproxy", "no-tlsv13"),
        ("apache2-bin", "SSLProtocol -all +TLSv1.2\nSSLOpenSSLConfCmd Curves X25519:prime256v1"),
        ("apache2-bin", "SSLProtocol all -TLSv1.3\nSSLOpenSSLConfCmd ECDHParameters prime256v1"),
    ],
)
def test_haproxy_and_apache(package, settings, tmp_path):
    template, words = SERVERS[package]
    name, *arguments = words.split()
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    command = [path or missing(name, f"sudo apt-get install {package}"), *arguments]
    write_certificate(tmp_path)
    port, pems = free_port(), [(tmp_path / each).read_text() for each in ("cert.pem", "key.pem")]
    files = {"server.conf": template.format(port=port, settings=settings)}
    fixed(tmp_path / "repository", files)
    groups = []
    for text in (files["server.conf"], (tmp_path / "repository/server.conf").read_text()):
        write_files(tmp_path, {"server.conf": text, "both.pem": "".join(pems)})
        with serving(port, *command, cwd=tmp_path, env=new_openssl()) as address:
            groups.append(openssl_group(address))
            assert openssl_group(address, "-tls1_2", "-groups", "prime256v1") == "secp256r1"
    assert groups[0] in ("X25519", "secp256r1") and groups[1] == HYBRID


def test_openssh_as_server_and_as_client(tmp_path):
    classical = "KexAlgorithms curve25519-sha256,diffie-hellman-group16-sha512\n"
    server = fixed(tmp_path / "server", {"sshd_config": classical})["sshd_config"]
    with sshd(tmp_path, server) as address:
        write_files(tmp_path, {"client/ssh_config": classical})
        assert ssh_method(address, "-F", tmp_path / "client/ssh_config") == "curve25519-sha256"
        fixed(tmp_path / "client", {"ssh_config": classical})
        assert ssh_method(address, "-F", tmp_path / "client/ssh_config") == METHOD
        # A host key arrives only once the exchange is complete.
        assert "ssh-ed25519" in run(program("ssh-keyscan"), "-p", *address.split(":")[::-1], cwd=tmp_path)


@pytest.mark.parametrize("module", ["go 1.21\n\ntoolchain go1.24.0\n", "go 1.24\n\ngodebug tlsmlkem=0\n"])
def test_go(module, tmp_path):
    folder, port = tmp_path / "repository", free_port()
    files = {"go.mod": f"module server\n\n{module}", "main.go": GO}
    write_certificate(tmp_path)

    def group():
        run(runtime("go"), "build", "-trimpath", "-ldflags=-s -w", "-o", tmp_path / "server", cwd=folder)
        with serving(port, "./server", f"127.0.0.1:{port}", cwd=tmp_path) as address:
            return openssl_group(address)

    write_files(folder, files)
    assert group() == "X25519"
    fixed(folder, files)
    assert group() == HYBRID
