"""The `rules` migrator: a plan and questions for any finding, and edits where the fix is mechanical."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from shiproom.roles.migrator.recipes import advice, hashes, tls
from shiproom.roles.migrator.recipes.digests import BROKEN
from shiproom.roles.migrator.recipes.source import NotMechanical, RecipeChange, SourceTree
from shiproom.scanner.model import Profile, ScanFinding


@dataclass(frozen=True)
class RecipeResult:
    """Always a plan and questions. Then either edits and their summary, or why there are none."""

    plan: str
    questions: tuple[str, ...]
    edits: Mapping[str, bytes] = field(default_factory=dict)
    summary: str = ""
    declined: str = ""


def plan_for(purpose: str) -> RecipeResult:
    entry = advice.for_purpose(purpose)
    return RecipeResult(entry.plan, entry.questions, declined=advice.decline(entry.why_no_recipe))


def propose(
    finding: ScanFinding, read: Callable[[str], bytes], paths: Collection[str], profile: Profile = "nist"
) -> RecipeResult:
    """`finding` comes from a scan of the commit that `read` and `paths` describe."""
    topic = "symmetric" if finding.family in ("AES-128", "DES", "RC4") else finding.purpose
    general = plan_for(finding.purpose if finding.purpose == "tls" else topic)
    recipe = recipe_for(finding)
    if recipe is None:
        return general
    repository = SourceTree(read, paths)
    try:
        if profile != "nist":
            raise NotMechanical(f"the recipes' algorithms do not meet the {profile} profile")
        change = recipe(finding, repository)
        edits = repository.apply(change.edits)
    except NotMechanical as reason:
        return replace(general, declined=advice.decline(str(reason)))
    return RecipeResult(change.plan, change.questions, edits, change.summary)


def recipe_for(finding: ScanFinding) -> Callable[[ScanFinding, SourceTree], RecipeChange] | None:
    if finding.family in BROKEN and finding.purpose in ("hash", "mac"):
        return hashes.replace_hash
    return tls.offer_hybrid_group if finding.family == "TLS" else None
