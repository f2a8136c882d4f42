"""`shiproom up`."""

import errno
import logging
import os
import signal
import sys
import threading
import time
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from shiproom.config import Workspace
from shiproom.errors import ShiproomError, Unavailable

if TYPE_CHECKING:
    from shiproom.worker.health import Health
    from shiproom.worker.service import Service

log = logging.getLogger(__name__)

USUAL_HEALTH_PORT = 9464
LONGEST_PAUSE = 30
GRACE_SECONDS = 4
LAST_SECONDS = 25


def up(
    context: typer.Context,
    health: Annotated[
        str,
        typer.Option(
            metavar="HOST:PORT",
            help=f"For /health and /metrics. By default 127.0.0.1:{USUAL_HEALTH_PORT}, or a free port.",
        ),
    ] = "",
) -> None:
    """Serve the rooms until stopped. Logs are JSON lines on standard error.

    Example: shiproom -C ~/pq up
    """
    from shiproom.worker.health import Health
    from shiproom.workspace.logs import log_to

    workspace = Workspace.find(context.obj)
    host, _, port = health.rpartition(":")
    if health and not (port.isdecimal() and int(port) < 65536):
        raise ShiproomError("Give --health as HOST:PORT, such as 127.0.0.1:9464.")
    log_to(logging.StreamHandler(sys.stderr), logging.INFO)
    stop, state = threading.Event(), Health()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    threading.Thread(target=_hurry_stop, args=(stop,), name="stopping", daemon=True).start()
    with ExitStack() as stack:
        address = _serve_health(stack, state, host or "127.0.0.1", int(port) if health else None)
        log.info("Starting. Health: %s/health", address)
        if service := _start(stack, workspace, state, stop):
            for warning in service.context.template.warnings:
                log.warning("%s", warning)
            origin = service.context.chat.origin
            print(f"shiproom is up, serving {origin} rooms. Health: {address}/health", flush=True)
            # A signal that lands on another thread does not end an untimed wait.
            while not stop.wait(0.5):
                pass
            log.info("Stopping")


def _start(
    stack: ExitStack, workspace: Workspace, state: "Health", stop: threading.Event
) -> "Service | None":
    """A server that is down is waited for, and so is a full disk. A mistake in the set-up is not."""
    from shiproom.workspace.open import open_worker

    pause = 1
    while not stop.is_set():
        try:
            state.service = stack.enter_context(open_worker(workspace, unattended=True))
        except (Unavailable, OSError) as error:
            if isinstance(error, OSError) and error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            state.not_up = str(error)
            log.warning("Not up yet, trying again in %d s: %s", pause, error)
            stop.wait(pause)
            pause = min(pause * 2, LONGEST_PAUSE)
        else:
            return state.service
    return None


def _serve_health(stack: ExitStack, state: "Health", host: str, port: int | None) -> str:
    from shiproom.worker.health import serving_health

    try:
        return stack.enter_context(serving_health(state, host, USUAL_HEALTH_PORT if port is None else port))
    except ShiproomError:
        if port is not None:
            raise
        return stack.enter_context(serving_health(state, host, 0))


def _hurry_stop(stop: threading.Event) -> None:
    """Tests, scans and model calls notice a stop. Git, waiting for a remote that hangs, does not.

    Whatever is cut short here runs again after the next start, as it would after a crash.
    """
    from shiproom.sandbox.processes import descendants

    stop.wait()
    deadline = time.monotonic() + LAST_SECONDS
    time.sleep(GRACE_SECONDS)
    while time.monotonic() < deadline:
        for process in descendants(os.getpid()):
            # Unlike SIGKILL, this lets Git remove its lock files.
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGTERM)
        time.sleep(0.25)
    log.error("Something did not stop within %d s. Leaving without it.", LAST_SECONDS)
    for process in descendants(os.getpid()):
        process.end()
    os._exit(0)
