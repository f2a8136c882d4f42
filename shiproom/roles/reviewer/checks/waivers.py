"""What the words after `@migrator waive` cover. People type a name as their test runner printed it."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Waivers:
    texts: tuple[str, ...]

    def cover_file(self, path: str) -> bool:
        """By its whole path, or by the end of it. A folder is never waived at once."""
        return any(f"/{path}".endswith(f"/{_tidy(text)}") for text in self.texts)

    def cover_test(self, test: str) -> bool:
        """`test` is `file::Class::name`, or less where less is known."""
        file, separator, _ = test.partition("::")
        if self.cover_file(file):
            return True
        parts = _parts(test)
        folders = file.count("/") if separator or "." in file else 0
        # From the file's name on, any run of parts will do; and the class may be left out.
        names = [parts[start:end] for end in range(folders + 1, len(parts) + 1) for start in range(end)]
        names += [[*parts[start : folders + 1], parts[-1]] for start in range(folders + 1) if separator]
        return any(_parts(_tidy(text)) in names for text in self.texts)


def _tidy(text: str) -> str:
    return text.strip().strip("`\"'“”").replace("\\", "/").removeprefix("./")


def _parts(name: str) -> list[str]:
    name = re.sub(r"\[.*\]$", "", name)
    name = re.sub(r"\.(py|go|java|[cm]?[jt]sx?)(?=::|$)", "", name)
    return [part for part in re.split(r"::|[./]", name) if part]
