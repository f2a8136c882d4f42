"""The kinds of chat, and the one place that chooses between them.

Each adapter imports its own client only when it is used, so that a local command starts quickly.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

from shiproom.bot.diagnosis import Diagnosis
from shiproom.bot.local.adapter import LocalChat, local_person
from shiproom.chat.model import Person
from shiproom.chat.protocol import Chat, ChatReader
from shiproom.config import Config, LocalRooms, Workspace, read_text
from shiproom.errors import ShiproomError
from shiproom.signing.folder import SignerFolder
from shiproom.state.database import Database
from shiproom.templates.template import Template

Clock = Callable[[], float]
# For each open room's id, the agents that belong in it.
Memberships = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class ServerOptions:
    """What `init` was told about a chat server."""

    url: str
    team: str
    prefix: str = ""
    ca_file: Path | None = None
    admin_token: str = field(default="", repr=False)


@dataclass(frozen=True)
class ChatSetup:
    origin: str
    lead: Person
    # The sections to write into shiproom.toml.
    sections: Mapping[str, Any] = field(default_factory=dict)
    # What the signer needs to read the chat for itself.
    signer_token: str = field(default="", repr=False)
    ca_file: Path | None = None
    # When the first of the bots' tokens runs out, if the server limits them.
    tokens_expire: datetime | None = None


class ChatAdapter(Protocol):
    # Whether the chat knows who is speaking. Only then is a signer in a process of its own any use.
    authenticates: bool

    def set_up(self, workspace: Workspace, template: Template, lead: str) -> ChatSetup:
        """Make the agents' accounts and find the lead. It is safe to run again."""

    def connect(
        self, workspace: Workspace, template: Template, database: Database, clock: Clock
    ) -> AbstractContextManager[Chat]: ...

    def reader(self, folder: SignerFolder, names: Mapping[str, str]) -> AbstractContextManager[ChatReader]:
        """The signer's view. `names` gives each agent's account name by its key."""

    def diagnose(self, workspace: Workspace, template: Template, rooms: Memberships) -> list[Diagnosis]: ...


def adapter_at(origin: str) -> ChatAdapter:
    """For a chat as `Config.chat.url` or a trust policy names it."""
    return LocalAdapter() if origin == LocalRooms.url else MattermostAdapter()


def adapter_of(config: Config) -> ChatAdapter:
    return adapter_at(config.chat.url)


def adapter_for(server: ServerOptions | None) -> ChatAdapter:
    """For `init`, before there is a configuration."""
    return MattermostAdapter(server) if server else LocalAdapter()


def account_names(template: Template) -> Mapping[str, str]:
    return {key: agent.name for key, agent in template.agents.items()}


class LocalAdapter:
    authenticates = False

    def set_up(self, workspace: Workspace, template: Template, lead: str) -> ChatSetup:
        person = local_person(lead)
        if person is None:
            raise ShiproomError(f"{lead!r} cannot be the lead. Use letters, digits, dots and hyphens.")
        return ChatSetup(LocalRooms.url, person)

    def connect(
        self, workspace: Workspace, template: Template, database: Database, clock: Clock
    ) -> AbstractContextManager[Chat]:
        return nullcontext(LocalChat(database, account_names(template), clock))

    @contextmanager
    def reader(self, folder: SignerFolder, names: Mapping[str, str]) -> Iterator[ChatReader]:
        with closing(Database.open(Workspace.find(folder.path))) as database:
            yield LocalChat(database, names)

    def diagnose(self, workspace: Workspace, template: Template, rooms: Memberships) -> list[Diagnosis]:
        return []


class MattermostAdapter:
    authenticates = True

    def __init__(self, server: ServerOptions | None = None) -> None:
        self._server = server

    def set_up(self, workspace: Workspace, template: Template, lead: str) -> ChatSetup:
        from shiproom.bot.mattermost.provision import Profile
        from shiproom.bot.mattermost.setup import set_up
        from shiproom.bot.mattermost.tokens import read_token, token_expiry

        assert self._server, "Only `adapter_for` gives an adapter that can set up."
        workspace.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        profiles = [Profile(a.key, a.name, a.display_name, a.description) for a in template.agents.values()]
        installed = set_up(workspace, **vars(self._server), lead=lead, agents=profiles)
        return ChatSetup(
            installed.settings.url,
            installed.lead,
            {"mattermost": installed.settings.model_dump(mode="json", exclude_none=True)},
            read_token(workspace, template.agent_for("shipper").key),
            installed.settings.ca_file,
            min(filter(None, (token_expiry(workspace, agent) for agent in template.agents)), default=None),
        )

    def connect(
        self, workspace: Workspace, template: Template, database: Database, clock: Clock
    ) -> AbstractContextManager[Chat]:
        from shiproom.bot.mattermost.adapter import MattermostChat

        return closing(MattermostChat.connect(workspace, workspace.load(), list(template.agents)))

    def reader(self, folder: SignerFolder, names: Mapping[str, str]) -> AbstractContextManager[ChatReader]:
        """The server, token and certificate authority all come from the signer's own folder."""
        from shiproom.bot.mattermost.reader import MattermostReader

        ca_file = folder.ca_file if folder.ca_file.exists() else None
        token = read_text(folder.token_file).strip()
        return closing(MattermostReader(folder.settings().setup.chat, token, ca_file))

    def diagnose(self, workspace: Workspace, template: Template, rooms: Memberships) -> list[Diagnosis]:
        from shiproom.bot.mattermost.doctor import diagnose

        return diagnose(workspace, workspace.load(), list(template.agents), rooms)
