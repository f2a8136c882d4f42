import random
import re
from datetime import date

import pytest

from shiproom.chat.orders import parse_order
from shiproom.chat.phrases import MOST_FINDINGS, Command
from shiproom.errors import Refused

TODAY = date(2027, 1, 6)
SHIP = Command("ship", ("F2",))


def order(post):
    return parse_order(post, "shipper", TODAY)


@pytest.mark.parametrize(
    "post",
    [
        *["@shipper ship F2", "@shipper ship F2, thanks!", "@Shipper  SHIP f2.", "@shipper: please ship F2"],
        *["please @shipper ship F2", " @shipper,\nship\u00a0F2 \n", "＠shipper：ship\u3000Ｆ２，thank you。"],
    ],
)
def test_an_order_as_people_type_it(post):
    assert order(post) == SHIP


@pytest.mark.parametrize(
    "post",
    [
        *["> @shipper ship F2", "`@shipper ship F2`", "@shipper `ship F2`", "```\n@shipper ship F2\n```"],
        *["    @shipper ship F2", "@shipper\n\n    ship F2", "@shipper\n> ship F2", '"@shipper ship F2"'],
        *[
            "@shipper don't ship F2",
            "@shipper ship F2 if CI is green",
            "@shipper ship F2?",
            "@shipper ship F2？",
        ],
        *[
            "@shipper ship F2, no thanks",
            "@shipper ship F2...",
            "~~@shipper ship F2~~",
            "@shipper revert F2 F3",
        ],
        *["ship F2", "@shipper2 ship F2", "@shipper:ship F2", "@shipper ſhip F2", "@shipper ship F2\u200b3"],
        *[
            "@shipper ship F2\nnot yet",
            "I will say @shipper ship F2",
            "@shipper ship F2 abc",
            "@shipper ship F٢",
        ],
        *["@shipper accept risk F2", "@shipper accept risk F2: ", "@shipper accept risk F2: REASON"],
        *["@shipper accept risk F2: should we?", "@shipper dismiss F2: if legal agrees"],
        *[
            "@shipper accept risk F2: old, review on 01/02/2027",
            "@shipper accept risk F2: old, review in a bit",
        ],
        *["@shipper accept risk F2: old, review on 2020-01-01", "@shipper reject F2: no\n@shipper ship F3"],
        *["@shipper delegate to @deputy", "@shipper delegate to @deputy until Friday if I am away"],
    ],
)
def test_not_an_order(post):
    assert order(post) is None


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("ship F2 ABCDEF1", Command("ship", ("F2",), argument="abcdef1")),
        ("accept risk F3: not ours to fix", Command("accept-risk", ("F3",), text="not ours to fix")),
        (
            "accept risk F3：网关，旧的，review in 90 days, thanks",
            Command("accept-risk", ("F3",), text="网关，旧的", day=date(2027, 4, 6)),
        ),
        (
            "accept risk F3: under review by the vendor. Review on 1 March 2027.",
            Command("accept-risk", ("F3",), text="under review by the vendor", day=date(2027, 3, 1)),
        ),
        (
            "accept risk F3: under review by the vendor",
            Command("accept-risk", ("F3",), text="under review by the vendor"),
        ),
        ("reject F1: why is `key` logged?", Command("reject", ("F1",), text="why is `key` logged?")),
        ("dismiss F1: a cache key", Command("dismiss", ("F1",), text="a cache key")),
        ("revert F1", Command("revert", ("F1",))),
        ("extend F1", Command("extend", ("F1",))),
        ("pause", Command("pause")),
        ("resume please", Command("resume")),
        (
            "delegate to @Deputy until Jan 20, thanks",
            Command("delegate", argument="deputy", day=date(2027, 1, 20)),
        ),
        ("withdraw delegation", Command("withdraw-delegation")),
        ("reassign F1 to @backup_reviewer.", Command("reassign", ("F1",), argument="backup_reviewer")),
    ],
)
def test_every_order(words, expected):
    assert order(f"@shipper {words}") == expected


def test_an_order_needs_the_account_that_it_is_read_for():
    assert parse_order("@pq-shipper ship F2", "pq-shipper", TODAY) == SHIP
    assert parse_order("@shipper ship F2", "pq-shipper", TODAY) is None


@pytest.mark.parametrize(
    "listed",
    [
        *[" F2, F3 and F7", " f2 f3 f7", " F2, F3, and F7", " F2,F3&F7", " F2; F3 & F7", " F2，F3、F7"],
        *["\nF2\nF3\r\nF7", "\n- F2\n- F3\n- F7"],
    ],
)
def test_a_list_as_people_type_it(listed):
    findings = ("F2", "F3", "F7")
    assert order(f"@shipper ship{listed}, thanks") == Command("ship", findings)
    assert order(f"@shipper dismiss{listed}: as F9") == Command("dismiss", findings, text="as F9")
    assert order(f"@shipper accept risk{listed}: old") == Command("accept-risk", findings, text="old")


@pytest.mark.parametrize(
    "words",
    [
        *["ship all", "ship the rest", "ship F2 and the rest", "ship F2-F7", "ship F2 - F7", "ship F2\n- F7"],
        *[
            "ship F2 to F7",
            "ship F2..F7",
            "ship F2 or F3",
            "ship F2, 3",
            "ship F2F3",
            "ship F2 and",
            "ship F2,, F3",
        ],
        *["ship F2, F3 but not F4", "ship F2, abcdef1", "ship F2 abcdef1 abcdef2", "ship F2 abcdef1and F3"],
        *[
            "dismiss F2 abcdef1, F3: x",
            "reject F2, F3: x",
            "extend F2 F3",
            "publish F2, F3",
            "ship F2\n\n    F3",
        ],
    ],
)
def test_not_a_list(words):
    assert order(f"@shipper {words}") is None


def test_each_finding_of_a_ship_has_its_own_commit():
    found = order("@shipper ship F2 4BE91C0, F3 and F7 f123456 F8, f123456")
    commits = {finding: found.about(finding).argument for finding in found.findings}
    assert commits == {"F2": "4be91c0", "F3": "", "F7": "f123456", "F8": "", "F123456": ""}
    assert order("@shipper ship F2 f123456") == Command("ship", ("F2",), argument="f123456")


def test_a_repeated_finding_counts_once_unless_its_commits_differ():
    assert order("@shipper ship F2, f2") == SHIP
    found = order("@shipper ship F2 abcdef1, F3 1111111, F2, F2 abcdef12, F3 2222222")
    assert found.findings == found.repeated == ("F2", "F3")
    assert found.about("F2").argument == "abcdef12"
    with pytest.raises(Refused, match="different commits for F3"):
        found.about("F3")


def test_the_longest_list_fits_a_post_with_its_commits():
    items = [f"F{number} {number:012}" for number in range(10_000, 10_001 + MOST_FINDINGS)]
    assert len(order(f"@shipper ship {', '.join(items[1:])}").commits) == MOST_FINDINGS
    assert order(f"@shipper ship {', '.join(items)}") is None


ORDERS = ["ship F2", "ship F2 abcdef1", "revert F2", "extend F2", "pause", "resume", "withdraw delegation"]
HARMLESS = ["please", "thanks", ",", "!", ".", " ", "\n"]
FOREIGN = [
    *[
        "don't",
        "not",
        "no",
        "never",
        "if",
        "unless",
        "when",
        "maybe",
        "later",
        "should",
        "but",
        "all",
        "ship",
    ],
    *[
        "?",
        "？",
        ">",
        "`",
        "```",
        "~~",
        '"',
        "(",
        "[",
        "#",
        "-",
        "\u200b",
        "\u202e",
        "不",
        "@scout",
        "@shipper",
    ],
]


def bare_words(post):
    """An oracle that shares nothing with the parser: what is left without courtesy and spacing."""
    return [word for word in re.split(r"[\s,.!]+", post) if word not in ("", "please", "thanks")]


def test_no_post_outside_the_grammar_yields_an_order():
    chance = random.Random(3)
    accepted = 0
    for _ in range(8000):
        words = ["@shipper", *chance.choice(ORDERS).split()]
        for _ in range(chance.randint(0, 3)):
            words.insert(chance.randint(0, len(words)), chance.choice(chance.choice([HARMLESS, FOREIGN])))
        if chance.random() < 0.1:
            chance.shuffle(words)
        post = "".join(word + chance.choice([" "] * 7 + [""]) for word in words)
        if found := order(post):
            accepted += 1
            said = " ".join(bare_words(post))
            assert said in [f"@shipper {known}" for known in ORDERS], post
            assert [found.verb.split("-")[0], *found.findings] == bare_words(post)[
                1 : 2 + len(found.findings)
            ]
    assert accepted > 1000


GAPS = [", ", ",", " ", " and ", ", and ", " & ", "\n", ";"]
COMMITS = ["", "", "abcdef1", "f123456", "0" * 40]


def test_a_list_orders_exactly_what_it_names_and_nothing_with_a_foreign_word():
    chance = random.Random(4)
    for _ in range(2000):
        verb, end = chance.choice(
            [("ship", ""), ("ship", "."), ("dismiss", ": as F50"), ("accept risk", ": old")]
        )
        commits = {f"F{number}": chance.choice(COMMITS) if verb == "ship" else "" for number in range(1, 13)}
        named = chance.choices(list(commits), k=chance.randint(1, 8))
        pieces = [f"@shipper {verb}"]
        for at, finding in enumerate(named):
            pieces.append(chance.choice(GAPS) if at else " ")
            pieces.append(f"{chance.choice([finding, finding.lower()])} {commits[finding]}".strip())
        found = order("".join(pieces) + end)
        read = [(finding, found.about(finding).argument) for finding in found.findings]
        assert read == [(finding, commits[finding]) for finding in dict.fromkeys(named)], pieces

        foreign = chance.choice([*FOREIGN, "to", "or", "except", "the rest", "..", "7"])
        pieces.insert(chance.randint(1, len(pieces)), f" {foreign} ")
        assert order("".join(pieces) + end) is None, pieces
