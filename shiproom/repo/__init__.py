"""Git access: a bare mirror per repository, and throw-away checkouts of it."""

from shiproom.repo.mirror import LeaseBroken, Mirror
from shiproom.repo.remote import Remote, probe, public_url
from shiproom.repo.scratch import folder_lock, remove_folder, scratch_folder, sweep_scratch
from shiproom.repo.values import Change, Commit, Edits, Entry, GitAuthor, check_path

__all__ = [
    "Change",
    "Commit",
    "Edits",
    "Entry",
    "GitAuthor",
    "LeaseBroken",
    "Mirror",
    "Remote",
    "check_path",
    "folder_lock",
    "probe",
    "public_url",
    "remove_folder",
    "scratch_folder",
    "sweep_scratch",
]
