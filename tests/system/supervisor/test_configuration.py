"""The machine's configuration, and where the cache goes."""

import os

import pytest

import congruential as lcg

NOWHERE = {"POCL_CACHE_DIR": None, "XDG_CACHE_HOME": None, "HOME": None}


def test_the_machines_budget_caps_the_file_and_the_option(clrunner):
    clrunner.write("machine.yaml", "budget: 64MiB\n")
    clrunner.jobs(lcg.job(buffers={"x": {"type": "uint", "shape": 2**25}}), budget="4GiB")
    for more in ([], ["--budget", "8GiB"]):
        result = clrunner.run("jobs.yaml", "--config", "machine.yaml", *more, status=3)
        assert "the machine's budget is 64 MiB (machine.yaml:1)" in result.stderr
    lower = clrunner.run("jobs.yaml", "--config", "machine.yaml", "--budget", "32MiB", status=3)
    assert "budget is 32 MiB (--budget)" in lower.stderr


def test_one_part_of_the_budget_can_be_given(clrunner):
    clrunner.jobs(lcg.job())
    (job,) = clrunner.plan("jobs.yaml", "--budget", "disk=100", status=3)
    assert (job["limit"]["name"], job["limit"]["bytes"]) == ("disk budget", 100)


def test_the_machines_device_is_only_a_default(clrunner):
    clrunner.write("machine.yaml", "device: no such device\n")
    clrunner.jobs(lcg.job())
    assert "no such device" in clrunner.run("jobs.yaml", "--config=machine.yaml", status=1).stderr
    clrunner.run("jobs.yaml", "--config=machine.yaml", "--device=0")


def test_a_misspelt_key_stops_everything(clrunner):
    clrunner.write("machine.yaml", "budgte: 1GiB\n")
    clrunner.jobs(lcg.job())
    result = clrunner.run("jobs.yaml", "--config=machine.yaml", status=2)
    assert result.stderr.startswith("machine.yaml:1:1: ")
    assert 'did you mean "budget"?' in result.stderr


@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        ({"CACHE_DIRECTORY": "a:/b", "XDG_CACHE_HOME": "x", "HOME": "h"}, "a"),
        ({"XDG_CACHE_HOME": "x", "HOME": "h"}, "x/clrunner"),
        ({"XDG_CACHE_HOME": "a-file/x", "HOME": "h"}, "h/.cache/clrunner"),
        ({"HOME": "a-file", "TMPDIR": "."}, f"clrunner-{os.geteuid()}"),
    ],
)
def test_the_cache_takes_the_first_folder_that_will_do(clrunner, variables, folder):
    clrunner.write("a-file", "")
    env = NOWHERE | {name: f"{clrunner.folder}/{value}" for name, value in variables.items()}
    clrunner.run("devices", env=env)
    assert (clrunner.folder / folder).is_dir()
    assert {path.name for path in clrunner.folder.iterdir()} == {"a-file", folder.split("/")[0]}


def test_a_cache_that_the_configuration_names_is_used_or_an_error(clrunner):
    clrunner.write("etc/machine.yaml", "cache: here\n")
    clrunner.run("devices", "--config=etc/machine.yaml", env=NOWHERE)
    assert (clrunner.folder / "etc" / "here").is_dir()
    clrunner.write("etc/machine.yaml", "cache: machine.yaml/under\n")
    result = clrunner.run("devices", "--config=etc/machine.yaml", status=1)
    assert "the cache folder that etc/machine.yaml names" in result.stderr
