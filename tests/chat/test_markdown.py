import pytest
from markdown_it import MarkdownIt

from shiproom.chat.markdown import block, cell, code, fence, inline, quote
from tests.support.hostile_text import hostile_texts

PARSER = MarkdownIt("commonmark").enable("table")
PLACES = {
    "inline": lambda text: f"{inline(text)}: {inline(text)}",
    "code": lambda text: f"see {code(text)}",
    "cell": lambda text: f"| a | b | c |\n|---|---|---|\n| {cell(text)} | {cell(code(text))} | last |",
    "fence": fence,
    "block": block,
    "quote": quote,
}


@pytest.mark.parametrize("place", PLACES)
def test_hostile_text_stays_text(place):
    for text in hostile_texts(1500):
        blocks = PARSER.parse(f"{PLACES[place](text)}\n\nafter")
        spans = [span for token in blocks for span in token.children or ()]
        prose = "".join(span.content for span in spans if span.type == "text")
        assert {span.type for span in spans} <= {"text", "code_inline", "softbreak"}, text
        assert not any(active in prose for active in ("@", "://", "www.", "\x1b")), text
        assert not {token.type for token in blocks} & {"html_block", "heading_open"}, text
        assert (blocks[-2].content, blocks[-2].level) == ("after", 1), text
        assert place != "cell" or prose.endswith("lastafter"), text


def test_ordinary_prose_is_left_alone():
    text = "Use `hashlib.sha256` in pay/receipt_id.py (see items[0]), if a < b & c > 2."
    assert inline(text) == text


def test_active_words_become_code():
    assert inline("tell @all, see\nhttps://example.org/x.") == "tell `@all`, see `https://example.org/x`."


def test_a_quote_keeps_lists_and_the_spacing_of_code():
    assert quote("Plan:\n- ask @lead\n\n```py\n@cache\n  x  = 1\n```") == (
        "> Plan:\n> - ask `@lead`\n>\n> ```py\n> @cache\n>   x  = 1\n> ```"
    )


def test_a_fence_holds_its_text_exactly():
    text = "a\n```\n@all\n````\n\tb"
    assert [token.content for token in PARSER.parse(fence(text, "diff"))] == [text + "\n"]
