"""`shiproom say` and `shiproom chat`: local rooms from a terminal."""

import gc
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shiproom.config import Workspace
from shiproom.errors import Refused, ShiproomError

if TYPE_CHECKING:
    from shiproom.bot.local.session import LocalSession
    from shiproom.worker.service import Service

Speaker = Annotated[str, typer.Option("--as", metavar="NAME", help="Who is writing.")]
RoomWord = Annotated[
    str,
    typer.Option(
        "--room", metavar="ROOM", help="A room's name, a finding's id, or @AGENT for a direct chat."
    ),
]
TAKE_OVER_SECONDS = 1


class Terminal:
    """Serves the rooms itself, unless another process does."""

    def __init__(
        self, workspace: Workspace, conversation: "LocalSession", stack: ExitStack, brief: bool
    ) -> None:
        from shiproom.bot.local.transcript import Transcript

        self.conversation = conversation
        self._workspace = workspace
        self._stack = stack
        self._transcript = Transcript(workspace.root / "files")
        self._brief = brief
        self._service: Service | None = None
        self._tried = 0.0

    def serve(self) -> None:
        if self._service:
            self._service.run_jobs()
        elif time.monotonic() - self._tried >= TAKE_OVER_SECONDS:
            self._take_over()

    def _take_over(self) -> None:
        from shiproom.workspace.open import open_worker

        self._tried = time.monotonic()
        try:
            worker = open_worker(self._workspace, unattended=False, brief=self._brief)
            self._service = self._stack.enter_context(worker)
        except Refused as refusal:
            if refusal.code != "already-up":
                raise

    def say(self, name: str, room: str, text: str, *, reply: bool) -> None:
        room_id = self.conversation.room(room, name)
        thread = self.conversation.question_in(room_id) if reply else ""
        if not self.follow(self.conversation.chat.say(name, room_id, text, thread)):
            names = ", ".join(f"@{account.name}" for account in self.conversation.chat.accounts.values())
            print(f"No agent answered. A post reaches one by its name: {names}.", file=sys.stderr)

    def follow(self, post_id: str = "") -> bool:
        """Whether an agent said anything but a room's kickoff."""
        answered = False
        for lines in self.conversation.follow(post_id):
            for line in lines:
                if line.id != post_id and not line.is_document:
                    self._transcript.show(line)
                    answered |= line.by_agent and not line.slot.startswith("kickoff:")
            # The process that was serving may have ended.
            self.serve()
        return answered


@contextmanager
def open_terminal(folder: Path, *, brief: bool = False) -> Iterator[Terminal]:
    from shiproom.bot.adapters import account_names, adapter_of
    from shiproom.bot.local.adapter import LocalChat
    from shiproom.bot.local.session import LocalSession
    from shiproom.state.database import Database
    from shiproom.templates.reader import template_of
    from shiproom.workspace.open import log_to_file

    workspace = Workspace.find(folder)
    config = workspace.load()
    if adapter_of(config).authenticates:
        raise ShiproomError(
            f"This workspace takes its orders from {config.chat.url}, where people are authenticated. "
            "Write there, and serve it with `shiproom up`."
        )
    template = template_of(workspace, config)
    log_to_file(workspace)
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database.open(workspace)))
        chat = LocalChat(database, account_names(template))
        terminal = Terminal(workspace, LocalSession(chat, database, template, chat.last_seq()), stack, brief)
        terminal.serve()
        yield terminal


def say(
    context: typer.Context,
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="The post.")],
    name: Speaker,
    room: RoomWord = "intake",
    reply: Annotated[bool, typer.Option("--reply", help="Post under the migrator's questions.")] = False,
) -> None:
    """Post once in a local room, wait until the agents rest, and print what they said.

    Example: shiproom say --as lead "@scout scan"
    """
    with ExitStack() as stack:
        with _without_collecting_garbage():
            terminal = stack.enter_context(open_terminal(context.obj, brief=True))
        terminal.say(name, room, " ".join(text), reply=reply)


def chat(context: typer.Context, name: Speaker, room: RoomWord = "intake") -> None:
    """Talk in local rooms. /room ROOM changes room, /as NAME the speaker, /reply TEXT answers, /quit ends.

    Example: shiproom chat --as lead
    """
    interactive = sys.stdin.isatty()
    if interactive:
        import readline  # noqa: F401  # Gives input() editing and history.

        print("Try `@scout help`. /room F1 changes room, /as NAME the speaker, and /quit ends.\n")
    with open_terminal(context.obj) as terminal:
        terminal.conversation.room(room, name)
        terminal.follow()
        while (line := _read(f"{name} ~{room}> " if interactive else "")) not in ("/quit", "/exit"):
            try:
                name, room = _obey(terminal, name, room, line)
            except ShiproomError as error:
                print(error, file=sys.stderr)


@contextmanager
def _without_collecting_garbage() -> Iterator[None]:
    """Starting makes many objects that last, and searching them for garbage is slow."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _read(prompt: str) -> str:
    try:
        return input(prompt).strip()
    except (EOFError, KeyboardInterrupt):
        return "/quit"


def _obey(terminal: Terminal, name: str, room: str, line: str) -> tuple[str, str]:
    """Returns the speaker and the room from here on."""
    word, _, rest = line.partition(" ")
    if word == "/as" and rest:
        return rest.strip(), room
    if word == "/room":
        terminal.conversation.room(rest, name)
        return name, rest.strip()
    if word == "/reply":
        terminal.say(name, room, rest, reply=True)
    elif word.startswith("/"):
        raise ShiproomError("The commands are /room ROOM, /as NAME, /reply TEXT and /quit.")
    elif line:
        terminal.say(name, room, line, reply=False)
    else:
        terminal.follow()
    return name, room
