"""Shortens a post that the server would refuse, without letting inert text out of its code block."""

from markdown_it import MarkdownIt

from shiproom.chat.markdown import inline

# Every server takes this much.
ALWAYS_FITS = 4000
_LONGEST_ENDING = 800
_BLOCKS = MarkdownIt("commonmark", {"html": False}).disable("inline")


def shorten(text: str, limit: int, note: str) -> str:
    """The first lines, the note, and the last paragraph, which tends to say what to do next."""
    ending = _last_paragraph(text)
    # The margin leaves room to close a fence.
    start = text[: limit - len(note) - len(ending) - 200]
    head = start.rpartition("\n")[0] or inline(start[:400])
    last = _BLOCKS.parse(f"{head}\n\nx")[-1]
    if last.type == "fence":
        head += f"\n{last.markup}"
    shortened = f"{head}\n\n{note}\n\n{ending}".strip()
    return shortened if len(shortened) <= limit else note


def _last_paragraph(text: str) -> str:
    blocks = _BLOCKS.parse(text)
    if not blocks or blocks[-1].type != "paragraph_close":
        return ""
    return blocks[-2].content if len(blocks[-2].content) <= _LONGEST_ENDING else ""
