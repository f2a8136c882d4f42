"""What a scan returns: plain frozen values that survive a trip through JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal, Self

from shiproom.errors import ShiproomError

FORMAT = 1

Profile = Literal["nist", "cnsa2"]
Status = Literal[
    "vulnerable",
    "broken",
    "below-policy",
    "review",
    "legacy-read",
    "dual-sign",
    "fallback",
    "not-security",
    "ok",
]
Purpose = Literal["hash", "mac", "kdf", "encryption", "key-exchange", "signature", "tls", "key", "unknown"]
Side = Literal["read", "write", "both"]
Hybrid = Literal["yes", "no", "unknown"]
Priority = Literal["harvest-now", "broken-today", "signature", "below-policy", "review"]

WEAK: tuple[Status, ...] = ("broken", "vulnerable", "below-policy")
OPEN: tuple[Status, ...] = (*WEAK, "review")
KEPT: tuple[Status, ...] = ("fallback", "dual-sign", "legacy-read", "not-security")


@dataclass(frozen=True)
class Options:
    profile: Profile = "nist"
    migration_years: int = 3
    quantum_year: int = 2035
    today: date = field(default_factory=date.today)
    include_all: bool = False
    # Off for a commit's checkout: Git ignores no file that it tracks.
    gitignore: bool = True

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "today": self.today.isoformat()}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(**{**data, "today": date.fromisoformat(data["today"])})


@dataclass(frozen=True)
class Location:
    """Lines and columns count from 1, in characters. Byte offsets index the file as stored."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    start_byte: int
    end_byte: int


@dataclass(frozen=True)
class Use(Location):
    """One algorithm at one place. The bytes span the whole call; `line` is where its method is named."""

    language: str
    api: str
    family: str
    algorithm: str
    purpose: Purpose
    side: Side
    status: Status
    snippet: str
    scope: str = ""
    # Where the text or number that chose the algorithm stands. It may be in another file.
    literal: Location | None = None
    # The project's own wrapper that this calls, or the use that it was generated from. They share a finding.
    via: Location | None = None
    sunset: date | None = None
    note: str = ""
    finding: str | None = None

    def to_json(self) -> dict[str, Any]:
        literal, via = (each and dict(vars(each)) for each in (self.literal, self.via))
        return {**vars(self), "literal": literal, "via": via, "sunset": _day_text(self.sunset)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        literal, via = (data[name] and Location(**data[name]) for name in ("literal", "via"))
        return cls(**{**data, "literal": literal, "via": via, "sunset": _day(data["sunset"])})


@dataclass(frozen=True)
class Lifetime:
    """How long the data must stay secret or trusted, and who says so."""

    years: float
    source: str
    quote: str = ""


@dataclass(frozen=True)
class ScanFinding:
    """The uses that one change could fix."""

    fingerprint: str
    path: str
    family: str
    algorithm: str
    purpose: Purpose
    title: str
    priority: Priority
    status: Status
    uses: tuple[Use, ...]
    lifetime: Lifetime | None = None
    # Years past the last safe day to start migrating; negative while there is time left.
    lateness: float | None = None
    sunset: date | None = None

    @property
    def line(self) -> int:
        return self.uses[0].line

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "uses": [use.to_json() for use in self.uses],
            "lifetime": dict(vars(self.lifetime)) if self.lifetime else "unknown",
            "sunset": _day_text(self.sunset),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        parsed = {
            "uses": tuple(map(Use.from_json, data["uses"])),
            "lifetime": None if data["lifetime"] == "unknown" else Lifetime(**data["lifetime"]),
            "sunset": _day(data["sunset"]),
        }
        return cls(**{**data, **parsed})


@dataclass(frozen=True)
class ProtocolUse:
    """Code that uses TLS or SSH through one implementation, and whether that offers a hybrid key exchange."""

    protocol: str
    implementation: str
    hybrid: Hybrid
    evidence: str
    # The path and line of each file that uses it.
    places: tuple[tuple[str, int], ...]

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "places": [{"path": path, "line": line} for path, line in self.places]}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(**{**data, "places": tuple((each["path"], each["line"]) for each in data["places"])})


@dataclass(frozen=True)
class Library:
    """A cryptographic library in a manifest or a lock file. Unless exact, `version` is a range or empty."""

    package_type: str
    name: str
    version: str
    is_exact: bool
    path: str
    line: int


@dataclass(frozen=True)
class Gap:
    path: str
    reason: str


@dataclass(frozen=True)
class Coverage:
    """`read` counts the files in `read_in_part` too. Left out are tests, vendored and untracked files."""

    read: int = 0
    read_in_part: tuple[Gap, ...] = ()
    not_assessed: tuple[Gap, ...] = ()
    left_out: int = 0
    left_out_paths: tuple[str, ...] = ()
    # Built files that hold a use.
    generated: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), **{name: [dict(vars(gap)) for gap in getattr(self, name)] for name in _GAPS}}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        gaps = {name: tuple(Gap(**gap) for gap in data[name]) for name in _GAPS}
        return cls(**{**data, **gaps, **{name: tuple(data.get(name, ())) for name in _PATHS}})


_GAPS = ("read_in_part", "not_assessed")
_PATHS = ("left_out_paths", "generated")


@dataclass(frozen=True)
class ScanReport:
    """`findings` are open, most urgent first. `kept` are those whose every use is kept on purpose."""

    options: Options
    uses: tuple[Use, ...]
    findings: tuple[ScanFinding, ...]
    kept: tuple[ScanFinding, ...]
    files: Coverage
    protocols: tuple[ProtocolUse, ...] = ()
    libraries: tuple[Library, ...] = ()

    @property
    def verdict(self) -> Literal["findings", "not-assessed", "incomplete", "clean"]:
        if self.findings:
            return "findings"
        if not self.files.read:
            return "not-assessed"
        return "incomplete" if self.files.read_in_part or self.files.not_assessed else "clean"

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "verdict": self.verdict,
            "assumptions": self.options.to_json(),
            "findings": [finding.to_json() for finding in self.findings],
            "kept": [finding.to_json() for finding in self.kept],
            "uses": [use.to_json() for use in self.uses],
            "protocols": [each.to_json() for each in self.protocols],
            "libraries": [dict(vars(each)) for each in self.libraries],
            "files": self.files.to_json(),
        }

    @classmethod
    def from_json(cls, data: Any) -> Self:
        try:
            if data["format"] != FORMAT:
                raise ShiproomError(f"This scan report has format {data['format']}; we read {FORMAT}.")
            return cls(
                Options.from_json(data["assumptions"]),
                tuple(map(Use.from_json, data["uses"])),
                tuple(map(ScanFinding.from_json, data["findings"])),
                tuple(map(ScanFinding.from_json, data["kept"])),
                Coverage.from_json(data["files"]),
                tuple(map(ProtocolUse.from_json, data.get("protocols", ()))),
                tuple(Library(**each) for each in data.get("libraries", ())),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise ShiproomError(
                f"This is not a report from `shiproom scan --format json` ({error!r})."
            ) from None


def _day(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None


def _day_text(day: date | None) -> str | None:
    return day.isoformat() if day else None
