"""One holder per finding, on both databases."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from shiproom.state import leases
from shiproom.state.database import Database


def test_contenders_get_one_winner_a_round_and_rising_tokens(database):
    def contend(number):
        with contenders[number].writing() as db:
            return leases.acquire(db, "F1", f"reviewer{number}", 60)

    tokens = []
    with ExitStack() as stack, ThreadPoolExecutor(6) as pool:
        contenders = [stack.enter_context(closing(Database(database.url))) for _ in range(6)]
        for _ in range(12):
            (winner,) = filter(None, pool.map(contend, range(6)))
            tokens.append(winner.token)
            with database.writing() as db:
                assert leases.holder(db, "F1") == winner.holder
                leases.release(db, "F1")
    assert tokens == sorted(set(tokens))


def test_only_the_live_token_renews(database):
    with database.writing() as db:
        late = leases.acquire(db, "F1", "reviewer", 0)
        assert leases.overdue(db) == [late] and leases.holder(db, "F1") == ""
        assert not leases.renew(db, late, 60)
        first = leases.acquire(db, "F1", "backup", 60)
        again = leases.acquire(db, "F1", "backup", 60)
        assert [leases.renew(db, lease, 60) for lease in (late, first, again)] == [False, False, True]
        assert leases.acquire(db, "F2", "reviewer", 60).holder == "reviewer"
        leases.release(db, "F1")
        assert not leases.renew(db, again, 60) and leases.overdue(db) == []
