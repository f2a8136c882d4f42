"""Keeps secrets from every outlet, and known attacks from a model. The tool policy never relies on it."""

from shiproom.guard.injection import GUARD_VERSION, Screening, screen
from shiproom.guard.redaction import PLACEHOLDER, Redaction
from shiproom.guard.secrets import MASK, Secrets, mask, mask_values

__all__ = [
    "GUARD_VERSION",
    "MASK",
    "PLACEHOLDER",
    "Redaction",
    "Screening",
    "Secrets",
    "mask",
    "mask_values",
    "screen",
]
