"""Running a repository's code where it can reach no key, token, database or network."""

from shiproom.sandbox.bubblewrap import Places, Sandbox, require_sandbox
from shiproom.sandbox.supervisor import DISK_RESERVE, CommandResult, SandboxLimits
from shiproom.sandbox.toolchains import Toolchain, command_words, find_toolchain

__all__ = [
    "DISK_RESERVE",
    "CommandResult",
    "Places",
    "Sandbox",
    "SandboxLimits",
    "Toolchain",
    "command_words",
    "find_toolchain",
    "require_sandbox",
]
