from datetime import date

import pytest

from shiproom.chat.commands import is_pleasantry, understand
from shiproom.chat.mentions import address
from shiproom.chat.phrases import ANY_ROLE, PHRASES, Command, FreeText, NearMiss


def read(post, finding=""):
    ((role, meant),) = address(post, ["scout", "migrator", "reviewer", "shipper"]).items()
    return understand(role, meant, post=post, account=role, today=date(2027, 1, 6), finding=finding)


@pytest.mark.parametrize("phrase", PHRASES, ids=lambda phrase: phrase.verb)
def test_every_form_in_the_help_works(phrase):
    words = phrase.form.replace("[", "").replace("]", "")
    for blank, value in {"COMMIT": "abcdef1", "DATE": "tomorrow", "REASON": "it is old"}.items():
        words = words.replace(blank, value)
    role = "migrator" if phrase.role == ANY_ROLE else phrase.role
    assert read(f"@{role} {words}").verb == phrase.verb


@pytest.mark.parametrize(
    ("post", "expected"),
    [
        ("@scout", Command("help")),
        ("@shipper help?", Command("help")),
        ("@scout Status？", Command("status")),
        ("@scout scan again, please", Command("scan")),
        ("@scout please scan `Pay.api`.", Command("scan", repo="Pay.api")),
        ("@scout scan now-playing", Command("scan", repo="now-playing")),
        ("@scout start f1, F2, and F3、F1", Command("start", ("F1", "F2", "F3"))),
        ("@scout why F12?", Command("why", ("F12",))),
        ("@scout open The HSM，uses RSA", Command("open", text="The HSM，uses RSA")),
        ("@scout answer a1: yes", Command("answer", argument="A1", text="yes")),
        ("@migrator go ahead!", Command("go")),
        ("@migrator go F2, thanks", Command("go", ("F2",))),
        ("@migrator replace c2: 旧记录", Command("replace", argument="C2", text="旧记录")),
        ("@migrator waive t/test_a.py::test_B[x-1].", Command("waive", argument="t/test_a.py::test_B[x-1]")),
        ("@migrator waive `signs a receipt` for F2", Command("waive", ("F2",), argument="signs a receipt")),
        ("@migrator submit F2 fix/Hooks", Command("submit", ("F2",), argument="fix/Hooks")),
        ("@migrator submit BRANCH for F2", Command("submit", ("F2",), argument="BRANCH")),
        ("@migrator submit fix/hooks in pay", Command("submit", repo="pay", argument="fix/hooks")),
    ],
)
def test_commands_as_people_type_them(post, expected):
    assert read(post) == expected


@pytest.mark.parametrize(
    "sentence",
    [
        "go with SHA-256 but keep the old ones readable",
        "retry logic must stay",
        "drop support for TLS 1.1",
        "replace the key every year",
        "status codes must not change",
        "submit handlers are called by the partner",
        "we ship to 40 merchants",
        "yes",
        "Yes, you can drop it.",
        "do not replace it",
        "we will not ship that",
    ],
)
def test_an_engineers_sentence_is_free_text(sentence):
    assert read(f"@migrator {sentence}") == FreeText(sentence)


@pytest.mark.parametrize(
    ("post", "role", "form"),
    [
        ("@shipper ship F2 if CI is green", "shipper", "ship F2"),
        ("@shipper don't ship F2", "shipper", "ship F2"),
        ("@shipper ship F2 `abcdef1`", "shipper", "ship F2 abcdef1"),
        ("@shipper ship it", "shipper", "ship F<number>"),
        ("@shipper merge F2", "shipper", "ship F2"),
        ("Looks good. @shipper ship F2", "shipper", "ship F2"),
        ("@shipper accept F3", "shipper", "accept risk F3: REASON"),
        ("@reviewer reassign F2", "reviewer", "reassign F2 to NAME"),
        ("@scout can you start F1 and F2?", "scout", "start F1, F2"),
        ("@scout looks good to me, so go and start F3 for us today", "scout", "start F3"),
        ("@scout open F4", "scout", "start F4"),
        ("@scout why is F1 first?", "scout", "why F1"),
        ("@migrator go?", "migrator", "go"),
        ("@migrator replace C2", "migrator", "replace C2: TEXT"),
        ("@migrator waive the receipt test", "migrator", "waive TEST"),
        ("@migrator ship F1", "shipper", "ship F1"),
        ("@reviewer ship F1", "shipper", "ship F1"),
    ],
)
def test_a_near_miss_carries_the_exact_form(post, role, form):
    miss = read(post)
    assert isinstance(miss, NearMiss)
    assert (miss.role, miss.form) == (role, form)


@pytest.mark.parametrize(
    "post",
    [
        "@scout why is RSA weak?",
        "@scout what did the last scan find in the vault?",
        "@reviewer how did the review of F1 treat old records?",
    ],
)
def test_a_question_that_holds_a_verb_is_free_text(post):
    assert isinstance(read(post), FreeText)


@pytest.mark.parametrize(
    ("words", "why"),
    [
        ("dismiss F43", "a reason"),
        ("accept risk F43:", "a reason"),
        ("reject F43 it logs the key", "a colon"),
        ("dismiss F43, F44", "a reason"),
        ("reject F43, F44: x", "one finding"),
        ("revert F43 and F44", "one finding"),
        ("don't dismiss F43", "whole post"),
        ("ship F43 after F44", "whole post"),
    ],
)
def test_a_failed_order_is_told_its_own_fault(words, why):
    assert why in read(f"@shipper {words}").why


@pytest.mark.parametrize(
    ("words", "form", "why"),
    [
        ("ship F2-F4, F9", "ship F2, F3, F4, F9", "no range"),
        ("ship F2 to F4 except F3", "ship F2, F4", "no range"),
        ("ship\n- F2\n- F4?", "ship F2, F4", "whole post"),
        ("dismiss F2 to 4: old", "dismiss F2, F3, F4: REASON", "no range"),
        ("ship F2 4be91c0 and F3 if all is well", "ship F2 4be91c0, F3", "whole post"),
        ("ship F2, F3 but not F4", "ship F2, F3", "whole post"),
        ("dismiss all: old", "dismiss F<number>: REASON", "names each"),
    ],
)
def test_what_is_nearly_a_list_gets_the_words_that_would_work(words, form, why):
    miss = read(f"@shipper {words}")
    assert miss.form == form and why in miss.why


@pytest.mark.parametrize(
    ("words", "excepted"),
    [("ship all", ()), ("ship F2 and the rest", ()), ("ship everything but F2-F3", ("F2", "F3"))],
)
def test_ship_all_is_no_order(words, excepted):
    assert read(f"@shipper {words}") == Command("ship-all", excepted)


@pytest.mark.parametrize(
    "post",
    [
        "@migrator v1 must stay readable\n@migrator go",
        "@migrator v1 must stay readable.\r\n\r\nGo ahead, thanks",
        "v1 must stay readable. @Migrator go",
        "@migrator go\nv1 must stay readable",
        "@migrator replace C1: v1 must stay readable\n@migrator go",
    ],
)
def test_a_command_is_never_stored_inside_a_constraint(post):
    miss = read(post)
    assert miss.form == "go"
    assert "did not run and I stored nothing" in miss.why


@pytest.mark.parametrize("rest", ["go with SHA-256", "```\ngo\n```", "\n    retry", "> go", "\nand v2"])
def test_a_constraint_may_have_several_lines(rest):
    assert read(f"@migrator keep v1\n{rest}") == FreeText(f"keep v1\n{rest}")
    assert read(f"@migrator replace C1: keep v1\n{rest}").text == f"keep v1\n{rest}"


def test_a_near_miss_names_the_rooms_finding():
    assert read("@shipper ship it", finding="F7").form == "ship F7"


def test_an_ambiguous_date_is_asked_back():
    miss = read("@shipper delegate to @deputy until 02/03/2027")
    assert "2027-02-03 (3 February) or 2027-03-02 (2 March)" in miss.why


@pytest.mark.parametrize("text", ["thanks", "Thank you so much!", "ok, great 👍", ":+1:", "nice work :tada:"])
def test_pleasantries(text):
    assert is_pleasantry(text)


@pytest.mark.parametrize("text", ["yes", "no", "thanks, but keep v1", "10", "旧记录必须可读", "ok to drop"])
def test_answers_are_not_pleasantries(text):
    assert not is_pleasantry(text)
