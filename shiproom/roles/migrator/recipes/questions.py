"""Questions that decide a recipe. Code reads each answer as a yes or a no."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from shiproom.roles.migrator.recipes import advice

_ANSWER = re.compile(r"(?i)\W*(?:(?P<yes>yes|yep|yeah|y)|nope|no|n)[*_]*\s*(?:[,.;:!(—–]|-\s|$)")
# "No, but billing keeps a copy" is not a no.
_RESERVATION = re.compile(
    r"(?i)\?|\b(but|except|unless|although|though|however|only|apart|maybe|perhaps|probably|think|guess|sure)\b"
)


def yes_or_no(answer: str) -> bool | None:
    word = _ANSWER.match(answer.strip())
    return bool(word["yes"]) if word and not _RESERVATION.search(answer) else None


@dataclass(frozen=True)
class Question:
    text: str
    stops_on: bool
    stops_because: str
    # Why the recipe cannot go on without an answer. If it can, the card lists the question as unanswered.
    needed_because: str = ""

    @classmethod
    def named(cls, name: str, needed_because: str = "", **details: str) -> "Question":
        entry = advice.section("questions")[name]
        return cls(
            entry["text"].format(**details), entry["stops_on"] == "yes", entry["because"], needed_because
        )

    def is_stopped_by(self, answers: Mapping[str, str]) -> bool:
        return yes_or_no(answers.get(self.text, "")) is self.stops_on

    def still_needed(self, answers: Mapping[str, str]) -> str:
        """What to tell the engineer, if this question is not settled."""
        if self.text in answers and yes_or_no(answers[self.text]) is None:
            return f"I need a plain yes or no to “{self.text}”"
        if self.text not in answers and self.needed_because:
            return f"{self.needed_because}, so I need a yes or a no to “{self.text}”"
        return ""
