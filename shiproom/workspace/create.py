"""Makes a workspace, or brings an existing one in line with what is asked."""

import secrets
import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from shiproom.bot.adapters import ChatSetup, ServerOptions, adapter_for, adapter_of
from shiproom.chat.model import Person
from shiproom.chat.protocol import Chat
from shiproom.config import Config, Workspace, read_text, write_private
from shiproom.errors import ShiproomError
from shiproom.roles.scout.start import plan_request
from shiproom.signing.folder import AgentAccount, Setup, SignerFolder
from shiproom.signing.stores.uri import KeyPlace, StoreUri
from shiproom.state import memos, rooms
from shiproom.state.database import Database
from shiproom.templates.reader import BuiltIns, default_template, load_template
from shiproom.templates.template import INTAKE, Template
from shiproom.verify.records import Account, Algorithm
from shiproom.workspace.open import open_chat
from shiproom.workspace.signer import check_store, create_signer

# What an `init` that failed half-way may have left.
OUR_FILES = {"secrets", "template.yaml", ".gitignore"}


@dataclass(frozen=True)
class InitOptions:
    lead: str
    template: Path | None = None
    params: Mapping[str, str] = field(default_factory=dict)
    server: ServerOptions | None = None
    # None keeps the algorithm that the workspace has, or starts it with ML-DSA-65.
    algorithm: Algorithm | None = None
    root_key: KeyPlace | None = None
    # None keeps the keys where they are, or starts with files.
    key_store: StoreUri | None = None


@dataclass(frozen=True)
class InitResult:
    workspace: Workspace
    template: Template
    accounts: Mapping[str, Person]
    # None when the signer runs elsewhere.
    root_key: KeyPlace | None
    # The configuration that was there before, if any.
    earlier: Config | None
    tokens_expire: datetime | None


def create_workspace(folder: Path, options: InitOptions) -> InitResult:
    workspace = Workspace(folder.resolve())
    earlier = _earlier(workspace, options)
    options = _with_earlier_prefix(options, earlier)
    params = {**(earlier.params if earlier and not options.template else {}), **options.params}
    created_ms = earlier.created_ms if earlier else int(time.time() * 1000)
    text, source = _template(workspace, options, earlier)
    prefix = options.server.prefix if options.server else ""
    built_ins = BuiltIns(_plain(options.lead), datetime.fromtimestamp(created_ms / 1000, UTC), prefix)
    template = load_template(text, source, params, built_ins)
    root_key = _root_key_place(workspace, options)
    if not (earlier and _signer_is_elsewhere(workspace, earlier)):
        _check_stores(workspace, options)
    prepared = adapter_for(options.server).set_up(workspace, template, options.lead)
    lead = prepared.lead
    if earlier:
        _check_repeat(workspace, earlier, options, prepared, root_key)
    write_private(workspace.template_file, text.encode())
    write_private(workspace.root / ".gitignore", b"*\n")
    with workspace.editing() as document:
        identity = earlier.id if earlier else secrets.token_hex(6)
        document.update(format=1, id=identity, lead=lead.name, lead_id=lead.id, created_ms=created_ms)
        document["params"] = params
        document.update(prepared.sections)
    with closing(Database.open(workspace)) as database, open_chat(workspace, template, database) as chat:
        intake = _open_intake(database, chat, template, workspace.load())
        agents = tuple(
            AgentAccount(key, agent.role, chat.accounts[key].id, chat.accounts[key].name)
            for key, agent in template.agents.items()
        )
        setup = Setup(identity, chat.origin, Account(lead.id, lead.name), intake, agents)
        if earlier and _signer_is_elsewhere(workspace, earlier):
            return InitResult(workspace, template, chat.accounts, None, earlier, prepared.tokens_expire)
        written = create_signer(
            workspace,
            setup,
            algorithm=options.algorithm,
            root=root_key,
            store=options.key_store,
            chat_token=prepared.signer_token,
            ca_file=prepared.ca_file,
        )
        return InitResult(workspace, template, chat.accounts, written, earlier, prepared.tokens_expire)


def _plain(name: str) -> str:
    return name.strip().removeprefix("@").lower()


def _earlier(workspace: Workspace, options: InitOptions) -> Config | None:
    if not workspace.config_file.exists():
        if workspace.root.exists() and {path.name for path in workspace.root.iterdir()} - OUR_FILES:
            raise ShiproomError(f"{workspace.root} is not empty. A workspace needs a folder of its own.")
        return None
    earlier = workspace.load()
    on_server = adapter_of(earlier).authenticates
    if on_server and not options.server:
        raise ShiproomError(f"This workspace is on {earlier.chat.url}. Repeat --mattermost and --team.")
    moving = options.server is not None and not on_server
    if _plain(options.lead) != earlier.lead and not moving:
        raise ShiproomError(
            f"The lead here is {earlier.lead}. `shiproom keys lead NAME` changes that, signed."
        )
    return earlier


def _with_earlier_prefix(options: InitOptions, earlier: Config | None) -> InitOptions:
    """The bots and rooms exist under their names, so the prefix cannot change."""
    if not (options.server and earlier and adapter_of(earlier).authenticates):
        return options
    prefix = earlier.chat.prefix
    if options.server.prefix.strip().lower() not in ("", prefix, prefix.removesuffix("-")):
        raise ShiproomError(
            f"The bots and rooms here have {f'the prefix {prefix}' if prefix else 'no prefix'}. "
            "For other names, make another workspace."
        )
    return replace(options, server=replace(options.server, prefix=prefix))


def _signer_is_elsewhere(workspace: Workspace, config: Config) -> bool:
    linked = bool(config.signer.socket or config.signer.address)
    return linked and not SignerFolder(workspace.signer_dir).settings_file.exists()


def _check_repeat(
    workspace: Workspace,
    earlier: Config,
    options: InitOptions,
    prepared: ChatSetup,
    root_key: KeyPlace | None,
) -> None:
    """Before the configuration is written: `init` makes each change that it is asked for, or refuses it."""
    signer_folder, same_chat = SignerFolder(workspace.signer_dir), prepared.origin == earlier.chat.url
    # A name can change hands.
    if same_chat and prepared.lead.id != earlier.lead_id:
        raise ShiproomError(
            f"@{prepared.lead.name} is now another account than the lead's. "
            "`shiproom keys lead NAME` changes the lead, signed."
        )
    if _signer_is_elsewhere(workspace, earlier):
        if options.algorithm or options.root_key or options.key_store or not same_chat:
            raise ShiproomError(
                "The signer runs elsewhere, so `init` cannot change its chat or its keys. Leave out "
                "--algorithm, --root-key and --key-store; `shiproom keys --help` shows what its user can do."
            )
    elif same_chat and signer_folder.settings_file.exists():
        signer_folder.check_repeat(None, options.algorithm, options.root_key, options.key_store)
    elif not same_chat and isinstance(root_key, Path) and root_key.exists():
        raise ShiproomError(f"Another chat needs new keys, and {root_key} exists. Give --root-key NEW_FILE.")


def _template(workspace: Workspace, options: InitOptions, earlier: Config | None) -> tuple[str, str]:
    source = options.template or (workspace.template_file if earlier else None)
    return (read_text(source), str(source)) if source else (default_template(), "the default template")


def _root_key_place(workspace: Workspace, options: InitOptions) -> KeyPlace | None:
    """Where a new root key would go. None is a trial's place, inside the workspace."""
    if isinstance(options.root_key, Path):
        if options.server and options.root_key.resolve().is_relative_to(workspace.root):
            raise ShiproomError("The root key must be outside the workspace, where no agent can reach it.")
        return options.root_key.resolve()
    signer_folder = SignerFolder(workspace.signer_dir)
    earlier = signer_folder.root_place() if signer_folder.settings_file.exists() else None
    beside = workspace.root.with_name(f"{workspace.root.name}-root-key.pem") if options.server else None
    return (
        options.root_key
        or (earlier if isinstance(earlier, StoreUri) else None)
        or options.key_store
        or beside
    )


def _check_stores(workspace: Workspace, options: InitOptions) -> None:
    for uri in dict.fromkeys((options.key_store, options.root_key)):
        if isinstance(uri, StoreUri):
            check_store(SignerFolder(workspace.signer_dir), uri, daily=uri == options.key_store)


def _open_intake(database: Database, chat: Chat, template: Template, config: Config) -> str:
    room = chat.open_room(plan_request(template.intake, config.id, config.chat.prefix, (config.lead_id,)))
    with database.writing() as db:
        rooms.save(db, rooms.OurRoom(INTAKE, room.id, room.name, chat.room_link(room)))
        memos.LISTEN_SINCE_MS.put(db, memos.LISTEN_SINCE_MS.get(db) or int(time.time() * 1000))
    return room.id
