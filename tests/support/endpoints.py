"""Real TLS and SSH servers on loopback, and what OpenSSL and ssh negotiate with them."""

import getpass
import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.fixes import run, runtime
from tests.support.people import eventually
from tests.support.programs import missing

NGINX = """daemon off; master_process off; user {user}; pid nginx.pid; events {{}}
http {{
    access_log off; client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    scgi_temp_path temp; uwsgi_temp_path temp; ssl_certificate cert.pem; ssl_certificate_key key.pem;
    {servers}
}}
"""


def program(name):
    """From beside the new OpenSSL, since the system's may know no ML-KEM."""
    path = Path(runtime("openssl")).with_name(name)
    return path if path.exists() else missing(name, "micromamba install -p DIR -c conda-forge nginx openssh")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


@contextmanager
def serving(port, *command, cwd, env=None, user=None):
    def listens():
        assert process.poll() is None, (cwd / "server.log").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return True

    with (cwd / "server.log").open("a") as log:
        environment = os.environ | (env or {})
        process = subprocess.Popen(
            list(map(str, command)), cwd=cwd, env=environment, user=user, stdout=log, stderr=log
        )
    try:
        eventually(listens, 60, f"{command[0]} to listen")
        yield f"127.0.0.1:{port}"
    finally:
        process.terminate()
        process.wait()


def nginx(folder, port, servers):
    (folder / "nginx.conf").write_text(NGINX.format(user=f"{getpass.getuser()} root", servers=servers))
    return serving(port, program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr", cwd=folder)


@contextmanager
def sshd(folder, settings, key=("-t", "ed25519")):
    """Its key is `host_key` in the folder. Root runs it as `nobody`, which needs no `sshd` account."""
    port, user = free_port(), "nobody" if os.getuid() == 0 else None
    run(program("ssh-keygen"), "-q", *key, "-N", "", "-f", "host_key", cwd=folder)
    with tempfile.TemporaryDirectory(dir="/tmp") as own:
        host_key, config = shutil.copy(folder / "host_key", own), Path(own) / "sshd_config"
        fixed = f"ListenAddress 127.0.0.1:{port}\nHostKey {host_key}\nPidFile none\nPerSourcePenalties no\n"
        config.write_text(fixed + settings)
        for path in (own, host_key) if user else ():
            shutil.chown(path, user)
        with serving(port, program("sshd"), "-De", "-f", config, cwd=folder, user=user) as address:
            yield address


def openssl_group(address, *options):
    """`None` if the handshake fails."""
    command = [runtime("openssl"), "s_client", "-brief", "-connect", address, *options]
    said = subprocess.run(command, input="", capture_output=True, text=True).stderr
    found = re.search(r"(?:Negotiated TLS1.3 group|Temp Key): (?:ECDH, )?(\w+)", said)
    return found and found[1].replace("prime256v1", "secp256r1")


def ssh_method(address, *options):
    host, port = address.split(":")
    quiet = ["-F", "none", "-oBatchMode=yes", "-oUserKnownHostsFile=/dev/null"]
    command = [program("ssh"), "-v", *quiet, *options, "-p", port, host]
    said = subprocess.run(command, input="", capture_output=True, text=True).stderr
    found = re.search(r"kex: algorithm: ([\w@.-]+)", said)
    return found and found[1]


@contextmanager
def scripted(answer):
    """A server on which `answer(connection)` handles each client."""

    def serve():
        with suppress(OSError):
            while True:
                connection, _ = listener.accept()
                threading.Thread(target=handle, args=(connection,), daemon=True).start()

    def handle(connection):
        with suppress(OSError), connection:
            answer(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)
