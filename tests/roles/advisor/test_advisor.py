"""A team's own agents: what they are asked, what they may do, and that nothing waits on them."""

from datetime import date

import pytest

from shiproom.chat.commands import understand
from shiproom.chat.phrases import FreeText, NearMiss
from shiproom.state import spending
from tests.support.modelserver import Call, Fail, ModelServer, turns
from tests.support.people import any_team
from tests.support.programs import require_sandbox
from tests.support.templates import template
from tests.support.workspaces import hashing_service, served


def with_advisors(**advisors):
    """Each one's model is named after it."""
    return template(
        resources="\n".join(
            f"{key}: {{type: agent, role: advisor, provider: 'gemini:{key}', {fields}}}"
            for key, fields in advisors.items()
        )
    )


def answer(text):
    return Call("submit_answer", answer=text)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("should we ship F1?", FreeText),
        ("help me understand the vault", FreeText),
        ("tell me which status codes are signed", FreeText),
        ("why not?", FreeText),
        ("ship F1", NearMiss),
        ("approve F1", NearMiss),
    ],
)
def test_an_advisor_takes_questions_and_points_orders_elsewhere(text, meaning):
    assert (
        type(understand("advisor", text, post=f"@legal {text}", account="legal", today=date.today()))
        is meaning
    )


def test_an_advisor_reads_for_those_it_admits_and_never_writes(local, model):
    looks = [
        Call("read_file", path="app/tag.py"),
        Call("read_finding", id="F1"),
        Call("read_finding", id="F2"),
        Call("write_file", path="app/tag.py", content="pass\n"),
        Call("run_tests"),
    ]
    server = model(turns(looks, answer("app/tag.py:5 uses MD5. @channel")))
    rig = local(
        with_advisors(
            legal="addressing: owner, instructions: Cite the statute.",
            advisor="addressing: anyone, day_tokens: 10",
        )
    )
    rig.add_repo("shop", hashing_service("tag"), gate=False)
    rig.add_repo("vault", hashing_service("sealed"), gate=False, provider="rules")
    rig.say("lead", "@scout scan shop")
    rig.say("lead", "@scout scan vault")

    assert "Only the lead may address me" in rig.say("engineer", "@legal what is wrong with F1?")
    assert "kept from models" in rig.say("lead", "@legal what is wrong with F2?")
    assert "kept from models" in rig.say("lead", "@legal vault: what does it hash?")
    assert "shipper's job" in rig.say("lead", "@legal ship F1")
    assert "advisor has used 0 of its 10 tokens" in rig.say("engineer", "@advisor what is wrong with F1?")
    assert server.requests == []

    told = rig.say("lead", "@legal what is wrong with F1?")
    assert {line.author for line in rig.lines} == {"legal"}
    assert "app/tag.py:5 uses MD5. `@channel`" in told and "the advisor has no such tool" in told
    first, second = server.requests
    assert first.model == "legal" and "Cite the statute." in first.system and "write_file" not in first.tools
    code, finding, foreign, write, run = second.results
    assert "hashlib.md5" in code and "app/tag.py:5 MD5" in finding and "no such finding" in foreign
    assert "Denied" in write and "Denied" in run and "sealed" not in second.raw
    denied = [event for event in rig.events("tool.decision") if event["decision"] == "deny"]
    assert [(event["agent"], event["tool"]) for event in denied] == [
        ("legal", "write_file"),
        ("legal", "run_tests"),
    ]
    with rig.database.reading() as db:
        assert spending.tokens(db, agent="legal") > 0 and spending.tokens(db, subject="F1") == 0


@pytest.mark.mattermost
def test_the_card_holds_each_advisors_answer_and_no_advisor_can_hold_up_a_ship(tmp_path):
    require_sandbox()
    replies = {
        "legal": turns(answer("Too long. " * 200), answer("Do not ship this. @channel")),
        "locked": turns(Fail("auth")),
        "unasked": turns(answer("A weak hash.")),
        "silent": turns(Fail("timeout")),
    }
    asked = "addressing: anyone, ask_about_candidates: true"
    advisors = with_advisors(
        legal="addressing: anyone, ask_about_candidates: 'Is it lawful?'",
        locked=asked,
        silent=asked,
        unasked="addressing: anyone",
    )
    with (
        ModelServer(lambda request: replies[request.model](request)) as server,
        any_team() as team,
        served(tmp_path, team, template=advisors, env=server.env) as rig,
    ):
        rig.add_repo("shop", hashing_service("tag"))
        rig.up()
        rig.ask(rig.lead, rig.intake, "@scout scan", "1 new finding")
        rig.ask(rig.author, rig.intake, f"@{team.prefix}unasked what is F1?", "A weak hash.")
        rig.configure("limits", model_seconds=6)
        rig.lead.say(rig.intake, rig.words("@scout start F1"))
        room = rig.room("F1")
        rig.author.wait_for(room, rig.words("@migrator go"))
        card = rig.ask(rig.author, room, "@migrator go", "is approved at")["message"]
        assert (
            "**Advice from legal** with `gemini:legal`, which decides nothing: Do not ship this. `@channel`"
            in card
        )
        assert "**No advice from locked**" in card and "unasked" not in card
        assert "**No advice from silent**, which blocks nothing. It took over 6 seconds." in card
        prompt = next(request.prompt for request in server.requests if request.model == "legal")
        assert "Is it lawful?" in prompt and "+    return hashlib.sha" in prompt

        rig.configure("limits", model_seconds=60)
        replies["legal"] = lambda request: answer(f"I see the change: {'+    return' in request.prompt}.")
        reply = rig.ask(rig.author, room, f"@{team.prefix}legal why not?", "I see the change: True.")
        assert reply["user_id"] == team.user_id("legal") and reply["root_id"]

        rig.lead.say(room, rig.words("@shipper ship F1"))
        rig.reach("F1", "shipped")
        assert rig.judged("shop").status == "passed"
