"""Params that are text: in paths, set, swept, and wherever a point's name goes."""

import csv
import json
import subprocess

import numpy as np
import pytest


def job(**keys):
    return {
        "name": "j",
        "params": {"scan": {"text": "a.npy"}},
        "buffers": {"u": {"file": "data/{scan}"}},
        "outputs": {"u": {}},
        **keys,
    }


def test_a_text_param_is_written_set_and_kept(clrunner):
    for value, name in enumerate(["a.npy", "007", "{n}{scan}=x.npy"]):
        clrunner.write(f"{{n}}/data/{name}", np.array([value]))
    keys = job(buffers={"u": {"file": "{n}/data/{scan}"}}, steps="n")
    keys["params"]["n"] = 1
    clrunner.jobs(keys)
    clrunner.run("jobs.yaml")
    assert clrunner.load("j/u.npy") == 0
    assert 'buffer "u"' in clrunner.run("jobs.yaml", "--set", "scan=007", status=2).stderr
    for value, name in ((1, "007"), (2, "{n}{scan}=x.npy")):
        clrunner.run("jobs.yaml", "--set", f"j.scan={name}", "--set", "steps=2", "--restart")
        clrunner.run("results/j/.clrunner/source/jobs.yaml", "--out", name)
        assert clrunner.load("j/u.npy") == clrunner.load("j/u.npy", name) == value
        (shown,) = clrunner.run("show", "--json", "results/j").json["jobs"]
        assert shown["params"]["scan"] == name


def test_results_follow_their_data_to_another_folder(clrunner):
    clrunner.write("data/a.npy", np.array([3]))
    clrunner.jobs(job())
    clrunner.run("jobs.yaml")
    (clrunner.folder / "data/a.npy").rename(clrunner.folder / "data/b.npy")
    clrunner.run("jobs.yaml", "--set", "scan=b.npy", "--set", "steps=2")
    assert clrunner.load("j/u.npy") == 3


ODD = {
    "../up.npy": "..%2Fup.npy",
    "../../../x/../out.npy": "..%2F..%2F..%2Fx%2F..%2Fout.npy",
    '=1+1,"a b".npy': "%3D1+1%2C%22a%20b%22.npy",
    "$(touch hit);'%2F.npy": "%24%28touch%20hit%29%3B%27%252F.npy",
    "größe.npy": "größe.npy",
    "1e3": "1e3",
    "é" * 70 + "/a.npy": None,
    "è" + "é" * 69 + "/a.npy": None,
}


def test_swept_text_stays_text_and_inside_its_folder(clrunner):
    (clrunner.folder / "a/b/data").mkdir(parents=True)
    for value, name in enumerate(ODD):
        clrunner.write(f"a/b/data/{name}", np.array([value]))
    reader = {"name": "next", "buffers": {"v": {"file": {"job": "j", "output": "u"}}}}
    reader |= {"sweep": {"scan": [{"text": name} for name in ODD]}, "outputs": {"v": {}}}
    clrunner.write("a/b/jobs.yaml", {"jobs": [job(sweep={"scan": list(ODD)}), reader]})
    clrunner.run("a/b/jobs.yaml")

    results = clrunner.folder / "a/b/results"
    assert {path.parents[1].name for path in clrunner.folder.rglob("job.json")} == {"j", "next"}
    points = {
        json.loads(path.read_text())["job"]["params"]["scan"]: path.parent
        for path in results.glob("next/*/job.json")
    }
    for value, (name, spelt) in enumerate(ODD.items()):
        assert np.load(points[name] / "v.npy") == value
        assert points[name].name == f"scan={spelt}" or points[name].name.endswith("é%2Fa.npy")
    with (results / "j/summary.csv").open(encoding="utf-8") as file:
        rows = [(row["scan"], row["state"], row["u"]) for row in csv.DictReader(file)]
    assert rows == [("'" * (n[0] == "=") + n, "done", str(v)) for v, n in enumerate(ODD)]

    name = list(ODD)[3]
    clrunner.run(points[name] / ".clrunner/source/jobs.yaml", "--out", "again")
    assert clrunner.load(f"next/{points[name].name}/v.npy", "again") == 3
    script = clrunner.run("slurm", "a/b/jobs.yaml", "--only=j", f"--set=scan={name}", "--out=far")
    env = clrunner.environment({"SLURM_ARRAY_TASK_ID": 0})
    subprocess.run(["bash", "-c", script.stdout], env=env, cwd=clrunner.folder, check=True)
    assert [np.load(path) for path in clrunner.folder.glob("far/j/*/u.npy")] == [3]
    assert not list(clrunner.folder.rglob("hit"))


@pytest.mark.costly
def test_text_may_choose_the_kernels(clrunner):
    for name, value in (("one", 1), ("two", 2)):
        clrunner.write(f"{name}.cl", f"kernel void put(global int *u) {{ *u = {value}; }}")
    keys = job(source="{scan}.cl", buffers={"u": {"type": "int", "shape": 1}})
    clrunner.jobs(
        keys | {"loop": [{"kernel": "put", "global": 1}], "sweep": {"scan": ["one", "two"]}}
    )
    clrunner.run("jobs.yaml")
    assert [clrunner.load(f"j/scan={name}/u.npy") for name in ("one", "two")] == [1, 2]


def test_text_is_no_number(clrunner):
    clrunner.write("data/a.npy", np.array([3]))
    for keys, words in [
        ({"steps": "scan + 1"}, '"scan" is text'),
        ({"params": {"scan": "a.npy"}}, "it must be text"),
        ({"buffers": {"u": {"file": {"scan": None}}}}, '"{scan}" in quotes'),
        ({"params": {"scan": {"text": ""}}}, "with a pattern"),
        ({"sweep": {"other": ["a.npy"]}}, "{text: "),
        ({"sweep": {"scan": [["a.npy"]]}}, "expected text"),
        ({"params": {"scan": {"txet": "a.npy"}}}, 'did you mean "text"'),
    ]:
        clrunner.jobs(job(**keys))
        assert words in clrunner.run("jobs.yaml", status=2).stderr
