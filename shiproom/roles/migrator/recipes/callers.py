"""What the rest of the repository does with a function that returns a digest."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from tree_sitter import Node

from shiproom.repo.paths import PathRules
from shiproom.roles.migrator.recipes import digest_flow, hazards, syntax
from shiproom.roles.migrator.recipes.digests import Digest
from shiproom.roles.migrator.recipes.source import EditableFile, SourceTree


def check_uses(source: EditableFile, seeds: list[Node], digest: Digest, repository: SourceTree) -> set[str]:
    """Follow the digests through each function that returns them. The result is those functions' names."""
    seen: set[tuple[str, str]] = set()
    work = {source: seeds}
    while work:
        current, nodes = work.popitem()
        found = digest_flow.follow(nodes, current.root)
        hazards.check_flow(current, found, digest)
        if nodes is not seeds:
            hazards.check_labels(current, receivers(found), digest, ())
        for name in sorted(set(filter(None, map(short_name, found.returned_by)))):
            if (current.path, name) not in seen:
                seen.add((current.path, name))
                for caller, calls in calls_to(name, current, repository):
                    work.setdefault(caller, []).extend(calls)
    return {name for _, name in seen}


def short_name(function: Node) -> str:
    return syntax.name_of(function).rpartition(".")[2]


def receivers(found: digest_flow.DigestFlow) -> Iterator[Node]:
    """The names, keys and text that a digest is put under or joined to."""
    for node in sorted(found.carriers, key=lambda node: node.byte_range):
        neighbours = [] if node.type in syntax.ARGUMENTS else node.named_children
        for label in filter(None, [syntax.bound_to(node), *neighbours]):
            if label not in found.carriers and label.type not in syntax.ARGUMENTS:
                yield from syntax.walk(label, syntax.is_prose)


def calls_to(
    name: str, home: EditableFile, repository: SourceTree
) -> Iterator[tuple[EditableFile, list[Node]]]:
    for source in repository.mentioning(name):
        if not PathRules().is_test(source.path) and can_see(source, home) and name in source.calls:
            yield source, source.calls[name]


def can_see(source: EditableFile, home: EditableFile) -> bool:
    """Without types, a file counts as a caller when it is a neighbour or names the module or its folder."""
    path = PurePosixPath(home.path)
    words = [word for word in (path.stem, path.parent.name) if word]
    is_neighbour = PurePosixPath(source.path).parent == path.parent
    return is_neighbour or any(word.encode() in source.data for word in words)


def pinning_tests(names: set[str], digest: Digest, repository: SourceTree) -> list[str]:
    """Test files that use these functions and hold a digest of the old length."""
    pinned = re.compile(rb"(?<![0-9a-f])[0-9a-f]{%d}(?![0-9a-f])" % (digest.size * 2))
    sources = {source for name in names for source in repository.mentioning(name)}
    return sorted(
        source.path for source in sources if PathRules().is_test(source.path) and pinned.search(source.data)
    )
