"""Wires a workspace to its signer and its gates."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

from shiproom.bot.adapters import adapter_at, adapter_of
from shiproom.chat.model import Person
from shiproom.chat.protocol import ChatReader
from shiproom.config import Config, Repository, SignerLink, Workspace, write_private
from shiproom.errors import Refused, ShiproomError
from shiproom.signing.admin.gate import GateOptions, Target, install
from shiproom.signing.admin.root_key import RootKeys
from shiproom.signing.folder import Setup, SignerFolder
from shiproom.signing.orders import is_human
from shiproom.signing.protocol import Gate, Signing
from shiproom.signing.remote import client
from shiproom.signing.remote.client import spawned
from shiproom.signing.remote.wire import Credentials
from shiproom.signing.signer import Signer
from shiproom.signing.stores.connect import open_store
from shiproom.signing.stores.uri import TOKEN_EXAMPLE, KeyPlace, StoreUri, TokenUri, parse_place
from shiproom.verify.records import Algorithm

ELSEWHERE = "The signer runs elsewhere. As its user, run this with --signer-dir DIR"


def create_signer(
    workspace: Workspace,
    setup: Setup,
    *,
    algorithm: Algorithm | None = None,
    root: KeyPlace | None = None,
    store: StoreUri | None = None,
    chat_token: str = "",
    ca_file: Path | None = None,
) -> KeyPlace:
    """Returns where the root key is."""
    signer_folder = SignerFolder(workspace.signer_dir)
    signer_folder.create(setup, algorithm, root or signer_folder.trial_root_file, store)
    if chat_token:
        write_private(signer_folder.token_file, chat_token.encode())
    if ca_file:
        write_private(signer_folder.ca_file, ca_file.read_bytes())
    return signer_folder.root_place()


@contextmanager
def open_signing(
    workspace: Workspace, reader: ChatReader, clock: Callable[[], float] = time.time
) -> Iterator[Signing]:
    config = workspace.load()
    if remote := connect(workspace, config.signer):
        yield remote
    elif adapter_of(config).authenticates:
        with spawned(SignerFolder(workspace.signer_dir)) as signing:
            yield signing
    else:
        yield Signer(SignerFolder(workspace.signer_dir), reader, clock)


def connect(workspace: Workspace, link: SignerLink) -> Signing | None:
    """The signer that someone else runs, if the workspace names one."""
    if link.socket and link.address:
        raise ShiproomError("Under [signer], give a socket or an address, not both.")
    if link.socket:
        return client.over_socket(workspace.root / link.socket)
    if not link.address:
        return None
    if not (link.ca_file and link.certificate_file and link.key_file):
        raise ShiproomError("Under [signer], an address needs ca_file, certificate_file and key_file.")
    files = (workspace.root / file for file in (link.ca_file, link.certificate_file, link.key_file))
    return client.over_tls(link.address, Credentials(*files))


def install_gate(
    workspace: Workspace, name: str, options: GateOptions | None = None, roots: Sequence[str | Path] = ()
) -> Gate:
    """Also writes the pin and the gate's state into the workspace. `roots` may hold the root key."""
    config, signer_folder = workspace.load(), SignerFolder(workspace.signer_dir)
    repo, options = repository(config, name), options or GateOptions()
    if remote := connect(workspace, config.signer):
        if options != GateOptions():
            raise ShiproomError(f"{ELSEWHERE} --url URL.")
        try:
            gate = remote.gate(name)
        except Refused as refusal:
            if refusal.code != "not-gated":
                raise
            raise ShiproomError(
                f"{ELSEWHERE} --url URL --branch {repo.branch} --root-key FILE. Then run it here again."
            ) from None
    else:
        options = replace(options, profile=config.scanning.profile)
        gate = install(
            signer_folder, Target(name, repo.url, repo.branch), options, root_keys(signer_folder, roots)
        )
    workspace.set_repository(name, {"pin": gate.pin, "gate": gate.state})
    return gate


def repository(config: Config, name: str) -> Repository:
    if name not in config.repos:
        known = ", ".join(config.repos) or "none yet; see `shiproom repo add`"
        raise ShiproomError(f"There is no repository named {name}. The workspace has: {known}.")
    return config.repos[name]


def find_signer_folder(folder: Path, signer_dir: Path | None) -> SignerFolder:
    signer_folder = SignerFolder(signer_dir.absolute() if signer_dir else Workspace.find(folder).signer_dir)
    if not signer_dir and not signer_folder.settings_file.exists():
        link = Workspace.find(folder).load().signer
        if link.socket or link.address:
            raise ShiproomError(f"{ELSEWHERE}.")
    signer_folder.settings()
    return signer_folder


def chat_reader(
    signer_folder: SignerFolder, new_agent: Mapping[str, str] | None = None
) -> AbstractContextManager[ChatReader]:
    setup = signer_folder.settings().setup
    return adapter_at(setup.chat).reader(
        signer_folder, new_agent or {a.key: a.account_name for a in setup.agents}
    )


def find_account(signer_folder: SignerFolder, name: str, new_agent: str = "") -> Person:
    """An active person's account or, for an agent that is being added, its bot account."""
    setup, name = signer_folder.settings().setup, name.strip().removeprefix("@").lower()
    with chat_reader(signer_folder, {new_agent: name} if new_agent else None) as reader:
        person = reader.find_person(name)
    if person is None or not (person.is_bot if new_agent else is_human(person)):
        raise ShiproomError(f"{name} is not {'a bot' if new_agent else 'an active person'} in {setup.chat}.")
    return person


def root_keys(signer_folder: SignerFolder, given: Sequence[str | Path] = ()) -> RootKeys:
    """`given` holds files and key stores' URIs."""
    places = list(map(parse_place, given))
    files = [place for place in places if isinstance(place, Path)]
    for file in files:
        if not file.is_file():
            raise ShiproomError(f"There is no root key file at {file}.")
    if written := signer_folder.settings().root_file:
        # A trial's key is looked for by its place too, since the workspace may have been moved.
        files += [Path(written), signer_folder.trial_root_file]
    elif signer_folder.trial_root_file.exists():
        files.append(signer_folder.trial_root_file)
    stores = tuple(place for place in places if not isinstance(place, Path))
    return RootKeys(tuple(dict.fromkeys(files)), signer_folder.keys, stores)


def check_store(signer_folder: SignerFolder, uri: StoreUri, *, daily: bool) -> None:
    """Before any key is made there. `daily` says that the signer will use it, with nobody at a terminal."""
    if isinstance(uri, TokenUri):
        workspace = Workspace(signer_folder.path.resolve().parent)
        in_workspace = signer_folder.path.resolve() == workspace.signer_dir and (
            workspace.config_file.exists() or not signer_folder.path.exists()
        )
        if uri.pin_file and in_workspace and uri.pin_file.resolve().is_relative_to(workspace.root):
            raise ShiproomError("The PIN file must be outside the workspace, where no backup takes it in.")
        if daily and not uri.pin_file:
            raise ShiproomError(
                "The signer logs in by itself, so it needs a PIN file. "
                f"Write the URI in quotes: {TOKEN_EXAMPLE}"
            )
    # A refused `init` must leave its folder empty.
    (signer_folder.keys.open if signer_folder.path.exists() else open_store)(uri).check()
