import pytest
from markdown_it import MarkdownIt

from shiproom.bot.mattermost.shorten import shorten
from shiproom.chat.markdown import block, fence, inline, quote
from tests.support.hostile_text import hostile_texts


@pytest.mark.parametrize("place", [fence, block, quote, inline])
def test_a_cut_lets_no_inert_text_loose(place):
    for seed in range(40):
        text = shorten(place(" ".join(hostile_texts(200, seed))), 1500, "NOTE")
        spans = [span for token in MarkdownIt().parse(text) for span in token.children or ()]
        prose = "".join(span.content for span in spans if span.type == "text")
        assert len(text) <= 1500
        assert "NOTE" in prose and "@" not in prose and "://" not in prose
