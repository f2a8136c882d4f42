"""Hides parts of a file from a model in a way that an edit of the file can undo."""

import re
from dataclasses import dataclass

from shiproom.guard.injection import attack_phrases
from shiproom.guard.secrets import MASK, Secrets, replaced

PLACEHOLDER = re.compile(r"\[(?:masked|withheld)#\d+\]")
MOST_PLACEHOLDERS = 200


@dataclass(frozen=True)
class Redaction:
    """Numbered placeholders for one text. They keep every line where it was."""

    secrets: Secrets
    placeholders: dict[str, str]
    # Why phrases were withheld. Masking a secret is no denial.
    reasons: tuple[str, ...]
    # Past the limit, secrets are masked for good, and the text can no longer be edited.
    overflows: bool

    @classmethod
    def over(cls, text: str) -> "Redaction":
        attacks, secrets = dict(attack_phrases(text)), Secrets.found_in(text)
        kinds = {text[start:end]: "masked" for start, end in secrets.spans(text)}
        kinds = dict.fromkeys(attacks, "withheld") | kinds
        first = list(kinds.items())[:MOST_PLACEHOLDERS]
        placeholders = {value: f"[{kind}#{number}]" for number, (value, kind) in enumerate(first, 1)}
        reasons = tuple(dict.fromkeys(attacks.values()))
        return cls(secrets, placeholders, reasons, len(kinds) > MOST_PLACEHOLDERS)

    def hide(self, text: str) -> str:
        text = replaced(text, self.secrets.spans(text), self._stand_in)
        for phrase in sorted(self.placeholders, key=len, reverse=True):
            if self.placeholders[phrase].startswith("[withheld"):
                text = text.replace(phrase, self.placeholders[phrase])
        return text

    def restore(self, text: str) -> str:
        values = {placeholder: value for value, placeholder in self.placeholders.items()}
        return PLACEHOLDER.sub(lambda match: values.get(match[0], match[0]), text)

    def _stand_in(self, value: str) -> str:
        if value in self.placeholders or self.overflows:
            return self.placeholders.get(value, MASK)
        # The model wrote this itself, perhaps around a placeholder, and must be able to edit it again.
        for known in sorted(self.secrets.values & self.placeholders.keys(), key=len, reverse=True):
            value = value.replace(known, self.placeholders[known])
        return value
