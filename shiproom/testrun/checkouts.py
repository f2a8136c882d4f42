"""Throw-away checkouts, each with its dependencies laid in and a sandbox to run commands on it."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from shiproom.config import Repository
from shiproom.errors import Refused, Unavailable
from shiproom.repo import Mirror, scratch_folder
from shiproom.sandbox import CommandResult, Places, Sandbox, SandboxLimits, find_toolchain
from shiproom.testrun import commands
from shiproom.testrun.build_output import BuildOutput
from shiproom.testrun.dependencies import Dependencies
from shiproom.testrun.installed import Installation
from shiproom.testrun.manifests import read_manifests


@dataclass(frozen=True)
class Prepared:
    sandbox: Sandbox
    places: Places
    env: Mapping[str, str]
    dependencies: Dependencies
    # What set-up built from other source than this checkout's.
    stale: BuildOutput

    @property
    def data(self) -> str:
        return str(self.sandbox.view(self.places).data)

    @cached_property
    def installation(self) -> Installation:
        source = self.dependencies
        python = commands.interpreter(source.config.test, ".py", self.places.checkout)
        return Installation(
            self.run, self.places, self.data, python, read_manifests(source.mirror, source.manifests)
        )

    def run(self, command: str, **env: str) -> CommandResult:
        return self.sandbox.run(command, self.places, {**self.env, **env})

    def build_and_run(self, command: str, **env: str) -> CommandResult:
        return self.run(self.stale.rebuild + command, **env)


@dataclass(frozen=True)
class Checkouts:
    mirror: Mirror
    config: Repository
    cache_dir: Path
    should_stop: Callable[[], bool]
    hidden: Sequence[Path]
    sandboxed: bool
    before_each: Callable[[], None]
    trusted: str

    @contextmanager
    def prepared(
        self, tree: str, dependencies_of: str = "", seconds: float | None = None
    ) -> Iterator[Prepared]:
        self.before_each()
        try:
            with self.mirror.checkout(tree) as checkout, scratch_folder() as scratch:
                dependencies = self.dependencies(dependencies_of or tree, scratch)
                places, sandbox = Places.make(checkout, scratch), dependencies.sandbox
                built = dependencies.lay_into(places)
                if built != BuildOutput() and self.mirror.entries(tree) == dependencies.setup_entries:
                    built = BuildOutput()
                if seconds:
                    sandbox = replace(sandbox, limits=replace(sandbox.limits, seconds=seconds))
                yield Prepared(sandbox, places, self._env(sandbox, places), dependencies, built)
        except OSError as error:
            raise Unavailable(f"Cannot prepare or read a test run: {error}") from None

    def dependencies(self, tree: str, scratch: Path) -> Dependencies:
        config = self.config
        if (main := self.trusted or self.mirror.head(config.branch)) is None:
            raise Refused("setup-failed", f"The repository has no branch {config.branch} to set up.")
        # What the commands go on to run is read from main: a candidate cannot ask for a mount.
        scripts = self.mirror.read_many(main, commands.script_files(f"{config.test}; {config.setup}"))
        sandbox = Sandbox(
            find_toolchain(
                config.test, config.setup, scripts=b"\n".join(scripts.values()).decode(errors="replace")
            ),
            SandboxLimits(config.test_seconds, config.test_memory_mb),
            (*(path.expanduser() for path in config.read_only), *self._user_packages()),
            # Other jobs' checkouts lie beside this one.
            (
                *self.hidden,
                *filter(None, (self.cache_dir, self.mirror.path, self.mirror.local_remote)),
                scratch.parent,
            ),
            self.should_stop,
            self.sandboxed,
            config.setup_hosts,
        )
        return Dependencies(self.mirror, config, sandbox, self.cache_dir, main, tree)

    def _user_packages(self) -> list[Path]:
        """What `pip install --user` put on the host. A set-up command installs its own instead."""
        return [] if self.config.setup else sorted(Path.home().glob(".local/lib/python3*"))

    def _env(self, sandbox: Sandbox, places: Places) -> dict[str, str]:
        root, source = sandbox.view(places).checkout, places.checkout / "src"
        # The checkout comes first, or an installed copy of the package would be tested in its place.
        roots = [root / "src", root] if source.is_dir() and not (source / "__init__.py").exists() else [root]
        user_base = {"PYTHONUSERBASE": str(Path.home() / ".local")} if self._user_packages() else {}
        return {
            "PYTHONPATH": os.pathsep.join(map(str, roots)),
            "PYTHONUNBUFFERED": "1",
            "GOPROXY": "off",
            "UV_OFFLINE": "1",
            "npm_config_offline": "true",
            "npm_config_update_notifier": "false",
            **user_base,
        }
