import json
import random
import re
import shutil
import subprocess
import sys
import zlib

import pytest

from shiproom.errors import Refused
from shiproom.githooks.judge import judge
from shiproom.verify.changes import MAX_DEPTH
from shiproom.verify.objects import Objects
from shiproom.verify.records import Constraint, Review
from shiproom.verify.records import Tested as Run
from shiproom.verify.replay import FEW_COMMITS, Replay
from tests.support.programs import require_sandbox, shiproom
from tests.support.trust import command, git


def outcome(verdict):
    return verdict.status, *(problem.code for problem in verdict.problems)


def test_37_a_wrong_pin_or_none(forge):
    forge.land(forge.ship())
    assert outcome(judge(forge.bare, "0" * 64)) == ("failed", "wrong-pin")
    assert outcome(judge(forge.bare, "")) == ("error", "unanchored")
    assert outcome(judge(forge.bare, "abc")) == ("error", "unreadable")
    assert outcome(judge(forge.bare, f" {forge.pin.upper()}\r\n")) == ("passed",)
    code, words = command("judge", forge.bare)
    assert code == 2 and "unanchored" in words and "F1" in words


def test_37_a_shallow_clone(forge):
    forge.on(forge.ship())
    forge.land(forge.risk())
    git(forge.folder, "clone", "-q", "--depth=2", f"file://{forge.bare}", "shallow")
    assert outcome(judge(forge.folder / "shallow", forge.pin)) == ("error", "incomplete-history")


def test_37_a_swapped_object(forge):
    ship = forge.ship({"app.py": "sha256\n"})
    forge.store.file(forge.store.write("blob", b"sha256\n")).write_bytes(zlib.compress(b"blob 4\0md5\n"))
    assert outcome(forge.verdict(ship)) == ("failed", "corrupt-object")


def test_37_a_cut_off_tail(forge):
    first = forge.on(forge.ship())
    last = forge.on(forge.risk())
    assert forge.verdict(last).history.head_digest == forge.previous
    for expected in (forge.previous, last[:12], first, forge.genesis):
        assert outcome(judge(forge.work, forge.pin, expect_head=expected)) == ("passed",)
    forge.verdict(first)
    assert outcome(judge(forge.work, forge.pin, expect_head=forge.previous)) == ("failed", "head-missing")


def test_a_copy_of_the_genesis_does_not_restart_the_history(forge):
    bad = forge.plain({})
    copy = forge.rewritten(forge.genesis, lambda raw: raw.replace(forge.adopted.encode(), bad.encode(), 1))
    forge.rejects("unsigned-commit", copy, bad)


def test_a_tree_past_the_depth_limit_is_refused(scoped):
    scoped.rejects("too-large", scoped.plain({"a/" * (MAX_DEPTH + 1) + "file": "x"}))


def test_a_clone_whose_remote_has_moved_says_so(forge):
    git(forge.folder, "clone", "-q", forge.bare, "clone")
    forge.bypass(forge.plain({"hotfix": "x"}))
    git(forge.folder / "clone", "fetch", "-q")
    assert "--ref refs/remotes/origin/main" in judge(forge.folder / "clone", forge.pin).notes[0]
    assert judge(forge.folder / "clone", forge.pin, branch="origin/main").status == "failed"


@pytest.mark.parametrize("name", ["absent", "folder", "file"])
def test_what_is_no_repository_is_an_error_in_json_too(tmp_path, name):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").write_text("not a bundle")
    code, words = command("judge", tmp_path / name, "--trust", "0" * 64, "--json")
    assert (code, json.loads(words)["status"], json.loads(words)["ships"]) == (2, "error", 0)


def test_the_command_lists_ships_and_risks_and_names_the_first_bad_commit(forge):
    constraint = Constraint("Old records stay readable", "engineer", "p1", ("test_old",))
    review = Review(
        "Fix\x1b[2J\nPASSED", "migrator", constraints=(constraint,), before=("SHA-1",), after=("SHA-256",)
    )
    forge.on(forge.ship_approved(review=review))
    forge.land(forge.risk())
    result = shiproom("judge", forge.bare, "--trust", forge.pin, cwd=forge.folder)
    assert result.returncode == 0 and "\x1b" not in result.stdout and "\nPASSED\n" not in result.stdout
    for words in (
        "written by migrator, approved by reviewer, ordered by lead",
        "SHA-1 -> SHA-256",
        "F3: TLS",
    ):
        assert words in result.stdout
    code, certificate = command("judge", forge.bare, "--trust", forge.pin, "--finding", "f1")
    assert (
        code == 0 and "Old records stay readable [tests: test_old]" in certificate and "F3" not in certificate
    )
    assert command("judge", forge.bare, "--trust", forge.pin, "--finding", "F3")[0] == 1
    bad = forge.on(forge.plain({"a": "a"}))
    forge.bypass(forge.plain({"b": "b"}))
    code, words = command("judge", forge.bare, "--trust", forge.pin, "--json")
    report = json.loads(words)
    assert (code, report["status"], report["ships"], report["problems"][0]["commit"]) == (1, "failed", 1, bad)


def test_a_workspace_file_inside_the_clone_anchors_nothing(forge):
    git(forge.folder, "clone", "-q", forge.bare, "clone")
    clone = forge.folder / "clone"
    (clone / "shiproom.toml").write_text(
        f'format = 1\nid = "x"\nlead = "x"\nlead_id = "x"\ncreated_ms = 0\n'
        f'[repos.pay]\nurl = "elsewhere"\ntest = "true"\npin = "{forge.pin}"\n'
    )
    assert "unanchored" in command("-C", clone, "judge", clone)[1]
    shutil.move(clone / "shiproom.toml", forge.folder)
    assert command("-C", forge.folder, "judge", clone)[0] == 0


def test_rerunning_tests_catches_a_false_claim(forge):
    require_sandbox()
    for finding, files in (("F1", {"app.py": "sha256\n"}), ("F2", {"app.py": "md5\n"})):
        tested = Run(forge.edited(forge.tree(), files), True, "grep -q sha256 app.py")
        last = forge.on(forge.ship(files, finding, record={"tested": tested}))
    forge.land(last)
    words = ("judge", forge.bare, "--trust", forge.pin, "--rerun-tests")
    code, said = command(*words)
    assert code == 1 and f"[tests-failed] commit {last}" in said and "1 of 2 trees passed" in said
    assert command(*words, "--finding", "F1")[0] == 0


def test_no_single_altered_byte_is_accepted_or_crashes_the_verifier(forge):
    choices, store, replay = random.Random(4), forge.store, Replay(forge.pin)
    makers = [
        forge.ship,
        forge.risk,
        forge.delegation,
        forge.policy_change,
        lambda: forge.recovery(forge.tip),
    ]

    def mutants(commit):
        """Every byte outside the long base64 runs, and a sample of those inside."""
        raw = store.read(commit, "commit")
        framing = {m.start() + d for m in re.finditer(rb"[^A-Za-z0-9+/]|\A", raw) for d in (-1, 0, 1)}
        places = {
            *range(250),
            *framing,
            *range(len(raw) - 30, len(raw)),
            *choices.sample(range(len(raw)), 150),
        }
        for place in sorted(places & set(range(len(raw)))):
            byte = raw[place] ^ choices.choice([1, 2, 32, 128, choices.randrange(1, 256)])
            store.contents["f" * 40] = raw[:place] + bytes([byte]) + raw[place + 1 :]
            yield "f" * 40

    for mutant in mutants(forge.genesis):
        assert Replay(forge.pin).follow(store, mutant).problem
    for make in makers:
        assert replay.follow(store, forge.tip).problem is None
        commit = make()
        for mutant in mutants(commit):
            with pytest.raises(Refused):
                replay.check_next(store, mutant)
        replay.check_next(store, forge.on(commit))


def test_a_long_history_is_read_in_bulk_and_still_rehashed(forge, monkeypatch):
    ships = [forge.on(forge.ship({"app.py": f"fix {n}\n"}, finding=f"F{n}")) for n in range(FEW_COMMITS + 2)]
    singly, stream = [], Objects._stream
    monkeypatch.setattr(Objects, "_stream", lambda *words: singly.append(words[1]) or stream(*words))
    blob = forge.store.write("blob", b"fix 5\n")
    assert outcome(forge.verdict(ships[-1])) == ("passed",)
    assert blob not in singly
    forge.store.file(blob).write_bytes(zlib.compress(b"blob 4\0md5\n"))
    (problem,) = forge.verdict(ships[-1]).problems
    assert (problem.code, problem.commit) == ("corrupt-object", ships[5])


def test_a_pinned_verdict_loads_no_parsing_library(forge):
    words = [sys.executable, "-X", "importtime", "-m", "shiproom", "judge", forge.bare, "--trust", forge.pin]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0 and not re.search("typer|pydantic", done.stderr)


@pytest.mark.parametrize("option", ["--expect-head", "--finding"])
def test_an_empty_option_switches_no_check_off(tmp_path, option):
    code, words = command("judge", tmp_path, "--trust", "0" * 64, option, "")
    assert code == 2 and "is empty" in words
