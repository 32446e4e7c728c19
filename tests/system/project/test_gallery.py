"""Each example against a value from NumPy, a formula or the literature."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image

from harness import discrete_gpu
from harness.pages import random_recipe
from harness.preloads import CARDS
from harness.runner import ROOT

pytestmark = pytest.mark.large


def run_example(clrunner, name, *options, **settings):
    clrunner.example(name)
    settings = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    return clrunner.run("jobs.yaml", *options, *settings)


def series(clrunner, name):
    """A one-number CSV output, by step."""
    rows = np.loadtxt(clrunner.folder / "results" / name, delimiter=",", skiprows=1, ndmin=2)
    return {int(step): value for step, value in rows}


def summary(clrunner, job, *columns):
    with (clrunner.folder / "results" / job / "summary.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [np.array([float(row[column]) for row in rows]) for column in columns]


EXAMPLES = sorted(path.parent.name for path in ROOT.glob("jobs/*/jobs.yaml"))
NEED_DOUBLES = ("nbody", "poisson")


@pytest.mark.pocl
@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name == "dense" else pytest.mark.slow) for name in EXAMPLES],
)
@pytest.mark.costly
def test_runs_as_shipped_on_every_card(clrunner, name):
    """Against plain launches on the CPU. All compute on PoCL, so the values must be the same."""
    run_example(clrunner, name, "--no-tune", "--out", "plain")
    plain, results = clrunner.folder / "plain", clrunner.folder / "results"
    arrays = [path.relative_to(plain) for path in plain.rglob("*.npy")]
    tables = [path.relative_to(plain) for path in plain.rglob("*.csv") if path.stem != "summary"]
    assert arrays or tables
    for card in [None, *CARDS]:
        preload = [discrete_gpu(card=card)] if card else []
        if card and name in NEED_DOUBLES and not CARDS[card]:
            said = clrunner.run("jobs.yaml", preload=preload, status=3).stderr
            assert "in double precision" in said
            continue
        clrunner.run("jobs.yaml", preload=preload)
        for path in arrays:
            np.testing.assert_array_equal(np.load(results / path), np.load(plain / path), card)
        for path in tables:  # without doubles, a sum has 44 bits
            got, expected = (
                np.loadtxt(f / path, delimiter=",", skiprows=1) for f in (results, plain)
            )
            np.testing.assert_allclose(got, expected, rtol=2.0**-44, err_msg=card)
        shutil.rmtree(results)


@pytest.mark.compiles
@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_is_admitted_as_shipped(clrunner, name):
    clrunner.example(name)
    (device, *_) = clrunner.run("devices", "--json").json["devices"]
    if name in NEED_DOUBLES and not device["has_double"]:
        assert "in double precision" in clrunner.run("plan", "jobs.yaml", status=3).output
    else:
        assert "admitted" in clrunner.run("plan", "jobs.yaml", "--no-tune").stdout


def test_heat_equals_numpy(clrunner):
    run_example(clrunner, "heat", n=100, steps=1000, interval=500)
    nearest = np.arange(100) * 64 // 100
    u = np.load(clrunner.folder / "plate.npy")[np.ix_(nearest, nearest)].astype(float)
    frames = clrunner.load("heat/u.npy")
    assert frames.shape == (3, 100, 100)
    for frame in frames:
        np.testing.assert_allclose(frame, u, atol=1e-3)
        for _ in range(500):
            p = np.pad(u, 1, mode="edge")
            u = u + 0.2 * (p[1:-1, :-2] + p[1:-1, 2:] + p[:-2, 1:-1] + p[2:, 1:-1] - 4 * u)


def test_lorenz_equals_numpy(clrunner):
    def slope(p):
        x, y, z = p
        return np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    run_example(clrunner, "lorenz", n=256, steps=600, interval=200)
    p, dt = np.array([1 + np.arange(256) / 256, np.ones(256), np.ones(256)]), 0.01
    frames = np.stack([clrunner.load(f"lorenz/{name}.npy") for name in "xyz"], axis=1)
    assert len(frames) == 3
    for frame in frames:
        for _ in range(200):
            k1 = slope(p)
            k2 = slope(p + dt / 2 * k1)
            k3 = slope(p + dt / 2 * k2)
            p = p + dt / 6 * (k1 + 2 * k2 + 2 * k3 + slope(p + dt * k3))
        np.testing.assert_allclose(frame, p, atol=1e-3)


@pytest.mark.doubles
def test_nbody_has_the_benchmarks_games_energies(clrunner):
    run_example(clrunner, "nbody", steps=1000)
    energy = series(clrunner, "nbody/energy.csv")
    assert round(energy[0], 9) == -0.169075164
    assert round(energy[1000], 9) == -0.169087605


@pytest.mark.costly
def test_cavity_converges_to_ghia_ghia_and_shin(clrunner):
    run_example(clrunner, "cavity", n=49)
    ((last_step, least),) = series(clrunner, "cavity/least_u.csv").items()
    assert least == pytest.approx(-0.21, abs=0.01)
    line = clrunner.load("cavity/centre_line.npy")
    assert np.array_equal(line, clrunner.load("cavity/velocity.npy")[:, 24, 0])
    assert 1 - (line.argmin() + 0.5) / 49 == pytest.approx(0.4531, abs=0.025)
    residual = series(clrunner, "cavity/residual.csv")
    assert [step for step, value in residual.items() if value < 1e-4] == [last_step]


def test_ising_has_onsager_and_yangs_magnetisation(clrunner):
    run_example(clrunner, "ising", n=64)
    temperature, magnetisation = summary(clrunner, "ising", "T", "magnetisation")
    assert temperature.tolist() == [1.7, 2.0, 2.3, 2.6, 2.9]
    exact = (1 - np.sinh(2 / temperature[:2]) ** -4) ** (1 / 8)
    assert magnetisation[:2] == pytest.approx(exact, abs=0.01)
    assert magnetisation[-1] < 0.1


@pytest.mark.costly
def test_melt_follows_the_log_of_lammps(clrunner, slow):
    """Its other first velocities leave a noise of about 0.5 / sqrt(n)."""
    lattice = 20 if slow else 7
    run_example(clrunner, "melt", lattice=lattice, steps=100, pixels=16)
    energy, temperature = (series(clrunner, f"melt/{x}.csv") for x in ("energy", "temperature"))
    n, side = 4 * lattice**3, lattice * (4 / 0.8442) ** (1 / 3)
    assert (energy[0], temperature[0]) == pytest.approx((-6.7733681, 1.44), abs=1e-5)
    assert (energy[100], temperature[100]) == pytest.approx((-5.7585, 0.7575), abs=2 / np.sqrt(n))
    assert energy[100] + 1.5 * temperature[100] * (n - 1) / n == pytest.approx(-4.6224, abs=0.002)

    atoms = clrunner.load("melt/atoms.npy")[-1]
    assert sorted(atoms["id"]) == list(range(n)) != atoms["id"].tolist()
    some = atoms[:: n // 100]
    away = some["pos"][:, None].astype(float) - atoms["pos"]
    away -= side * np.rint(away / side)
    squared = (away**2).sum(axis=2, keepdims=True)
    inverse = 1 / np.where((squared > 0) & (squared < 2.5**2), squared, np.inf)
    forces = (away * (48 * inverse**7 - 24 * inverse**4)).sum(axis=1)
    np.testing.assert_allclose(some["force"], forces, atol=0.005)


@pytest.mark.costly
def test_orbital_has_hydrogens_exact_radii(clrunner):
    """They follow a gamma distribution, of shape 7 and scale 3/2."""
    walkers = 16384
    run_example(clrunner, "orbital", "--no-tune")
    assert series(clrunner, "orbital/mean_radius.csv") == {1000: pytest.approx(10.5, rel=0.005)}
    x = np.linspace(0, 40, 81) / 1.5
    beyond = np.exp(-x) * sum(x**k / np.prod(np.arange(1, k + 1)) for k in range(7))
    shares = clrunner.load("orbital/shells.npy") / walkers
    np.testing.assert_allclose(shares, -np.diff(beyond), atol=0.001)


@pytest.mark.doubles
@pytest.mark.costly
def test_poisson_is_of_second_order(clrunner):
    run_example(clrunner, "poisson", steps=2)
    sides, reported, iterations = summary(clrunner, "poisson", "n", "error", "iterations")
    errors = []
    for n in sides.astype(int):
        x = np.arange(1, n + 1) / (n + 1)
        g = x * (1 - x) * np.exp(x)
        errors.append(abs(clrunner.load(f"poisson/n={n}/u.npy") - np.outer(g, g)).max())
    assert np.log2(np.divide(errors[:-1], errors[1:])) == pytest.approx([2, 2], abs=0.01)
    assert reported == pytest.approx(errors, rel=1e-6)
    assert all(iterations < 5 * sides)


def sod_density(speed, gamma=1.4):
    """The exact solution at x / t = `speed`, for (1, 0, 1) on the left and (0.125, 0, 0.1)."""
    sound, mu = np.sqrt(gamma), (gamma - 1) / (gamma + 1)
    low, high = 0.1, 1.0
    for _ in range(60):  # the pressure at which the fan and the shock give one velocity
        p = (low + high) / 2
        u = 2 * sound / (gamma - 1) * (1 - p ** ((gamma - 1) / (2 * gamma)))
        behind_shock = (p - 0.1) * np.sqrt((1 - mu) / (0.125 * (p + mu * 0.1)))
        low, high = (p, high) if u > behind_shock else (low, p)
    assert (p, u) == pytest.approx((0.30313, 0.92745), abs=1e-5)
    left, right = p ** (1 / gamma), 0.125 * (p + mu * 0.1) / (0.1 + mu * p)
    fan = np.clip(1 - mu - mu * speed / sound, 0, 1) ** (2 / (gamma - 1))
    shock = u * right / (right - 0.125)
    return np.select([speed < u, speed < shock], [np.maximum(fan, left), right], 0.125)


def test_shock_tube_follows_sods_exact_solution(clrunner):
    run_example(clrunner, "shock", n=2000, t_end=0.2, frames=20)
    times = list(series(clrunner, "shock/t.csv").values())
    assert times == pytest.approx(np.arange(1, 21) / 100, abs=1e-15)
    x = (np.arange(2000) + 0.5) / 2000 - 0.5
    density = clrunner.load("shock/gas.npy")[..., 0]
    for t, frame in zip(times, density, strict=True):
        assert abs(frame - sod_density(x / t)).mean() < 0.003
    assert density[-1, [1200, 1550]] == pytest.approx([0.4263, 0.2656], abs=5e-4)


@pytest.mark.unsanitized
@pytest.mark.costly
def test_life_has_its_known_populations(clrunner, opencl):
    path = clrunner.example("life")
    if opencl.name.startswith("rusticl"):  # it is slow, and no glider gets 288 cells away
        path.write_text(path.read_text().replace("n: 1024", "n: 576"))
    clrunner.run("jobs.yaml")
    diehard = series(clrunner, "diehard/population.csv")
    assert diehard[129] > 0
    assert diehard[130] == 0
    gun = series(clrunner, "gun/population.csv")
    assert [gun[step] for step in range(0, 451, 30)] == list(range(36, 112, 5))
    assert series(clrunner, "r-pentomino/population.csv")[1103] == 116


def test_resonance_has_the_steady_swing(clrunner):
    run_example(clrunner, "resonance", *(f"--only=resonance/omega={w}" for w in (0.18, 0.45)))
    springs = 2 * np.eye(16) - np.eye(16, k=1) - np.eye(16, k=-1)
    for omega in 0.18, 0.45:
        steady = np.linalg.solve(springs + (0.05j * omega - omega**2) * np.eye(16), np.eye(16)[0])
        swing = clrunner.load(f"resonance/omega={omega}/swing.npy")
        np.testing.assert_allclose(swing, np.abs(steady), rtol=0.01)


def test_wave_equals_its_exact_solution(clrunner):
    n, steps = 200, 501
    run_example(clrunner, "wave", "--form", "halo", n=n, steps=steps)
    y, x = np.indices((n, n)) / n
    start = sum(np.exp(-1e4 * ((x - a) ** 2 + (y - b) ** 2)) for a, b in ((0.3, 0.4), (0.6, 0.7)))
    sines = np.sin(np.pi * np.outer(range(n), range(n)) / (n - 1)) * np.sqrt(2 / (n - 1))
    bend = np.sin(np.pi / 2 * np.arange(n) / (n - 1))
    half_turn = np.arcsin(0.7 * np.hypot(bend, bend[:, None]))
    swing = np.cos(half_turn * (2 * steps + 1)) / np.cos(half_turn)
    exact = sines @ (sines @ start @ sines * swing) @ sines
    assert np.abs(exact).max() > 0.02
    np.testing.assert_allclose(clrunner.load("wave/u.npy"), exact, atol=1e-4)


def grey_of(bgr):
    return bgr @ [0.114, 0.587, 0.299] / 255


@pytest.mark.costly
def test_blur_is_the_exact_convolution_of_each_png(clrunner):
    run_example(clrunner, "blur", n=64, pictures=11)
    weights = np.array([1, 8, 28, 56, 70, 56, 28, 8, 1])
    blurred = clrunner.load("blur/blurred.npy")
    assert len(blurred) == 11
    for step, got in enumerate(blurred, 1):
        with Image.open(clrunner.folder / f"results/chart/sharp/{step}.png") as picture:
            sharp = np.asarray(picture).astype(int)
        assert sharp.std() > 80
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(sharp, 4, "edge"), (9, 9))
        exact = windows @ weights @ weights / (256 * 256 * 255)
        # A GPU's filter has weights of 8 bits.
        is_pocl = "pocl" not in clrunner.implementation.skips
        np.testing.assert_allclose(got, exact, atol=1e-5 if is_pocl else 1 / 256)


def test_images_from_an_earlier_job_equal_numpy(clrunner):
    run_example(clrunner, "images", images=24)
    bgr = np.fromfile(clrunner.folder / "results/camera/bgr.raw", np.uint8)
    grey = grey_of(bgr.reshape(3, 8, 256, 256, 3))
    assert not np.array_equal(grey[0], grey[1])
    np.testing.assert_allclose(clrunner.load("grey/grey.npy"), grey[-1], atol=1e-6)
    np.testing.assert_allclose(clrunner.load("grey/thumbnails.npy"), grey[..., ::8, ::8], atol=1e-6)


@pytest.mark.memory
@pytest.mark.costly
def test_images_stream_from_a_file_ten_times_the_budget(clrunner):
    path = clrunner.example("images")
    text = path.read_text()
    text = text[: text.index("  - name: camera")] + text[text.index("  - name: grey") :]
    path.write_text(text.replace("{job: camera, output: bgr}", "photos.bin"))
    noise = np.random.default_rng(1).integers(0, 256, (8, 256, 256, 3), np.uint8)
    photos = clrunner.write("photos.bin", noise.tobytes())
    budget = clrunner.plan("jobs.yaml", "--set", "images=8")[0]["total_bytes"]
    batches = 10 * budget // noise.nbytes + 1
    path.write_text(path.read_text().replace("2GiB", f"{{total: {budget}, build: 1GiB}}"))
    try:
        with photos.open("wb") as file:
            for batch in range(batches):
                file.write(noise ^ np.uint8(batch % 251))
        run = clrunner.run("jobs.yaml", "--set", f"images={8 * batches}", "--no-tune", measure=True)
    finally:
        photos.unlink()
    assert run.peak_bytes <= budget
    masks = (np.arange(batches) % 251).astype(np.uint8).reshape(-1, 1, 1, 1, 1)
    thumbnails = clrunner.load("grey/thumbnails.npy")
    np.testing.assert_allclose(thumbnails, grey_of(noise[:, ::8, ::8] ^ masks), atol=1e-6)
    np.testing.assert_allclose(
        clrunner.load("grey/grey.npy"), grey_of(noise ^ masks[-1]), atol=1e-6
    )


def test_dense_layers_equal_numpy(clrunner):
    run_example(clrunner, "dense", batch=16)
    normal = random_recipe()["normal"]
    x = normal(1, 16 * 96, 0, 1, np.float32).reshape(16, 96).astype(float)
    w_in = normal(2, 96 * 384, 0, 96**-0.5, np.float32).reshape(96, 384)
    w_out = normal(3, 384 * 96, 0, 384**-0.5, np.float32).reshape(384, 96)
    for _ in range(20):
        normed = x / np.sqrt(np.mean(x * x, axis=1, keepdims=True) + 1e-6)
        x = x + np.maximum(normed @ w_in, 0) @ w_out
    np.testing.assert_allclose(clrunner.load("dense/x.npy"), x, atol=1e-3)


def test_dense_layers_need_no_more_memory_for_more_calls(clrunner):
    clrunner.example("dense")
    few, many = (clrunner.plan("jobs.yaml", "--set", f"calls={n}")[0] for n in (2, 20))
    assert few["device_bytes"] == many["device_bytes"]
    assert few["total_bytes"] == many["total_bytes"]


def test_walk_spreads_as_the_square_root_of_its_steps(clrunner, opencl, slow):
    steps = 20_000 if opencl.name.startswith("rusticl") else 2_000_000 if slow else 200_000
    run_example(clrunner, "walk", steps=steps)
    position = clrunner.load("walk/position.npy").astype(np.int64)
    assert position.shape == (steps, 4, 2)
    assert (abs(np.diff(position, axis=0, prepend=0)).sum(axis=2) == 1).all()
    for lag in (2, 10, 100, 1000):
        squares = ((position[lag:] - position[:-lag]) ** 2).sum(axis=2)
        assert squares.mean() == pytest.approx(lag, rel=4 * np.sqrt(lag / squares.size))


@pytest.mark.costly
def test_vortices_drift_and_decay_as_taylor_and_green_found(clrunner):
    run_example(clrunner, "vortices")
    t, y, x = np.meshgrid(np.arange(6), *[np.arange(64) * 2 * np.pi / 64] * 2, indexing="ij")
    exact = 4 * np.cos(2 * (x - 0.5 * t)) * np.cos(2 * y) * np.exp(-0.08 * t)
    np.testing.assert_allclose(clrunner.load("vortices/vorticity.npy"), exact, atol=1e-4)
    assert series(clrunner, "vortices/strength.csv")[320] == pytest.approx(
        128 * np.exp(-0.4), rel=1e-5
    )


@pytest.mark.costly
def test_vortices_with_a_ripple_equal_numpy(clrunner):
    """Without one, they do not carry each other along."""
    run_example(clrunner, "vortices", ripple=0.5, steps=64)
    first, last = clrunner.load("vortices/vorticity.npy")
    ky, kx = np.meshgrid(*[np.fft.fftfreq(64, 1 / 64)] * 2, indexing="ij")
    square, is_kept = kx**2 + ky**2, 3 * np.maximum(abs(kx), abs(ky)) < 64

    def rate(w):
        stream = w / np.maximum(square, 1)
        u, v, w_x, w_y = np.fft.ifft2(
            1j * np.array([ky * stream, -kx * stream, kx * w, ky * w])
        ).real
        return -np.fft.fft2((u + 0.5) * w_x + v * w_y) * is_kept - 0.01 * square * w

    w, dt = np.fft.fft2(first), 1 / 512
    for _ in range(512):
        w = w + dt * rate(w + dt / 2 * rate(w))
    np.testing.assert_allclose(last, np.fft.ifft2(w).real, atol=1e-3)
