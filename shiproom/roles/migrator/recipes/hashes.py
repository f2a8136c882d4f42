"""The recipe for MD5 and SHA-1: use SHA-256, where the digest can be followed to safe uses."""

from tree_sitter import Node

from shiproom.repo.paths import PathRules
from shiproom.roles.migrator.recipes import (
    callers,
    go,
    hazards,
    java,
    literals,
    python,
    syntax,
    variables,
)
from shiproom.roles.migrator.recipes.digest_flow import Carrier, DigestFlow
from shiproom.roles.migrator.recipes.digests import BROKEN, Digest
from shiproom.roles.migrator.recipes.questions import Question
from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical, RecipeChange, SourceTree
from shiproom.scanner.model import OPEN, ScanFinding, Use
from shiproom.scanner.syntax.base import field, text

# For uses where a name in the code, and not a string, picks the hash.
REWRITERS = {"python": python.rewrite, "go": go.rewrite, "java": java.rewrite}


def applies(finding: ScanFinding) -> bool:
    return finding.family in BROKEN and finding.purpose in ("hash", "mac")


def replace_hash(finding: ScanFinding, repository: SourceTree) -> RecipeChange:
    digest, source = BROKEN[finding.family], repository.parsed(finding.path)
    uses = {source.node_at(use): use for use in finding.uses if use.status in OPEN}
    scopes = syntax.by_scope(uses)
    for scope in scopes:
        hazards.check_passwords(source, scope)
        hazards.check_protocols(source, scope)
        hazards.check_promises(source, scope, digest)

    edits = rewrite(source, uses, digest, repository)
    for scope, nodes in scopes.items():
        edits += variables.rename_locals(source, scope, nodes, digest)
        edits += java.respell_errors(source, scope, digest)
    flow = DigestFlow(repository)
    flow.follow(Carrier(source, node) for node in uses if makes_digest(node))
    for file, scope in dict.fromkeys((each.source, syntax.scope_of(each.node)) for each in flow.carriers):
        hazards.check_passwords(file, scope)
        hazards.check_protocols(file, scope)
        hazards.check_promises(file, scope, digest)
        edited = {edit.start for edit in edits if edit.path == file.path}
        hazards.check_labels(file, syntax.code_in(scope), digest, edited)

    unseen = next(iter(flow.exits), "A tag is made to be verified" if finding.purpose == "mac" else "")
    remarks = [source.where(remark) for scope in scopes for remark in hazards.remarks(scope, digest)]
    notes, questions = loose_ends(source, flow.functions, digest, repository)
    summary = f"Replace {digest.family} with SHA-256 in {source.path}"
    sentences = [plan(summary, list(uses.values()), digest, remarks), *notes]
    sentences += [f"{unseen}, so the change waits for a no to the first question."] if unseen else []
    asked = (Question.named(finding.purpose, unseen), *questions)
    return RecipeChange(edits, " ".join(sentences), asked, summary)


def makes_digest(use: Node) -> bool:
    """The other uses only name the hash, for a call that is a use as well."""
    return use.type in syntax.CALLS and not syntax.callee(use).endswith("SecretKeySpec")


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
    called = field(node, "function")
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
) -> tuple[list[str], list[Question]]:
    """The plan names the files. A question keeps its words when they change, so its answer stays."""
    notes, questions = [], []
    others = [
        other.path
        for other in repository.mentioning("")
        if other is not source
        and not PathRules().is_test(other.path)
        and digest.spelling.search(other.data.decode(errors="replace"))
    ]
    if others:
        notes.append(f"{digest.family} also appears in {listed(others)}.")
        questions.append(Question.named("other_files"))
    if pinned := callers.pinning_tests(functions, digest, repository):
        notes.append(f"Exact digests seem to be expected in {listed(pinned)}.")
        questions.append(Question.named("pinned_tests"))
    return notes, questions


def listed(words: list[str], most: int = 5) -> str:
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")
