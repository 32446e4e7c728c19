"""Every form against plain launches: where it runs, the bytes are equal; where it could differ, it
is declined."""

import re

import numpy as np
import pytest

from harness import MIB, discrete_gpu
from harness.preloads import as_gpu
from harness.trials import check_same, churning, kill_trial, stirred, stirring
from random_loops import LAYOUTS, LaidOut, Loop

GPU_FORMS = ["local", "wrapper", "group", "item"]
FORMS = [*GPU_FORMS, "halo"]
FUSING = ["group", "item"]


def remarks(clrunner, *options, **start):
    plans = clrunner.plan("jobs.yaml", *options, **start)
    return {plan["name"]: "\n".join(plan["remarks"]) for plan in plans}


def compare_with_plain(clrunner, job, form, **start):
    """Gives whether the form ran, as both `plan` and the worker's own launches show."""
    clrunner.jobs(job)
    plain, tuned = clrunner.count(), clrunner.count()
    preload = start.get("preload", [])
    clrunner.run("jobs.yaml", "--no-tune", "--out", "plain", preload=[plain, *preload])
    said = remarks(clrunner, "--form", form, **start)[job["name"]]
    clrunner.run("jobs.yaml", "--form", form, preload=[tuned, *preload])
    check_same(clrunner.folder / "results" / job["name"], clrunner.folder / "plain" / job["name"])
    if f"form {form} runs" not in said:
        print(job["name"], said)
        return False
    if form != "halo":  # whose two launches may have only two steps between frames
        assert (tuned.worker["launches"] < plain.worker["launches"]) == (form in FUSING)
    assert (tuned.worker["builds"] > plain.worker["builds"]) == (form != "local")
    return True


def each_form(quick=FORMS):
    """The others run with --slow, and one that a GPU declines only on PoCL's CPU."""
    slow, pocl = [pytest.mark.slow], [pytest.mark.pocl]
    return [
        pytest.param(form, marks=slow * (form not in quick) + pocl * (form not in GPU_FORMS))
        for form in FORMS
    ]


def seeds(quick, slow):
    """The first few by default, and the rest with --slow."""
    return [pytest.param(k, marks=() if k < quick else pytest.mark.slow) for k in range(slow)]


def check_random_loop(clrunner, form, seed, teams=False, **start):
    """A form that a trial declines has changed a byte, so that fails too."""
    loop = Loop(form, seed, small=clrunner.implementation.name == "oclgrind", teams=teams)
    assert compare_with_plain(clrunner, loop.job(), form, **start)


@pytest.mark.parametrize("seed", seeds(1, 100))
@pytest.mark.parametrize("form", each_form())
def test_random_loops(clrunner, form, seed):
    check_random_loop(clrunner, form, seed)


def gpu_for(clrunner):
    """The simulated GPU stands on the system's PoCL, or on Oclgrind to find races."""
    return discrete_gpu() if clrunner.implementation.name in ("pocl", "oclgrind") else as_gpu()


@pytest.mark.parametrize("seed", seeds(1, 10))
@pytest.mark.parametrize("form", GPU_FORMS)
def test_random_loops_in_the_shapes_for_a_gpu(clrunner, form, seed):
    check_random_loop(clrunner, form, 100 + seed, preload=[gpu_for(clrunner)])


@pytest.mark.parametrize("seed", seeds(1, 20))
@pytest.mark.parametrize("shape", ["own", "gpu"])
@pytest.mark.costly
def test_random_loops_with_local_memory_and_barriers(clrunner, shape, seed):
    preload = [gpu_for(clrunner)] if shape == "gpu" else []
    check_random_loop(clrunner, "group", 200 + seed, teams=True, preload=preload)


def each_layout(quick):
    return [
        pytest.param(
            form, layout, k, marks=[pytest.mark.slow] * (k > 0 or layout not in quick[form])
        )
        for form in quick
        for layout in LAYOUTS
        for k in range(10)
    ]


def check_layout(clrunner, form, layout, seed, **start):
    """Gives the log of the trials, of which none may differ."""
    clrunner.env["XDG_CACHE_HOME"] = clrunner.scratch()  # a cached tuning would have no trials
    job = LaidOut(form, layout, seed, small=clrunner.implementation.name == "oclgrind").job()
    clrunner.jobs(job)
    trials = clrunner.run("plan", "jobs.yaml", "--form", form, "--verbose", **start).output
    assert ": declined" not in trials
    assert compare_with_plain(clrunner, job, form, **start)
    assert np.isfinite(clrunner.load("j/b.npy")).all()
    return trials


@pytest.mark.pocl
@pytest.mark.parametrize(
    ("form", "layout", "seed"), each_layout({"item": LAYOUTS, "wrapper": ["structs"]})
)
@pytest.mark.costly
def test_every_layout_is_specialised(clrunner, form, layout, seed):
    trials = check_layout(clrunner, form, layout, seed)
    assert "not specialised" not in trials
    assert bool(re.search("carried [1248]", trials)) == (form == "item")


@pytest.mark.parametrize(
    ("form", "layout", "seed"), each_layout({"item": ["vectors"], "wrapper": []})
)
def test_every_layout_in_the_shapes_for_a_gpu(clrunner, form, layout, seed):
    assert "carried 0" in check_layout(clrunner, form, layout, seed, preload=[gpu_for(clrunner)])


def test_a_stored_literal_is_not_carried_to_the_next_step(clrunner):
    """Were it carried, the product of step 9,001 would be rounded before its sum."""
    code = """kernel void reset(global float *u, global float *sum, int now) {
        int i = get_global_id(0);
        if (now == 9001) sum[i] = u[i] * 0.7f + sum[i];
        u[i] = 0.3f;
    }"""
    field = {"type": "float", "shape": 64, "random": {"uniform": [-1, 1]}}
    keys = {"buffers": {"u": field, "sum": field}, "outputs": {"sum": {}}, "steps": 100_000}
    job = hazard("j", {"kernel": "reset", "args": {"now": "step"}}, code=code, **keys)
    assert compare_with_plain(clrunner, job, "item")


def test_a_test_of_the_step_does_not_make_it_known_as_a_real(clrunner):
    code = """kernel void kick(global float *u, long now, float t) {
        int i = get_global_id(0);
        if (now == 9001) u[i] = t * 0.37f + u[i] * 1e3f;
    }"""
    field = {"type": "float", "shape": 64, "random": {"uniform": [-1, 1]}}
    keys = {"buffers": {"u": field}, "outputs": {"u": {}}, "steps": 20_000}
    job = hazard("j", {"kernel": "kick", "args": {"now": "step", "t": "step"}}, code=code, **keys)
    assert compare_with_plain(clrunner, job, "item")


@pytest.mark.large
@pytest.mark.unsanitized
@pytest.mark.parametrize("form", each_form(quick=["group"]))
def test_kills(clrunner, form, slow):
    job = (churning if form == "item" else stirring)(3000, "97 steps")
    job["loop"][0] = job["loop"][0] | {"halo": 1}
    kill_trial(clrunner, job, 50 if slow else 8, seed=4, options=["--form", form])
    assert f"form {form} runs" in remarks(clrunner, "--form", form)["j"]


@pytest.mark.large
@pytest.mark.costly
def test_frames_that_fill_blocks_and_frames_that_are_cut(clrunner):
    """Regions fill at different steps, and the rare frame is larger than its own."""
    outputs = {"u": {"every": 1}, "v": {"every": 7, "last": True}, "wide": {"every": 9001}}
    job = stirring(60_001, "auto", outputs)
    job["buffers"]["wide"] = {"type": "uint", "shape": MIB, "init": "i0"}
    assert compare_with_plain(clrunner, job, "group")
    assert np.array_equal(clrunner.load("j/u.npy")[:5000], stirred(5000)[0][1:])


HAZARDS = """
#define LANE get_local_id(0)
#define JOIN(a, b) a##b
uint group_number(void) { return get_group_id(0); }
#define I get_global_id(0)
kernel void with_local(global uint *u) { local uint t[256]; t[LANE] = u[I]; u[I] = t[LANE] + 1; }
kernel void with_barrier(global uint *u) { u[I] += 1; barrier(CLK_GLOBAL_MEM_FENCE); }
kernel void with_atomic(global uint *u) { atomic_inc(&u[0]); }
kernel void with_macro(global uint *u) { u[I] += LANE; }
kernel void with_helper(global uint *u) { u[I] += group_number(); }
kernel void with_paste(global uint *u) { u[I] += JOIN(get_local, _size)(0); }
kernel void with_print(global uint *u) { if (u[I] == 999) printf("found"); }
__attribute__((reqd_work_group_size(8, 1, 1))) kernel void with_size(global uint *u) { u[I] += 1; }
kernel void add(global const uint *from, global uint *to, uint k) { to[I] += from[I] + k; }
"""


def hazard(name, *loop, **keys):
    buffer = {"type": "uint", "shape": 64, "init": "i0"}
    launch = {"global": 64, "independent": True}
    return {
        "name": name,
        "code": HAZARDS,
        "buffers": {"u": buffer, "v": buffer},
        "vars": {"t": 0},
        "steps": 7,
        "loop": [launch | stage if "kernel" in stage else stage for stage in loop],
        "outputs": {"u": {}},
    } | keys


def add(k=1, source="v", **keys):
    return {"kernel": "add", "args": [source, "u", k], **keys}


@pytest.mark.costly
def test_kernels_that_no_form_may_touch(clrunner):
    """Each has eight work-groups."""
    words = {
        "with_local": "`(get_local_id|local)`",
        "with_barrier": "`barrier`",
        "with_atomic": "`atomic_inc`",
        "with_macro": "`get_local_id`",
        "with_helper": "`get_group_id`",
        "with_paste": "`##`",
        "with_print": "`printf`",
        "with_size": "`reqd_work_group_size`",
    }
    clrunner.jobs(
        *(hazard(name, {"kernel": name, "local": 8}) for name in words),
        hazard("twice", add(source="u")),
        hazard("relaxed", add(), options="-cl-fast-relaxed-math"),
    )
    words |= {"twice": 'buffer "u" twice', "relaxed": "-cl-fast-relaxed-math"}
    for form in FORMS:
        for name, said in remarks(clrunner, "--form", form).items():
            assert "plain launches run" in said
            assert re.search(f"form {form} declined: .*{words[name]}", said), said
    count = clrunner.count()
    clrunner.run("jobs.yaml", "--form", "group", preload=count)
    assert [worker["launches"] for worker in count.workers] == [7] * len(words)
    assert clrunner.load("with_atomic/u.npy")[0] == 7 * 64
    assert np.array_equal(clrunner.load("twice/u.npy"), (np.arange(64) + 1) * 2**7 - 1)


def test_loops_that_cannot_fuse_get_a_hint(clrunner):
    hints = {
        "pass `step` itself": hazard("formula", add("step * 2")),
        "pass the buffer itself": hazard("element", add("v[3]")),
        "add `every`": hazard("when", add(when="v[0] == 0")),
        "with `every`": hazard("stop", add(), {"stop": "u[0] > 99"}),
        "compute the value from `step`": hazard("set", add("t"), {"set": {"t": "t + 1"}}),
        "raise its `every`": hazard("frames", add(), outputs={"u": {"every": 1}}),
        "add `independent: true`": hazard("unmarked", add(independent=False)),
        "another range": hazard("ranges", add(), add() | {"global": 32}),
    }
    clrunner.jobs(*hints.values())
    said = remarks(clrunner, "--form", "item")
    for hint, job in hints.items():
        assert re.search(f"form item declined: .*{hint}", said[job["name"]]), said[job["name"]]


@pytest.mark.flagged
def test_a_false_independent_is_reported_and_ignored(clrunner):
    """More items than one core takes in lockstep, which would hide the dependence."""
    job = stirring(200, "auto", {"u": {"every": 50}})
    job["params"]["n"] = 320
    job["loop"] = [job["loop"][0] | {"independent": True}, job["loop"][1]]
    clrunner.jobs(job)
    result = clrunner.run("jobs.yaml", "--form", "item")
    assert result.output.count("`independent: true` is false") == 1
    assert np.array_equal(clrunner.load("j/u.npy"), stirred(200, 320)[0][50::50])


def test_a_step_that_outgrows_its_argument_fails_as_it_would_unfused(clrunner):
    code = "kernel void count(global uint *u, uchar now) { u[get_global_id(0)] += now; }"
    loop = [{"kernel": "count", "global": 64, "args": ["u", "step"], "independent": True}]
    clrunner.jobs(hazard("j", code=code, loop=loop, steps=300))
    assert "form item runs" in remarks(clrunner, "--form", "item")["j"]
    assert "at step 256" in clrunner.run("jobs.yaml", "--form", "item", status=2).output


# Were its factors known, each product would be rounded before the sum, and not with it.
LATE = {
    "table": "RATE[kind] * AREA[kind] + x",
    "choice": "(kind ? 0.1f : 0.3f) * 0.7f + x",
    "branch": "c * 0.7f + x",
    "narrow": "m * 0.37f + x",
    "cast": "(real)-n * 0.37f + x",
    "remainder": "(n % 100) * 0.37f + x",
    "difference": "(n - m) * 0.37f + x",
    "helper": "spacing(n) * 0.7f + x",
    "macro": "SPACING * 0.7f + x",
    "size": "(get_global_size(0) + 13) * 0.37f + x",
    "sizes": "(get_global_size(0) - get_global_size(1)) * 0.37f + x",
    "rank": "(get_work_dim() + 5) * 0.37f + x",
    "offset": "(get_global_offset(0) + 7) * 0.37f + x",
    "edge": "(get_global_id(0) + 7) * 0.37f + x",
    "steps": "(now - also_now + 7) * 0.37f + x",
    "one buffer": "(ones[i] - also_ones[i] + 7) * 0.37f + x",
    "stored before": "before[i] * 0.7f + x",
    "product before": "product[i] + x",
    "stored here": "here[i] * 0.7f + x",
    "power": "pow(fabs(x), kind ? 2.0f : 0.5f)",
    "quotient": "x / AREA[kind] + exp(RATE[kind])",
    "beyond": "get_global_size(3) + 2 * get_global_id(n) + 4 * get_global_offset(3)",
}
LATE_CODE = """
typedef REAL real;
constant real RATE[3] = {0.1f, 0.37f, 0.73f}, AREA[3] = {1.3f, 0.91f, 2.7f};
#define SPACING (1.0f / n)
real spacing(int n) { return 1 / (real)n; }
kernel void early(global const REAL *u, global REAL *before, global REAL *product) {
    int i = get_global_id(1) * 16 + get_global_id(0);
    before[i] = 0.3f;
    product[i] = u[i] * 0.7f;
}
kernel void late(global const real *u, global const real *before, global const real *product,
        global real *here, global real *out, global const int *ones, global const int *also_ones,
        int kind, short m, int n, int now, int also_now) {
    int i = get_global_id(1) * 16 + get_global_id(0);
    real x = u[i], c = x;
    if (kind == 1) c = 0.1f;
    if (now != 100000) return;
    here[i] = 0.3f;
    COLUMNS
}"""


@pytest.mark.large
@pytest.mark.parametrize(
    ("form", "real"),
    [
        *((form, "float") for form in GPU_FORMS[1:]),
        pytest.param("halo", "float", marks=[pytest.mark.slow, pytest.mark.pocl]),
        pytest.param("group", "double", marks=[pytest.mark.slow, pytest.mark.doubles]),
    ],
)
@pytest.mark.costly
def test_nothing_changes_in_a_branch_that_no_trial_takes(clrunner, form, real):
    columns = "".join(f"out[{k} * 256 + i] = {value};\n" for k, value in enumerate(LATE.values()))
    field = {"type": real, "shape": 256}
    launch = {"global": [16, 16], "independent": True, "halo": 0}
    late = {"also_ones": "ones", "kind": 1, "m": 77, "n": 1234, "now": "step", "also_now": "step"}
    job = {
        "name": "j",
        "code": LATE_CODE.replace("REAL", real).replace("COLUMNS", columns),
        "buffers": dict.fromkeys(["before", "product", "here"], field)
        | {
            "u": field | {"random": {"uniform": [-1, 1]}},
            "ones": {"type": "int", "shape": 256, "init": 1},
            "out": {"type": real, "shape": [len(LATE), 256]},
        },
        "steps": 130_000,
        "loop": [launch | {"kernel": "early"}, launch | {"kernel": "late", "args": late}],
        "outputs": {"out": {}, "u": {}},
    }
    clrunner.jobs(job)
    clrunner.run("jobs.yaml", "--no-tune", "--out", "plain")
    clrunner.run("jobs.yaml", "--form", form)
    plain, formed = np.load(clrunner.folder / "plain/j/out.npy"), clrunner.load("j/out.npy")
    assert np.allclose(plain[3], 77 * 0.37 + clrunner.load("j/u.npy")), "the branch was taken"
    assert [name for name, a, b in zip(LATE, plain, formed, strict=True) if (a != b).any()] == []
    said = remarks(clrunner, "--form", form)["j"]
    assert f"form {form} runs" in said
    assert re.findall(r"kernel (\w+)\) is not specialised", said) == ["late"]


def test_a_real_that_the_work_group_size_could_make_known_is_declined(clrunner):
    """PoCL's plain launches round these otherwise with `local: 8` than with `local: 1`."""
    code = """
        constant float RATE[2] = {0.1f, 0.37f};
        #define I get_global_id(0)
        kernel void parity(global float *u) { u[I] = RATE[I & 1] * 0.7f + u[I]; }
        kernel void wall(global float *u) { u[I] = (I == 0 ? 0.1f : 0.37f) * 0.7f + u[I]; }"""
    keys = {"code": code, "buffers": {"u": {"type": "float", "shape": 64}}}
    clrunner.jobs(*(hazard(name, {"kernel": name}, **keys) for name in ("parity", "wall")))
    said = remarks(clrunner)
    for form in FORMS:
        assert re.search(f"form {form} declined: .*might reach a real", said["parity"])
    assert re.search("form local declined: .*might reach a real", said["wall"])


def test_a_limit_that_declines_a_form_is_named_with_its_figure(clrunner):
    big = {"type": "uint", "shape": 131_073}
    frames = {f"f{k}": {"buffer": "u", "every": 1} for k in range(9)}
    values = "".join(f", int a{k}" for k in range(50))
    wide = {"kernel": "wide", "args": ["u", *range(50)]}
    limits = {
        "131,073 items.* 131,072": hazard(
            "items", add() | {"global": 131_073}, buffers={"u": big, "v": big}
        ),
        "33 stages.* 32": hazard("stages", *[add()] * 33),
        "808 bytes.* 768": hazard(
            "bytes", wide, wide, code=f"kernel void wide(global uint *u{values}) {{}}"
        ),
        '"f8" is past the 8': hazard("frames", add(), outputs=frames),
        "past 1,073,741,823": hazard(
            "range", add(offset=2**30), code=HAZARDS.replace("[I]", "[0]")
        ),
    }
    clrunner.jobs(*limits.values())
    said = remarks(clrunner, "--form", "group")
    for words, job in limits.items():
        assert re.search(f"form group declined: .*{words}", said[job["name"]]), said[job["name"]]
