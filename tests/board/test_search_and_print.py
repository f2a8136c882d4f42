"""Search, filters, the address and the printout, in headless Chromium. No test here changes the workspace."""

import re
import subprocess
from contextlib import closing

import pytest
from playwright.sync_api import expect

from shiproom import scanner
from shiproom.roles.scout.reconcile import columns
from shiproom.scanner.algorithms import identify
from shiproom.state import findings
from shiproom.state.database import Database
from shiproom.workflow.progress import read_status
from tests.support.board import Copy, add_findings, exported, serving_board
from tests.support.browser import VISIBLE_IDS, browser, page
from tests.support.programs import require

__all__ = ["browser", "page"]

LONG_NAME = "customer_notification_preferences_and_subscriptions"
LONG_LINE = f"+# {'a long comment ' * 30}ends here"
# F8 to F12, in this order.
SOURCES = {
    "etag.py": "import hashlib\nhashlib.sha1(b'')\n",
    "records.js": "require('crypto').createCipheriv('aes-128-gcm', key, iv);\n",
    "hooks.py": "from cryptography.hazmat.primitives.asymmetric import ec\n"
    "ec.generate_private_key(ec.SECP256R1()).sign(b'', ec.ECDSA(digest))\n",
    "nginx.conf": "server {\n    listen 443 ssl;\n    ssl_ecdh_curve X25519:prime256v1;\n"
    "    ssl_protocols TLSv1 TLSv1.3;\n}\n",
    "cards.js": "require('crypto').createCipheriv('des-ede3-cbc', key, iv);\n",
}
# Words that a line break cuts in two.
CUT_WORDS = """() => {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), cut = [];
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.parentElement.closest("pre, code, option") || !node.parentElement.checkVisibility()) continue;
    for (const word of node.data.matchAll(/\\b(\\d{4}-\\d\\d-\\d\\d|[A-Za-z]{2,20})\\b/g)) {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) cut.push(word[0]);
    }
  }
  return cut;
}"""
PAGES = ("export/index.html", "export/findings/F1.html", "report/summary.html")


@pytest.fixture(scope="module")
def site(original, tmp_path_factory):
    """An export and a report of 79 findings and one ordinary change, F80."""
    copy = Copy(original, tmp_path_factory.mktemp("site") / "copy")
    (source := copy.folder / "source").mkdir()
    for path, text in SOURCES.items():
        (source / path).write_text(text)
    found = {each.path: each for each in scanner.scan(source, scanner.Options()).findings}
    with copy.workspace.editing() as document:
        for name in ("payments", LONG_NAME):
            document["repos"][name] = {"url": str(copy.folder / "plain.git"), "test": "true"}
    with closing(Database.open(copy.workspace)) as database:
        with database.writing() as db:
            for number, path in enumerate(SOURCES, 8):
                values, repo = columns(found[path]), "payments" if number < 12 else LONG_NAME
                detail = values.pop("detail")
                findings.add(db, findings.Finding(number, repo, "scan", **values), detail)
        add_findings(copy, 67)
        with database.writing() as db:
            findings.add(db, findings.Finding(80, "pay", "branch", "Branch tidy, from engineer"), {})
        copy.sql("UPDATE findings SET kept_until = '2099-06-30' WHERE number = 1")
        copy.sql("UPDATE findings SET queued = 1 WHERE number = 6")
        copy.sql(
            "UPDATE artifacts SET body = json_set(body, '$.diff', ?) WHERE kind = 'candidate'",
            "".join(f"+line {number}\n" for number in range(99)) + LONG_LINE,
        )
        copy.status = read_status(copy.workspace, database)
    copy.url = exported(copy)
    copy.report()
    return copy


def listed(page):
    """On the screen, or on a later pageful."""
    return set(page.locator("#rows tr:is(:not([hidden]), [data-paged]) th").all_text_contents())


def test_search_finds_any_spelling_and_several_of_a_kind(site, page):
    page.goto(site.url)
    for ids, queries in {
        "F8": ["sha1", "SHA-1", "SHA 1", "sha_1", "payments sha1", "./etag.py:2"],
        "F9": ["aes128", "AES-128", "aes-128-gcm", "AES 128", "A128GCM"],
        "F10 F11": ["P-256", "p256", "prime256v1", "secp256r1", "SECP256R1", "nistp256", "ecc"],
        "F11": ["x25519", "curve25519", "tls", "TLS 1.0", "TLSv1", "tls1_0"],
        "F12": ["3des", "DESede", "triple des", "TDEA", "DESede/CBC/PKCS5Padding", LONG_NAME],
        "F1 F2": ["F1 F2", "f2,f1", "F1 and F2", "F1-F2", "(F1, F2).", "app/a.py app/b.py"],
        "F8 F12": ["sha1 3des", "etag.py, cards.js"],
        "F8 F9 F10 F11 F12": [f"payments {LONG_NAME}"],
        "F80": ["F80"],
        "": ["aes256", "P-384", "SSLv3", "sha1 plain", "F1 sha1", "(", "constructor"],
    }.items():
        for query in queries:
            page.locator("#filter-q").fill(query)
            assert listed(page) == set(ids.split()), query


def test_the_page_reads_a_name_as_the_scanner_does(site, page):
    names = "RS256 EdDSA ed25519 MLKEM768 X25519MLKEM768 SHA3-256 rsa2048 RSA-OAEP arcfour Blowfish secp384r1"
    page.goto(site.url)
    read = page.evaluate("(names) => names.map((name) => readName(name).names)", names.split())
    assert read == [[identify(name)[0].name] for name in names.split()]


def test_the_list_always_matches_the_address(site, page):
    def shows(query, count):
        assert (page.evaluate("() => location.search"), len(listed(page))) == (query, count)
        assert page.locator("#filter-q").input_value() == ("rsa" if "rsa" in query else "")

    with serving_board(site.workspace) as board:
        page.goto(board.url)
        page.get_by_role("link", name="Findings", exact=True).click()
        page.locator("#filter-q").press_sequentially("rsa")
        shows("?q=rsa", 67)
        page.go_back()
        shows("", 79)
        page.reload()
        page.go_forward()
        shows("?q=rsa", 67)
        page.locator("#count-dismissed").click()
        shows("?state=dismissed", 1)
        page.go_back()
        shows("?q=rsa", 67)
        page.locator("#row-F20 a").click()
        page.get_by_role("link", name="All findings").click()
        page.wait_for_url("**/index.html*")
        shows("?q=rsa", 67)

        for path in ("findings/F999.html", "findings/", "no/such/%3Cu%3Epage"):
            assert page.goto(board.url + path).status == 404
            assert page.locator("main u").count() == 0
            page.get_by_role("link", name="Back to the board").click()
            expect(page.locator("h1")).to_have_text("Post-quantum migration")
        page.goto(f"{board.url}findings/f2")
        page.get_by_role("link", name="search for “f2”").click()
        expect(page.locator(VISIBLE_IDS)).to_have_text(["F2"])


def test_a_filter_is_understood_or_answered(site, page):
    def visit(query):
        page.evaluate("(query) => goTo(query, '')", query)
        return listed(page), page.locator("#not-understood").text_content()

    page.goto(f"{site.url}?repo=nope")
    expect(page.locator("#not-understood")).to_have_text("There is no repository “nope”.")
    assert not listed(page)
    for query in ("state=nope", "late=nope", "campaign=nope"):
        assert visit(query)[0] == set() and "“nope”" in visit(query)[1]
    assert "no filter “colour”" in visit("colour=red")[1] and "“nope”" in visit("group=nope")[1]
    assert visit("state=Dismissed,accepted&repo=PAY") == ({"F2", "F3"}, "")
    assert visit("state=in-progress&state=change") == ({"F4", "F80"}, "")

    told = [finding for finding in site.status["findings"] if finding["id"] != "F80"]
    words = {
        f["id"]: {f["state"], f["outcome"], *f["standing"].partition(", old form")[0].split(", ")}
        for f in told
    }
    for word in {*site.status["counts"], "open", "queued", "risk accepted"}.union(*words.values()):
        assert visit(f"state={word}") == ({key for key in words if word in words[key]}, ""), word


def test_each_figure_on_the_first_screen_lists_what_it_counts(site, page):
    page.goto(site.url)
    for name, count in (("broken-today", 6), ("late", 34)):
        expect(page.locator(f"#count-{name} strong")).to_have_text(str(count))
        page.locator(f"#count-{name}").click()
        assert len(listed(page)) == count


def test_the_list_groups_by_repository(site, page):
    page.goto(site.url)
    page.get_by_label("Group by").select_option("repo")
    assert set(page.locator(".group-heading h3").all_inner_texts()) == {"pay", "plain", "payments", LONG_NAME}
    expect(page.locator('#rows tr[data-repo="plain"]:visible')).to_have_count(3)
    assert len(listed(page)) == 79
    page.get_by_role("link", name="Show all 68").click()
    expect(page.locator("#shown")).to_have_text("Showing 50 of 68 that match (79 in all)")
    page.locator("#more").click()
    expect(page.locator(VISIBLE_IDS)).to_have_count(68)


def test_words_stay_whole_and_dates_have_labels_at_any_width(site, page):
    for name in PAGES:
        page.goto((site.folder / name).as_uri())
        for width in (360, 840, 900, 970):
            page.set_viewport_size({"width": width, "height": 700})
            assert page.evaluate(CUT_WORDS) == [], (name, width)
            assert page.evaluate("() => document.documentElement.scrollWidth") <= width, (name, width)
    page.set_viewport_size({"width": 360, "height": 700})
    cells = page.locator(".stacked td").all_inner_texts()
    before_dates = {found for cell in cells for found in re.findall(r"^(\D*)\d{4}-\d\d-\d\d", cell)}
    assert before_dates == {"Sunset ", "Shipped ", "Review on "}


@pytest.mark.parametrize("name", PAGES)
def test_a_printout_holds_everything(site, page, name):
    program = require("pdftotext", "sudo apt-get install poppler-utils")
    page.goto((site.folder / name).as_uri())
    headings = {" ".join(text.split()) for text in page.locator("h2, h3").all_text_contents()}
    read = subprocess.run(
        [program, "-layout", "-", "-"], input=page.pdf(format="A4"), capture_output=True, check=True
    )
    text = read.stdout.decode()
    if "F1" in name:
        assert "+line 98" in text and "ends here" in " ".join(text.split())
    else:
        assert {f"F{number}" for number in range(1, 80)} <= set(text.split())
        assert "payments" in text and all(word in text for word in LONG_NAME.split("_"))
    for sheet in text.split("\f")[:-1]:
        *_, last, number = (" ".join(line.split()) for line in sheet.splitlines() if line.strip())
        assert re.fullmatch(r"\d+ of \d+", number) and last not in headings
    page.set_viewport_size({"width": 703, "height": 1000})
    page.emulate_media(media="print")
    assert page.evaluate(CUT_WORDS) == []
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 703
