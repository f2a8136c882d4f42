"""Go hashes: crypto/md5 and crypto/sha1 become crypto/sha256, and the imports follow."""

from tree_sitter import Node

from shiproom.roles.migrator.recipes import syntax
from shiproom.roles.migrator.recipes.digests import Digest
from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical, SourceTree
from shiproom.scanner.syntax.base import field, kind, text

PACKAGES = {"MD5": "crypto/md5", "SHA-1": "crypto/sha1"}
FUNCTIONS = {"New": "New", "Sum": "Sum256"}
SIZES = {"Size", "BlockSize"}
NEW = '"crypto/sha256"'


def rewrite(source: EditableFile, uses: list[Node], digest: Digest, repository: SourceTree) -> list[Edit]:
    specs = {
        text(field(node, "path")): node for node in syntax.walk(source.root) if node.type == "import_spec"
    }
    old = specs.get(f'"{PACKAGES[digest.family]}"')
    if old is None or local_name(old) in (".", "_"):
        raise NotMechanical(f"{source.where(uses[0])} gets {digest.family} in a way that no recipe follows")
    new_name = local_name(specs[NEW]) if NEW in specs else "sha256"
    if new_name in (".", "_") or (NEW not in specs and syntax.variables(source.root, new_name)):
        raise NotMechanical(f"the name sha256 is not free in {source.path}")

    selectors = [
        node
        for node in syntax.walk(source.root)
        if text(field(node, "operand")) == local_name(old) and member(node) in {*FUNCTIONS, *SIZES}
    ]
    changed = {selector_of(source, use, set(selectors)) for use in uses}
    sizes = {node for node in selectors if member(node) in SIZES}
    others = set(selectors) - changed - sizes - {node for node in selectors if is_shadowed(node)}
    if others and sizes:
        raise NotMechanical(
            f"{source.path} keeps some {digest.family}, and its size constants could mean either hash"
        )
    check_no_shared_size(source, old, repository)
    edits = []
    for selector in changed | sizes:
        package, name = syntax.items(selector)
        edits += [
            source.replace(package, new_name),
            source.replace(name, FUNCTIONS.get(text(name), text(name))),
        ]
    return edits + update_imports(source, old, add=NEW not in specs, remove=not others)


def local_name(spec: Node) -> str:
    return text(field(spec, "name")) or text(field(spec, "path")).strip('"').rpartition("/")[2]


def member(selector: Node) -> str:
    return text(field(selector, "field"))


def is_shadowed(selector: Node) -> bool:
    """After `md5 := md5.New()`, `md5.Sum` is the variable's method."""
    named = syntax.variables(syntax.scope_of(selector), text(field(selector, "operand")))
    declarations = [node.parent.parent for node in named if node.parent and node.parent.parent]
    return any(
        node.type == "short_var_declaration" and node.end_byte < selector.start_byte for node in declarations
    )


def selector_of(source: EditableFile, use: Node, selectors: set[Node]) -> Node:
    for node in (use, field(use, "function"), *syntax.items(field(use, "arguments"))):
        if node and node in selectors:
            return node
    raise NotMechanical(f"{source.where(use)} gets its hash in a way that no recipe follows")


def check_no_shared_size(source: EditableFile, old: Node, repository: SourceTree) -> None:
    folder = source.path.rpartition("/")[0]
    for other in repository.mentioning(f"{local_name(old)}.Size"):
        if other is not source and other.path.rpartition("/")[0] == folder:
            raise NotMechanical(f"{other.path} assumes a digest of {local_name(old)}.Size bytes")


def update_imports(source: EditableFile, old: Node, add: bool, remove: bool) -> list[Edit]:
    in_list = kind(old.parent) == "import_spec_list"
    line = old if in_list else old.parent or old
    if add and remove and (not in_list or source.indent(old) is None):
        return [source.replace(old, NEW)]
    edits = [source.remove_line(line)] if remove else []
    if not add:
        return edits
    if source.indent(line) is None:
        return [source.insert(old.end_byte, f"; {'' if in_list else 'import '}{NEW}")]
    added = f"{source.indent(line)}{'' if in_list else 'import '}{NEW}{source.newline}"
    return [*edits, source.insert(source.line_end(last_before_new(line)), added)]


def last_before_new(spec: Node) -> Node:
    """gofmt keeps each run of imports sorted, and both old packages sort before the new one."""
    while (following := spec.next_named_sibling) and following.start_point.row <= spec.end_point.row + 1:
        if following.type != "import_spec" or text(field(following, "path")) > NEW:
            break
        spec = following
    return spec
