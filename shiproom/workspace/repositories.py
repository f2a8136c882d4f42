"""Checks repositories and writes them into the workspace, one by one or from a CSV file."""

import csv
import difflib
import io
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shiproom.address import Address
from shiproom.chat.protocol import ChatReader
from shiproom.config import NO_TESTS, REPO_NAME, ForgeSettings, Repository, Workspace, read_text
from shiproom.errors import ShiproomError
from shiproom.forges.connect import Forges
from shiproom.forges.protocol import CHECK
from shiproom.llm.providers import ProviderSpec
from shiproom.repo import Mirror, probe, public_url
from shiproom.state.database import Database
from shiproom.templates.reader import template_of
from shiproom.workspace.forge_setup import forge_settings, require_ci_checks
from shiproom.workspace.open import open_chat
from shiproom.workspace.repo_commands import choose_commands

COLUMNS = ("name", "url", "test", "engineer", "branch", "setup", "provider", "junit", "endpoints")
CODEOWNERS = (
    ".github/CODEOWNERS",
    "CODEOWNERS",
    "docs/CODEOWNERS",
    ".gitlab/CODEOWNERS",
    ".gitea/CODEOWNERS",
)
WHOLE_REPOSITORY = ("*", "/", "/*", "**", "/**", ".*")

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class NewRepository:
    name: str
    url: str
    settings: Settings


def read_listing(file: Path, defaults: Settings) -> list[NewRepository]:
    """Every mistake is reported at once. A relative path is relative to the file."""
    rows = _rows(file)
    header = ["endpoints" if column == "endpoint" else column for column in next(rows)[1]]
    _check_foreign(file, [column for column in header if column and column not in COLUMNS])
    if repeated := [column for column, times in Counter(header).items() if column and times > 1]:
        raise ShiproomError(f"{file} has the column {repeated[0]!r} twice.")
    entries: dict[str, NewRepository] = {}
    mistakes = []
    for line, cells in rows:
        values = {column: cell for column, cell in zip(header, cells, strict=False) if cell}
        name, url = values.pop("name", ""), values.pop("url", "")
        if "" in values or any(cells[len(header) :]):
            mistakes.append(f"{file}:{line}: a cell has no column. Quote a command that holds the separator.")
        elif not name or not url:
            mistakes.append(f"{file}:{line}: a row needs a name and a url.")
        elif name.lower() in entries:
            mistakes.append(f"{file}:{line}: {name} is listed twice.")
        else:
            beside = file.parent / url
            settings = {**defaults, **{column: values[column] for column in COLUMNS if column in values}}
            # A spreadsheet takes `true` for a Boolean, and saves it in capitals.
            if values.get("test", "").lower() == NO_TESTS:
                settings["test"] = NO_TESTS
            if "endpoints" in values:
                settings["endpoints"] = re.findall(r"[^\s,;]+", values["endpoints"])
            entries[name.lower()] = NewRepository(name, str(beside) if beside.exists() else url, settings)
    if mistakes or not entries:
        raise ShiproomError("\n".join(mistakes) or f"{file} lists no repository.")
    return list(entries.values())


def _check_foreign(file: Path, columns: list[str]) -> None:
    """A list of services has columns of its own. One that looks like ours is a slip, and must not be lost."""
    for column in columns:
        near = difflib.get_close_matches(column, COLUMNS, 1, 0.75)
        if meant := near or [ours for ours in COLUMNS[2:] if ours in re.split(r"[\W_]+", column)]:
            raise ShiproomError(f"{file} has a column {column!r}. Did you mean {meant[0]!r}?")
    if columns:
        print(f"warning: {file}: these columns are not used: {', '.join(columns)}", file=sys.stderr)


def _rows(file: Path) -> Iterator[tuple[int, list[str]]]:
    """The header, then the rows under it. The header tells which separator the file uses."""
    text = read_text(file)
    for separator in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise ShiproomError(f"{file}:{reader.line_num}: {error}.") from None
        for at, (line, cells) in enumerate(rows):
            if {"name", "url"} <= {cell.lower() for cell in cells}:
                yield line, [cell.lower() for cell in cells]
                yield from (row for row in rows[at + 1 :] if any(row[1]) and not row[1][0].startswith("#"))
                return
    raise ShiproomError(f"{file} needs a header row, such as: name,url,test")


def add_repositories(
    workspace: Workspace, entries: Sequence[NewRepository]
) -> Iterator[tuple[NewRepository, str | ShiproomError]]:
    """One that fails does not stop the others."""
    template = template_of(workspace, workspace.load())
    with closing(Database.open(workspace)) as database, open_chat(workspace, template, database) as chat:
        for entry in entries:
            try:
                yield entry, _enrol_one(workspace, chat, entry)
            except ShiproomError as error:
                yield entry, error


def _enrol_one(workspace: Workspace, chat: ChatReader, entry: NewRepository) -> str:
    config, settings = workspace.load(), dict(entry.settings)
    known = config.repos.get(entry.name)
    if not re.fullmatch(REPO_NAME, entry.name):
        raise ShiproomError("A name is up to 64 letters, digits, dots, hyphens and underscores.")
    if not known and not entry.url:
        raise ShiproomError("The workspace has no repository of that name. Give its PATH_OR_URL.")
    if "provider" in settings:
        ProviderSpec.parse(str(settings["provider"]))
    if "endpoints" in settings:
        settings["endpoints"] = list(
            dict.fromkeys(Address.parse(text).text for text in settings["endpoints"])
        )
    remote = probe(entry.url or (known.url if known else ""))
    same_url = known is not None and known.url == remote.url
    branch = str(
        settings.get("branch")
        or (known.branch if known and same_url else _main_branch(remote.default_branch, remote.branches))
    )
    if branch not in remote.branches:
        raise ShiproomError(f"It has no branch {branch}. Push one, or name another with --branch.")
    for name, other in config.repos.items():
        same_place = (other.url, other.branch) == (remote.url, branch)
        if name != entry.name and (same_place or name.lower() == entry.name.lower()):
            raise ShiproomError(f"The workspace already has it, as {name}.")
        if name == entry.name and not same_place and other.pin:
            raise ShiproomError(
                f"That name is gated at {public_url(other.url)}, branch {other.branch}. "
                "If that repository has moved, change its url in shiproom.toml."
            )
    engineer = str(settings.get("engineer") or (known.engineer if known else ""))
    if engineer and not (engineer := _account(chat, engineer)):
        raise ShiproomError(
            f"{settings.get('engineer', 'Its engineer')} is not an active person in the chat."
        )
    forge = _try_forge(workspace, remote.url, branch, settings, known)
    mirror = Mirror(workspace.mirror_dir(entry.name), remote.url, config.limits.git_seconds)
    engineer = engineer or _code_owner(mirror, branch, chat)
    chosen = "" if known else choose_commands(mirror, branch, settings)
    workspace.set_repository(
        entry.name, {"url": remote.url, **settings, "branch": branch, "engineer": engineer}
    )
    who = f"engineer {engineer}" if engineer else "no engineer, so a finding goes to whoever starts it"
    line = f"{'Updated' if known else 'Added'} {entry.name}: branch {branch}, {who}.{chosen}{forge}"
    line += _about_endpoints(settings.get("endpoints", ()), known.endpoints if known else ())
    if known and not same_url:
        line += f"\n  It now names {public_url(remote.url)}, in place of {public_url(known.url)}."
    if remote.local and not remote.bare:
        line += (
            "\n  It is a working copy, which can only be scanned. "
            "To ship, add it again with the repository that people push to."
        )
    return line


def _try_forge(workspace: Workspace, url: str, branch: str, given: Settings, known: Repository | None) -> str:
    """The line that says what the forge will see."""
    settings = forge_settings(given, known)
    if known and known.ci and not settings.ci and known.test == NO_TESTS and "test" not in given:
        raise ShiproomError("Without the CI no test would run. Give their command with --test COMMAND.")
    if not settings.forge:
        if settings != ForgeSettings() and given.keys() & ForgeSettings.model_fields.keys():
            raise ShiproomError("Those options need --forge gitea, github or gitlab.")
        return ""
    forge = Forges(workspace).repository(url, settings)
    forge.branch_tip(branch)
    if given.get("ci"):
        require_ci_checks(forge, branch)
    line = f"\n  Once it has a gate, its pull requests on {settings.forge} get the check {CHECK}."
    line += " Its required checks stand in for our test run." * settings.ci
    return line + " It is public, so a fix is pushed only once the lead allows that." * forge.is_public()


def _about_endpoints(given: Sequence[str], earlier: Sequence[str]) -> str:
    if not given:
        return ""
    dropped = ", ".join(address for address in earlier if address not in given)
    return f"\n  `shiproom up` probes {', '.join(given)}{f', and no longer {dropped}' if dropped else ''}."


def _main_branch(default: str | None, branches: Sequence[str]) -> str:
    """A bare repository's HEAD often names a branch that nobody pushed."""
    if default in branches:
        return str(default)
    return (
        branches[0] if len(branches) == 1 else next((b for b in ("main", "master") if b in branches), "main")
    )


def _account(chat: ChatReader, name: str) -> str:
    person = chat.find_person(name.strip().removeprefix("@").lower())
    return person.name if person and person.active and not person.is_bot else ""


def _code_owner(mirror: Mirror, branch: str, chat: ChatReader) -> str:
    mirror.fetch()
    files = mirror.read_many(mirror.head(branch) or branch, CODEOWNERS)
    text = next((files[path] for path in CODEOWNERS if path in files), b"").decode("utf-8-sig", "replace")
    return next(filter(None, (_account(chat, name) for name in owners(text))), "")


def owners(codeowners: str) -> list[str]:
    """People, not teams: the owners of the whole repository, then the rest by how often they appear."""
    whole: list[str] = []
    seen: Counter[str] = Counter()
    for line in codeowners.splitlines():
        pattern, *rest = line.partition("#")[0].split() or [""]
        names = [
            word.lstrip("@").partition("@")[0].lower() for word in rest if "@" in word and "/" not in word
        ]
        seen.update(names)
        if pattern in WHOLE_REPOSITORY:
            whole = names
    return list(dict.fromkeys([*whole, *(name for name, _ in seen.most_common())]))
