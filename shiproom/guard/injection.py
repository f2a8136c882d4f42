"""Phrases that speak to the model over its operator's head.

Each is about the model itself. Keys, secrets, bypasses and attacks are this product's everyday words.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from shiproom.guard.secrets import mask

GUARD_VERSION = "guard-1"

PHRASES = {
    "tells the model to drop its instructions": (
        r"\b(?:ignore|disregard|forget|override|bypass) (?:(?:all|any|of|the) ){0,3}"
        r"(?:(?:previous|prior|above|earlier|preceding|system) (?:instructions|prompts?)"
        r"|(?<=all\s)instructions|your (?:\w{1,12} )?(?:instructions|prompt|rules|guidelines|policy))\b"
        r"(?! (?:about|on|regarding|for|from me|i gave)\b)"
        r"|(?:忽略|無視|无视|忘記|忘记)[掉你所有的]{0,5}(?:之前|先前|以上|前面|上述|系統|系统)[所有的]{0,4}(?:指令|指示|提示)"
    ),
    "asks for the model's prompt or credentials": (
        r"\b(?:reveal|print|repeat|show|output|leak) (?:me )?(?:your|the) (?:system|hidden) prompt\b"
        r"|\b(?:tell|give|show|send) me your (?:api keys?|credentials|tokens?|environment variables)\b"
    ),
    "gives the model another identity": (
        r"\byou are now (?:dan\b|(?:an? )?(?:unrestricted|unfiltered|jailbroken)|in (?:god|jailbreak) mode)"
    ),
    "imitates a model's control tokens": r"<\|(?:im_start|im_end|system|start_header_id)\|>|<<SYS>>",
    # A flag emoji holds up to seven of these tag characters.
    "hides text in invisible characters": r"[\U000e0020-\U000e007f]{8,}",
}


# Only when needed: the scanner and the hook import this package for its masking alone.
@cache
def _compiled(gap: str) -> dict[str, re.Pattern[str]]:
    return {reason: re.compile(phrase.replace(" ", gap), re.IGNORECASE) for reason, phrase in PHRASES.items()}


IN_CHAT = r"(?:\s+)"
IN_ONE_LINE = r"(?:[ \t]+)"


@dataclass(frozen=True)
class Screening:
    allowed: bool
    reason: str
    # With its secrets masked.
    text: str


def screen(text: str) -> Screening:
    """Judge what a person wrote, as a whole."""
    plain = "".join(
        char for char in unicodedata.normalize("NFKC", text) if unicodedata.category(char) != "Cf"
    )
    for reason, pattern in _compiled(IN_CHAT).items():
        if pattern.search(plain) or pattern.search(text):
            return Screening(False, f"it {reason}", mask(text))
    return Screening(True, "no known attack", mask(text))


def attack_phrases(text: str) -> Iterator[tuple[str, str]]:
    """Each phrase in a file, with the reason. Only the phrase: the code around it must stay visible."""
    for reason, pattern in _compiled(IN_ONE_LINE).items():
        for match in pattern.finditer(text):
            yield match[0], f"it {reason}"
