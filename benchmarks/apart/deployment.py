"""The servers in the hub, and shiproom on the other machines, set up with the commands of the manual."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from benchmarks.apart.network import ADDRESSES, Network
from shiproom.githooks.install import install_hook
from shiproom.signing.folder import SignerFolder
from tests.support.campaigns import tls_service
from tests.support.people import Team
from tests.support.postgres import Postgres
from tests.support.repos import make_bare
from tests.support.standin import StandIn
from tests.support.workspaces import served

HUB, SIGNER = ADDRESSES["hub"], f"{ADDRESSES['signer']}:7443"
SHIPROOM = [sys.executable, "-m", "shiproom"]


class Deployment:
    def __init__(self, stack: ExitStack, network: Network, folder: Path, names: list[str]) -> None:
        self._stack, self._network, self._folder = stack, network, folder
        os.environ["SHIPROOM_DATABASE_URL"] = stack.enter_context(Postgres(HUB)).new_database()
        chat = stack.enter_context(StandIn(host=HUB))
        self.rig = stack.enter_context(served(folder, Team(chat.url, chat.admin_token)))
        self._signer_dir = self.rig.workspace.signer_dir.rename(folder / "signer")
        self._add_repositories(names)
        self._start_signer()
        self._shiproom("gate", "install", "--all")
        self.workers = {name: self._start_worker(name) for name in ("one", "two")}

    def _add_repositories(self, names: list[str]) -> None:
        for name in names:
            self.rig.remotes[name] = make_bare(self._folder / "git" / f"{name}.git", tls_service(name))
        daemon = f"git daemon --export-all --enable=receive-pack --max-connections=0 --listen={HUB}"
        self._start("hub", "git", [*daemon.split(), f"--base-path={self._folder / 'git'}"])
        listing = self._folder / "services.csv"
        listing.write_text("name,url\n" + "".join(f"{name},git://{HUB}/{name}.git\n" for name in names))
        test = "grep -q ssl_ecdh_curve nginx.conf"
        self._shiproom("repo", "add", "--from", listing, "--engineer", self.rig.engineer, "--test", test)
        self._shiproom("gate", "install", "--from", listing, "--signer-dir", self._signer_dir)
        for name, remote in self.rig.remotes.items():
            install_hook(remote, SignerFolder(self._signer_dir).enrolment(name).pin, "main")

    def _start_signer(self) -> None:
        # One self-signed certificate is the authority and serves both ends.
        certificate, key = str(self._folder / "tls.pem"), str(self._folder / "tls.key")
        request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=signer -addext subjectAltName=IP:"
        words = [*(request + ADDRESSES["signer"]).split(), "-out", certificate, "-keyout", key]
        subprocess.run(words, check=True, capture_output=True)
        files = {"ca_file": certificate, "certificate_file": certificate, "key_file": key}
        self.rig.configure("signer", address=SIGNER, **files)
        options = [f"--{name.replace('_', '-')}={file}" for name, file in files.items()]
        command = [*SHIPROOM, "signer", f"--signer-dir={self._signer_dir}", f"--listen={SIGNER}", *options]
        assert "listens" in self._start("signer", "signer", command).stdout.readline()

    def _start_worker(self, name: str) -> "subprocess.Popen[str]":
        root = self._folder / name
        shutil.copytree(self.rig.workspace.root, root, ignore=shutil.ignore_patterns("cache"))
        worker = self._start(name, name, ["env", f"SHIPROOM_WORKER={name}", *SHIPROOM, "-C", str(root), "up"])
        assert "is up" in worker.stdout.readline()
        return worker

    def _start(self, machine: str, name: str, command: list[str]) -> "subprocess.Popen[str]":
        with (self._folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                [*self._network.on(machine), *command], stdout=subprocess.PIPE, stderr=log, text=True
            )
        self._stack.callback(process.wait, 60)
        self._stack.callback(process.terminate)
        return process

    def _shiproom(self, *words: object) -> None:
        command = [*SHIPROOM, "-C", str(self.rig.workspace.root), *map(str, words)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
