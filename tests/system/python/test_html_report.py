"""`python -m clrunner report`, and its page as Chromium shows it."""

import base64
import html
import io
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from harness.process import PATIENCE_S

pytestmark = [pytest.mark.readers, pytest.mark.usefixtures("module")]

HOSTILE = "<img src=x onerror=document.title=1> $a^$ & \"ü'"

# Moves each slider through its range, as a hand would, and says what the page shows.
VISITOR = """<iframe src="results/report.html" width="1200" onload="visit(this)"></iframe>
<pre id="seen"></pre><script>
function visit(frame) {
  const page = frame.contentDocument;
  const all = (from, what, take) => [...from.querySelectorAll(what)].map(take);
  const slide = (input) => [...Array(+input.max + 1).keys()].map((value) => {
    input.value = value;
    input.dispatchEvent(new Event("input"));
    const visible = all(input.parentNode, "img", (x) => x).filter((x) => x.offsetWidth > 0);
    return [input.parentNode.querySelector("output").innerText, visible.map((x) => x.src)];
  });
  seen.textContent = JSON.stringify({
    title: page.title,
    text: page.body.innerText,
    broken: all(page, "img", (x) => x.naturalWidth).filter((width) => width == 0).length,
    rows: all(page, "tr", (row) => all(row, "th, td", (cell) => cell.innerText)),
    figures: Object.fromEntries(all(page, "figure", (figure) => [
      figure.firstChild.innerText,
      {words: all(figure, "svg text", (x) => x.textContent),
       slides: all(figure, "input", slide)[0]},
    ])),
  });
}
</script>"""


def report(*arguments, status=0):
    command = [sys.executable, "-W", "error", "-m", "clrunner", "report", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, check=False)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def visit(clrunner):
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files"]
    page = clrunner.write("visitor.html", VISITOR).as_uri()
    command = [
        "chromium",
        *offline,
        *options,
        f"--user-data-dir={clrunner.scratch()}",
        "--dump-dom",
    ]
    done = subprocess.run(
        [*command, page], capture_output=True, text=True, timeout=PATIENCE_S, check=True
    )
    return json.loads(html.unescape(re.search('<pre id="seen">(.*?)</pre>', done.stdout, re.S)[1]))


def pixels(address):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))))


def rising(name, steps, outputs, **keys):
    """After s steps, each element of u is s * rate, and so is e."""
    return {
        "name": name,
        "params": {"rate": 1, "seed": 0},
        "vars": {"e": 0.0},
        "buffers": {"u": {"type": "float", "shape": [3, 5]}},
        "loop": [{"set": {"e": "e + rate"}}, {"fill": "u", "value": "e"}],
        "steps": steps,
        "outputs": outputs,
        **keys,
    }


def picture(**keys):
    return {"buffer": "u", "format": "png", "colormap": "grey", "range": [0, 255], **keys}


def test_the_page_in_a_browser(clrunner):
    outputs = {
        HOSTILE: {"var": "e", "every": 1, "format": "csv"},
        "stills": picture(every=50),
        "film": picture(format="apng", at=[7, 30]),
    }
    sweep = {"rate": [10, 2, 3], "seed": [0, 1]}
    clrunner.jobs(
        rising(HOSTILE, 150, outputs, time="step / 8"),
        rising("scan", 4, {"e": {"every": 2}, "last": picture()}, sweep=sweep),
        rising("broken", 9, {"e": {"every": 1}}, finish=[{"require": "e < 3"}]),
    )
    clrunner.run("jobs.yaml", status=4)
    assert report("results/") == "results/report.html\n"
    seen = visit(clrunner)

    assert (seen["title"], seen["broken"]) == ("results", 0)
    for words in f"{HOSTILE} done", "scan 6 done", "broken failed", "e < 3", "150 of 150", "MiB":
        assert words in seen["text"]
    points = [
        [str(rate), str(seed), str(4 * rate), "done"] for rate in (2, 3, 10) for seed in (0, 1)
    ]
    assert [row[:4] for row in seen["rows"]] == [["rate", "seed", "e", "state"], *points]

    figures = seen["figures"]
    assert {"time", "17.5", "140"} < set(figures[HOSTILE]["words"])
    assert any(word.startswith(HOSTILE[:36]) for word in figures[HOSTILE]["words"])
    assert {"rate", "e", "10", "40"} < set(figures["e by rate, and its mean"]["words"])
    slides = {
        "stills": {f"step {step}": step for step in (50, 100, 150)},
        "film": {f"step {step}": step for step in (7, 30)},
        "last": {f"rate={rate}, seed={seed}, step 4": int(e) for rate, seed, e, _ in points},
    }
    for name, levels in slides.items():
        assert [caption for caption, _ in figures[name]["slides"]] == list(levels)
        for caption, (address,) in figures[name]["slides"]:
            assert np.array_equal(pixels(address), np.full((3, 5, 3), levels[caption]))


def test_a_long_run_makes_a_small_page_that_keeps_its_spikes(clrunner):
    job = rising("j", 1_000_000, {"e": {"every": 1}, "u": picture(every=2000)})
    job["loop"] = [{"set": {"e": "-7000 if step == 654321 else sin(step * step)"}}]
    clrunner.jobs(job)
    clrunner.run("jobs.yaml")
    report("jobs.yaml")
    page = (clrunner.folder / "results/report.html").read_text()
    assert len(page) < 100_000
    assert ">\N{MINUS SIGN}7000<" in page
    assert page.count("<img ") == 40
    assert 'alt="step 2,000"' in page
    assert 'alt="step 1,000,000"' in page


def test_what_is_missing_damaged_or_in_the_way(clrunner):
    clrunner.jobs(rising("a", 3, {"e": {"every": 1}, "u": picture()}), rising("b", 3, {"e": None}))
    assert "results has no results yet" in report("jobs.yaml", status=2)
    assert "nowhere" in report("nowhere", status=2)
    clrunner.run("jobs.yaml", "--only", "a")
    clrunner.write("results/a/u/3.png", b"damaged")
    own = clrunner.write("results/report.html", "my own")
    assert "is in the way" in report("results", status=2)
    assert own.read_text() == "my own"
    report("jobs.yaml", "--to", "page.html")
    page = (clrunner.folder / "page.html").read_text()
    assert "u cannot be shown" in page
    assert "<svg" in page
    assert ">pending<" in page
