"""A job file as people save and type it is the same job as the clean one."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

CLEAN = """\
budget: 1.5 GB
jobs:
  - name: café
    source: noyau é/k.cl
    params: {n: 1000, rate: 0.25}

    # Halfway through the file.
    buffers:
      u: {type: float, shape: n, init: "i0 * 0.5"}
      w: {type: float, shape: n, scratch: true}
    steps: 4
    loop:
      - kernel: grow
        global: n
        when: true
    outputs:
      u: {every: 3, last: true}
"""
LOCALE_SOURCE = Path("/usr/share/i18n/locales/de_DE")
KERNEL = "kernel void grow(global float *u, float rate) { u[get_global_id(0)] += rate; }"


def typed(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new).encode()


VARIANTS = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big end first": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": typed("\n", "\r\n"),
    "CR": typed("\n", "\r"),
    "no last newline": CLEAN.rstrip().encode(),
    "trailing blanks": typed("\n", " \t\n"),
    "a comment behind a tab": typed("    #", "\t#"),
    "tabs after colons": typed(": ", ":\t"),
    "non-breaking indentation": typed("  ", "\u00a0\u00a0"),
    "non-breaking after colons": typed(": ", ":\u00a0"),
    "non-breaking everywhere": typed(" ", "\u00a0"),
    "zero-width spaces": typed("steps", "\u200bsteps"),
    "document marks": f"%YAML 1.1\n---\n{CLEAN}...\n---\n".encode(),
    "True": typed("true", "True"),
    "yes": typed("true", "yes"),
    "ON": typed("true", "ON"),
    "quoted numbers": typed("n: 1000, rate: 0.25", '"n": "1000", rate: \'0.25\''),
    "other numbers": typed("n: 1000, rate: 0.25", "n: +1_000, rate: .25E0"),
    "tags": typed("0.25", "!!float 0.25"),
    "merges": b"x-a: &a {n: 1000, rate: 9}\nx-b: &b {n: 9}\n" + typed("n: 1000,", "<<: [*a, *b],"),
    "home": typed("noyau é/", "~/"),
}


@pytest.fixture(scope="module")
def finished(module_clrunner):
    module_clrunner.write("noyau é/k.cl", KERNEL)
    module_clrunner.write("jobs.yaml", CLEAN)
    module_clrunner.run("jobs.yaml")
    return module_clrunner


def test_the_clean_file_is_right(finished):
    expected = np.arange(1000) * 0.5 + [[0.75], [1]]
    np.testing.assert_array_equal(finished.load("café/u.npy"), expected)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_is_the_job_that_is_done_already(finished, variant):
    """Stored results are refused to any job that differs in what decides them."""
    finished.write("variant.yaml", VARIANTS[variant])
    done = finished.run("variant.yaml", env={"HOME": finished.folder / "noyau é"})
    assert "already" in done.output
    assert [path.name for path in (finished.folder / "results").iterdir()] == ["café"]


@pytest.mark.skipif(not LOCALE_SOURCE.exists(), reason="needs the package locales")
def test_a_locale_with_decimal_commas_changes_nothing(finished):
    folder = finished.scratch().parent
    subprocess.run(
        ["localedef", "-i", LOCALE_SOURCE, "-f", "ISO-8859-1", folder / "de"], check=True
    )
    assert "already" in finished.run("jobs.yaml", env={"LOCPATH": folder, "LC_ALL": "de"}).output


def test_paths_start_at_the_job_file(finished):
    assert "already" in finished.run("../jobs.yaml", cwd="noyau é").output


def test_a_joiner_stays_in_a_name_of_another_script(clrunner):
    name = "\u0634\u0628\u06cc\u0647\u200c\u0633\u0627\u0632\u06cc"
    clrunner.jobs({"name": name})
    assert clrunner.status()[0]["name"] == name


@pytest.mark.parametrize("space", ["\u3000", "\u00a0", "\u202f", "\u200e"])
def test_a_path_keeps_its_own_spaces(clrunner, space):
    """Also where the file is indented with them, and where a file with a plain space lies near."""
    forms = ['"{}"', "'{}'", "{}", '&named "{}"']
    lines = [f'results: "out{space}put"', "jobs:", "- name: j", "  buffers:"]
    for index, form in enumerate(forms):
        name = f"é{index}{space}in.csv"
        clrunner.write(name, str(index))
        lines.append(f"\u00a0\u00a0  b{index}:\u3000{{file: {form.format(name)}}}")
    clrunner.write("é0 in.csv", "-1")
    clrunner.write("jobs.yaml", "\n".join([*lines, "  outputs: {b0: , b1: , b2: , b3: }"]))
    clrunner.run("jobs.yaml")
    for index in range(len(forms)):
        assert clrunner.load(f"j/b{index}.npy", results=f"out{space}put").tolist() == [index]


def test_a_missing_path_is_named_as_it_is_written(clrunner):
    clrunner.write("jobs.yaml", 'jobs: [{name: j, buffers: {u: {file: "a\u3000b.csv"}}}]')
    assert "a\u3000b.csv" in clrunner.run("jobs.yaml", status=2).stderr
