"""`dims`, `spacing`, `origin`, `units`, `time` and `complex`; and view.xmf2, for ParaView."""

import signal
from xml.etree import ElementTree

import numpy as np
import pytest

from harness.disk import Disk, Volatile, lay_out
from harness.trials import check_same

GRID = {"type": "float", "shape": [3, 5]}
LABELS = {"dims": ["y", "x"], "spacing": [0.5, "1 / 4"], "origin": [2, -1]}
RAMP = np.arange(15.0).reshape(3, 5)


def growing(steps=6, outputs=None, labels=(), **keys):
    """After s steps, u is RAMP + 15 * ((s - 1) % 7). No kernel is compiled."""
    return {
        "name": "j",
        "params": {"dt": 0.25},
        "vars": {"t": 1.0},
        "buffers": {"u": GRID | dict(labels)},
        "loop": [{"read": "in.npy", "to": "u", "wrap": True}, {"set": {"t": "t + dt"}}],
        "steps": steps,
        "outputs": outputs or {"u": {"every": 2}},
        **keys,
    }


def after(step):
    return RAMP + 15 * ((step - 1) % 7)


def doubling(**keys):
    job = growing(time="t", **keys)
    job["loop"][1] = {"set": {"t": "2 * t"}}
    return job


@pytest.fixture(autouse=True)
def pieces(clrunner):
    clrunner.write("in.npy", np.arange(7 * 15, dtype=np.float32).reshape(7, 3, 5))


def run(clrunner, job, *options, **keys):
    clrunner.jobs(job)
    clrunner.run("jobs.yaml", *options, **keys)
    return clrunner.run("show", "--json", "results/j").json["jobs"][0]


def instants(clrunner):
    """For each time in the view, the arrays that it points at."""
    folder = clrunner.folder / "results/j"
    found = {}
    for grid in ElementTree.parse(folder / "view.xmf2").find("Domain/Grid"):
        arrays = found[float(grid.find("Time").get("Value"))] = {}
        for attribute in grid.iter("Attribute"):
            item = attribute[0]
            shape = [int(n) for n in item.get("Dimensions").split()]
            flat = np.fromfile(
                folder / item.text, "<f4", np.prod(shape), offset=int(item.get("Seek"))
            )
            arrays[attribute.get("Name")] = flat.reshape(shape)[0]
    return found


def test_labels_follow_slices_and_reductions(clrunner):
    labels = LABELS | {"units": {"u": "K", "x": "µm"}}
    outputs = {
        "u": {"every": 2},
        "back": {"buffer": "u", "slice": "1, 3::-2", "at": [1]},
        "rows": {"buffer": "u", "slice": "1:", "reduce": "max", "axis": 1},
    }
    shown = run(clrunner, growing(outputs=outputs, labels=labels, time="t"))
    y = {"name": "y", "origin": 2, "spacing": 0.5, "units": None}
    x = {"name": "x", "origin": -1, "spacing": 0.25, "units": "µm"}
    assert {name: output["axes"] for name, output in shown["outputs"].items()} == {
        "u": [y, x],
        "back": [x | {"origin": -0.25, "spacing": -0.5}],
        "rows": [y | {"origin": 2.5}],
    }
    u, back = shown["outputs"]["u"], shown["outputs"]["back"]
    assert (u["units"], u["every"], u["from"], u["steps_file"]) == ("K", 2, 2, None)
    assert back["steps_file"] == "back.steps.npy"
    assert shown["time"] == {"name": "t", "start": 1, "per_step": 0.25, "outputs": []}


@pytest.mark.parametrize(
    ("time", "assigned", "line"),
    [
        ("step * dt", "2 * t", (0, 0.25)),
        ("3 - t / 2", "dt + t", (2.5, -0.125)),
        ("t", "1 + (step + 1) * dt", (1, 0.25)),
        ("t", "step * dt", None),
        ("t", "t + step", None),
        ("t", "t + u[0, 1]", None),
    ],
)
def test_only_a_time_that_grows_evenly_is_worked_out(clrunner, time, assigned, line):
    job = growing(time=time)
    job["loop"][1] = {"set": {"t": assigned}}
    shown = run(clrunner, job)["time"]
    assert (shown["start"], shown["per_step"]) == (line or (None, None))
    assert shown["outputs"] == ([] if line else ["u.times"])


def test_an_uneven_time_is_recorded_for_each_output_that_lacks_it(clrunner):
    outputs = {
        "u": {"every": 2},
        "rare": {"buffer": "u", "every": 4},
        "odd": {"buffer": "u", "at": [3], "last": True},
        "early": {"buffer": "u", "at": [1]},
        "t": {"at": [1]},
    }
    shown = run(clrunner, doubling(steps=7, outputs=outputs))
    assert shown["time"]["outputs"] == ["t", "u.times", "rare.times", "odd.times"]
    assert clrunner.load("j/u.times.npy").tolist() == [4, 16, 64]
    view = instants(clrunner)
    assert list(view) == [2.0**step for step in (1, 2, 3, 4, 6, 7)]
    assert sorted(view[2]) == ["early"]
    for name, step in {"u": 6, "rare": 4, "odd": 7, "early": 1}.items():
        assert np.array_equal(view[128][name], after(step))


def test_labels_are_added_to_finished_results(clrunner):
    folder = clrunner.folder / "results/j"
    before = run(clrunner, growing())
    assert list(instants(clrunner)) == [2, 4, 6]
    stamp = (folder / "u.npy").stat().st_mtime_ns
    shown = run(clrunner, growing(labels=LABELS, time="t"))
    assert shown["identity"] == before["identity"]
    assert [axis["name"] for axis in shown["outputs"]["u"]["axes"]] == ["y", "x"]
    assert (folder / "u.npy").stat().st_mtime_ns == stamp
    clrunner.run("jobs.yaml", "--out", "fresh")
    check_same(folder, clrunner.folder / "fresh/j")
    clrunner.run(shown["source"], "--out", "again")
    check_same(folder, clrunner.folder / "again/j")


def test_frames_from_before_an_uneven_time_was_named_keep_their_steps(clrunner):
    job = doubling()
    run(clrunner, {key: value for key, value in job.items() if key != "time"})
    run(clrunner, job | {"steps": 10})
    assert list(instants(clrunner)) == [2, 4, 6, 8, 10]
    steps = clrunner.load("j/u.times.steps.npy")
    assert steps[-1] == 10
    assert np.array_equal(clrunner.load("j/u.times.npy"), 2.0**steps)


def test_an_output_keeps_its_times_when_others_come_and_go(clrunner):
    u, often = {"u": {"every": 2}}, {"often": {"buffer": "u", "every": 1, "reduce": "max"}}
    for steps, outputs in (2, u), (4, often | u), (6, u):
        run(clrunner, doubling(steps=steps, outputs=outputs))
    assert list(instants(clrunner)) == [4, 16, 64]


def test_recorded_times_are_no_part_of_a_summary(clrunner):
    clrunner.jobs(doubling(sweep={"dt": [1]}, outputs={"t": None, "u": {"every": 2}}))
    clrunner.run("jobs.yaml")
    assert (clrunner.folder / "results/j/summary.csv").read_text() == "dt,state,t\n1,done,64.0\n"


def test_a_time_that_cannot_be_had_is_refused_by_its_own_name(clrunner):
    job = doubling(checkpoint="off")
    run(clrunner, {key: value for key, value in job.items() if key != "time"})
    clrunner.jobs(job)
    assert 'To keep them, leave "time" out' in clrunner.run("jobs.yaml", status=2).stderr
    clrunner.jobs(growing(time="2 * t", start={"results": "old"}))
    assert "reads a var in a job with `start`" in clrunner.run("jobs.yaml", status=2).stderr


def test_complex_buffers(clrunner):
    z = (np.arange(6) + 1j * np.arange(6, 12)).reshape(2, 3).astype(np.complex64)
    clrunner.write("z.npy", z)
    outputs = {
        "z": {"every": 1},
        "re": {"buffer": "z", "slice": "..., 0"},
        "one": {"buffer": "z", "slice": "1, 2"},
        "total": {"buffer": "z", "reduce": "sum"},
    }
    first = {"name": "j", "buffers": {"z": {"file": "z.npy", "complex": True}}, "outputs": outputs}
    copy = {"file": {"job": "j", "output": "z", "frame": 0}}
    clrunner.jobs(first, {"name": "k", "buffers": {"w": copy}, "outputs": {"w": None}})
    clrunner.run("jobs.yaml")
    clrunner.run("verify", "jobs.yaml")
    clrunner.run("export", "results/j", "--to", "state")
    expected = {"j/z": z[None], "j/re": z.real, "j/one": z[1, 2], "../state/z": z}
    expected["j/total"] = z.sum(dtype=np.complex128)
    assert "z.npy: 1 frame of float[2, 3, 2] as complex" in clrunner.run("show", "results/j").stdout
    for name, values in (expected | {"k/w": z.view(np.float32).reshape(2, 3, 2)}).items():
        np.testing.assert_array_equal(clrunner.load(f"{name}.npy"), values, strict=True)


@pytest.mark.parametrize(
    ("labels", "keys", "message"),
    [
        ({"dims": ["x"]}, {}, '"dims" has 1 item, and a float[3, 5] has 2 axes'),
        ({"dims": ["x", "x"]}, {}, "each axis needs a short name of its own"),
        ({"dims": ["step", "x"]}, {}, '"step" is the frames\''),
        ({"spacing": [1, 2, 3]}, {}, '"spacing" has 3 items'),
        ({"spacing": 0}, {}, "a spacing cannot be 0"),
        ({"units": {"z": "m"}}, {}, '"z" is neither this buffer nor one of its dims'),
        ({"complex": True}, {}, "float2 or double2, not float"),
        ({}, {"time": "dt"}, "this time never changes"),
        ({}, {"time": "step ** 2"}, "must be a var"),
    ],
)
def test_bad_labels(clrunner, labels, keys, message):
    clrunner.jobs(growing(labels=labels, **keys))
    assert message in clrunner.run("jobs.yaml", status=2).stderr


@pytest.mark.large
def test_a_view_of_many_frames_is_bounded_and_planned(clrunner):
    job = growing(25000, {"u": {"every": 1, "last": True}})
    job["loop"] = job["loop"][1:]
    run(clrunner, job)
    path = clrunner.folder / "results/j/view.xmf2"
    times = [int(time.get("Value")) for time in ElementTree.parse(path).iter("Time")]
    assert times == [*range(1, 25000, 3), 25000]
    (item,) = [item for item in clrunner.plan()[0]["items"] if item["name"] == "view.xmf2"]
    assert 2 * path.stat().st_size <= item["bytes"]


def test_no_job_is_refused_for_its_view(clrunner):
    clrunner.jobs(growing())
    needed = clrunner.plan()[0]["disk_bytes"]
    for _ in range(2):
        run(clrunner, growing(budget={"disk": f"{needed - 1}B"}))
        assert not (clrunner.folder / "results/j/view.xmf2").exists()


def test_verify_covers_the_view_and_a_run_mends_it(clrunner):
    run(clrunner, growing())
    path = clrunner.folder / "results/j/view.xmf2"
    whole = path.read_bytes()
    for damaged in (b"[" + whole[1:], whole.replace(b'"4"', b'"5"'), whole[:-9], b"", None):
        path.unlink() if damaged is None else path.write_bytes(damaged)
        assert "view.xmf2 is " in clrunner.run("verify", "jobs.yaml", status=2).stderr
        clrunner.run("jobs.yaml")
        assert path.read_bytes() == whole
    run(clrunner, growing(outputs={"t": None}), "--restart")
    assert not path.exists()


def test_a_view_of_the_users_own_stays(clrunner):
    path = clrunner.write("results/j/view.xmf2", "<Xdmf/>")
    for options in (), ("--restart",):
        run(clrunner, growing(), *options)
        clrunner.run("verify", "jobs.yaml")
        assert path.read_text() == "<Xdmf/>"


@pytest.mark.costly
def test_the_view_grows_while_the_job_runs(clrunner):
    clrunner.jobs(growing(10**9, {"u": {"at": [2, 5]}}))
    process = clrunner.start("jobs.yaml")
    path = clrunner.folder / "results/j/view.xmf2"
    process.wait_until(lambda: path.exists() and len(instants(clrunner)) == 2)
    assert np.array_equal(instants(clrunner)[5]["u"], after(5))
    process.send(signal.SIGTERM)
    process.finish(75)


@pytest.mark.costly
def test_a_power_cut_around_the_view(clrunner):
    clrunner.jobs(growing())
    disk = Disk(clrunner)
    clrunner.run("jobs.yaml", preload=disk)
    model, has_begun = Volatile(), False
    for index, call in enumerate(disk.calls):
        model.apply(call)
        has_begun |= "view." in call.path
        if has_begun and call.name != "write":
            cut = clrunner.folder / f"cut{index}"
            cut.mkdir()
            lay_out(model.after_cut(lambda: True, lambda: False), cut)
            clrunner.run("verify", cut / "results/j")
            clrunner.run("jobs.yaml", "--out", cut / "results")
            check_same(cut / "results/j", clrunner.folder / "results/j")
    assert has_begun


def read_view(clrunner):
    """VTK's times, and a function from one of them to its meshes."""
    from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
    from vtkmodules.vtkIOXdmf2 import vtkXdmfReader

    reader = vtkXdmfReader()
    reader.SetFileName(str(clrunner.folder / "results/j/view.xmf2"))
    reader.UpdateInformation()

    def meshes(time):
        reader.UpdateTimeStep(time)
        data = reader.GetOutputDataObject(0)
        if data.IsA("vtkImageData"):
            return [data]
        return [data.GetBlock(i) for i in range(data.GetNumberOfBlocks())]

    return reader.GetOutputInformation(0).Get(Pipeline.TIME_STEPS()), meshes


def values(mesh, name):
    from vtkmodules.util.numpy_support import vtk_to_numpy

    return vtk_to_numpy(mesh.GetPointData().GetArray(name))


@pytest.mark.readers
def test_vtk_reads_a_time_series(clrunner):
    name = ' <ü> & "u"'
    run(clrunner, growing(outputs={name: {"buffer": "u", "every": 2}}, labels=LABELS, time="t"))
    times, meshes = read_view(clrunner)
    assert times == (1.5, 2, 2.5)
    for time, step in zip(times, (2, 4, 6), strict=True):
        (mesh,) = meshes(time)
        assert mesh.GetDimensions() == (5, 3, 1)
        assert mesh.GetPoint(7) == (-1 + 2 * 0.25, 2 + 0.5, 0)
        assert np.array_equal(values(mesh, name), after(step).ravel())


@pytest.mark.readers
def test_vtk_reads_each_type_and_several_meshes(clrunner):
    types = ["char", "uchar", "short", "ushort", "int", "uint", "long", "float", "double"]
    block = {"shape": [2, 3, 4], "init": "12 * i0 + 4 * i1 + i2", "spacing": [3, 2, 1]}
    job = growing()
    job["buffers"] |= {f"a_{name}": block | {"type": name} for name in [*types, "half", "ulong"]}
    for lanes in 2, 3, 4:
        init = [f"{lanes} * (5 * i0 + i1) + {k}" for k in range(lanes)]
        job["buffers"][f"v{lanes}"] = {"type": f"float{lanes}", "shape": [3, 5], "init": init}
    job["outputs"] = dict.fromkeys(job["buffers"]) | {"u": {"every": 2}}
    run(clrunner, job)
    times, meshes = read_view(clrunner)
    assert times == (2, 4, 6)
    plane, solid = meshes(4)
    assert np.array_equal(values(plane, "u"), after(4).ravel())
    assert (solid.GetDimensions(), solid.GetSpacing()) == ((4, 3, 2), (1, 2, 3))
    assert solid.GetPointData().GetNumberOfArrays() == len(types)
    for name in types:
        assert np.array_equal(values(solid, f"a_{name}"), np.arange(24)), name
    for lanes in 2, 3, 4:
        assert np.array_equal(values(plane, f"v{lanes}")[:, :lanes].ravel(), np.arange(15 * lanes))
