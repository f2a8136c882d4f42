"""Talking to a remote. Its URL travels in a private file, so no command line shows a credential."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from shiproom.environment import KEY_STORE_CREDENTIALS
from shiproom.errors import Refused, Unavailable
from shiproom.repo.process import GitResult, run_git
from shiproom.repo.scratch import scratch_folder

_CREDENTIALS = re.compile(r"(?<=://)(\S*)@")
# The only part of the user's configuration that is followed: how to reach a remote and sign in.
_TRANSPORT = r"^(credential\.|http\.|url\.|ssh\.|core\.sshcommand$|safe\.directory$)"
_CODECOMMIT = re.compile(r"https://git-codecommit(-fips)?\.[a-z0-9-]+\.amazonaws\.com(\.cn)?/")
_USER_CONFIG = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


@dataclass(frozen=True)
class Remote:
    url: str
    default_branch: str | None
    branches: tuple[str, ...]
    local: Path | None
    bare: bool


def public_url(url: str) -> str:
    """An SSH user name is no secret; over HTTP the name alone may be a token."""
    if url.startswith("ssh://"):
        return _CREDENTIALS.sub(lambda match: match[1].partition(":")[0] + "@", url)
    return _CREDENTIALS.sub("", url)


def local_path(url: str) -> Path | None:
    if url.startswith("file://"):
        return Path(unquote(url.removeprefix("file://"))).resolve()
    return None if re.match(r"[^/]+:", url) else Path(url).expanduser().resolve()


def probe(url: str, seconds: float = 60) -> Remote:
    _check_url(url)
    local = local_path(url)
    url = str(local or url)
    reply = contact(url, ["ls-remote", "--symref", "origin", "HEAD", "refs/heads/*"], seconds)
    if reply.status:
        raise unreachable(url, reply)
    listing = reply.output.decode(errors="replace")
    if re.search(r"^[0-9a-f]{64}\t", listing, re.MULTILINE) or (local and _is_sha256(local, seconds)):
        raise Refused(
            "SHA256_REPOSITORY",
            f"{public_url(url)} uses Git's SHA-256 object format, which shiproom cannot work with.",
        )
    branches = tuple(re.findall(r"^[0-9a-f]{40}\trefs/heads/(.+)$", listing, re.MULTILINE))
    named = re.findall(r"^ref: refs/heads/(.+)\tHEAD$", listing, re.MULTILINE)
    # `git init --bare` often leaves HEAD naming a branch that nobody ever pushed.
    guesses = [*named, "main", "master", *(branches if len(branches) == 1 else ())]
    default = next((name for name in guesses if name in branches), None)
    bare = local is None or not (local.name == ".git" or (local / ".git").exists())
    return Remote(url, default, branches, local, bare)


def contact(url: str, words: Sequence[str], seconds: float) -> GitResult:
    """Run a Git command in which `origin` stands for the URL."""
    _check_url(url)
    settings = [*_transport_settings(seconds), ("remote.origin.url", str(local_path(url) or url))]
    with scratch_folder() as folder:
        config = folder / "config"
        config.write_bytes(os.fsencode("".join(_config_entry(*setting) for setting in settings)))
        # CodeCommit's credential helper signs in with them.
        aws = {name: os.environ.get(name) for name in KEY_STORE_CREDENTIALS if _CODECOMMIT.match(url)}
        reply = run_git(words, seconds, env={"GIT_CONFIG_GLOBAL": str(config), **aws})
    return replace(reply, stderr=_without_credentials(reply.stderr, url))


def unreachable(url: str, reply: GitResult) -> Unavailable:
    cause = " ".join(reply.stderr.splitlines()[:2]).removeprefix("fatal: ").partition(" fatal: ")[0]
    return Unavailable(f"Cannot reach the repository {public_url(url)}: {cause}")


def _is_sha256(folder: Path, seconds: float) -> bool:
    """An empty repository lists no id to tell by."""
    git_dir = folder / ".git" if (folder / ".git").exists() else folder
    return (
        run_git([f"--git-dir={git_dir}", "rev-parse", "--show-object-format"], seconds).output == b"sha256\n"
    )


def _check_url(url: str) -> None:
    if not url or re.search(r"^-|^[\w+.-]+::|[\x00-\x1f]", url):
        raise Refused("bad-url", "Give the repository as a path, or as an https, ssh or git URL.")


def _transport_settings(seconds: float) -> list[tuple[str, str]]:
    env = {name: os.environ.get(name) for name in _USER_CONFIG}
    listing = run_git(["config", "-z", "--get-regexp", _TRANSPORT], seconds, env=env).output
    items = [item.partition("\n") for item in os.fsdecode(listing).split("\0") if item]
    return [(key, value if has_value else "true") for key, has_value, value in items]


def _config_entry(key: str, value: str) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    heading, _, name = key.rpartition(".")
    section, _, subsection = heading.partition(".")
    return f"[{section}{' ' + quoted(subsection) if subsection else ''}]\n{name} = {quoted(value)}\n"


def _without_credentials(text: str, url: str) -> str:
    text = _CREDENTIALS.sub("", text)
    if (match := _CREDENTIALS.search(url)) and public_url(url) != url:
        secret = match[1].partition(":")[2] or match[1].partition(":")[0]
        for form in filter(None, (secret, unquote(secret))):
            text = text.replace(form, "***")
    return text
