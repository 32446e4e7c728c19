"""Which points a sweep has and what they are called; --set and --only."""

import pytest

GRID = {"alpha": {"from": 0.1, "to": 0.3, "step": 0.1}, "n": [64, 8]}
POINTS = [f"heat/alpha={alpha},n={n}" for alpha in (0.1, 0.2, 0.3) for n in (64, 8)]


def names(clrunner, *options):
    return [job["name"] for job in clrunner.status("jobs.yaml", *options)]


def writes(value, name="heat", **keys):
    buffers = {"u": {"type": "float", "shape": 1, "fill": value}}
    return {"name": name, "buffers": buffers, "outputs": {"u": {}}, **keys}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"from": 0.1, "to": 0.3, "step": 0.1}, "0.1 0.2 0.3"),
        ({"from": 1, "to": 3}, "1 2 3"),
        ({"from": 0, "to": 10, "step": 4}, "0 4 8"),
        ({"from": 1, "to": -1, "step": -0.5}, "1.0 0.5 0.0 -0.5 -1.0"),
        ({"from": "1e-7", "to": "3e-7", "step": "1e-7"}, "1e-07 2e-07 3e-07"),
        ({"from": 2, "to": 2}, "2"),
        ({"from": 2**62, "to": 2**62 + 1}, f"{2**62} {2**62 + 1}"),
        (["2 ** 4", "1e-3", "0.50", "2.0", "1_000"], "16 0.001 0.5 2.0 1000"),
    ],
)
def test_values_count_in_decimal_and_have_one_spelling(clrunner, values, expected):
    clrunner.jobs({"name": "s", "sweep": {"x": values}})
    assert names(clrunner) == [f"s/x={value}" for value in expected.split()]


def test_a_range_keeps_an_end_that_rounding_would_lose(clrunner):
    ranges = [{"from": 0, "to": "2 * pi", "step": f"2 * pi / {n}"} for n in range(1, 21)]
    clrunner.jobs(*({"name": f"s{i}", "sweep": {"x": r}} for i, r in enumerate(ranges)))
    assert len(names(clrunner)) == sum(range(2, 22))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", [*POINTS, "other"]),
        ("--only heat", POINTS),
        ("--only heat/ --set alpha=1/5", POINTS[2:4]),
        ("--set alpha=0.2 --set n=8.0", [POINTS[3], "other"]),
        ("--set alpha=0.2 --set alpha=0.3 --only heat", POINTS[4:]),
        (f"--only other --only {POINTS[1]}", [POINTS[1], "other"]),
        ("--only other --set n=5", ["other"]),
        ("--set heat.n=8 --set n=5", [*POINTS[1::2], "other"]),
        ("--set other.n=8", [*POINTS, "other"]),
    ],
)
def test_only_and_set_choose_points(clrunner, options, expected):
    clrunner.jobs({"name": "heat", "sweep": GRID}, {"name": "other", "params": {"n": 1}})
    assert names(clrunner, *options.split()) == expected


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--only haet", 'did you mean "heat"?'),
        ("--only zzz", "it has heat"),
        ("--set alhpa=1", 'did you mean "alpha"?'),
        ("--set alpha=0.25", "none has that value"),
        ("--set t=1", "give it a param's value"),
        ("--set haet.k=1", 'has no job "haet"; did you mean "heat"?'),
        ("--set heat.alhpa=1", 'job "heat" has no param "alhpa"; did you mean "alpha"?'),
        (f"--set {POINTS[0]}.n=8", "a point's value of it cannot be set"),
        ("--set heat.=1", "JOB.NAME=VALUE"),
        ("--set k", "NAME=VALUE"),
        ("--set k=1,5", "--set k=1,5: "),
        ("--set steps=0.5", "not a whole number"),
    ],
)
def test_a_bad_choice_is_named(clrunner, options, words):
    clrunner.jobs({"name": "heat", "sweep": GRID, "params": {"k": 1}, "vars": {"t": 0}})
    assert words in clrunner.run("jobs.yaml", *options.split(), status=2).stderr


def test_derived_params_follow_the_point_and_set(clrunner):
    params = {"k": 1, "n": 5, "m": "100 * k + 10 * n + a"}
    clrunner.jobs(writes("m", params=params, sweep=[{"n": 2, "a": 3}, {"a": 4}]))
    clrunner.run("jobs.yaml", "--set", "k=3 + 4")
    assert clrunner.load("heat/n=2,a=3/u.npy") == 723
    assert clrunner.load("heat/a=4/u.npy") == 754


def test_steps_can_be_set_and_swept(clrunner):
    clrunner.jobs({"name": "a", "steps": 5}, {"name": "b", "sweep": {"steps": [7, 9]}})
    assert [job["steps"] for job in clrunner.status("jobs.yaml")] == [5, 7, 9]
    assert [job["steps"] for job in clrunner.status("jobs.yaml", "--set", "steps=9")] == [9, 9]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("a.k=5", [5, 1, 1, 1, 1, 1]),
        ("a.k.k=5", [1, 5, 1, 1, 1, 1]),
        ("a.k=5 k=7", [5, 7, 7, 7, 7, 7]),
        ("k.steps=3 k.steps=4", [1, 1, 4, 1, 1, 1]),
        ("k=2.k=6", [1, 1, 1, 6, 1, 1]),
        ("k=(2.e0==2)+2", [3, 3, 3, 3, 3, 3]),
        ("s/x=0.5.steps=9 s.steps=8 steps=2", [2, 2, 2, 2, 9, 8]),
    ],
)
def test_a_setting_may_be_one_jobs(clrunner, settings, expected):
    keys = {"params": {"k": 1}, "steps": "k"}
    sweep = {"name": "s", "sweep": {"x": [0.5, 2]}, **keys}
    clrunner.jobs(*({"name": name, **keys} for name in ("a", "a.k", "k", "k=2")), sweep)
    options = [word for setting in settings.split() for word in ("--set", setting)]
    assert [job["steps"] for job in clrunner.status("jobs.yaml", *options)] == expected


def test_a_param_called_steps_is_the_count_where_none_is_given(clrunner):
    clrunner.jobs({"name": "a", "params": {"steps": 5}})
    assert clrunner.status()[0]["steps"] == 5


def test_the_summary_tells_an_output_from_a_param_of_its_name(clrunner):
    outputs = {name: {"buffer": "u"} for name in ("x", "state", "u")}
    clrunner.jobs(writes("2 * x", params={"x": 0}, sweep={"x": [3]}, outputs=outputs))
    clrunner.run("jobs.yaml")
    table = (clrunner.folder / "results/heat/summary.csv").read_text().splitlines()
    assert table == ["x,state,x (output),state (output),u", "3,done,6.0,6.0,6.0"]


def test_a_sweep_reads_from_the_point_with_its_own_values(clrunner):
    reader = writes(0, "after", sweep={"b": [0], "a": [2, 1]})
    reader["buffers"] = {"u": {"file": {"job": "heat", "output": "u"}}}
    clrunner.jobs(writes("10 * a", sweep={"a": [1, 2]}), reader)
    clrunner.run("jobs.yaml")
    assert [clrunner.load(f"after/b=0,a={a}/u.npy") for a in (1, 2)] == [10, 20]


def test_listed_points_are_matched_in_whatever_order_their_params_stand(clrunner):
    points = [{"a": 1, "b": 2}, {"b": 3, "a": 4}]
    reader = writes(0, "after", sweep=points)
    reader["buffers"] = {"u": {"file": {"job": "heat", "output": "u"}}}
    clrunner.jobs(writes("10 * a + b", sweep=points), reader)
    clrunner.run("jobs.yaml")
    assert [clrunner.load(f"after/{name}/u.npy") for name in ("a=1,b=2", "b=3,a=4")] == [12, 43]
