"""The page, in a real browser."""

import functools
import random

import pytest

from bcsurvey.printable import printable
from bcsurvey.reports.formats import html, render
from bcsurvey.reports.report import report
from support.browser import browser
from support.reports import HOSTILE, run_of

LIST = "#all-findings"


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with browser(tmp_path_factory.mktemp("profile")) as page:
        yield page


@functools.cache
def markup(run):
    return render(report(run, "all", top=None), "html")


@pytest.fixture
def show(chromium, tmp_path):
    def opened(run, address="", width=1280, scheme="light", text=None):
        (tmp_path / "report.html").write_text(text or markup(run), "utf-8")
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 600}
        chromium.call("Emulation.setDeviceMetricsOverride", **screen)
        colours = [{"name": "prefers-color-scheme", "value": scheme}]
        chromium.call("Emulation.setEmulatedMedia", features=colours)
        chromium.open(tmp_path / "report.html", address)
        return chromium

    yield opened
    assert len(chromium.seen("Network.requestWillBeSent")) == 1  # The page itself.
    for trouble in ("Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled"):
        assert chromium.seen(trouble) == []


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    """3,000 findings, of which one is an error, on lines from 1 up."""
    draw = random.Random(1)
    modules = [{"module_id": n, "source": f"m{n}.bc", "content_hash": str(n)} for n in range(3000)]
    findings = [
        {"module_id": n, "code": "tbaa-invalid-tag", "subject": f"type{n}", "file": "a.c"}
        | {"line": n + 1, "severity": "error" if n == 2222 else ("note", "warning")[n % 2]}
        | {"message": f"It calls _Z3fooi, and {draw.randbytes(60).hex()}."}
        for n in range(3000)
    ]
    return run_of(tmp_path_factory.mktemp("long"), {"modules": modules, "findings": findings})


def column(page, table, heading):
    place = page.texts(f"{table} th").index(heading) + 1
    return page.texts(f"{table} tbody tr:first-child td:nth-child({place})")


def test_answers_come_first_and_lead_to_their_sections(show, run):
    page = show(run)
    assert page.texts("h2")[0] == "What is wrong today"
    assert page.texts("figure") == []
    page.click(".facts a", "MLIR 22")
    assert page.texts("h2")[0] == "MLIR"
    assert page.texts("nav a[aria-current]") == ["MLIR"]


def test_things_lead_to_each_other_and_back(show, run):
    page = show(run)
    page.click("#dangers a", "tbaa-link-conflict")
    assert "Finding codes" in page.texts("h3")
    page.click("#found td.path a", ".bc")
    assert {"Findings", "Links", "MLIR", "Costs"} <= set(page.texts("h3"))
    module, address = page.texts("h2")[0], page.evaluate("location.hash")
    page.click("#found [data-heading=program] a", "")
    assert page.texts(".kind") == ["Program"]
    assert "Programs" in page.texts("h3")
    page.act("history.back()")
    assert page.texts("h2") == [module]
    page.act("history.back()")
    assert page.texts("h2") == ["tbaa-link-conflict"]
    assert show(run, address).texts("h2") == [module]


def test_the_first_link_of_every_column_leads_somewhere(show, run):
    page = show(run)
    links = "[...document.querySelectorAll('main tbody a')].reverse().map(a =>"
    links += " [a.closest('.sheet').id + a.closest('td').dataset.heading, a.hash])"
    for view in page.evaluate("[...document.querySelectorAll('nav a')].map(a => a.hash)"):
        page.act(f"location.hash = {view!r}")
    assert "(all)" in page.evaluate("document.getElementById('plan').textContent")
    assert "all%29" not in page.evaluate("document.getElementById('plan').innerHTML")
    for address in set(dict(page.evaluate(links)).values()):
        page.act(f"location.hash = {address!r}")
        assert "Nothing on this page has it" not in "".join(page.texts("#found p")), address


def test_a_function_shows_where_it_is_defined_and_used(show, run):
    name = run.table("symbols").filter(kind="function", defined=True).collect()["name"].max()
    assert "Symbols" in show(run, f"#view=name&id={name}").texts("#found h3")


def test_a_type_has_its_cycle_and_a_copy_its_original(show, run):
    page = show(run, "#view=name&id=book")
    assert {"Recursive types", "Fields in TBAA"} <= set(page.texts("h3"))
    assert any("structure_type book \u2192" in text for text in page.texts("#found td"))
    (copy,) = run.table("modules").drop_nulls("duplicate_of").collect()["source"]
    assert "Costs" in show(run, f"#view=module&id={copy}").texts("h3")


def test_search_works_from_the_keyboard(show, run):
    page = show(run)
    for key in [*"/queue", "Enter"]:
        page.press(key)
    page.settle()
    assert page.texts("h2") == ["queue"]
    for _ in range(30):
        page.press("Tab")
        if page.evaluate("document.activeElement.matches('td.path a')"):
            break
    page.press("Enter")
    page.settle()
    assert page.texts("h2")[0].endswith("queue.bc")


def test_sorting_and_filtering_cover_all_rows(show, long_run):
    page = show(long_run, "#view=findings")
    page.click(f"{LIST} th button", "location")
    assert column(page, LIST, "location")[8:11] == ["a.c:9", "a.c:10", "a.c:11"]
    page.click(f"{LIST} th button", "location")
    assert column(page, LIST, "location")[0] == "a.c:3000"
    page.click(f"{LIST} th button", "severity")
    assert column(page, LIST, "severity")[:2] == ["error", "warning"]
    page.click(f"{LIST} button", "Show more")
    assert page.texts(f"{LIST} [role=status]") == ["125 of 3,000 rows. "]
    page.evaluate(f"document.querySelector('{LIST} input').focus()")
    for key in "type2999":
        page.press(key)
    assert column(page, LIST, "module") == ["m2999.bc"]
    assert page.texts(f"{LIST} td.prose")[0].startswith("It calls foo(int), and")
    assert column(show(long_run, page.evaluate("location.hash")), LIST, "module") == ["m2999.bc"]


def test_a_page_that_is_too_large_keeps_the_worst_and_says_so(show, long_run, monkeypatch):
    monkeypatch.setattr(html, "MOST_BYTES", 200_000)
    text = render(report(long_run, "all", top=None), "html")
    assert len(text) < 300_000 < len(markup(long_run))
    page = show(long_run, "#view=findings", text=text)
    assert "leaves out" in page.texts(f"{LIST} [role=status]")[0]
    assert column(page, LIST, "subject")[0] == "type2222"


@pytest.mark.parametrize("width", [380, 1280])
def test_every_view_fits_the_screen_and_only_the_page_scrolls_down(show, run, width):
    page = show(run, width=width)
    for view in page.texts("nav a"):
        page.click("nav a", view)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
        shown = "[...document.querySelectorAll('main *')].filter(e => e.checkVisibility())"
        scrolls = (
            "/auto|scroll/.test(getComputedStyle(e).overflowY) && e.scrollHeight > e.clientHeight"
        )
        assert page.evaluate(f"{shown}.filter(e => {scrolls}).length") == 0, view
        is_off = "e.matches('td[colspan] span') && e.getBoundingClientRect().right > innerWidth"
        assert page.evaluate(f"{shown}.filter(e => {is_off}).length") == 0, view


def test_drawings_keep_their_size_and_follow_dark_mode(show, run):
    first = "document.querySelector('[data-view=recursion] svg')"
    fill = f"getComputedStyle({first}.querySelector('.paper')).fill"
    assert show(run, "#view=recursion").evaluate(fill) == "rgb(255, 255, 255)"
    page = show(run, "#view=recursion", width=300, scheme="dark")
    assert page.evaluate(fill) == "rgb(27, 33, 42)"
    assert page.evaluate(f"{first}.getBoundingClientRect().width == {first}.getAttribute('width')")


def test_bars_have_the_length_that_their_scale_says(show, run):
    widths = show(run).evaluate(
        """Object.fromEntries([...document.querySelectorAll('.charts figure')].map(chart => [
            chart.querySelector('figcaption').textContent,
            [...chart.querySelectorAll('.bar')].map(bar =>
                [...bar.children].reduce((sum, part) => sum + parseFloat(part.style.width), 0)),
        ]))"""
    )
    sizes = report(run, "modules").tables["modules"].rows["size_bytes"]
    assert widths["Bitcode"] == pytest.approx(list(100 * sizes / sizes.max()), abs=0.1)
    assert widths["Modules by MLIR 22 verdict shares"] == pytest.approx([100, 100], abs=0.1)


def test_names_stay_text_in_tables_and_addresses(show, hostile_run):
    page = show(hostile_run, "#view=failures")
    assert set(map(printable, HOSTILE)) <= set(page.texts("#failures td"))
    assert HOSTILE[0] in page.evaluate("document.title")
    for name in map(printable, HOSTILE):
        page.click("nav a", "Modules")
        page.click("#all-modules td.path a", name)
        assert page.texts("h2") == [name]
        assert "Findings" in page.texts("h3")
        assert page.evaluate("document.querySelectorAll('script, img').length") == 1
        assert page.evaluate("[...document.links].every(a => a.getAttribute('href')[0] == '#')")
