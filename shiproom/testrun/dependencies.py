"""What the set-up command leaves behind: made once for each state of main, and copied into every run.

Only main's own code ever writes to this cache. A run gets a copy, so one candidate cannot plant
anything for the next.
"""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

from shiproom.config import Repository
from shiproom.errors import Refused
from shiproom.repo import Mirror, folder_lock, remove_folder, scratch_folder
from shiproom.sandbox import Places, Sandbox
from shiproom.testrun.excerpts import clip, why_it_ended
from shiproom.testrun.files import keep_untracked, lay_in, touch_files

_FORMAT = 1
_ENV = {"GOFLAGS": "-modcacherw", "PIP_NO_CACHE_DIR": "1", "UV_NO_CACHE": "1", "npm_config_cache": "/tmp/npm"}
# Builds without running. Otherwise every run would compile Go's standard library again.
_WARM_GO = "GOPROXY=off go test -exec=true ./..."


class SetupFailed(Refused):
    def __init__(self, message: str, output: str) -> None:
        super().__init__("SETUP_FAILED", message)
        self.output = output


class Dependencies:
    def __init__(self, mirror: Mirror, config: Repository, sandbox: Sandbox, cache_dir: Path) -> None:
        self.mirror, self.config, self.sandbox = mirror, config, sandbox
        self.folder = cache_dir / "dependencies" / mirror.path.stem

    def lay_into(self, places: Places) -> None:
        if not (self.config.setup or (places.checkout / "go.mod").exists()):
            return
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with folder_lock(self.folder, 3 * self.config.test_seconds, self.sandbox.should_stop):
            main = self.mirror.head(self.config.branch)
            if main is None:
                raise SetupFailed(f"The repository has no branch {self.config.branch} to set up.", "")
            facts = [
                _FORMAT,
                self.mirror.tree(main),
                self.config.setup,
                *map(str, self.sandbox.toolchain.needs),
            ]
            entry = self.folder / hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]
            if not entry.exists():
                self._build(main, entry)
                # Or `make` would take what was just built from main for up to date.
                touch_files(places.checkout)
            lay_in(entry / "checkout", places.checkout, self.config.test_seconds)
            lay_in(entry / "home", places.home, self.config.test_seconds)

    def _build(self, main: str, entry: Path) -> None:
        with self.mirror.checkout(main) as checkout, scratch_folder() as scratch:
            places = Places.make(checkout, scratch)
            if self.config.setup:
                self._set_up(places)
            if (checkout / "go.mod").is_file():
                with scratch_folder() as fresh:
                    self.sandbox.run(_WARM_GO, replace(Places.make(checkout, fresh), home=places.home))
            keep_untracked(checkout, self.mirror.entries(main))
            for old in self.folder.iterdir():
                remove_folder(old)
            for name, source in (("checkout", checkout), ("home", places.home)):
                (self.folder / "draft" / name).mkdir(parents=True)
                lay_in(source, self.folder / "draft" / name, self.config.test_seconds)
            (self.folder / "draft").rename(entry)

    def _set_up(self, places: Places) -> None:
        outcome = self.sandbox.run(self.config.setup, places, _ENV, network=True)
        if outcome.exit_code != 0:
            reason = why_it_ended(outcome, self.sandbox.limits)
            raise SetupFailed(
                f"The set-up command, run on {self.config.branch}, {reason}", clip(outcome.output)
            )
