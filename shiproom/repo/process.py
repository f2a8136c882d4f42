"""One Git command: with a deadline, without a prompt, and deaf to the user's configuration."""

import os
import signal
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from shiproom.errors import Refused, ShiproomError, Unavailable

MAX_OUTPUT = 256 * 2**20
_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
}
# Git does not hand these on to a local remote, so they cannot switch off its hook.
_OPTIONS = (
    f"core.hooksPath={os.devnull}",
    f"core.attributesFile={os.devnull}",
    "core.useReplaceRefs=false",
    "core.quotePath=false",
    # Candidates have no ref until they are pushed; a collection would drop them.
    "gc.auto=0",
    "maintenance.auto=false",
)
# How the user reaches a remote is theirs to say.
_INHERITED = ("GIT_SSH", "GIT_SSL_", "GIT_PROXY_", "GIT_ASKPASS", "GIT_EXEC_PATH")


@dataclass(frozen=True)
class Reply:
    status: int
    output: bytes
    complaint: str


def run_git(
    words: Sequence[str], seconds: float, *, stdin: bytes = b"", env: Mapping[str, str | None] | None = None
) -> Reply:
    """A value of None in `env` unsets that variable."""
    variables = {
        **{name: None for name in os.environ if name.startswith("GIT_") and not name.startswith(_INHERITED)},
        **_SETTINGS,
        **(env or {}),
    }
    unset = [word for name, value in variables.items() if value is None for word in ("-u", name)]
    options = [word for option in _OPTIONS for word in ("-c", option)]
    values = {name: value for name, value in variables.items() if value is not None}
    try:
        with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as errors:
            source.write(stdin)
            source.seek(0)
            status, output = _wait(["env", *unset, "git", *options, *words], values, source, errors, seconds)
            errors.seek(0)
            return Reply(status, output, errors.read(8192).decode(errors="replace").strip())
    except OSError as error:
        raise Unavailable(f"Cannot run Git: {error.strerror}.") from None


def _wait(
    command: list[str], env: dict[str, str], source: IO[bytes], errors: IO[bytes], seconds: float
) -> tuple[int, bytes]:
    try:
        from git import Git
    except ImportError:
        raise ShiproomError("Git is missing. Install it with: sudo apt-get install git") from None

    # A session of its own has no terminal to prompt on, and can be killed with its helpers.
    handle = Git("/").execute(command, as_process=True, istream=source, env=env, start_new_session=True)
    process = handle.proc
    late = threading.Event()

    def kill() -> None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    def expire() -> None:
        late.set()
        kill()

    def keep_errors() -> None:
        with suppress(OSError, ValueError):
            while chunk := process.stderr.read1():
                errors.write(chunk[: max(0, 8192 - errors.tell())])

    timer, reader = threading.Timer(seconds, expire), threading.Thread(target=keep_errors, daemon=True)
    timer.daemon = True
    timer.start()
    reader.start()
    try:
        output = bytearray()
        while chunk := process.stdout.read1():
            output += chunk
            if len(output) > MAX_OUTPUT:
                raise Refused("TOO_LARGE", f"A file, listing or diff is over {MAX_OUTPUT >> 20} MB.")
        process.wait()
    finally:
        timer.cancel()
        if process.poll() is None:
            kill()
            process.wait()
        reader.join(2)
    if late.is_set():
        raise Unavailable(f"Git did not finish within {seconds:g} seconds.")
    return process.returncode, bytes(output)
