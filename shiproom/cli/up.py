"""`shiproom up`."""

import logging
import signal
import sys
import threading
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from shiproom.config import Workspace
from shiproom.errors import ShiproomError, Unavailable

if TYPE_CHECKING:
    from shiproom.bot.service import Service

log = logging.getLogger(__name__)

USUAL_HEALTH_PORT = 9464
LONGEST_PAUSE = 30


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
    from shiproom.cli.wiring import log_to

    workspace = Workspace.find(context.obj)
    host, _, port = health.rpartition(":")
    if health and not (port.isdecimal() and int(port) < 65536):
        raise ShiproomError("Give --health as HOST:PORT, such as 127.0.0.1:9464.")
    log_to(logging.StreamHandler(sys.stderr), logging.INFO)
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    with ExitStack() as stack:
        if service := _start(stack, workspace, stop):
            address = _serve_health(stack, service, host or "127.0.0.1", int(port) if health else None)
            for warning in service.bench.workbench.warnings:
                log.warning("%s", warning)
            print(
                f"shiproom is up, serving {service.bench.chat.origin} rooms. Health: {address}/health",
                flush=True,
            )
            stop.wait()


def _start(stack: ExitStack, workspace: Workspace, stop: threading.Event) -> "Service | None":
    """A server that is down is waited for. A mistake in the set-up is not."""
    from shiproom.cli.wiring import open_worker

    pause = 1
    while not stop.is_set():
        try:
            return stack.enter_context(open_worker(workspace, unattended=True))
        except Unavailable as error:
            log.warning("Not up yet, trying again in %d s: %s", pause, error)
            stop.wait(pause)
            pause = min(pause * 2, LONGEST_PAUSE)
    return None


def _serve_health(stack: ExitStack, service: "Service", host: str, port: int | None) -> str:
    from shiproom.bot.health import serving_health

    try:
        return stack.enter_context(serving_health(service, host, USUAL_HEALTH_PORT if port is None else port))
    except ShiproomError:
        if port is not None:
            raise
        return stack.enter_context(serving_health(service, host, 0))
