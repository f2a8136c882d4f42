"""Starts a repository's signed history, and guards it."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

from shiproom.errors import Refused, ShiproomError
from shiproom.githooks.install import install_hook, remove_hook
from shiproom.repo import probe
from shiproom.repo.remote import local_path
from shiproom.signing.admin.root_key import RootKeys, publish, recover, wanted_policy
from shiproom.signing.branch import Branch, open_branch
from shiproom.signing.folder import Enrolment, SignerFolder
from shiproom.signing.hook_probe import probe_gate
from shiproom.signing.protocol import Gate
from shiproom.signing.signed_commit import Draft
from shiproom.verify.changes import Trees
from shiproom.verify.commits import read_commit
from shiproom.verify.history import Landed
from shiproom.verify.objects import Git
from shiproom.verify.public_keys import root_of
from shiproom.verify.records import Genesis, Mode, Policy, Recovery, one_line
from shiproom.verify.replay import Replay
from shiproom.verify.rules import is_listed

CI_PATHS = (".ci", ".circleci", ".forgejo", ".gitea", ".github", ".gitlab-ci.yml", "Jenkinsfile")
RECENT_COMMITS = 30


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

    def shape(self, policy: Policy) -> Policy:
        paths = (
            *CI_PATHS,
            *policy.protected,
            *(path.strip().removeprefix("./").strip("/") for path in self.protect),
        )
        return replace(policy, mode=self.mode or policy.mode, protected=tuple(sorted(set(paths))))


@dataclass(frozen=True)
class RecentCommit:
    commit: str
    subject: str
    # What scoped mode would have objected to.
    protected: tuple[bytes, ...]


def install(folder: SignerFolder, target: Target, options: GateOptions, roots: RootKeys) -> Gate:
    """Safe to run again, also after an interruption."""
    remote = probe(target.url)
    if not remote.bare:
        raise ShiproomError(
            f"{remote.url} is a working copy, where a commit needs no push. "
            "Add the bare repository that people push to; `git clone --bare` makes one."
        )
    known = folder.enrolment(target.repo).pin if target.repo in folder.repositories() else ""
    enrolment = Enrolment(remote.url, target.branch, "" if options.new_history else options.pin or known)
    with open_branch(folder, target.repo, enrolment, Replay(enrolment.pin)) as branch:
        policy = wanted_policy(folder.settings(), branch.history.policy)
        problem = branch.history.problem
        if options.new_history or (problem and problem.code == "no-genesis"):
            _begin(branch, options.shape(policy), roots, remote.local)
        _check_ownership(branch, enrolment, policy)
        enrolment = replace(enrolment, pin=branch.history.pin)
        folder.enrol(target.repo, enrolment)
        branch.require_sound()
        wanted = options.shape(policy)
        publish(branch, wanted, roots, f"gate install, in {wanted.mode} mode")
    return _guard(enrolment, remote.local)


def uninstall(folder: SignerFolder, repo: str) -> bool:
    """The signed history stays. False if the hook is on a server, out of our reach."""
    local = local_path(folder.enrolment(repo).url)
    if local and local.is_dir():
        remove_hook(local)
    folder.release(repo)
    return local is not None


def recover_branch(folder: SignerFolder, repo: str, roots: RootKeys, reason: str) -> Landed[Recovery]:
    if not reason.strip():
        raise ShiproomError("A recovery needs a reason.")
    enrolment = folder.enrolment(repo)
    with open_branch(folder, repo, enrolment, Replay(enrolment.pin)) as branch:
        recover(branch, roots, reason.strip())
        return branch.history.recoveries[-1]


def recent_commits(folder: SignerFolder, target: Target, options: GateOptions) -> list[RecentCommit]:
    """Newest first, for a dry run. Nothing is signed or pushed."""
    listed = options.shape(wanted_policy(folder.settings(), None)).protected
    recent: list[RecentCommit] = []
    with open_branch(folder, target.repo, Enrolment(target.url, target.branch, ""), Replay("")) as branch:
        trees, commit = Trees(branch.objects), read_commit(branch.objects, branch.tip)
        while len(recent) < RECENT_COMMITS:
            parent = read_commit(branch.objects, commit.parents[0]) if commit.parents else None
            paths = (change.path for change in trees.changes(parent.tree if parent else "", commit.tree))
            subject = commit.raw.partition(b"\n\n")[2].partition(b"\n")[0].decode(errors="replace")
            recent.append(
                RecentCommit(commit.id, one_line(subject), tuple(p for p in paths if is_listed(p, listed)))
            )
            if parent is None:
                break
            commit = parent
    return recent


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


def _guard(enrolment: Enrolment, local: Path | None) -> Gate:
    if local:
        install_hook(local, enrolment.pin, enrolment.branch)
    gate = probe_gate(enrolment)
    if local and gate.state != "enforced":
        hooks = Git(local).run("rev-parse", "--git-path", "hooks")
        raise ShiproomError(
            f"The hook is in {local / hooks}, but Git does not run it. "
            f"Is that volume mounted `noexec`? {gate.detail}"
        )
    return gate
