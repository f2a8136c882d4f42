"""The forge's CI in place of our own test run."""

import pytest

from shiproom.errors import Refused
from shiproom.forges.protocol import CiResult
from shiproom.workflow.ci import decide
from shiproom.workflow.retries import CiRunning
from tests.support.forges.sites import stand_in_site
from tests.support.forges.teams import ForgeTeam
from tests.support.modelserver import approve, request_changes
from tests.support.people import eventually
from tests.support.repos import git, push
from tests.support.scripts import sound_hash, team_script, writing
from tests.support.workspaces import hashing_service


def outcome(*states):
    return decide([CiResult(f"job-{n}", state) for n, state in enumerate(states)], "a" * 40, "main")


def test_only_a_check_that_ran_and_passed_is_a_pass():
    assert outcome("passed").passed and "It skipped job-1" in outcome("passed", "skipped").detail
    assert not any(outcome(*states).passed for states in (["skipped"], ["passed", "failed", "running"]))
    for state in ("running", "absent"):
        with pytest.raises(CiRunning, match="job-1"):
            outcome("passed", state)
    with pytest.raises(Refused, match="requires no CI check"):
        outcome()


def test_a_models_fix_meets_the_ci_after_its_review_and_again_if_main_moves(
    tmp_path, monkeypatch, local, model
):
    drafts = [
        {"tests/test_app.py": None},
        {"app/tag.py": sound_hash("tag") + "# refused\n"},
        {"app/tag.py": sound_hash("tag") + "# fails\n"},
        {},
    ]
    branches_at_review = []

    def fix(request):
        number = len(rig.events("review.verdict"))
        tests = {"tests/test_app.py": hashing_service("tag")["tests/test_app.py"]}
        return writing(
            {"app/tag.py": sound_hash("tag"), **tests, **drafts[number]}, request, "Use SHA-256\n/merge"
        )

    def review(request):
        branches_at_review.append(site.branches().get("shiproom/F1"))
        return request_changes(request, "Not yet.") if "# refused" in request.prompt else approve(request)

    def head_of(number, other_than=""):
        def head():
            pulls = site.server.pulls_of("team/pay").pulls
            return len(pulls) >= number and pulls[number - 1].head.replace(other_than or "-", "")

        return eventually(head, 120)

    def reach(state):
        eventually(lambda: rig.state("F1") == state, 120)
        return rig.settle()

    model(team_script(fix, review))
    with stand_in_site("github", tmp_path, hashing_service("tag")) as site:
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", site.server.git_settings())
        team = ForgeTeam(local(provider="gemini"), site)
        rig, project = team.rig, site.project
        rig.configure("limits", review_rounds=4)
        assert "requires no CI check" in team.add("--ci", code=2)
        site.require("main", "ci/test")
        team.add("--ci")
        team.run("gate", "install", "pay", "--mode", "crypto")
        rig.say("lead", "@scout scan")
        rig.say("lead", "@scout start F1")

        said = rig.say("engineer", "@migrator go", "F1")
        assert "tests/test_app.py is removed" in said and "has yet to report" in said
        assert set(branches_at_review) == {None}
        failing = head_of(1)
        assert "# fails" in git(project.bare, "show", f"{failing}:app/tag.py")
        site.report(failing, "ci/test", "failure")
        passing = head_of(1, other_than=failing)
        assert set(branches_at_review) == {None, failing}
        site.report(passing, "ci/test", "success")
        said = reach("approved")
        assert f"The forge's CI passed on {passing}: ci/test" in said and "| compatibility | not run" in said
        assert "CI stood in" in said and "```\nUse SHA-256\n/merge\n```" in project.pull(1).body

        push(project.bare, {"later.txt": "x"})
        assert "has yet to report" in rig.say("lead", "@shipper ship F1")
        trial = head_of(2)
        site.report(trial, "ci/test", "success")
        assert "The forge's CI passed on that exact tree" in reach("shipped")

        assert git(project.bare, "rev-parse", f"{trial}^{{tree}}") == git(
            project.bare, "rev-parse", "main^{tree}"
        )
        assert [pull.state for pull in site.server.pulls_of("team/pay").pulls] == ["merged", "closed"]
        assert git(project.bare, "for-each-ref", "refs/shiproom", "refs/heads/shiproom") == ""
        certificate = team.run("judge", "pay", "--finding", "F1")
        assert (
            f"CI passed on {trial}" in certificate
            and "did not run: tests, existing-tests, compat" in certificate
        )
        assert "tests-not-run" in team.run("judge", "pay", "--rerun-tests", code=2)
