"""The `rules` migrator: a plan and questions for any finding, and edits where the fix is mechanical."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from shiproom.repo import Edits
from shiproom.roles.migrator.recipes import advice, hashes, not_security, openssh, tls
from shiproom.roles.migrator.recipes.source import NotMechanical, RecipeChange, SourceTree
from shiproom.roles.migrator.recipes.update_test_digests import refresh_digests
from shiproom.scanner.model import Profile, ScanFinding
from shiproom.testrun.runner import TestRunner

# Takes the runner, the base commit and the recipe's edits, and gives the candidate's edits.
AfterEdits = Callable[[TestRunner, str, Edits], Edits]


@dataclass(frozen=True)
class Recipe:
    applies: Callable[[ScanFinding], bool]
    # Raises NotMechanical where it cannot show that the change is safe.
    change: Callable[[ScanFinding, SourceTree], RecipeChange]
    after: AfterEdits | None = None


# The first that applies, and that neither the code nor an answer stops, writes the fix.
RECIPES = [
    Recipe(hashes.applies, hashes.replace_hash, after=refresh_digests),
    Recipe(not_security.applies, not_security.mark),
    Recipe(tls.applies, tls.offer_hybrid_group),
    Recipe(openssh.applies, openssh.offer_hybrid_exchange),
]


@dataclass(frozen=True)
class RecipeResult:
    """Always a plan and questions. Then either edits and their summary, or why there are none."""

    plan: str
    questions: tuple[str, ...]
    edits: Mapping[str, bytes] = field(default_factory=dict)
    summary: str = ""
    declined: str = ""
    # Only an answer stands between this plan and its edits.
    awaits_answer: bool = False
    after: AfterEdits | None = None


def plan_for(purpose: str) -> RecipeResult:
    entry = advice.for_purpose(purpose)
    return RecipeResult(entry.plan, entry.questions, declined=advice.decline(entry.why_no_recipe))


def propose(
    finding: ScanFinding,
    read: Callable[[str], bytes],
    paths: Collection[str],
    profile: Profile = "nist",
    answers: Mapping[str, str] | None = None,
) -> RecipeResult:
    """`finding` is from a scan of the commit that `read` and `paths` describe. `answers`: by question."""
    is_cipher = finding.family in ("AES-128", "DES", "RC4") and finding.purpose != "tls"
    general = plan_for("symmetric" if is_cipher else finding.purpose)
    recipes = [recipe for recipe in RECIPES if recipe.applies(finding)]
    if recipes and profile != "nist":
        reason = f"the recipes' algorithms do not meet the {profile} profile"
        return replace(general, declined=advice.decline(reason))
    repository = SourceTree(read, paths)
    results = [_follow(recipe, finding, repository, answers or {}, general) for recipe in recipes] or [
        general
    ]
    chosen = next((result for result in results if result.edits), results[0])
    offers = [result for result in results if result is not chosen and result.awaits_answer]
    questions = [*chosen.questions, *(question for offer in offers for question in offer.questions)]
    declined = " ".join([chosen.declined, *(offer.plan for offer in offers)]) if chosen.declined else ""
    return replace(chosen, questions=tuple(dict.fromkeys(questions)), declined=declined)


def _follow(
    recipe: Recipe,
    finding: ScanFinding,
    repository: SourceTree,
    answers: Mapping[str, str],
    general: RecipeResult,
) -> RecipeResult:
    try:
        change = recipe.change(finding, repository)
        edits = repository.apply(change.edits)
    except NotMechanical as reason:
        return replace(general, declined=advice.decline(str(reason)))
    planned = RecipeResult(change.plan, tuple(question.text for question in change.questions))
    for question in change.questions:
        if question.is_stopped_by(answers):
            return replace(planned, declined=advice.decline(question.stops_because))
    for question in change.questions:
        if request := question.still_needed(answers):
            return replace(planned, declined=request, awaits_answer=True)
    return replace(planned, edits=edits, summary=change.summary, after=recipe.after)
