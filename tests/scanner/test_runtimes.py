"""Whether code that keeps the defaults of TLS or SSH offers a hybrid, and which pin decides that."""

import json

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from shiproom.scanner import ScanReport, new_uses, to_cbom
from shiproom.scanner.output.table import to_table
from tests.support.scanning import scanned

GO = 'package main\n\nimport "crypto/tls"\n\nvar config = &tls.Config{MinVersion: tls.VersionTLS13}\n'
GO_SSH = 'package main\n\nimport "golang.org/x/crypto/ssh"\n\nvar config ssh.ClientConfig\n'
NODE = 'const https = require("node:https");\n'
PYTHON = "import os, ssl\n"
JAVA = "import javax.net.ssl.SSLContext;\nclass A {}\n"
BROWSER = 'import axios from "axios";\n'


def module(version, rest=""):
    return f"module example.test/app\n\ngo {version}\n{rest}"


def crypto(version):
    return f"\nrequire (\n\tgolang.org/x/crypto {version}\n)\n"


def npm_lock(version):
    return json.dumps({"packages": {"node_modules/ssh2": {"version": version}}}, indent=2)


def pom(group, name, version, rest=""):
    coordinates = f"<groupId>{group}</groupId>\n<artifactId>{name}</artifactId>\n<version>{version}</version>"
    return f"<project>{rest}\n<dependency>\n{coordinates}\n</dependency></project>"


# The files, the answer, and the place of each finding.
CASES = {
    "an old go line": ({"go.mod": module("1.21"), "a.go": GO, "b/b.go": GO}, "no", "go.mod:3"),
    "a new go line": ({"go.mod": module("1.24.0"), "a.go": GO}, "yes", ""),
    "a new toolchain does not change the defaults": (
        {"go.mod": module("1.23.4", "toolchain go1.25.1\n"), "Dockerfile": "FROM golang:1.26", "a.go": GO},
        "no",
        "go.mod:3",
    ),
    "no go line": ({"go.mod": "module a\n", "a.go": GO}, "no", "go.mod:1"),
    "switched on in go.mod": ({"go.mod": module("1.21", "godebug tlsmlkem=1\n"), "a.go": GO}, "yes", ""),
    "switched on in code": ({"go.mod": module("1.21"), "a.go": "//go:debug tlsmlkem=1\n" + GO}, "yes", ""),
    "a Go library with an example": (
        {"go.mod": module("1.18"), "a.go": GO.replace("main", "a"), "examples/a/main.go": GO},
        "unknown",
        "",
    ),
    "a Go workspace": (
        {"go.work": "go 1.22\n\nuse (\n\t./a\n)\n", "a/go.mod": module("1.21"), "a/a.go": GO},
        "no",
        "go.work:1",
    ),
    "Go without TLS": ({"go.mod": module("1.21"), "a.go": 'package main\n// "crypto/tls"\n'}, "", ""),
    "the code's own groups": (
        {
            "go.mod": module("1.25"),
            "a.go": GO.replace(
                "MinVersion: tls.VersionTLS13", "CurvePreferences: []tls.CurveID{tls.CurveP256}"
            ),
        },
        "no",
        "a.go:5",
    ),
    "the image counts before version files": (
        {
            "Dockerfile": "FROM node:20-slim",
            ".nvmrc": "20",
            "package.json": '{"engines": {"node": "20.x"}}',
            "a.js": NODE,
        },
        "no",
        "Dockerfile:1",
    ),
    "a new image": ({"docker/Dockerfile": "FROM node:22", ".nvmrc": "18", "src/a.js": NODE}, "yes", ""),
    "between two lines that have it": ({".nvmrc": "v23.11.0", "a.js": NODE}, "no", ".nvmrc:1"),
    "an image without a version": (
        {"Dockerfile": "FROM node:lts", ".nvmrc": "18", "a.js": NODE},
        "unknown",
        "",
    ),
    "a developer's image": ({"Dockerfile.dev": "FROM node:18", "a.js": NODE}, "unknown", ""),
    "a lower bound": ({"package.json": '{"engines": {"node": ">=14"}}', "a.js": NODE}, "unknown", ""),
    "one major version": (
        {"package.json": '{"engines": {"node": "20.x"}}', "a.ts": NODE},
        "no",
        "package.json:1",
    ),
    "a caret": ({"package.json": '{"engines": {"node": "^22.1.0"}}', "a.js": NODE}, "yes", ""),
    "a Node library": (
        {"package.json": '{"exports": "./a.js"}', ".nvmrc": "18", "a.js": NODE},
        "unknown",
        "",
    ),
    "code for browsers": (
        {"Dockerfile": "FROM node:18 AS b\nFROM nginx", ".nvmrc": "18", "a.js": BROWSER},
        "",
        "",
    ),
    "the same on a server": ({"Dockerfile": "FROM node:18", "a.js": BROWSER}, "no", "Dockerfile:1"),
    "another service's pin": ({"a/Dockerfile": "FROM node:18", "b/a.js": NODE}, "unknown", ""),
    "Python on Debian 12": (
        {"Dockerfile": "FROM python:3.13-slim-bookworm", "a.py": PYTHON},
        "no",
        "Dockerfile:1",
    ),
    "Python on Debian 13": ({"Dockerfile": "FROM python:3.12-slim", "a.py": PYTHON}, "yes", ""),
    "an image from before Debian 13": (
        {"Dockerfile": "FROM python:3.12.4", "a.py": PYTHON},
        "no",
        "Dockerfile:1",
    ),
    "a system's own Python": (
        {"Dockerfile": "FROM ubuntu:24.04\nRUN apt-get install python3", "a.py": "from requests import get"},
        "no",
        "Dockerfile:1",
    ),
    "images that run no Python": (
        {
            "Dockerfile": "FROM alpine:3.18",
            "compose.yaml": "a:\n  image: postgres:15-bookworm",
            "a.py": PYTHON,
        },
        "unknown",
        "",
    ),
    "Python's version says nothing": ({".python-version": "3.8", "a.py": PYTHON}, "unknown", ""),
    "an old Java": ({"Dockerfile": "FROM eclipse-temurin:21-jre", "A.java": JAVA}, "no", "Dockerfile:1"),
    "a new Java": ({".java-version": "27", "A.java": JAVA}, "yes", ""),
    "a compiler's target": ({"pom.xml": "<release>8</release>", "A.java": JAVA}, "unknown", ""),
    "another TLS provider": (
        {".java-version": "17", "pom.xml": pom("org.bouncycastle", "bctls-jdk18on", "1.81"), "A.java": JAVA},
        "unknown",
        "",
    ),
    "an old x/crypto": ({"go.mod": module("1.24", crypto("v0.37.0")), "a.go": GO_SSH}, "no", "go.mod:6"),
    "a new x/crypto": ({"go.mod": module("1.24", crypto("v0.38.0")), "a.go": GO_SSH}, "yes", ""),
    "x/crypto under any Go": ({"go.mod": module("1.23", crypto("v0.38.0")), "a.go": GO_SSH}, "unknown", ""),
    "an old paramiko": (
        {"requirements.txt": "six\nParamiko==3.5.1\n", "a.py": "import paramiko"},
        "no",
        "requirements.txt:2",
    ),
    "any paramiko": ({"requirements.txt": "paramiko>=2\n", "a.py": "import paramiko"}, "unknown", ""),
    "what paramiko needs": (
        {"requirements.txt": "paramiko==5.1.0\ncryptography==45.0.1\n", "a.py": "import paramiko"},
        "no",
        "requirements.txt:2",
    ),
    "a lock file": (
        {
            "package.json": '{"dependencies": {"ssh2": "^1.0.0"}}',
            "package-lock.json": npm_lock("1.17.0"),
            "a.js": "require('ssh2')",
        },
        "no",
        "package-lock.json:4",
    ),
    "ssh2 on a new Node": (
        {"package-lock.json": npm_lock("2.0.0"), ".nvmrc": "24", "a.js": "require('ssh2')"},
        "yes",
        "",
    ),
    "a version in a property": (
        {
            "pom.xml": pom("com.jcraft", "jsch", "${v}", "<v>0.1.55</v>"),
            "A.java": "import com.jcraft.jsch.JSch;",
        },
        "no",
        "pom.xml:1",
    ),
}


@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"]
)
@pytest.mark.parametrize("case", CASES)
def test_the_pin_that_decides(case, saved, tmp_path):
    files, answer, places = CASES[case]
    report = scanned(tmp_path, {path: saved(text) for path, text in files.items()})
    assert [each.hybrid for each in report.protocols] == answer.split()
    assert [f"{each.path}:{each.line}" for each in report.findings] == places.split()
    assert all(each.priority == "harvest-now" for each in report.findings)


def test_the_use_spans_the_version_and_only_a_real_update_changes_it(tmp_path):
    text = "// é\n" + module("1.21")
    old = scanned(tmp_path, {"go.mod": text, "a.go": GO})
    (use,) = old.findings[0].uses
    assert (use.language, use.api, text.encode()[use.start_byte : use.end_byte]) == ("pin", "Go", b"1.21")
    assert "go.mod:4 pins Go to 1.21, and a hybrid needs 1.24" in to_table(old)
    same = scanned(tmp_path, {"go.mod": module("1.23.1")})
    assert (same.findings[0].fingerprint, new_uses(old, same)) == (old.findings[0].fingerprint, ())
    fixed = scanned(tmp_path, {"go.mod": module("1.24")})
    assert [(use.algorithm, use.status) for use in fixed.uses] == [("X25519MLKEM768", "ok")]
    assert scanned(tmp_path, {}, profile="cnsa2").verdict == "clean"


@pytest.mark.parametrize("spec", ["1.7", "1.6"])
def test_a_tunnel_has_both_protocols_and_its_library_in_the_cbom(tmp_path, spec):
    files = {"go.mod": module("1.24", crypto("v0.31.0")), "tls.go": GO, "ssh.go": GO_SSH}
    report = scanned(tmp_path, {**files, "web/package.json": '{"dependencies": {"@noble/curves": "^2.0.0"}}'})
    assert ScanReport.from_json(json.loads(json.dumps(report.to_json()))) == report
    cbom = to_cbom(report, "tunnel", spec)
    assert JsonStrictValidator(SchemaVersion.from_version(spec)).validate_str(json.dumps(cbom)) is None
    said = {
        each["name"]: {one["name"]: one["value"] for one in each.get("properties", ())}
        for each in cbom["components"]
    }
    assert [said[name]["shiproom:key_exchange"] for name in ("TLS", "SSH")] == ["X25519MLKEM768", "classical"]
    assert [each["purl"] for each in cbom["components"] if each["type"] == "library"] == [
        "pkg:golang/golang.org/x/crypto@v0.31.0",
        "pkg:npm/%40noble/curves",
    ]


@pytest.mark.parametrize(
    ("path", "content", "found"),
    [
        ("yarn.lock", '"@noble/hashes@^1.1", "@noble/hashes@1":\n  version "1.3.2"\n', "@noble/hashes 1.3.2"),
        ("yarn.lock", '"jose@npm:^5":\n  version: 5.9.6\n', "jose 5.9.6"),
        (
            "pnpm-lock.yaml",
            "packages:\n  '@noble/curves@1.9.0':\n    a: b\n  left-pad@1.0.0:\n",
            "@noble/curves 1.9.0",
        ),
        ("uv.lock", '[[package]]\nname = "cryptography"\nversion = "48.0.1"\n', "cryptography 48.0.1"),
        ("Pipfile.lock", '{"default": {"pyjwt": {"hashes": ["a"], "version": "==2.8.0"}}}', "pyjwt 2.8.0"),
        ("pyproject.toml", 'keywords = ["rsa"]\ndependencies = ["PyJWT[crypto]>=2"]', "pyjwt >=2"),
        (
            "build.gradle",
            "def bc = '1.78'\napi \"org.bouncycastle:bcprov-jdk18on:$bc\"",
            "org.bouncycastle:bcprov-jdk18on 1.78",
        ),
        ("pom.xml", f"<!-- {pom('com.jcraft', 'jsch', '1')} -->", ""),
    ],
)
def test_a_library_is_read_with_its_version(tmp_path, path, content, found):
    assert (
        " ".join(f"{each.name} {each.version}" for each in scanned(tmp_path, {path: content}).libraries)
        == found
    )


def test_each_switch_that_turns_the_hybrid_off_is_urgent(tmp_path):
    files = {
        "Dockerfile": "FROM scratch\nENV GODEBUG=tlsmlkem=0\n",
        "go.mod": module("1.24", "godebug tlsmlkem=0\n"),
        "main.go": "//go:debug tlsmlkem=0\n" + GO,
    }
    report = scanned(tmp_path, files)
    assert {each.path: each.priority for each in report.findings} == dict.fromkeys(files, "harvest-now")
    assert [each.hybrid for each in report.protocols] == ["no"]
