"""The page of `restride.explain` and `restride explain --html`, in a real browser."""

import itertools
import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import sync_playwright

import restride

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

PROGRAM = """\
(input a float32 (64 64))
(let x (matmul a a))
(let reversed (get x "::-1"))
(let y (* (exp x) reversed))
(output (get (pad y :width 1) "::2") (get (sin x) ":2"))
"""


@pytest.fixture(scope="module")
def browser():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not chromium and sys.platform != "linux":
        pytest.skip("set CHROMIUM to the path of Chromium or Chrome")
    assert chromium, "Chromium is not on PATH; run scripts/setup, or set CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, which must make no request and raise no error."""
    tab = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True)
    path = tmp_path / "page.html"
    faults = []
    tab.on("pageerror", faults.append)
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def show(html):
        path.write_text(html, encoding="utf-8")
        tab.goto(path.as_uri())
        return tab

    yield show
    tab.close()
    assert faults == []


def page_of(source):
    command = [sys.executable, "-m", "restride", "explain", "-", "--html", "-"]
    ran = subprocess.run(command, input=source, capture_output=True, encoding="utf-8", check=True)
    return ran.stdout


def op(tab, side, caption):
    return tab.locator(f"#{side} .op", has_text=caption)


def assert_nothing_overlaps(tab):
    boxes = tab.locator("#before :is(.op, .fold, .tag) > rect:last-of-type").evaluate_all(
        "rects => rects.map(rect => rect.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) > 1
    for a, b in itertools.combinations(boxes, 2):
        beside = a["right"] <= b["left"] or b["right"] <= a["left"]
        assert beside or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]


def test_the_graphs_stand_side_by_side_and_kinds_differ_in_shape(show):
    tab = show(page_of(PROGRAM))
    left, right = (tab.locator(f"#{side} svg").bounding_box() for side in ("before", "after"))
    assert left["x"] + left["width"] < right["x"]
    assert tab.locator("#before .kernel .op .first").all_text_contents() == [
        "exp x",
        "y = _ * reversed",
    ]

    view, copy = op(tab, "before", "reversed ="), op(tab, "before", "pad")
    dashes = "rect => getComputedStyle(rect).strokeDasharray"
    assert view.locator("rect").evaluate(dashes) != "none"
    assert copy.locator("rect").last.evaluate(dashes) == "none"
    assert (view.locator("rect").count(), copy.locator("rect").count()) == (1, 2)
    assert (
        view.locator(".hazard").count(),
        op(tab, "before", "exp").locator(".hazard").count(),
    ) == (1, 0)
    assert_nothing_overlaps(tab)


def test_a_click_shows_type_layout_source_line_and_emitted_line(show):
    tab = show(page_of(PROGRAM))
    op(tab, "before", "reversed =").click()
    titles, texts = (tab.locator(f"#details {tag}").all_text_contents() for tag in ("dt", "dd"))
    facts = dict(zip(titles, texts, strict=True))
    assert facts["Type"] == "float32 (64, 64)"
    assert facts["Layout"] == "strides (-64, 1), reversed"
    assert facts["Source line"] == '3(let reversed (get x "::-1"))'
    assert "x[::-1]" in facts["Emitted line"] and "mx.contiguous" in facts["Emitted line"]
    assert facts["Hazards avoided"].startswith("fused_flip")

    op(tab, "before", "matmul").press("Enter")
    assert tab.locator("#after .selected .first").text_content() == "x = matmul"


def test_names_stay_text(show):
    name = "</script><b id=mark>&amp;"
    builder = restride.Builder()
    x = builder.input(name, "float32", (4,))
    tab = show(restride.explain(builder.finish([x * x])).html())
    tab.locator("#after .op.input").click()
    assert tab.locator("#after .op.input .first").text_content() == name
    assert tab.locator("#details h2").text_content().startswith(name)
    assert tab.locator("#mark").count() == 0


def model(layers):
    """Layers of which every tenth splits its values in two, and the gradient of them all."""
    lines = ["(input h0 float32 (32 64))"]
    lines += [f"(input w{k} float32 (64 64))" for k in range(layers)]
    for k in range(layers):
        lines.append(f"(let m{k} (tanh (matmul h{k} w{k})))")
        gate = f'(* (get m{k} ":, :32") (get m{k} ":, 32:"))'
        step = f'(matmul {gate} (get w{k} ":32"))' if k % 10 == 5 else f"m{k}"
        lines.append(f"(let h{k + 1} (+ h{k} {step}))")
    return "\n".join([*lines, f"(output (grad (sum (exp h{layers})) h0))"])


def test_a_large_model_is_folded_and_opens_on_a_click(show):
    tab = show(page_of(model(100)))
    total = int(tab.locator("#before small").text_content().split()[0].replace(",", ""))
    drawn = tab.locator("#before .op").count()
    assert total >= 1000 and drawn < total / 5
    assert tab.locator("#before svg").bounding_box()["width"] < 1000
    assert_nothing_overlaps(tab)

    fold = tab.locator("#before .fold").last
    hidden = int(fold.locator(".first").text_content().split()[0])
    fold.click()
    assert tab.locator("#before .op").count() >= drawn + hidden
    tab.locator("#fold").uncheck()
    assert tab.locator(".fold").count() == 0
    assert tab.locator("#before .op").count() > 0.99 * total


def test_it_draws_itself_in_a_notebook_cell(show):
    cell = restride.explain(restride.Program.parse(PROGRAM))._repr_html_()
    tab = show(f"<!doctype html><h1>Notebook</h1>{cell}{cell}")
    frame = tab.frame_locator("iframe >> nth=1")
    frame.locator("#after .op", has_text="matmul").click()
    assert "float32 (64, 64)" in frame.locator("#details").text_content()
    assert tab.locator("h1").all_text_contents() == ["Notebook"]
