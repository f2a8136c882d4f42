"""Changes to the signer's keys and lead, and their way into every repository's policy."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from shiproom.errors import ShiproomError, Unavailable
from shiproom.signing.admin.root_key import RootKeys, publish, wanted_policy
from shiproom.signing.branch import open_branch
from shiproom.signing.folder import AgentAccount, Settings, SignerFolder
from shiproom.signing.ledger import DeputyState, Ledger
from shiproom.signing.stores.uri import KeyPlace, StoreUri
from shiproom.verify.public_keys import fingerprint
from shiproom.verify.records import Account, Algorithm, Identity
from shiproom.verify.replay import Replay


@dataclass(frozen=True)
class Published:
    repo: str
    version: int = 0
    problem: str = ""


def check_root(folder: SignerFolder, roots: RootKeys) -> None:
    """Before anything changes, so that a missing root key leaves no work half done."""
    roots.find(folder.settings().root)


def rotate(folder: SignerFolder, name: str) -> None:
    """The old key works on in each repository until the new policy is there."""
    settings = folder.settings()
    _replace_keys(folder, settings, {_named(settings, name): settings.store})


def rotate_root(folder: SignerFolder, place: KeyPlace) -> None:
    settings = folder.settings()
    _replace_keys(folder, settings.with_root_at(place), {settings.root: place})


def change_algorithm(folder: SignerFolder, algorithm: Algorithm, root: KeyPlace) -> None:
    """Every key is replaced, the root too."""
    settings = folder.settings()
    if all(identity.algorithm == algorithm for identity in settings.identities):
        raise ShiproomError(f"The keys are {algorithm} already.")
    places = {old: root if old.role == "root" else settings.store for old in settings.identities}
    _replace_keys(folder, replace(settings, algorithm=algorithm).with_root_at(root), places)


def move(folder: SignerFolder, store: StoreUri | None, root: KeyPlace | None) -> None:
    """No key is ever copied: each is replaced by one made in its new place, unless it is there already.

    Without `root`, the root key goes along only if the signer can reach it today.
    """
    settings, keys = folder.settings().with_store(store), folder.keys
    root = root or (None if folder.root_is_apart() else store)
    places: dict[Identity, KeyPlace | None] = {
        key: store for key in settings.identities if key.role != "root"
    }
    if root:
        places[settings.root], settings = root, settings.with_root_at(root)
    for identity, place in (dict.fromkeys(settings.retired, store) | places).items():
        # The same store may have a new URI, as when its library or its PIN file has moved.
        if keys.store_of(identity) and isinstance(place, StoreUri) and keys.open(place).holds(identity):
            keys.refer(identity, place)
            places.pop(identity, None)
    _replace_keys(folder, settings, {key: to for key, to in places.items() if to or keys.store_of(key)})


def revoke(folder: SignerFolder, name: str) -> None:
    """The private key is destroyed at once. A role that would be left empty gets a new key."""
    settings = folder.settings()
    old = _named(settings, name)
    others = tuple(identity for identity in settings.identities if identity != old)
    if any(identity.role == old.role for identity in others):
        folder.save(replace(settings, identities=others, retired=(*settings.retired, old)))
    else:
        rotate(folder, name)
    # A store that is down must not keep the key in the policies. `destroy_retired` tries again, and reports.
    with suppress(Unavailable):
        folder.keys.destroy(old)


def add_reviewer(folder: SignerFolder, name: str, user_id: str, account: str) -> None:
    settings = folder.settings()
    if any(identity.name == name for identity in settings.identities):
        raise ShiproomError(
            f"There is already a key named {name}. `shiproom keys rotate {name}` replaces it."
        )
    with folder.keys.making(settings.algorithm, settings.setup.workspace_id) as make:
        added = make("reviewer", name, settings.store)
    others = (agent for agent in settings.setup.agents if agent.key != name)
    setup = replace(settings.setup, agents=(*others, AgentAccount(name, "reviewer", user_id, account)))
    folder.save(replace(settings, setup=setup, identities=(*settings.identities, added)))


def change_lead(folder: SignerFolder, user_id: str, name: str) -> None:
    settings = folder.settings()
    with Ledger(folder.ledger_file).open() as ledger_tx:
        # Should the same lead return, their old delegation must not reach a repository that lacks it.
        if (granted := ledger_tx.get(DeputyState)) and granted.order.by.id != user_id:
            ledger_tx.put(replace(granted, deputy=None, until_ms=0))
    folder.save(replace(settings, setup=replace(settings.setup, lead=Account(user_id, name))))


def publish_everywhere(
    folder: SignerFolder, roots: RootKeys, reason: str, new_lead: bool = False
) -> list[Published]:
    """One failing repository does not stop the rest. Running it again finishes the job."""
    return [_publish(folder, repo, roots, reason, new_lead) for repo in folder.repositories()]


def destroy_retired(folder: SignerFolder) -> None:
    """Once no policy lists them. An old root stays, unless a trial's: recovery from a rewind may need it."""
    settings = folder.settings()
    if folder.trial_root() in settings.retired:
        folder.trial_root_file.unlink()
    failures: dict[Identity, Unavailable] = {}
    for identity in settings.retired:
        try:
            if identity.role != "root":
                folder.keys.destroy(identity)
        except Unavailable as error:
            failures[identity] = error
    folder.save(replace(settings, retired=tuple(failures)))
    if failures:
        files = " ".join(str(folder.keys.reference_file(identity)) for identity in failures)
        raise ShiproomError(
            f"Every repository has the new policy, but an old key is not destroyed yet. "
            f"{next(iter(failures.values()))} Then run `shiproom keys publish`. If that key or its store is "
            f"gone for good, first delete: {files}"
        )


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
        raise ShiproomError(f"Name one of these keys: {names}. For the root: shiproom keys rotate root")
    return found


def _replace_keys(
    folder: SignerFolder, settings: Settings, places: Mapping[Identity, KeyPlace | None]
) -> None:
    """The settings change in one step, once every new key exists. A crash before that changes nothing."""
    with folder.keys.making(settings.algorithm, settings.setup.workspace_id) as make:
        new = {old: make(old.role, old.name, place) for old, place in places.items()}
    identities = tuple(new.get(identity, identity) for identity in settings.identities)
    folder.save(replace(settings, identities=identities, retired=(*settings.retired, *new)))
