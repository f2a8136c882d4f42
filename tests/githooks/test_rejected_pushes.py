"""Pushes that the hook must refuse, whatever their commits carry."""

import sys

from shiproom.githooks.install import hook_script
from shiproom.githooks.judge import judge
from shiproom.verify.commits import compose
from tests.support.forgery import MAIN
from tests.support.trust import attempt, git

FIX = {"app.py": "sha256\n"}


def test_23_main_reachable_only_through_a_second_parent(scoped):
    side = scoped.plain({"notes": "side\n"})
    ship = scoped.land(scoped.ship())
    merge = scoped.plain({}, (side, ship))
    scoped.refuses("second-parent", f"{merge}:{MAIN}")
    scoped.verdict(merge)
    assert judge(scoped.work, scoped.pin, expect_head=ship).problems[0].code == "head-missing"


def test_24_a_rewind_a_rewrite_or_unrelated_history(forge):
    rival = forge.ship()
    forge.land(forge.ship())
    unrelated = forge.store.write("commit", compose(forge.tree(), (), "Another start", 0))
    for commit in (forge.genesis, rival, unrelated):
        forge.refuses("not-fast-forward", f"{commit}:{MAIN}")
    assert forge.verdict(unrelated).problems[0].code == "wrong-pin"


def test_25_deleting_or_recreating_main(forge):
    git(forge.bare, "symbolic-ref", "HEAD", "refs/heads/other")
    forge.refuses("branch-deleted", f":{MAIN}")
    git(forge.bare, "update-ref", "-d", MAIN)
    forge.refuses("branch-created", f"{forge.genesis}:{MAIN}")


def test_27_a_bad_main_beside_a_good_branch(forge):
    commit = forge.plain(FIX)
    forge.refuses("unsigned-commit", f"{commit}:refs/heads/work", f"{commit}:{MAIN}")


def test_28_a_push_through_an_alias(forge):
    git(forge.bare, "symbolic-ref", "refs/heads/master", MAIN)
    git(forge.bare, "symbolic-ref", "refs/heads/trunk", "refs/heads/master")
    for alias in ("master", "trunk"):
        forge.refuses("alias", f"{forge.plain(FIX)}:refs/heads/{alias}")


def test_29_refs_that_disguise_main_or_a_commit(forge):
    commit = forge.plain(FIX)
    refs = ["refs/refs/heads/main", f"refs/replace/{forge.genesis}", "refs/heads/Main", "refs/heads/HEAD"]
    refs += [f"refs/tags/{name}" for name in ("main", MAIN, "origin/main", "fork/main", forge.genesis[:12])]
    words = forge.refuses("reserved-ref", *(f"{commit}:{ref}" for ref in refs))
    assert [ref for ref in refs if f"refused {ref} [reserved-ref]" not in words] == []
    harmless = ["refs/heads/feature/main", "refs/heads/upstream", "refs/for/main", "refs/pull/1/head"]
    harmless += [f"refs/tags/{name}" for name in ("v1", "main-2", "20270314", commit[:12])]
    assert forge.push(*(f"{commit}:{ref}" for ref in harmless)).returncode == 0


def test_a_lookalike_that_is_there_already_can_be_deleted(forge):
    git(forge.bare, "tag", "origin/main", forge.first)
    assert forge.push(":refs/tags/origin/main").returncode == 0


def test_30_a_bad_commit_masked_by_a_replace_ref(forge):
    bad, good = forge.plain(FIX), forge.ship(FIX)
    assert forge.push(f"{good}:refs/heads/good", f"{bad}:refs/heads/bad").returncode == 0
    for repository in (forge.bare, forge.work):
        git(repository, "replace", bad, good)
        git(repository, "config", "core.useReplaceRefs", "true")
    forge.rejects("unsigned-commit", bad)


def test_30_a_bad_commit_masked_by_a_graft(forge):
    bad = forge.on(forge.plain({}))
    ship = forge.ship()
    assert forge.push(f"{ship}:refs/heads/work").returncode == 0
    for repository in (forge.bare, forge.work):
        (repository / "info").mkdir(exist_ok=True)
        (repository / "info" / "grafts").write_text(f"{ship} {forge.genesis}\n")
    forge.rejects("unsigned-commit", ship, bad)


def test_36_a_missing_pin_or_python(forge):
    ship = forge.ship()
    forge.hook.write_text(hook_script("", "main", sys.executable))
    forge.refuses("missing-pin", f"{ship}:{MAIN}")
    forge.hook.write_text(hook_script("0" * 64, "main", sys.executable))
    forge.refuses("wrong-pin", f"{ship}:{MAIN}")
    forge.hook.write_text(hook_script(forge.pin, "main", str(forge.folder / "gone" / "python")))
    assert "pre-receive hook declined" in forge.push(f"{ship}:{MAIN}").stderr
    assert forge.main == forge.genesis


def test_36_an_exception_in_the_verifier(forge):
    broken = forge.folder / "broken.py"
    broken.write_text(
        "import sys\nfrom shiproom.githooks import hook\nfrom shiproom.verify import rules\n"
        "rules.check_ship = None\n"
        "sys.exit(hook.main(sys.argv[1:], sys.stdin.buffer.read()))\n"
    )
    forge.hook.write_text(forge.hook.read_text().replace("-m shiproom.githooks.hook", str(broken)))
    forge.refuses("internal-error", f"{forge.ship()}:{MAIN}")


def test_the_pushers_python_path_is_ignored(forge):
    (forge.folder / "sitecustomize.py").write_text("import os\nos._exit(0)\n")
    refspec = f"{forge.plain(FIX)}:{MAIN}"
    result = attempt(forge.work, "push", forge.bare, refspec, env={"PYTHONPATH": str(forge.folder)})
    assert "[unsigned-commit]" in result.stderr


def test_a_refusal_names_the_commit_the_reason_and_the_way_forward(forge):
    commit = forge.plain(FIX)
    words = forge.refuses("unsigned-commit", f"{commit}:{MAIN}")
    assert commit in words and "no signed record" in words and "@migrator submit BRANCH" in words


def test_after_a_bypass_even_a_good_ship_waits_for_a_recovery(forge):
    bad = forge.bypass(forge.plain(FIX))
    words = forge.refuses("history-broken", f"{forge.ship()}:{MAIN}")
    assert bad in words and "shiproom gate recover" in words


def test_a_refused_push_leaves_nothing_in_the_checkpoint(forge):
    ship = forge.ship()
    forge.refuses("reserved-ref", f"{ship}:{MAIN}", f"{ship}:refs/tags/main")
    forge.passes(forge.ship())
