"""Puts the hook into a bare repository, and takes it out, leaving earlier hooks running."""

import shutil
import subprocess
import sys
from pathlib import Path
from shlex import quote

from shiproom.errors import ShiproomError
from shiproom.githooks import checkpoint
from shiproom.signing.objects import Git

MARK = "# Written by `shiproom gate install`."
EARLIER = "pre-receive.before-shiproom"
OWN_FOLDER = "shiproom-hooks"
EARLIER_FOLDER_KEY = "shiproom.earlierHooksPath"
OTHER_SERVER_HOOKS = (
    "update",
    "proc-receive",
    "post-receive",
    "post-update",
    "reference-transaction",
    "pre-auto-gc",
)


def hook_script(pin: str, branch: str, python: str, earlier: str = "") -> str:
    """`-I` keeps a pusher's PYTHONPATH out, and `exec` makes a missing Python refuse the push."""
    command = (
        f"exec {quote(python)} -I -m shiproom.githooks.hook {pin} {quote('refs/heads/' + branch)} {earlier}"
    )
    return f"#!/bin/sh\n{MARK}\n{command.strip()}\n"


def install_hook(git_dir: Path, pin: str, branch: str) -> None:
    _check_python()
    git, hooks = Git(git_dir), git_dir / "hooks"
    if git.symbolic_target(f"refs/heads/{branch}"):
        raise ShiproomError(f"{branch} is only an alias of another branch. Protect that one.")
    remove_hook(git_dir)
    in_use = (git_dir / git.run("rev-parse", "--git-path", "hooks")).resolve()
    hook = hooks / "pre-receive"
    if in_use != git_dir.resolve() / "hooks":
        _install_beside(
            git, git_dir, in_use, hook_script(pin, branch, sys.executable, quote(f"{in_use}/{hook.name}"))
        )
    elif (hooks / "pre-receive.d").is_dir() and hook.is_file() and b".d" in hook.read_bytes():
        # Forges such as Gitea rewrite their own hook, which runs everything in this folder.
        _write(hooks / "pre-receive.d" / "shiproom", hook_script(pin, branch, sys.executable))
    else:
        if hook.exists():
            _set_aside(hook)
        _write(hook, hook_script(pin, branch, sys.executable, f'"$(dirname "$0")/{EARLIER}"'))


def remove_hook(git_dir: Path) -> None:
    git, hooks = Git(git_dir), git_dir / "hooks"
    for hook in (hooks / "pre-receive", hooks / "pre-receive.d" / "shiproom"):
        if hook.is_file() and MARK.encode() in hook.read_bytes():
            hook.unlink()
            if hook.with_name(EARLIER).exists():
                hook.with_name(EARLIER).rename(hook)
    if _setting(git, "core.hooksPath") == OWN_FOLDER:
        if earlier := _setting(git, EARLIER_FOLDER_KEY):
            git.run("config", "core.hooksPath", earlier)
            git.run("config", "--unset", EARLIER_FOLDER_KEY)
        else:
            git.run("config", "--unset", "core.hooksPath")
        shutil.rmtree(git_dir / OWN_FOLDER, ignore_errors=True)
    checkpoint.discard(git_dir)


def _install_beside(git: Git, git_dir: Path, shared: Path, script: str) -> None:
    """Other repositories may use that hooks folder, so this one gets its own, which calls on to it."""
    _write(git_dir / OWN_FOLDER / "pre-receive", script)
    for name in OTHER_SERVER_HOOKS:
        if (shared / name).is_file():
            target = quote(str(shared / name))
            _write(
                git_dir / OWN_FOLDER / name, f'#!/bin/sh\n{MARK}\n[ ! -x {target} ] || exec {target} "$@"\n'
            )
    if earlier := _setting(git, "core.hooksPath"):
        git.run("config", EARLIER_FOLDER_KEY, earlier)
    git.run("config", "core.hooksPath", OWN_FOLDER)


def _set_aside(hook: Path) -> None:
    if hook.with_name(EARLIER).exists():
        raise ShiproomError(
            f"Both {hook} and {EARLIER} exist. Merge them into the first, then run this again."
        )
    hook.rename(hook.with_name(EARLIER))


def _setting(git: Git, key: str) -> str:
    return git.attempt("config", "--local", "--get", key).stdout.decode().strip()


def _write(file: Path, script: str) -> None:
    file.parent.mkdir(exist_ok=True)
    file.write_text(script, encoding="utf-8")
    file.chmod(0o755)


def _check_python() -> None:
    trial = subprocess.run([sys.executable, "-I", "-c", "import shiproom.githooks.hook"], capture_output=True)
    if trial.returncode:
        raise ShiproomError(
            f"`{sys.executable} -I` cannot import shiproom, so the hook would refuse every push. "
            "Install shiproom into a virtual environment, or with pipx."
        )
