from shiproom.roles.migrator.drafts import carry_over
from shiproom.roles.migrator.rehearsal import AUTHOR, LONG_AGO
from tests.support.repos import make_mirror

LINES = b"one\ntwo\nthree\nfour\nfive\n"


def test_edits_are_merged_with_a_main_that_moved_and_only_conflicts_are_lost(tmp_path):
    mirror = make_mirror(tmp_path, dict.fromkeys(("apart", "clash", "same", "still"), LINES))
    old, top, bottom = mirror.head("main"), LINES.replace(b"one", b"1"), LINES.replace(b"five", b"5")
    moved = mirror.commit(old, dict.fromkeys(("apart", "clash", "same"), top), "Move", AUTHOR, LONG_AGO)
    edits = {"apart": bottom, "clash": LINES.replace(b"one", b"I"), "same": top, "still": None}
    carried, lost = carry_over(mirror, old, edits, moved)
    assert carried == {"apart": top.replace(b"five", b"5"), "still": None}
    assert list(lost) == ["clash"]
