"""What a checkout lacks, which may be why its tests fail: files in Git LFS, and submodules."""

from shiproom.repo import Mirror
from shiproom.repo.values import SUBMODULE
from shiproom.testrun.excerpts import some

_POINTER = b"version https://git-lfs.github.com/spec/"
_POINTER_BYTES = range(100, 1024)


def absent_content(mirror: Mirror, tree: str, output: str) -> str:
    """Sentences to add to a failed run's result. What the output mentions is named first."""
    entries = mirror.entries(tree)
    attributes = mirror.read_many(tree, [path for path in entries if path.endswith(".gitattributes")])
    pointers = []
    if any(b"filter=lfs" in text for text in attributes.values()):
        small = {
            path: entry for path, entry in entries.items() if entry.is_file and entry.size in _POINTER_BYTES
        }
        pointers = [path for path, content in mirror.contents(small) if content.startswith(_POINTER)]
        pointers.sort(key=lambda path: path.rpartition("/")[2] not in output)
    submodules = [path for path, entry in entries.items() if entry.mode == SUBMODULE]
    lfs = f" Git LFS files are not fetched, so a test that reads {some(pointers, 3)} gets only a pointer."
    empty = f" Submodules are not fetched, so a test finds nothing in {some(submodules, 3)}."
    return (lfs if pointers else "") + (empty if submodules else "")
