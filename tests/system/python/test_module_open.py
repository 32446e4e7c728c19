"""clrunner.open. The jobs have no kernels: a `read` stage plays back NumPy's own frames."""

import os
import pickle
import resource
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.readers

FORMATS = ["npy", "raw", "csv", "zarr"]
MOVIE = np.random.default_rng(1).normal(size=(12, 3, 5)).astype(np.float32)
"""Frame k is the buffer after step k + 1."""


def playback(outputs, movie=MOVIE, **keys):
    u = {"type": "float", "shape": [3, 5], "dims": ["y", "x"], "spacing": [0.5, 1 / 3]}
    return {
        "name": "j",
        "buffers": {"u": u | {"origin": [-1, 0], "units": {"u": "K", "x": "m"}}},
        "steps": len(movie),
        "loop": [{"read": movie, "to": "u", "wrap": True}],
        "outputs": outputs,
    } | keys


def counting(**keys):
    return {
        "name": "j",
        "params": {"a": 1, "b": 0},
        "vars": {"n": 0},
        "steps": 4,
        "loop": [{"set": {"n": "n + 10 * a + b"}}],
        "outputs": {"n": {"every": 1}},
    } | keys


def same(got, expected):
    np.testing.assert_array_equal(got.values, expected, strict=isinstance(expected, np.ndarray))


def test_a_job_has_names_coordinates_units_steps_and_times(module):
    outputs = {
        "mean": {"buffer": "u", "every": 1, "reduce": "max"},
        "u": {"every": 4},
        "coarse": {"buffer": "u", "every": 4, "slice": "1, 1::2"},
        "some": {"buffer": "u", "at": [2, 7], "last": True, "slice": ":, 0"},
        "final": {"buffer": "u"},
        "picture": {"buffer": "u", "every": 6, "format": "png"},
    }
    module.run(playback(outputs, params={"dt": 1 / 7}, time="2 + step * dt"))
    data = module.open("results/j")
    os.chdir("/")
    assert {name: each.dims for name, each in data.items()} == {
        "mean": ("mean_step",),
        "u": ("step", "y", "x"),
        "coarse": ("step", "coarse_x"),
        "some": ("some_step", "y"),
        "final": ("y", "x"),
    }
    same(data.u, MOVIE[3::4])
    same(data["mean"], MOVIE.max((1, 2)))
    same(data.coarse, MOVIE[3::4, 1, 1::2])
    same(data.some.sel(some_step=[7, 12]), MOVIE[[6, 11], :, 0])
    same(data.final, MOVIE[-1])
    same(data.step, [4, 8, 12])
    same(data.y, [-1, -0.5, 0])
    np.testing.assert_allclose(data.coarse_x, [1 / 3, 1], rtol=1e-15)
    np.testing.assert_allclose(data.some_time, 2 + np.array([2, 7, 12]) / 7, rtol=1e-15)
    same(data.u.sel(time=3.1, method="nearest"), MOVIE[7])
    assert (data.u.units, data.x.units, data.dt, data.state) == ("K", "m", 1 / 7, "done")
    same(pickle.loads(pickle.dumps(data)).u, MOVIE[3::4])


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_takes_every_kind_of_index(module, format):
    big = np.array([[2**64 - 1, 2**53 + 1]], np.uint64)
    job = playback({"u": {"every": 1}, "last": {"buffer": "u"}, "big": {}})
    job["buffers"]["big"] = {"file": big}
    job["outputs"] = {name: keys | {"format": format} for name, keys in job["outputs"].items()}
    data = module.run(job).open()
    same(data.last, MOVIE[-1])
    same(data.big, big)
    same(data.u[-1], MOVIE[-1])
    same(data.u[::-3, 1, 1:], MOVIE[::-3, 1, 1:])
    same(data.u[[7, 0, 7, 3], :, [4, 0, 1]], MOVIE[[7, 0, 7, 3]][:, :, [4, 0, 1]])
    same(data.u[[0, 0, 1, 5], 2], MOVIE[[0, 0, 1, 5], 2])
    same(data.u[5:5], MOVIE[5:5])
    same(data.u[3, 2, 4], MOVIE[3, 2, 4])


def test_positions_in_xyz(module):
    cuts = {"flat": np.s_[:, :2], "solid": np.s_[:, :3], "weighted": np.s_[:, 1:]}
    slices = {"flat": ":, :2", "solid": ":, :3", "weighted": ":, 1:"}
    keys = {"buffer": "u", "every": 1, "format": "xyz"}
    data = module.run(playback({name: keys | {"slice": slices[name]} for name in cuts})).open()
    for name, cut in cuts.items():
        same(data[name][[9, 2]], np.stack([MOVIE[9][cut], MOVIE[2][cut]]))


@pytest.mark.parametrize("format", ["npy", "raw"])
def test_each_field_of_a_struct_is_a_variable(module, format):
    atoms = np.zeros((4, 2), [("id", "u1"), ("pos", "f4", 3), ("pairs", "f8", (5, 2))])
    for name in atoms.dtype.names:
        atoms[name] = np.arange(atoms[name].size).reshape(atoms[name].shape)
    fields = {"id": "uchar", "pos": "float3", "pairs": "double2[5]"}
    job = {
        "name": "j",
        "buffers": {"atoms": {"type": {"fields": fields}, "shape": 2, "dims": "atom"}},
        "steps": 4,
        "loop": [{"read": atoms, "to": "atoms"}],
        "outputs": {"atoms": {"every": 1, "format": format}},
    }
    data = module.run(job).open()
    assert data.atoms_pos.dims[:2] == data.atoms_id.dims == ("step", "atom")
    for name in fields:
        same(data[f"atoms_{name}"], atoms[name])
    same(
        data.atoms_pairs[[0, 1, 3], 1, [0, 1, 4], 1], atoms["pairs"][[0, 1, 3], 1][:, [0, 1, 4], 1]
    )


def test_columns_probes_averages_and_outputs_with_no_frame(module):
    outputs = {
        "table": {"every": 2, "columns": {"corner": "u[0, 4] * 2", '=a,"b"': "step"}},
        "probes": {"buffer": "u", "every": 2, "points": [[2, 1], [0, 3]]},
        "peak": {"buffer": "u", "every": 6, "over": {"op": "max", "every": 1}},
    }
    never = {each: {"buffer": "u", "when": "step < 0", "format": each} for each in FORMATS}
    data = module.run(playback(outputs | never)).open()
    same(data.table_corner, 2 * MOVIE[1::2, 0, 4].astype(float))
    same(data['table_=a,"b"'], range(2, 13, 2))
    same(data.probes, MOVIE[1::2, [2, 0], [1, 3]])
    same(data.peak, MOVIE.reshape(2, 6, 3, 5).max(1))
    for each in FORMATS:
        same(data[each], MOVIE[:0])


def test_complex_values_recorded_times_and_names_that_clash(module):
    z = np.array([1 + 2j, 3 - 4j, 5j], np.complex64)
    job = {
        "name": "j",
        "vars": {"t": 1.0},
        "time": "t",
        "buffers": {"z": {"file": z, "complex": True, "dims": ["z"]}},
        "steps": 6,
        "loop": [{"set": {"t": "2 * t"}}],
        "outputs": {"z": {"every": 2}, "step": {"var": "t", "every": 3, "format": "csv"}},
    }
    data = module.run(job).open()
    assert set(data) == {"z", "step_output"}
    same(data.z, np.stack([z] * 3))
    same(data.time, [4, 16, 64])
    same(data.step_time, [8, 64])
    assert [path.name for path in Path("results/j").glob("*.times.npy")] == ["z.times.npy"]
    same(module.open("results", outputs="step").step, [3, 6])
    with pytest.raises(module.BadInput, match='no output "y"; it has step, z'):
        module.open("results", outputs=["y"])


def test_removed_outputs_keep_their_steps_labels_and_times(module):
    job = playback({}, vars={"t": 1.0}, time="t")
    job["loop"].append({"set": {"t": "2 * t"}})
    kept = {"max": {"buffer": "u", "every": 3, "reduce": "max"}}
    removed = {"u": {"every": 2}, "c": {"at": [1, 3], "columns": {"a": "u[0, 1]"}}}
    module.run(job | {"steps": 6, "outputs": removed | kept})
    # First on the finished job, and then with an output that takes over from max.times.
    for steps, outputs in (6, kept), (9, kept | {"t": {"every": 3}}), (12, kept):
        data = module.run(job | {"steps": steps, "outputs": outputs}).open()
        assert set(data) - {"t"} == {"max", "u", "c_a"}
        assert (data.u.dims, data.u.units) == (("u_step", "y", "x"), "K")
        same(data.u, MOVIE[1:6:2])
        same(data.u_time, [4, 16, 64])
        same(data.c_a, MOVIE[[0, 2], 0, 1].astype(float))
        same(data.time, 2.0 ** np.arange(3, steps + 1, 3))
    Path("results/j/job.json").unlink()
    with pytest.warns(match="does not give the steps of 'u'"):
        module.open("results/j", outputs="u")
    again = module.run(job | {"steps": 12, "outputs": kept}).open(outputs="max")
    same(again["max"], MOVIE[2::3].max((1, 2)))


def test_a_folder_with_no_results_and_unfinished_frames_with_no_values(module):
    Path("empty").mkdir()
    with pytest.raises(module.BadInput, match="empty holds no job file"):
        module.open("empty")
    nothing = {"buffer": "u", "slice": ":0", "every": 1, "format": "raw"}
    job = playback({"u": {"every": 1}, "nothing": nothing})
    job["loop"].append({"require": "step < 3"})
    with pytest.raises(module.Failed):
        module.run(job)
    same(module.open("results").u, MOVIE[:3])


def test_a_sweeps_params_are_dimensions(module):
    a, b = np.array([1, 2, 10]), np.array([0, 1])
    params = {"a": 1, "b": 0, "dt": "1 / a", "fixed": 7}
    job = counting(params=params, time="step * dt", sweep={"a": [10, 1, 2], "b": b})
    results = module.run({"jobs": [job, counting(name="alone")]})
    data = module.open("results/j")
    assert (data.n.dims, data.dt.dims, data.time.dims) == (
        ("a", "b", "step"),
        ("a",),
        ("a", "step"),
    )
    same(data.a, a)
    same(data.n, (10 * a[:, None, None] + b[:, None]) * np.arange(1, 5))
    same(data.n.mean("b").sel(a=2).time, [0.5, 1, 1.5, 2])
    assert data.fixed == 7
    assert data.identical(results.open("j"))
    assert module.open("results/j/a=2,b=1").n.dims == ("step",)
    assert module.open(job, "j/a=2,b=1").n.dims == ("step",)
    same(module.run(job, set={"a": 2}).open().a, [2])
    flat = module.open("results", "j", grid=False)
    same(flat.n.isel(step=0), (10 * flat.a + flat.b).values)
    with pytest.raises(module.BadInput, match="several jobs: alone, j"):
        module.open("results")


def test_a_text_param_is_a_dimension_of_its_own_words(module, clrunner):
    names = ["b,c=d.npy", "10", f"{'long/' * 20}a.npy", "inf"]
    for value, name in enumerate(names):
        clrunner.write(name, np.full(2, value))
    job = {
        "name": "j",
        "params": {"scan": {"text": "none"}},
        "sweep": {"scan": names, "k": [1, 2]},
        "buffers": {"u": {"file": {"path": "{scan}", "format": "npy"}}},
        "outputs": {"u": None},
    }
    module.run(job, set={"k": 1})
    same(module.open("results/j").u.sel(scan=names, k=1), [[0, 0], [1, 1], [2, 2], [3, 3]])
    data = module.open(job)
    same(data.scan, names)
    same(data.u.sel(scan="10"), [[1, 1], [np.nan, np.nan]])


def test_close_and_huge_values_stay_apart(module):
    values = {"x": [0.1, 0.1 + 1e-16], "seed": [1, 2**64 - 1, 2**64 - 2]}
    data = module.run(counting(sweep=values)).open()
    assert {name: data[name].values.tolist() for name in values} == {
        name: sorted(each) for name, each in values.items()
    }


def test_an_unfinished_sweep_has_nan_for_what_is_missing(module):
    outputs = {"n": {"every": 1}, "end": {"var": "n"}, "u": {"every": 1}, "v": {"buffer": "u"}}
    buffers = {"u": {"type": "int", "shape": "a", "dims": "x", "spacing": 2}}
    job = counting(sweep={"a": [1, 2, 3]}, buffers=buffers, outputs=outputs)
    with pytest.raises(module.BadInput, match="no results yet"):
        module.open(job)
    module.run(job, set={"a": 1})
    job["loop"].append({"require": "step < 2 or a == 1"})
    with pytest.raises(module.Failed):
        module.run(job | {"checkpoint": "1 steps"}, set={"a": 2})
    data = module.open(job)
    same(data.state, ["done", "failed", "pending"])
    same(data.n, [[10, 20, 30, 40], [20, 40, np.nan, np.nan], [np.nan] * 4])
    same(data.end, [40, np.nan, np.nan])
    assert (data.u.dims, data.v.dims) == (("a", "step", "x"), ("a", "x"))
    same(data.v[0], [0, np.nan])


def test_listed_points_of_different_sizes_and_steps(module):
    job = {
        "name": "j",
        "params": {"n": 2, "gap": 2},
        "sweep": [{"n": 3}, {"gap": 3, "n": 2}],
        "buffers": {
            "u": {"type": "int", "shape": "n", "init": "i0 + 1", "dims": "x", "spacing": "6 / n"}
        },
        "steps": 6,
        "outputs": {"u": {"every": "gap"}},
    }
    data = module.run(job).open()
    same(data.step, [2, 3, 4, 6])
    same(data.u.sel(n=3, gap=2).dropna("step"), [[1, 2, 3]] * 3)
    same(data.u.sel(n=2, gap=3, step=3), [1, 2, np.nan])
    same(data.x.sel(n=3), [0, 2, 4])
    assert data.u.sel(n=3, gap=3).isnull().all()
    scattered = [{"a": k, "b": -k} for k in range(40)]
    assert module.run(counting(name="k", sweep=scattered)).open().sizes == {"point": 40, "step": 4}


@pytest.mark.large
def test_a_running_job_opens_with_whole_frames_in_step(module, clrunner):
    clrunner.write("movie.npy", MOVIE)
    formats = [*FORMATS, "xyz"]
    frames = {"buffer": "u", "every": 997, "last": True, "slice": ":, :3"}
    outputs = {each: frames | {"format": each} for each in formats}
    job = playback(outputs | {"final": {"buffer": "u"}}, steps=10**9)
    job["loop"][0]["read"] = "movie.npy"
    process = clrunner.start(clrunner.jobs(job))
    process.wait_until(lambda: clrunner.status()[0]["step"] > 0)
    counts = set()

    def has_grown():
        data = module.open("results/j").isel(step=slice(-3, None))
        assert set(data) == set(formats)
        for each in formats:
            same(data[each], MOVIE[(data.step.values - 1) % len(MOVIE), :, :3])
        counts.update(data.step.values[-1:])
        return len(counts) > 2

    process.wait_until(has_grown, timeout=60)
    process.send(signal.SIGTERM)
    process.finish(75)
    assert module.open("results/j").step[-1] == clrunner.status()[0]["step"] // 997 * 997


def test_a_file_that_was_made_anew_is_not_misread(module):
    data = module.run(playback({"u": {"every": 1}})).open()
    module.run(playback({"u": {"every": 1, "slice": "0"}}), restart=True)
    with pytest.raises(module.TryAgain, match="open it again"):
        data.u.load()


def bytes_read():
    """Through calls, and through mappings."""
    faults = resource.getrusage(resource.RUSAGE_SELF)
    through_calls = int(Path("/proc/self/io").read_text().split()[1])
    return through_calls + (faults.ru_minflt + faults.ru_majflt) * resource.getpagesize()


@pytest.mark.parametrize("frame", [(512, 512), ()])
def test_opening_10_gib_reads_none_of_the_frames(module, frame):
    """A stopped job's file is stretched with a hole, as if the job had gone on."""
    u = {"type": "float", "shape": list(frame) or 1}
    output = {"every": 1} | ({} if frame else {"slice": "0"})
    job = {"name": "j", "buffers": {"u": u}, "time": "step / 4", "outputs": {"u": output}}
    repr(module.run(job).open())
    count = 10 * 2**30 // (4 * int(np.prod(frame)))
    stretched = np.lib.format.open_memmap("results/j/u.npy", "w+", np.float32, (count, *frame))
    stretched[-1] = 7
    del stretched
    before = bytes_read()
    data = module.open(job | {"steps": count})
    assert data.u.nbytes == 10 * 2**30 and repr(data)
    assert bytes_read() - before < 8 * 2**20
    last = data.u.sel(step=count)
    assert (last == 7).all() and last.time == count / 4


def test_a_long_axis_has_coordinates_that_take_no_room(module):
    u = {"type": "uchar", "shape": 5_000_000, "init": "i0 % 251", "dims": "x", "spacing": 0.25}
    job = {"name": "j", "buffers": {"u": u | {"units": {"x": "m"}}}, "outputs": {"u": None}}
    repr(module.run(job).open())
    before = bytes_read()
    data = module.open(job)
    assert bytes_read() - before < 2 * 2**20
    assert (data.u.sel(x=1e6, method="nearest"), data.x.units) == (4_000_000 % 251, "m")


def test_thousands_of_points_need_few_descriptors(module, slow):
    """One point's folder is copied under the others' names, with its own value in each."""
    module.run(counting(sweep={"b": [0]}))
    count = 3000 if slow else 100
    for b in range(1, count):
        folder = shutil.copytree("results/j/b=0", f"results/j/b={b}")
        report = Path(folder, "job.json")
        report.write_text(report.read_text().replace("b=0", f"b={b}"))
        np.save(f"{folder}/n.npy", (10 + b) * np.arange(1, 5))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/proc/self/fd")) + 16, limits[1]))
    try:
        mean = module.open("results/j").n.mean("b")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    same(mean, (10 + (count - 1) / 2) * np.arange(1, 5))
