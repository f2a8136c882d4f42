"""The words that the board gives are copied in a browser, and posted where it says."""

from contextlib import closing
from dataclasses import replace

from playwright.sync_api import expect

from shiproom.board.export import export
from shiproom.board.pages import overview_page
from shiproom.board.waiting import MOST_IN_A_BATCH, batches
from shiproom.state import memos, rooms
from shiproom.state.database import Database
from shiproom.workflow.progress import read_status
from tests.support.board import exported
from tests.support.browser import VISIBLE_IDS, browser, page, working
from tests.support.campaigns import OLD, add_tls_services
from tests.support.programs import require_sandbox
from tests.support.repos import git
from tests.support.workspaces import Local

__all__ = ["browser", "page"]


def copied(page, item):
    """What its first button puts on the clipboard, as a paste shows it."""
    item.get_by_role("button").first.press("Enter")
    expect(item.get_by_role("button").first).to_have_text("Copied")
    page.locator("#filter-q").press("Control+V")
    return page.locator("#filter-q").input_value()


def test_a_lead_runs_a_campaign_with_the_boards_words_alone(tmp_path, page):
    def look():
        export(rig.workspace, rig.database, tmp_path / "export", lambda *_: None)
        page.goto((tmp_path / "export/index.html").as_uri())

    def obey(selector, wanted):
        look()
        item = page.locator(selector)
        assert copied(page, item) == wanted
        return rig.say("lead", wanted, item.locator(".places").first.inner_text().removeprefix("~"))

    require_sandbox()
    with working(Local(tmp_path)) as rig:
        add_tls_services(rig, ["a", "b"])
        add_tls_services(rig, ["c"], OLD)
        # Repositories that are scanned together are numbered in the order in which their scans end.
        for name in "ab":
            rig.say("lead", f"@scout scan {name}")
        obey("#not-scanned", "@scout scan c")
        obey("#proposals", "@scout start all TLS")
        obey(".batch", "@migrator go")
        obey(".batch", "@shipper ship F1 and F2")
        look()
        expect(page.locator("#campaign-1 .keys")).to_have_text("2 shipped 1 declined")
        expect(page.locator("#count-protected")).to_contain_text("2 of 3")
        words, why = page.locator("#ask-next-F3 code").all_inner_texts(), rig.say("lead", "@scout why F3")
        assert len(words) == 3 and all(f"`{each}`" in why for each in words)
        page.get_by_role("link", name="1 declined").click()
        expect(page.locator(VISIBLE_IDS)).to_have_text(["F3"])
        page.locator("#clear").click()
        page.get_by_label("Group by").select_option("campaign")
        expect(page.locator(".group-heading")).to_contain_text("Campaign 1: TLS")
        assert not rig.events("command.refused")
        assert "in place of `BRANCH`" in obey("#ask-next-F3", "@migrator submit BRANCH for F3")
        page.goto(f"{page.url}?campaign=1&state=stuck")
        expect(page.locator("#shown")).to_have_text("No finding matches.")

        # One ship is cut off, and the other is reverted and goes to a second campaign.
        git(rig.remotes["a"], "update-ref", "refs/heads/main", "main~1")
        rig.say("lead", "@shipper revert F2")
        rig.say("lead", "@scout start all TLS in b")
        look()
        expect(page.locator("#campaign-1 .keys")).to_have_text("1 declined 2 open again")
        assert "1 declined, 2 open again" in rig.say("lead", "@scout status")
        assert read_status(rig.workspace, rig.database)["campaigns"][0]["counts"]["open again"] == 2
        page.get_by_role("link", name="2 open again").click()
        assert sorted(page.locator(VISIBLE_IDS).all_inner_texts()) == ["F1", "F2"]
        page.goto((tmp_path / "export/findings/F3.html").as_uri())
        for told in ("Started by lead", "The order “submit” from lead was refused"):
            expect(page.locator("#timeline")).to_contain_text(told)

        # What is left of the rewound history verifies, and after a scan the database agrees with it.
        rig.say("lead", "@scout scan a")
        look()
        expect(page.locator("#assurance")).to_contain_text("1 with a problem at the last scan")
        expect(page.locator("#assurance .verified")).to_have_count(0)


def test_words_name_this_workspaces_accounts_and_link_the_room_and_the_pull_request(copy, page):
    room, pull = "http://127.0.0.1:1/team/channels/pq-f4", "http://127.0.0.1:1/pay/pulls/7"
    with copy.workspace.editing() as document:
        document["mattermost"] = {
            "url": "http://127.0.0.1:1",
            "team": "team",
            "team_id": "t",
            "prefix": "pq-",
        }
    with closing(Database.open(copy.workspace)) as database, database.writing() as db:
        rooms.save(db, replace(rooms.by_subject(db, "F4"), name="pq-f4", link=f"[pq-f4]({room})"))
        memos.PULLS.put(db, {7: memos.PullRecord(finding="F4", url=pull)}, "pay")
        memos.PAUSED_BY.put(db, "lead")
    copy.bypass_gate()
    # A page that came over plain HTTP from another machine has none.
    page.add_init_script("delete Navigator.prototype.clipboard")
    page.goto(exported(copy))
    item = page.locator("#ask-next-F4")
    assert copied(page, item) == "@pq-migrator go F4"
    assert [link.get_attribute("href") for link in item.locator(".places a").all()] == [room, pull]
    assert {
        notice.get_attribute("id"): notice.locator("code").first.inner_text()
        for notice in page.locator("#notices .notice").all()
    } == {
        "broken": "shiproom judge pay",
        "paused": "@pq-shipper resume",
        "unguarded": "shiproom gate install plain",
    }


def test_a_long_batch_is_cut_into_orders_that_leave_nobody_out(copy):
    programme = copy.export()
    due = replace(programme.rows["F2"].finding, repo="plain", risk_review_on="2000-01-01")
    many = [replace(due, number=number) for number in range(10, 12 + MOST_IN_A_BATCH)]
    later = replace(programme, snapshot=replace(programme.snapshot, findings=many), readings={})
    assert [len(batch) for batch in batches(later.waiting["lead"])] == [MOST_IN_A_BATCH, 2]
    assert "@shipper accept risk F110 and F111: REASON, review in 90 days" in overview_page(later, live=True)
