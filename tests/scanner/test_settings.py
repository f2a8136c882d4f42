"""Deployment settings in a report: what is named, markers, secrets and the files as people save them."""

import base64
import json
import subprocess
import sys

import pytest
from cryptography.hazmat.primitives.serialization import Encoding
from hypothesis import given, settings
from hypothesis import strategies as st

from shiproom.scanner import Options, scan, to_cbom, to_sarif
from shiproom.scanner.algorithms import rule_file
from shiproom.scanner.compare import new_uses
from shiproom.scanner.reader import read_settings_file
from shiproom.scanner.settings import values
from shiproom.scanner.source import Source
from tests.support.scanning import CASES, CURVE_KEY, certificate, files_of, pem, scanned, weak, write

FILES = [
    (path, text)
    for title, case in CASES.items()
    if title.startswith(("deployment", "servers"))
    for path, text in files_of(case).items()
    if not path.endswith((".go", ".py", ".ts"))
]
CURVE = "kind: ConfigMap\ndata:\n  ssl-ecdh-curve: prime256v1\n"


def read(path, data):
    return read_settings_file(Source(path, data), "settings", Options())


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("map.yaml", "a: 1\nssl-protocols: {{ .Values.p | quote }}\n", "line 2 takes `ssl-protocols` from"),
        ("envoy.yaml", "ecdh_curves:\n  {{- toYaml .Values.c | nindent 2 }}\n", "line 1 takes `ecdh_curves`"),
        ("main.tf", 'resource "a" "b" {\n  ssl_policy = var.policy\n}\n', "line 2 takes `ssl_policy` from"),
        ("stack.yaml", "SslPolicy: !Ref Policy\n", "line 1 takes `SslPolicy` from"),
        ("keys.sh", 'openssl genpkey -algorithm "$1"\n', "line 1 gives `openssl genpkey` an algorithm"),
        ("broken.yaml", "a: [\nb: }\nssl-protocols: TLSv1.3\n", "has a syntax error"),
        ("broken.tf", 'a "b" {\n  min_tls_version = = "TLS1_2"\n', "has a syntax error"),
        ("main.jsonnet", "{ a: f('TLSv1') }\n", "line 1 may set cryptography"),
        ("deep.json", '{"TLSv1":' + "[" * 200 + "]" * 200 + "}", "more than 100 levels of nesting"),
        ("long.sh", "a | " * 5000 + "openssl genrsa\n", "more than 500 pipes"),
    ],
    ids=lambda each: each[:20],
)
def test_a_setting_that_cannot_be_read_is_named(tmp_path, path, text, reason):
    report = scanned(tmp_path, {path: text})
    (gap,) = report.files.read_in_part
    assert (gap.path, report.verdict) == (path, "incomplete")
    assert reason in gap.reason


def test_a_file_that_does_not_parse_still_gives_what_its_lines_say(tmp_path):
    report = scanned(tmp_path, {"a.yaml": "a:\n\tb: [\nssl-protocols: TLSv1.2\n"})
    assert (weak(report), len(report.files.read_in_part)) == ([(3, "TLS")], 1)


def test_files_that_set_nothing_are_not_named(tmp_path):
    files = {
        "templates/service.yaml": "{{ if .a }}tls: [{{ end }}\nname: {{ .Values.tls.name }}\n",
        "lang.json": '{"tls_policy": "ポリシー"}',
        "picture.xcf": b"\0" * 100,
        "CHANGES": "ssl_protocols TLSv1;\n",
        "sound.yaml": "ssl-protocols: TLSv1.3\n",
    }
    report = scanned(tmp_path, files)
    assert (report.verdict, report.files.read) == ("clean", 1)


def test_our_own_reports_are_not_settings(tmp_path):
    report = scanned(tmp_path / "a", {"a.yaml": CURVE, "b.sh": "openssl genrsa 2048\n"})
    documents = {"a.json": report.to_json(), "b.json": to_cbom(report, "a"), "c.json": to_sarif(report)}
    files = {path: json.dumps(document, indent=1) for path, document in documents.items()}
    again = scanned(tmp_path / "b", {**files, "app.py": ""})
    assert (again.uses, again.verdict) == ((), "clean")


def test_a_secret_gives_its_certificate_and_key_and_shows_neither(tmp_path):
    crt, key = (
        base64.b64encode(each).decode() for each in (certificate(Encoding.PEM), pem(CURVE_KEY).encode())
    )
    report = scanned(tmp_path, {"a.yaml": f"kind: Secret\ndata:\n  tls.crt: {crt}\n  tls.key: {key}\n"})
    found = [(use.line, use.algorithm, use.snippet) for use in report.uses]
    assert found == [(3, "P-384", "BEGIN CERTIFICATE"), (4, "P-384", "BEGIN PRIVATE KEY")]


def test_a_password_beside_a_setting_reaches_no_output(tmp_path):
    files = {
        "a.sh": "keytool -genkeypair -storepass plumtree -keyalg RSA\n"
        "openssl genrsa -passout pass:plumtree\n",
        "Dockerfile": 'ENV OPTS="-Dstore=plumtree -Dhttps.protocols=TLSv1" GODEBUG=a=plumtree,tlsmlkem=0\n',
        "a.json": '{"word": "plumtree", "algorithm": "RS256", "ssl_protocols": "TLSv1 plumtree"}',
        "a.yaml": "ssl_ciphers: RC4-SHA plumtree\nkex: ecdh-sha2-nistp256,plumtree\n",
    }
    report = scanned(tmp_path, files)
    assert {use.path for use in report.uses} == set(files)
    assert "plumtree" not in json.dumps([report.to_json(), to_cbom(report, "a"), to_sarif(report)])


@pytest.mark.parametrize(
    ("path", "text", "status"),
    [
        ("a.sh", "md5sum cache  # shiproom: not-security\n", "not-security"),
        ("a.sh", "# shiproom: not-security\nopenssl dgst \\\n  -md5 \\\n  cache\n", "not-security"),
        ("a.sh", "# shiproom: legacy-read until 2030-01-01\nopenssl enc -d -des3\n", "legacy-read"),
        ("a.sh", "# shiproom: legacy-read until 2026-01-01\nopenssl enc -d -des3\n", "broken"),
        ("a.sh", "# shiproom: legacy-read until 2030-01-01\nopenssl enc -des3\n", "broken"),
        ("a.xml", "<a>\n<!-- shiproom: not-security -->\n<hash>MD5</hash>\n</a>\n", "not-security"),
        ("a.tf", '// shiproom: dual-sign until 2030-01-01\nkey_spec = "RSA_3072"\n', "vulnerable"),
        (
            "a.tf",
            '// shiproom: dual-sign until 2030-01-01\nkey_spec = "RSA_3072"\nnew_key_spec = "ML_DSA_65"\n',
            "dual-sign",
        ),
        ("a.yaml", "ssl-protocols: TLSv1.2  # shiproom: not-security\n", "vulnerable"),
        ("a.yaml", "macs_for_ssh:\n  macs: hmac-md5  # shiproom: not-security\n", "broken"),
        ("sshd_config", "MACs hmac-md5  # shiproom: not-security\n", "broken"),
    ],
)
def test_a_marker_holds_only_where_it_is_true(tmp_path, path, text, status):
    use = scanned(tmp_path, {path: text}).uses[0]
    assert use.status == status
    assert bool(use.note) == (status in ("broken", "vulnerable"))


def test_a_moved_setting_is_not_new_and_a_second_one_is(tmp_path):
    before = scanned(tmp_path / "a", {"a.yaml": CURVE})
    after = scanned(tmp_path / "b", {"b.yaml": f"# moved\n{CURVE}"})
    assert (new_uses(before, after), after.findings[0].fingerprint) == ((), before.findings[0].fingerprint)
    more = scanned(tmp_path / "b", {"b.yaml": f"{CURVE}  ssl-protocols: TLSv1.2\n"})
    assert [use.line for use in new_uses(before, more)] == [4]


def test_the_literal_is_the_value_that_a_recipe_would_change(tmp_path):
    data = '\ufeff# é\r\ndata:\r\n  ssl-ecdh-curve: "prime256v1"\r\n'.encode()
    (use,) = scanned(tmp_path, {"a.yaml": data}).uses
    assert (use.line, use.column, data[use.literal.start_byte : use.literal.end_byte]) == (
        3,
        3,
        b"prime256v1",
    )


@pytest.mark.parametrize("save", [lambda text: text.replace("\n", "\r\n"), "\ufeff{}".format, str.rstrip])
def test_line_ends_and_a_byte_order_mark_change_nothing(save):
    def found(path, text):
        result = read(path, text.encode())
        return path, result.in_part, [(use.line, use.algorithm, use.snippet) for use in result.uses]

    assert [found(path, save(text)) for path, text in FILES] == [found(path, text) for path, text in FILES]


def test_aliases_are_not_multiplied_out():
    levels = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
    result = read("a.yaml", f"a0: &a0 [TLSv1.2]\n{levels}ssl_protocols: *a0\n".encode())
    assert [(use.line, use.algorithm) for use in result.uses] == [(31, "TLS 1.2 ceiling")]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from(FILES), st.data())
def test_a_damaged_file_never_fails_its_analysis(file, data):
    path, text = file
    at = data.draw(st.integers(0, len(text)))
    damage = data.draw(st.text("\"'{}[]$\\\n\t:=<>#-é ", max_size=4))
    content = (text[:at] + damage + text[at + data.draw(st.integers(0, 30)) :]).encode()
    result = read(path, content)
    assert not result.unread
    assert all(0 <= use.start_byte <= use.end_byte <= len(content) for use in result.uses)


def test_each_cdk_constant_stands_for_a_policy_that_we_know():
    for name, policy in rule_file("policies")["cdk"]["SslPolicy"].items():
        statuses = {each.status for each in values.policy(policy)}
        assert "review" not in statuses
        assert ("vulnerable" in statuses) == (not name.endswith("_PQ"))


def test_a_scan_without_settings_loads_no_parser_for_them(tmp_path):
    write(tmp_path, {"a.py": "import hashlib\nhashlib.md5()\n", "a.yaml": "port: 80\n", "a.sh": "ls\n"})
    assert scan(tmp_path).findings
    code = (
        "import sys, pathlib, shiproom.scanner as s; s.scan(pathlib.Path(sys.argv[1])); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).split()
    assert not {"yaml", "tree_sitter_bash", "shiproom.scanner.settings.walk"} & set(loaded)
