"""When a job's progress post is written, and when it is edited. No I/O."""

# Work shorter than this needs no progress post.
QUIET_SECONDS = 8
NEW_STAGE_SECONDS = 3
# In one long stage the pause between two edits is a quarter of the time so far, within these bounds.
SHORTEST_PAUSE, LONGEST_PAUSE = 10, 60


def is_due(seconds: float, shown_at: float | None, is_new_stage: bool) -> bool:
    """Both times count from the job's start."""
    if shown_at is None:
        return seconds >= QUIET_SECONDS
    pause = NEW_STAGE_SECONDS if is_new_stage else min(max(shown_at / 4, SHORTEST_PAUSE), LONGEST_PAUSE)
    return seconds - shown_at >= pause
