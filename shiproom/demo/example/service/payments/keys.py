"""Keys by name, one file each."""

from pathlib import Path


class Keys:
    def __init__(self, folder):
        self.folder = Path(folder)

    def get(self, name, create=None):
        """The key's bytes. A missing key is made by `create`; without that it is an error."""
        path = self.folder / name
        if create and not path.exists():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.write_bytes(create())
        return path.read_bytes()
