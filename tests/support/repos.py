"""Real bare repositories, made from a mapping of files."""

import os
import subprocess
import tempfile
from pathlib import Path

from shiproom.repo import Mirror


def git(folder, *words, author="engineer", stdin=None, check=True):
    """Run Git without the machine's configuration, and return what it printed."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    for side in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{side}_NAME": author, f"GIT_{side}_EMAIL": f"{author}@example.com"}
    done = subprocess.run(["git", "-C", folder, *words], env=env, input=stdin, capture_output=True)
    assert not (check and done.returncode), done.stderr.decode(errors="replace")
    return os.fsdecode(done.stdout).strip()


def write_files(folder, files):
    """Text and bytes are content, None deletes, and a Path makes a link. Text with `#!` is executable."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        elif content is not None:
            path.write_bytes(content.encode())
            path.chmod(0o755 if content.startswith("#!") else 0o644)


def make_bare(path, files, branch="main"):
    """A bare repository at `path`, with one commit."""
    Path(path).mkdir(parents=True)
    git(path, "init", "--bare", "--template=", f"--initial-branch={branch}")
    with tempfile.TemporaryDirectory() as work:
        write_files(work, files)
        # Straight into the repository, which takes a third of the processes that a push would.
        options = ("-c", "core.logAllRefUpdates=false", "-c", "maintenance.auto=false")
        inside = (work, *options, f"--git-dir={Path(path).absolute()}", "--work-tree=.")
        git(*inside, "add", "--all", "--force")
        git(*inside, "commit", "--allow-empty", "-m", "Start the project")
    Path(path, "index").unlink(missing_ok=True)
    return Path(path)


def push(bare, files, branch="main", *, start="main", message="Change some files", author="engineer"):
    """Commit the files on top of the branch `start`, push that as `branch`, and return the commit."""
    with tempfile.TemporaryDirectory() as work:
        git(work, "init", "--template=")
        if start:
            git(work, "pull", str(bare), start)
        write_files(work, files)
        git(work, "add", "--all", "--force")
        git(work, "commit", "--allow-empty", "-m", message, author=author)
        git(work, "push", "--force", str(bare), f"HEAD:refs/heads/{branch}")
        return git(work, "rev-parse", "HEAD")


def make_mirror(folder, files):
    """A fetched mirror of a new repository; its `url` is the bare repository."""
    mirror = Mirror(folder / "mirror.git", str(make_bare(folder / "remote.git", files)))
    mirror.fetch()
    return mirror
