"""A run's end and its output, cut to what a person or a model can take in."""

import re
from collections.abc import Iterable

from shiproom.sandbox import CommandResult, SandboxLimits

_SHOWN = 24_000
_CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")
_BOILERPLATE = re.compile(
    r"^npm (error|ERR!)( code \w+| notarget| 404)?$|^\[ERROR\]( COMPILATION ERROR :)?$|^\[notice\]"
)
_EXCEEDED = {
    "time": "did not finish within {0.seconds:g} seconds (test_seconds in shiproom.toml).",
    "memory": "used more than {0.memory_mb} MB of memory (test_memory_mb in shiproom.toml).",
    "output": "printed more than {0.output_mb} MB.",
    "processes": "started more than {0.processes} processes and threads.",
    "disk": "was about to fill the disk.",
}


def plain(text: str) -> str:
    return _CONTROL.sub("", text)


def clip(output: str) -> str:
    """Mostly the end, where test runners say what failed."""
    text = plain(output)
    if len(text) <= _SHOWN:
        return text
    return f"{text[: _SHOWN // 4]}\n[{len(text) - _SHOWN} characters left out]\n{text[-3 * _SHOWN // 4 :]}"


def why_it_ended(outcome: CommandResult, limits: SandboxLimits) -> str:
    """The rest of a sentence whose subject is the command."""
    if outcome.exceeded:
        return _EXCEEDED[outcome.exceeded].format(limits)
    lines = [line.strip() for line in plain(outcome.output[-4000:]).splitlines() if line.strip()]
    lines = [line for line in lines if not _BOILERPLATE.search(line)]
    # npm and Maven name the cause first, and the others last.
    first = [line for line in lines if line.startswith(("npm error", "npm ERR!", "[ERROR]"))]
    causes = [line for line in reversed(lines) if re.search(r"Error\b|ERROR|not found|\.go:\d+:\d+: ", line)]
    last = "".join([*first, *causes, *lines[-1:]][:1])
    return f"exited with {outcome.exit_code}" + (f": {last[:300]}" if last else ".")


def some(names: Iterable[str], most: int = 5, separator: str = ", ") -> str:
    unique = list(dict.fromkeys(names))
    return separator.join(unique[:most]) + (f" and {len(unique) - most} more" if len(unique) > most else "")


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
