"""Where a change is not mechanical, `rules` makes none and says why."""

from typing import get_args

import pytest

from shiproom import scanner
from shiproom.roles.migrator.recipes import plan_for, propose
from shiproom.scanner.model import Purpose
from tests.support.fixes import NOTHING_ELSE_DEPENDS, proposal_for, write_files


def function(*lines, name="f"):
    return f"import hashlib, hmac\n\ndef {name}(x, y):\n" + "".join(f"    {line}\n" for line in lines)


KEY = function("return hashlib.md5(x).hexdigest()", name="key")
NODE = "const crypto = require('crypto');\n"
GO = 'package p\n\nimport "crypto/md5"\n\n'
CASES = {
    "WebSocket": function("return hashlib.sha1(x + b'258EAFA5-E914-47DA-95CA-C5AB0DC85B11').digest()"),
    "Git's object id": function("return hashlib.sha1(b'blob %d\\0' % len(x) + x).hexdigest()"),
    "Content-MD5": function("y['Content-MD5'] = hashlib.md5(x).digest()"),
    "one-time password": function("return hmac.new(x, y, 'sha1').digest()", name="totp"),
    "Gravatar": function("return 'https://gravatar.com/avatar/' + hashlib.md5(x).hexdigest()"),
    "file_md5 at a.py:3 is named for MD5": function("return hashlib.md5(x)", name="file_md5"),
    "a.py:4 makes the digest part of a name, an": function("return 'sha1=' + hashlib.sha1(x).hexdigest()"),
    "a.py:5 calls rjust": function("d = hashlib.md5(x).hexdigest()", "return d.rjust(32)"),
    "a.py:5 cuts": function("d = hashlib.sha1(x).hexdigest().upper()", "return y('/range/' + d[:5])"),
    "a.py:4 makes the digest part of a name": function("return f'{y}/{hashlib.md5(x).hexdigest()}.png'"),
    "a.py:5 makes the digest part of": function("d = hashlib.md5(x).hexdigest()", "return 'Token: ' + d"),
    "a.py:4 makes the digest a key in y": function("y[hashlib.md5(x).hexdigest()] = 1"),
    "a.py:6 makes the digest a key in seen": function("seen = {}", "save(seen)", "seen[hashlib.md5(x)] = 1"),
    "a.py:5 gives d a value": function("d = hashlib.md5(x)", "d = y", "return d == hashlib.md5(y)"),
    "a.py:5 returns a value": function("if y:", "    return y", "return hashlib.md5(x).digest()"),
    "also holds what a caller gave": function(
        "if x:", "    y = hashlib.md5(x)", "return y == hashlib.md5(x)"
    ),
    "A.java:3 keeps the digest in last": {
        "A.java": "import java.security.MessageDigest;\nclass A { byte[] last; void f() throws Exception {\n"
        'last = MessageDigest.getInstance("MD5").digest(); } }'
    },
    "b.py:1 hands on key": {"a.py": KEY, "b.py": "from a import key as name_of\n"},
    "b.py:2 hands on key": {"a.py": KEY, "b.py": "import a\nsorted([], key=a.key)\n"},
    "b.js:1 takes the digest": {
        "a.js": NODE + "module.exports = (x) => crypto.createHash('md5').update(x).digest('hex')",
        "b.js": "const slug = require('./a');\nsave(slug(1));",
    },
    "a.js:3 cuts": {
        "a.js": NODE
        + "function id(x) { const b = crypto.createHash('md5').update(x).digest();\nb[6] |= 48; }"
    },
    "a.go:6 puts the digest into a larger value": {
        "a.go": GO
        + "func F(x []byte) Meta { s := md5.Sum(x)\nreturn Meta{Name: hex.EncodeToString(s[:])} }\n"
    },
    "a.go:5 takes the digest apart": {
        "a.go": GO + "func F(x []byte) { for _, b := range md5.Sum(x) { add(b) } }\n"
    },
    "a.py:4 checks a digest": function("return hashlib.md5(x).hexdigest() == y"),
    "a.py:6 checks a digest": function(
        "h = hmac.new(x, x, 'sha1')", "t = h.digest()", "hmac.compare_digest(y, t)"
    ),
    "a.py:5 keeps the digest in self.h": (
        "import hashlib\n\nclass A:\n    def __init__(self, x):\n        self.h = hashlib.md5(x)\n\n"
        "    def ok(self, y):\n        return self.h.digest() != y\n"
    ),
    "a.py:5 checks a digest": function("a, b = 1, hashlib.md5(x).digest()", "return b in y"),
    "a.py:4 also names MD5": function("return 'Checksum: ' + hashlib.md5(x).hexdigest() + ' (MD5)'"),
    "handles a password": function("password = x", "return hashlib.sha1(password).hexdigest()"),
    "hands the digest to AES.new": function("return AES.new(hashlib.md5(x).digest(), y)"),
    "hands the digest to uuid.UUID": function("return uuid.UUID(bytes=hashlib.md5(x).digest())"),
    "suggests that MD5 is required": function("# The carrier requires MD5.", "return hashlib.md5(x)"),
    "uses it for something else": function("return KIND, hashlib.new(KIND, x)") + "KIND = 'md5'\n",
    "offers MD5 to other code": function("return Ring(hashlib.md5)"),
    "other code may use it": function("return make(x), Ring(make)") + "make = hashlib.md5\n",
    "already taken": "from hashlib import md5\nsha256 = 1\nd = md5()\n",
    "does not parse": KEY + "def broken(:\n",
    "derives other keys": function("return hashlib.pbkdf2_hmac('sha1', x, y, 1000)"),
    "b.py:4 checks a digest": {
        "a.py": KEY,
        "b.py": "from a import key\n\ndef ok(row):\n    return key(row.x, 0) == row.sum\n",
    },
    "b.py:2 puts the digest": {"a.py": KEY, "b.py": "import a\nrow = {'md5': a.key(b'', 0)}\n"},
    "a.js:2 checks a digest": {
        "a.js": NODE + "exports.f = (x, y) => crypto.createHash('md5').update(x).digest('hex') === y"
    },
    "a.js:2 puts the digest": {
        "a.js": NODE + "function f() { const md5 = crypto.createHash('md5'); return { md5 } }"
    },
    "md5.js is named for MD5": {
        "md5.js": NODE + "module.exports = (x) => crypto.createHash('md5').update(x)"
    },
    "a.go:5 has room for 16": {"a.go": GO + "func F(x []byte) [16]byte { return md5.Sum(x) }\n"},
    "b.go assumes": {"a.go": GO + "var D = md5.Sum(nil)\n", "b.go": GO + "var B [md5.Size]byte\n"},
    "A.java:3 checks a digest": {
        "A.java": "import java.security.MessageDigest;\n"
        "class A { boolean f(byte[] x, byte[] y) throws Exception {\n"
        'return MessageDigest.isEqual(y, MessageDigest.getInstance("MD5").digest(x)); } }'
    },
    "only in some cases": "import ssl\nif old:\n    c.maximum_version = ssl.TLSVersion.TLSv1_2\n",
    "go.mod:3 pins Go to 1.21": {
        "a.go": 'package p\n\nimport "crypto/tls"\n\nvar C = tls.Config{MaxVersion: tls.VersionTLS12}\n',
        "go.mod": "module p\n\ngo 1.21\n",
    },
}


@pytest.mark.parametrize(("reason", "files"), CASES.items(), ids=CASES)
def test_it_declines(reason, files, tmp_path):
    files = files if isinstance(files, dict) else {"a.py": files}
    proposal = proposal_for(tmp_path, files, answers=NOTHING_ELSE_DEPENDS)
    assert proposal.declined.startswith("This needs a model or a person: ")
    assert reason in proposal.declined
    assert not proposal.edits
    assert proposal.plan
    assert proposal.questions


def test_a_finding_from_another_commit_is_never_applied(tmp_path):
    write_files(tmp_path, {"a.py": KEY})
    (finding,) = scanner.scan(tmp_path).findings
    moved = {"a.py": b"# A new first line.\n" + KEY.encode()}
    assert "does not read as it did" in propose(finding, moved.get, moved).declined
    assert "not in this commit" in propose(finding, moved.get, ()).declined


def test_a_stricter_profile_gets_no_recipe(tmp_path):
    assert "cnsa2" in proposal_for(tmp_path, {"a.py": KEY}, profile="cnsa2").declined


def test_every_purpose_has_its_own_questions():
    purposes = get_args(Purpose)
    assert len({plan_for(purpose).questions for purpose in purposes}) == len(purposes)
