"""The stages scan, sort and histogram against NumPy, in their shapes for a CPU and for a GPU."""

import json

import numpy as np
import pytest

from harness import discrete_gpu, ptxas
from harness.preloads import Programs, as_gpu

TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "long": "i8",
    "ulong": "u8",
    "half": "f2",
    "float": "f4",
    "double": "f8",
}
NAMES = {np.dtype(code): name for name, code in TYPES.items()}
SHAPES = pytest.mark.parametrize("shape", ["cpu", pytest.param("gpu", marks=pytest.mark.costly)])


class Cases:
    """One job of many stages, and what each must leave in its buffers."""

    def __init__(self, clrunner):
        self.clrunner, self.buffers, self.stages, self.expected = clrunner, {}, [], {}

    def given(self, array, lanes=""):
        name = f"b{len(self.buffers)}"
        self.buffers[name] = {"file": self.clrunner.write(f"{name}.npy", array).name}
        if array.dtype.names:
            fields = {field: NAMES[array.dtype[field]] for field in array.dtype.names}
            self.buffers[name]["type"] = {"fields": fields}
        if lanes:
            self.buffers[name]["type"] = f"{NAMES[array.dtype]}{lanes}"
        return name

    def scan(self, x, dtype=None, exclusive=False, lanes="", in_place=False):
        """Sums of reals must be exact, as those of small whole numbers are."""
        terms = x.reshape(-1, lanes) if lanes else x.ravel()
        with np.errstate(invalid="ignore"):
            sums = np.cumsum(terms, axis=0, dtype=dtype or x.dtype)
        sums = np.concatenate([np.zeros_like(sums[:1]), sums[:-1]]) if exclusive else sums
        sums = (
            np.where(sums != sums, np.nan, sums).astype(sums.dtype) if x.dtype.kind == "f" else sums
        )
        source = self.given(x, lanes)
        to = source if in_place else self.given(np.ones_like(sums), lanes)
        self.add({"scan": source, "to": to, "exclusive": exclusive}, {to: sums})

    def sort(self, keys, *others):
        order = np.argsort(keys, kind="stable")
        moved = {self.given(array): array[order] for array in (keys, *others)}
        first, *rest = moved
        self.add({"sort": first} | ({"with": rest} if rest else {}), moved)

    def histogram(self, x, bins, ends, dtype="i8", lanes=""):
        with np.errstate(invalid="ignore"):
            counts = np.histogram(x, bins, ends)[0]
        most = np.iinfo(dtype).max if np.dtype(dtype).kind != "f" else np.inf
        to = self.given(np.ones(bins, dtype))
        stage = {"histogram": self.given(x, lanes), "to": to, "range": list(ends)}
        self.add(stage, {to: np.minimum(counts, min(most, 2**62)).astype(dtype)})

    def add(self, stage, results):
        self.stages.append(stage)
        self.expected |= {name: (stage, array) for name, array in results.items()}

    def check(self, shape):
        """Every result bit for bit. Where nothing executes, the kernels must build."""
        clrunner, opencl = self.clrunner, self.clrunner.implementation
        outputs = {name: {} for name in self.expected}
        clrunner.jobs(
            {"name": "j", "buffers": self.buffers, "loop": self.stages, "outputs": outputs}
        )
        preload = [discrete_gpu() if opencl.name == "oclgrind" else as_gpu()] * (shape == "gpu")
        if not opencl.executes:
            clrunner.env["XDG_CACHE_HOME"] = clrunner.scratch()
            programs = Programs(clrunner.scratch())
            clrunner.run("plan", "jobs.yaml", preload=[programs, *preload])
            assert programs.having("scan_order")
            if opencl.name == "ptxas" and shape == "gpu":
                assert set(ptxas.assemble(*programs.having("scan_order")[0]).values()) == {0}
            return
        clrunner.run("jobs.yaml", preload=preload)
        for name, (stage, expected) in self.expected.items():
            got, about = clrunner.load(f"j/{name}.npy"), f"{name} {expected.shape} of {stage}"
            assert got.dtype == expected.dtype, about
            assert got.size == expected.size, about
            if got.tobytes() != expected.tobytes():
                np.testing.assert_array_equal(got.ravel(), expected.ravel(), err_msg=about)
                pytest.fail(f"the bits of a zero or a NaN differ in {about}")


@pytest.fixture
def cases(clrunner):
    return Cases(clrunner)


@pytest.fixture
def lengths(opencl):
    """Around a row, a run, a tile and a chunk, and enough for several tasks."""
    return [0, 1, 2, 7, 8, 131, 2053, 16384, 16411] + (
        [100003] if opencl.name != "oclgrind" else []
    )


def any_bits(rng, n, dtype):
    """With many ties, both ends of the type, and among reals both zeros, infinities and NaNs."""
    dtype = np.dtype(dtype)
    x = rng.integers(0, 256, n * dtype.itemsize, dtype=np.uint8).view(dtype)
    if dtype.kind == "f":
        tiny = np.finfo(dtype).smallest_subnormal
        special = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, tiny, -tiny, 1, -1]
    else:
        special = [0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max]
    return np.where(rng.random(n) < 0.3, rng.choice(np.array(special, dtype), n), x)


def around_edges(dtype, bins, ends):
    """Each edge, and its two neighbours in the type."""
    edges = np.linspace(*ends, bins + 1)
    if np.dtype(dtype).kind == "f":
        edges = edges.astype(dtype)
        far = np.array(np.inf, dtype)
        return np.concatenate([edges, np.nextafter(edges, far), np.nextafter(edges, -far)])
    limits = np.iinfo(dtype)
    near = [int(edge) + step for edge in edges for step in (-1, 0, 1)]
    return np.array([x for x in near if limits.min <= x <= limits.max], dtype)


@SHAPES
@pytest.mark.compiles
def test_scans(cases, shape, lengths):
    rng = np.random.default_rng(1)
    for i, n in enumerate(lengths):
        cases.scan(any_bits(rng, n, "i4"), exclusive=i % 2 == 0, in_place=i % 3 == 0)
        cases.scan(rng.integers(-99, 100, n).astype("f4"), exclusive=i % 2 == 1)
    cases.scan(any_bits(rng, 31 * 37, "i4").reshape(31, 37))
    cases.scan(np.array([-0.0, -0.0, 1, np.inf, 2, -np.inf, *range(20)], "f4"))
    cases.scan(np.array([1] * 3000 + [-np.nan] + [1] * 20000, "f4"), exclusive=True)
    cases.check(shape)


@SHAPES
@pytest.mark.compiles
def test_sorts(cases, shape, lengths):
    rng = np.random.default_rng(2)
    for n in lengths:
        cases.sort(any_bits(rng, n, "f4"), np.arange(n, dtype="u4"))
    cases.sort(any_bits(rng, 1009, "f4"))
    n = lengths[-1]
    body = np.dtype([("tag", "u4"), ("mass", "f4"), ("id", "i4")])
    bodies = np.array([(i % 251, i / 2, -i) for i in range(n)], body)
    rows = [rng.integers(0, 100, (n, *row)).astype(t) for row, t in [((3,), "u1"), ((2, 4), "f4")]]
    cases.sort(any_bits(rng, n, "i1"), *rows, np.arange(n, dtype="i4"), np.zeros((n, 0), "f4"))
    cases.sort(any_bits(rng, 307, "i1"), np.arange(307, dtype="f4"))
    cases.sort(any_bits(rng, n, "f4"), bodies)
    cases.check(shape)


@SHAPES
@pytest.mark.compiles
def test_histograms(cases, shape, lengths):
    rng = np.random.default_rng(3)
    for n in lengths:
        cases.histogram(rng.normal(size=n).astype("f4"), 13, (-2.0, 1.7))
    for bins, ends in [(1, (0.1, 0.3)), (10, (0.0, 1.0)), (5003, (-0.7, 1e3)), (7, (1e6, 1e6 + 3))]:
        x = np.concatenate([around_edges("f4", bins, ends), any_bits(rng, 200, "f4")])
        cases.histogram(x, bins, ends)
    cases.histogram(np.array([1.4, 1.5, 2, 2.5, 2.6], "f4"), 4, (2.0, 2.0))
    for bins, ends in [(256, (-128, 128)), (9, (-0.5, 127)), (3, (200, 300)), (5, (-999, -130))]:
        cases.histogram(any_bits(rng, 3 * 997, "i1").reshape(-1, 3), bins, ends, "u1", lanes=3)
    cases.check(shape)


@pytest.mark.slow
@pytest.mark.compiles
@pytest.mark.parametrize("shape", ["cpu", "gpu"])
@pytest.mark.parametrize(
    "name", [pytest.param(t, marks=[pytest.mark.doubles] * (t == "double")) for t in TYPES]
)
def test_every_type(cases, shape, name, lengths):
    rng, dtype, n = np.random.default_rng(4), np.dtype(TYPES[name]), lengths[-1]
    small = rng.integers(0, 2, n) * (-1) ** np.arange(n) if dtype.kind != "u" else np.ones(n)
    cases.scan(small.astype(dtype) if dtype.kind == "f" else any_bits(rng, n, dtype))
    cases.scan(small.astype(dtype), "f4", exclusive=True)
    cases.scan(
        np.c_[small, small[::-1], small * 0].astype(dtype),
        "f4" if dtype.kind == "f" else "i8",
        lanes=3,
    )
    cases.sort(any_bits(rng, n, dtype), np.arange(n))
    wide = {"f": (-1000.3, 3000.1), "i": (-(2.0**63), 2.0**63), "u": (0.0, 2.0**64)}[dtype.kind]
    for bins, ends in [(37, (0.3, 100.0)), (101, wide)]:
        x = np.concatenate([around_edges(dtype, bins, ends), any_bits(rng, 1009, dtype)])
        cases.histogram(x, bins, ends, dtype)
    if dtype.itemsize == 8:
        ends = (2**60 + 1, 2**60 + 100_000)
        cases.histogram(around_edges(dtype, 11, ends), 11, ends, dtype)
    cases.check(shape)


@pytest.mark.slow
@pytest.mark.large
@pytest.mark.parametrize("shape", ["cpu", "gpu"])
def test_more_elements_than_a_float_counts(cases, shape):
    rng, n = np.random.default_rng(5), 2**24 + 43
    x = any_bits(rng, n, "i4")
    cases.scan(x, exclusive=True)
    cases.sort(x, np.arange(n, dtype="u4"))
    cases.histogram(np.ones(n, "f4"), 3, (0.0, 3.0))
    cases.check(shape)


@pytest.mark.pocl
@pytest.mark.large
@pytest.mark.costly
def test_a_scan_of_reals_has_the_same_bytes_on_any_cores_and_in_any_shape(clrunner):
    rng = np.random.default_rng(6)
    n = 8_400_011  # enough for a CPU to write past its cache
    x = (rng.lognormal(0, 3, n) * rng.integers(0, 2, n)).astype("f4")
    like = {"type": "float", "shape": x.size}
    job = {
        "name": "j",
        "buffers": {"x": {"file": clrunner.write("x.npy", x).name}, "sums": like, "before": like},
        "loop": [{"scan": "x", "to": "sums"}, {"scan": "x", "to": "before", "exclusive": True}],
        "outputs": {"sums": {}, "before": {}},
    }
    clrunner.jobs(job)
    found = set()
    for cores, preload in [("1", ()), ("3", ()), ("7", ()), ("2", as_gpu())]:
        clrunner.env["POCL_MAX_PTHREAD_COUNT"] = cores
        clrunner.run("jobs.yaml", "--out", cores, preload=preload)
        sums = np.load(clrunner.folder / cores / "j/sums.npy")
        np.testing.assert_array_equal(
            np.load(clrunner.folder / cores / "j/before.npy"), np.r_[0, sums[:-1]]
        )
        found.add(sums.tobytes())
    assert len(found) == 1
    assert (np.diff(sums) >= 0).all()
    np.testing.assert_allclose(sums, np.cumsum(x, dtype="f8"), rtol=2e-6)


SHUFFLE = {
    "name": "j",
    "code": """
        kernel void stir(global float *key, global const int *first, global const uint *id) {
            size_t i = get_global_id(0);
            key[i] = (id[i] * 7919 + first[i % 16] + (uint)i * 31) % 1009;
        }""",
    "buffers": {
        "key": {"type": "float", "shape": 500},
        "id": {"type": "uint", "shape": 500, "init": "i0"},
        "count": {"type": "long", "shape": 16, "scratch": True},
        "first": {"type": "int", "shape": 16},
    },
    "steps": 40,
    "loop": [
        {"kernel": "stir", "global": 500},
        {"sort": "key", "with": "id"},
        {"histogram": "key", "to": "count", "range": [0, 1000]},
        {"scan": "count", "to": "first", "exclusive": True, "every": 3},
    ],
    "outputs": {"id": {}},
}


def test_a_loop_is_planned_allocates_nothing_and_goes_on_from_a_checkpoint(clrunner):
    clrunner.jobs(SHUFFLE)
    plan = json.loads(clrunner.run("plan", "jobs.yaml", "--json").stdout)
    items = {item["name"]: item["bytes"] for item in plan["jobs"][0]["items"]}
    assert items["sort copy"] == items["sort values"] == 500 * 4
    assert {"scan totals", "sort counts", "histogram edges", "histogram tables"} <= set(items)
    clrunner.run("jobs.yaml", "--set", "steps=17")
    count = clrunner.count()
    clrunner.run("jobs.yaml", preload=count)
    assert count.worker["late_buffers"] == 0
    ids, first, i = np.arange(500), np.zeros(16, int), np.arange(500)
    for step in range(1, 41):
        key = (ids * 7919 + first[i % 16] + i * 31) % 1009
        ids = ids[np.argsort(key, kind="stable")]
        counts = np.histogram(key, 16, (0, 1000))[0]
        first = np.cumsum(counts) - counts if step % 3 == 0 else first
    np.testing.assert_array_equal(clrunner.load("j/id.npy"), ids)
    other = {"histogram": "key", "to": "count", "range": [0, 1001]}
    clrunner.jobs(SHUFFLE | {"loop": [*SHUFFLE["loop"][:2], other, SHUFFLE["loop"][3]]})
    assert "loop stage 3" in clrunner.run("jobs.yaml", status=2).output


@pytest.mark.parametrize(
    ("stage", "said"),
    [
        ({"scan": "x", "to": "few"}, "as many elements and lanes"),
        ({"scan": "x", "to": "n"}, "need a floating-point buffer"),
        ({"sort": "grid"}, "scalars along one axis"),
        ({"sort": "vectors"}, "scalars along one axis"),
        ({"sort": "x", "with": ["n", "few"]}, "a first axis as long as the keys"),
        ({"sort": "x", "with": ["n", "n"]}, 'names "n" twice'),
        ({"sort": "x", "with": "x"}, 'names "x" twice'),
        ({"histogram": "x", "to": "n"}, 'needs "range"'),
        ({"histogram": "x", "to": "x", "range": [0, 1]}, 'names "x" twice'),
        ({"histogram": "x", "to": "none", "range": [0, 1]}, "a scalar for each bin"),
        ({"histogram": "x", "to": "n", "range": [1, 0]}, "write the lower end first"),
        ({"histogram": "x", "to": "n", "range": [0, "inf"]}, "finite"),
        ({"histogram": "x", "to": "n", "range": [-1e308, 1e308]}, "must hold its width"),
    ],
)
def test_a_mistake_is_named(clrunner, stage, said):
    kinds = {"x": ("float", 8), "n": ("int", 8), "few": ("float", 7), "none": ("int", 0)}
    kinds |= {"grid": ("int", [4, 2]), "vectors": ("float2", 8)}
    buffers = {name: {"type": t, "shape": shape} for name, (t, shape) in kinds.items()}
    clrunner.jobs({"name": "j", "buffers": buffers, "loop": [stage]})
    assert said in clrunner.run("plan", "jobs.yaml", status=2).stderr


@pytest.mark.pocl
@pytest.mark.parametrize(
    ("buffers", "stage", "said"),
    [
        ({"a": ("double", 9)}, {"scan": "a", "to": "a"}, "cannot scan doubles"),
        (
            {"a": ("uchar", 2**28 + 1), "b": ("uchar", 2**28 + 1)},
            {"sort": "a", "with": "b"},
            'workspace "sort values" needs',
        ),
    ],
)
def test_what_a_card_cannot_do_is_refused(clrunner, buffers, stage, said):
    buffers = {name: {"type": t, "shape": shape} for name, (t, shape) in buffers.items()}
    clrunner.jobs({"name": "j", "buffers": buffers, "loop": [stage]})
    assert said in clrunner.run("jobs.yaml", preload=discrete_gpu(), status=3).stderr
