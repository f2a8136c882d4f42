"""Which files an import means. Only the paths of the package's files decide that."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from shiproom.scanner.parsers import SUFFIXES
from shiproom.scanner.rulebook import Rulebook

SCRIPT_SUFFIXES = [suffix for suffix, name in SUFFIXES.items() if name in ("javascript", "typescript", "tsx")]


class PackageLayout:
    def __init__(self, languages: Mapping[str, str], rules: Rulebook) -> None:
        self.languages, self.rules = languages, rules

    def package(self, path: str) -> list[str]:
        """The files of a Go package."""
        return self._folders.get(posixpath.dirname(path), [])

    def find(self, name: str, folder: str, language: str) -> list[str]:
        match language:
            case "python":
                return self._python(name, folder)
            case "javascript":
                return self._script(name, folder)
            case "java" if name.startswith("."):
                # A class of the unnamed package.
                return self._existing([posixpath.join(folder, f"{name[1:]}.java")])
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
