"""What the set-up command leaves behind: made once for each set of manifests, and copied into every run.

Set-up runs on main's tree with the candidate's manifests laid over it, so none of the candidate's source
has a network. A run gets a copy, and only trees with the same manifests share an entry, so one candidate
cannot plant anything for the next.
"""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from shiproom.config import Repository
from shiproom.errors import Refused
from shiproom.repo import Entry, Mirror, folder_lock, remove_folder, scratch_folder
from shiproom.repo.values import apply, compare, folders_above
from shiproom.sandbox import CommandResult, Places, Sandbox, command_words
from shiproom.testrun.build_output import BuildOutput, find_build_output, holds_packages
from shiproom.testrun.commands import script_files
from shiproom.testrun.excerpts import clip, some, why_it_ended
from shiproom.testrun.files import is_real_folder, keep_untracked, lay_in, touch_files
from shiproom.testrun.manifests import direct_dependencies, is_manifest, read_manifests

_FORMAT = 2
_KEPT_ENTRIES = 6
ONLINE = {
    "GOFLAGS": "-modcacherw",
    "PIP_NO_CACHE_DIR": "1",
    "UV_NO_CACHE": "1",
    "npm_config_cache": "/tmp/npm",
}
# Builds without running. Otherwise every run would compile Go's standard library again.
_WARM_GO = "GOPROXY=off go test -exec=true ./..."
# Downloads that are stored by version, so that main's can do no harm beside a candidate's.
_DOWNLOADS = ("go", ".cache/go-build", ".m2")
_INCLUDED = re.compile(
    r"""(?:^|\s)(?:-[rc]|--requirement|--constraint)[ =]*["']?([\w./-]+\.(?:txt|in|pip))"""
)


class SetupFailed(Refused):
    def __init__(self, what: str, outcome: CommandResult, sandbox: Sandbox) -> None:
        message = f"{what} {why_it_ended(outcome, sandbox.limits)}"
        if outcome.refused_hosts:
            message += (
                f" It was not allowed to reach {some(outcome.refused_hosts)}."
                " A host that it needs goes in setup_hosts, in shiproom.toml."
            )
        super().__init__("setup-failed", message)
        self.output = clip(outcome.output)


class Dependencies:
    """Those of `treeish`. `trusted` is the commit whose source the set-up command may run."""

    def __init__(
        self,
        mirror: Mirror,
        config: Repository,
        sandbox: Sandbox,
        cache_dir: Path,
        trusted: str,
        treeish: str,
    ) -> None:
        self.mirror, self.config, self.sandbox = mirror, config, sandbox
        self.cache_dir, self.trusted, self.treeish = cache_dir, trusted, treeish
        self.folder = cache_dir / "dependencies" / mirror.path.stem
        self._main = mirror.entries(trusted)

    @cached_property
    def manifests(self) -> dict[str, Entry]:
        return self._manifests_in(self.mirror.entries(self.treeish))

    @cached_property
    def main_manifests(self) -> dict[str, Entry]:
        return self._manifests_in(self._main)

    @cached_property
    def changed(self) -> list[str]:
        return [change.path for change in compare(self.main_manifests, self.manifests)]

    @cached_property
    def setup_entries(self) -> dict[str, Entry]:
        """The tree that set-up runs on."""
        return apply(self._main, {path: self.manifests.get(path) for path in self.changed})

    @cached_property
    def setup_text(self) -> str:
        """The set-up command, with the scripts that it names."""
        scripts = self.mirror.read_many(self.trusted, script_files(self.config.setup) - {"package.json"})
        return "\n".join([self.config.setup, *(text.decode(errors="replace") for text in scripts.values())])

    def vouched_for(self, path: str) -> bool:
        return self._setup_files.match_file(path)

    def lay_into(self, places: Places) -> BuildOutput:
        if not (self.config.setup or "go.mod" in self.manifests):
            return BuildOutput()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with folder_lock(self.folder, 6 * self.config.test_seconds, self.sandbox.should_stop):
            entry = self._entry()
            # Or `make` would take what was built from main, since this checkout was made, for up to date.
            touch_files(places.checkout)
            lay_in(entry / "checkout", places.checkout, self.config.test_seconds)
            lay_in(entry / "home", places.home, self.config.test_seconds)
            return find_build_output(entry / "checkout", self.mirror, self.manifests)

    @cached_property
    def _setup_files(self) -> GitIgnoreSpec:
        return GitIgnoreSpec.from_lines(self.config.setup_files)

    def _manifests_in(self, entries: Mapping[str, Entry]) -> dict[str, Entry]:
        found = {
            path: entry for path, entry in entries.items() if is_manifest(path) or self.vouched_for(path)
        }
        # pip reads a requirements file of any name, and one may include another.
        lists = read_manifests(self.mirror, {p: e for p, e in found.items() if p.endswith((".txt", ".in"))})
        unread = [("", self.setup_text), *((p, text.decode(errors="replace")) for p, text in lists.items())]
        for including, text in unread:
            for name in _INCLUDED.findall(text):
                path = os.path.normpath(PurePosixPath(including).parent / name)
                if path in entries and path not in found:
                    found[path] = entries[path]
                    more = read_manifests(self.mirror, {path: entries[path]})
                    unread += [(path, content.decode(errors="replace")) for content in more.values()]
        return found

    def _entry(self) -> Path:
        manifests = sorted((path, entry.id) for path, entry in self.manifests.items())
        facts = [_FORMAT, manifests, self.config.setup, *map(str, self.sandbox.toolchain.needs)]
        lasting, for_this_main = (
            self.folder / hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]
            for key in (facts, [*facts, self.mirror.tree(self.trusted)])
        )
        entry = next((path for path in (lasting, for_this_main) if path.exists()), None)
        if entry is None:
            draft = self._build()
            entry = draft.rename(for_this_main if self._rests_on_source(draft / "checkout") else lasting)
        entry.touch()
        for old in sorted(self.folder.iterdir(), key=lambda path: path.stat().st_mtime_ns)[:-_KEPT_ENTRIES]:
            remove_folder(old)
        return entry

    def _rests_on_source(self, left: Path) -> bool:
        """Whether set-up did more than install what the manifests say."""
        setup = self.config.setup
        named = {os.path.normpath(word) for word in (*command_words(setup), *script_files(setup))}
        source = self._main.keys() - self.main_manifests.keys()
        declared = direct_dependencies(read_manifests(self.mirror, self.manifests))
        hooks = self.mirror.read(self.trusted, "package.json") or b""
        return (
            not named.isdisjoint(source | {folder for path in source for folder in folders_above(path)})
            or b'install"' in hooks
            # A package from one of the repository's own folders may have been copied.
            or any(item.source.startswith((".", "file:")) and item.source != "." for item in declared)
            or not all(map(holds_packages, left.iterdir()))
        )

    def _build(self) -> Path:
        draft, seconds = self.folder / "draft", self.config.test_seconds
        with (
            self.mirror.checkout(self.mirror.store_tree(self.setup_entries)) as checkout,
            scratch_folder() as scratch,
        ):
            places = Places.make(checkout, scratch)
            self._start_from_main(places.home)
            if self.config.setup:
                self._set_up(places)
            if "go.mod" in self.manifests:
                with scratch_folder() as fresh:
                    self.sandbox.run(_WARM_GO, replace(Places.make(checkout, fresh), home=places.home))
            # Maven would run main's classes, and we would read main's reports.
            for built in (
                PurePosixPath(path).with_name("target") for path in self.manifests if path.endswith("pom.xml")
            ):
                if is_real_folder(checkout, built) and re.search(r"mvnw? ", self.config.test):
                    remove_folder(checkout / built)
            keep_untracked(checkout, self.setup_entries)
            remove_folder(draft)
            for name, source in (("checkout", checkout), ("home", places.home)):
                (draft / name).mkdir(parents=True)
                lay_in(source, draft / name, seconds)
        return draft

    def _start_from_main(self, home: Path) -> None:
        """It saves downloads, and Maven fetches no test runner if main's source no longer compiles."""
        if not self.changed or self.main_manifests.keys().isdisjoint(("go.mod", "pom.xml")):
            return
        main = Dependencies(
            self.mirror, self.config, self.sandbox, self.cache_dir, self.trusted, self.trusted
        )
        with suppress(SetupFailed):
            source = main._entry() / "home"
            for name in _DOWNLOADS:
                if is_real_folder(source, PurePosixPath(name)):
                    (home / name).mkdir(parents=True)
                    lay_in(source / name, home / name, self.config.test_seconds)

    def _set_up(self, places: Places) -> None:
        # The set-up command may fetch only what main's source imports, and cannot reach Go's large modules.
        for folder in (
            p.removesuffix("go.mod").rstrip("/") for p in self.manifests if PurePosixPath(p).name == "go.mod"
        ):
            if folder in self.setup_text:
                download = f"cd ./{shlex.quote(folder)} && go mod download"
                self.sandbox.run(download, places, ONLINE, network=True, go_storage=True)
        outcome = self.sandbox.run(self.config.setup, places, ONLINE, network=True)
        if outcome.exit_code != 0:
            own = f" with this change's {some(self.changed)}" if self.changed else ""
            raise SetupFailed(f"The set-up command, run on {self.config.branch}{own},", outcome, self.sandbox)
