"""Opens a workspace's parts and hands them to the layers below."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

from shiproom.bot.adapters import adapter_of
from shiproom.chat.protocol import Chat
from shiproom.config import Workspace
from shiproom.state import workers
from shiproom.state.database import Database
from shiproom.templates.reader import template_of
from shiproom.templates.template import Template
from shiproom.workspace.logs import log_to

if TYPE_CHECKING:
    from shiproom.worker.service import Service


def open_chat(
    workspace: Workspace, template: Template, database: Database, clock: Callable[[], float] = time.time
) -> AbstractContextManager[Chat]:
    return adapter_of(workspace.load()).connect(workspace, template, database, clock)


@contextmanager
def open_worker(
    workspace: Workspace,
    *,
    unattended: bool,
    brief: bool = False,
    clock: Callable[[], float] = time.time,
    sandboxed: bool = True,
) -> Iterator["Service"]:
    template = template_of(workspace, workspace.load())
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database.open(workspace)))
        worker = workers.worker_id(database)
        hold_name = stack.enter_context(workers.exclusively(workspace, database, worker))
        # The agents are slow to import, and a `say` beside a running `up` never gets this far.
        from shiproom.worker.service import Parts, Service
        from shiproom.workspace.signer import open_signing

        chat = stack.enter_context(open_chat(workspace, template, database, clock))
        signing = stack.enter_context(open_signing(workspace, chat, clock))
        service = Service(
            Parts(workspace, template, database, chat, signing, worker, clock, sandboxed), hold_name
        )
        yield stack.enter_context(service.running(unattended=unattended, brief=brief))


def log_to_file(workspace: Workspace) -> None:
    """For commands whose terminal belongs to the conversation."""
    log_to(logging.FileHandler(workspace.root / "shiproom.log", delay=True), logging.WARNING)
