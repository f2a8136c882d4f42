"""Puts the hook into a bare repository, and takes it out, leaving earlier hooks running."""

import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from shlex import quote, split

from shiproom.errors import ShiproomError
from shiproom.githooks import checkpoint
from shiproom.verify.objects import Git

MARK = "# Written by `shiproom gate install`."
EARLIER = "pre-receive.before-shiproom"
OWN_FOLDER = "shiproom-hooks"
EARLIER_FOLDER_KEY = "shiproom.earlierHooksPath"
SERVER_HOOKS = (
    "pre-receive",
    "update",
    "proc-receive",
    "post-receive",
    "post-update",
    "reference-transaction",
)


def hook_script(pin: str, branch: str, python: str, earlier: str = "") -> str:
    """`-I` keeps a pusher's PYTHONPATH out, and `exec` makes a missing Python refuse the push."""
    command = (
        f"exec {quote(python)} -I -m shiproom.githooks.hook {pin} {quote('refs/heads/' + branch)} {earlier}"
    )
    return f"#!/bin/sh\n{MARK}\n{command.strip()}\n"


def python_of(hook: Path) -> Path | None:
    """The Python that one of our hooks runs."""
    with suppress(OSError, ValueError):
        words = split(hook.read_text(encoding="utf-8"), comments=True)
        return Path(words[words.index("shiproom.githooks.hook") - 3])
    return None


def install_hook(git_dir: Path, pin: str, branch: str) -> None:
    """Over an earlier installation, it leaves no moment without a gate."""
    _check_python(sys.executable)
    git = Git(git_dir)
    if git.symbolic_target(f"refs/heads/{branch}"):
        raise ShiproomError(f"{branch} is only an alias of another branch. Protect that one.")
    hooks = (git_dir / git.run("rev-parse", "--git-path", "hooks")).resolve()
    if hooks not in (git_dir.resolve() / "hooks", git_dir.resolve() / OWN_FOLDER):
        hooks = _leave_shared_folder(git, git_dir / OWN_FOLDER, hooks)
    hook = hooks / "pre-receive"
    foreign = hook.exists() and not _is_ours(hook)
    if foreign and (hooks / "pre-receive.d").is_dir() and b".d" in hook.read_bytes():
        # Forges such as Gitea rewrite their own hook, which runs everything in this folder.
        _write(hooks / "pre-receive.d" / "shiproom", hook_script(pin, branch, sys.executable))
        return
    if foreign:
        _set_aside(hook)
    _write(hook, hook_script(pin, branch, sys.executable, f'"$(dirname "$0")/{EARLIER}"'))


def remove_hook(git_dir: Path) -> None:
    git, hooks = Git(git_dir), git_dir / "hooks"
    for hook in (hooks / "pre-receive", hooks / "pre-receive.d" / "shiproom"):
        if _is_ours(hook):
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
    for folder in git_dir.glob(f"{checkpoint.SCAN_CACHE}*"):
        shutil.rmtree(folder, ignore_errors=True)


def _leave_shared_folder(git: Git, own: Path, shared: Path) -> Path:
    """Other repositories may use that hooks folder, so this one gets its own, which calls on to it."""
    for name in SERVER_HOOKS:
        if (shared / name).is_file():
            target = quote(str(shared / name))
            forward = f'#!/bin/sh\n{MARK}\n[ ! -x {target} ] || exec {target} "$@"\n'
            _write(own / (EARLIER if name == "pre-receive" else name), forward)
    if earlier := _setting(git, "core.hooksPath"):
        git.run("config", EARLIER_FOLDER_KEY, earlier)
    git.run("config", "core.hooksPath", OWN_FOLDER)
    return own


def _is_ours(hook: Path) -> bool:
    return hook.is_file() and MARK.encode() in hook.read_bytes()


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
    draft = file.with_name(f".{file.name}.new")
    draft.write_text(script, encoding="utf-8")
    draft.chmod(0o755)
    draft.replace(file)


@cache
def _check_python(python: str) -> None:
    """Once, however many gates are installed."""
    trial = subprocess.run([python, "-I", "-c", "import shiproom.githooks.hook"], capture_output=True)
    if trial.returncode:
        raise ShiproomError(
            f"`{python} -I` cannot import shiproom, so the hook would refuse every push. "
            "Install shiproom into a virtual environment, or with pipx."
        )
