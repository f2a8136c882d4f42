"""The names that a template hands out, and how one resource refers to another."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from shiproom.templates.fields import Fields, Word
from shiproom.templates.problems import quote, suggest
from shiproom.templates.scope import Scope

MAX_NAME = 64
ACCOUNT = re.compile(r"[a-z0-9][a-z0-9._-]*")
MENTIONABLE = re.compile(r"[^\W_][\w.-]*")
RESERVED = ("all", "channel", "here", "matterbot", "system")


def slug(text: str) -> str:
    """A name that suits both an account and a channel. Empty when the text has no Latin letter or digit."""
    unaccented = "".join(
        char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char)
    )
    return "-".join(re.findall(r"[a-z0-9_]+", unaccented.lower()))[:MAX_NAME].strip("-_")


def check_mention(name: str, fields: Fields, field: str, is_account: bool = False) -> None:
    """Report a name that nobody could write after an `@`."""
    if name in RESERVED:
        fields.mistake(field, f"The chat reserves the name {quote(name)}. Choose another.")
    elif len(name) > MAX_NAME or not (ACCOUNT if is_account else MENTIONABLE).fullmatch(name):
        letters = "lower-case ASCII letters" if is_account else "letters"
        hint = f" Did you mean {quote(slug(name))}?" if slug(name) else ""
        fields.mistake(
            field, f"{quote(name)} must be up to {MAX_NAME} {letters}, digits, `.`, `-` and `_`.{hint}"
        )


def claim(name: str, agent: str, taken: dict[str, str], fields: Fields, field: str) -> None:
    """Give the agent this name, unless `taken` says that it means someone else."""
    owner = f"the agent {quote(agent)}"
    if taken.setdefault(name, owner) != owner:
        fields.mistake(field, f"The name {quote(name)} already belongs to {taken[name]}.")


class Index:
    """Finds a resource's key from any word that stands for it. An ignored resource has an empty key."""

    def __init__(self, kind: str, keys: Mapping[str, str], scope: Scope) -> None:
        self._kind = kind
        self._keys = keys
        self._scope = scope

    def __contains__(self, word: str) -> bool:
        return word in self._keys

    def find(self, line: int, word: str) -> str:
        if word in self:
            return self._keys[word]
        hint = "Its `if` leaves it out." if word in self._scope.skipped else suggest(word, self._keys)
        self._scope.problems.mistake(line, f"There is no {self._kind} {quote(word)}. {hint}")
        return ""

    def listed(self, words: Iterable[Word]) -> tuple[str, ...]:
        keys = [self.find(line, word) for line, word in words]
        return tuple(dict.fromkeys(filter(None, keys)))
