"""Which of the waiting jobs start next. No I/O."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from shiproom.state.jobs import Job, Pool

# How long a job that nobody asked for, such as a look at a forge, lets later ones go first.
ROUTINE_WAIT_MS = 300_000


@dataclass(frozen=True, slots=True)
class Dispatched:
    """A job that the engine has. It holds its lane until it returns, even once it is cancelled."""

    job_id: str
    pool: Pool
    lane: str
    # Empty until a worker has taken it.
    worker: str


def next_jobs(
    pending: Sequence[Job],
    dispatched: Collection[Dispatched],
    workers: Collection[str],
    slots: int,
    now_ms: int,
) -> list[Job]:
    """`pending` is in the order of arrival. Each of the living `workers` has `slots` in each pool."""
    used = Counter(each.pool for each in dispatched if not each.worker or each.worker in workers)
    busy = {(each.pool.queue, each.lane) for each in dispatched}
    known = {each.job_id for each in dispatched}
    heads = _lane_heads([job for job in pending if job.due_ms <= now_ms and job.id not in known])
    chosen = []
    for job in sorted(heads, key=lambda job: job.is_routine and now_ms < job.due_ms + ROUTINE_WAIT_MS):
        if (job.queue, job.lane) not in busy and used[job.pool] < slots * len(workers):
            used[job.pool] += 1
            chosen.append(job)
    return chosen


def _lane_heads(due: Sequence[Job]) -> list[Job]:
    """A lane keeps its order, except that bulk jobs let others pass, unless both are for one finding."""
    heads: dict[tuple[str, str], Job] = {}
    earlier = set()
    for job in due:
        head = heads.setdefault((job.queue, job.lane), job)
        if head.pool.is_bulk and not job.pool.is_bulk and (job.queue, job.lane, job.finding) not in earlier:
            heads[job.queue, job.lane] = job
        if job.finding:
            earlier.add((job.queue, job.lane, job.finding))
    return [job for job in due if heads[job.queue, job.lane] is job]
