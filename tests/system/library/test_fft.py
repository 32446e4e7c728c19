"""The `fft` stage, against NumPy."""

from dataclasses import dataclass

import numpy as np
import pytest

from harness import discrete_gpu
from harness.preloads import Preload


@dataclass
class Case:
    shape: tuple  # of the signal
    axis: tuple | None = None
    real: bool = False
    inverse: bool = False
    scalar: str = "float"
    in_place: bool = False

    @property
    def axes(self):
        return range(len(self.shape)) if self.axis is None else self.axis

    def sides(self):
        """The type and shape of the source, and of the target."""
        spectrum = list(self.shape)
        if self.real:
            spectrum[self.axes[-1]] = self.shape[self.axes[-1]] // 2 + 1
        both = [
            {"type": self.scalar + ("" if self.real else "2"), "shape": list(self.shape)},
            {"type": self.scalar + "2", "shape": spectrum},
        ]
        return both[::-1] if self.inverse else both

    def expected(self, source):
        transforms = [[np.fft.fftn, np.fft.ifftn], [np.fft.rfftn, np.fft.irfftn]]
        lengths = [self.shape[axis] for axis in self.axes]
        return transforms[self.real][self.inverse](source, lengths, self.axes)


def numbers(array, buffer):
    return array[..., 0] + 1j * array[..., 1] if buffer["type"].endswith("2") else array


def check(clrunner, cases, **options):
    """One job does them all. A spectrum is random too, so it is not that of any real signal."""
    job = {"name": "j", "buffers": {}, "loop": [], "steps": 1, "outputs": {}, "checkpoint": "off"}
    sources = []
    for i, case in enumerate(cases):
        source, target = case.sides()
        lanes = [2] * source["type"].endswith("2")
        values = np.random.default_rng(i).normal(size=source["shape"] + lanes)
        sources.append(values.astype({"float": "f4", "double": "f8"}[case.scalar]))
        clrunner.write(f"a{i}.npy", sources[i])
        job["buffers"][f"a{i}"] = source | {"file": f"a{i}.npy"}
        stage = {"fft": f"a{i}", "inverse": case.inverse}
        if not case.in_place:
            job["buffers"][f"b{i}"] = target | {"fill": 7}
            stage["to"] = f"b{i}"
        job["loop"].append(stage | ({} if case.axis is None else {"axis": list(case.axis)}))
    job["outputs"] = {name: {"buffer": name} for name in job["buffers"]}
    clrunner.jobs(job)
    clrunner.run("jobs.yaml", timeout=900, **options)
    for i, (case, values) in enumerate(zip(cases, sources, strict=True)):
        source, target = case.sides()
        expected = case.expected(numbers(values, source))
        found = numbers(clrunner.load(f"j/{'a' if case.in_place else 'b'}{i}.npy"), target)
        assert found.shape == expected.shape, case
        if found.size > 0:
            typical = np.sqrt(np.mean(abs(expected) ** 2))
            assert abs(found - expected).max() < 30 * np.finfo(values.dtype).eps * typical, case
        assert case.in_place or np.array_equal(clrunner.load(f"j/a{i}.npy"), values), case


def both_ways(*shapes, **traits):
    return [Case(shape, inverse=back, **traits) for shape in shapes for back in (False, True)]


def test_complex_and_real_transforms_are_numpys(clrunner):
    # PoCL compiles for each size and direction, so these share few.
    check(
        clrunner,
        [
            *both_ways((4, 8)),
            *both_ways((4, 8), in_place=True),
            *both_ways((4, 14), real=True),
            *both_ways((4, 8), axis=(0,), real=True),
            *both_ways((4, 1, 8)),
            *both_ways((1,), (1, 1)),
            *both_ways((5, 1), axis=(1,), real=True),
            Case((0, 8), axis=(1,)),
        ],
    )


@pytest.mark.costly
@pytest.mark.doubles
def test_primes_doubles_and_long_axes_on_a_gpu(clrunner):
    cases = [
        Case((2, 17), axis=(1,), real=True, inverse=True),
        Case((2, 3, 5), axis=(1,), scalar="double", in_place=True),
        Case((8192,), real=True),
    ]
    check(clrunner, cases, preload=discrete_gpu(card="h100"))


@pytest.mark.slow
@pytest.mark.large
@pytest.mark.parametrize(
    "cases",
    [
        both_ways((2,), (3,), (13,), (17,), (4099,), (19, 23)),
        both_ways((2,), (3,), (17,), (3, 4099), (2, 8192), (30030,), real=True),
        both_ways((6, 10, 15), (2, 3, 2, 5)) + both_ways((9, 10, 11), real=True),
        both_ways((5, 6, 7), axis=(-1, 0), real=True) + both_ways((7, 4), axis=(0,), real=True),
        both_ways((2048, 3), (1031, 5), axis=(0,), in_place=True),
        [Case((3 << 23,), in_place=True)],
        [Case((4100, 4100), real=True, inverse=True)],
        [Case((1048583,), inverse=True)],
        pytest.param(
            both_ways((1 << 18,), (4099,), (31, 64), scalar="double"), marks=pytest.mark.doubles
        ),
    ],
    ids=["primes", "real", "axes", "halved", "columns", "long", "wide", "long prime", "doubles"],
)
def test_many_lengths(clrunner, cases):
    check(clrunner, cases)


def test_a_nan_stays_in_its_own_line(clrunner):
    values = np.ones((4, 14), "f4")
    values[2, 5] = np.nan
    clrunner.write("a.npy", values)
    buffers = {"a": {"type": "float", "file": "a.npy"}, "b": {"type": "float2", "shape": [4, 8]}}
    stage = {"fft": "a", "to": "b", "axis": 1}
    clrunner.jobs({"name": "j", "buffers": buffers, "finish": [stage], "outputs": {"b": {}}})
    clrunner.run("jobs.yaml")
    found = numbers(clrunner.load("j/b.npy"), buffers["b"])
    assert np.allclose(found, np.fft.rfft(values), atol=1e-5, equal_nan=True)


def round_trips(clrunner, n=4, steps=300):
    """Each step rounds anew, so the bytes tell how many there were."""
    field = {"type": "float", "shape": [n, 14 if n == 4 else n]}
    spectrum = {"type": "float2", "shape": [n, field["shape"][1] // 2 + 1], "scratch": True}
    job = {
        "name": "j",
        "buffers": {"u": field | {"random": {"normal": [0, 1]}}, "v": field, "s": spectrum},
        "loop": [
            {"fft": "u", "to": "s"},
            {"fft": "s", "to": "v", "inverse": True},
            {"swap": ["u", "v"]},
        ],
        "steps": steps,
        "outputs": {"u": {"every": steps // 3, "from": 0}},
    }
    clrunner.jobs(job)


def test_a_resumed_run_has_the_same_bytes(clrunner):
    round_trips(clrunner)
    clrunner.run("jobs.yaml")
    (clrunner.folder / "results").rename(clrunner.folder / "whole")
    clrunner.run("jobs.yaml", "--set", "steps=133")
    assert "resuming from step 133" in clrunner.run("jobs.yaml").stderr
    frames = clrunner.load("j/u.npy")
    assert frames.tobytes() == clrunner.load("j/u.npy", "whole").tobytes()
    assert 0 < abs(frames[-1] - frames[0]).max() < 1e-3


@pytest.mark.memory
def test_all_is_planned_and_made_before_the_first_step(clrunner):
    round_trips(clrunner)
    (plan,) = clrunner.plan()
    count = clrunner.count(sample_at=[100, 1100])
    clrunner.run("jobs.yaml", preload=count)
    worker = count.worker
    items = {item["name"]: item["bytes"] for item in plan["items"] if item["where"] == "device"}
    assert items["FFT workspace"] >= 4 * 8 * 8 and items["FFT tables"] > 0
    assert worker["buffer_bytes"] == plan["device_bytes"]
    assert worker["late_buffers"] == 0
    assert (worker["most_events_held"], worker["events_held"]) == (1, 0)
    assert worker["own_allocations@100"] == worker["own_allocations@1100"]


@pytest.mark.costly
@pytest.mark.memory
@pytest.mark.pocl
def test_with_a_cold_cache_the_worker_compiles_nothing_and_keeps_to_the_plan(clrunner):
    cache = clrunner.cold_cache()
    buffers = {"a": {"type": "float2", "shape": [1 << 20, 4], "fill": 1}}
    clrunner.jobs({"name": "j", "buffers": buffers, "loop": [{"fft": "a", "axis": 1}], "steps": 9})
    (plan,) = clrunner.plan()
    compiled = set(cache.rglob("*.so"))
    count = clrunner.count(sample_at=[10])
    clrunner.run("jobs.yaml", preload=count)
    assert len(compiled) == 2 and set(cache.rglob("*.so")) == compiled
    assert 0.75 * plan["total_bytes"] < count.worker["tree_bytes@10"] <= plan["total_bytes"]


def test_a_transform_that_goes_wrong_is_refused_before_any_step(clrunner):
    round_trips(clrunner)
    lazy = Preload("wrong_bytes", {"WRONG_KERNEL": "VkFFT"})
    result = clrunner.run("jobs.yaml", preload=lazy, status=3)
    assert "loop stage 1 (fft u)" in result.stderr
    assert "length 14 gives wrong values for a test signal" in result.stderr
    assert not list(clrunner.folder.rglob("u.npy"))


@pytest.mark.parametrize(
    ("buffer", "words"),
    [
        ({"type": "double2", "shape": 8}, "no double precision"),
        ({"type": "float2", "shape": [4099, 20000]}, "of workspace in one piece"),
    ],
)
@pytest.mark.pocl
@pytest.mark.costly
def test_what_the_device_cannot_do_is_refused(clrunner, buffer, words):
    clrunner.jobs({"name": "j", "buffers": {"a": buffer}, "loop": [{"fft": "a", "axis": 0}]})
    (plan,) = clrunner.plan(preload=discrete_gpu(), status=3)
    assert not plan["admitted"]
    assert words in plan["reason"]


@pytest.mark.parametrize(
    ("stage", "words"),
    [
        ({"fft": "whole"}, '"whole" is int[4, 6]; an FFT takes float or double'),
        ({"fft": "real"}, 'the spectrum of "real" is float2[4, 4], so it needs `to`'),
        ({"fft": "real", "to": "full"}, 'the spectrum of "real" is float2[4, 4]'),
        ({"fft": "real", "to": "cut", "axis": [1, 0]}, 'spectrum of "real" is float2[3, 6]'),
        ({"fft": "full", "to": "wide"}, 'the spectrum of "full" is float2[4, 6]'),
        ({"fft": "full", "to": "real", "inverse": True}, 'spectrum of "real" is float2[4, 4]'),
        ({"fft": "cut", "to": "real"}, "only `inverse: true` goes from complex numbers to real"),
        ({"fft": "real", "to": "cut", "inverse": True}, "starts from complex numbers"),
        ({"fft": "full", "axis": 2}, 'axis 2 does not exist; "full" is float2[4, 6]'),
        ({"fft": "full", "axis": [1, -1]}, "axis -1 is named twice"),
        ({"fft": "none"}, "axis 0 is empty"),
        ({"copy": "full", "to": "full", "inverse": True}, '"inverse" goes only with fft'),
    ],
)
def test_a_mistake_is_named(clrunner, stage, words):
    types = {"whole": "int", "real": "float", "full": "float2", "wide": "double2"}
    buffers = {name: {"type": kind, "shape": [4, 6]} for name, kind in types.items()}
    buffers |= {"cut": {"type": "float2", "shape": [4, 4]}, "none": {"type": "float2", "shape": 0}}
    clrunner.jobs({"name": "j", "buffers": buffers, "loop": [stage]})
    said = clrunner.run("jobs.yaml", status=2).stderr
    assert words in said and "jobs.yaml:" in said
