"""Crypto mode through a real hook: ordinary work passes, and a change of the cryptography needs a ship."""

from dataclasses import replace

import pytest

from shiproom.githooks.checkpoint import scan_cache
from shiproom.githooks.judge import judge
from shiproom.githooks.verdict import summary
from shiproom.verify.records import RISK_FILE, PolicyChange
from tests.support.forgery import MAIN, Forge

MD5 = "import hashlib\nhashlib.md5(b'')\n"
SHA256 = MD5.replace("md5", "sha256")


@pytest.fixture
def crypto(tmp_path):
    return Forge(tmp_path, mode="crypto")


def rescanned(forge, commit):
    verdict = forge.verdict(commit, rescan=True)
    return verdict.status, [(problem.code, problem.commit) for problem in verdict.problems]


def test_ordinary_work_flows_around_ships(crypto):
    crypto.on(crypto.plain({"feature.py": SHA256, ".gitlab-ci.yml": "test: {}\n"}))
    crypto.on(crypto.ship({"etag.py": MD5}))
    # The branch's own commits are not scanned: only what reaches the protected branch is.
    side = crypto.plain({"b.py": "x = 1\n"}, (crypto.plain({"b.py": MD5}),))
    crypto.land(crypto.plain({"b.py": "x = 1\n"}, (crypto.tip, side)))
    history = crypto.passes(crypto.plain({"etag.py": None, "web/etag.py": f"# Moved.\n{MD5}"}))
    assert (history.unsigned, len(history.ships)) == (3, 1)
    assert judge(crypto.bare, crypto.pin, rescan=True).status == "passed"


def test_41_an_unsigned_change_of_the_cryptography(crypto):
    crypto.on(crypto.plain({"notes": "before\n"}))
    bad = crypto.on(crypto.plain({"lib/etag.py": MD5}))
    tip = crypto.plain({"notes": "after\n"})
    said = crypto.refuses("unsigned-crypto", f"{tip}:{MAIN}")
    assert all(words in said for words in (bad, "lib/etag.py:2: adds MD5", "@migrator submit BRANCH"))
    assert crypto.verdict(tip).status == "passed"
    assert rescanned(crypto, tip) == ("failed", [("unsigned-crypto", bad)])
    assert "\n  lib/etag.py:2: adds MD5" in summary(crypto.verdict(tip, rescan=True))


def test_41_undoing_a_fix_or_hiding_between_ships(crypto):
    crypto.on(crypto.ship({"etag.py": MD5}))
    fixed = crypto.land(crypto.ship({"etag.py": SHA256}, "F2"))
    undone = crypto.on(crypto.plain({"etag.py": MD5}))
    # The ends of this push are equal, but the ship in it did not order the MD5.
    tip = crypto.on(crypto.ship({"etag.py": SHA256}, "F3"))
    assert crypto.tree(tip) == crypto.tree(fixed)
    assert undone in crypto.refuses("unsigned-crypto", f"{tip}:{MAIN}")
    assert rescanned(crypto, tip) == ("failed", [("unsigned-crypto", undone)])


def test_41_the_policy_chooses_the_profile(crypto):
    crypto.on(crypto.policy_change(replace(crypto.policy, scan="cnsa2")))
    crypto.refuses("unsigned-crypto", f"{crypto.plain({'a.py': SHA256})}:{MAIN}")


def test_41_under_a_scoped_policy_that_asks_for_no_scan(scoped):
    bad = scoped.plain({"new.py": MD5})
    scoped.refuses("unsigned-crypto", f"{bad}:{MAIN}")
    verdict = scoped.verdict(bad, rescan=True)
    assert verdict.status == "passed" and "new.py:2: adds MD5" in summary(verdict)


def test_35_crypto_mode_guards_the_risk_file_and_its_patterns(crypto):
    for path in (RISK_FILE, ".github/ci.yml"):
        crypto.rejects("protected-path", crypto.plain({path: "edited\n"}))


def test_42_a_push_that_cannot_be_scanned(crypto):
    crypto.land(crypto.ship())
    commit = crypto.plain({"notes": "x\n"})
    blob = crypto.store.write("blob", b"rsa\n")
    for repository in (crypto.bare, crypto.work):
        file = repository / "objects" / blob[:2] / blob[2:]
        file.write_bytes(crypto.store.file(crypto.store.write("blob", b"dsa\n")).read_bytes())
    assert "lib/vault.py" in crypto.refuses("cannot-scan", f"{commit}:{MAIN}")
    assert crypto.verdict(commit, rescan=True).status != "passed"


def test_42_code_that_the_scanner_cannot_read(crypto):
    commit = crypto.plain({"new.py": (b"100644", MD5.encode("utf-16"))})
    assert "new.py: cannot be scanned" in crypto.refuses("unsigned-crypto", f"{commit}:{MAIN}")


def test_a_damaged_cache_lets_nothing_through(crypto):
    bad = crypto.plain({"new.py": MD5})
    crypto.refuses("unsigned-crypto", f"{bad}:{MAIN}")
    files = list(scan_cache(crypto.bare).iterdir())
    assert any(b'"broken"' in file.read_bytes() for file in files)
    for file in files:
        file.write_bytes(file.read_bytes().replace(b'"broken"', b'"ok"'))
    crypto.refuses("unsigned-crypto", f"{bad}:{MAIN}")


def test_43_a_policy_that_two_verifiers_could_read_differently(scoped):
    def change(policy, old=b"", new=b""):
        record = PolicyChange(scoped.link(), 2, scoped.policy_digest, "scan", policy)
        return scoped.signed(record, keys=["root"], edit=lambda payload: payload.replace(old, new))

    scanning = replace(scoped.policy, scan="nist")
    scoped.rejects("malformed-record", change(scanning, b"policy:v2", b"policy:v1"))
    scoped.rejects("malformed-record", change(scoped.policy, b"policy:v1", b"policy:v2"))
    scoped.rejects("malformed-record", change(scoped.policy, b'"mode":', b'"scan":null,"mode":'))
    scoped.rejects("bad-policy", change(replace(scoped.policy, mode="crypto")))
    assert scoped.passes(change(scanning)).policy == scanning
