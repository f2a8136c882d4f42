"""Source in, findings out. The rules are data, in `rules/`."""

from shiproom.scanner.compare import match_findings, new_uses
from shiproom.scanner.lifetimes import read_lifetime
from shiproom.scanner.model import (
    KEPT,
    OPEN,
    WEAK,
    Coverage,
    Gap,
    Lifetime,
    Location,
    Options,
    ScanFinding,
    ScanReport,
    Use,
)
from shiproom.scanner.mosca import urgency, with_lifetime
from shiproom.scanner.output.cbom import to_cbom
from shiproom.scanner.output.sarif import to_sarif
from shiproom.scanner.run import scan
from shiproom.scanner.sighting import CHOSEN
from shiproom.scanner.wrapper_calls import with_every_caller

__all__ = [
    "CHOSEN",
    "KEPT",
    "OPEN",
    "WEAK",
    "Coverage",
    "Gap",
    "Lifetime",
    "Location",
    "Options",
    "ScanFinding",
    "ScanReport",
    "Use",
    "match_findings",
    "new_uses",
    "read_lifetime",
    "scan",
    "to_cbom",
    "to_sarif",
    "urgency",
    "with_every_caller",
    "with_lifetime",
]
