"""jobs/run on a machine that has nothing yet, with talkative stand-ins for apt and CMake."""

import os
import shutil

import pytest

from harness import ROOT, Process

pytestmark = pytest.mark.unsanitized

TALK = 'seq -f "$(basename "$0") line %g" 300\n'
STAND_INS = {
    "dpkg-query": "exit 1\n",
    "sudo": 'exec "$@"\n',
    "apt-get": TALK + '[ "$FAILS" != apt-get ]\n',
    "cmake": TALK + '[ "$FAILS" != cmake ] && mkdir -p build && ln -sf /bin/echo build/clrunner\n',
}


@pytest.fixture
def first_run(tmp_path):
    for folder in ("config", "jobs"):
        ignore = shutil.ignore_patterns("results")
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=ignore)
    (tmp_path / "bin").mkdir()
    for name, script in STAND_INS.items():
        (tmp_path / "bin" / name).write_text("#!/bin/sh\n" + script)
        (tmp_path / "bin" / name).chmod(0o755)

    def run(status, fails=""):
        env = os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "FAILS": fails}
        return Process(["jobs/run"], cwd=tmp_path, env=env).finish(status)

    return run


def test_a_few_lines_tell_what_is_going_on(first_run):
    result = first_run(0)
    lines = result.stderr.splitlines()
    assert [line.partition(":")[0] for line in lines] == ["setup", "build", "running"]
    assert "libyaml-dev" in lines[0]
    assert result.stdout == "jobs/heat/jobs.yaml\n"


@pytest.mark.parametrize("tool", ["apt-get", "cmake"])
def test_a_failure_shows_its_own_log_and_runs_nothing(first_run, tool):
    result = first_run(1, fails=tool)
    assert {line.split()[0] for line in result.stderr.splitlines() if " line " in line} == {tool}
    assert f"{tool} line 300\nfailed with status 1" in result.stderr
    assert result.stdout == ""
