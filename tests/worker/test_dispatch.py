"""Which job starts next."""

from shiproom.state.jobs import Job, Pool
from shiproom.worker.dispatch import ROUTINE_WAIT_MS, Dispatched, next_jobs


def job(name, lane="", *, bulk=False, finding="", post="post"):
    return Job(name, "ship", "ship", lane or name, finding, {"bulk": bulk, "origin": {"post_id": post}}, "")


def held(name, lane="", *, bulk=False, worker="one"):
    return Dispatched(name, Pool("ship", bulk), lane or name, worker)


def chosen(pending, dispatched=(), workers=("one",), now_ms=0):
    return [each.id for each in next_jobs(pending, dispatched, workers, 2, now_ms)]


def test_bulk_jobs_and_the_rest_cannot_take_each_other_s_slots():
    bulk, single = [job(f"b{n}", bulk=True) for n in (3, 2, 1)], [job(f"s{n}") for n in (3, 2, 1)]
    assert chosen(bulk + single) == ["b3", "b2", "s3", "s2"]
    assert chosen(bulk + single, [held("b3", bulk=True), held("b2", bulk=True)]) == ["s3", "s2"]
    assert chosen(single + bulk, [held("s3"), held("s2", worker="")]) == ["b3", "b2"]


def test_a_single_ship_passes_a_batch_in_its_repository_but_not_an_order_for_its_own_finding():
    batch = [job(name, "shop", bulk=True, finding=name) for name in ("F1", "F2")]
    assert chosen([*batch, job("single", "shop", finding="F3"), job("later", "shop")]) == ["single"]
    assert chosen([*batch, job("single", "shop", finding="F2")]) == ["F1"]
    assert chosen([job("single", "shop")], [held("cancelled", "shop", bulk=True)]) == []


def test_a_routine_job_lets_others_go_first_but_not_for_ever():
    pending = [job("look1", post=""), job("look2", post=""), job("submit")]
    assert chosen(pending) == ["submit", "look1"]
    assert chosen(pending, now_ms=ROUTINE_WAIT_MS) == ["look1", "look2"]


def test_a_silent_worker_has_no_slots_and_its_jobs_keep_their_lanes():
    pending, theirs = [job(name) for name in "abcde"], [held("x", "a", worker="two")]
    assert chosen(pending, theirs, ("one", "two")) == ["b", "c", "d"]
    assert chosen(pending, theirs) == ["b", "c"]
