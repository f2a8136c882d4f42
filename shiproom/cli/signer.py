"""`shiproom signer`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shiproom.cli.options import SignerDir
from shiproom.errors import ShiproomError

if TYPE_CHECKING:
    from shiproom.signing.remote.server import SignerServer


def signer(
    context: typer.Context,
    signer_dir: SignerDir = None,
    socket: Annotated[Path | None, typer.Option(metavar="PATH", help="Listen on this Unix socket.")] = None,
    listen: Annotated[str, typer.Option(metavar="HOST:PORT", help="Listen with mutual TLS instead.")] = "",
    ca_file: Annotated[
        Path | None, typer.Option(help="The authority behind the workers' certificates.")
    ] = None,
    certificate_file: Annotated[Path | None, typer.Option(help="The signer's TLS certificate.")] = None,
    key_file: Annotated[Path | None, typer.Option(help="That certificate's private key.")] = None,
    attached: Annotated[bool, typer.Option("--attached", hidden=True)] = False,
) -> None:
    """Hold the keys and sign for the agents. Run it as an OS user of its own.

    Example: shiproom signer --signer-dir /var/lib/shiproom-signer --socket /run/shiproom/signer.sock
    """
    from shiproom.bot.adapters import adapter_at
    from shiproom.signing.remote.server import SignerServer
    from shiproom.signing.remote.wire import Credentials
    from shiproom.signing.signer import Signer
    from shiproom.workspace.signer import chat_reader, find_signer_folder

    signer_folder = find_signer_folder(context.obj, signer_dir)
    if not adapter_at(signer_folder.settings().setup.chat).authenticates:
        raise ShiproomError("Local rooms need no signer process: `up` and `say` sign for themselves.")
    signing = Signer(signer_folder, context.with_resource(chat_reader(signer_folder)))
    if socket and not listen:
        server = SignerServer.on_socket(signing, socket)
    elif listen and ca_file and certificate_file and key_file and not socket:
        server = SignerServer.on_tls(signing, listen, Credentials(ca_file, certificate_file, key_file))
    else:
        raise ShiproomError(
            "Give --socket, or else --listen with --ca-file, --certificate-file and --key-file."
        )
    with server:
        serve(server, attached)
    if socket:
        socket.unlink(missing_ok=True)


def serve(server: "SignerServer", attached: bool) -> None:
    import logging
    import os
    import signal
    from threading import Thread

    from shiproom.workspace.logs import log_to

    def stop_with_parent() -> None:
        os.read(0, 1)
        server.shutdown()

    log_to(logging.StreamHandler(), logging.WARNING if attached else logging.INFO)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: Thread(target=server.shutdown).start())
    if attached:
        Thread(target=stop_with_parent, daemon=True).start()
    address = server.socket.getsockname()
    print(
        f"The signer listens on {address if isinstance(address, str) else f'{address[0]}:{address[1]}'}",
        flush=True,
    )
    server.serve_forever(poll_interval=0.2)
