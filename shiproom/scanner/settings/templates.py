"""Takes the actions of Helm, Jinja, ERB and their like out of a text, so that its own parser can read it."""

import re

from shiproom.scanner.settings.entries import Word, blank

OPENING = re.compile(r"\$?\{\{|\{%|\{#(?=[\s-])|<%|%\{(?=~?\s*(?:if|else|end|for))")
CLOSING = {"{{": "}}", "{%": "%}", "{#": "#}", "<%": "%>", "%{": "}"}
PRINTS_NOTHING = re.compile(
    r"\{[%#]|%\{|<%(?!=)|\{\{[-~]?\s*(?:[/#^!]|\$\w+\s*:?=|(?:if|else|end|range|with|define|block)\b)"
)
DEFAULT = re.compile(r"""(?:\b(?:default|d|or)[ (]+|\|\| *)["']([\w+!@-](?:[\w.,+!@/ -]|:(?=\S))*)["']""")
VARIABLE_WITH_DEFAULT = re.compile(r"\$\{[\w.-]+:[-=]?([^${}?][^${}]*)\}|#\{ENV\[[^\]]+\] *\|\|([^{}]+)\}")


def without_actions(text: Word) -> Word:
    """An action becomes its default value, or `$__` of its own length, or space where it prints no value."""
    source, parts, done = text.text, [], 0
    unclosed: set[str] = set()
    for opening in OPENING.finditer(source):
        start, closing = opening.start(), CLOSING[opening[0][-2:]]
        if start < done or closing in unclosed:
            continue
        end = source.find(closing, opening.end())
        if end < 0:
            unclosed.add(closing)
            continue
        end += len(closing)
        before, after = source[max(start - 200, 0) : start], source[end : end + 200]
        # Alone on its line, it prints whole lines.
        line = re.sub(r"\{\{.*?\}\}", "", before.rpartition("\n")[2] + after.partition("\n")[0])
        action = source[start:end]
        # Line feeds, since spaces would count as the indentation of a YAML block.
        filler = stand_in(action, before[-1:], after[:1]) if line.strip() else "\n" * len(action)
        parts += [source[done:start], filler]
        done = end
    return Word("".join(parts) + source[done:], text.start)


def stand_in(action: str, before: str, after: str) -> str:
    if PRINTS_NOTHING.match(action):
        return re.sub(r".+", blank, action)
    is_whole_value = before in " \t\"'" and after in " \t\n\"';"
    if is_whole_value and "\n" not in action and (default := DEFAULT.search(action)):
        return (" " * default.start(1) + default[1]).ljust(len(action))
    return "$".ljust(len(action), "_")


def with_default(word: Word) -> Word:
    """`${NAME:-value}` in a shell, `${name:value}` in Spring, and `#{ENV['NAME'] || value}` in Ruby."""
    match = VARIABLE_WITH_DEFAULT.fullmatch(word.text)
    return word.part(*match.span(match.lastindex or 0)).unquoted() if match else word


def is_unknown(word: Word) -> bool:
    """Whether some of it is filled in later. `!SSLv3` is not."""
    return "$" in word.text or bool(re.fullmatch(r"@\w+@|%\w+%|%\(\w+\)s|__\w+__", word.text))
