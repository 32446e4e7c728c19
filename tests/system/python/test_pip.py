"""`pip install` into a new environment outside the checkout, and the manual's script there."""

import re
import shutil
import site
import sys
from pathlib import Path

import numpy as np
import pytest

from harness import ROOT, Process
from harness.pages import blocks

pytestmark = pytest.mark.unsanitized

OF_THE_SYSTEM = r"lib(OpenCL|c|m|z|gcc_s|stdc\+\+)\.so"


def run(*command, status=0, **options):
    return Process(command, **options).finish(status, timeout=1800)


def follow_the_manual(clrunner, environment):
    """The walks decay as 0.99 ** step. Their mean's noise is under 0.7 / sqrt(8000)."""
    (script,) = [block.text for block in blocks("docs/python.md") if block.language == "python"]
    assert len(script.splitlines()) <= 10
    assert script in (ROOT / "README.md").read_text()
    script += "\nnp.save('line.npy', plt.gca().lines[0].get_xydata()); print(clrunner.__file__)"
    env = clrunner.environment({"CLRUNNER": None, "PYTHONPATH": None})
    options = {"cwd": clrunner.folder, "env": env}
    done = run(environment / "bin/python", clrunner.write("walks.py", script), **options)
    assert (done.stdout.startswith(str(environment)), done.stderr) == (True, "")
    times, means = np.load(clrunner.folder / "line.npy").T
    steps = np.arange(10, 501, 10)
    np.testing.assert_allclose(times, steps / 100)
    np.testing.assert_allclose(means, 5 * 0.99**steps, atol=0.04)
    assert (clrunner.folder / "walks.png").read_bytes().startswith(b"\x89PNG")
    assert "8 done" in run(environment / "bin/clrunner", "status", "results", **options).stdout
    run(environment / "bin/clrunner", "init", "heat", **options)
    assert (clrunner.folder / "heat" / "heat.cl").exists()


@pytest.fixture(scope="module")
def installed(module_clrunner):
    """From a wheel of the binary under test: CMake finds it in place, and builds no target. The
    dependencies are this Python's."""
    folder = module_clrunner.folder
    (folder / "build").mkdir()
    shutil.copy(module_clrunner.binary, folder / "build")
    settings = f"build-dir={folder / 'build'}", "build.targets=help"
    options = [f"--config-settings={each}" for each in settings]
    wheel = run(ROOT / "config/packaging/wheel", folder, *options).stdout.strip()
    assert "py3-none-manylinux" in wheel
    environment = folder / "an environment"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "readers.pth").write_text("\n".join(site.getsitepackages()))
    run(environment / "bin/python", "-m", "pip", "install", "--no-index", "--no-compile", wheel)
    return environment


@pytest.mark.readers
def test_a_wheel_carries_its_libraries_names_what_is_missing_and_runs_the_manuals_script(
    clrunner, installed
):
    from PIL import Image

    carried = installed.glob("lib/*/site-packages/clrunner/bin/*")
    found = dict(re.findall(r"(\S+) => (.*) \(0x", run("ldd", *carried).stdout))
    outside = {name for name, path in found.items() if not path.startswith(str(installed))}
    assert "libOpenCL.so.1" in outside
    assert [name for name in outside if not re.match(OF_THE_SYSTEM, name)] == []
    assert {"libyaml", "libzstd", "libjpeg"} <= {name.partition("-")[0] for name in found}

    # An empty file hides the system's library.
    (tiff,) = installed.glob("lib/*/site-packages/clrunner/bin/libtiff*")
    env = clrunner.environment({"LD_LIBRARY_PATH": clrunner.write(f"lib/{tiff.name}", "").parent})
    pixels = np.arange(15, dtype=np.uint8).reshape(3, 5)
    Image.fromarray(pixels).save(clrunner.folder / "u.tif", compression="tiff_adobe_deflate")
    jobs = clrunner.jobs({"name": "j", "buffers": {"u": {"file": "u.tif"}}, "outputs": {"u": None}})
    run(installed / "bin/clrunner", jobs, env=env)
    assert np.array_equal(clrunner.load("j/u.npy"), pixels)
    shutil.rmtree(clrunner.folder / "results")

    no_loader = {"LD_LIBRARY_PATH": clrunner.write("lib/libOpenCL.so.1", "").parent}
    script = "import clrunner; clrunner.run({'name': 'j'})"
    for env, package in (
        (no_loader, "ocl-icd-libopencl1"),
        ({"OCL_ICD_VENDORS": "/nowhere"}, "pocl-opencl-icd"),
    ):
        options = {"env": clrunner.environment(env | {"CLRUNNER": None}), "cwd": clrunner.folder}
        assert package in run(installed / "bin/clrunner", "devices", status=1, **options).stderr
        assert package in run(installed / "bin/python", "-c", script, status=1, **options).stderr
    shutil.rmtree(clrunner.folder / "results", ignore_errors=True)

    follow_the_manual(clrunner, installed)


@pytest.mark.slow
def test_a_git_url_installs(clrunner):
    """What is committed, with the newest dependencies that the index has."""
    environment = clrunner.folder / "environment"
    run(sys.executable, "-m", "venv", environment)
    commit = run("git", "-C", ROOT, "rev-parse", "HEAD").stdout.strip()
    run(environment / "bin/pip", "install", f"git+file://{ROOT}@{commit}")
    follow_the_manual(clrunner, environment)


def test_a_failed_build_names_every_package():
    group = re.search(r'\[build\]="(.*?)"', (ROOT / "config/setup").read_text(), re.DOTALL)[1]
    from_pip = {"cmake", "make", "ninja-build"}
    named = Path(ROOT, "pyproject.toml").read_text().partition("after-failure")[2].split()
    assert set(group.split()) - from_pip - set(named) == set()
