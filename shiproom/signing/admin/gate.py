"""Starts a repository's signed history, and guards it."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import quote

from shiproom.errors import Refused, ShiproomError
from shiproom.githooks.install import install_hook, remove_hook
from shiproom.githooks.lookalikes import standing_in
from shiproom.repo import probe, scratch_folder
from shiproom.repo.remote import local_path
from shiproom.signing.admin.protected_paths import protected_entries, to_entry, without_ci_files
from shiproom.signing.admin.root_key import RootKeys, publish, recover, wanted_policy
from shiproom.signing.branch import Branch, open_branch
from shiproom.signing.folder import Enrolment, SignerFolder
from shiproom.signing.hook_probe import probe_gate, server_refs
from shiproom.signing.protocol import Gate
from shiproom.signing.signed_commit import Draft
from shiproom.verify.changes import Trees, show_paths
from shiproom.verify.commits import read_commit
from shiproom.verify.history import Landed
from shiproom.verify.objects import Git
from shiproom.verify.patterns import is_protected
from shiproom.verify.public_keys import root_of
from shiproom.verify.records import (
    RISK_FILE,
    UPGRADE_HOOK,
    Genesis,
    Mode,
    Policy,
    Profile,
    Recovery,
    one_line,
)
from shiproom.verify.replay import Replay

RECENT_COMMITS = 30
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


@dataclass(frozen=True)
class Target:
    repo: str
    url: str
    branch: str


@dataclass(frozen=True)
class GateOptions:
    # None keeps the mode that the repository has, or starts it strict.
    mode: Mode | None = None
    protect: tuple[str, ...] = ()
    # Takes over the history with this pin, which another workspace began.
    pin: str = ""
    new_history: bool = False
    # What the hook scans by. None keeps the policy's, or starts with nist.
    profile: Profile | None = None

    def shape(self, policy: Policy) -> Policy:
        mode = self.mode or policy.mode
        kept = without_ci_files(policy.protected) if mode == "crypto" != policy.mode else policy.protected
        scan = None if mode == "strict" else self.profile or policy.scan or "nist"
        policy = replace(policy, mode=mode, protected=kept, scan=scan)
        return replace(policy, protected=protected_entries(policy, self.protect))


@dataclass(frozen=True)
class RecentCommit:
    commit: str
    subject: str
    # Why each of the two modes would have refused it. Empty if it would have passed.
    scoped: str
    crypto: str


def install(folder: SignerFolder, target: Target, options: GateOptions, roots: RootKeys) -> Gate:
    """Safe to run again, also after an interruption."""
    remote = probe(target.url)
    if not remote.bare:
        raise ShiproomError(
            f"{remote.url} is a working copy, where a commit needs no push. "
            "Add the bare repository that people push to; `git clone --bare` makes one."
        )
    _check_no_lookalike(remote.url, f"refs/heads/{target.branch}")
    known = folder.enrolment(target.repo).pin if target.repo in folder.repositories() else ""
    enrolment = Enrolment(remote.url, target.branch, "" if options.new_history else options.pin or known)
    with open_branch(folder, target.repo, enrolment, Replay(enrolment.pin)) as branch:
        policy = wanted_policy(folder.settings(), branch.history.policy)
        if options.new_history and branch.history.policy:
            # A stranger who began that history does not choose the mode of ours.
            ours = known == branch.history.pin or root_of(branch.policy) == root_of(policy)
            policy = wanted_policy(folder.settings(), branch.last_sound_policy if ours else None)
        problem = branch.history.problem
        if options.new_history or (problem and problem.code == "no-genesis"):
            _begin(branch, options.shape(policy), roots, remote.local)
        _check_ownership(branch, enrolment, policy)
        enrolment = replace(enrolment, pin=branch.history.pin)
        folder.enrol(target.repo, enrolment)
        branch.require_sound()
        wanted = options.shape(policy)
        _check_hook_reads(wanted, enrolment, remote.local)
        publish(branch, wanted, roots, f"gate install, in {wanted.mode} mode", new_lead=bool(options.pin))
        idle = _matching_nothing(branch, options.protect)
    gate = _guard(enrolment, remote.local, wanted)
    return replace(gate, detail=f"{gate.detail} No file matches {', '.join(idle)} yet.") if idle else gate


def uninstall(folder: SignerFolder, repo: str) -> bool:
    """The signed history stays. False if the hook is on a server, out of our reach."""
    local = local_path(folder.enrolment(repo).url)
    if local and local.is_dir():
        remove_hook(local)
    folder.release(repo)
    return local is not None


def recover_branch(folder: SignerFolder, repo: str, roots: RootKeys, reason: str) -> Landed[Recovery]:
    if reason.strip() in ("", "REASON"):
        raise ShiproomError("A recovery needs a reason, in your own words.")
    enrolment = folder.enrolment(repo)
    with open_branch(folder, repo, enrolment, Replay(enrolment.pin)) as branch:
        recover(branch, folder.settings(), roots, reason.strip())
        return branch.history.recoveries[-1]


def recent_commits(folder: SignerFolder, target: Target, options: GateOptions) -> list[RecentCommit]:
    """Newest first, for a dry run. Nothing is signed or pushed."""
    from shiproom.githooks.crypto_check import CryptoCheck

    blank = wanted_policy(folder.settings(), None)
    scoped, crypto = (replace(options, mode=mode).shape(blank) for mode in ("scoped", "crypto"))
    recent: list[RecentCommit] = []
    enrolment = Enrolment(target.url, target.branch, "")
    with open_branch(folder, target.repo, enrolment, Replay("")) as branch, scratch_folder() as cache:
        trees, check = Trees(branch.objects), CryptoCheck(branch.git, cache)
        for oid in reversed(branch.mirror.first_parents(branch.tip, RECENT_COMMITS)):
            commit = read_commit(branch.objects, oid)
            before = read_commit(branch.objects, commit.parents[0]).tree if commit.parents else ""
            paths = [change.path for change in trees.changes(before, commit.tree)]
            changes = check.changes(before or EMPTY_TREE, commit.tree, crypto.scan or "nist")
            more = f", and {len(changes) - 1} more" if len(changes) > 1 else ""
            scanned = one_line(f"{changes[0]}{more}") if changes else ""
            reasons = (
                show_paths(path for path in paths if is_protected(path, policy.protected)) or scanned
                for policy in (scoped, crypto)
            )
            subject = commit.raw.partition(b"\n\n")[2].partition(b"\n")[0].decode(errors="replace")
            recent.append(RecentCommit(commit.id, one_line(subject), *reasons))
    return recent[::-1]


def _check_hook_reads(policy: Policy, enrolment: Enrolment, local: Path | None) -> None:
    """Before the root key signs a policy that the hook would refuse."""
    if policy.scan and local:
        install_hook(local, enrolment.pin, enrolment.branch)
    elif policy.scan and probe_gate(enrolment, policy).detail == UPGRADE_HOOK:
        raise ShiproomError(UPGRADE_HOOK)


def _check_no_lookalike(url: str, protected: str) -> None:
    """The hook refuses new ones only."""
    refs = server_refs(url)
    if found := standing_in(refs, protected, refs.get(protected, "")):
        raise ShiproomError(
            f"Git could take {', '.join(found)} for {protected}. Rename or delete that first: "
            f"git push origin --delete {quote(found[0])}"
        )


def _matching_nothing(branch: Branch, patterns: tuple[str, ...]) -> list[str]:
    """A pattern may be meant for files to come, or be a slip."""
    files = Trees(branch.objects).changes("", branch.tree) if patterns else []
    paths = [file.path for file in files if file.path != RISK_FILE.encode()]
    entries = {pattern: (to_entry(pattern).removeprefix("!"),) for pattern in patterns}
    return [pattern for pattern in patterns if not any(is_protected(p, entries[pattern]) for p in paths)]


def _begin(branch: Branch, policy: Policy, roots: RootKeys, local: Path | None) -> None:
    content = Trees(branch.objects).content_digest(branch.tree)
    genesis = Genesis(f"refs/heads/{branch.name}", int(time.time() * 1000), branch.tip, content, policy)
    trailers = (("Lead", policy.lead.name), ("Mode", policy.mode))
    draft = Draft(genesis, branch.tree, (branch.tip,), "Start the signed history", trailers)
    commit = branch.objects.write("commit", draft.signed([roots.find(root_of(policy))]))
    branch.replay = Replay("")
    if problem := Replay("").follow(branch.objects, commit).problem:
        raise Refused(problem.code, problem.message)
    if local:
        # A hook left from an earlier history would refuse this one.
        remove_hook(local)
    if not branch.push(commit):
        raise ShiproomError(f"{branch.name} moved during the installation. Run it again.")


def _check_ownership(branch: Branch, enrolment: Enrolment, ours: Policy) -> None:
    """A genesis found without a pin is ours only if our root key rules it."""
    found = branch.history.policy
    if found is None or not (enrolment.pin or root_of(found) == root_of(ours)):
        raise ShiproomError(
            f"{branch.repo} does not have this workspace's signed history. To take over another, give "
            "--trust PIN and its --root-key. To start afresh, give --new-history."
        )
    if branch.history.ref != f"refs/heads/{branch.name}":
        raise ShiproomError(
            f"The signed history is for {branch.history.ref}. Protect that, or give --new-history."
        )


def _guard(enrolment: Enrolment, local: Path | None, policy: Policy) -> Gate:
    if local:
        install_hook(local, enrolment.pin, enrolment.branch)
    gate = probe_gate(enrolment, policy)
    if local and gate.state != "enforced":
        hooks = Git(local).run("rev-parse", "--git-path", "hooks")
        raise ShiproomError(
            f"The hook is in {local / hooks}, but Git does not run it. "
            f"Is that volume mounted `noexec`? {gate.detail}"
        )
    return gate
