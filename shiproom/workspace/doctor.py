"""What `doctor` looks at. A part that fails does not hide the parts after it."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial

from shiproom.bot.adapters import account_names, adapter_of
from shiproom.bot.diagnosis import Diagnosis
from shiproom.bot.local.adapter import LocalChat
from shiproom.config import Config, Repository, Workspace
from shiproom.errors import ShiproomError
from shiproom.forges.connect import Forges
from shiproom.llm.providers import ProviderSpec
from shiproom.repo import probe, public_url
from shiproom.roles.scout.audit import load_rules
from shiproom.sandbox import require_sandbox
from shiproom.signing.admin.root_key import outdated
from shiproom.signing.folder import SignerFolder
from shiproom.signing.protocol import Signing
from shiproom.state import findings, memos, rooms
from shiproom.state.database import REVISION, Database
from shiproom.templates.reader import template_of
from shiproom.templates.template import Template
from shiproom.verify.records import UPGRADE_HOOK
from shiproom.workflow import gate_state
from shiproom.workflow.gate_state import GateState
from shiproom.workflow.history_cache import read_afresh
from shiproom.workspace.forge_setup import check_forge
from shiproom.workspace.signer import open_signing

LOW_DISK = 500 * 2**20


def examine(workspace: Workspace) -> Iterator[Diagnosis]:
    with ExitStack() as stack:
        try:
            config = workspace.load()
            template = template_of(workspace, config)
            database = stack.enter_context(closing(Database.open(workspace)))
        except ShiproomError as error:
            yield Diagnosis("workspace", False, str(error), "Correct that, then run `shiproom doctor` again.")
            return
        yield Diagnosis(
            "workspace", True, f"template read, {database.url.get_backend_name()} at format {REVISION}"
        )
        free = shutil.disk_usage(workspace.root).free
        yield Diagnosis(
            "disk", free > LOW_DISK, f"{free / 2**30:.1f} GB free", "Free some space. cache/ can be deleted."
        )
        yield from adapter_of(config).diagnose(workspace, template, _memberships(database, template))
        yield from _providers(config, template)
        for name in list(config.repos)[:1]:
            yield _attempt(
                "audit rules", partial(_audit_rules, workspace, name), "See docs/extending/audit-rules.md."
            )
        yield _attempt("sandbox", _sandbox, "Install or allow bubblewrap as said. No tests run without it.")
        yield Diagnosis("git", bool(shutil.which("git")), shutil.which("git") or "not found", "Install Git.")
        elsewhere = bool(config.signer.socket or config.signer.address)
        if not elsewhere:
            fix = "Do as it says. `shiproom restore --keys` brings back a lost signer's folder."
            yield _attempt("keys", partial(_keys, workspace, template), fix)
        signing = None
        try:
            reader = LocalChat(database, account_names(template))
            signing = stack.enter_context(open_signing(workspace, reader))
            paused = signing.paused()
            yield Diagnosis("signer", True, f"answers; shipping is {'paused' if paused else 'open'}")
        except ShiproomError as error:
            signing = None
            yield Diagnosis(
                "signer", False, str(error), "Start `shiproom signer`, or correct [signer] in shiproom.toml."
            )
        if signing and elsewhere:
            yield _attempt("keys", signing.check_keys, "Do that where the signer runs, as its user.")
        forges = Forges(workspace)
        for name, repo in config.repos.items():
            reach = _attempt(
                f"repository {name}", partial(_remote, repo), "Check its url and your Git credentials."
            )
            yield reach
            # `status`, chat and the board go by this answer too.
            gate = gate_state.probe(workspace, config, name)
            if reach.ok and signing:
                fix = (
                    f"Run `shiproom gate install {name}` for the hook or the policy. For the history, "
                    f"see `shiproom judge {name}` and `shiproom gate recover --help`."
                )
                look = partial(_gate, workspace, signing, name, repo, template, gate)
                yield _attempt(f"gate {name}", look, fix)
            if reach.ok and repo.forge:
                fix = f"With a token that administers it, `shiproom gate install {name}` sets the rules."
                yield _attempt(f"forge {name}", partial(_forge, workspace, forges, name, gate), fix)
        yield from _forge_troubles(database, config)


def _attempt(name: str, look: Callable[[], str], fix: str) -> Diagnosis:
    try:
        return Diagnosis(name, True, look())
    except (ShiproomError, OSError) as error:
        return Diagnosis(name, False, str(error), fix)


def _memberships(database: Database, template: Template) -> dict[str, tuple[str, ...]]:
    with database.reading() as db:
        opened = rooms.every(db)
        work_rooms = [finding.room_id for finding in findings.ranked(db) if finding.room_id]
    planned = {opened[key].room_id: plan.agents for key, plan in template.rooms.items() if key in opened}
    return planned | dict.fromkeys(work_rooms, template.intake.agents)


def _providers(config: Config, template: Template) -> Iterator[Diagnosis]:
    used = {
        f"provider of {key}": str(a.provider) for key, a in template.agents.items() if a.role != "shipper"
    }
    used |= {f"provider for {name}": repo.provider for name, repo in config.repos.items() if repo.provider}
    for name, provider in used.items():
        yield _attempt(
            name,
            partial(_provider, provider),
            "Put that right where `shiproom up` runs, or use the provider `rules`.",
        )
    if template.agent_for("migrator").provider.uses_model and not any(
        agent.provider.uses_model for agent in template.reviewers
    ):
        yield Diagnosis(
            "review", False, "a model writes, but none reviews", "Set review_provider under [params]."
        )


def _provider(text: str) -> str:
    spec = ProviderSpec.parse(text)
    if problems := spec.problems():
        raise ShiproomError(" ".join(problems))
    return f"{spec} is set up; no request was made" if spec.uses_model else "rules, which needs no key"


def _audit_rules(workspace: Workspace, repo: str) -> str:
    load_rules(workspace.root / "audit-rules", repo)
    return "all readable"


def _sandbox() -> str:
    require_sandbox()
    return "bubblewrap works"


def _keys(workspace: Workspace, template: Template) -> str:
    home = SignerFolder(workspace.signer_dir)
    summary = home.check_keys()
    held = {identity.name for identity in home.settings().identities}
    if lacking := {agent.key for agent in template.reviewers} - held:
        raise ShiproomError(
            f"The reviewer {min(lacking)} has no key. Run `shiproom keys add {min(lacking)}`."
        )
    return summary


def _remote(repo: Repository) -> str:
    if repo.branch not in probe(repo.url).branches:
        raise ShiproomError(f"It has no branch {repo.branch}.")
    return f"{public_url(repo.url)} answers"


def _gate(
    workspace: Workspace, signing: Signing, name: str, repo: Repository, template: Template, gate: GateState
) -> str:
    history = signing.history(name)
    if history.problem:
        raise ShiproomError(f"Its history does not verify: {history.problem.message}")
    if gate.state == "unknown":
        raise ShiproomError(gate.detail)
    if repo.gate == "enforced" and gate.state != "enforced":
        raise ShiproomError(f"It was enforced, and is now only audited. {gate.detail}")
    if gate.detail == UPGRADE_HOOK:
        raise ShiproomError(UPGRADE_HOOK)
    trusted = {identity.name for identity in history.policy.identities} if history.policy else set()
    if lacking := {agent.key for agent in template.reviewers} - trusted:
        raise ShiproomError(f"Its policy lacks the reviewer {min(lacking)}. Run `shiproom keys publish`.")
    folder = SignerFolder(workspace.signer_dir)
    settings = folder.settings() if folder.settings_file.exists() else None
    if history.policy and (difference := outdated(settings, history.policy)):
        raise ShiproomError(difference)
    return f"{gate.state}. {gate.detail}"


def _forge(workspace: Workspace, forges: Forges, name: str, gate: GateState) -> str:
    config = workspace.load()
    repo = config.repos[name]
    policy = read_afresh(workspace, config, {}, name).history.policy if repo.is_watched_on_forge else None
    forge = forges.repository(repo.url, repo)
    return check_forge(forge, repo, policy.mode if policy else None, has_hook=gate.state == "enforced")


def _forge_troubles(database: Database, config: Config) -> Iterator[Diagnosis]:
    with database.reading() as db:
        troubles = memos.FORGE_TROUBLE.every(db)
    for name, trouble in troubles.items():
        if name in config.repos and config.repos[name].is_watched_on_forge:
            fix = "The worker met this at its last look, and tries again by itself."
            yield Diagnosis(f"pull requests of {name}", False, trouble.reason, fix)
