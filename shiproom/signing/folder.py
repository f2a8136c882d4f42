"""The signer's own folder: its keys, its settings and the repositories that it serves."""

import fcntl
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from shlex import quote
from typing import Literal, TypeVar

from shiproom.config import Workspace, read_text, write_private
from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.signing.key_folder import TRIAL_MESSAGE, KeyFolder
from shiproom.signing.keys import KeyPair
from shiproom.signing.stores.uri import KeyPlace, StoreUri, TokenUri, parse_store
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
    # Where the root key was written. It may have gone offline since. Empty if it is in a key store.
    root_file: str
    # Replaced keys, kept until no repository's policy needs them.
    retired: tuple[Identity, ...] = ()
    # The URI of the store in which keys for daily work are made. None makes files.
    key_store: str | None = field(default=None, metadata={"optional": True})
    # 2 adds key stores, and is written only where one is used.
    format: Literal[1, 2] = 1

    @property
    def root(self) -> Identity:
        return next(identity for identity in self.identities if identity.role == "root")

    @property
    def store(self) -> StoreUri | None:
        return parse_store(self.key_store) if self.key_store else None

    def with_store(self, store: StoreUri | None) -> "Settings":
        return replace(self, key_store=str(store) if store else None)._versioned()

    def with_root_at(self, place: KeyPlace) -> "Settings":
        return replace(self, root_file=str(place.absolute()) if isinstance(place, Path) else "")._versioned()

    def _versioned(self) -> "Settings":
        return replace(self, format=2 if self.key_store or not self.root_file else 1)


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

    def check_repeat(
        self,
        lead: Account | None,
        algorithm: Algorithm | None,
        root: KeyPlace | None,
        store: StoreUri | None = None,
    ) -> None:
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
        if store and store != settings.store:
            raise ShiproomError(
                f"The keys here are in {settings.store or 'files'}. To move them, signed: "
                f"shiproom keys move --to {quote(str(store))}"
            )
        if root and not self._has_root_at(settings, root):
            raise ShiproomError(
                f"The root key was written to {self.root_place()}. Leave --root-key out, or for a new "
                f"one run: shiproom keys rotate root --to {quote(str(root))}"
            )

    def create(
        self, setup: Setup, algorithm: Algorithm | None, root: KeyPlace, store: StoreUri | None = None
    ) -> Settings:
        """Run again, it adds the keys that a new reviewer needs. A move to another chat replaces them all."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)
        earlier = self.settings() if self.settings_file.exists() else None
        needed: list[tuple[Role, str]] = [("root", "root"), ("ship", "ship")]
        if earlier and earlier.setup.chat == setup.chat:
            self.check_repeat(setup.lead, algorithm, None, store)
            settings = replace(earlier, setup=setup)
        else:
            # Whoever ran a trial could read its keys.
            retired = (*earlier.retired, *earlier.identities) if earlier else ()
            algorithm = algorithm or (earlier.algorithm if earlier else "ML-DSA-65")
            store = store or (earlier.store if earlier else None)
            settings = Settings(setup, algorithm, (), "", retired).with_root_at(root).with_store(store)
        held = {(identity.role, identity.name) for identity in settings.identities}
        # A reviewer that was known and has no key was revoked. Only `keys add` brings it back.
        revoked = _reviewers(earlier.setup) - {key.name for key in earlier.identities} if earlier else set()
        needed += [("reviewer", name) for name in sorted(_reviewers(setup) - revoked)]
        with self.keys.making(settings.algorithm, setup.workspace_id) as make:
            added = [
                make(role, name, root if role == "root" else settings.store)
                for role, name in needed
                if (role, name) not in held
            ]
        settings = replace(settings, identities=(*settings.identities, *added))
        self.save(settings)
        return settings

    def root_place(self) -> KeyPlace:
        settings = self.settings()
        return self.keys.store_of(settings.root) or Path(settings.root_file)

    def trial_root(self) -> Identity | None:
        file = self.trial_root_file
        return KeyPair.read("root", "root", file).identity if file.exists() else None

    def root_is_apart(self) -> bool:
        """Whether the root key is neither in this folder nor in the store of the other keys."""
        settings = self.settings()
        return self.root_place() != settings.store and self.trial_root() != settings.root

    def check_keys(self) -> str:
        """Sign with every key of daily work. Returns a line for `doctor`."""
        settings = self.settings()
        daily = [identity for identity in settings.identities if identity.role != "root"]
        for identity in daily:
            if (key := self.keys.find(identity)) is None:
                raise ShiproomError(
                    f"The key of {identity.name} is missing. Run `shiproom keys rotate {identity.name}`."
                )
            key.sign(TRIAL_MESSAGE)
        if self.path.stat().st_mode & 0o077:
            raise ShiproomError(f"Other users can enter {self.path}. Run `chmod 700` on it.")
        store = settings.store
        if isinstance(store, TokenUri) and store.pin_file and store.pin_file.stat().st_mode & 0o004:
            raise ShiproomError(f"Other users can read {store.pin_file}. Run `chmod o-r` on it.")
        # A root key in a place of its own is meant to be out of reach.
        if store and store == self.root_place():
            self.keys.require_ready(settings.root)
        where = f", in {store.name}" if store else ""
        left = (
            ". Replaced keys are still to be destroyed: run `shiproom keys publish`"
            if settings.retired
            else ""
        )
        return f"{len(daily)} signing keys, {settings.algorithm} with Ed25519{where}{left}"

    def _has_root_at(self, settings: Settings, place: KeyPlace) -> bool:
        if not isinstance(place, Path):
            return place == self.root_place() or self.keys.open(place).holds(settings.root)
        if settings.root_file and place.resolve() == Path(settings.root_file).resolve():
            return True
        return place.is_file() and KeyPair.read("root", "root", place).identity == settings.root

    def _enrolment_file(self, repo: str) -> Path:
        return self.path / "repos" / f"{checked_name(repo)}.json"


def private_paths(workspace: Workspace) -> tuple[Path, ...]:
    """What code under test must not see, even beneath a folder that it is shown."""
    return workspace.root, *SignerFolder(workspace.signer_dir).keys.credential_files()


def _reviewers(setup: Setup) -> set[str]:
    return {agent.key for agent in setup.agents if agent.role == "reviewer"}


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
