"""One Git command: with a deadline, without a prompt, and deaf to the user's configuration."""

import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO

from shiproom.environment import KEY_STORE_CREDENTIALS
from shiproom.errors import Refused, ShiproomError, Unavailable

if TYPE_CHECKING:
    from git import Git

MAX_OUTPUT = 256 * 2**20
_MAX_COMPLAINT = 8192
_GIT_MISSING = "Git is missing. Install it with: sudo apt-get install git"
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
class GitResult:
    status: int
    output: bytes
    stderr: str


def run_git(
    words: Sequence[str],
    seconds: float,
    *,
    stdin: bytes = b"",
    env: Mapping[str, str | None] | None = None,
    into: BinaryIO | None = None,
) -> GitResult:
    """A value of None in `env` unsets that variable. Output that goes `into` a file has no limit."""
    foreign = [name for name in os.environ if name.startswith("GIT_") and not name.startswith(_INHERITED)]
    variables = {**dict.fromkeys([*foreign, *KEY_STORE_CREDENTIALS]), **_SETTINGS, **(env or {})}
    values = {name: value for name, value in variables.items() if value is not None}
    # GitPython can add to the environment, but not take from it.
    unset = [word for name in variables if name not in values and name in os.environ for word in ("-u", name)]
    options = [word for option in _OPTIONS for word in ("-c", option)]
    command = [*(["env", *unset] if unset else []), "git", *options, *words]
    launcher = _launcher()
    from git import GitCommandNotFound

    try:
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            # A session of its own has no terminal to prompt on, and can be killed with its helpers.
            handle = launcher.execute(command, source, as_process=True, env=values, start_new_session=True)
    except OSError as error:
        raise Unavailable(f"Cannot run Git: {error.strerror}.") from None
    except GitCommandNotFound:
        raise ShiproomError(_GIT_MISSING) from None
    assert handle.proc
    with handle.proc as process:
        try:
            return _collect(process, seconds, into)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def _launcher() -> "Git":
    # Imported late: it is slow to load, and fails where Git is missing.
    try:
        from git import Git
    except ImportError:
        raise ShiproomError(_GIT_MISSING) from None
    return Git("/")


def _collect(process: "subprocess.Popen[bytes]", seconds: float, into: BinaryIO | None) -> GitResult:
    assert process.stdout and process.stderr
    deadline = time.monotonic() + seconds
    output, stderr = bytearray(), bytearray()
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, output)
        selector.register(process.stderr, selectors.EVENT_READ, stderr)
        while True:
            if time.monotonic() > deadline:
                raise Unavailable(f"Git did not finish within {seconds:g} seconds.")
            ended = process.poll() is not None
            # A shared SSH connection may hold a pipe open long after Git has gone.
            ready = selector.select(0 if ended else 0.05 if selector.get_map() else 0.001)
            if ended and not ready:
                return GitResult(process.returncode, bytes(output), stderr.decode(errors="replace").strip())
            for key, _ in ready:
                chunk = os.read(key.fd, 2**16)
                key.data.extend(chunk)
                if not chunk:
                    selector.unregister(key.fileobj)
            del stderr[_MAX_COMPLAINT:]
            if into:
                into.write(output)
                output.clear()
            if len(output) > MAX_OUTPUT:
                raise Refused("too-large", f"A file, listing or diff is over {MAX_OUTPUT >> 20} MB.")
