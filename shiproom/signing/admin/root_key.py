"""What only the root key can do to a running history: change its policy, and recover it."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from shiproom.errors import ShiproomError
from shiproom.signing.branch import Branch
from shiproom.signing.folder import Settings
from shiproom.signing.keys import KeyPair, SigningKey
from shiproom.signing.signed_commit import Draft
from shiproom.verify.changes import Trees
from shiproom.verify.public_keys import fingerprint, root_of
from shiproom.verify.records import Identity, Policy, PolicyChange, Recovery


@dataclass(frozen=True)
class RootKeys:
    """Files that may hold a root key. They are read only when one is needed."""

    files: tuple[Path, ...]

    def find(self, root: Identity) -> SigningKey:
        # `exists` would raise for a usual place that is now in another user's folder.
        keys = (KeyPair.read("root", root.name, file) for file in self.files if os.access(file, os.F_OK))
        key = next((key for key in keys if key.identity == root), None)
        if key is None:
            tried = ", ".join(dict.fromkeys(map(str, self.files)))
            raise ShiproomError(
                f"This needs the root key {fingerprint(root)}, which is not in {tried}. "
                "Give it with --root-key FILE."
            )
        return key


def wanted_policy(settings: Settings, current: Policy | None) -> Policy:
    """The signer's lead, chat and keys, with the repository's own mode."""
    policy = Policy(settings.setup.chat, settings.setup.lead, settings.identities)
    return replace(policy, mode=current.mode, protected=current.protected) if current else policy


def publish(branch: Branch, policy: Policy, roots: RootKeys, reason: str) -> None:
    def make() -> tuple[Draft, Sequence[SigningKey]]:
        branch.require_sound()
        earlier = branch.history.policy_changes
        version, replaces = len(earlier) + 2, earlier[-1].digest if earlier else branch.history.pin
        record = PolicyChange(branch.link(int(time.time() * 1000)), version, replaces, reason, policy)
        keys = [roots.find(root) for root in dict.fromkeys([root_of(branch.policy), root_of(policy)])]
        subject = f"Change the trust policy to version {version}"
        return Draft(record, branch.tree, (branch.tip,), subject, (("Reason", reason),)), keys

    branch.land(make, done=lambda: branch.policy == policy)


def recover(branch: Branch, roots: RootKeys, reason: str) -> None:
    """Take in the branch exactly as it was fetched. If it moves meanwhile, nothing is signed for that."""
    history = branch.history
    if history.problem is None:
        raise ShiproomError(f"{branch.repo} verifies, so there is nothing to recover.")
    key = roots.find(root_of(branch.policy))
    content = Trees(branch.objects).content_digest(branch.tree)
    record = Recovery(branch.link(int(time.time() * 1000)), history.head, content, reason)
    trailers = (("Range", f"{history.head}..{branch.tip}"), ("Reason", reason))
    draft = Draft(record, branch.tree, (branch.tip,), "Recover the signed history", trailers)
    commit = branch.objects.write("commit", draft.signed([key]))
    branch.replay.check_next(branch.objects, commit)
    if not branch.push(commit):
        raise ShiproomError(f"{branch.name} moved during the recovery. Look at it again, then repeat this.")
