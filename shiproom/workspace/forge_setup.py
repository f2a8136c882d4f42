"""Setting a repository up on its forge: secrets, an organisation's list, and branch rules."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from shiproom.config import ForgeSettings, Repository, Workspace
from shiproom.errors import Refused, ShiproomError
from shiproom.forges.connect import Forges, Location
from shiproom.forges.credentials import Credentials
from shiproom.forges.protocol import Forge, Rule
from shiproom.repo import scratch_folder
from shiproom.verify.records import Mode

HOSTED = {"github.com": "github", "gitlab.com": "gitlab"}
REOPEN = "To open them, have an administrator lift that rule on the forge."


def forge_settings(given: Mapping[str, Any], known: Repository | None = None) -> ForgeSettings:
    merged = {**(known.model_dump(exclude_defaults=True) if known else {}), **given}
    try:
        return ForgeSettings(**{key: merged[key] for key in ForgeSettings.model_fields if key in merged})
    except ValidationError as error:
        reason = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise ShiproomError(f"The forge's settings have a mistake: {reason}.") from None


def keep_secret(
    workspace: Workspace, urls: Sequence[str], settings: ForgeSettings, file: Path, *, is_organisation: bool
) -> None:
    """It is tried first, since it replaces the one that every repository on that host uses."""
    if not settings.forge:
        raise ShiproomError("Say whose token or key that is, with --forge gitea, github or gitlab.")
    host, *others = {Location.of(url, settings.forge_url).host for url in urls}
    if others:
        raise ShiproomError("A token or key is for one host, and these repositories are on several.")
    keep = Credentials.keep_app_key if settings.forge_app else Credentials.keep_token
    ca_file = settings.forge_ca_file and workspace.root / settings.forge_ca_file
    settings = settings.model_copy(update={"forge_ca_file": ca_file})
    with scratch_folder() as folder:
        trial = Workspace(folder)
        keep(Credentials(trial, host), file)
        if is_organisation:
            Forges(trial).organisation(urls[0], settings).members()
        else:
            Forges(trial).repository(urls[0], settings).is_public()
    keep(Credentials(workspace, host), file)


def hosted_kind(url: str) -> str:
    if kind := HOSTED.get(Location.of(url).host):
        return kind
    raise ShiproomError("Say which forge that is, with --forge gitea, github or gitlab.")


def list_organisation(
    workspace: Workspace, url: str, settings: ForgeSettings, *, ssh: bool
) -> dict[str, str]:
    """Each repository's URL by its name. In a subgroup, the name starts with the subgroup's."""
    depth = Location.of(url, settings.forge_url).path.count("/") + 1
    members = Forges(workspace).organisation(url, settings).members()
    if not members:
        raise ShiproomError("The token sees no repository in that organisation.")
    urls: dict[str, str] = {}
    for member in sorted(members, key=lambda each: each.path):
        name = "-".join(member.path.split("/")[depth:]).lstrip("._-")
        if name in urls:
            raise ShiproomError(
                f"Two repositories would be called {name}. Import their subgroups one by one."
            )
        urls[name] = member.ssh_url if ssh else member.https_url
    return urls


def wanted_rules(forge: Forge, mode: Mode, *, has_hook: bool) -> list[Rule]:
    """A hook needs no help, and a required check would stop the merge buttons while shiproom is down."""
    rules: list[Rule] = [] if has_hook else ["history", "pushes", "merges" if mode == "strict" else "check"]
    return [rule for rule in (*rules, "shows-merged") if rule in forge.rule_words]


def set_rules(workspace: Workspace, repo: Repository, mode: Mode, *, has_hook: bool) -> Iterator[str]:
    """The lines that say what was set, and what is left to an administrator."""
    forge = Forges(workspace).repository(repo.url, repo)
    wanted, before, now = wanted_rules(forge, mode, has_hook=has_hook), {}, {}
    try:
        now = before = forge.rules_in_force(repo.branch)
        if lacking := [rule for rule in wanted if not before.get(rule)]:
            try:
                forge.add_rules(repo.branch, lacking, repo.pusher)
            finally:
                with suppress(Refused):
                    now = forge.rules_in_force(repo.branch)
    except ShiproomError as error:
        yield f"The branch rules could not be set. {error}"
    done = [rule for rule in wanted if now.get(rule) and not before.get(rule)]
    left = [rule for rule in wanted if not now.get(rule)]
    for heading, rules in (("Done on the forge", done), ("Left to an administrator of the repository", left)):
        if rules:
            yield f"{heading}, for {repo.branch}:"
            yield from (f"  - {forge.rule_words[rule]}" for rule in rules)
    if "pushes" in done and repo.forge != "gitlab":
        pusher = repo.pusher or ("a deploy key" if repo.forge_app else "the token's account")
        yield f"The signer's Git must now push as {pusher}."
    if mode != "strict" and now.get("merges"):
        yield f"Nobody may use the merge buttons, which only strict mode needs. {REOPEN}"
    elif not (done or left):
        yield "The forge has the branch rules that this gate needs."


def require_ci_checks(forge: Forge, branch: str) -> None:
    if not forge.required_ci(branch, forge.branch_tip(branch)):
        raise ShiproomError(
            f"The forge requires no CI check for {branch}, so none can stand in for the tests. "
            "Require the one that runs them in the branch's rules."
        )


def check_forge(forge: Forge, repo: Repository, mode: Mode | None, *, has_hook: bool) -> str:
    """For `doctor`. Without a `mode` there is no gate, and so no rule to look for."""
    answers = f"{repo.forge} answers; the repository is {'public' if forge.is_public() else 'private'}"
    if repo.ci:
        require_ci_checks(forge, repo.branch)
    if mode is None:
        return answers
    wanted, found = wanted_rules(forge, mode, has_hook=has_hook), forge.rules_in_force(repo.branch)
    if lacking := [forge.rule_words[rule] for rule in wanted if found.get(rule) is False]:
        raise ShiproomError(f"{repo.branch} lacks branch rules. {' '.join(lacking)}")
    if unread := [forge.rule_words[rule] for rule in wanted if rule not in found]:
        return f"{answers}. The token may not read these rules, so check them by hand: {' '.join(unread)}"
    return f"{answers}, and has the branch rules that its gate needs"
