"""Refs that pass for the branch, with Git itself as the authority on which do."""

from itertools import product

import pytest

from shiproom.githooks.judge import judge
from shiproom.githooks.lookalikes import may_stand_in, stands_in
from tests.support.forgery import MAIN
from tests.support.trust import git

NAMES = ["main", "heads/main", MAIN, "origin", "origin/main", "origin/HEAD", "remotes/origin/main"]
NAMES += ["refs/remotes/origin/main"]


def test_every_ref_that_git_resolves_in_place_of_the_branch_is_known(forge):
    git(forge.folder, "clone", "-q", forge.bare, "clone")
    clone, fooled = forge.folder / "clone", set()
    folders = ["refs/", "refs/tags/", "refs/heads/", "refs/remotes/"]
    for folder, name in product(folders, sorted(NAMES)):
        file = clone / ".git" / f"{folder}{name}"
        if (
            f"{folder}{name}" in (MAIN, "refs/remotes/origin/main", "refs/remotes/origin/HEAD")
            or file.is_dir()
        ):
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(forge.first + "\n")
        if forge.first in git(clone, "rev-parse", *NAMES):
            fooled.add(folder + name)
        file.unlink()
    assert {"refs/tags/origin/main", "refs/tags/origin", "refs/heads/origin/main"} <= fooled
    assert [ref for ref in fooled if not stands_in(ref, MAIN)] == []


@pytest.mark.parametrize(
    ("ref", "branch"),
    [
        ("refs/heads/MAIN", "main"),
        ("refs/Tags/Origin/Main", "main"),
        ("refs/heads/Main/x", "main"),
        ("refs/heads/Release", "release/1"),
        ("refs/heads/ma\u200cin", "main"),
        ("refs/heads/ma\u017fter", "master"),
        ("refs/heads/cafe\u0301", "caf\xe9"),
        ("refs/tags/origin./main", "main"),
        ("refs/heads/head", "main"),
        ("refs/namespaces/a/refs/heads/main", "main"),
        ("refs/tags/upstream/release/1", "release/1"),
    ],
)
def test_names_that_a_file_system_or_a_server_folds_together(ref, branch):
    assert stands_in(ref, f"refs/heads/{branch}")


@pytest.mark.parametrize(
    "name", ["heads/mainline", "heads/fix/main", "tags/main-1", "notes/main", "tags/1/x"]
)
def test_ordinary_names_are_free(name):
    assert not stands_in(f"refs/{name}", MAIN) and not may_stand_in(f"refs/{name}", MAIN)


def test_a_tag_that_poses_as_the_branch_fails_the_server_its_clone_and_its_bundle(forge):
    unsigned = forge.plain({"app.py": "md5\n"})
    assert forge.push(f"{unsigned}:refs/heads/work").returncode == 0
    git(forge.bare, "tag", "-am", "A tag", "origin/main", unsigned)
    git(forge.folder, "clone", "-q", forge.bare, "clone")
    git(forge.bare, "bundle", "create", "-q", forge.folder / "bundle", "--all")
    assert git(forge.folder / "clone", "rev-parse", "origin/main^{}") == unsigned
    for source in (forge.bare, forge.folder / "clone", forge.folder / "bundle"):
        verdict = judge(source, forge.pin)
        assert verdict.status == "failed"
        assert [(each.code, each.commit) for each in verdict.problems] == [("reserved-ref", unsigned)]


def test_a_clones_own_remotes_count_and_other_tags_get_a_note(forge):
    git(forge.bare, "tag", "fork/main", forge.first)
    verdict = judge(forge.bare, forge.pin)
    assert verdict.status == "passed" and "refs/tags/fork/main" in verdict.notes[0]
    git(forge.folder, "clone", "-q", "--origin=fork", forge.bare, "clone")
    assert judge(forge.folder / "clone", forge.pin).status == "failed"


def test_a_replace_ref_fails_the_verdict_only_if_it_changes_what_is_shown(forge):
    git(forge.bare, "replace", forge.first, forge.adopted)
    assert judge(forge.bare, forge.pin).status == "passed"
    git(forge.bare, "replace", *git(forge.bare, "rev-parse", "main:app.py", "main:README").split())
    assert git(forge.bare, "show", "main:app.py") == "a service"
    assert [problem.code for problem in judge(forge.bare, forge.pin).problems] == ["reserved-ref"]
