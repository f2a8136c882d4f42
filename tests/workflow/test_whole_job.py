"""The example's six findings, through `up`, the Mattermost adapter and the real Gemini client."""

from datetime import date, timedelta

import pytest

from shiproom.demo import example
from shiproom.demo.eval.data import patches
from tests.support.modelserver import ModelServer, approve, request_changes
from tests.support.people import any_team, eventually
from tests.support.programs import require_sandbox, shiproom
from tests.support.repos import git
from tests.support.scripts import team_script, writing
from tests.support.workspaces import served

SUNSET = date.today() + timedelta(days=180)
OBJECTION = "Say in the module why the fingerprint grew."
EXPLANATION = b"# The fingerprint is longer than it was, because its hash is stronger.\n"


class Models:
    """The vault fix depends on the engineer's answer, and the receipts fix on the reviewer's objection."""

    def __init__(self):
        self.problems = {}

    def fix(self, request):
        problem = self.problems[request.finding]
        edits = example.fix(problem.name, SUNSET)
        if problem.name == "vault" and problem.answer(SUNSET) not in request.prompt:
            edits = patches(SUNSET)["vault-drops-old-records"].edits
        if problem.name == "receipts" and OBJECTION in request.prompt:
            edits[problem.path] += EXPLANATION
        return writing(edits, request)

    def review(self, request):
        unexplained = (
            self.problems[request.finding].name == "receipts" and "is longer than" not in request.raw
        )
        return request_changes(request, OBJECTION) if unexplained else approve(request)


@pytest.mark.mattermost
@pytest.mark.timeout(600)
def test_all_six_findings_ship_and_a_fresh_clone_passes_judge(tmp_path):
    require_sandbox()
    models = Models()
    with (
        ModelServer(team_script(models.fix, models.review)) as server,
        any_team() as team,
        served(tmp_path, team, env=server.env, provider="gemini") as rig,
    ):
        bare = rig.add_repo("payments", example.files())
        rig.configure("limits", findings_in_progress=6, review_rounds=2)
        rig.up()
        rig.ask(rig.lead, rig.intake, "@scout scan", "6 new findings")
        by_path = {problem.path: problem for problem in example.PROBLEMS.values()}
        models.problems = {found["id"]: by_path[found["path"]] for found in rig.status()["findings"]}
        ids = {problem.name: finding for finding, problem in models.problems.items()}
        assert len(ids) == 6

        rig.lead.say(rig.intake, rig.words(f"@scout start {', '.join(ids.values())}"))
        questions = {
            name: rig.author.wait_for(rig.room(ids[name]), "Who else reads", seconds=120) for name in ids
        }
        for name, question in questions.items():
            if name != "vault":
                rig.author.say(question["channel_id"], example.PROBLEMS[name].answer(SUNSET), question["id"])
            rig.author.say(question["channel_id"], rig.words("@migrator go"))

        # Without the answer, the model drops the old records, and the host's own check stops it.
        vault = rig.room(ids["vault"])
        assert "compatibility" in rig.author.wait_for(vault, "is stuck", seconds=400)["message"]
        rig.ask(rig.author, vault, f"@migrator {example.PROBLEMS['vault'].answer(SUNSET)}", "Noted as **C1**")
        rig.author.say(vault, rig.words("@migrator go"))

        for finding in ids.values():
            room = rig.room(finding)
            rig.lead.wait_for(room, "is approved at", seconds=400)
            rig.ask(rig.lead, room, f"@shipper ship {finding}", f"Shipped {finding}", seconds=200)
        eventually(lambda: not rig.status()["counts"]["unconfirmed"], 120, "the last rescan")
        status = rig.status()

    assert {found["state"] for found in status["findings"]} == {"shipped"}
    assert (status["counts"]["fixed"], status["counts"]["migrated"]) == (3, 3)
    assert {spent["agent"] for spent in status["spent"]} == {"migrator", "reviewer"}
    assert {request.wire for request in server.requests} == {"gemini"}
    assert [verdict["approved"] for verdict in rig.events("review.verdict", ids["receipts"])] == [False, True]
    assert "legacy-read" in git(bare, "show", "main:payments/vault.py")
    assert EXPLANATION.decode().strip() in git(bare, "show", "main:payments/receipts.py")

    git(tmp_path, "clone", str(bare), "fresh")
    judged = shiproom("judge", tmp_path / "fresh", "--trust", status["repos"][0]["pin"], cwd=tmp_path)
    assert judged.returncode == 0, judged.stdout
    assert "6 ships" in judged.stdout
    assert "unauthenticated" not in judged.stdout
