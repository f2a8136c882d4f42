import os
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.repo import GitAuthor, Mirror, probe, public_url, scratch_folder, sweep_scratch
from tests.support.repos import git, make_bare, make_mirror, push, write_files

AGENT = GitAuthor("migrator", "migrator@example.com")
WHEN = datetime(2027, 1, 1, tzinfo=UTC)
POEM = "".join(f"line {number}\n" for number in range(20))
ODD_NAME = os.fsdecode(b"caf\xe9 \n*.txt")
FILES = {
    "poem.txt": POEM,
    "lib/a.py": "a = 1\n",
    "run.sh": "#!/bin/sh\n",
    "link": Path("lib"),
    ODD_NAME: b"\xff",
}


@pytest.fixture
def mirror(tmp_path):
    return make_mirror(tmp_path, FILES)


def commit(mirror, edits):
    return mirror.commit(mirror.head("main"), edits, "Fix it", AGENT, WHEN)


def pushed(mirror, files, branch="main", **options):
    sha = push(mirror.url, files, branch, **options)
    mirror.fetch()
    return sha


def refusal(action, *arguments):
    with pytest.raises(Refused) as caught:
        action(*arguments)
    return caught.value.code


def test_a_commit_is_the_same_every_time_and_turns_back_into_its_edits(mirror):
    edits = {"lib/a.py": None, "run.sh": b"#!/bin/bash\n", "new/b.py": b"b\r\n", ODD_NAME: b"\xfe"}
    sha = commit(mirror, edits)
    assert sha == commit(mirror, dict(reversed(edits.items())))
    assert mirror.edits(sha) == edits
    assert mirror.entries(sha)["run.sh"].mode == "100755"
    facts = mirror.describe(sha)
    assert (facts.parents, facts.author, facts.when) == ((mirror.head("main"),), AGENT, WHEN)
    assert mirror.read(sha, ODD_NAME) == b"\xfe"
    assert [mirror.read(sha, path) for path in ("lib/a.py", "link", "new", "../x", "*")] == [None] * 5


@pytest.mark.parametrize(
    "path",
    ["../x", "/etc/x", ".git/config", "a/.GIT/x", "a//b", "", "a\0", "link", "link/x", "lib", "poem.txt/x"],
)
def test_an_edit_stays_a_plain_file_inside_the_tree(mirror, path):
    assert refusal(commit, mirror, {path: b"x"}) == "bad-path"


def test_a_name_cannot_add_a_header(mirror):
    author = GitAuthor("x\nparent " + "0" * 40, "a> 0 +0000\nencoding <b")
    sha = mirror.commit(mirror.head("main"), {"x": b""}, "Fix\0it", author, WHEN)
    assert len(mirror.describe(sha).parents) == 1
    git(mirror.path, "fsck", "--strict")


def test_no_change_is_no_commit(mirror):
    assert refusal(commit, mirror, {"lib/a.py": b"a = 1\n"}) == "empty-change"


def test_a_checkout_has_the_exact_bytes_and_is_removed(mirror):
    sha = pushed(mirror, {".gitattributes": "*.txt eol=crlf export-ignore\n*.py -diff\n"})
    with mirror.checkout(sha, {"x": b"1"}) as folder:
        assert (folder / "poem.txt").read_bytes() == POEM.encode()
        assert (folder / ODD_NAME).read_bytes() == b"\xff"
        assert (folder / "link").readlink() == Path("lib")
        assert os.access(folder / "run.sh", os.X_OK)
        assert (folder / "x").exists() and not (folder / ".git").exists()
    assert not folder.exists()
    assert "+a = 2" in mirror.diff(sha, commit(mirror, {"lib/a.py": b"a = 2\n"}))


def test_a_file_too_large_to_hold_in_memory_is_checked_out(mirror, monkeypatch):
    sha = pushed(mirror, {"dump.bin": "x" * 200_000})
    monkeypatch.setattr("shiproom.repo.process.MAX_OUTPUT", 100_000)
    monkeypatch.setattr("shiproom.repo.mirror.STREAMED_BYTES", 1000)
    with mirror.checkout(sha) as folder:
        assert (folder / "dump.bin").read_bytes() == b"x" * 200_000


@pytest.mark.parametrize("name", ["..", ".git", "out"])
def test_a_hostile_tree_writes_nothing_outside(mirror, tmp_path, name):
    def store(kind, content):
        return git(mirror.path, "hash-object", "-w", "--literally", "-t", kind, "--stdin", stdin=content)

    link = bytes.fromhex(store("blob", bytes(tmp_path)))
    inner = bytes.fromhex(store("tree", b"100644 planted\0" + link))
    tree = store("tree", b"120000 out\0" + link + f"40000 {name}\0".encode() + inner)
    assert refusal(mirror.checkout(tree).__enter__) == "bad-path"
    assert not (tmp_path / "planted").exists()


def test_a_merge_is_the_tip_itself_until_main_moves(mirror):
    first = pushed(mirror, {"poem.txt": POEM.replace("line 1\n", "first\n")}, "work")
    tip = pushed(mirror, {"b.py": "b\n"}, "work", start="work", author="deputy")
    assert mirror.merge(mirror.head("main"), tip, "Take the branch", AGENT, WHEN) == tip
    main = pushed(mirror, {"poem.txt": POEM.replace("line 18\n", "last\n")})
    sha = mirror.merge(main, tip, "Take the branch", AGENT, WHEN)
    assert mirror.describe(sha).parents == (main, tip)
    assert {b"first", b"last"} <= set(mirror.read(sha, "poem.txt").split())
    listed = [(each.id, each.author.name) for each in mirror.commits(main, tip)]
    assert listed == [(first, "engineer"), (tip, "deputy")]


def test_a_merge_refuses_what_it_cannot_take(mirror):
    first = mirror.head("main")
    tip = pushed(mirror, {"lib/a.py": "a = 2\n"}, "work")
    stranger = pushed(mirror, {"x": "x"}, "other", start=None)
    main = pushed(mirror, {"lib/a.py": "a = 3\n"})
    codes = [refusal(mirror.merge, main, other, "m", AGENT, WHEN) for other in (tip, stranger, first)]
    assert codes == ["conflict", "unrelated", "empty-change"]


def test_a_change_of_mode_is_not_an_edit(mirror):
    assert refusal(mirror.edits, pushed(mirror, {"lib/a.py": "#!/bin/sh\n"})) == "not-edits"


def test_branches_are_pushed_and_deleted_twice_over(mirror):
    first, second = commit(mirror, {"x": b"1"}), commit(mirror, {"x": b"2"})
    for _ in range(2):
        mirror.push_branch(first, "work/F1")
    assert refusal(mirror.push_branch, second, "work/F1") == "push-rejected"
    for stale in ("", mirror.head("main")):
        assert refusal(mirror.push_branch, second, "work/F1", stale) == "lease-broken"
    for _ in range(2):
        mirror.push_branch(second, "work/F1", lease=first)
    assert refusal(mirror.delete_branch, "work/F1", first) == "lease-broken"
    assert git(mirror.url, "rev-parse", "work/F1") == mirror.head("work/F1") == second
    for _ in range(2):
        mirror.delete_branch("work/F1", second)
    assert list(mirror.branches()) == ["main"]


@pytest.mark.parametrize("name", ["--delete", "a b", "a..b", "a:b", "x.lock", "", "HEAD", "a\n", "/a", "a/"])
def test_a_branch_name_is_never_an_option(mirror, name):
    assert refusal(mirror.head, name) == "bad-branch"


def test_the_users_configuration_neither_runs_nor_lifts_the_remotes_hook(mirror, tmp_path, monkeypatch):
    write_files(tmp_path, {"hooks/reference-transaction": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    write_files(mirror.url, {"hooks/pre-receive": "#!/bin/sh\necho no record\nexit 1\n"})
    config = f'[core]\nhooksPath={tmp_path}/hooks\n[diff]\nnoprefix\n[url "{tmp_path}/"]\ninsteadOf=forge:\n'
    write_files(tmp_path, {"config": config})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path / "nowhere"))
    other = Mirror(tmp_path / "other.git", "forge:remote.git")
    other.fetch()
    sha = commit(other, {"x": b"1"})
    assert "+++ b/x" in other.diff(other.head("main"), sha)
    with pytest.raises(Refused, match="no record"):
        other.push_branch(sha, "main")
    assert not (tmp_path / "ran").exists()


def test_a_replace_ref_changes_nothing(mirror):
    base, fake = mirror.head("main"), commit(mirror, {"lib/a.py": b"fake"})
    git(mirror.path, "update-ref", f"refs/replace/{base}", fake)
    assert mirror.read(base, "lib/a.py") == b"a = 1\n"


def test_stale_locks_do_not_wedge_it_and_threads_share_it(mirror, tmp_path):
    write_files(mirror.path, {"refs/heads/main.lock": "", "packed-refs.lock": ""})
    assert pushed(mirror, {"x": "1"}) == mirror.head("main")

    def work(number):
        own = Mirror(tmp_path / "shared.git", mirror.url)
        own.fetch()
        own.push_branch(commit(own, {"n": bytes(number)}), f"work/{number}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert len(probe(mirror.url).branches) == 5


def test_a_bundle_clones(mirror, tmp_path):
    mirror.bundle("main", tmp_path / "all.bundle")
    git(tmp_path, "clone", "all.bundle", "copy")
    assert (tmp_path / "copy/poem.txt").read_text() == POEM


def test_an_unknown_commit_is_not_a_passing_trouble(mirror):
    for action in (mirror.entries, mirror.describe, mirror.tree):
        for name in ("1" * 40, "--all"):
            with pytest.raises(ShiproomError) as caught:
                action(name)
            assert not isinstance(caught.value, Unavailable)
    assert not mirror.has("1" * 40)


def test_a_silent_remote_meets_the_deadline(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        mirror = Mirror(tmp_path / "m.git", f"git://127.0.0.1:{server.getsockname()[1]}/x", seconds=1)
        with pytest.raises(Unavailable, match="within 1 seconds"):
            mirror.fetch()


@pytest.mark.parametrize("credentials", ["lead:hunter2", "hunter2", "lead:hunter2%40x", ""])
def test_a_refused_sign_in_neither_prompts_nor_shows_the_secret(tmp_path, monkeypatch, credentials):
    class Locked(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic realm=git")
            self.end_headers()

    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    with HTTPServer(("127.0.0.1", 0), Locked) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://{credentials}@127.0.0.1:{server.server_port}/x.git".replace("//@", "//")
        try:
            with pytest.raises(Unavailable, match="Cannot reach") as caught:
                Mirror(tmp_path / "m.git", url).fetch()
        finally:
            server.shutdown()
    assert "hunter2" not in str(caught.value) + (tmp_path / "m.git/config").read_text()


def test_public_url():
    assert public_url("https://lead:p@ss@forge.example/x") == "https://forge.example/x"
    assert public_url("ssh://git@forge.example/x") == "ssh://git@forge.example/x"


def test_probe_tells_what_repo_add_needs(tmp_path, monkeypatch):
    bare = make_bare(tmp_path / "a b.git", {"x": "1"}, "trunk")
    git(bare, "symbolic-ref", "HEAD", "refs/heads/master")
    git(tmp_path, "clone", "-b", "trunk", bare, "copy")
    git(tmp_path, "init", "--bare", "empty.git")
    git(tmp_path, "init", "--bare", "--object-format=sha256", "long.git")
    monkeypatch.chdir(tmp_path)
    found = probe("a b.git")
    assert (found.url, found.default_branch, found.bare) == (str(bare), "trunk", True)
    assert not probe("copy").bare
    assert probe("empty.git").branches == ()
    assert refusal(probe, "long.git") == "SHA256_REPOSITORY"
    assert {refusal(probe, url) for url in ("--upload-pack=x", "ext::true", "")} == {"bad-url"}
    with pytest.raises(Unavailable, match="does not appear to be a git repository"):
        probe("missing")


def test_a_sweep_takes_only_what_dead_processes_left(tmp_path, monkeypatch):
    with scratch_folder():
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    script = "from shiproom.repo import scratch_folder as s\nwith s() as f: print(f, flush=True); input()"
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": {**os.environ, "TMPDIR": tmp_path}}
    with subprocess.Popen([sys.executable, "-c", script], text=True, **options) as process:
        folder = Path(process.stdout.readline().strip())
        assert sweep_scratch() == 0 and folder.exists()
        process.kill()
    assert sweep_scratch() == 1 and not folder.exists()


def test_a_remote_made_from_a_shallow_clone(mirror, tmp_path):
    main = pushed(mirror, {"x": "1"})
    git(tmp_path, "clone", "--bare", "--depth=1", f"file://{mirror.url}", "shallow.git")
    other = Mirror(tmp_path / "other.git", str(tmp_path / "shallow.git"))
    other.fetch()
    assert other.head("main") == main
    other.push_branch(commit(other, {"x": b"2"}), "work")


def test_what_a_mirror_remembers_cannot_be_changed_by_a_caller_or_stand_in_for_a_lost_file(tmp_path):
    mirror = make_mirror(tmp_path, {"a": "same", "b": "same", "empty": "", "lost": "soon gone"})
    main = mirror.head("main")
    mirror.entries(main).clear()
    wanted = {"a": b"same", "b": b"same", "empty": b""}
    assert mirror.read_many(main, wanted) == mirror.read_many(main, wanted) == wanted
    one, other = (mirror.write_tree(main, {"a": text}) for text in (b"one", b"other"))
    assert (mirror.read(one, "a"), mirror.read(other, "a")) == (b"one", b"other")

    lost = mirror.entries(main)["lost"].id
    (mirror.path / "objects" / lost[:2] / lost[2:]).unlink()
    with pytest.raises(Unavailable, match=f"{lost} is missing"):
        mirror.read_many(main, ["a", "lost"])
