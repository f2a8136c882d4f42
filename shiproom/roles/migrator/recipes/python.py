"""Python hashes that a name picks: hashlib, cryptography and PyCryptodome, however they are imported."""

from collections import defaultdict
from dataclasses import dataclass

from tree_sitter import Node

from shiproom.roles.migrator.recipes import syntax
from shiproom.roles.migrator.recipes.digests import Digest
from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical, SourceTree
from shiproom.scanner.syntax.base import field, kind, text

# Each module that offers the hashes, and its name for SHA-256.
MODULES = {
    "hashlib": "sha256",
    "cryptography.hazmat.primitives.hashes": "SHA256",
    "Crypto.Hash": "SHA256",
    "Cryptodome.Hash": "SHA256",
}
OLD_NAMES = {"MD5": {"md5", "MD5"}, "SHA-1": {"sha1", "SHA1", "SHA"}}


@dataclass(frozen=True)
class ImportedName:
    """One item of an import statement: the local name, and the dotted name that it stands for."""

    local: str
    dotted: str
    item: Node
    statement: Node


def rewrite(source: EditableFile, uses: list[Node], digest: Digest, repository: SourceTree) -> list[Edit]:
    imports = read_imports(source)
    references = {use: find_reference(use, imports, digest) for use in uses}
    # `make = hashlib.md5` is changed once, for all that call `make`.
    aliases = {text(syntax.bound_to(use)) for use, found in references.items() if found and found[0] == use}
    edits, bare = [], defaultdict(list)
    for use, found in references.items():
        if found is None:
            if not aliases.intersection(map(text, candidates(use))):
                raise NotMechanical(
                    f"{source.where(use)} gets {digest.family} in a way that no recipe follows"
                )
            continue
        node, module = found
        edits.append(source.replace(field(node, "attribute") or node, MODULES[module]))
        if node.type == "identifier":
            bare[imports[text(node)][0]].append(node)
        elif module.endswith(".Hash"):
            edits += import_submodule(source, node, imports)
    return edits + update_imports(source, bare, imports, repository)


def read_imports(source: EditableFile) -> dict[str, list[ImportedName]]:
    found = defaultdict(list)
    for statement in (node for node in syntax.walk(source.root) if node.type in syntax.IMPORTS):
        module = text(field(statement, "module_name"))
        for item in statement.children_by_field_name("name"):
            name, alias = text(field(item, "name") or item), text(field(item, "alias"))
            local = alias or name.partition(".")[0]
            dotted = f"{module}.{name}" if module else name if alias else local
            found[local].append(ImportedName(local, dotted, item, statement))
    return dict(found)


def candidates(use: Node) -> list[Node]:
    """Where a use can name its hash: itself, what it calls, or an argument such as `hashes.SHA1()`."""
    arguments = [field(item, "value") or item for item in syntax.items(field(use, "arguments"))]
    constructed = [
        field(item, "function") for item in arguments if not syntax.items(field(item, "arguments"))
    ]
    called = field(use, "function") or use
    return [node for node in (called, field(called, "object"), *arguments, *constructed) if node]


def find_reference(
    use: Node, imports: dict[str, list[ImportedName]], digest: Digest
) -> tuple[Node, str] | None:
    for node in candidates(use):
        head, dot, rest = text(node).partition(".")
        meanings = {entry.dotted for entry in imports.get(head, [])}
        if len(meanings) == 1:
            module, _, name = (meanings.pop() + dot + rest).rpartition(".")
            if module in MODULES and name in OLD_NAMES[digest.family]:
                return node, module
    return None


def import_submodule(
    source: EditableFile, reference: Node, imports: dict[str, list[ImportedName]]
) -> list[Edit]:
    """`Crypto.Hash.MD5` is a module of its own, so its import changes with it."""
    spelled = text(reference)
    items = [entry.item for entry in imports[spelled.partition(".")[0]] if text(entry.item) == spelled]
    if not items or source.data.count(spelled.encode()) > 2:
        raise NotMechanical(
            f"the import behind {spelled} at {source.where(reference)} is not for that use alone"
        )
    return [source.replace(items[0].named_children[-1], "SHA256")]


def update_imports(
    source: EditableFile,
    changed: dict[ImportedName, list[Node]],
    imports: dict[str, list[ImportedName]],
    repository: SourceTree,
) -> list[Edit]:
    edits = []
    for old, references in changed.items():
        module = old.dotted.rpartition(".")[0]
        new = MODULES[module]
        if len(imports[old.local]) > 1 or kind((old.statement.parent or old.item).parent) == "try_statement":
            raise NotMechanical(f"{old.local} has more than one origin in {source.path}")
        if not field(old.statement, "module_name"):
            raise NotMechanical(
                f"the module {old.dotted} is imported under another name at {source.where(old.item)}"
            )
        present = [entry for entry in imports.get(new, []) if entry.dotted == f"{module}.{new}"]
        if not present and syntax.variables(source.root, new):
            raise NotMechanical(f"the name {new} is already taken in {source.path}")
        in_reach = any(entry.statement.parent in (source.root, old.statement.parent) for entry in present)
        if is_still_needed(source, old, references, repository):
            edits += [] if in_reach else [source.insert(old.item.end_byte, f", {new}")]
        else:
            edits.append(remove_item(source, old) if in_reach else source.replace(old.item, new))
    return edits


def is_still_needed(
    source: EditableFile, old: ImportedName, changed: list[Node], repository: SourceTree
) -> bool:
    remaining = set(syntax.variables(source.root, old.local)) - set(changed) - set(syntax.walk(old.statement))
    return bool(remaining) or repository.is_borrowed(source, old.local)


def remove_item(source: EditableFile, old: ImportedName) -> Edit:
    items = old.statement.children_by_field_name("name")
    if len(items) == 1:
        return source.remove_line(old.statement)
    at = items.index(old.item)
    if at + 1 < len(items):
        return Edit(source.path, old.item.start_byte, items[at + 1].start_byte, "")
    return Edit(source.path, items[at - 1].end_byte, old.item.end_byte, "")
