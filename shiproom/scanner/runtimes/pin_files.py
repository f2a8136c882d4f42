"""The files that pin runtimes and libraries, and which of them bear on a file of code."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from shiproom.scanner.algorithms import rule_file
from shiproom.scanner.runtime_pins import DEPLOYMENT_FOLDERS, PIN_FILES, RuntimePin, all_pins, text_of
from shiproom.scanner.runtimes.libraries import Dependency, read_dependencies
from shiproom.scanner.source import Source

NAMES = re.compile(
    "|".join([PIN_FILES.pattern, *(each["file"] for each in rule_file("runtimes")["dependency_files"])])
)
# Such a file sets up a developer's or a test's machine, and says nothing of what is deployed.
NOT_DEPLOYED = re.compile(r"(?i)(^|[._-])(dev\w*|tests?|testing|e2e|ci|lint|docs?|build(er)?|local)([._-]|$)")


def is_pin_file(name: str) -> bool:
    return NAMES.fullmatch(name) is not None


class PinFiles:
    def __init__(self, paths: Iterable[str], read: Callable[[str], Source]) -> None:
        self.paths = sorted(set(paths))
        self._folders: dict[str, list[str]] = defaultdict(list)
        for path in self.paths:
            self._folders[path.rpartition("/")[0]].append(path)
        self.source = cache(read)
        self.text = cache(self._text)
        self.pins = cache(self._pins)
        self.dependencies = cache(self._dependencies)

    def _text(self, path: str) -> str:
        return text_of(self.source(path).data)

    def _pins(self, path: str) -> list[RuntimePin]:
        return list(all_pins(path, self.source(path).data))

    def _dependencies(self, path: str) -> list[Dependency]:
        return list(read_dependencies(path, self.source(path).data))

    def around(self, folder: str) -> Iterator[list[str]]:
        """Those of this folder and its deployment folders, then those of each folder above it."""
        while True:
            inner = (f"{folder}/{name}".lstrip("/") for name in (*DEPLOYMENT_FOLDERS, "gradle"))
            paths = [path for each in (folder, *inner) for path in self._folders.get(each, ())]
            yield [path for path in paths if not is_for_development(path)]
            if not folder:
                return
            folder = folder.rpartition("/")[0]

    def nearest(self, folder: str, name: str) -> str | None:
        """The file of this name in the folder, or else in the nearest above it."""
        while (path := f"{folder}/{name}".lstrip("/")) not in self._folders.get(folder, ()):
            if not folder:
                return None
            folder = folder.rpartition("/")[0]
        return path


def is_for_development(path: str) -> bool:
    name = path.rpartition("/")[2]
    return not name.startswith("build.gradle") and NOT_DEPLOYED.search(name) is not None
