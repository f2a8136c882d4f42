"""`shiproom scan` and its formats."""

import json
import re
import shlex
from pathlib import Path

import pytest
import yaml
from cryptography.hazmat.primitives.serialization import Encoding
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from fluidattacks_core.sarif import SarifLog

from shiproom.scanner import Options, scan, to_cbom, to_sarif
from tests.support.programs import shiproom
from tests.support.scanning import CASES, CURVE_KEY, certificate, files_of, pem, scanned, write

MD5 = "import hashlib\nhashlib.md5(data)\n"


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    folder = tmp_path_factory.mktemp("everything")
    for number, case in enumerate(CASES.values()):
        write(folder / str(number), files_of(case))
    write(folder, {"a b#é.pem": pem(CURVE_KEY), "site.crt": certificate(Encoding.PEM), "main.rs": ""})
    return scan(folder, Options(profile="cnsa2"))


@pytest.mark.parametrize("spec", ["1.7", "1.6"])
def test_the_cbom_passes_the_strict_schema(everything, spec):
    cbom = to_cbom(everything, "service", spec)
    assert JsonStrictValidator(SchemaVersion.from_version(spec)).validate_str(json.dumps(cbom)) is None
    listed = (
        len(everything.uses) + len(everything.libraries) + sum(len(e.places) for e in everything.protocols)
    )
    assert sum(len(each["evidence"]["occurrences"]) for each in cbom["components"]) == listed
    assert len({each["bom-ref"] for each in cbom["components"]}) == len(cbom["components"])


def test_the_sarif_is_valid_and_has_what_github_needs(everything):
    sarif = to_sarif(everything)
    SarifLog.model_validate_json(json.dumps(sarif))
    (run,) = sarif["runs"]
    for rule in run["tool"]["driver"]["rules"]:
        assert all(
            0 < len(rule[text]["text"]) <= 1024 for text in ("help", "shortDescription", "fullDescription")
        )
    places = [each["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for each in run["results"]]
    assert all("primaryLocationLineHash" not in each["partialFingerprints"] for each in run["results"])
    hashes = [each["partialFingerprints"]["shiproomUse/v1"] for each in run["results"]]
    assert len(set(zip(places, hashes, strict=True))) == len(places)
    assert "a%20b%23%C3%A9.pem" in places


def test_each_sarif_result_points_at_its_rule(tmp_path):
    code = """package p

import ("crypto/md5"; "crypto/rc4"; "crypto/sha1")

var a = sha1.New()
var b, _ = rc4.NewCipher(nil)
var c = md5.New()
var d = sha1.New()
"""
    (run,) = to_sarif(scanned(tmp_path, {"p.go": code}))["runs"]
    lines = [each["locations"][0]["physicalLocation"]["region"]["startLine"] for each in run["results"]]
    assert lines == [5, 6, 7, 8]
    rules = run["tool"]["driver"]["rules"]
    assert all(rules[each["ruleIndex"]]["id"] == each["ruleId"] for each in run["results"])


@pytest.mark.parametrize("output", ["json", "cbom", "sarif"])
def test_the_same_input_gives_the_same_bytes(tmp_path, output):
    write(tmp_path, files_of(CASES["python: cryptography"]) | files_of(CASES["go: libraries"]))
    runs = [
        shiproom("scan", tmp_path, "--format", output, env={"PYTHONHASHSEED": seed}).stdout for seed in "12"
    ]
    assert json.loads(runs[0])
    assert len({re.sub(r'"(serialNumber|timestamp)": "[^"]*"', "", each) for each in runs}) == 1


def test_sarif_paths_start_at_the_top_of_the_repository(tmp_path):
    write(tmp_path, {".git/HEAD": "", "service/a.py": MD5})
    assert '"uri": "service/a.py"' in shiproom("scan", tmp_path / "service", "--format", "sarif").stdout


def test_the_table_shows_findings_gaps_and_assumptions(tmp_path):
    write(tmp_path, {"a\x1b[2J.py": MD5, "lib/b.rb": "", "other.py": MD5})
    done = shiproom("scan", "a\x1b[2J.py", "lib", "--quantum-year", 2040, cwd=tmp_path)
    assert done.returncode == 0
    assert re.search(r"broken-today +MD5 hashing +unknown +- +1 +a\?\[2J.py:2", done.stdout)
    assert "lib/b.rb  Ruby is not" in done.stdout
    assert "quantum computer in 2040" in done.stdout
    assert "other.py" not in done.stdout


def test_a_baseline_lets_only_new_weak_cryptography_fail(tmp_path):
    write(tmp_path, {"a.py": MD5})
    write(tmp_path, {"base.json": shiproom("scan", tmp_path, "--format", "json").stdout})
    gate = ("scan", tmp_path, "--baseline", tmp_path / "base.json", "--fail-on")
    write(tmp_path, {"a.py": f"\n{MD5}hashlib.sha1(usedforsecurity=False)\n"})
    assert shiproom(*gate, "review").returncode == 0
    write(tmp_path, {"b.js": "crypto.createECDH('prime256v1')"})
    assert shiproom(*gate, "broken").returncode == 0
    failed = shiproom(*gate, "vulnerable")
    assert failed.returncode == 1
    assert "New since the baseline (1)\n  b.js:1" in failed.stdout
    write(tmp_path, {"twin.py": MD5})
    assert shiproom("scan", "twin.py", "--baseline", "base.json", cwd=tmp_path).returncode == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing"], "no file or folder missing"),
        (["rust"], "Nothing was assessed"),
        ([".", "--baseline", "none.json"], "no baseline none.json"),
        ([".", "--baseline", "other.json"], "not a report from"),
    ],
)
def test_a_mistake_is_an_error_with_its_cause(tmp_path, words, cause):
    done = shiproom("scan", *words, cwd=write(tmp_path, {"rust/main.rs": "", "other.json": "[]"}))
    assert done.returncode == 2
    assert cause in done.stderr


def test_the_pre_commit_hook_stops_weak_cryptography(tmp_path):
    (hook,) = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    assert (
        shiproom(
            *shlex.split(hook["entry"])[1:], *hook["args"], cwd=write(tmp_path, {"a.py": MD5})
        ).returncode
        == 1
    )


def test_sarif_says_when_github_will_drop_results(tmp_path, monkeypatch):
    report = scanned(tmp_path, {"a.py": "import hashlib\n" + "hashlib.md5()\n" * 3})
    monkeypatch.setattr("shiproom.scanner.output.sarif.KEPT_RESULTS", 2)
    (run,) = to_sarif(report)["runs"]
    (warning,) = run["invocations"][0]["toolExecutionNotifications"]
    assert len(run["results"]) == 3 and "GitHub keeps 2 of these 3 results" in warning["message"]["text"]
