"""Changes to the signer's keys and lead, and their way into every repository's policy."""

from dataclasses import dataclass, replace
from pathlib import Path

from shiproom.errors import ShiproomError
from shiproom.signing.admin.root_key import RootKeys, publish, wanted_policy
from shiproom.signing.branch import open_branch
from shiproom.signing.folder import AgentAccount, Settings, SignerFolder, create_root
from shiproom.signing.keys import KeyPair
from shiproom.verify.public_keys import fingerprint, root_of
from shiproom.verify.records import Account, Algorithm, Identity
from shiproom.verify.replay import Replay


@dataclass(frozen=True)
class Published:
    repo: str
    version: int = 0
    problem: str = ""


def check_root(folder: SignerFolder, roots: RootKeys) -> None:
    """Before anything changes, so that a missing root key leaves no work half done."""
    roots.find(root_of(wanted_policy(folder.settings(), None)))


def rotate(folder: SignerFolder, name: str) -> None:
    """The old key works on in each repository until the new policy is there."""
    settings = folder.settings()
    old = _named(settings, name)
    new = folder.keys.create(old.role, old.name, settings.algorithm)
    folder.save(_swap(settings, old, new))


def rotate_root(folder: SignerFolder, file: Path) -> None:
    settings = folder.settings()
    old = root_of(wanted_policy(settings, None))
    settings = _swap(settings, old, create_root(file, settings.algorithm))
    folder.save(replace(settings, root_file=str(file.absolute())))


def change_algorithm(folder: SignerFolder, algorithm: Algorithm, root_file: Path) -> None:
    """Every key is replaced, the root too."""
    settings = folder.settings()
    if all(identity.algorithm == algorithm for identity in settings.identities):
        raise ShiproomError(f"The keys are {algorithm} already.")
    root = create_root(root_file, algorithm)
    for old in settings.identities:
        new = root if old.role == "root" else folder.keys.create(old.role, old.name, algorithm)
        settings = _swap(settings, old, new)
    folder.save(replace(settings, algorithm=algorithm, root_file=str(root_file.absolute())))


def revoke(folder: SignerFolder, name: str) -> None:
    """The private key is destroyed at once. A role that would be left empty gets a new key."""
    settings = folder.settings()
    old = _named(settings, name)
    others = tuple(identity for identity in settings.identities if identity != old)
    if any(identity.role == old.role for identity in others):
        folder.save(replace(settings, identities=others))
    else:
        rotate(folder, name)
    folder.keys.destroy(old)


def add_reviewer(folder: SignerFolder, name: str, user_id: str, account: str) -> None:
    settings = folder.settings()
    if any(identity.name == name for identity in settings.identities):
        raise ShiproomError(
            f"There is already a key named {name}. `shiproom keys rotate {name}` replaces it."
        )
    added = folder.keys.create("reviewer", name, settings.algorithm)
    others = (agent for agent in settings.setup.agents if agent.key != name)
    setup = replace(settings.setup, agents=(*others, AgentAccount(name, "reviewer", user_id, account)))
    folder.save(replace(settings, setup=setup, identities=(*settings.identities, added)))


def change_lead(folder: SignerFolder, user_id: str, name: str) -> None:
    settings = folder.settings()
    folder.save(replace(settings, setup=replace(settings.setup, lead=Account(user_id, name))))


def publish_everywhere(
    folder: SignerFolder, roots: RootKeys, reason: str, new_lead: bool = False
) -> list[Published]:
    """One failing repository does not stop the rest. Running it again finishes the job."""
    results = [_publish(folder, repo, roots, reason, new_lead) for repo in folder.repositories()]
    if not any(result.problem for result in results):
        settings = folder.settings()
        for identity in settings.retired:
            folder.keys.destroy(identity)
        trial = folder.trial_root_file
        if trial.exists() and KeyPair.read("root", "root", trial).identity in settings.retired:
            trial.unlink()
        folder.save(replace(settings, retired=()))
    return results


def _publish(folder: SignerFolder, repo: str, roots: RootKeys, reason: str, new_lead: bool) -> Published:
    try:
        enrolment = folder.enrolment(repo)
        with open_branch(folder, repo, enrolment, Replay(enrolment.pin)) as branch:
            branch.require_sound()
            publish(branch, wanted_policy(folder.settings(), branch.policy), roots, reason, new_lead)
            return Published(repo, len(branch.history.policy_changes) + 1)
    except ShiproomError as error:
        return Published(repo, problem=str(error))


def _named(settings: Settings, name: str) -> Identity:
    daily = [identity for identity in settings.identities if identity.role != "root"]
    found = next((identity for identity in daily if name in (identity.name, fingerprint(identity))), None)
    if found is None:
        names = ", ".join(identity.name for identity in daily)
        raise ShiproomError(
            f"Name one of these keys: {names}. For the root: shiproom keys rotate root --to FILE"
        )
    return found


def _swap(settings: Settings, old: Identity, new: Identity) -> Settings:
    identities = tuple(new if identity == old else identity for identity in settings.identities)
    return replace(settings, identities=identities, retired=(*settings.retired, old))
