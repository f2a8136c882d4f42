"""The other files of a package, as an analysis sees them: what an import means, and who may use a file.

Each public method notes what its answer depends on, and `still_holds` checks those notes in a later scan.
"""

import hashlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice

from shiproom.scanner.algorithms import rule_file
from shiproom.scanner.inputs import Dependency, Inputs
from shiproom.scanner.resolve.changes import ChangedFiles
from shiproom.scanner.resolve.layout import PackageLayout
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.rulebook import Rulebook
from shiproom.scanner.source import WORDS, Source, Unreadable
from shiproom.scanner.syntax import SYNTAXES
from shiproom.scanner.syntax.base import Syntax

# A tree takes many times the memory of its source.
TREE_WEIGHT = 10
MAX_HELD_BYTES = 30_000_000
MAX_DEPENDENTS = 100
ANYTHING = re.compile(b"")
FRAGMENTS = rule_file("algorithms")["fragments"].encode().split()


class Project:
    """One package: the files in one language under one manifest, each with its grammar."""

    def __init__(
        self,
        inputs: Inputs,
        package: tuple[str, str],
        languages: Mapping[str, str],
        rules: Rulebook,
        known_mentions: dict[str, str],
    ) -> None:
        """`known_mentions` has, by a title, the files that hold it. It spares reading the whole package."""
        self.name, self.rules = package, rules
        self._inputs, self._languages, self._known_mentions = inputs, languages, known_mentions
        self._layout = PackageLayout(languages, rules)
        self._syntax = SYNTAXES[package[1]]
        self._sources: dict[str, Source] = {}
        self._modules: dict[str, Module] = {}
        self._held_bytes = 0
        self._declared: dict[str, dict[bytes, list[str]]] = {}
        self._found: dict[tuple[str, str], tuple[list[str], Dependency]] = {}
        self._mentions: dict[bytes, list[str]] = defaultdict(list)
        self._keywords: dict[str, frozenset[bytes]] = {}
        self._changes: ChangedFiles | None = None

    def source(self, path: str) -> Source:
        self._inputs.note_content(path)
        return self._source(path)

    def keep(self, source: Source) -> None:
        if source.path not in self._sources:
            self._sources[source.path] = source
            self._held_bytes += len(source.data)

    def module(self, path: str) -> Module:
        source = self.source(path)
        if path not in self._modules:
            self._modules[path] = Module(source, self._syntax.grammar_for(self._languages[path], source.data))
            self._held_bytes += len(source.data) * TREE_WEIGHT
        return self._modules[path]

    def trim(self) -> None:
        """Only between files: while one is read, a path must keep meaning the same tree."""
        if self._held_bytes > MAX_HELD_BYTES:
            self._sources.clear()
            self._modules.clear()
            self._held_bytes = 0

    def containing(self, paths: Iterable[str], name: str, then: re.Pattern[bytes] = ANYTHING) -> list[Module]:
        """The files that hold this name, with `then` right after it."""
        word = name.removesuffix("()")
        needle, found, passed_over = word.encode(), [], set()
        for path in paths:
            source = self._source(path)
            places = source.offsets(needle) if needle in source.data else ()
            if any(then.match(source.data, at + len(needle)) for at in places):
                found.append(self.module(path))
            else:
                passed_over.add(path.rpartition("/")[0])
        for folder in passed_over:
            self._note("identifier", f"{folder}/\0{word}")
        return found

    def declaring(self, paths: Sequence[str], name: str) -> list[Module]:
        """Spares parsing every file of a Go package that merely uses a name."""
        if not paths or not self._syntax.folder_is_package:
            return self.containing(paths, name)
        folder = paths[0].rpartition("/")[0]
        if folder not in self._declared:
            index = self._declared[folder] = defaultdict[bytes, list[str]](list)
            for path in self._layout.package(paths[0]):
                for word in self._syntax.declared_words(self._source(path).data):
                    index[word].append(path)
        self._note("declaration", f"{folder}/\0{name}")
        return [self.module(path) for path in self._declared[folder].get(name.encode(), ())]

    def keywords(self, source: Source) -> frozenset[bytes]:
        """The words that make a file worth parsing. The same pass notes which other files it names."""
        if source.path not in self._keywords:
            text = source.data.translate(WORDS)
            found = self._wanted.intersection(text.split())
            for title in found & self._titles:
                self._mentions[title].append(source.path)
            fragments = (each for each in FRAGMENTS if each in text)
            self._keywords[source.path] = found & self.rules.words or frozenset(islice(fragments, 1))
        return self._keywords[source.path]

    def dependents(self, module: Module, word: str = "") -> tuple[list[str], bool]:
        """The nearest files that name this one or share its package, and whether those are all.

        Only files that hold `word` count against the limit, so that an unrelated one displaces no caller.
        """
        own_titles = [title.decode() for title in titles(module.path, self._syntax)]
        paths = {path for title in own_titles for path in self._mentioning(title)}
        if self._syntax.folder_is_package:
            paths.update(self.package(module.path))
            own_titles.append(f"{posixpath.dirname(module.path)}/")
        paths.discard(module.path)
        if word and len(paths) > MAX_DEPENDENTS:
            needle = word.lstrip("#").encode()
            paths = {path for path in paths if needle in self._source(path).data}
            for path in paths:
                self._inputs.note_content(path)
            for scope in own_titles:
                self._note("text", f"{scope}\0{needle.decode()}")
        related = sorted(paths, key=lambda path: (-len(posixpath.commonprefix([path, module.path])), path))
        return related[:MAX_DEPENDENTS], len(related) <= MAX_DEPENDENTS

    def package(self, path: str) -> list[str]:
        """The files of a Go package."""
        return self._look_up("folder", path.rpartition("/")[0])

    def find(self, name: str, importer: Module) -> list[str]:
        """The files that an import names: none when it is not ours, several for a Go package."""
        return self._look_up("import", f"{importer.path.rpartition('/')[0]}\0{name}")

    def still_holds(self, dependency: Dependency, changed: Collection[str]) -> bool:
        """`changed` are the package's files that were added, edited or removed since it was noted."""
        kind, subject, answer = dependency[:3]
        if kind in ("folder", "import"):
            return self._located(kind, subject)[1] == dependency
        self.trim()
        self._changes = self._changes or ChangedFiles(changed, self._languages, self._syntax, self._source)
        if kind == "mentions":
            paths = self._changes.mentions(subject, answer.split("\0") if answer else [])
            self._known_mentions[subject] = "\0".join(paths)
            return self._known_mentions[subject] == answer
        # A file that a search passed over matters again only once a change makes it match.
        scope, _, word = subject.partition("\0")
        return not self._changes.any_matches(kind, scope, word.encode())

    def _note(self, kind: str, subject: str, answer: str = "") -> None:
        self._inputs.note(Dependency(kind, subject, answer, *self.name))

    def _source(self, path: str) -> Source:
        if path not in self._sources:
            self.keep(self._read(path))
        return self._sources[path]

    def _read(self, path: str) -> Source:
        try:
            return self._inputs.unnoted_source(path)
        except Unreadable:
            # The file's own turn reports it.
            return Source(path, b"")

    def _look_up(self, kind: str, subject: str) -> list[str]:
        paths, dependency = self._located(kind, subject)
        self._inputs.note(dependency)
        return paths

    def _located(self, kind: str, subject: str) -> tuple[list[str], Dependency]:
        if (kind, subject) not in self._found:
            folder, _, name = subject.partition("\0")
            if kind == "folder":
                paths = self._layout.package(posixpath.join(folder, ""))
            else:
                paths = self._layout.find(name, folder, self._syntax.name)
            answer = hashlib.sha256("\0".join(paths).encode()).hexdigest() if paths else ""
            self._found[kind, subject] = paths, Dependency(kind, subject, answer, *self.name)
        return self._found[kind, subject]

    def _mentioning(self, title: str) -> list[str]:
        if title not in self._known_mentions:
            for path in self._languages.keys() - self._keywords.keys():
                self.keywords(self._sources.get(path) or self._read(path))
            self._known_mentions[title] = "\0".join(sorted(self._mentions.get(title.encode(), ())))
        paths = self._known_mentions[title]
        self._note("mentions", title, paths)
        return paths.split("\0") if paths else []

    @cached_property
    def _titles(self) -> frozenset[bytes]:
        return frozenset(title for path in self._languages for title in titles(path, self._syntax))

    @cached_property
    def _wanted(self) -> frozenset[bytes]:
        return self._titles | self.rules.words


def titles(path: str, syntax: Syntax) -> list[bytes]:
    """Words that a file must hold to import this one: of its name, and of its folder's."""
    folder, _, name = path.rpartition("/")
    names = syntax.import_words(folder.rpartition("/")[2], name.partition(".")[0])
    split = (each.encode(errors="replace").translate(WORDS).split() for each in names)
    return [max(words, key=len) for words in split if words]
