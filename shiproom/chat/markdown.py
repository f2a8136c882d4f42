"""Makes untrusted text inert in a post: it notifies nobody, loads nothing and breaks no layout.

Mattermost reads mentions after it has undone backslash escapes, so escaping cannot help. A word
that could act as markup goes into a code span instead, which also reads well in a terminal.
"""

import re

from markdown_it import MarkdownIt

_BLOCKS = MarkdownIt("commonmark", {"html": False}).disable("inline")
# Terminal controls, text-direction overrides, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SPAN = r"(?<!`)`[^`]{1,400}`(?!`)"
_WORD = re.compile(rf"(?:{_SPAN}|\S)+")
_ACTIVE = re.compile(
    r"""[@＠`\\*~]                      # mentions, code, escapes, emphasis, channel links
      | :// | www\d*\. | mailto: | tel:  # links, and so previews
      | !\[ | \][(:\[] | ^\[.*\]$       # images, links and their definitions
      | <[\w/!?] | &\#?\w+;             # tags and character references
      | (?<![^\W_])_ | _(?![^\W_])      # an underscore inside a word is plain""",
    re.VERBOSE | re.IGNORECASE,
)
_OPENS_BLOCK = re.compile(r"#+$|>|[-+=|:]+$|\d+[.)]$")
_LIST_ITEM = re.compile(r"[ \t]*(?:(?:[-*+]|\d{1,9}[.)]) +(?=\S))?")


def inline(text: str) -> str:
    """One line of prose."""
    return _WORD.sub(_inert_word, _one_line(text))


def cell(text: str) -> str:
    """Prose for a table. Renderers disagree on escaped pipes, so a broken bar stands in."""
    return inline(text.replace("|", "¦"))


def code(text: str) -> str:
    """A code span, on one line. It is safe in a table too once it has passed through `cell`."""
    text = _one_line(text)
    ticks = "`" * (_longest_ticks(text) + 1)
    pad = " " if "`" in text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}" if text else ""


def fence(text: str, language: str = "") -> str:
    """A code block that nothing inside can close. It must start a line."""
    body = "\n".join(_lines(text)).strip("\n")
    ticks = "`" * max(3, _longest_ticks(body) + 1)
    return f"{ticks}{re.sub(r'[^a-z0-9+-]', '', language)}\n{body}\n{ticks}"


def block(text: str) -> str:
    """Several lines of prose. Lists and code blocks keep their shape. It must start a line."""
    lines = _lines(text)
    pieces: list[str] = []
    done = 0
    for token in _BLOCKS.parse("\n".join(lines)):
        if token.type in ("fence", "code_block") and token.level == 0 and token.map:
            pieces += map(_inert_line, lines[done : token.map[0]])
            pieces.append(fence(token.content, token.info))
            done = token.map[1]
    return "\n".join([*pieces, *map(_inert_line, lines[done:])]).strip("\n")


def quote(text: str) -> str:
    """`block`, as a quotation. Leave an empty line after it."""
    return "\n".join(f"> {line}".rstrip() for line in block(text).split("\n"))


def _lines(text: str) -> list[str]:
    return [_UNPRINTABLE.sub("\ufffd", line) for line in text.splitlines()]


def _one_line(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", " ".join(text.split()))


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _inert_line(line: str) -> str:
    marker = _LIST_ITEM.match(line)
    at = marker.end() if marker else 0
    return (line[:at] + inline(line[at:])).rstrip()


def _inert_word(match: re.Match[str]) -> str:
    word = match[0]
    opens_block = match.start() == 0 and _OPENS_BLOCK.match(word)
    if not opens_block and not _ACTIVE.search(re.sub(_SPAN, "x", word)):
        return word
    core = word.rstrip(".,;:!?") or word
    return code(core) + word[len(core) :]
