"""Which runtime a repository pins, as people really write it."""

import pytest

from shiproom.scanner.runtime_pins import pins_for, read_pins

STAGES = "ARG V=20\nFROM golang:1.23 AS a\nFROM node:18 AS b\n"
STAGES += "from --platform=x node:${V}-alpine3.20 AS c\nFROM c\n"


@pytest.mark.parametrize(
    ("path", "content", "pins"),
    [
        (".nvmrc", "\ufeff# ours\r\nlts/iron\r\n", [("Node", (20,), False)]),
        (".nvmrc", "24", [("Node", (24,), True)]),
        (".nvmrc", "node", []),
        ("package.json", '{"engines": {"npm": "9", "node": ">=24.7 || ^22.1"}}', [("Node", (22, 1), False)]),
        ("package.json", '{"dependencies": {"node": "20"}}', []),
        ("go.mod", "module a\n\ngo 1.24.2\n", [("Go", (1, 24, 2), True)]),
        ("pyproject.toml", 'requires-python = "<4,>=3.9"', [("Python", (3, 9), True)]),
        ("pom.xml", "<maven.compiler.target>1.8</maven.compiler.target>", [("Java", (8,), False)]),
        ("build.gradle", "sourceCompatibility = JavaVersion.VERSION_17", [("Java", (17,), False)]),
        (".tool-versions", "ruby 3.3\nnodejs 25.1.0\n", [("Node", (25, 1, 0), True)]),
        ("compose.yaml", "services:\n  a:\n    image: nginx:1.27\n", [("nginx", (1, 27), False)]),
        ("Dockerfile", "FROM gcr.io/distroless/nodejs20-debian12", [("Node", (20,), False)]),
        ("Dockerfile", "FROM node:latest", []),
        ("Dockerfile", STAGES, [("Node", (20,), False), ("Alpine", (3, 20), False), ("Go", (1, 23), False)]),
    ],
)
def test_a_pin_is_read(path, content, pins):
    assert [
        (pin.runtime, pin.version, pin.offers_hybrid) for pin in read_pins(path, content.encode())
    ] == pins


def test_a_file_takes_the_nearest_pins_of_its_own_runtime():
    files = {
        ".nvmrc": b"18",
        "a/.nvmrc": b"24",
        "b/.nvmrc": b"20",
        "go.mod": b"go 1.20",
        ".node-version": b"22",
    }
    assert [pin.path for pin in pins_for("a/src/x.ts", "typescript", files.get, files)] == [
        "a/.nvmrc",
        ".node-version",
    ]
