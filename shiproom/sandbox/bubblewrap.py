"""The sandbox itself: new namespaces, a short list of mounts, and an environment built from nothing."""

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import cache
from pathlib import Path

from shiproom.errors import Refused
from shiproom.sandbox.mounts import check_read_only, host_mounts
from shiproom.sandbox.proxy import PYTHON, RegistryProxy
from shiproom.sandbox.registries import allowed_addresses, maven_settings, registry_settings
from shiproom.sandbox.supervisor import CommandResult, SandboxLimits, supervise
from shiproom.sandbox.toolchains import Toolchain, program_needs

INSTALL = "sudo apt-get install bubblewrap"
_APPARMOR = (
    "Ubuntu 24.04 and later also need an AppArmor profile that allows bwrap user namespaces: "
    "docs/operating/sandbox.md has it."
)
_ISOLATION = (
    "--unshare-all",
    "--die-with-parent",
    "--new-session",
    "--cap-drop",
    "ALL",
    "--hostname",
    "sandbox",
)
_NO_NESTING = ("--unshare-user", "--disable-userns")


@dataclass(frozen=True)
class Places:
    """The only folders that a command can write to."""

    checkout: Path
    home: Path
    tmp: Path
    data: Path

    @classmethod
    def make(cls, checkout: Path, scratch: Path) -> "Places":
        places = cls(checkout, scratch / "home", scratch / "tmp", scratch / "data")
        for folder in astuple(places):
            folder.mkdir(exist_ok=True)
        return places


# The same on every run, so that a venv made by the set-up command works in later ones.
_INSIDE = Places(Path("/sandbox/checkout"), Path("/sandbox/home"), Path("/tmp"), Path("/sandbox/data"))


@dataclass(frozen=True)
class Sandbox:
    toolchain: Toolchain
    limits: SandboxLimits
    read_only: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    should_stop: Callable[[], bool] = lambda: False
    # False only for the demo's own example, in which no model or user wrote a line.
    isolated: bool = True
    hosts: tuple[str, ...] = ()

    def view(self, places: Places) -> Places:
        """The same folders, by the names that the command knows."""
        return _INSIDE if self.isolated else places

    def run(
        self,
        command: str,
        places: Places,
        env: Mapping[str, str] | None = None,
        network: bool = False,
        go_storage: bool = False,
    ) -> CommandResult:
        """With `network`, it reaches the package registries and `hosts`."""
        seen = self.view(places)
        registries, certificates = registry_settings() if network else ({}, [])
        # Bubblewrap itself starts with these: what it inherits stays readable in /proc/1/environ.
        variables = {
            "PATH": f"{seen.home}/.local/bin:{self.toolchain.search_path}",
            "HOME": str(seen.home),
            "TMPDIR": str(seen.tmp),
            "LANG": "C.UTF-8",
            "CI": "true",
            "NO_COLOR": "1",
            **registries,
            **(env or {}),
        }
        watched = (places.checkout, self.limits, self.should_stop)
        if not self.isolated:
            outcome = supervise([], command, variables, *watched)
        elif not network:
            outcome = supervise(self._prefix(places, [], online=False), command, variables, *watched)
        else:
            with RegistryProxy(allowed_addresses(registries, self.hosts, go_storage)) as proxy:
                needs = [*certificates, *program_needs(PYTHON)]
                prefix = [*self._prefix(places, needs, online=True), *proxy.prefix]
                variables |= proxy.variables
                outcome = supervise(prefix, command, variables, *watched, [proxy.inside.fileno()])
            outcome = replace(outcome, refused_hosts=tuple(proxy.refused))
        if outcome.exit_code is None and not outcome.exceeded:
            raise Refused("no-sandbox", f"The sandbox did not start: {outcome.output.strip()[-500:]}")
        return outcome

    def _prefix(self, places: Places, needs: list[Path], online: bool) -> list[str]:
        check_read_only(self.read_only, self.hidden)
        mounts = host_mounts([*self.toolchain.needs, *self.read_only, *needs], self.hidden)
        _write_maven_settings(places.home / ".m2", maven_settings(online))
        return [*require_sandbox(), *_layout(places, mounts)]


def require_sandbox() -> tuple[str, ...]:
    """The start of a command line that is known to work on this machine."""
    if program := shutil.which("bwrap"):
        return _probe(program)
    raise Refused(
        "no-sandbox",
        "A repository's code runs only under bubblewrap, on Linux, and it is missing. "
        f"Install it with: {INSTALL}. {_APPARMOR}",
    )


@cache
def _probe(program: str) -> tuple[str, ...]:
    trial = [*host_mounts((), ()), "--proc", "/proc", "--dev", "/dev", "--chdir", "/"]
    # Bubblewrap before 0.8 cannot forbid nested user namespaces.
    for start in ((program, *_ISOLATION, *_NO_NESTING), (program, *_ISOLATION)):
        outcome = supervise(
            [*start, *trial], "true", {}, Path(tempfile.gettempdir()), SandboxLimits(60), lambda: False
        )
        if outcome.exit_code == 0:
            return start
    raise Refused(
        "no-sandbox",
        f"Bubblewrap cannot make a sandbox here ({' '.join(outcome.output.split())[-300:]}). It needs user "
        f"namespaces, which a container must be allowed. {_APPARMOR} "
        f"To install the system's own build: {INSTALL}",
    )


def _layout(places: Places, mounts: list[str]) -> list[str]:
    words = []
    for source, target in zip(astuple(places), astuple(_INSIDE), strict=True):
        words += ["--bind", str(source), str(target)]
    words += ["--proc", "/proc", "--dev", "/dev", "--bind", str(places.tmp), "/dev/shm", *mounts]
    for name, text in _identity_files().items():
        (places.tmp.parent / name).write_text(text)
        words += ["--ro-bind", str(places.tmp.parent / name), f"/etc/{name}"]
    # Root keeps its user id inside, and the kernel's settings in /proc ask for no more than that.
    for folder in ("/proc", "/dev", "/"):
        words += ["--remount-ro", folder]
    return [*words, "--chdir", str(_INSIDE.checkout)]


def _identity_files() -> dict[str, str]:
    return {
        "passwd": f"sandbox:x:{os.getuid()}:{os.getgid()}::{_INSIDE.home}:/bin/sh\n",
        "group": f"sandbox:x:{os.getgid()}:\n",
        "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    }


def _write_maven_settings(folder: Path, text: str) -> None:
    """An earlier command may have left a link in either place, and it must not be followed."""
    with suppress(OSError):
        if not folder.is_symlink():
            folder.mkdir(exist_ok=True)
            (folder / "settings.xml").unlink(missing_ok=True)
            (folder / "settings.xml").write_text(text)
