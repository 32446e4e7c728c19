"""A sweep's summary.csv, and large sweeps."""

import csv
import random

import pytest

import congruential as lcg


def rows_of(clrunner, results="results"):
    with (clrunner.folder / results / "walk" / "summary.csv").open(newline="") as file:
        return list(csv.reader(file))


def total(steps, **params):
    return str(sum(map(int, lcg.expected(steps, **params))))


def test_the_summary_is_the_same_in_any_order_and_all_at_once(clrunner):
    clrunner.jobs(lcg.job(sweep={"c": [5, 3], "k": [0, 1, 2]}))
    points = [(c, k) for c in (5, 3) for k in (0, 1, 2)]
    wanted = [["c", "k", "state", "total"]]
    wanted += [[str(c), str(k), "done", total(10, c=c, k=k)] for c, k in points]

    first, *others = (f"--only=walk/c={c},k={k}" for c, k in random.Random(1).sample(points, 6))
    clrunner.run("jobs.yaml", first)
    assert sorted(row[2] for row in rows_of(clrunner)[1:]) == ["done"] + ["pending"] * 5
    for run in [clrunner.start("jobs.yaml", "--no-tune", only) for only in others]:
        run.finish()
    assert rows_of(clrunner) == wanted

    clrunner.run("jobs.yaml", "--out=in-order")
    assert rows_of(clrunner, "in-order") == wanted


def test_the_summary_mends_itself_and_follows_the_sweep(clrunner):
    clrunner.jobs(lcg.job(sweep={"c": [1, 2]}))
    clrunner.run("jobs.yaml")
    before = rows_of(clrunner)
    path = clrunner.folder / "results/walk/summary.csv"
    for damaged in (path.read_bytes()[:-3], b"c;state;total\r\n", b""):
        path.write_bytes(damaged)
        clrunner.run("jobs.yaml", "--set=c=1")
        assert rows_of(clrunner) == before

    clrunner.jobs(lcg.job(sweep={"c": [2, 7, 1]}))
    clrunner.run("jobs.yaml", "--set=c=7")
    assert rows_of(clrunner)[1:] == [[str(c), "done", total(10, c=c)] for c in (2, 7, 1)]


def test_the_summary_has_each_outcome_and_quotes_names(clrunner):
    job = lcg.job(
        sweep=[{"c": 2}, {"k": 1}, {"k": 2}],
        buffers={"x": {"type": "uint", "shape": "2**38 if k == 1 else 16", "init": "i0"}},
        loop=[{"kernel": "advance", "global": 16}, {"require": "k != 2"}],
        outputs={'=a,"b"': {"buffer": "x", "reduce": "sum", "every": 4}},
    )
    clrunner.jobs(job)
    clrunner.run("jobs.yaml", status=3)
    assert rows_of(clrunner) == [
        ["c", "k", "state", '\'=a,"b"'],
        ["2", "0", "done", total(8, c=2)],
        ["1", "1", "refused", ""],
        ["1", "2", "failed", ""],
    ]


@pytest.mark.unsanitized
@pytest.mark.parametrize("command", ["plan", "status"])
@pytest.mark.slow
def test_ten_thousand_points_are_all_in_the_json_and_few_lines_in_words(clrunner, command):
    clrunner.jobs(lcg.job(sweep={"c": {"from": 0, "to": 9999, "step": 1}}))
    jobs = clrunner.run(command, "jobs.yaml", "--json").json["jobs"]
    assert [job["name"] for job in jobs] == [f"walk/c={c}" for c in range(10_000)]
    words = clrunner.run(command, "jobs.yaml").stdout
    assert "10,000" in words
    assert len(words.splitlines()) < 40


def test_the_summary_keeps_up_while_a_later_point_runs(clrunner):
    clrunner.jobs(lcg.job(steps=f"{lcg.ENDLESS} if c == 3 else 10", sweep={"c": [1, 2, 3]}))
    run = clrunner.start("jobs.yaml", "--no-tune")
    path = clrunner.folder / "results/walk/summary.csv"
    run.wait_until(lambda: path.exists() and path.read_text().count(",done,") == 2)


@pytest.mark.parametrize(
    "mine",
    [
        "c,steady_state,notes\n1,0.5,mine\n",
        "c,state\n1,Ohio\n",
        "c,state,total,error\n1,done,5,0.25\n",
    ],
)
def test_a_file_that_no_sweep_wrote_is_set_aside(clrunner, mine):
    clrunner.jobs(lcg.job(sweep={"c": [1]}))
    edited = "c,state,total\n1,done,0\n"
    for contents in mine, edited:
        path = clrunner.write("results/walk/summary.csv", contents)
        clrunner.run("jobs.yaml")
        assert rows_of(clrunner)[1:] == [["1", "done", total(10, c=1)]]
    assert [path.with_suffix(f".csv.{turn}").read_text() for turn in "12"] == [mine, edited]


def test_a_summary_of_the_release_is_known_as_ours(clrunner):
    clrunner.jobs(lcg.job(sweep={"c": [1]}))
    path = clrunner.write("results/walk/summary.csv", "k,state,e\n0.5,done,-1e-07\n2,pending,\n")
    clrunner.run("jobs.yaml")
    assert rows_of(clrunner)[1:] == [["1", "done", total(10, c=1)]]
    assert not path.with_suffix(".csv.1").exists()


def test_a_summary_holds_one_experiments_rows(clrunner):
    clrunner.jobs(lcg.job(sweep={"c": [1, 2]}))
    clrunner.run("jobs.yaml")
    first = rows_of(clrunner)
    clrunner.run("jobs.yaml", "--set=k=1", status=2)
    assert rows_of(clrunner) == first

    clrunner.run("jobs.yaml", "--set=k=1", "--only=walk/c=2", "--restart")
    assert rows_of(clrunner)[1:] == [["1", "pending", ""], ["2", "done", total(10, c=2, k=1)]]
    clrunner.run("jobs.yaml", "--only=walk/c=1")
    assert rows_of(clrunner)[1:] == [first[1], ["2", "pending", ""]]
