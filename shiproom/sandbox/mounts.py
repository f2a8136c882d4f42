"""What of the host's file system is shown, all of it read-only."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from shiproom.errors import Refused

_TOP = ("/bin", "/sbin", "/lib", "/lib32", "/lib64")
_SYSTEM = (
    *(
        "usr",
        "nix/store",
        "etc/alternatives",
        "etc/ld.so.*",
        "etc/localtime",
        "etc/os-release",
        "etc/mime.types",
    ),
    *(
        "etc/services",
        "etc/protocols",
        "etc/ssl/certs",
        "etc/ssl/cert.pem",
        "etc/ssl/openssl.cnf",
        "etc/python3*",
    ),
    *("etc/ca-certificates", "etc/pki/ca-trust", "etc/pki/tls/certs", "etc/pki/tls/cert.pem", "etc/java*"),
    *("etc/pki/tls/openssl.cnf", "etc/crypto-policies", "etc/maven/m2.conf", "etc/maven/logging"),
)
# Settings and applications live in these, not toolchains.
_PRIVATE = tuple(map(Path, ("/usr/etc", "/usr/src", "/usr/local/etc", "/usr/local/src", "/usr/local/var")))


def check_read_only(paths: Iterable[Path], hidden: Sequence[Path]) -> None:
    """The folders that a repository's configuration asks for."""
    for path in paths:
        real = path.resolve()
        if not path.is_absolute() or not real.exists():
            problem = "is not the absolute path of something that exists"
        elif Path.home().resolve().is_relative_to(real) or real.parts[1] in ("proc", "run", "dev", "sys"):
            problem = "would show a whole home or the running system to the code under test"
        elif any(real.is_relative_to(folder.resolve()) for folder in hidden):
            problem = "is inside the workspace or the repository, which the code under test may not see"
        else:
            continue
        raise Refused("bad-read-only", f"The read_only path {path} {problem}. Change it in shiproom.toml.")


def host_mounts(needs: Iterable[Path], hidden: Sequence[Path]) -> list[str]:
    """Bubblewrap's arguments. A hidden folder that lies beneath a shown one is covered with an empty one."""
    links = [Path(name) for name in _TOP if Path(name).is_symlink()]
    system = [path for pattern in _SYSTEM for path in Path("/").glob(pattern)]
    wanted = sorted({*system, *map(Path, _TOP), *needs})
    secrets = {path.resolve() for path in (*hidden, *_PRIVATE) if path.exists()}
    shown: list[Path] = []
    covers: list[Path] = []
    for path in wanted:
        settled = {*links, *shown, *covers}
        nearest = next((folder for folder in (path, *path.parents) if folder in settled), None)
        if path.exists() and path.resolve() not in secrets and (nearest is None or nearest in covers):
            shown.append(path)
            covers += _beneath(path, secrets)
    mounts = {path: ["--ro-bind", str(path), str(path)] for path in shown}
    mounts |= {
        path: ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", "/dev/null", str(path)]
        for path in covers
    }
    return [
        *(word for link in links for word in ("--symlink", str(link.readlink()), str(link))),
        *(word for path in sorted(mounts) for word in mounts[path]),
        *(word for path in covers if path.is_dir() for word in ("--remount-ro", str(path))),
    ]


def _beneath(path: Path, secrets: set[Path]) -> Iterator[Path]:
    real = path.resolve()
    inside = {secret for secret in secrets if secret.is_relative_to(real)}
    for secret in inside:
        if inside.isdisjoint(secret.parents):
            yield path / secret.relative_to(real)
