"""Hides parts of a file from a model in a way that an edit of the file can undo."""

import re
from dataclasses import dataclass

from shiproom.guard.injection import attack_phrases
from shiproom.guard.secrets import mask, secret_spans

PLACEHOLDER = re.compile(r"\[(?:masked|withheld)#\d+\]")
MOST_PLACEHOLDERS = 200


@dataclass(frozen=True)
class Redaction:
    """Numbered placeholders for one text. They keep every line where it was."""

    placeholders: dict[str, str]
    # Why phrases were withheld. Masking a secret is no denial.
    reasons: tuple[str, ...]
    # Past the limit, secrets are masked for good, and the text can no longer be edited.
    overflows: bool

    @classmethod
    def over(cls, text: str) -> "Redaction":
        attacks = dict(attack_phrases(text))
        kinds = {text[start:end]: "masked" for start, end in secret_spans(text)}
        kinds = dict.fromkeys(attacks, "withheld") | kinds
        first = list(kinds.items())[:MOST_PLACEHOLDERS]
        placeholders = {value: f"[{kind}#{number}]" for number, (value, kind) in enumerate(first, 1)}
        return cls(placeholders, tuple(dict.fromkeys(attacks.values())), len(kinds) > MOST_PLACEHOLDERS)

    def hide(self, text: str) -> str:
        if self.overflows:
            text = mask(text)
        for value in sorted(self.placeholders, key=len, reverse=True):
            if value.isidentifier() and not any(map(str.isdigit, value)):
                # A password such as "password" is also a name in the code, which must stay readable.
                text = re.sub(rf"(?<=[\"'`=:]){value}(?![\w(])", self.placeholders[value], text)
            else:
                text = text.replace(value, self.placeholders[value])
        return text

    def restore(self, text: str) -> str:
        values = {placeholder: value for value, placeholder in self.placeholders.items()}
        return PLACEHOLDER.sub(lambda match: values.get(match[0], match[0]), text)
