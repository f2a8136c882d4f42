"""Makes a workspace, or brings an existing one in line with what is asked."""

import secrets
import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from shiproom.bot.local import local_person
from shiproom.chat.model import Person
from shiproom.chat.protocol import Chat
from shiproom.cli.trust import create_signer
from shiproom.cli.wiring import open_chat
from shiproom.config import Config, Mattermost, Workspace, read_text, write_private
from shiproom.errors import ShiproomError
from shiproom.roles.scout.starting import plan_request
from shiproom.signing.home import Agent, Setup
from shiproom.signing.records import Account, Algorithm
from shiproom.state import memos, rooms
from shiproom.state.database import Database
from shiproom.templates.reader import BuiltIns, default_template, load_workbench
from shiproom.templates.workbench import INTAKE, Workbench

# What an `init` that failed half-way may have left.
OUR_FILES = {"secrets", "template.yaml", ".gitignore"}


@dataclass(frozen=True)
class Server:
    url: str
    team: str
    prefix: str = ""
    ca_file: Path | None = None
    admin_token: str = field(default="", repr=False)


@dataclass(frozen=True)
class Wishes:
    lead: str
    template: Path | None = None
    params: Mapping[str, str] = field(default_factory=dict)
    server: Server | None = None
    algorithm: Algorithm = "ML-DSA-65"
    root_key: Path | None = None


@dataclass(frozen=True)
class Founded:
    workspace: Workspace
    workbench: Workbench
    accounts: Mapping[str, Person]
    root_key: Path
    # The configuration that was there before, if any.
    earlier: Config | None


def found(folder: Path, wishes: Wishes) -> Founded:
    workspace = Workspace(folder.resolve())
    earlier = _earlier(workspace, wishes)
    params = {**(earlier.params if earlier and not wishes.template else {}), **wishes.params}
    created_ms = earlier.created_ms if earlier else int(time.time() * 1000)
    text, source = _template(workspace, wishes, earlier)
    prefix = wishes.server.prefix if wishes.server else ""
    built_ins = BuiltIns(_plain(wishes.lead), datetime.fromtimestamp(created_ms / 1000, UTC), prefix)
    workbench = load_workbench(text, source, params, built_ins)
    root_key = _root_key_file(workspace, wishes)
    settings, lead = _meet(workspace, wishes, workbench)
    write_private(workspace.template_file, text.encode())
    write_private(workspace.root / ".gitignore", b"*\n")
    with workspace.editing() as document:
        identity = earlier.id if earlier else secrets.token_hex(6)
        document.update(format=1, id=identity, lead=lead.name, lead_id=lead.id, created_ms=created_ms)
        document["params"] = params
        if settings:
            document["mattermost"] = settings.model_dump(mode="json", exclude_none=True)
    with closing(Database.open(workspace)) as database, open_chat(workspace, workbench, database) as chat:
        intake = _open_intake(database, chat, workbench, workspace.load())
        agents = tuple(
            Agent(key, agent.role, chat.accounts[key].id, chat.accounts[key].name)
            for key, agent in workbench.agents.items()
        )
        setup = Setup(identity, chat.origin, Account(lead.id, lead.name), intake, agents)
        written = create_signer(
            workspace,
            setup,
            algorithm=wishes.algorithm,
            root_file=root_key,
            chat_token=_signer_token(workspace, workbench) if settings else "",
            ca_file=settings.ca_file if settings else None,
        )
        return Founded(workspace, workbench, chat.accounts, written, earlier)


def _plain(name: str) -> str:
    return name.strip().removeprefix("@").lower()


def _earlier(workspace: Workspace, wishes: Wishes) -> Config | None:
    if not workspace.config_file.exists():
        if workspace.root.exists() and {path.name for path in workspace.root.iterdir()} - OUR_FILES:
            raise ShiproomError(f"{workspace.root} is not empty. A workspace needs a folder of its own.")
        return None
    earlier = workspace.load()
    if earlier.mattermost and not wishes.server:
        raise ShiproomError(f"This workspace is on {earlier.mattermost.url}. Repeat --mattermost and --team.")
    moving = wishes.server is not None and earlier.mattermost is None
    if _plain(wishes.lead) != earlier.lead and not moving:
        raise ShiproomError(
            f"The lead here is {earlier.lead}. `shiproom keys lead NAME` changes that, signed."
        )
    return earlier


def _template(workspace: Workspace, wishes: Wishes, earlier: Config | None) -> tuple[str, str]:
    source = wishes.template or (workspace.template_file if earlier else None)
    return (read_text(source), str(source)) if source else (default_template(), "the default template")


def _root_key_file(workspace: Workspace, wishes: Wishes) -> Path | None:
    if wishes.root_key is None:
        return workspace.root.with_name(f"{workspace.root.name}-root-key.pem") if wishes.server else None
    if wishes.server and wishes.root_key.resolve().is_relative_to(workspace.root):
        raise ShiproomError("The root key must be outside the workspace, where no agent can reach it.")
    return wishes.root_key.resolve()


def _meet(workspace: Workspace, wishes: Wishes, workbench: Workbench) -> tuple[Mattermost | None, Person]:
    """The chat's settings, and who the lead is there."""
    if wishes.server is None:
        lead = local_person(wishes.lead)
        if lead is None:
            raise ShiproomError(f"{wishes.lead!r} cannot be the lead. Use letters, digits, dots and hyphens.")
        return None, lead
    from shiproom.bot.mattermost.provision import Profile
    from shiproom.bot.mattermost.setup import set_up

    workspace.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    profiles = [Profile(a.key, a.name, a.display_name, a.description) for a in workbench.agents.values()]
    installed = set_up(workspace, **vars(wishes.server), lead=wishes.lead, agents=profiles)
    return installed.settings, installed.lead


def _open_intake(database: Database, chat: Chat, workbench: Workbench, config: Config) -> str:
    prefix = config.mattermost.prefix if config.mattermost else ""
    room = chat.open_room(plan_request(workbench.intake, config.id, prefix, (config.lead_id,)))
    with database.writing() as db:
        rooms.save(db, rooms.OurRoom(INTAKE, room.id, room.name, chat.room_link(room)))
        memos.put(db, "since", memos.get(db, "since") or int(time.time() * 1000))
    return room.id


def _signer_token(workspace: Workspace, workbench: Workbench) -> str:
    from shiproom.bot.mattermost.tokens import read_token

    return read_token(workspace, workbench.agent_for("shipper").key)
