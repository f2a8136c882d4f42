"""A cheap first look at text on its way to a model. The tool policy never relies on it."""

from shiproom.guard.injection import GUARD_VERSION, Screening, screen
from shiproom.guard.redaction import PLACEHOLDER, Redaction
from shiproom.guard.secrets import mask

__all__ = ["GUARD_VERSION", "PLACEHOLDER", "Redaction", "Screening", "mask", "screen"]
