"""The board in headless Chromium."""

import re
import signal
from contextlib import closing

import pytest
from playwright.sync_api import expect

from shiproom.state import memos
from shiproom.state.database import Database
from tests.support.board import CONSTRAINT, PATH, REPLY, add_findings, exported, serving_board
from tests.support.browser import VISIBLE_IDS, browser, page, working
from tests.support.repos import git
from tests.support.workspaces import Local

__all__ = ["browser", "page"]

LOWEST_CONTRAST = """() => {
  const pen = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const light = (colours) => {
    for (const colour of colours) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => ((v / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) => (e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : []);
  const hasText = (e) => [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim());
  const texts = [...document.body.querySelectorAll("*")].filter((e) => e.checkVisibility() && hasText(e));
  const ratios = texts.map((e) => light([getComputedStyle(e).color]) / light(behind(e)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


def assert_markup_is_text(page):
    page.get_by_role("link", name=PATH).click()
    expect(page.locator("#facts")).to_contain_text(PATH)
    assert page.locator("main img").count() == 0
    page.go_back()
    assert page.locator("main img").count() == 0
    page.locator("#row-F1 a").click()
    expect(page.locator("#constraints")).to_contain_text(CONSTRAINT)
    for kind in ("plan", "candidate", "verdict"):
        expect(page.locator(f"li.{kind}").last).to_contain_text(REPLY)
    expect(page.locator(".diff .added").last).to_contain_text("<em>broken</em>")
    assert page.locator("main :is(script, iframe, u, em, img)").count() == 0
    assert page.evaluate("() => window.ran") is None


def test_markup_in_a_constraint_a_path_and_a_reply_is_text(copy, page):
    with serving_board(copy.workspace) as board:
        page.goto(board.url)
        assert_markup_is_text(page)
        copy.sql("UPDATE constraints SET text = ?", "<i>Changed</i> \u202elive")
        expect(page.locator("#constraints")).to_contain_text("<i>Changed</i> \\u202elive")
    copy.report()
    page.goto((copy.folder / "report/summary.html").as_uri())
    expect(page.locator("main")).to_contain_text(PATH)
    assert page.locator("main img").count() == 0


def test_the_export_works_from_a_file_and_tells_the_whole_story(copy, page):
    page.goto(exported(copy))
    expect(page.locator("#waiting")).to_contain_text(re.compile("engineer.*F4.*Answers, then go", re.S))
    expect(page.locator(".chart figcaption")).to_have_text(
        "open 4 fixed 1 migrated 0 kept on purpose 0 accepted 1 dismissed 1"
    )
    assert_markup_is_text(page)
    story = " | ".join(page.locator(".timeline h3").all_inner_texts())
    steps = "Found", "plan", "constraint C1", "tool call was denied", "Candidate", "changes requested"
    later = "Candidate", "approved", "Approval by reviewer signed", "refused", "Ship signed"
    assert re.search(".*".join(steps + later), story), story
    expect(page.locator(".checks").last).to_contain_text("passed")


def test_filters_and_paging_by_keyboard(copy, page):
    add_findings(copy, 120)
    page.goto(exported(copy))
    page.keyboard.press("Tab")
    expect(page.get_by_text("Skip to the content")).to_be_focused()
    expect(page.locator("#shown")).to_have_text("Showing 50 of 127")
    page.locator("#more").press("Enter")
    expect(page.locator("#rows a").nth(50)).to_be_focused()
    page.keyboard.type("/f1")
    expect(page.locator(VISIBLE_IDS)).to_have_text(["F1"])
    page.locator("#clear").press("Enter")
    page.locator("#count-accepted").press("Enter")
    expect(page.locator(VISIBLE_IDS)).to_have_text(["F2"])
    for key in [*["Tab"] * 7, "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("h1")).to_contain_text("F2")
    page.go_back()
    expect(page.locator(VISIBLE_IDS)).to_have_text(["F2"])
    page.locator("#clear").press("Enter")
    page.get_by_label("Lateness").select_option("late")
    expect(page.locator("#shown")).to_have_text("Showing 50 of 60 that match (127 in all)")
    page.locator("#filter-repo").select_option("pay")
    expect(page.locator("#shown")).to_have_text("No finding matches.")


def test_a_live_update_keeps_the_filter_the_focus_and_the_place(copy, page):
    add_findings(copy, 60)
    with serving_board(copy.workspace) as board:
        page.goto(board.url)
        expect(page.locator("#count-fixed strong")).to_have_text("1")
        page.locator("#chart-figures summary").click()
        page.locator("#filter-repo").select_option("plain")
        page.locator("#filter-q").fill("rsa")
        link = page.locator("#row-F30 a")
        link.focus()
        top = link.bounding_box()["y"]
        assert page.evaluate("() => scrollY") > 0

        copy.sql("UPDATE findings SET state = 'shipped' WHERE number = 5")
        expect(page.locator("#disputed")).to_contain_text("Git holds no ship")
        copy.bypass_gate()
        expect(page.locator("#broken")).to_contain_text("fails verification")
        expect(page.locator("#count-fixed strong")).to_have_text("0")

        expect(link).to_be_focused()
        assert link.bounding_box()["y"] == pytest.approx(top, abs=2)
        expect(page.locator("#filter-q")).to_have_value("rsa")
        expect(page.locator("#filter-repo")).to_have_value("plain")
        expect(page.locator("#shown")).to_have_text("Showing 50 of 60 that match (67 in all)")
        expect(page.locator("#chart-figures table")).to_be_visible()

        board.send_signal(signal.SIGINT)
        assert board.wait() == 0
        expect(page.get_by_role("alert")).to_contain_text("stopped updating")


def test_light_and_dark_are_legible_and_fit_a_phone(copy, page):
    copy.sql("UPDATE findings SET state = 'shipped', title = ? WHERE number IN (5, 7)", "x" * 300)
    copy.export()
    copy.report()
    page.set_viewport_size({"width": 320, "height": 640})
    for name in (
        "export/index.html",
        "export/findings/F1.html",
        "export/findings/F5.html",
        "report/summary.html",
    ):
        page.goto((copy.folder / name).as_uri())
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 320, name
        backgrounds = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(LOWEST_CONTRAST) >= 4.5, (name, scheme)
            backgrounds.add(page.evaluate("() => getComputedStyle(document.body).backgroundColor"))
        assert len(backgrounds) == 2


def test_a_timeline_names_who_started_it_and_whose_order_was_refused(copy, page):
    page.goto(exported(copy))
    page.locator("#row-F4 a").click()
    expect(page.locator("#timeline")).to_contain_text("Started by lead")
    refusal = page.locator("li.denial").inner_text()
    assert "The order “ship” from lead was refused" in refusal and "F4 is not approved" in refusal
    assert "not-approved" not in refusal
    page.go_back()
    page.locator("#row-F1 a").click()
    expect(page.locator("li.denial").last).to_contain_text("The shipper refused a post from engineer")


def test_a_sunset_goes_with_its_ship_when_main_is_rewound(copy, page):
    copy.sql("UPDATE findings SET kept_until = '2099-06-30' WHERE number = 1")
    with closing(Database.open(copy.workspace)) as database, database.writing() as db:
        memos.SCAN_NOTES.put(db, memos.ScanNotes(protected_by=("ML-DSA-65",)), "F1")
    page.goto(exported(copy))
    expect(page.locator("#row-F1")).to_contain_text("by ML-DSA-65, old form kept until 2099-06-30")

    git(copy.pay, "update-ref", "refs/heads/main", "main~2")
    copy.export()
    copy.report()
    for name in ("report/summary.html", "export/findings/F1.html", "export/index.html"):
        page.goto((copy.folder / name).as_uri())
        shown = page.locator("main").text_content()
        assert "Git holds no ship" in shown and "2099" not in shown and "ML-DSA" not in shown, name
    expect(page.locator("#disputed code").first).to_have_text("@scout scan pay")
    with working(Local(copy.folder, existing=copy.workspace)) as rig:
        assert (rig.finding("F1")["kept_until"], rig.finding("F1")["protected_by"]) == (None, [])
        why = rig.say("lead", "@scout why F1")
        assert "2099" not in why and "`@scout scan pay`" in why
        assert "no longer holds its ship" in rig.say("lead", "@scout scan pay")
        assert rig.finding("F1")["standing"] == "open"
