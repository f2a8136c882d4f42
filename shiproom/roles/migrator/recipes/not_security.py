"""The recipe for a hash on whose strength nothing rests: it stays, and is marked `not-security`."""

from tree_sitter import Node

from shiproom.roles.migrator.recipes import hashes, hazards, syntax
from shiproom.roles.migrator.recipes.questions import Question
from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical, RecipeChange, SourceTree
from shiproom.scanner.model import OPEN, ScanFinding
from shiproom.scanner.syntax.base import ancestors


def applies(finding: ScanFinding) -> bool:
    """A MAC is there for its strength."""
    return hashes.applies(finding) and finding.purpose == "hash"


def mark(finding: ScanFinding, repository: SourceTree) -> RecipeChange:
    edits = []
    for use in (use for use in finding.uses if use.status in OPEN):
        source = repository.parsed(use.path)
        node = source.node_at(use)
        if node.type not in syntax.CALLS:
            raise NotMechanical(f"{source.where(node)} offers the hash to code that may rest on it")
        hazards.check_passwords(source, syntax.scope_of(node))
        edits.append(_comment_above(source, node))
    plan = "If you answer that nothing rests on its strength, the hash can stay, marked `not-security`."
    question = Question.named("strength", "Only you know what the digest protects")
    return RecipeChange(edits, plan, (question,), f"Mark {finding.family} in {finding.path} as not-security")


def _comment_above(source: EditableFile, use: Node) -> Edit:
    statement = next(
        (node for node in ancestors(use) if node.type.endswith(("statement", "declaration"))), None
    )
    indent = source.indent(statement) if statement else None
    if statement is None or indent is None:
        raise NotMechanical(f"the statement at {source.where(use)} shares its line")
    comment = f"{indent}{source.syntax.comment} shiproom: not-security{source.newline}"
    return source.insert(source.line_start(statement), comment)
