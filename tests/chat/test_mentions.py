import pytest

from shiproom.chat.mentions import address

NAMES = ["scout", "migrator", "reviewer", "backup_reviewer", "shipper"]


@pytest.mark.parametrize(
    "post",
    [
        *["@Scout", "@scout.", "@scout:", "(@scout)", "@scout's", "@scout，", "cc:@scout", "＠scout"],
        *["**@scout**", "_@scout_", "@scout：scan", "- @scout", "> earlier words\n@scout", "`x` @scout `y`"],
        *[
            "@scout...",
            "# @scout",
            "an unclosed ` tick @scout",
            "```\ncode\n```\n@scout",
            "\ue0000\ue000 @scout",
        ],
    ],
)
def test_a_mention_wakes_the_agent(post):
    assert list(address(post, NAMES)) == ["scout"]


@pytest.mark.parametrize(
    "post",
    [
        *[
            "@scout2 hello",
            "@scout.dia hello",
            "me@scout",
            "@scout-bot",
            "@scout:ship",
            "@scoutさん",
            "请@scout",
        ],
        *["`@scout`", "``a ` @scout``", "```\n@scout\n```", "~~~\n@scout", "    @scout", "> @scout", "scout"],
        *["- > @scout", "> > @scout", "https://example.org/@scout", "@all", "@channel", "@ſcout", ""],
    ],
)
def test_the_agent_stays_asleep(post):
    assert address(post, NAMES) == {}


@pytest.mark.parametrize(
    ("post", "meant"),
    [
        ("@scout scan @migrator help", {"scout": "scan", "migrator": "help"}),
        ("@scout @migrator help", {"scout": "help", "migrator": "help"}),
        ("@scout, @migrator and @shipper: help", {"scout": "help", "migrator": "help", "shipper": "help"}),
        ("@scout status and @reviewer review F1", {"scout": "status", "reviewer": "review F1"}),
        ("@scout scan\n@migrator keep the API", {"scout": "scan", "migrator": "keep the API"}),
        ("@migrator keep v1. @scout status", {"migrator": "keep v1.", "scout": "status"}),
        ("Hey @SCOUT，scan", {"scout": "scan"}),
        ("**@scout** status", {"scout": "status"}),
        ("status @scout", {"scout": "status"}),
        ("old records must stay readable @migrator", {"migrator": "old records must stay readable"}),
        ("@migrator -1 means no limit", {"migrator": "-1 means no limit"}),
        ("@migrator .env files stay", {"migrator": ".env files stay"}),
        ("@migrator keep v1\n@migrator and v2", {"migrator": "keep v1\nand v2"}),
        ("@reviewer reassign F1 to @backup_reviewer", {"reviewer": "reassign F1 to @backup_reviewer"}),
        ("if CI is green @migrator go", {"migrator": "if CI is green @migrator go"}),
    ],
)
def test_each_agent_gets_its_own_words(post, meant):
    assert address(post, NAMES) == meant


def test_an_agent_named_in_passing_does_not_cut_the_sentence():
    sentence = "the list from @scout misses the batch job, which must keep working"
    assert address(f"@migrator {sentence}", NAMES)["migrator"] == sentence


def test_indented_code_under_a_mention_keeps_its_spacing():
    code = "    if legacy:\n        return  sha1(x)"
    assert address(f"@migrator\n\n{code}\n", NAMES) == {"migrator": code}
    assert address(f"@migrator keep this:\n\n{code}", NAMES) == {"migrator": f"keep this:\n\n{code}"}


def test_the_longest_name_wins():
    assert address("@pq-scout_ hi", ["pq-scout", "pq-scout_", "scout"]) == {"pq-scout_": "hi"}
