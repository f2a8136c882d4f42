"""A workspace folder and its `shiproom.toml`."""

import fcntl
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomlkit
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    SecretStr,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from shiproom.address import Address
from shiproom.errors import ShiproomError


def _host(text: str) -> str:
    if not re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?", text):
        raise ValueError("give a host as NAME or NAME:PORT, without a scheme, a path or a wildcard")
    return text


def _endpoint(text: str) -> str:
    try:
        return Address.parse(text).text
    except ShiproomError as error:
        raise ValueError(str(error)) from None


def _site(text: str) -> str:
    if text and not re.fullmatch(r"https?://[\w.-]+(:\d{1,5})?(/[\w.-]*)*", text):
        raise ValueError("give the forge's home page, such as https://git.example.com")
    return text


CONFIG_NAME = "shiproom.toml"
# The test command of a repository that has no tests.
NO_TESTS = "true"
Text = Annotated[str, StringConstraints(min_length=1)]
REPO_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
RepoName = Annotated[str, StringConstraints(pattern=f"^{REPO_NAME}$")]
Host = Annotated[str, AfterValidator(_host)]
# In TOML people write `backup = true` and `size = 3`. The template gives each param its type.
Param = Annotated[
    str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, int | float) else value)
]
PLAIN_WORDS = {"extra_forbidden": "There is no such setting", "missing": "This setting is required"}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class ForgeSettings(Section):
    forge: Literal["", "gitea", "github", "gitlab"] = ""
    # The forge's home page, where the repository's `url` does not tell it.
    forge_url: Annotated[str, AfterValidator(_site)] = ""
    forge_ca_file: Path | None = None
    # The id of the GitHub App that signs in, in place of a token.
    forge_app: PositiveInt | None = None
    # The account that Git pushes ships as, if that is not the token's.
    pusher: str = ""
    # The forge's required checks stand in for our own run of the tests.
    ci: bool = False

    @model_validator(mode="after")
    def _fit_the_forge(self) -> Self:
        if self.forge_app and self.forge != "github":
            raise ValueError("only GitHub has Apps")
        if self.ci and not self.forge:
            raise ValueError("`ci` needs a `forge`")
        return self


class Repository(ForgeSettings):
    url: Text
    test: Text
    branch: Text = "main"
    engineer: str = ""
    # Overrides the migrator's provider for this repository.
    provider: str = ""
    pin: str = ""
    gate: Literal["none", "enforced", "audited"] = "none"
    # Fetches dependencies, in the sandbox. It reaches the package registries and `setup_hosts`.
    setup: str = ""
    setup_hosts: tuple[Host, ...] = ()
    # More files that `setup` installs from, in .gitignore syntax.
    setup_files: tuple[str, ...] = ()
    read_only: tuple[Path, ...] = ()
    # Where the test command leaves JUnit XML, relative to the checkout.
    junit: str = ""
    # These add to the built-in patterns, in .gitignore syntax.
    test_files: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    test_seconds: PositiveInt = 900
    test_memory_mb: PositiveInt = 4096
    # Where it runs in production. A worker probes these addresses, and no others.
    endpoints: tuple[Annotated[str, AfterValidator(_endpoint)], ...] = ()

    @property
    def is_watched_on_forge(self) -> bool:
        """A pull request's check goes by the gate's policy."""
        return bool(self.forge and self.pin) and self.gate != "none"


class Mattermost(Section):
    url: Text
    team: Text
    team_id: Text
    prefix: str = ""
    ca_file: Path | None = None


class LocalRooms:
    """The chat of a workspace that names no server."""

    url = "local"
    prefix = ""


class Limits(Section):
    findings_in_progress: PositiveInt = 3
    parallel_jobs: PositiveInt = 3
    requests_per_minute: PositiveInt = 60
    review_rounds: PositiveInt = 3
    lease_seconds: PositiveInt = 1200
    model_seconds: PositiveInt = 300
    git_seconds: PositiveInt = 600
    worker_silence_seconds: PositiveInt = 30
    watch_seconds: PositiveInt = 300
    forge_seconds: PositiveInt = 60
    audit_hunters: PositiveInt = 2


class Budgets(Section):
    finding_tokens: PositiveInt = 2_000_000
    day_tokens: PositiveInt = 10_000_000


class Scanning(Section):
    profile: Literal["nist", "cnsa2"] = "nist"
    migration_years: int = Field(default=3, ge=0)
    quantum_year: int = Field(default=2035, ge=2000, le=2200)


class SignerLink(Section):
    """Left empty, the workspace runs its own signer."""

    socket: Path | None = None
    address: str = ""
    ca_file: Path | None = None
    certificate_file: Path | None = None
    key_file: Path | None = None


class Config(Section):
    format: Literal[1]
    id: Text
    lead: Text
    lead_id: Text
    created_ms: int
    params: dict[str, Param] = {}
    mattermost: Mattermost | None = None
    signer: SignerLink = SignerLink()
    limits: Limits = Limits()
    budgets: Budgets = Budgets()
    scanning: Scanning = Scanning()
    repos: dict[RepoName, Repository] = {}

    @property
    def chat(self) -> Mattermost | LocalRooms:
        return self.mattermost or LocalRooms()


class Environment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SHIPROOM_", env_ignore_empty=True)

    database_url: SecretStr | None = None
    worker: str = ""


@dataclass(frozen=True)
class Workspace:
    root: Path
    # The text that was last read, and what it says.
    _parsed: list[tuple[str, Config]] = field(default_factory=list, init=False, repr=False, compare=False)

    @classmethod
    def find(cls, start: Path) -> "Workspace":
        start = start.resolve()
        # A slip in -C must not fall through to a workspace further up.
        if not start.exists():
            raise ShiproomError(f"There is no folder {start}.")
        for folder in (start, *start.parents):
            if (folder / CONFIG_NAME).is_file():
                return cls(folder)
        raise ShiproomError(
            f"No workspace at or above {start}. Name one with -C DIR, "
            "or make one with `shiproom init DIR --lead NAME`."
        )

    @property
    def config_file(self) -> Path:
        return self.root / CONFIG_NAME

    @property
    def template_file(self) -> Path:
        return self.root / "template.yaml"

    @property
    def database_file(self) -> Path:
        return self.root / "shiproom.db"

    @property
    def secrets_dir(self) -> Path:
        return self.root / "secrets"

    @property
    def signer_dir(self) -> Path:
        return self.root / "signer"

    @property
    def cache_dir(self) -> Path:
        """Mirrors, fetched dependencies and scan results. All of it can be rebuilt."""
        return self.root / "cache"

    @property
    def scan_cache_dir(self) -> Path:
        return self.cache_dir / "scans"

    def mirror_dir(self, repo: str) -> Path:
        return self.cache_dir / "mirrors" / f"{repo}.git"

    def load(self) -> Config:
        return self._parse(read_text(self.config_file))

    @contextmanager
    def editing(self) -> Iterator[Any]:
        """The file as a mapping that keeps comments. It is saved only if the result is valid."""
        with self._locked():
            exists = self.config_file.exists()
            if exists:
                self.load()
            document = tomlkit.parse(read_text(self.config_file) if exists else "")
            yield document
            text = tomlkit.dumps(document)
            self._parse(text)
            write_private(self.config_file, text.encode())

    def set_repository(self, name: str, values: Mapping[str, Any]) -> None:
        """Like `editing`, but parses only this repository's table: a command may do it hundreds of times."""
        with self._locked():
            text = read_text(self.config_file)
            config = self._parse(text)
            before, table, after = _around_table(text, name, config)
            document: Any = tomlkit.parse(table)
            document.setdefault("repos", {}).setdefault(name, {}).update(values)
            table = tomlkit.dumps(document)
            changed = _validated({**dict(config), "repos": tomllib.loads(table)["repos"]}, self.config_file)
            text = before + table + after
            write_private(self.config_file, text.encode())
            self._parsed[:] = [(text, config.model_copy(update={"repos": config.repos | changed.repos}))]

    def _parse(self, text: str) -> Config:
        config = next((config for known, config in self._parsed if known == text), None)
        if config is None:
            config = parse_config(text, self.config_file)
            self._parsed[:] = [(text, config)]
        return config

    @contextmanager
    def _locked(self) -> Iterator[None]:
        # Two commands at once must not lose a repository or a pin. The file is replaced, so lock its folder.
        folder = os.open(self.root, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)


def _around_table(text: str, name: str, config: Config) -> tuple[str, str, str]:
    """The text before a repository's table, the table, and the text after it. A new one goes at the end.

    In a file whose tables are not laid out as we write them, the middle part is all of it.
    """
    # Inside a string of several lines, a line may look like a header.
    if "\n[repos." in text and '"""' not in text and "'''" not in text:
        if name not in config.repos:
            return text.rstrip("\n") + "\n\n", "", ""
        before, header, rest = text.partition(f"\n[repos.{tomlkit.key(name).as_string()}]\n")
        if header:
            body, bracket, after = rest.partition("\n[")
            return before, header + body + bracket[:1], bracket[1:] + after
    return "", text, ""


def parse_config(text: str, source: Path) -> Config:
    try:
        settings = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ShiproomError(f"{source} is not valid TOML: {error}") from None
    if isinstance(version := settings.get("format"), int) and version > 1:
        raise ShiproomError(f"{source} has format {version}, which needs a newer shiproom.")
    return _validated(settings, source)


def _validated(settings: Mapping[str, Any], source: Path) -> Config:
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        lines = [
            f"  {'.'.join(map(str, item['loc']))}: {PLAIN_WORDS.get(item['type'], item['msg'])}"
            for item in error.errors()
        ]
        raise ShiproomError("\n".join([f"{source} has mistakes:", *lines])) from None


def read_text(path: Path) -> str:
    """A file that a user wrote."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ShiproomError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise ShiproomError(f"Cannot read {path}: {error.strerror}.") from None


def write_private(path: Path, content: bytes) -> None:
    """Replace the file in one step, readable by its owner alone."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
