"""What only the root key can do to a running history: change its policy, and recover it."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from shiproom.errors import Refused, ShiproomError
from shiproom.signing.admin.protected_paths import protected_entries
from shiproom.signing.branch import Branch
from shiproom.signing.folder import Settings
from shiproom.signing.key_folder import KeyFolder
from shiproom.signing.keys import KeyPair, SigningKey
from shiproom.signing.signed_commit import Draft
from shiproom.signing.stores.uri import StoreUri
from shiproom.verify.changes import Trees
from shiproom.verify.history import History
from shiproom.verify.public_keys import fingerprint, root_of
from shiproom.verify.records import Identity, Link, Policy, PolicyChange, Recovery
from shiproom.verify.replay import Replay


@dataclass(frozen=True)
class RootKeys:
    """Places that may hold a root key. They are looked into only when one is needed."""

    files: tuple[Path, ...]
    # It knows the store of each root key that was made in one.
    folder: KeyFolder | None = None
    stores: tuple[StoreUri, ...] = ()

    def find(self, root: Identity) -> SigningKey:
        # `exists` would raise for a usual place that is now in another user's folder.
        keys = (KeyPair.read("root", root.name, file) for file in self.files if os.access(file, os.F_OK))
        if key := next((key for key in keys if key.identity == root), None):
            return key
        tried = list(map(str, self.files))
        if self.folder:
            for uri in dict.fromkeys(filter(None, (*self.stores, self.folder.store_of(root)))):
                if self.folder.open(uri).holds(root):
                    return self.folder.in_store(root, uri)
                tried.append(uri.name)
        absent = f", which is not in {', '.join(dict.fromkeys(tried))}" if tried else ""
        raise ShiproomError(
            f"This needs the root key {fingerprint(root)}{absent}. "
            "Give its file, or its key store's URI, with --root-key."
        )


def wanted_policy(settings: Settings, current: Policy | None) -> Policy:
    """The signer's lead, chat and keys, with the repository's own mode."""
    policy = Policy(settings.setup.chat, settings.setup.lead, settings.identities)
    return replace(current or policy, chat=policy.chat, lead=policy.lead, identities=policy.identities)


def outdated(settings: Settings | None, policy: Policy) -> str:
    """How a policy differs from what would be signed today. `settings` is None for a signer elsewhere."""
    if settings and (stray := [key.name for key in policy.identities if key not in settings.identities]):
        return f"Its policy trusts a {stray[0]} key that is not the signer's. Run `shiproom keys publish`."
    if settings and wanted_policy(settings, policy) != policy:
        return "Its policy lacks a change of keys, lead or chat. Run `shiproom keys publish`."
    if protected_entries(policy) != policy.protected:
        return "Its policy lacks some CI files, or holds a pattern as a plain name. Install the gate again."
    if policy.mode != "strict" and not policy.scan:
        return "Its policy does not ask for unsigned commits to be scanned. Install the gate again."
    return ""


def publish(branch: Branch, policy: Policy, roots: RootKeys, reason: str, new_lead: bool = False) -> None:
    """`new_lead` says that the lead was named just now, and not read from settings that may be old."""

    def make() -> tuple[Draft, Sequence[SigningKey]]:
        branch.require_sound()
        _check_nothing_returns(branch, policy, new_lead)
        return _policy_change(branch.history, branch.tree, policy, roots, reason)

    branch.land(make, done=lambda: branch.policy == policy)


def recover(branch: Branch, settings: Settings, roots: RootKeys, reason: str) -> None:
    """Take in the branch exactly as it was fetched. If it moves meanwhile, nothing is signed for that.

    A rewind takes the policy back too. The current one follows in the same push, so that a revoked key
    is not trusted again even for a moment.
    """
    history = branch.history
    if history.problem is None and not _has_unsigned_crypto(branch):
        advice = outdated(settings, branch.policy)
        raise ShiproomError(f"{branch.repo} verifies, so there is nothing to recover. {advice}".strip())
    key = roots.find(root_of(branch.policy))
    content = Trees(branch.objects).content_digest(branch.tree)
    record = Recovery(branch.link(_now_ms()), history.head, content, reason)
    trailers = (("Range", f"{history.head}..{branch.tip}"), ("Reason", reason))
    draft = Draft(record, branch.tree, (branch.tip,), "Recover the signed history", trailers)
    commit = branch.objects.write("commit", draft.signed([key]))
    policy = wanted_policy(settings, branch.last_sound_policy)
    if policy != branch.policy:
        _check_nothing_returns(branch, policy, new_lead=policy.lead == branch.last_sound_policy.lead)
        change, keys = _policy_change(_verified(branch, commit), branch.tree, policy, roots, "recovery")
        commit = branch.objects.write("commit", change.signed(keys))
    _verified(branch, commit)
    if not branch.push(commit):
        raise ShiproomError(f"{branch.name} moved during the recovery. Look at it again, then repeat this.")


def _has_unsigned_crypto(branch: Branch) -> bool:
    from shiproom.githooks.rescan import rescan_runs

    return bool(rescan_runs(branch.git, branch.replay.unsigned_runs)[0])


def _verified(branch: Branch, commit: str) -> History:
    history = Replay(branch.history.pin).follow(branch.objects, commit)
    if history.problem:
        raise Refused(history.problem.code, history.problem.message)
    return history


def _policy_change(
    history: History, tree: str, policy: Policy, roots: RootKeys, reason: str
) -> tuple[Draft, Sequence[SigningKey]]:
    assert history.policy
    earlier = history.policy_changes
    version, replaces = len(earlier) + 2, earlier[-1].digest if earlier else history.pin
    link = Link(history.pin, history.ref, history.head_digest, _now_ms())
    record = PolicyChange(link, version, replaces, reason, policy)
    keys = [roots.find(root) for root in dict.fromkeys([root_of(history.policy), root_of(policy)])]
    subject = f"Change the trust policy to version {version}"
    return Draft(record, tree, (history.head,), subject, (("Reason", reason),)), keys


def _check_nothing_returns(branch: Branch, policy: Policy, new_lead: bool) -> None:
    """Settings that come from an old backup must not undo a revocation or a change of lead."""
    current = branch.last_sound_policy
    earlier = branch.replay.policies
    removed = {key for each in earlier for key in each.identities} - set(current.identities)
    if back := sorted(key.name for key in removed.intersection(policy.identities)):
        raise ShiproomError(
            f"The signer's settings hold keys that this history has retired: {', '.join(back)}. Restore its "
            "newest backup, or replace them: shiproom keys rotate NAME"
        )
    former_leads = {each.lead.id for each in earlier} - {current.lead.id}
    if policy.lead.id in former_leads and not new_lead:
        raise ShiproomError(
            f"The signer's settings name {policy.lead.name}, who handed the lead's role to "
            f"{current.lead.name}. Say who has it now: shiproom keys lead NAME"
        )


def _now_ms() -> int:
    return int(time.time() * 1000)
