"""The recipe for MD5 and SHA-1: use SHA-256, when nothing in sight depends on the old hash."""

from tree_sitter import Node

from shiproom.repo.paths import PathRules
from shiproom.roles.migrator.recipes import (
    advice,
    callers,
    go,
    hazards,
    java,
    literals,
    python,
    syntax,
    variables,
)
from shiproom.roles.migrator.recipes.digests import BROKEN, Digest
from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical, RecipeChange, SourceTree
from shiproom.roles.migrator.recipes.syntax import text
from shiproom.scanner.model import OPEN, ScanFinding, Use

# For uses where a name in the code, and not a string, picks the hash.
REWRITERS = {"python": python.rewrite, "go": go.rewrite, "java": java.rewrite}


def replace_hash(finding: ScanFinding, repository: SourceTree) -> RecipeChange:
    digest, source = BROKEN[finding.family], repository.parsed(finding.path)
    uses = {source.node_at(use): use for use in finding.uses if use.status in OPEN}
    scopes = syntax.by_scope(uses)
    hazards.check_file(source, digest)
    for scope in scopes:
        hazards.check_scope(source, scope, digest)
        hazards.check_lengths(source, scope, digest)
    functions = callers.check_uses(source, list(uses), digest, repository)

    edits = rewrite(source, uses, digest, repository)
    for scope, nodes in scopes.items():
        edits += variables.rename_locals(source, scope, nodes, digest)
        edits += java.respell_errors(source, scope, digest)
    edited = {edit.start for edit in edits if edit.path == source.path}
    for scope in dict.fromkeys([*scopes, source.root]):
        hazards.check_labels(source, syntax.code_in(scope), digest, edited)

    remarks = [source.where(remark) for scope in scopes for remark in hazards.remarks(scope, digest)]
    questions = (
        *advice.section("recipes")[finding.purpose],
        *loose_ends(source, functions, digest, repository),
    )
    summary = f"Replace {digest.family} with SHA-256 in {source.path}"
    return RecipeChange(edits, plan(summary, list(uses.values()), digest, remarks), questions, summary)


def rewrite(
    source: EditableFile, uses: dict[Node, Use], digest: Digest, repository: SourceTree
) -> list[Edit]:
    calls = {node: use for node, use in uses.items() if node.type in syntax.CALLS}
    by_string = {node: use for node, use in calls.items() if literals.is_picked_by_string(use, repository)}
    named = [node for node in calls if node not in by_string]
    named += filter(None, [alias_origin(source, node, repository) for node in named])
    edits = literals.rewrite(source, by_string, digest, repository)
    strings = {
        use.literal.start_byte
        for use in by_string.values()
        if use.literal and use.literal.path == source.path
    }
    for node in uses:
        if node not in calls and node not in named and node.start_byte not in strings:
            raise NotMechanical(
                f"{source.where(node)} offers {digest.family} to other code, which may depend on it"
            )
    if not named:
        return edits
    if source.language not in REWRITERS:
        raise NotMechanical(
            f"{source.where(named[0])} gets {digest.family} from a library that no recipe knows"
        )
    return edits + REWRITERS[source.language](source, named, digest, repository)


def alias_origin(source: EditableFile, node: Node, repository: SourceTree) -> Node | None:
    """For `make(data)`, the `hashlib.md5` in `make = hashlib.md5`, if nothing else is assigned to `make`."""
    called = syntax.field(node, "function")
    values = source.values.get(text(called), [])
    if len(values) != 1 or values[0].type not in syntax.MEMBERS:
        return None
    hazards.check_only_called(source, text(called), repository)
    return values[0]


def plan(summary: str, uses: list[Use], digest: Digest, remarks: list[str]) -> str:
    lines = list(dict.fromkeys(str(use.line) for use in uses))
    sentences = [
        f"{summary}, at line{'s' * (len(lines) > 1)} {listed(lines)}.",
        f"A digest grows from {digest.size} to 32 bytes.",
    ]
    if remarks:
        sentences.append(f"Comments stay as they are, and {digest.family} is named at {listed(remarks)}.")
    return " ".join(sentences)


def loose_ends(
    source: EditableFile, functions: set[str], digest: Digest, repository: SourceTree
) -> list[str]:
    questions = []
    others = [
        other.path
        for other in repository.mentioning("")
        if other is not source
        and not PathRules().is_test(other.path)
        and digest.spelling.search(other.data.decode(errors="replace"))
    ]
    if others:
        questions.append(f"{digest.family} also appears in {listed(others)}. Must it agree with this file?")
    if pinned := callers.pinning_tests(functions, digest, repository):
        questions.append(
            f"Exact digests seem to be expected in {listed(pinned)}. Are those tests meant to change?"
        )
    return questions


def listed(words: list[str], most: int = 5) -> str:
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")
