"""Makes a workspace, or brings an existing one in line with what is asked."""

import secrets
import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from shiproom.bot.adapters import ServerOptions, adapter_for, adapter_of
from shiproom.chat.model import Person
from shiproom.chat.protocol import Chat
from shiproom.config import Config, Workspace, read_text, write_private
from shiproom.errors import ShiproomError
from shiproom.roles.scout.start import plan_request
from shiproom.signing.folder import AgentAccount, Setup
from shiproom.state import memos, rooms
from shiproom.state.database import Database
from shiproom.templates.reader import BuiltIns, default_template, load_template
from shiproom.templates.template import INTAKE, Template
from shiproom.verify.records import Account, Algorithm
from shiproom.workspace.open import open_chat
from shiproom.workspace.signer import create_signer

# What an `init` that failed half-way may have left.
OUR_FILES = {"secrets", "template.yaml", ".gitignore"}


@dataclass(frozen=True)
class InitOptions:
    lead: str
    template: Path | None = None
    params: Mapping[str, str] = field(default_factory=dict)
    server: ServerOptions | None = None
    algorithm: Algorithm = "ML-DSA-65"
    root_key: Path | None = None


@dataclass(frozen=True)
class InitResult:
    workspace: Workspace
    template: Template
    accounts: Mapping[str, Person]
    root_key: Path
    # The configuration that was there before, if any.
    earlier: Config | None


def create_workspace(folder: Path, options: InitOptions) -> InitResult:
    workspace = Workspace(folder.resolve())
    earlier = _earlier(workspace, options)
    params = {**(earlier.params if earlier and not options.template else {}), **options.params}
    created_ms = earlier.created_ms if earlier else int(time.time() * 1000)
    text, source = _template(workspace, options, earlier)
    prefix = options.server.prefix if options.server else ""
    built_ins = BuiltIns(_plain(options.lead), datetime.fromtimestamp(created_ms / 1000, UTC), prefix)
    template = load_template(text, source, params, built_ins)
    root_key = _root_key_file(workspace, options)
    prepared = adapter_for(options.server).set_up(workspace, template, options.lead)
    lead = prepared.lead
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
        written = create_signer(
            workspace,
            setup,
            algorithm=options.algorithm,
            root_file=root_key,
            chat_token=prepared.signer_token,
            ca_file=prepared.ca_file,
        )
        return InitResult(workspace, template, chat.accounts, written, earlier)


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


def _template(workspace: Workspace, options: InitOptions, earlier: Config | None) -> tuple[str, str]:
    source = options.template or (workspace.template_file if earlier else None)
    return (read_text(source), str(source)) if source else (default_template(), "the default template")


def _root_key_file(workspace: Workspace, options: InitOptions) -> Path | None:
    if options.root_key is None:
        return workspace.root.with_name(f"{workspace.root.name}-root-key.pem") if options.server else None
    if options.server and options.root_key.resolve().is_relative_to(workspace.root):
        raise ShiproomError("The root key must be outside the workspace, where no agent can reach it.")
    return options.root_key.resolve()


def _open_intake(database: Database, chat: Chat, template: Template, config: Config) -> str:
    room = chat.open_room(plan_request(template.intake, config.id, config.chat.prefix, (config.lead_id,)))
    with database.writing() as db:
        rooms.save(db, rooms.OurRoom(INTAKE, room.id, room.name, chat.room_link(room)))
        memos.LISTEN_SINCE_MS.put(db, memos.LISTEN_SINCE_MS.get(db) or int(time.time() * 1000))
    return room.id
