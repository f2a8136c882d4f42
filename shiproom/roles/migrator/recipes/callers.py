"""Who else in the repository uses a function or a variable. Without types, this goes by names."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from tree_sitter import Node

from shiproom.repo.paths import PathRules
from shiproom.roles.migrator.recipes import syntax
from shiproom.roles.migrator.recipes.digests import Digest
from shiproom.roles.migrator.recipes.source import EditableFile, NotMechanical, SourceTree
from shiproom.scanner.syntax.base import ancestors, text

MANIFESTS = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "package.json",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
)


def calls_to(
    name: str, function: Node, home: EditableFile, repository: SourceTree
) -> Iterator[tuple[EditableFile, Node]]:
    """Every call outside the tests. Those of a function that is renamed or handed on cannot be found."""
    _check_not_the_module(name, home, repository)
    for source in readers(name, home, repository):
        for node in syntax.walk(source.root, syntax.is_prose):
            if not node.type.endswith("identifier") or text(node) != name:
                continue
            if call := syntax.call_of(node):
                yield source, call
            elif syntax.is_renamed(node) or _is_handed_on(node, function):
                raise NotMechanical(f"{source.where(node)} hands on {name}, which returns the digest")


def _check_not_the_module(name: str, home: EditableFile, repository: SourceTree) -> None:
    """Whoever imports a JavaScript module's default export chooses its name."""
    default = rf"(module\.exports\s*=|export\s+default)\s*(async\s+)?(function\s+)?{re.escape(name)}\b"
    if name != "exports" and not re.search(default.encode(), home.data):
        return
    path = PurePosixPath(home.path)
    module = path.parent.name if path.stem == "index" else path.stem
    imported = re.compile(
        rf"""(\w*)\W*(?:require|from)\W+[\w./-]*/{re.escape(module)}(\.\w+)?["']""".encode()
    )
    for source in repository.mentioning(module):
        for found in imported.finditer(source.data):
            if found[1] != name.encode() and not PathRules().is_test(source.path):
                line = source.data.count(b"\n", 0, found.end()) + 1
                raise NotMechanical(f"{source.path}:{line} takes the digest under a name of its own")


def _is_handed_on(mention: Node, function: Node) -> bool:
    whole = mention.parent if mention.parent and mention.parent.type in syntax.MEMBERS else mention
    scope = syntax.scope_of(mention)
    if syntax.is_target(whole) or syntax.is_import_or_export(mention) or syntax.is_declared_name(mention):
        return False
    # A local variable may share the function's name.
    shadows = (syntax.is_target(node) for node in syntax.variables(scope, text(mention)))
    is_shadowed = text(mention) in syntax.parameter_names(scope) or any(shadows)
    return whole != mention or not is_shadowed or scope.parent is None or scope in ancestors(function)


def readers(name: str, home: EditableFile, repository: SourceTree) -> Iterator[EditableFile]:
    """The files outside the tests that hold this name and could mean the one in `home`."""
    word = re.compile(rb"(?<![\w$])%b(?![\w$])" % re.escape(name.encode()))
    for source in repository.mentioning(name):
        is_alike = source.syntax is home.syntax and not PathRules().is_test(source.path)
        if (
            is_alike
            and not source.path.endswith(".d.ts")
            and word.search(source.data)
            and _can_see(source, home)
        ):
            yield source


def _can_see(source: EditableFile, home: EditableFile) -> bool:
    """A neighbour, or a file that names the module or a folder above it."""
    path = PurePosixPath(home.path)
    is_neighbour = PurePosixPath(source.path).parent == path.parent
    return is_neighbour or any(word.encode() in source.data for word in (path.stem, *path.parent.parts))


def is_tested(name: str, repository: SourceTree) -> bool:
    return any(PathRules().is_test(source.path) for source in repository.mentioning(f"{name}("))


def is_packaged(home: EditableFile, repository: SourceTree) -> bool:
    """Whether the file may be part of a package that other repositories use."""
    folders = PurePosixPath(home.path).parents
    return any(str(folder / manifest) in repository.paths for folder in folders for manifest in MANIFESTS)


def is_public(name: str, function: Node, home: EditableFile) -> bool:
    if home.language == "python":
        return not name.startswith("_") and syntax.scope_of(function) == home.root
    if home.language == "go":
        return name[0].isupper()
    if home.language == "java":
        return bool(re.search(r"\b(public|protected|default)\b", text(function.named_children[0])))
    mentions = [*syntax.variables(home.root, name), *syntax.shorthands(home.root, name)]
    is_member = function.type == "method_definition" or not any(map(syntax.is_declared_name, mentions))
    return is_member or syntax.is_exported(function) or any(map(syntax.is_import_or_export, mentions))


def pinning_tests(names: set[str], digest: Digest, repository: SourceTree) -> list[str]:
    """Test files that use these functions and hold a digest of the old length."""
    pinned = re.compile(rb"(?<![0-9a-f])[0-9a-f]{%d}(?![0-9a-f])" % (digest.size * 2))
    sources = {source for name in names for source in repository.mentioning(name)}
    return sorted(
        source.path for source in sources if PathRules().is_test(source.path) and pinned.search(source.data)
    )
