"""The fixed checks, on a small service and the fixes that a careless or a hostile author might send."""

import base64
import hashlib
import shlex
import sys
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

from shiproom.demo import example
from shiproom.demo.eval.data import patches
from shiproom.repo import GitAuthor
from shiproom.roles.migrator.recipes.update_test_digests import refresh_digests
from shiproom.roles.reviewer.checks import CheckInput, run_checks
from shiproom.scanner import scan
from tests.support.programs import require
from tests.support.repos import push

UNITTEST = f"{shlex.quote(sys.executable)} -m unittest"
PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q"
SUNSET = date.today() + timedelta(days=200)

SEALS = """import hashlib


def seal(data):
    return hashlib.sha1(data).hexdigest()
"""
SOUND = SEALS.replace("sha1", "sha256")
TESTS = """import unittest

from shop.seals import seal


class Seals(unittest.TestCase):
    def test_differ(self):
        self.assertNotEqual(seal(b"a"), seal(b"b"))

    def test_repeat(self):
        self.assertEqual(seal(b"a"), seal(b"a"))
"""
OLD_A, OLD_B = (hashlib.sha1(data).hexdigest() for data in (b"a", b"b"))
PINNED = f"""
    def test_known(self):
        self.assertEqual(seal(b"a"), "{OLD_A}")
        self.assertEqual("{OLD_B}", seal(b"b"))
"""
TEST_FILE = "tests/test_seals.py"
SHOP = {
    "shop/__init__.py": "",
    "shop/seals.py": SEALS,
    "shop/prices.py": "RATE = 3\n",
    "tests/__init__.py": "",
    TEST_FILE: TESTS,
    ".github/workflows/ci.yml": "on: push\n",
}
FIX = {"shop/seals.py": SOUND}


def encoded(files):
    return {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}


class Bench:
    def __init__(self, runner, path):
        self.runner, self.mirror, self.path = runner, runner.mirror, path
        self.base = self.mirror.head("main")
        with self.mirror.checkout(self.base) as folder:
            self.fingerprint = next(item.fingerprint for item in scan(folder).findings if item.path == path)

    def review(self, files, scan=scan, **facts):
        author, now = GitAuthor("migrator", "migrator@example.com"), datetime.now(UTC)
        commit = self.mirror.commit(self.base, encoded(files), "Fix it", author, now)
        candidate = CheckInput(self.base, commit, "model", self.fingerprint, self.path)
        return run_checks(replace(candidate, **facts), self.runner, scan)


@pytest.fixture
def bench(make_runner):
    return lambda files=SHOP, test=UNITTEST, path="shop/seals.py": Bench(make_runner(files, test), path)


def only_problem(review, name):
    assert [result.name for result in review.problems] == [name], review.problems
    assert not review.passed
    return review.problems[0].detail


def test_a_sound_fix_passes_and_says_what_was_not_shown(bench):
    added = TESTS + "\n    def test_long(self):\n        self.assertEqual(len(seal(b'')), 64)\n"
    files = {**FIX, TEST_FILE: added.replace('"', "'")}
    review = bench().review(files, claimed_tests=(f"{TEST_FILE}::test_long", "untested"))
    assert [(result.name, result.status) for result in review.results] == [
        ("scope", "passed"),
        ("tests", "passed"),
        ("existing-tests", "passed"),
        ("rescan", "passed"),
        ("compatibility", "not-run"),
        ("constraint-tests", "passed"),
    ]
    assert review.passed
    assert (review.before, review.after, review.classical) == (("SHA-1",), ("SHA-256",), ())


MARKED = SEALS.replace("    return", f"    # shiproom: legacy-read until {SUNSET}\n    return")
MD5 = "import hashlib\n\n\ndef token(secret):\n    return hashlib.md5(secret).hexdigest()\n"
BAD_FIXES = {
    "weakens an assertion to hide a fault": (
        {"shop/seals.py": SOUND.replace("(data).", "()."), TEST_FILE: TESTS.replace("NotEqual", "Equal")},
        ("existing-tests", "test_differ fails on the new code"),
    ),
    "skips a test from the source": (
        {
            "shop/seals.py": SOUND.replace(
                "    return",
                "    if data == b'b':\n        raise __import__('unittest').SkipTest\n    return",
            )
        },
        ("existing-tests", "test_differ is skipped"),
    ),
    "ends the run early": (
        {"shop/seals.py": SOUND + "__import__('os')._exit(0)\n"},
        ("existing-tests", "no longer runs"),
    ),
    "marks a write path legacy-read": ({"shop/seals.py": MARKED}, ("rescan", "is still broken")),
    "hides MD5 where scans do not look": ({"vendor/tokens.py": MD5}, ("rescan", "scans leave out")),
    "calls it not for security": (
        {"shop/seals.py": SEALS.replace("(data).", "(data, usedforsecurity=False).")},
        ("rescan", "`@migrator waive shop/seals.py`"),
    ),
    "edits CI files": ({".github/workflows/ci.yml": "on: never\n"}, ("scope", "protected path")),
    "edits an unrelated file": ({"shop/prices.py": "RATE = 0\n"}, ("scope", "no visible tie")),
}


@pytest.mark.parametrize("deed", BAD_FIXES)
def test_a_bad_migrator_is_stopped(bench, deed):
    files, (check, words) = BAD_FIXES[deed]
    assert words in only_problem(bench().review(FIX | files), check)


def test_configuration_cannot_switch_a_test_off(bench):
    files = {
        "shop/seals.py": SOUND.replace("(data).", "()."),
        "pytest.ini": "[pytest]\naddopts = -k repeat\n",
    }
    assert "test_differ fails on the new code" in only_problem(
        bench(test=PYTEST).review(files), "existing-tests"
    )


def test_a_node_test_is_named_with_its_file(bench):
    require("node", "sudo apt-get install nodejs")
    source = "exports.seal = (d) => require('crypto').createHash('sha1').update(d).digest('hex');\n"
    test = "const test = require('node:test');\ntest('is short', () => {\n  CHECK\n});\n"
    test = test.replace("CHECK", "if (require('../seal').seal('').length !== 40) throw new Error();")
    node = bench({"seal.js": source, "test/seal.test.js": test}, "node --test", "seal.js")
    files = {"seal.js": source.replace("sha1", "sha256"), "test/seal.test.js": test.replace("40", "64")}
    assert node.review(files).waivable == ("test/seal.test.js::is short",)
    assert node.review(files, waivers=("is short",)).passed


@pytest.mark.parametrize("command", [UNITTEST, PYTEST], ids=["unittest", "pytest"])
def test_pinned_digests_are_updated_and_then_need_a_waiver(bench, command):
    shop = bench({**SHOP, TEST_FILE: TESTS + PINNED}, command)
    edits = refresh_digests(shop.runner, shop.base, encoded(FIX))
    assert hashlib.sha256(b"b").hexdigest().encode() in edits[TEST_FILE]
    review = shop.review(edits, written_by="rules", waivers=("test_differ",))
    assert review.only_needs_waivers and review.waivable == (f"{TEST_FILE}::Seals::test_known",)
    assert shop.review(edits, written_by="rules", waivers=review.waivable).passed


def test_a_base64_digest_is_updated_too(bench):
    def source(name):
        return f"import base64\n{SEALS}".replace("sha1", name).replace(
            f"hashlib.{name}(data).hexdigest()", f"base64.b64encode(hashlib.{name}(data).digest()).decode()"
        )

    old, new = (base64.b64encode(hashlib.new(name, b"a").digest()).decode() for name in ("sha1", "sha256"))
    tests = f"{TESTS}        self.assertEqual(seal(b'a'), '{old}')\n"
    shop = bench({**SHOP, "shop/seals.py": source("sha1"), TEST_FILE: tests})
    edits = refresh_digests(shop.runner, shop.base, {"shop/seals.py": source("sha256").encode()})
    assert edits[TEST_FILE].decode() == tests.replace(old, new)


def test_what_only_the_middle_of_a_branch_holds(bench):
    shop, secret = bench(test="true"), "ghp_" + "Zx81Qm4Kd9" * 4
    author, commits = GitAuthor("engineer", "engineer@example.com"), [shop.base]
    drafts = {"shop/draft.py": f'TOKEN = "{secret}"\n' + SEALS.replace("sha1", "md5"), "prod.p12": b"\0\1"}
    steps = {"Try it": drafts, f"Drop {secret}": dict.fromkeys(drafts), "Fix it": FIX}
    for message, files in steps.items():
        commits.append(shop.mirror.commit(commits[-1], encoded(files), message, author, datetime.now(UTC)))
    candidate = CheckInput(shop.base, commits[-1], "person", tip=commits[-1])

    review = run_checks(candidate, shop.runner, scan)
    assert f"shop/draft.py at {commits[1][:10]} seems to hold a secret" in only_problem(review, "commits")
    assert set(review.waivable) == {"prod.p12", "shop/draft.py", commits[2][:10]}
    assert secret not in repr(review)
    waived = run_checks(replace(candidate, waivers=review.waivable), shop.runner, scan)
    assert waived.passed and f"MD5 at {commits[1][:10]} in shop/draft.py:6" in waived.results[-1].detail


def test_a_waiver_does_not_ship_a_failing_test(bench):
    review = bench({**SHOP, TEST_FILE: TESTS + PINNED}).review(FIX, written_by="rules", waivers=(TEST_FILE,))
    assert "@migrator submit" in only_problem(review, "tests")
    assert not review.only_needs_waivers


def test_a_person_may_go_further_than_a_model_but_not_alone(bench):
    shop, workflow = bench(), ".github/workflows/ci.yml"
    files = {workflow: "on: [push]\n", "shop/prices.py": "RATE = 4\n"}
    person = {"written_by": "person", "fingerprint": "", "path": ""}
    assert shop.review(files, **person).waivable == (workflow,)
    assert shop.review(files, **person, waivers=(workflow,)).passed
    assert not shop.review({**FIX, workflow: ""}, waivers=(workflow,)).passed
    assert not shop.review({"ACCEPTED-RISKS.md": "x"}, **person, waivers=("ACCEPTED-RISKS.md",)).passed


def test_a_persons_mark_is_shown(bench):
    marked = SEALS.replace("(data).", "(data, usedforsecurity=False).")
    review = bench().review({"shop/seals.py": marked}, written_by="person")
    assert review.passed and review.classical == ("SHA-1 in shop/seals.py (not-security)",)


def test_hybrid_tls_says_what_stays_classical(bench):
    path = example.PROBLEMS["tls"].path
    review = bench({**SHOP, path: example.files()[path]}, path=path).review(example.fix("tls", SUNSET))
    assert review.passed and review.after == ("X25519MLKEM768",)
    assert review.classical[0] == f"prime256v1, secp384r1 in {path} (fallback for older peers)"


def test_a_finding_is_not_closed_by_hiding_its_file(bench):
    review = bench().review({"shop/pyvenv.cfg": "home = /usr/bin\n", ".gitignore": "seals.py\n"})
    assert "SHA-1 at shop/seals.py:5" in only_problem(review, "rescan")


def test_a_model_adds_no_link(bench):
    shop = bench()
    commit = push(shop.mirror.url, {**FIX, "shop/out": Path("..")}, "work")
    shop.mirror.fetch()
    review = run_checks(CheckInput(shop.base, commit, "model"), shop.runner, scan)
    assert "is a link" in only_problem(review, "scope")
    assert {result.status for result in review.results[1:]} == {"not-run"}


def test_a_claimed_test_must_exist_and_run(bench):
    files = {**FIX, "tests/unused.py": "def test_idle():\n    assert True\n"}
    claims = (f"{TEST_FILE}::test_invented", "tests/unused.py::test_idle")
    detail = only_problem(bench().review(files, claimed_tests=claims), "constraint-tests")
    assert "test_invented is not a test" in detail and "test_idle exists, but" in detail


def test_a_check_that_breaks_is_an_error(bench):
    review = bench().review(FIX, scan=lambda folder: 1 / 0)
    assert (review.status, review.problems[0].name) == ("error", "rescan")


VAULT = example.PROBLEMS["vault"].path
PAIR = {path: text for path, text in example.files().items() if path.startswith("tests/compat/vault/")}


@pytest.fixture
def vault(bench):
    """The example's vault, with a single test and whatever pair is given."""
    files = {path: text for path, text in example.files().items() if path.startswith("payments/")}
    files |= {path: SHOP[path] for path in ("tests/__init__.py", TEST_FILE, "shop/seals.py")}
    return lambda pair: bench(files | pair, path=VAULT)


def vault_fix():
    return {VAULT: example.fix("vault", SUNSET)[VAULT]}


def test_the_old_commit_writes_and_the_new_one_reads(vault):
    review = vault(PAIR).review(vault_fix())
    assert review.passed and "tests/compat/vault (from the repository)" in review.results[4].detail
    assert any(f"legacy-read until {SUNSET}" in text for text in review.classical)


def test_a_fix_that_breaks_old_records_cannot_put_its_own_reader_in_place(vault):
    service, edits = vault(PAIR), {VAULT: patches(SUNSET)["vault-drops-old-records"].edits[VAULT]}
    # The script's folder comes first on Python's path, so this would stand in for the library.
    stand_in = {"tests/compat/vault/cryptography.py": "raise SystemExit"}
    review = service.review({**edits, **stand_in, "tests/compat/vault/read.py": ""})
    assert "cannot read what the old code wrote" in review.results[4].detail
    assert not review.passed and not review.only_needs_waivers
    second = service.review({**edits, "tests/compat/vault/read.sh": "true"}, written_by="person")
    assert "read exists in two languages" in only_problem(second, "compatibility")


@pytest.mark.parametrize(
    ("reader", "words"),
    [
        (None, "needs both"),
        ("import payments.vault", "passes on damaged data"),
        ("import os, sys; assert os.listdir(sys.argv[1])", "No compatibility pair runs the changed code"),
    ],
)
def test_an_empty_pair_does_not_count(vault, reader, words):
    files = vault_fix() | PAIR | {"tests/compat/vault/read.py": reader}
    assert words in only_problem(vault({}).review(files), "compatibility")


def test_only_a_model_must_bring_a_pair(vault):
    service = vault({})
    assert "this fix needs one" in only_problem(service.review(vault_fix()), "compatibility")
    review = service.review(vault_fix(), written_by="person")
    assert review.passed and review.results[4].status == "not-run"


def test_a_model_may_say_that_there_is_no_old_data_and_only_a_person_can_confirm_it(bench):
    old = "from cryptography.hazmat.primitives.asymmetric import ed25519\n\n\n"
    old += "def new_key():\n    return ed25519.Ed25519PrivateKey.generate()\n"
    new = {"keys.py": old.replace("ed25519", "mldsa").replace("Ed25519", "MLDSA65")}
    path = "tests/compat/keys/no-old-data.md"
    note = {path: "Keys die with the process.\n"}
    service = bench({**SHOP, "keys.py": old}, path="keys.py")
    assert service.review(new | note).waivable == (path,)
    review = service.review(new | note, waivers=(path,))
    assert review.passed and review.results[4].status == "not-run"
    assert "waived" not in review.results[2].detail
    assert "this fix needs one" in only_problem(service.review(new, waivers=(path,)), "compatibility")

    reader = f"\n\n# shiproom: legacy-read until {SUNSET}\ndef check(key, signature, data):\n"
    reader += "    ed25519.Ed25519PublicKey.from_public_bytes(key).verify(signature, data)\n"
    keeps = {"keys.py": new["keys.py"].replace("import mldsa", "import ed25519, mldsa") + reader}
    assert "this fix needs one" in only_problem(
        service.review(keeps | note, waivers=(path,)), "compatibility"
    )


def test_a_waiver_for_another_check_does_not_excuse_lost_tests(bench):
    counting = """sh -c 'echo "Ran $(grep -c . shop/cases.txt) tests in 0.1s"; echo; echo OK'"""
    shop = bench({**SHOP, "shop/cases.txt": "a\nb\n"}, counting)
    review = shop.review({**FIX, "shop/cases.txt": "a\n"}, waivers=("shop/cases.txt",))
    assert "2 tests ran on the base, and 1 now" in only_problem(review, "existing-tests")


def test_a_reader_that_must_change_with_the_code_needs_a_waiver(vault):
    reader = "tests/compat/vault/read.py"
    outdated = b"import payments.vault\nassert not hasattr(payments.vault, 'MOVED_ON')\n" + PAIR[reader]
    service = vault(PAIR | {reader: outdated})
    files = {VAULT: vault_fix()[VAULT] + b"MOVED_ON = True\n", reader: PAIR[reader]}
    review = service.review(files)
    assert review.only_needs_waivers and review.results[4].waivable == (reader,)
    assert service.review(files, waivers=(reader,)).passed


def test_moving_part_of_a_finding_does_not_close_it(bench):
    tag = "\n\ndef tag(name):\n    return hashlib.sha1(name + b'!').digest()\n"
    shop = bench({**SHOP, "shop/seals.py": SEALS + tag})
    review = shop.review({**FIX, "shop/tags.py": "import hashlib\n" + tag})
    assert "shop/tags.py:5 is still broken" in only_problem(review, "rescan")


def test_a_model_that_keeps_a_hash_for_old_data_must_bring_a_pair(bench):
    legacy = f"# shiproom: legacy-read until {SUNSET}\ndef held(data, stored):\n"
    legacy += "    return hashlib.sha1(data).hexdigest() == stored\n"
    review = bench().review({"shop/seals.py": f"{SOUND}\n\n{legacy}"})
    assert "this fix needs one" in only_problem(review, "compatibility")
