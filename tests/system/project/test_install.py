"""The packages and `cmake --install`, used from outside the checkout by an ordinary user."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest

from harness import ROOT, Process, implementations
from harness.runner import BUILD

pytestmark = pytest.mark.unsanitized

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
needs_dpkg = pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")


def run(*command, **options):
    return Process(command, **options).finish(timeout=900)


@pytest.fixture(scope="module")
def public():
    """A folder that every user can reach, which pytest's own are not."""
    with tempfile.TemporaryDirectory(prefix="clrunner-install-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def package(generator, pattern, folder):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder)
    (made,) = folder.glob(pattern)
    return made


@pytest.fixture(scope="module")
def deb(public):
    return package("DEB", "*.deb", public / "deb")


@pytest.fixture(scope="module")
def unpacked(public, deb):
    run("dpkg-deb", "--extract", deb, public / "root")
    return public / "root"


@pytest.fixture(scope="module")
def tarball_prefix(public):
    """With a space and an accent, and not where the build meant it to be."""
    prefix = public / "opt é"
    prefix.mkdir()
    run(
        "tar",
        "xf",
        package("TGZ", "*.tar.gz", public / "tar"),
        "--strip-components=1",
        "-C",
        prefix,
    )
    return prefix


@pytest.fixture(scope="module")
def heat(module_clrunner):
    """What the checkout's own example gives; the examples' tests hold that to NumPy."""
    module_clrunner.run(module_clrunner.example("heat"), "--set", "steps=4000")
    return module_clrunner.load("heat/u.npy")


@pytest.fixture
def first_run(public, heat):
    """Checks a newcomer's two commands, with the program in the given prefix. They use the
    system's PoCL, since another user may not be able to read the chosen driver."""
    opencl = implementations.choose("pocl")

    def check(prefix):
        home = Path(tempfile.mkdtemp(dir=public))
        if NOBODY:
            os.chown(home, NOBODY["user"], NOBODY["group"])
        env = {"HOME": str(home), "PATH": f"{prefix}/bin:/usr/bin:/bin", **opencl.env}
        commands = "clrunner init heat && clrunner heat/jobs.yaml --set steps=4000"
        run("sh", "-c", commands, cwd=home, env=env, **NOBODY)
        np.testing.assert_allclose(np.load(home / "heat/results/heat/u.npy"), heat, atol=1e-3)

    return check


@needs_dpkg
@pytest.mark.large
@pytest.mark.costly
def test_an_ordinary_user_runs_the_debian_package(unpacked, first_run):
    first_run(unpacked / "usr")


@pytest.mark.slow
@pytest.mark.large
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_an_ordinary_user_runs_what_a_clone_installed(public, first_run):
    clone, prefix = public / "clone", public / "local"
    run("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), clone)
    # Unoptimised, for a quick build.
    run("cmake", "-B", "build", "-DCMAKE_BUILD_TYPE=None", "-DCLRUNNER_TESTS=OFF", cwd=clone)
    run("cmake", "--build", "build", "--parallel", "2", cwd=clone)
    run("cmake", "--install", "build", "--prefix", prefix, cwd=clone)
    shutil.rmtree(clone)
    first_run(prefix)


def test_the_tarball_finds_its_own_examples_wherever_it_is_put(tarball_prefix, tmp_path):
    (tarball_prefix / "share/clrunner/examples/heat/only-here.txt").write_text("installed")
    run(tarball_prefix / "bin/clrunner", "init", "heat", cwd=tmp_path)
    assert (tmp_path / "heat/only-here.txt").exists()


@needs_dpkg
def test_the_debian_package_is_complete(deb, unpacked):
    files = {str(path.relative_to(unpacked)) for path in unpacked.rglob("*") if path.is_file()}
    examples = (path.relative_to(ROOT / "jobs") for path in ROOT.glob("jobs/*/jobs.yaml"))
    expected = {
        "etc/clrunner/clrunner.yaml",
        "usr/lib/systemd/system/clrunner.service",
        "usr/lib/systemd/system/clrunner.slice",
        "usr/lib/systemd/system/clrunner@.service",
        "usr/lib/sysusers.d/clrunner.conf",
        "usr/share/bash-completion/completions/clrunner",
        "usr/share/clrunner/clrunner.schema.json",
        "usr/share/doc/clrunner/copyright",
        "usr/share/doc/clrunner/docs/administration.md",
        "usr/share/man/man1/clrunner.1.gz",
        "usr/share/systemd/user/clrunner.service",
        "usr/share/zsh/vendor-completions/_clrunner",
        *(f"usr/share/clrunner/examples/{path}" for path in examples),
    }
    assert expected - files == set()
    # What a package owns goes when it is removed.
    assert not (unpacked / "var").exists()
    assert not list(unpacked.rglob("results"))
    depends = run("dpkg-deb", "--field", deb, "Depends").stdout
    assert all(name in depends for name in ("libyaml", "libsystemd", "opencl-icd"))


def test_the_shipped_configuration_loads_with_every_key_turned_on(clrunner):
    text = (ROOT / "config/clrunner.yaml").read_text()
    clrunner.example("heat")
    clrunner.plan("jobs.yaml", "--config", clrunner.write("shipped.yaml", text))

    text, keys = re.subn(r"^#(?=\w+:)", "", text, flags=re.MULTILINE)
    assert keys == 4
    text = text.replace("/scratch", str(clrunner.folder)).replace("16GiB", "1KiB")
    config = clrunner.write("on.yaml", text.replace("device: gpu", "device: auto"))
    assert "on.yaml" in clrunner.run("jobs.yaml", "--config", config, status=3).output


# Units. systemd-analyze only reads them; tests/machines/guest runs them.


@pytest.fixture(scope="module")
def units(tarball_prefix, tmp_path_factory):
    """The installed units, changed only to name the program where it is."""
    folder = tmp_path_factory.mktemp("units")
    shutil.copytree(tarball_prefix / "lib/systemd/system", folder / "system")
    shutil.copytree(tarball_prefix / "share/systemd/user", folder / "user")
    for unit in folder.glob("system/*.service"):
        unit.write_text(unit.read_text().replace("=clrunner run", f'="{BUILD}/clrunner" run'))
    return folder


@needs_systemd
@pytest.mark.parametrize("scope", ["system", "user"])
def test_systemd_finds_no_fault_in_the_units(units, scope, tmp_path):
    command = ["systemd-analyze", f"--{scope}", "verify", "--man=no", *(units / scope).iterdir()]
    result = run(*command, env={"PATH": os.environ["PATH"], "XDG_RUNTIME_DIR": str(tmp_path)})
    # It also reads the machine's own units, whose faults are not ours.
    assert "clrunner" not in result.output


@needs_systemd
@pytest.mark.parametrize("name", ["clrunner.service", "clrunner@.service"])
def test_the_sandbox_is_tight_but_leaves_gpus_and_compiled_kernels(units, name):
    unit = units / "system" / name
    result = Process(["systemd-analyze", "security", "--offline=true", unit]).finish(None)
    if "unrecognized option" in result.stderr:
        pytest.skip("needs systemd 250")
    assert float(re.search(r"exposure level for \S+: ([\d.]+)", result.stdout)[1]) <= 3
    harmful = (
        "PrivateDevices|DeviceAllow|ProtectClock|MemoryDenyWriteExecute|ProcSubset|DynamicUser"
    )
    assert not re.search(f"^({harmful})=", unit.read_text(), re.MULTILINE)
