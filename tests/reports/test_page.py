"""The page, in a real browser."""

import pytest

from bcsurvey.printable import printable
from bcsurvey.reports.formats import render
from bcsurvey.reports.report import report
from support.browser import browser
from support.reports import HOSTILE


@pytest.fixture(scope="module")
def show(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    with browser(folder / "profile") as page:

        def opened(run):
            (folder / "report.html").write_text(render(report(run, "all"), "html"), "utf-8")
            page.open(folder / "report.html")
            assert len(page.seen("Network.requestWillBeSent")) == 1  # The page itself.
            assert page.seen("Log.entryAdded") + page.seen("Runtime.exceptionThrown") == []
            return page

        yield opened


def test_it_has_answers_charts_and_pictures(show, run):
    page = show(run)
    assert page.evaluate("document.querySelectorAll('.facts .card').length") == 5
    assert page.evaluate("document.querySelectorAll('.drawings svg').length") == 6
    drawn = page.evaluate(
        """[...document.querySelectorAll('.charts figure')]
        .filter(chart => [...chart.querySelectorAll('.bar i')].some(bar => bar.offsetWidth > 20))
        .map(chart => chart.querySelector('figcaption').textContent).join()"""
    )
    for title in ("by kind", "by size", "TBAA tag", "blow-up", "Time to import"):
        assert title in drawn
    links = "[...document.querySelectorAll('nav a')]"
    assert page.evaluate(f"{links}.filter(a => document.querySelector(a.hash)).length") == 8
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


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


def test_a_click_sorts_by_value_and_another_reverses(show, run):
    page = show(run)
    click = """{
        const table = document.getElementById('largest_modules');
        const heading = [...table.querySelectorAll('th')].find(th => th.innerText == 'nodes');
        heading.querySelector('button').click();
        [...table.tBodies[0].rows].map(row => Number(row.cells[heading.cellIndex].innerText));
    }"""
    nodes = sorted(run.table("modules").collect()["nodes"])
    assert page.evaluate(click) == nodes[::-1]
    assert page.evaluate(click) == nodes


def test_names_stay_text(show, hostile_run):
    page = show(hostile_run)
    assert page.evaluate("document.querySelectorAll('script, img, main a').length") == 1
    cells = page.evaluate("[...document.querySelectorAll('#failures td')].map(c => c.textContent)")
    assert set(map(printable, HOSTILE)) <= set(cells)
    assert HOSTILE[0] in page.evaluate("document.title")
