"""`clrunner selftest` passes on a sound driver, and each of its checks fails on a faulty one."""

import json
import re
import signal

import pytest

import congruential as lcg
from harness import GIB, MIB, ROOT, Preload, discrete_gpu, fail_launch, leak

pytestmark = [pytest.mark.large, pytest.mark.unsanitized]

VALUES = ["transfers", "fills", "launches", "slices", "reductions", "arrays", "doubles"]
STEERED = ["form ahead", "conditions"]
GENERATED = ["form wrapper", "form group", "form item", "form halo", *STEERED]
FORMS = ["form local", *GENERATED]
CHECKS = [*VALUES, *FORMS, "kill and resume", "estimate", "flat memory"]
MEASURES = ["bandwidth", "launch cost"]
HOARD = Preload("hoard", {"HOARD_BYTES": 48 * MIB})


def wrong(**settings):
    return Preload("wrong_bytes", {f"WRONG_{key.upper()}": settings[key] for key in settings})


def rows_of(table):
    rows = re.findall(r"^(\S.*?)  +(ok|FAILED|skipped|measured)  +(.*)$", table, re.MULTILINE)
    assert sorted(name for name, _, _ in rows) == sorted(CHECKS + MEASURES), table
    return {name: (result, detail) for name, result, detail in rows}


def failures(table):
    return {name: row[1] for name, row in rows_of(table).items() if row[0] == "FAILED"}


@pytest.fixture
def home(clrunner):
    """Holds the temporary folder and the user's cache, and must end as empty as it began."""
    folder = clrunner.folder / "home"
    folder.mkdir()
    clrunner.env.update(HOME=folder, TMPDIR=folder, XDG_CACHE_HOME=folder / "cache")
    yield folder
    assert list(folder.iterdir()) == []


@pytest.mark.costly
def test_a_sound_device_passes(clrunner, home):
    clrunner.write("machine.yaml", {"cache": str(home / "configured")})
    result = clrunner.run("selftest", "--json", "--config", "machine.yaml")
    report = result.json
    checks = {check["name"]: check for check in report["checks"]}
    expected = dict.fromkeys(CHECKS, "ok") | dict.fromkeys(MEASURES, "measured")
    expected["doubles"] = "ok" if report["device"]["has_double"] else "skipped"
    expected["form halo"] = "ok" if report["device"]["kind"] == "cpu" else "skipped"
    assert {name: checks[name]["result"] for name in checks} == expected
    assert report["passed"]
    assert all(
        checks[name]["figure"] > 0 for name in FORMS + MEASURES if expected[name] != "skipped"
    )
    assert checks["estimate"]["figure"] > 256 * MIB
    assert {path.name for path in clrunner.folder.iterdir()} == {"home", "machine.yaml"}
    manual = (ROOT / "docs" / "commands.md").read_text()
    assert [key for key in [*report, *checks["fills"]] if f"`{key}`" not in manual] == []


@pytest.mark.pocl
@pytest.mark.memory
@pytest.mark.slow
def test_every_check_can_fail_and_none_hides_another(clrunner, home):
    faults = [wrong(reads=1, kernel="clr_wrapper", width=512), HOARD, leak(256)]
    table = clrunner.run("selftest", preload=faults, status=4).stdout
    failed = failures(table)
    assert sorted(failed) == sorted(CHECKS)
    for name in VALUES:
        job = (ROOT / "runner" / "selftest" / "jobs" / f"{name}.yaml").read_text()
        outputs = re.findall(r"^ +(\w+): +\{format", job, re.MULTILINE)
        assert set(re.findall(r"\w+", failed[name])) >= set(outputs) != set()
    for name in FORMS:  # a steered loop's own state comes back spoilt too, and ends its trial
        assert ("a trial crashed" if name in STEERED else "its bytes differed") in failed[name]
    assert "differs from that of an unbroken run" in failed["kill and resume"]
    assert re.search("a peak of|grown by", failed["estimate"])
    assert re.search("grew by|grown by", failed["flat memory"])
    assert table.startswith(clrunner.run("--version").stdout.strip() + " on Linux ")
    assert clrunner.run("devices", env={"XDG_CACHE_HOME": clrunner.scratch()}).stdout[:40] in table


@pytest.mark.slow
@pytest.mark.pocl
@pytest.mark.parametrize(
    ("fault", "names", "words"),
    [
        (wrong(kernel="clr_wrapper"), GENERATED, "in a trial"),
        (wrong(kernel="clr_wrapper", width=512, late=1), FORMS, "differs from that of plain"),
        (wrong(kernel="clrunner_"), ["slices", "reductions", "arrays", "doubles"], "on the host"),
        (wrong(kernel="accumulate"), ["launches"], "on the host"),
        (leak(64), ["flat memory"], "grew by"),
        (HOARD, ["estimate"], "a peak of"),
    ],
    ids=["fused", "forms-after-their-trials", "built-in", "launches", "leak", "hoard"],
)
def test_one_fault_fails_only_its_rows(clrunner, home, fault, names, words):
    failed = failures(clrunner.run("selftest", preload=fault, status=4).stdout)
    assert sorted(failed) == sorted(names)
    assert all(words in detail for detail in failed.values())


@pytest.mark.slow
@pytest.mark.flagged
def test_a_launch_that_fails_once_is_not_passed_over(clrunner, home):
    fault = fail_launch(200, once=clrunner.scratch())
    failed = failures(clrunner.run("selftest", preload=fault, status=4).stdout)
    assert list(failed) == ["launches"]
    assert "CL_OUT_OF_RESOURCES" in failed["launches"]


@pytest.mark.slow
@pytest.mark.pocl
def test_a_small_card_without_doubles_passes_from_cold_caches(clrunner, home):
    card = discrete_gpu(memory_bytes=2 * GIB)
    rows = rows_of(clrunner.run("selftest", preload=card, env={"POCL_CACHE_DIR": None}).stdout)
    assert [name for name in CHECKS if rows[name][0] != "ok"] == ["doubles", "form halo"]
    assert "not measured here" in rows["estimate"][1]


@pytest.mark.slow
@pytest.mark.pocl
def test_a_card_is_counted_where_the_system_tells_its_memory(clrunner, home):
    told = {"TOLD_BY": "drm", "CONTEXT_BYTES": 100 * MIB, "LEAK_BYTES": 128}
    accounts = Preload("gpu_accounts", {f"ACCOUNTS_{key}": told[key] for key in told})
    table = clrunner.run("selftest", preload=[accounts, discrete_gpu()], status=4).stdout
    assert list(failures(table)) == ["flat memory"]
    on_card = re.search(r"with the GPU's (\d+) MiB", rows_of(table)["estimate"][1])
    assert int(on_card[1]) >= 256 + 100


def test_the_machines_budget_holds_and_no_path_is_told(clrunner, home):
    config = clrunner.write("machine.yaml", {"budget": "1MiB"})
    table = clrunner.run("selftest", "--config", config, status=4).stdout
    assert "refused" in failures(table)["estimate"]
    assert rows_of(table)["bandwidth"][0] == "skipped"
    assert "machine.yaml" not in table
    assert str(clrunner.folder) not in table


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_leaves_no_file_and_no_process(clrunner, home, number):
    process = clrunner.start("selftest")
    process.wait_until(lambda: list(home.glob("*/transfers")), "the first results")
    process.send(number)
    assert process.finish(75).stdout == ""
    assert process.pids() == []


def test_what_keeps_it_from_beginning_is_named(clrunner, home):
    result = clrunner.run("selftest", "--json", "--device", "no such card", status=1)
    assert (result.stdout, "no device matches" in result.stderr) == ("", True)
    assert "Set TMPDIR" in clrunner.run("selftest", env={"TMPDIR": home / "no"}, status=1).stderr


@pytest.mark.parametrize("path", ["selftest", "selftest/jobs.yaml"])
def test_a_job_of_that_name_runs_instead(clrunner, path):
    clrunner.write(path, json.dumps({"jobs": [lcg.job("own")]}))
    clrunner.run("selftest", "--out", "out", "--set", "steps=3")
    assert (clrunner.load("own/x.npy", "out") == lcg.expected(3)).all()


@pytest.mark.parametrize("path", ["selftest", "selftest/notes.txt"])
def test_an_empty_file_or_another_folder_of_that_name_is_no_job(clrunner, path):
    clrunner.write(path, "")
    assert "`selftest` does not take" in clrunner.run("selftest", "--out", "out", status=2).stderr
