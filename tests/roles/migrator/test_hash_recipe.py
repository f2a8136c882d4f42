"""Changes that the hash recipe makes. «old|new» marks each; every other byte must stay."""

import sys

import pytest

from tests.support.fixes import NOTHING_ELSE_DEPENDS, answers, both_sides, fixed, proposal_for, run, runtime
from tests.support.programs import require

PYTHON = {
    "attribute": "import hashlib\n\ndef f(x):\n    return hashlib.«md5|sha256»(x).hexdigest()  # md5\n",
    "module alias": "import hashlib as h\nd = h.«sha1|sha256»(b'')\n",
    "by name": (
        "import hashlib\na = hashlib.new('«MD5|SHA256»', b'')\nb = hashlib.new(name=\"«md5|sha256»\")\n"
    ),
    "from import": (
        "from hashlib import «md5|sha256»\nd = «md5|sha256»(b'') .digest() == «md5|sha256»().digest()\n"
    ),
    "aliased import": "from hashlib import «sha1 as make|sha256»\nd = «make|sha256»(b'')\n",
    "already imported": "from hashlib import «md5, |»sha256\nd, e = «md5|sha256»(b''), sha256(b'')\n",
    "import on its own line": (
        "from hashlib import sha256\n«from hashlib import md5  # fast\n|»d = «md5|sha256»()\n"
    ),
    "import still needed": (
        "from hashlib import md5«|, sha256»\n\ndef tag(x):\n    return md5(x, usedforsecurity=False)\n\n"
        "def f(x):\n    return «md5|sha256»(x)\n"
    ),
    "local import": "def f(x):\n    from hashlib import «sha1|sha256»\n    return «sha1|sha256»(x)\n",
    "hmac reference": (
        "import hashlib, hmac\nt = hmac.new(b'k', b'm', digestmod=hashlib.«sha1|sha256»).digest()\n"
    ),
    "hmac by name": "import hmac\nt = hmac.digest(b'k', b'm', '«md5|sha256»')\n",
    "cryptography": (
        "from cryptography.hazmat.primitives import hashes\nh = hashes.Hash(hashes.«SHA1|SHA256»())\n"
    ),
    "cryptography hmac": (
        "from cryptography.hazmat.primitives.hashes import «MD5|SHA256»\n"
        "from cryptography.hazmat.primitives.hmac import HMAC\nh = HMAC(b'k', «MD5|SHA256»())\n"
    ),
    "pycryptodome": "from Crypto.Hash import «SHA|SHA256»\nd = «SHA|SHA256».new(b'').digest()\n",
    "pycryptodome hmac": (
        "from Cryptodome.Hash import HMAC, «MD5|SHA256»\nt = HMAC.new(b'k', digestmod=«MD5|SHA256»)\n"
    ),
    "pycryptodome module": "import Crypto.Hash.«MD5|SHA256»\nd = Crypto.Hash.«MD5|SHA256».new(b'')\n",
    "constant": "import hashlib\nALGO = '«sha1|sha256»'\n\ndef f(x):\n    return hashlib.new(ALGO, x)\n",
    "bound function": "import hashlib\nmake = hashlib.«md5|sha256»\n\ndef f(x):\n    return make(x)\n",
    "local named for it": (
        "import hashlib\n\ndef f(x):\n    «md5|sha256» = hashlib.«md5|sha256»()\n"
        "    «md5|sha256».update(x)\n    return «md5|sha256».hexdigest()\n"
    ),
    "two fresh digests": (
        "import hashlib\n\ndef same(a, b):\n"
        "    return hashlib.«md5|sha256»(a).digest() == hashlib.«md5|sha256»(b).digest()\n"
    ),
    "windows file": ("\ufeff# café\r\nimport hashlib\r\n\r\ndef f(x):\r\n\treturn hashlib.«md5|sha256»('é')"),
}
SCRIPTS = {
    "a.js": (
        "const crypto = require('crypto')\nexports.f = (x) => crypto.createHash('«md5|sha256»').update(x)\n"
    ),
    "a.mjs": (
        'import { createHmac } from "node:crypto";\nexport const f = (k) => createHmac(`«sha1|sha256»`, k);\n'
    ),
    "a.ts": (
        'import * as crypto from "crypto";\nconst «MD5|SHA256» = "«md5|sha256»";\n'
        "export function f(x: string): string {\n  const «md5|sha256» = crypto.createHash(«MD5|SHA256»);\n"
        '  return «md5|sha256».update(x).digest("hex");\n}\n'
    ),
    "web.js": "export const f = (x) => crypto.subtle.digest('«SHA-1|SHA-256»', x);\n",
    "named.js": "export const f = (x) => crypto.subtle.digest({ name: '«SHA-1|SHA-256»' }, x);\n",
    "one.go": 'package p\n\nimport "crypto/«md5|sha256»"\n\nvar d = «md5.Sum|sha256.Sum256»(nil)\n',
    "both.go": (
        'package p\n\nimport (\n«\tweak "crypto/sha1"\n|»\t"crypto/sha256"\n)\n\n'
        "var a, b = «weak|sha256».New(), sha256.New()\n"
    ),
    "kept.go": (
        'package p\n\nimport (\n\t"crypto/md5"\n«|\t"crypto/sha256"\n»)\n\n'
        "func A() any {\n\treturn «md5|sha256».New()\n}\n\n"
        "func B() any {\n\treturn md5.New() // shiproom: not-security\n}\n"
    ),
    "Caught.java": (
        "import java.security.*;\nclass Caught { Object f() {\n"
        'try { return MessageDigest.getInstance("«MD5|SHA-256»"); }\n'
        'catch (NoSuchAlgorithmException e) { throw new Error("no «MD5|SHA-256» here", e); } } }\n'
    ),
    "Codec.java": (
        "import org.apache.commons.codec.digest.DigestUtils;\n"
        "class Codec { String f(String x) { return DigestUtils.«md5Hex|sha256Hex»(x); } }\n"
    ),
}
CASES = [*(pytest.param("a.py", code, id=name) for name, code in PYTHON.items())]
CASES += [pytest.param(path, code, id=path) for path, code in SCRIPTS.items()]

GO = """package main

import (
«	"crypto/md5"
|»	"crypto/rand"
«|	"crypto/sha256"
»	"fmt"
)

func sum(data []byte) [«md5|sha256».Size]byte {
	return «md5.Sum|sha256.Sum256»(data)
}

func stream(data []byte) []byte {
	«md5|sha256» := «md5|sha256».New()
	if _, err := «md5|sha256».Write(data); err != nil {
		panic(rand.Text())
	}
	return «md5|sha256».Sum(nil)
}

func main() {
	fmt.Printf("%x %x", sum([]byte("abc")), stream([]byte("abc")))
}
"""
JAVA_HASH = """import java.security.MessageDigest;
public class Main {
    public static void main(String[] words) throws Exception {
        MessageDigest «sha1|sha256» = MessageDigest.getInstance("«SHA1|SHA-256»");
        System.out.println(new java.math.BigInteger(1, «sha1|sha256».digest("abc".getBytes())).toString(16));
    }
}
"""
JAVA_MAC = """import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
public class Main {
    private static final String «HMAC_SHA1|HMAC_SHA256» = "«HmacSHA1|HmacSHA256»";
    public static void main(String[] words) throws Exception {
        Mac mac = Mac.getInstance(«HMAC_SHA1|HMAC_SHA256»);
        mac.init(new SecretKeySpec("Jefe".getBytes(), «HMAC_SHA1|HMAC_SHA256»));
        byte[] tag = mac.doFinal("what do ya want for nothing?".getBytes());
        System.out.println(new java.math.BigInteger(1, tag).toString(16));
    }
}
"""
PROGRAMS = {
    "python": (
        "a.py",
        "from hashlib import «md5|sha256»\nprint(«md5|sha256»(b'abc').hexdigest())\n",
        "ba7816bf",
    ),
    "node": (
        "a.js",
        "console.log(require('crypto').createHash('«md5|sha256»').update('abc').digest('hex'))",
        "ba7816bf",
    ),
    "go": ("main.go", GO, "f20015ad ba7816bf"),
    "java hash": ("Main.java", JAVA_HASH, "ba7816bf"),
    "java mac": ("Main.java", JAVA_MAC, "5bdcc146"),
}
COMMANDS = {
    "py": lambda: [sys.executable],
    "js": lambda: [runtime("node")],
    "go": lambda: [runtime("go"), "run", "-trimpath"],
    "java": lambda: [require("java", "sudo apt-get install default-jdk-headless")],
}


@pytest.mark.parametrize(("path", "marked"), CASES)
def test_only_the_hash_changes(path, marked, tmp_path):
    before, after = both_sides(marked)
    assert fixed(tmp_path, {path: before}) == {path: after}


@pytest.mark.parametrize(("path", "marked", "output"), PROGRAMS.values(), ids=PROGRAMS)
def test_the_changed_program_computes_sha256(path, marked, output, tmp_path):
    before, after = both_sides(marked)
    assert fixed(tmp_path, {path: before}) == {path: after}
    assert output in run(*COMMANDS[path.partition(".")[2]](), path, cwd=tmp_path)


def test_a_constant_in_another_file_changes_there(tmp_path):
    files = {
        "use.py": "import hashlib\nfrom settings import KIND\n\ndef f(x):\n    return hashlib.new(KIND, x)\n",
        "settings.py": "KIND = 'md5'\n",
    }
    assert fixed(tmp_path, files) == {"settings.py": "KIND = 'sha256'\n"}


def test_an_import_that_another_module_borrows_stays(tmp_path):
    before, after = both_sides("from hashlib import md5«|, sha256»\nd = «md5|sha256»()\n")
    files = {"compat.py": before, "other.py": "from compat import md5\n"}
    proposal = proposal_for(tmp_path, files, answers=NOTHING_ELSE_DEPENDS)
    assert proposal.edits == {"compat.py": after.encode()}


def test_bytes_that_are_not_utf8_survive(tmp_path):
    code = b"# coding: latin-1\n# caf\xe9\nimport hashlib\nlog.info(hashlib.%b(b''))\n"
    assert proposal_for(tmp_path, {"a.py": code % b"md5"}).edits == {"a.py": code % b"sha256"}


def test_the_plan_and_questions_name_what_is_left(tmp_path):
    code = 'import hashlib\n\ndef key(x):\n    """An md5 of x."""\n    return hashlib.md5(x).hexdigest()\n'
    files = {
        "a.py": code,
        "b.js": "require('crypto').createHash('md5')",
        "tests/test_a.py": f"assert key(b'') == '{'d4' * 16}'",
    }
    proposal = proposal_for(tmp_path, files)
    assert proposal.summary == "Replace MD5 with SHA-256 in a.py"
    assert "at line 5" in proposal.plan
    assert "MD5 is named at a.py:4" in proposal.plan
    assert "also appears in b.js" in proposal.plan
    assert "expected in tests/test_a.py" in proposal.plan
    assert len(proposal.questions) == 4


SAFE_USES = {
    "log.py": "import hashlib\ndef f(x):\n    log.info('got %s', hashlib.«md5|sha256»(x).hexdigest())\n",
    "text.py": (
        "import hashlib\ndef mark(x):\n    return hashlib.«md5|sha256»(x).hexdigest()\n"
        "def slip(x):\n    return f'Total: 1\\nFingerprint: {mark(x)}'\n"
    ),
    "seen.py": (
        "import hashlib\ndef unique(items):\n    seen = set()\n    for item in items:\n"
        "        d = hashlib.«md5|sha256»(item).digest()\n        if d not in seen:\n"
        "            seen.add(d)\n            yield item\n"
    ),
    "memo.js": (
        "const crypto = require('crypto'), memo = new Map();\nfunction render(x) {\n"
        "  const key = crypto.createHash('«sha1|sha256»').update(x).digest('hex');\n"
        "  if (!memo.has(key)) memo.set(key, work(x));\n  return memo.get(key);\n}\n"
    ),
    "closure.js": (
        "const crypto = require('crypto');\nfunction watch(a) {\n  var before;\n"
        "  function load() { before = mark(a); }\n  function changed() { return before !== mark(a); }\n}\n"
        "function mark(x) { return crypto.createHash('«sha1|sha256»').update(x).digest('hex'); }\n"
    ),
    "same.go": (
        'package p\n\nimport "crypto/«md5|sha256»"\n\n'
        "func Same(a, b []byte) bool { return «md5.Sum|sha256.Sum256»(a) == «md5.Sum|sha256.Sum256»(b) }\n"
    ),
}
RETURNED = "import hashlib\n\ndef key(x):\n    return hashlib.md5(x).hexdigest()\n"


@pytest.mark.parametrize(("path", "marked"), SAFE_USES.items(), ids=SAFE_USES)
def test_a_digest_with_only_safe_uses_needs_no_answer(path, marked, tmp_path):
    before, after = both_sides(marked)
    assert fixed(tmp_path, {path: before}, answers={}) == {path: after}


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ({}, "a.py:4 returns the digest from key, which code outside this repository may call"),
        ({"hash": "Yes, in Redis."}, "the old ones would stop matching"),
        ({"hash": "No, but billing keeps a copy."}, "a plain yes or no"),
        ({"hash": "No idea"}, "a plain yes or no"),
        ({"hash": "**No**, nothing does."}, "Replace MD5"),
        ({"hash": "yes", "strength": "no"}, "Mark MD5"),
        ({"hash": "yes", "strength": "yes"}, "the old ones would stop matching"),
    ],
)
def test_answers_decide_a_digest_that_leaves_the_repository(answer, outcome, tmp_path):
    proposal = proposal_for(tmp_path, {"a.py": RETURNED}, answers=answers(**answer))
    assert outcome in (proposal.summary if proposal.edits else proposal.declined)


def test_a_function_that_only_tests_call_needs_an_answer_once_it_is_in_a_package(tmp_path):
    files = {"a.py": RETURNED, "tests/test_a.py": "assert key(b'')\n"}
    assert proposal_for(tmp_path, files).edits
    assert proposal_for(tmp_path, {**files, "pyproject.toml": ""}).awaits_answer


@pytest.mark.parametrize(("name", "waits"), [("key", True), ("_key", False)])
def test_a_package_s_public_function_may_have_other_callers(name, waits, tmp_path):
    code = (RETURNED + "def note(x):\n    log.info(key(x))\n").replace("key", name)
    proposal = proposal_for(tmp_path, {"a.py": code, "pyproject.toml": ""})
    assert (proposal.awaits_answer, bool(proposal.edits)) == (waits, not waits)


def test_a_header_name_elsewhere_in_the_file_is_no_reason_to_decline(tmp_path):
    before, after = both_sides(
        "import hashlib, hmac\nSKIPPED = ['Content-Md5']\n\n"
        "def seal(key, x):\n    return hmac.new(key, x, hashlib.«md5|sha256»).digest()\n"
    )
    assert "a.py:5 returns the digest" in proposal_for(tmp_path, {"a.py": before}).declined
    assert fixed(tmp_path, {"a.py": before}) == {"a.py": after}


@pytest.mark.parametrize(
    ("path", "marked"),
    [
        (
            "a.py",
            "import hashlib\ndef f(x):\n«|  # shiproom: not-security\n»  save(hashlib.md5(x))\n",
        ),
        ("a.js", "«|// shiproom: not-security\r\n»save(require('crypto')\r\n  .createHash('sha1'));\r\n"),
    ],
)
def test_a_hash_on_which_nothing_rests_is_marked(path, marked, tmp_path):
    before, after = both_sides(marked)
    assert "marked `not-security`" in proposal_for(tmp_path, {path: before}).declined
    assert fixed(tmp_path, {path: before}, answers(strength="No")) == {path: after}


@pytest.mark.parametrize("code", [RETURNED.replace("(x)", "(password)"), "import hashlib\nRing(hashlib.md5)"])
def test_a_password_hash_or_one_that_is_handed_on_is_never_marked(code, tmp_path):
    files = {"a.py": code}
    assert not proposal_for(tmp_path, files, answers=answers(hash="no", strength="no")).edits
