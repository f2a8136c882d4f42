"""Which results of an earlier scan still hold, and what to keep of this one."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from shiproom.guard import mask
from shiproom.scanner.files import ScanFile
from shiproom.scanner.inputs import Dependency, Inputs
from shiproom.scanner.reader import FileResult, Reader, package_of

Json = TypeVar("Json")
Package = tuple[str, str]


class CachedResults:
    """`saved` is what `to_json` gave for any earlier tree. The nearer that was, the more still holds."""

    def __init__(
        self, saved: Any, entries: Sequence[ScanFile], ids: Mapping[str, str], inputs: Inputs, reader: Reader
    ) -> None:
        saved = saved or {"files": {}, "dependencies": [], "results": {}, "values": {}}
        self._saved, self._inputs, self._reader = saved, inputs, reader
        self._dependencies = list(map(Dependency._make, saved["dependencies"]))
        self._numbers = {each: number for number, each in enumerate(self._dependencies)}
        self._files: dict[str, list[Any]] = {
            each.path: [ids[each.path], each.kind, each.size, *package_of(each)] for each in entries
        }
        # Each is the numbers of its dependencies, and a value.
        self._results: dict[str, list[Any]] = {}
        self._values: dict[str, list[Any]] = {}
        self._verdicts: dict[int, bool] = {}
        self._changed: dict[Package, set[str]] = defaultdict(set)
        for path in self._files.keys() | saved["files"].keys():
            if (old := saved["files"].get(path)) != (new := self._files.get(path)):
                for *_, folder, language in filter(None, (old, new)):
                    self._changed[folder, language].add(path)
        self.has_news = bool(self._changed)

    def earlier(self, entry: ScanFile) -> FileResult | None:
        path = entry.path
        kept = self._saved["results"].get(path)
        # Every dependency is looked at, since that also brings the reader's word searches up to date.
        holds = kept is None or all([self._holds(number) for number in kept[0]])  # noqa: C419
        if not holds or self._saved["files"].get(path) != self._files[path]:
            return None
        if kept is None:
            return FileResult(path)
        self._results[path] = kept
        return FileResult.from_json(kept[1])

    def keep(self, result: FileResult, dependencies: Collection[Dependency]) -> None:
        """Most files hold nothing and depend on nothing. They take no room beyond their id."""
        self.has_news = True
        if result.has_failed or holds_secret(dependencies):
            self._files[result.path][0] = ""
        elif dependencies or result != FileResult(result.path):
            self._results[result.path] = [self._numbered(dependencies), result.to_json()]

    def remember(self, name: str, compute: Callable[[], Json]) -> Json:
        """For a step after the files' results. `compute` reads through `Inputs`, and gives plain JSON."""
        kept = self._values.get(name) or self._saved["values"].get(name)
        if name not in self._values and not (kept and all(map(self._holds, kept[0]))):
            with self._inputs.recording() as dependencies:
                value = compute()
            kept, self.has_news = [self._numbered(dependencies), value], True
        self._values[name] = kept
        found: Json = kept[1]
        return found

    def to_json(self) -> dict[str, Any]:
        used: dict[int, int] = {}

        def renumbered(kept: dict[str, list[Any]]) -> dict[str, list[Any]]:
            return {
                name: [[used.setdefault(each, len(used)) for each in numbers], value]
                for name, (numbers, value) in kept.items()
            }

        kept = {"results": renumbered(self._results), "values": renumbered(self._values)}
        return {"files": self._files, "dependencies": [self._dependencies[each] for each in used], **kept}

    def _holds(self, number: int) -> bool:
        if number not in self._verdicts:
            each = self._dependencies[number]
            self._verdicts[number] = (
                self._reader.still_holds(each, self._changed.get((each.package, each.language), ()))
                if each.language
                else self._inputs.answer(each.kind, each.subject) == each.answer
            )
        return self._verdicts[number]

    def _numbered(self, dependencies: Collection[Dependency]) -> list[int]:
        for each in dependencies:
            if each not in self._numbers:
                self._numbers[each] = len(self._dependencies)
                self._dependencies.append(each)
        return [self._numbers[each] for each in dependencies]


def holds_secret(dependencies: Collection[Dependency]) -> bool:
    """What is looked up in a package comes from the code, and an import can be a URL with a token."""
    words = {word for each in dependencies if each.language for word in each.subject.split("\0")}
    text = "\n".join(word for word in words if len(word) >= 12)
    return mask(text) != text
