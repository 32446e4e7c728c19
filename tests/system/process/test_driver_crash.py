"""A driver whose compiler crashes is named as the cause, in whichever process it compiles."""

import pytest

from congruential import job
from harness import Preload


@pytest.mark.parametrize(
    ("settings", "death"),
    [
        ({}, "the process that was building the kernels was killed by SIGSEGV"),
        ({"CRASH_BY_EXIT": 1}, "the process that was building the kernels exited with status 1"),
        ({"CRASH_AT_BUILD": 2}, "the process that was trying the kernels was killed by SIGSEGV"),
        ({"CRASH_IN_WORKER": 1}, "the worker was killed by SIGSEGV"),
    ],
    ids=["source", "exit", "own-kernels", "worker"],
)
@pytest.mark.slow
def test_the_driver_is_named(clrunner, settings, death):
    clrunner.env["XDG_CACHE_HOME"] = clrunner.scratch()
    clrunner.jobs(job(outputs={"x": {"every": 1, "reduce": "max"}}))
    said = clrunner.run("jobs.yaml", status=1, preload=Preload("crash_build", settings)).stderr
    assert f"the OpenCL driver crashed while compiling: {death}" in said
    device = clrunner.run("devices", "--json").json["devices"][0]
    assert f"The driver is {device['platform']} ({device['driver']})" in said
    assert "not the job's memory" in said
    assert "cannot select an instruction" in said
    assert "clrunner check" not in said
    clrunner.run("jobs.yaml")  # the job is not marked as failed
