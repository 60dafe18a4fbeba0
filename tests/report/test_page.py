"""The report in a real browser."""

import contextlib
import csv
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from direct import Direct
from project import SHARED, command, needs, needs_shared

pytestmark = pytest.mark.xdist_group("report")  # its tests share their fixtures
HOSTILE = ["<img src=x onerror=alert(1)>", "</script><b>", "$\\frac{$", "=1+1", "-5"]


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    project = Direct(tmp_path_factory.mktemp("report") / "checkout")
    project.writes_figures = True
    rows = [
        (name, size, 1000 - 3 * size + 0.5 * i, -0.25)
        for size in range(1, 61)
        for i, name in enumerate(HOSTILE)
    ]
    with (project.folder / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("variant", "size", "time (ms)", "=drift (s)"), *rows])
    project.write(
        "config/config.yaml",
        "title: <b>Ours</b>\nimports: {'<i>$x$ [a](b)': t.csv}\n"
        "benchmarks: {b: {suite: command, run: 'echo \"<b>oops\"; false'}}",
    )
    project.run(expect=1)
    return project


@pytest.fixture
def page(campaign):
    with opened(campaign) as page:
        yield page


@contextlib.contextmanager
def opened(campaign, width=380):
    needs("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(
            offline=True, viewport={"width": width, "height": 800}
        ).new_page()
        problems = []
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("dialog", problems.append)
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("file:", "data:", "blob:")) or problems.append(request.url)
            ),
        )
        page.goto((campaign.folder / "results/report.html").as_uri())
        yield page
        assert problems == []


def test_a_table_sorts_filters_and_downloads(page):
    box = page.locator('.table[data-name="results"]')

    def first_row():
        return box.locator("tbody tr").first.locator("td").all_text_contents()[:3]

    assert box.locator("tbody tr").count() == 100
    box.get_by_text("time", exact=True).click()
    assert first_row() == [HOSTILE[0], "60", "820 ms"]  # from beyond the first hundred rows
    box.get_by_text("time", exact=True).click()
    assert first_row() == ["-5", "1", "999 ms"]
    box.get_by_role("searchbox").fill("=1+1")
    assert box.locator("tbody tr").count() == 60
    with page.expect_download() as download:
        box.get_by_text("Download CSV").click()
    assert re.fullmatch(r".+-results\.csv", download.value.suggested_filename)
    with open(download.value.path(), newline="") as file:
        rows = list(csv.DictReader(file))
    assert (len(rows), rows[0]["variant"], rows[0]["time (s)"], rows[0]["'=drift (s)"]) == (
        60,
        "'=1+1",
        "0.9985",
        "-0.25",
    )


def test_a_filter_names_a_column_or_a_whole_number(page):
    box = page.locator('.table[data-name="results"]')
    for text, count in (("size=20", 5), ("SIZE=6", 5), ("16", 5), ("size=20 frac", 1), ("nope", 0)):
        box.get_by_role("searchbox").fill(text)
        assert box.locator("tbody tr").count() == count
        assert f"{count} of 300 rows match" in box.inner_text()
    assert (
        box.get_by_role("searchbox").bounding_box()["y"] < box.locator("thead").bounding_box()["y"]
    )


def test_the_keyboard_moves_on_from_a_header(page):
    headers = page.locator('.table[data-name="results"] th')
    headers.first.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert headers.nth(1).get_attribute("aria-sort") == "ascending"


def test_a_dark_screen_gets_a_dark_page_and_paper_does_not(page):
    ground = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(ground) == "rgb(26, 26, 26)"
    page.emulate_media(media="print")
    assert page.evaluate(ground) == "rgb(255, 255, 255)"


def test_the_page_fits_a_phone_and_every_link_and_figure_works(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate(
        "[...document.querySelectorAll('a')].every(a => document.getElementById(a.hash.slice(1)))"
    )
    assert page.evaluate(
        "document.images.length > 0 && [...document.images].every(image => image.naturalWidth > 0)"
    )
    assert page.evaluate("[...document.images].every(image => image.width <= innerWidth)")
    assert page.locator("b, i").count() == 0
    assert "<b>oops" in page.locator('.table[data-name="failed"]').inner_text()


def test_users_text_stays_text_in_figures_tables_and_markdown(campaign):
    figures = "".join(path.read_text() for path in campaign.folder.glob("results/figures/*.svg"))
    assert ">$\\frac{$<" in figures
    assert "&lt;/script&gt;" in figures
    assert len(list(campaign.folder.glob("results/figures/*.pdf"))) == len(
        list(campaign.folder.glob("results/figures/*.svg"))
    )
    rows = campaign.table("samples", size="1", metric="'=drift")
    assert [(row["variant"], row["value"]) for row in rows[-2:]] == [
        ("'=1+1", "-0.25"),
        ("-5", "-0.25"),
    ]
    assert not re.search(r"(?<!\\)[<$\[]", (campaign.folder / "results/summary.md").read_text())


def test_the_first_screen_answers_and_its_evidence_is_the_row(campaign):
    with opened(campaign, 1280) as page:
        assert page.locator("h1").inner_text() == page.title() == "<b>Ours</b>"
        failure, answer = (page.locator(part).first for part in (".warning", ".answer"))
        assert "The gate failed" in page.locator("body > .note").first.inner_text()
        assert failure.bounding_box()["y"] < answer.bounding_box()["y"] < 400
        assert answer.locator("img").bounding_box()["height"] < 100
        page.locator('.table[data-name="results"]').get_by_text("time", exact=True).click()
        page.locator('.table[data-name="results"]').get_by_text("time", exact=True).click()
        answer.get_by_text("evidence").click()
        row = page.locator("tr.marked")
        assert 0 < row.bounding_box()["y"] < 780
        assert row.locator("td").all_text_contents()[:3] == [HOSTILE[0], "1", "997 ms"]
        assert page.evaluate("[...document.querySelectorAll('figure')].every(f => f.innerText)")


OVERPRINTED = """() => {
  const boxes = [...document.querySelectorAll("text")]
    .filter((text) => !/rotate\\(-?[1-9]/.test(text.getAttribute("transform") ?? ""))
    .map((text) => [text.textContent, text.getBoundingClientRect()]);
  const within = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
  return boxes.flatMap(([first, a], i) => boxes.slice(i + 1)
    .filter(([, b]) => within(a, b, "left", "right") > 1 && within(a, b, "top", "bottom") > 4)
    .map(([second]) => [first, second]));
}"""


@needs_shared
def test_all_real_logs_in_one_report(direct):
    direct.writes_figures = True
    direct.write("config/config.yaml", f"imports: {{logs: '{SHARED}/logs'}}")
    direct.run()
    with opened(direct, 1280) as page:
        answers = {
            one.locator("a").first.inner_text().removeprefix("logs/"): one.locator("p").inner_text()
            for one in page.locator(".answer").all()
        }
        assert max(map(len, answers.values())) < 260
        assert "the total is shortest with V2 at 2^23 keys and 2^28 keys" in answers["bitonic"]
        assert "most time goes to heat_kernel_1d_sim" in answers["ncu"]
        assert "sleep" not in answers["hyperfine"]
        text = page.locator("body").text_content().partition("// Tables sort")[0]
        assert "Nsight Compute reports LaunchFailed" in text
        assert not re.search(r"=line \d|`\w+`|times as|Failed in .*README", text)
        assert "cutlass_tensorop_s1688wgrad" in " ".join(page.locator(".table").all_text_contents())
        assert page.get_by_text("Names in full").count()
        for figure in (direct.folder / "results/figures").glob("*.svg"):
            page.set_content(figure.read_text())
            assert page.evaluate(OVERPRINTED) == [], figure.name
    pairs = {
        (row["baseline"][:5], row["candidate"][:5])
        for row in direct.table("comparisons", benchmark="logs/hyperfine")
    }
    assert pairs == {("sleep", "sleep"), ("cargo", "cargo")}


def test_what_does_not_apply_is_not_shown(direct):
    sort = {"suite": "sort", "matrix": {"variant": "numpy", "log2n": 4}, "budget": 0}
    direct.configure(s=sort, c=command("true"))
    direct.run()
    assert re.search("Suite sort, .*threads=1", direct.report)
    assert not re.search("block=|memory=", direct.report)


def test_paper_unfolds_the_alerts_and_gives_long_text_room(direct):
    titles = ",".join(f"time {n} (s)" for n in range(20))
    direct.write("t.csv", f"v,{titles}\na{' long name' * 6}{',1234.5' * 20}\nb{',2' * 20}\n")
    direct.write("config/config.yaml", "imports: {t: [t.csv, lost, gone]}")
    direct.run()
    with opened(direct, 700) as page:
        page.pdf()
        page.emulate_media(media="print")
        assert page.get_by_text("gone matches no file").is_visible()
        assert page.locator('[data-name="results"] tbody tr').first.bounding_box()["height"] < 50
