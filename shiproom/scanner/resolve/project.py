"""The files of one scan: which one an import means, and which ones may use a given file."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from shiproom.scanner.algorithms import rule_file
from shiproom.scanner.parsers import SUFFIXES
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.rulebook import Rulebook
from shiproom.scanner.source import WORDS, Source, Unreadable
from shiproom.scanner.syntax import SYNTAXES
from shiproom.scanner.syntax.base import Syntax

# A tree takes many times the memory of its source.
TREE_WEIGHT = 10
MAX_HELD_BYTES = 30_000_000
MAX_DEPENDENTS = 100
FRAGMENTS = rule_file("algorithms")["fragments"].encode().split()
SCRIPT_SUFFIXES = [suffix for suffix, name in SUFFIXES.items() if SYNTAXES[name].name == "javascript"]


class Project:
    """One package: the files in one language under one manifest, each with its grammar."""

    def __init__(self, root: Path, languages: Mapping[str, str], rules: Rulebook) -> None:
        self.root = root
        self.languages = languages
        self.rules = rules
        self._sources: dict[str, Source] = {}
        self._modules: dict[str, Module] = {}
        self._held_bytes = 0
        self._declared: dict[str, dict[bytes, list[str]]] = {}
        self._found: dict[tuple[str, str], list[str]] = {}
        self._mentions: dict[bytes, list[str]] = defaultdict(list)
        self._keywords: dict[str, frozenset[bytes]] = {}

    def source(self, path: str) -> Source:
        if path not in self._sources:
            try:
                self.keep(Source.read(self.root, path))
            except Unreadable:
                # The file's own turn reports it.
                self.keep(Source(path, b""))
        return self._sources[path]

    def keep(self, source: Source) -> None:
        if source.path not in self._sources:
            self._sources[source.path] = source
            self._held_bytes += len(source.data)

    def module(self, path: str) -> Module:
        if path not in self._modules:
            source, language = self.source(path), self.languages[path]
            self._modules[path] = Module(source, SYNTAXES[language].grammar_for(language, source.data))
            self._held_bytes += len(self.source(path).data) * TREE_WEIGHT
        return self._modules[path]

    def _syntax(self, path: str) -> Syntax:
        return SYNTAXES[self.languages[path]]

    def trim(self) -> None:
        """Only between files: while one is read, a path must keep meaning the same tree."""
        if self._held_bytes > MAX_HELD_BYTES:
            self._sources.clear()
            self._modules.clear()
            self._held_bytes = 0

    def containing(self, paths: Iterable[str], name: str) -> list[Module]:
        word = name.removesuffix("()").encode()
        return [self.module(path) for path in paths if word in self.source(path).vocabulary]

    def declaring(self, paths: Sequence[str], name: str) -> list[Module]:
        """Spares parsing every file of a Go package that merely uses a name."""
        if not paths or not self._syntax(paths[0]).folder_is_package:
            return self.containing(paths, name)
        folder = posixpath.dirname(paths[0])
        if folder not in self._declared:
            index = self._declared[folder] = defaultdict[bytes, list[str]](list)
            for path in paths:
                for word in self._syntax(path).declared_words(self.source(path).data):
                    index[word].append(path)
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
        if len(self._keywords) < len(self.languages):
            for path in self.languages.keys() - self._keywords.keys():
                with suppress(Unreadable):
                    self.keywords(Source.read(self.root, path))
                self._keywords.setdefault(path, frozenset())
        paths = {
            path for title in titles(module.path, module.syntax) for path in self._mentions.get(title, ())
        }
        if module.syntax.folder_is_package:
            paths.update(self.package(module.path))
        paths.discard(module.path)
        if word and len(paths) > MAX_DEPENDENTS:
            needle = word.lstrip("#").encode()
            paths = {path for path in paths if needle in self.source(path).data}
        related = sorted(paths, key=lambda path: (-len(posixpath.commonprefix([path, module.path])), path))
        return related[:MAX_DEPENDENTS], len(related) <= MAX_DEPENDENTS

    def package(self, path: str) -> list[str]:
        """The files of a Go package."""
        return self._folders.get(posixpath.dirname(path), [])

    def find(self, name: str, importer: Module) -> list[str]:
        """The files that an import names: none when it is not ours, several for a Go package."""
        key = name, importer.path.rpartition("/")[0]
        if key not in self._found:
            self._found[key] = self._look_up(*key, importer.syntax.name)
        return self._found[key]

    def _look_up(self, name: str, folder: str, language: str) -> list[str]:
        match language:
            case "python":
                return self._python(name, folder)
            case "javascript":
                return self._script(name, folder)
            case "java":
                return self._nearest(name.replace(".", "/") + ".java", folder)
        parts = name.split("/")
        tails = [
            "/".join(parts[start:]) for start in range(len(parts) if "." in parts[0] else len(parts) - 1)
        ]
        if self.rules.has_package(name) and "." not in parts[0]:
            return []
        found = next((nearest for tail in tails if (nearest := self._nearest(tail, folder))), None)
        return self.package(f"{found[0]}/") if found else []

    def _python(self, name: str, folder: str) -> list[str]:
        relative = name.lstrip(".").replace(".", "/")
        dots = len(name) - len(relative)
        if dots:
            stem = posixpath.normpath(posixpath.join(folder, *[".."] * (dots - 1), relative))
            return self._existing([f"{stem}.py", f"{stem}/__init__.py"])
        for tail in (f"{relative}.py", f"{relative}/__init__.py"):
            for path in self._nearest(tail, folder):
                # A module inside a package does not shadow a top-level one.
                if f"{path.removesuffix(tail)}__init__.py" not in self.languages or path == tail:
                    return [path]
        return []

    def _script(self, name: str, folder: str) -> list[str]:
        stem = re.sub(r"\.[mc]?js$", "", name)
        endings = [f"{index}{suffix}" for index in ("", "/index") for suffix in SCRIPT_SUFFIXES]
        if name.startswith("."):
            stem = posixpath.join(folder, stem)
            return self._existing([posixpath.join(folder, name), *(stem + ending for ending in endings)])
        if name.startswith(("@/", "~/", "src/")):
            tail = stem.partition("/")[2]
            return next((found for ending in endings if (found := self._nearest(tail + ending, folder))), [])
        return []

    def _existing(self, candidates: list[str]) -> list[str]:
        return [path for path in map(posixpath.normpath, candidates) if path in self.languages][:1]

    def _nearest(self, tail: str, folder: str) -> list[str]:
        found = [
            path
            for path in self._by_name.get(posixpath.basename(tail), ())
            if f"/{path}".endswith(f"/{tail}")
        ]
        return sorted(found, key=lambda path: (-len(posixpath.commonprefix([path, folder])), len(path)))[:1]

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        folders = defaultdict(list)
        for path in self.languages:
            folders[posixpath.dirname(path)].append(path)
        return folders

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for path in (*self.languages, *self._folders):
            names[posixpath.basename(path)].append(path)
        return names

    @cached_property
    def _titles(self) -> frozenset[bytes]:
        return frozenset(title for path in self.languages for title in titles(path, self._syntax(path)))

    @cached_property
    def _wanted(self) -> frozenset[bytes]:
        return self._titles | self.rules.words


def titles(path: str, syntax: Syntax) -> list[bytes]:
    """Words that a file must hold to import this one: of its name, and of its folder's."""
    folder, _, name = path.rpartition("/")
    names = syntax.import_words(folder.rpartition("/")[2], name.partition(".")[0])
    split = (each.encode(errors="replace").translate(WORDS).split() for each in names)
    return [max(words, key=len) for words in split if words]
