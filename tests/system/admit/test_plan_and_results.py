"""`plan` says what a run would say against stored results."""

import pytest

CODE = "kernel void add(global uint *u, uint k) { u[get_global_id(0)] += k; }"


def job(name="j", k=1, **keys):
    return {
        "name": name,
        "code": CODE,
        "params": {"k": k},
        "buffers": {"u": {"type": "uint", "shape": 4}},
        "steps": 4,
        "loop": [{"kernel": "add", "global": "u"}],
        "outputs": {"u": {}},
        **keys,
    }


def assert_agrees(clrunner, *options, status=2):
    result = clrunner.run("plan", "--json", "jobs.yaml", *options)
    (planned,) = result.json["jobs"]
    assert planned["admitted"]
    assert planned["results_refused"] in clrunner.run("jobs.yaml", *options, status=status).stderr
    assert planned["results_refused"] in result.stderr
    assert planned["results_refused"] in clrunner.run("plan", "jobs.yaml", *options).stderr


@pytest.mark.parametrize(("change", "is_refused"), [({"k": 2}, True), ({"steps": 8}, False)])
def test_a_changed_job(clrunner, change, is_refused):
    clrunner.jobs(job())
    assert clrunner.plan()[0]["results_refused"] is None
    clrunner.run("jobs.yaml")
    clrunner.jobs(job(**change))
    if is_refused:
        assert_agrees(clrunner)
    else:
        assert clrunner.plan()[0]["results_refused"] is None
        clrunner.run("jobs.yaml")


def test_a_job_that_has_failed(clrunner):
    clrunner.jobs(job(finish=[{"require": "u[0] == 0"}]))
    clrunner.run("jobs.yaml", status=4)
    assert_agrees(clrunner, status=4)


def test_a_reader_whose_input_comes_from_a_changed_job(clrunner):
    reader = job("reader", buffers={"u": {"file": {"job": "j", "output": "u"}}})
    clrunner.jobs(job(), reader)
    clrunner.run("jobs.yaml")
    clrunner.jobs(job(k=2), reader)
    clrunner.run("jobs.yaml", "--only", "j", "--restart")
    assert_agrees(clrunner, "--only", "reader")
