"""A real Gitea on loopback, over HTTPS and its built-in SSH. It calls out to nothing."""

import os
import pwd
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import requests

from tests.support.people import eventually
from tests.support.programs import missing, require
from tests.support.trust import issue_certificates

PASSWORD = "only-for-this-test-1"
GRAMMARS = ("bash", "go", "hcl", "java", "javascript", "python", "typescript")
HOOK_PACKAGES = ("shiproom", "cryptography", "pathspec", "yaml", "tree_sitter")
HOOK_PACKAGES += tuple(f"tree_sitter_{name}" for name in GRAMMARS)
SETTINGS = """
RUN_USER = {user}
WORK_PATH = {folder}
[server]
PROTOCOL = https
DOMAIN = 127.0.0.1
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {https}
CERT_FILE = {folder}/tls/gitea.pem
KEY_FILE = {folder}/tls/gitea.key
OFFLINE_MODE = true
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = {ssh}
SSH_SERVER_HOST_KEYS = {folder}/host-key
[database]
DB_TYPE = sqlite3
[repository]
ROOT = {folder}/repositories
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$32
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Error
"""


@dataclass(frozen=True)
class Gitea:
    folder: Path
    https: int
    ssh: int
    # A Python that the server's user can run, with shiproom installed.
    python: str

    def call(self, method, path, account="lead", **body):
        with requests.Session() as session:
            session.trust_env = False
            url, ca_file = f"https://127.0.0.1:{self.https}/api/v1{path}", str(self.folder / "tls" / "ca.pem")
            return session.request(
                method, url, json=body or None, auth=(account, PASSWORD), verify=ca_file, timeout=60
            )

    def url(self, transport, name):
        if transport == "ssh":
            return f"ssh://git@127.0.0.1:{self.ssh}/lead/{name}.git"
        return f"https://lead:{PASSWORD}@127.0.0.1:{self.https}/lead/{name}.git"

    def git_settings(self, folder):
        """A Git configuration file that trusts this server and signs in to it."""
        subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", folder / "id"], check=True)
        assert self.call("POST", "/user/keys", title=folder.name, key=(folder / "id.pub").read_text()).ok
        (folder / "hosts").write_text(f"[127.0.0.1]:{self.ssh} {(self.folder / 'host-key.pub').read_text()}")
        ssh = f"ssh -F {os.devnull} -i {folder}/id -o IdentitiesOnly=yes -o UserKnownHostsFile={folder}/hosts"
        (folder / "gitconfig").write_text(
            f"[core]\nsshCommand = {ssh}\n[http]\nproxy =\nsslCAInfo = {self.folder}/tls/ca.pem\n"
        )
        return str(folder / "gitconfig")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listening(port):
    with socket.socket() as trial:
        return trial.connect_ex(("127.0.0.1", port)) == 0


def server_python(folder):
    """Root's own Python and checkout may be closed to other users, so the server gets copies."""
    name = f"python{sysconfig.get_python_version()}"
    system = shutil.which(name, path=f"/usr/local/bin:{os.defpath}") or missing(
        name, f"apt-get install {name}"
    )
    subprocess.run([system, "-m", "venv", "--without-pip", folder], check=True)
    packages = folder / "lib" / name / "site-packages"
    for package in HOOK_PACKAGES:
        shutil.copytree(Path(find_spec(package).origin).parent, packages / package)
    if backend := find_spec("_cffi_backend"):
        shutil.copy(backend.origin, packages)
    return str(folder / "bin" / "python")


@contextmanager
def running_gitea():
    program = require("gitea", "micromamba install -c conda-forge gitea")
    require("ssh-keygen", "sudo apt-get install openssh-client")
    # Gitea does not run as root.
    as_root = os.geteuid() == 0
    user = pwd.getpwnam("nobody") if as_root else pwd.getpwuid(os.geteuid())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        server = Gitea(
            folder, free_port(), free_port(), server_python(folder / "venv") if as_root else sys.executable
        )
        issue_certificates(folder / "tls", "gitea")
        subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", folder / "host-key"], check=True)
        (folder / "app.ini").write_text(SETTINGS.format(user=user.pw_name, **vars(server)))
        for path in (folder, *folder.rglob("*")):
            os.lchown(path, user.pw_uid, -1)
        options = {"cwd": folder, "env": {"HOME": name, "USER": user.pw_name, "PATH": os.defpath}}
        options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []} if as_root else {}
        gitea = [program, "--config", folder / "app.ini"]
        account = ["--username", "lead", "--password", PASSWORD, "--email", "lead@example.test", "--admin"]
        subprocess.run([*gitea, "migrate"], check=True, **options)
        subprocess.run([*gitea, "admin", "user", "create", *account], check=True, **options)
        with subprocess.Popen([*gitea, "web"], **options) as process:
            try:
                eventually(lambda: listening(server.https) and listening(server.ssh), 120, "Gitea")
                yield server
            finally:
                process.kill()
