"""The manual's pages, followed as a reader would follow them."""

import os
import subprocess
import sys

import pytest

from harness.pages import blocks
from harness.process import PATIENCE_S
from harness.runner import ROOT

pytestmark = pytest.mark.large

EXAMPLES = sorted(path.parent.name for path in ROOT.glob("jobs/*/jobs.yaml"))
INTERPRETERS = {"sh": ["bash", "-euc"], "python": [sys.executable, "-c"]}


def follow(clrunner, page):
    """Saves each file that the page gives, and runs each of its commands and scripts."""
    search_path = f"{clrunner.binary.parent}:{os.environ['PATH']}"
    commands = 0
    for block in blocks(page):
        if block.saved_as:
            clrunner.write(block.saved_as, block.text)
        if block.saved_as or block.language == "yaml":
            continue
        done = subprocess.run(
            [*INTERPRETERS[block.language], block.text],
            cwd=clrunner.folder,
            env=clrunner.environment({"PATH": search_path}),
            capture_output=True,
            text=True,
            timeout=PATIENCE_S,
            check=False,
        )
        assert done.returncode == 0, f"{page}:\n{block.text}\n{done.stdout}{done.stderr}"
        commands += block.text.count("clrunner ")
    assert commands > 0


@pytest.mark.parametrize("page", ["tutorial.md", "studies.md", "gallery.md", "job-file.md"])
@pytest.mark.costly
def test_a_page_can_be_followed(clrunner, page):
    follow(clrunner, f"docs/{page}")


@pytest.mark.unsanitized
@pytest.mark.pocl
def test_the_job_gives_the_same_frames_as_the_pyopencl_loop(clrunner):
    pytest.importorskip("pyopencl")
    follow(clrunner, "docs/from-pyopencl.md")


@pytest.mark.slow
@pytest.mark.doubles
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs_at_full_size_as_its_readme_says(clrunner, name):
    clrunner.run("init", name, clrunner.folder)
    follow(clrunner, f"jobs/{name}/README.md")


def test_the_readme_has_the_script_that_the_python_page_is_tested_with():
    def scripts(page):
        return [block.text for block in blocks(page) if block.language == "python"]

    assert scripts("README.md") == scripts("docs/python.md") != []


def test_the_gallery_lists_every_example():
    page = (ROOT / "docs/gallery.md").read_text()
    assert [name for name in EXAMPLES if f"(../jobs/{name})" not in page] == []


@pytest.mark.parametrize("page", ["README.md", "docs/budget.md"])
def test_the_job_files_of_a_page_are_admitted_beside_the_heat_example(clrunner, page):
    example = clrunner.example("heat").read_text()
    texts = [block.text for block in blocks(page) if block.language == "yaml"]
    assert texts
    for text in texts:
        jobs = "" if "jobs:" in text else example[example.index("jobs:") :]
        clrunner.write("jobs.yaml", text + jobs)
        assert all(job["admitted"] for job in clrunner.plan("jobs.yaml", "--no-tune"))
