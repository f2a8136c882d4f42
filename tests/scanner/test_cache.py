"""A cached scan gives what a cold one gives, and reads little to do so."""

import ast
import os
import posixpath
import random
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from shiproom import scanner
from shiproom.errors import ShiproomError
from shiproom.scanner import Options, run, scan
from shiproom.scanner.cache import store
from shiproom.scanner.commit_tree import CommitTree
from shiproom.scanner.reader import Reader
from shiproom.scanner.resolve import project
from shiproom.scanner.tree import MAX_BYTES, FolderTree
from tests.support.scanning import CASES, CURVE_KEY, TODAY, certificate, files_of, pem, weak, write

OPTIONS = Options(today=TODAY, gitignore=False)
MD5 = "import hashlib\nhashlib.md5(b'')\n"
PYTHON = {
    "app/__init__.py": "",
    "app/settings.py": 'DIGEST = "md5"\n',
    "app/digests.py": "import hashlib\ndef digest(name, data):\n    return hashlib.new(name, data)\n",
    "app/orders.py": "from app import digests, settings\ndigests.digest(settings.DIGEST, b'')\n",
    "app/mail.py": "from app import digests\ndigests.digest('sha1', b'')\n",
    "app/idle.py": "from app import digests\nprint(digests)\n",
    "app/spare.py": "from app import digests\n",
    "app/old.py": "import hashlib\nhashlib.sha1(b'')  # shiproom: not-security until 2027-06-01\n",
    "README.md": "orders.py and digests.py keep records for 10 years.\n",
}
GO = {
    "keys/size.go": "package keys\nconst Bits = 1024\n",
    "keys/make.go": 'package keys\nimport "crypto/rsa"\nfunc Make(n int) {\nrsa.GenerateKey(nil, n)\n}\n',
    "keys/fixed.go": 'package keys\nimport "crypto/rsa"\nfunc Fixed() {\nrsa.GenerateKey(nil, Bits)\n}\n',
    "keys/use.go": "package keys\nfunc Use() {\nMake(3072)\n}\n",
    "cmd/main.go": 'package main\nimport "example.com/m/keys"\nfunc main() {\nkeys.Make(keys.Bits)\n}\n',
}
SCRIPTS = {
    "src/hash.js": 'const c = require("crypto")\nmodule.exports = (name) => c.createHash(name)\n',
    "src/names.js": 'exports.NAME = "md5"\n',
    "src/a.js": 'const h = require("./hash")\nconst { NAME } = require("./names")\nh(NAME)\n',
    "lib/hash.js": 'require("crypto").createHash("md5")\n',
}
SWAPS = ("md5", "sha1", "sha256", "MD5", "SHA-256"), ("1024", "2048", "4096")
SEVERAL_FILES = [files for files in map(files_of, CASES.values()) if len(files) > 1]


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def analysed(monkeypatch):
    paths, read = [], Reader.read
    monkeypatch.setattr(Reader, "read", lambda self, entry: paths.append(entry.path) or read(self, entry))
    return paths


def edited(files, original, chance):
    files, path = dict(files), chance.choice(sorted(original))
    lines = files.get(path, original[path]).split("\n")
    folder, _, name = path.rpartition("/")
    other = chance.choice(sorted(original))
    match chance.choice(["swap", "drop line", "restore", "restore", "delete", "rename", "copy", "split"]):
        case "swap":
            for words in SWAPS:
                lines = [re.sub("|".join(words), chance.choice(words), line) for line in lines]
            files[path] = "\n".join(lines)
        case "drop line":
            del lines[chance.randrange(len(lines))]
            files[path] = "\n".join(lines)
        case "restore":
            files = {**original, path: files.get(path, "")} if chance.random() < 0.5 else dict(original)
        case "delete":
            files.pop(path, None)
        case "rename":
            files.pop(path, None)
            files[posixpath.join(chance.choice([folder, "moved"]), chance.choice([name, f"z{name}"]))] = (
                "\n".join(lines)
            )
        case "copy":
            files[chance.choice([other, posixpath.join(folder, f"copy{name}")])] = "\n".join(lines)
        case "split":
            files[posixpath.join(folder, "package.json")] = "{}"
    return files


def check_edits(tmp_path, original, seed, steps):
    chance, files = random.Random(seed), original
    # Unchanged files keep the tree recognisable, so that no scan is a cold one by chance.
    ballast = {f"ballast/{number}.json": f"[{number}]" for number in range(12)}
    for step in range(steps):
        folder = write(tmp_path / str(step), files | ballast)
        day, profile = chance.choice([TODAY, date(2031, 1, 1)]), chance.choice(["nist"] * 9 + ["cnsa2"])
        options = Options(profile, today=day if step % 5 == 4 else TODAY)
        assert scan(folder, options, cache=tmp_path / "cache") == scan(folder, options), (step, files)
        files = edited(files, original, chance)


@pytest.mark.parametrize("dependents", [2, 100])
@pytest.mark.parametrize("files", [PYTHON, GO, SCRIPTS], ids=["python", "go", "scripts"])
def test_random_edits_give_what_a_cold_scan_gives(files, dependents, tmp_path, monkeypatch):
    monkeypatch.setattr(project, "MAX_DEPENDENTS", dependents)
    check_edits(tmp_path, files, dependents, 60)


def test_random_edits_of_every_case_with_several_files(tmp_path):
    for number, files in enumerate(SEVERAL_FILES):
        check_edits(tmp_path / str(number), files, number, 5)


def test_every_case_comes_out_of_the_cache_unchanged(tmp_path, cache, analysed):
    for number, case in enumerate(CASES.values()):
        write(tmp_path / "all" / str(number), {"package.json": "{}", **files_of(case)})
    cold = scan(tmp_path / "all", OPTIONS, cache=cache)
    analysed.clear()
    assert (scan(tmp_path / "all", OPTIONS, cache=cache), analysed) == (cold, [])


@pytest.mark.parametrize(
    ("before", "change", "again"),
    [
        (PYTHON | {"app/spare.py": "import app\n"}, {"app/spare.py": "import app\nx = 1\n"}, []),
        (PYTHON, {"jobs/new.py": "x = 1\n"}, []),
        (PYTHON, {"app/settings.py": 'DIGEST = "sha512"\n'}, ["app/digests.py"]),
        (
            PYTHON,
            {"app/spare.py": "from app import digests\ndigests.digest('md4', b'')\n"},
            ["app/digests.py", "app/mail.py"],
        ),
        (PYTHON, {"jobs/new.py": "from app.digests import *\ndigest('md4', b'')\n"}, ["app/digests.py"]),
        (
            GO | {"keys/size.go": "package keys\n"},
            {"keys/size.go": GO["keys/size.go"]},
            ["keys/fixed.go", "keys/make.go"],
        ),
    ],
)
@pytest.mark.parametrize("dependents", [3, 100])
def test_only_what_depends_on_a_change_is_analysed_again(
    before, change, again, dependents, tmp_path, cache, analysed, monkeypatch
):
    monkeypatch.setattr(project, "MAX_DEPENDENTS", dependents)
    scan(write(tmp_path / "a", before), OPTIONS, cache=cache)
    cold = scan(write(tmp_path / "b", before | change), OPTIONS)
    analysed.clear()
    assert scan(tmp_path / "b", OPTIONS, cache=cache) == cold
    assert sorted(analysed) == sorted([*change, *again])


def test_a_new_day_outdates_only_markers(tmp_path, cache, analysed):
    scan(write(tmp_path / "a", PYTHON), OPTIONS, cache=cache)
    analysed.clear()
    later = scan(tmp_path / "a", Options(today=date(2028, 1, 1)), cache=cache)
    assert analysed == ["app/old.py"]
    assert "app/old.py" in {finding.path for finding in later.findings}


def test_workers_fill_the_cache_too(tmp_path, cache, analysed, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(run, "BYTES_PER_WORKER", 1)
        scan(write(tmp_path / "a", PYTHON), OPTIONS, cache=cache)
    analysed.clear()
    report = scan(write(tmp_path / "a", {"app/settings.py": "DIGEST = 'md4'"}), OPTIONS, cache=cache)
    assert analysed == ["app/digests.py", "app/settings.py"]
    assert report == scan(tmp_path / "a", OPTIONS)


def test_another_scanner_starts_cold(tmp_path, cache, analysed, monkeypatch):
    package = Path(scanner.__file__).parents[1]
    write(tmp_path / "code", {"scanner/rules/go.toml": (package / "scanner/rules/go.toml").read_text()})
    monkeypatch.setattr(store, "__file__", str(tmp_path / "code/scanner/cache/store.py"))
    monkeypatch.setattr(store, "scanner_version", store.scanner_version.__wrapped__)
    for _ in range(2):
        scan(write(tmp_path / "a", {"a.py": MD5}), cache=cache)
    write(tmp_path / "code", {"scanner/rules/go.toml": "# changed"})
    scan(tmp_path / "a", cache=cache)
    assert analysed == ["a.py", "a.py"]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:200], lambda _: b"", lambda data: data.replace(b'"broken"', b'"ok"')]
)
def test_a_damaged_cache_is_replaced(damage, tmp_path, cache, analysed):
    cold = scan(write(tmp_path / "a", {"a.py": MD5}), cache=cache)
    (file,) = cache.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [scan(tmp_path / "a", cache=cache) for _ in range(2)] == [cold, cold]
    assert analysed == ["a.py", "a.py"]


def test_scans_at_once_share_a_cache_of_bounded_size(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 20_000)
    trees = [write(tmp_path / str(n), PYTHON | {"app/settings.py": f"DIGEST = 'sha{n}'"}) for n in range(8)]
    with ThreadPoolExecutor(4) as threads:
        reports = list(threads.map(lambda tree: scan(tree, OPTIONS, cache=cache), trees * 2))
    assert reports == [scan(tree, OPTIONS) for tree in trees] * 2
    scan(write(tmp_path / "last", {"a.py": MD5}), cache=cache)
    assert 0 < sum(file.stat().st_size for file in cache.iterdir()) <= 20_000


def test_a_cache_that_others_could_write_is_not_used(tmp_path, cache, analysed):
    tree = write(tmp_path / "repo/service", {"a.py": MD5})
    (tmp_path / "repo/.git").mkdir()
    scan(tree, cache=cache)
    assert (cache.stat().st_mode & 0o777, next(cache.iterdir()).stat().st_mode & 0o777) == (0o700, 0o600)
    cache.chmod(0o770)
    scan(tree, cache=cache)
    cache.chmod(0o700)
    for inside in (tree / "cache", tmp_path / "repo/cache"):
        cache = cache.rename(inside)
        scan(tree, cache=cache)
    assert weak(scan(tree, cache=tree / "a.py" / "impossible")) == [(2, "MD5")]
    assert analysed == ["a.py"] * 5


def test_the_cache_holds_no_secret(tmp_path, cache):
    token, key = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8", pem(CURVE_KEY)
    files = {
        "a.py": f"import hmac\n# Kept for 9 years with {token}\nhmac.new(b'hunter2-horse', b'', 'md5')\n",
        "b.js": f"const n = require('https://me:{token}@example.com/x')\nrequire('crypto').createHash(n.md5)\n",
        "server.key": key,
        "c.env": f"TOKEN={token}\n",
    }
    scan(write(tmp_path / "a", files), cache=cache)
    saved = next(cache.iterdir()).read_text()
    assert "hmac.new" in saved
    assert not [each for each in (token, "hunter2", key.split("\n")[2]) if each in saved]


def test_a_file_that_changes_during_a_scan_is_not_cached(tmp_path, cache):
    tree = FolderTree(write(tmp_path / "a", {"a.py": MD5}))
    tree.content_id("a.py")
    write(tmp_path / "a", {"a.py": "x = 1\n"})
    assert weak(scan(tree, cache=cache)) == []
    assert weak(scan(write(tmp_path / "a", {"a.py": MD5}), cache=cache)) == [(2, "MD5")]


def committed(folder, files):
    def git(*words):
        who = ["-c", "user.name=engineer", "-c", "user.email=engineer@example.com"]
        return subprocess.run(["git", *who, *words], cwd=folder, check=True, capture_output=True, text=True)

    write(folder, files)
    for words in (["init"], ["add", "--all", "--force"], ["commit", "-m", "Work"]):
        git(*words)
    return CommitTree(["git", "-C", str(folder)], os.environ, git("rev-parse", "HEAD").stdout.strip())


def test_a_commit_scans_like_its_checkout(tmp_path):
    files = {
        **PYTHON,
        **GO,
        "bin/tool": f"#!/usr/bin/env python\n{MD5}",
        "tests/test_a.py": MD5,
        "large.py": b"#" * (MAX_BYTES + 9),
        "site.der": certificate(Encoding.DER),
        "a.rb": "",
        os.fsdecode(b"caf\xe9.py"): MD5,
    }
    write(tmp_path, files)
    (tmp_path / "in.py").symlink_to("bin/tool")
    (tmp_path / "app/out.py").symlink_to("../../elsewhere.py")
    with committed(tmp_path, {}) as tree:
        assert scan(tree, OPTIONS) == scan(tmp_path, OPTIONS)


def test_a_rescan_of_a_commit_reads_only_what_changed(tmp_path, cache, monkeypatch):
    with committed(tmp_path / "a", PYTHON | GO) as tree:
        scan(tree, OPTIONS, cache=cache)
    read, head = set(), CommitTree.head
    monkeypatch.setattr(CommitTree, "head", lambda self, path, n: read.add(path) or head(self, path, n))
    with committed(tmp_path / "a", {"app/new.py": MD5}) as tree:
        assert scan(tree, OPTIONS, cache=cache) == scan(tmp_path / "a", OPTIONS)
    assert read == {"app/new.py"}


def test_a_missing_blob_ends_the_scan_of_a_commit(tmp_path):
    with committed(tmp_path, PYTHON) as tree:
        blob = tree.content_id("app/settings.py")
        (tmp_path / ".git/objects" / blob[:2] / blob[2:]).unlink()
        with pytest.raises(ShiproomError, match="missing or damaged"):
            scan(tree)


# These list files, or load the rules, before any result is made.
MAY_TOUCH_FILES = {"tree", "commit_tree", "tracked", "files", "run", "workers", "algorithms", "cache/store"}
WAYS_AROUND = {
    *("os", "subprocess", "socket", "glob", "shutil", "time", "open", "Path", "read_text", "read_bytes"),
    *("now", "Tree.read", "Source.read", "unnoted_source", "_inputs", "_tree", "_sources", "_modules"),
}
OWN_WAYS = {
    # A pass over a finished report, none of which is cached.
    "wrapper_calls": {"Path"},
    "inputs": {"Source.read", "unnoted_source", "_inputs", "_tree"},
    "resolve/project": {"unnoted_source", "_inputs", "_sources", "_modules"},
    "cache/results": {"_inputs"},
}


def test_no_analysis_reads_around_the_cache():
    """Read another file with `Inputs.source` or through `Project`, so that the cache learns of it."""
    package = Path(scanner.__file__).parent
    for file in package.rglob("*.py"):
        name, used = file.relative_to(package).as_posix().removesuffix(".py"), set()
        if name in MAY_TOUCH_FILES or name.startswith("output/"):
            continue
        for node in ast.walk(ast.parse(file.read_text())):
            match node:
                case ast.alias(name=word) | ast.ImportFrom(module=word) | ast.Call(func=ast.Name(id=word)):
                    used.add(word)
                case ast.Attribute() if node.attr not in ("open", "time", "os"):
                    used.update([node.attr, f"{getattr(node.value, 'id', '')}.{node.attr}"])
        assert not (used & WAYS_AROUND) - OWN_WAYS.get(name, set()), name
