"""Changing one repository's settings."""

import tomllib

import pytest
import tomlkit

from shiproom.config import Workspace
from shiproom.errors import ShiproomError

HEAD = 'format = 1\nid = "w"\nlead = "lead"\nlead_id = "1"\ncreated_ms = 0\n'
A = 'url = "a.git"\ntest = "make" # Kept.\n'
LAYOUTS = {
    "none": "# Kept.",
    "ours": f'\n[repos.a]\n{A}\n# Next.\n[repos."b.c"]\n{A}\n[limits]\nparallel_jobs = 2',
    "apart": f'\n[repos."b.c"]\n{A}[limits]\nparallel_jobs = 2\n[repos.a]\n{A}endpoints = [\n"h:1",\n]',
    "indented": f'\n[repos.a]\n{A}  [repos."b.c"]\n{A}  [limits]\nparallel_jobs = 2',
    "quoted": f'\n[repos."a"] # Ours.\n{A}',
    "inline": 'repos = {a = {url = "a.git", test = "make"}} # Kept.\n',
    "dotted": '[repos]\na.url = "a.git"\na.test = "make" # Kept.\n',
    "long string": f'\n[repos.a]\n{A}setup = """\n[ -f x ]\n[repos.new]\n"""\n',
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_that_repository_changes_however_the_file_is_laid_out(tmp_path, layout):
    workspace = Workspace(tmp_path)
    workspace.config_file.write_text(HEAD + LAYOUTS[layout])
    wanted = tomllib.loads(HEAD + LAYOUTS[layout])
    for name in ("a", "b.c", "new", "a"):
        values = {"url": f"{name}.url", "test": "[ -f x ]\n[repos.a]\n", "setup_hosts": ["example.com"]}
        workspace.set_repository(name, values)
        wanted.setdefault("repos", {}).setdefault(name, {}).update(values)
        assert tomllib.loads(workspace.config_file.read_text()) == wanted
        assert workspace.load() == Workspace(tmp_path).load()
    text = workspace.config_file.read_text()
    with pytest.raises(ShiproomError, match=r"repos\.a\.test_seconds"):
        workspace.set_repository("a", {"test_seconds": 0})
    assert "# Kept." in text and workspace.config_file.read_text() == text


def test_a_row_parses_no_other_row_and_keeps_what_another_command_wrote(tmp_path, monkeypatch):
    workspace, parsed = Workspace(tmp_path), []
    workspace.config_file.write_text(HEAD + LAYOUTS["ours"])
    workspace.load()
    Workspace(tmp_path).set_repository("other", {"url": "other.git", "test": "make"})
    workspace.set_repository("a", {"engineer": "engineer"})
    for module, name in ((tomllib, "loads"), (tomlkit, "parse")):
        parse = getattr(module, name)
        monkeypatch.setattr(module, name, lambda text, parse=parse: parsed.append(text) or parse(text))
    for name in ("new", "a", "b.c"):
        workspace.set_repository(name, {"url": "new.git", "test": "make"})
    assert list(workspace.load().repos) == ["a", "b.c", "other", "new"]
    assert parsed and not any("other" in text for text in parsed)
