"""The page in a browser: narrow screens, dark mode, pointing, hiding and saving."""

import shutil
import struct
from pathlib import Path
from xml.etree import ElementTree

import pytest

import vsa_bench as vsa

HOSTILE = "=1+1</script><img src=x onerror=console.error(1)>"
LONG = "map:superposition=sum:quotation=permutation:cleanup=nearest"
SCHEMES = ["map", "bsc", LONG]
MARKERS = "#chart-0 .mark-symbol.role-mark path"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    sections = [
        {"situation": "A record", "catch": HOSTILE, "bytes": 32, "items": [4, 8, 16, 32]},
        {"title": HOSTILE, "dim": [64, 128, 256], "items": [2, 4, 8, 16], "locate": False},
    ]
    asked = {"title": HOSTILE, "task": "pairs", "scheme": SCHEMES, "vocab": 50, "trials": 20, "section": sections}
    vsa.run(asked, folder := tmp_path_factory.mktemp("report"))
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("no Chromium is installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser, folder):
    """Opens a page offline, and fails the test if it logs anything or asks the network."""
    problems, tabs = [], []

    def open_page(path=folder / "index.html", width=1000, **settings):
        tabs.append(tab := browser.new_page(offline=True, viewport={"width": width, "height": 800}, **settings))
        tab.on("console", lambda message: problems.append(message.text))
        tab.on("pageerror", problems.append)
        tab.on("request", lambda asked: asked.url.startswith(("file:", "data:", "blob:")) or problems.append(asked.url))
        tab.goto(path.as_uri())
        tab.evaluate("draw()")
        return tab

    yield open_page
    for tab in tabs:
        tab.close()
    assert problems == []


def legend(tab):
    tab.evaluate("draw()")
    return tab.locator("#chart-0 .role-legend-label text").all_text_contents()


def saved_by_keyboard(tab, kind, key):
    tab.focus(f"#chart-0 + .under button[value={kind}]")
    with tab.expect_download() as download:
        tab.keyboard.press(key)
    return download.value.suggested_filename, Path(download.value.path()).read_bytes()


def test_the_page_opens_on_its_verdicts_and_pointing_lists_every_scheme(opened, folder):
    tab = opened()
    assert tab.inner_text("h1") == HOSTILE and HOSTILE in tab.inner_text(".verdicts")
    assert tab.locator(".verdicts").bounding_box()["y"] < 200 and tab.locator(MARKERS).count() == 12
    links = tab.eval_on_selector_all("a:not([href^='#'])", "links => links.map(link => link.getAttribute('href'))")
    assert {"results.csv", "experiment.toml"} <= set(links) and all((folder / link).exists() for link in links)
    assert tab.text_content("pre") == (folder / "experiment.toml").read_text("utf-8")
    tab.locator("#chart-0").scroll_into_view_if_needed()
    tab.wait_for_timeout(100)  # scrolling puts a tooltip away
    tab.locator(MARKERS).last.hover(force=True)
    assert sorted(tab.locator("#tooltip td:nth-child(2)").all_text_contents()) == sorted(SCHEMES)
    assert tab.inner_text("#tooltip").startswith("32 items") and tab.locator("#tooltip .pointed").count() == 1
    assert tab.locator(f"{MARKERS}.pointed").count() == 4 and tab.locator(f"{MARKERS}.faded").count() == 8


def test_hidden_schemes_leave_charts_legends_and_figures_saved_by_keyboard(opened, folder):
    tab = opened()
    assert legend(tab) == SCHEMES and b">bsc</text>" in (folder / "figures" / "01-a-record.svg").read_bytes()
    tab.uncheck("#schemes input[value=bsc]")
    assert len(legend(tab)) == 2 and "bsc" not in legend(tab) and tab.locator(MARKERS).count() == 8
    name, picture = saved_by_keyboard(tab, "svg", "Enter")
    text = " ".join(ElementTree.fromstring(picture).itertext())
    assert name == "a-record.svg" and b"bsc" not in picture
    assert all(words in text for words in ("A record", "map", "Bands: 95% intervals", "Shannon's limit", "limit 45"))
    name, picture = saved_by_keyboard(tab, "png", "Space")
    assert name == "a-record.png" and picture.startswith(b"\x89PNG") and struct.unpack(">I", picture[16:20])[0] > 2400
    tab.click("#schemes input[value=bsc] + button")
    assert legend(tab) == ["bsc"]
    tab.uncheck("#schemes input[value=bsc]")
    assert legend(tab) == [] and "hidden" in tab.inner_text("#chart-0")
    tab.click("#all")
    assert len(legend(tab)) == 3


def test_a_narrow_dark_screen_holds_everything(opened):
    tab = opened(width=390, color_scheme="dark")
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert tab.evaluate("document.documentElement.scrollWidth") == 390
    for chart in tab.locator(".chart svg").all():  # laid out for the screen, and not just shrunk
        assert 300 < float(chart.get_attribute("width")) < 400
    tab.locator("#chart-1").scroll_into_view_if_needed()
    for box in (each.bounding_box() for each in tab.locator("#schemes input, #schemes button").all()):
        assert 0 <= box["x"] <= 390 - box["width"] and 0 <= box["y"] < 200

    def lightness(selector, trait):
        colour = tab.eval_on_selector(selector, f"each => getComputedStyle(each).{trait}")
        return sum(map(int, colour.removeprefix("rgb(").removesuffix(")").split(","))) / 3

    assert lightness("body", "backgroundColor") < 40 and lightness("#chart-0 text", "fill") > 200


def test_the_plot_of_a_run_states_its_result_and_fits_a_narrow_screen(opened, tmp_path, cli):
    problem = Path(__file__).resolve().parents[2] / "examples" / "agreement.json"
    best = cli.json("anneal", problem, "--runs", 8, "--seed", 7, "--plot", tmp_path / "run.html")["best"]
    tab = opened(tmp_path / "run.html", width=390)
    text = tab.inner_text("body")
    assert all(f"{filler}/{role}" in text.partition("runs reached")[0] for role, filler in best["state"].items())
    assert all(words in text for words in (f"Harmony {best['harmony']:g}", "Scheme hrr", "seed 7", "Coloured lines"))
    assert tab.evaluate("document.documentElement.scrollWidth") == 390
    assert saved_by_keyboard(tab, "svg", "Enter")[0] == "run.svg"
