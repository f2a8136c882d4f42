"""Each answer stays beside its question, and chatter is no constraint."""

from datetime import date

import pytest

from shiproom.workflow.answers import LIFETIME_QUESTION, Statement, doubt, lifetime_in, pair
from tests.support.programs import require_sandbox
from tests.support.workspaces import hashing_service

TODAY = date(2026, 12, 31)
SUNSET = "Until when must old clients be supported?"
QUESTIONS = ("Is it stored?", "Do others read it?", "Which runtime?", SUNSET, LIFETIME_QUESTION)


def paired(text, answered=()):
    found = pair(text, QUESTIONS, answered, TODAY)
    return [(QUESTIONS.index(item.question) + 1 if item.question else 0, item.text) for item in found]


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        (
            "1. Yes. 2. Yes. 3. Node 20. 4. End of 2030. 5. Ten years.",
            [(1, "Yes."), (2, "Yes."), (3, "Node 20."), (4, "End of 2030."), (5, "Ten years.")],
        ),
        ("1) yes\r\n3) Python 3. 4. is next\r\nyear", [(1, "yes"), (3, "Python 3. 4. is next\r\nyear")]),
        ("Answers:\n- **1.** no\n- **2.** yes", [(1, "no"), (2, "yes")]),
        ("1. yes 2. no", [(1, "yes"), (2, "no")]),
        ("3. Node 20 4. no 5. 5 years", [(3, "Node 20"), (4, "no"), (5, "5 years")]),
        ("4. two years 5. ten", [(4, "two years"), (5, "ten")]),
        ("1 yes, 2 no", [(1, "yes"), (2, "no")]),
        ("1.Yes 2.No", [(1, "Yes"), (2, "No")]),
        ("1-2: no; Q3: Go 1.24", [(1, "no"), (2, "no"), (3, "Go 1.24")]),
        ("1. Only version 2. Nothing else.", [(1, "Only version 2. Nothing else.")]),
        ("Keep the API as it is.\n2. no\n1. yes", [(0, "Keep the API as it is."), (2, "no"), (1, "yes")]),
        ("no to all", [(1, "no"), (2, "no"), (3, "no"), (4, "no")]),
    ],
)
def test_answers_are_tied_to_questions_by_number(text, answers):
    assert paired(text) == answers


@pytest.mark.parametrize(
    "text", ["We run TLS 1.2. It ends here.", "1. a\n9. b", "3.5 is the oldest", "2 partners read it", "Yes"]
)
def test_what_cannot_be_tied_to_a_question_stays_whole(text):
    assert paired(text) == [(0, text)]


def test_a_short_answer_goes_to_the_only_question_that_it_fits():
    assert paired("No, never.", QUESTIONS[1:]) == [(1, "No, never.")]
    assert paired("Ten years.", [SUNSET]) == [(5, "Ten years.")]


@pytest.mark.parametrize(
    ("question", "text", "years"),
    [
        (LIFETIME_QUESTION, "Ten years.", 10),
        (LIFETIME_QUESTION, "7 years, by law", 7),
        (LIFETIME_QUESTION, "End of 2030.", 4),
        (LIFETIME_QUESTION, "I do not know.", None),
        ("How long are the records kept?", "about 18 months", 1.5),
        (SUNSET, "Two years.", None),
        (QUESTIONS[0], "Yes, we keep it for 30 years.", 30),
    ],
)
def test_a_lifetime_is_read_with_its_question(question, text, years):
    assert lifetime_in(text, question, TODAY) == years


@pytest.mark.parametrize(
    ("text", "is_addressed", "why"),
    [
        ("lunch?", False, "question"),
        ("what does tag.py do?", True, "question"),
        ("brb", False, "aside"),
        ("I will look at this after lunch", False, "aside"),
        ("yes, 12:30 works", False, "aside"),
        ("yes", True, "which"),
        ("No, nothing is stored.", False, ""),
        ("The receipts are printed too", False, ""),
        ("Be brief", True, ""),
    ],
)
def test_chatter_is_asked_back(text, is_addressed, why):
    assert doubt(Statement(text), "Hash the receipts with SHA-256.", is_addressed, TODAY) == why


def test_answers_are_signed_beside_their_questions_up_to_the_limit(local):
    require_sandbox()
    rig = local()
    rig.add_repo("shop", hashing_service("tag"))
    rig.say("lead", "@scout scan")
    first = rig.say("lead", "@scout start F1").partition("\n1. ")[2].partition("?")[0]
    assert "did not store" in rig.say("engineer", "lunch?", "F1", reply=True)
    assert "**C1**" in rig.say("engineer", "1. Yes.", "F1", reply=True)
    assert "in place of C1" in rig.say("engineer", "1. No.", "F1", reply=True)
    for _ in range(9):
        rig.post("lead", f"@migrator {'鍵' * 2000}", "F1")
    assert "has room for 120 kB" in rig.say("lead", f"@migrator {'鍵' * 2000}", "F1")

    assert first in rig.say("engineer", "@migrator go", "F1").partition("is approved")[2]
    rig.say("lead", "@shipper ship F1")
    signed = rig.judged("shop").history.ships[0].approval.review.constraints
    assert len(signed) == 10
    assert signed[0].text.startswith(f"Q: {first}?") and signed[0].text.endswith(" A: No.")
