"""The signer's own folder: its keys, its settings and the repositories that it serves."""

import fcntl
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeVar

from shiproom.config import read_text, write_private
from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.signing.keys import KeyFolder, KeyPair
from shiproom.verify import codec
from shiproom.verify.records import Account, Algorithm, Identity, Role

T = TypeVar("T")
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
LOCK_SECONDS = 900


@dataclass(frozen=True)
class AgentAccount:
    key: str
    role: str
    user_id: str
    account_name: str


@dataclass(frozen=True)
class Setup:
    workspace_id: str
    chat: str
    lead: Account
    intake_room: str
    agents: tuple[AgentAccount, ...]


@dataclass(frozen=True)
class Settings:
    """The lead, chat and keys here are what the next policy will say. Each repository's own policy rules."""

    setup: Setup
    algorithm: Algorithm
    identities: tuple[Identity, ...]
    # Where the root key was written. It may have gone offline since.
    root_file: str
    # Replaced keys, kept until no repository's policy needs them.
    retired: tuple[Identity, ...] = ()
    format: Literal[1] = 1


@dataclass(frozen=True)
class Enrolment:
    url: str
    branch: str
    pin: str
    format: Literal[1] = 1


@dataclass(frozen=True)
class SignerFolder:
    path: Path

    @property
    def keys(self) -> KeyFolder:
        return KeyFolder(self.path / "keys")

    @property
    def settings_file(self) -> Path:
        return self.path / "settings.json"

    @property
    def ledger_file(self) -> Path:
        return self.path / "ledger.db"

    @property
    def trial_root_file(self) -> Path:
        return self.path / "root.pem"

    @property
    def token_file(self) -> Path:
        return self.path / "chat-token"

    @property
    def ca_file(self) -> Path:
        return self.path / "chat-ca.pem"

    def mirror_dir(self, repo: str) -> Path:
        return self.path / "mirrors" / f"{checked_name(repo)}.git"

    def settings(self) -> Settings:
        if not self.settings_file.exists():
            raise ShiproomError(f"{self.path} holds no signer. Name the signer's folder with --signer-dir.")
        return _load(Settings, self.settings_file)

    def save(self, settings: Settings) -> None:
        write_private(self.settings_file, codec.dump(settings))

    def repositories(self) -> list[str]:
        return sorted(file.stem for file in self.path.glob("repos/*.json"))

    def enrolment(self, repo: str) -> Enrolment:
        if not self._enrolment_file(repo).exists():
            raise Refused("not-gated", f"{repo} has no gate yet. Run: shiproom gate install {repo}")
        return _load(Enrolment, self._enrolment_file(repo))

    def enrol(self, repo: str, enrolment: Enrolment) -> None:
        write_private(self._enrolment_file(repo), codec.dump(enrolment))

    def release(self, repo: str) -> None:
        self._enrolment_file(repo).unlink(missing_ok=True)

    @contextmanager
    def lock(self, repo: str) -> Iterator[None]:
        """The repository's serial queue, across threads and processes."""
        folder = self.path / "locks"
        folder.mkdir(mode=0o700, exist_ok=True)
        deadline = time.monotonic() + LOCK_SECONDS
        with (folder / checked_name(repo)).open("a") as file:
            while not _try_lock(file.fileno()):
                if time.monotonic() > deadline:
                    raise Unavailable(f"The signer is still busy with {repo}.")
                time.sleep(0.02)
            yield

    def check_repeat(self, lead: Account | None, algorithm: Algorithm | None, root_file: Path | None) -> None:
        """Refuse what `create`, run again for the same chat, cannot change. `None` asks for no change."""
        settings = self.settings()
        if algorithm not in (None, settings.algorithm):
            raise ShiproomError(
                f"The keys here are {settings.algorithm}. To replace them all, signed: "
                f"shiproom keys algorithm {algorithm} --to NEW_ROOT_KEY_FILE"
            )
        if lead and lead.id != settings.setup.lead.id:
            raise ShiproomError(
                f"@{lead.name} is not the account that the signer knows as the lead. "
                "`shiproom keys lead NAME` changes the lead, signed."
            )
        if root_file and root_file.resolve() != Path(settings.root_file).resolve():
            held = root_file.is_file() and KeyPair.read("root", "root", root_file).identity
            if held not in settings.identities:
                raise ShiproomError(
                    f"The root key was written to {settings.root_file}. Leave --root-key out, or for a new "
                    f"one run: shiproom keys rotate root --to {root_file}"
                )

    def create(self, setup: Setup, algorithm: Algorithm | None, root_file: Path) -> Settings:
        """Run again, it adds the keys that a new reviewer needs. A move to another chat replaces them all."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)
        earlier = self.settings() if self.settings_file.exists() else None
        if earlier and earlier.setup.chat == setup.chat:
            self.check_repeat(setup.lead, algorithm, None)
            settings = replace(earlier, setup=setup)
        else:
            # Whoever ran a trial could read its keys.
            retired = (*earlier.retired, *earlier.identities) if earlier else ()
            algorithm = algorithm or (earlier.algorithm if earlier else "ML-DSA-65")
            settings = Settings(
                setup, algorithm, (create_root(root_file, algorithm),), str(root_file.absolute()), retired
            )
        held = {(identity.role, identity.name) for identity in settings.identities}
        needed: list[tuple[Role, str]] = [("ship", "ship")]
        # A reviewer that was known and has no key was revoked. Only `keys add` brings it back.
        revoked = _reviewers(earlier.setup) - {key.name for key in earlier.identities} if earlier else set()
        needed += [("reviewer", name) for name in sorted(_reviewers(setup) - revoked)]
        added = (self.keys.create(*key, settings.algorithm) for key in needed if key not in held)
        settings = replace(settings, identities=(*settings.identities, *added))
        self.save(settings)
        return settings

    def _enrolment_file(self, repo: str) -> Path:
        return self.path / "repos" / f"{checked_name(repo)}.json"


def _reviewers(setup: Setup) -> set[str]:
    return {agent.key for agent in setup.agents if agent.role == "reviewer"}


def create_root(file: Path, algorithm: Algorithm) -> Identity:
    if file.exists():
        raise ShiproomError(f"{file} exists, and may be another root key. Choose another path.")
    root = KeyPair.generate("root", "root", algorithm)
    root.write(file)
    return root.identity


def checked_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise Refused("bad-name", f"{name[:80]!r} cannot name a repository or a finding.")
    return name


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _load(shape: type[T], file: Path) -> T:
    try:
        return codec.load(shape, read_text(file).encode())
    except ValueError as error:
        raise ShiproomError(f"{file} is damaged ({error}). Restore it from a backup.") from None
