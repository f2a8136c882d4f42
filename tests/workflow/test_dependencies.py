"""From `repo add` to `judge`, on a project whose fix needs a library."""

import json

from tests.support.programs import require, require_sandbox, shiproom
from tests.support.registries import npm_package, registry
from tests.support.repos import make_bare, push

__all__ = ["registry"]


def manifest(**dependencies):
    return json.dumps({"scripts": {"test": "node --test"}, "dependencies": dependencies})


def test_a_fix_and_its_new_library_are_one_ship(local, registry, tmp_path):
    require_sandbox()
    require("npm", "sudo apt-get install nodejs npm")
    registry(npm_package(registry({}), "digests", {"1.0.0": {"index.js": "exports.hex = (text) => text"}}))
    source = "exports.tag = (text) => require('crypto').createHash('md5').update(text).digest('hex');\n"
    test = "require('node:test')('tag', () => { require('./tag').tag('a'); });\n"
    bare = make_bare(
        tmp_path / "shop.git", {"package.json": manifest(), "tag.js": source, "tag.test.js": test}
    )
    rig = local()

    def command(*words):
        done = shiproom("-C", rig.workspace.root, *words)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    added = command("repo", "add", "shop", bare, "--engineer", "engineer")
    assert "setup: npm install" in added and "test: npm test" in added and "1 test passed." in added
    command("gate", "install", "shop")
    rig.restart()
    rig.say("lead", "@scout scan")
    rig.say("lead", "@scout start F1")
    fix = {"package.json": manifest(digests="1.0.0"), "tag.js": "exports.tag = require('digests').hex;\n"}
    push(bare, fix | {"package.json": manifest(digests="9.0.0")}, "mistyped")
    stuck = rig.say("engineer", "@migrator submit mistyped", "F1")
    assert "could not finish" in stuck and "`@migrator submit BRANCH for F1`" in stuck, stuck
    push(bare, fix, "mine")
    card = rig.say("engineer", "@migrator submit mine", "F1")
    assert "**Dependency:** `digests 1.0.0, new, from npm (package.json)`" in card, card
    said = rig.say("lead", "@shipper ship F1")
    assert rig.state("F1") == "shipped", said

    pin = rig.workspace.load().repos["shop"].pin
    judged = shiproom("judge", bare, "--trust", pin, "--rerun-tests", cwd=tmp_path.parent)
    assert "1 of 1 trees passed" in judged.stdout, judged.stdout + judged.stderr
    assert "Reverted F1" in rig.say("lead", "@shipper revert F1")


def test_chosen_commands_are_tried_for_a_list_only_when_asked(local, tmp_path):
    require_sandbox()
    make_bare(tmp_path / "a.git", {"package.json": manifest()})
    make_bare(tmp_path / "b.git", {"README": ""})
    (tmp_path / "list.csv").write_text("name,url\na,a.git\nb,b.git\n")
    start = ("-C", local().workspace.root, "repo", "add")
    listed = shiproom(*start, "--from", tmp_path / "list.csv")
    assert "test: npm test" in listed.stdout and "were not tried" in listed.stdout
    assert "b was not added. Its files do not say how" in listed.stderr
    tried = shiproom(*start, "a", "--setup", "echo no such package; exit 4", "--try")
    assert tried.returncode == 1 and "exited with 4: no such package" in tried.stderr
