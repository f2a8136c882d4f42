"""A cheap first look at text on its way to a model. The tool policy never relies on it."""

from shiproom.roles.guard.attacks import GUARD_VERSION, Screening, screen
from shiproom.roles.guard.secrets import mask
from shiproom.roles.guard.veil import PLACEHOLDER, Redaction

__all__ = ["GUARD_VERSION", "PLACEHOLDER", "Redaction", "Screening", "mask", "screen"]
