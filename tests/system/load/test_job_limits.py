"""Past a limit the refusal is quick and names it; below, cost grows in proportion."""

import re
import resource

import pytest

from harness import GIB, KIB, MIB, ROOT

CAPPED = ["prlimit", f"--as={512 * MIB}", "--cpu=10"]


def job(keys):
    return f"jobs:\n  - {{name: j, {keys}}}\n"


def several(count, item):
    return ", ".join(item.replace("#", str(i)).replace("@", str(i + 1)) for i in range(count))


def jobs(count):
    return f"jobs: [{several(count, '{name: j#}')}]"


def chained_jobs(count):
    first = "{name: j0, buffers: {u: {type: int, shape: 1}}, outputs: {u: }}"
    link = "{name: j@, buffers: {u: {file: {job: j#, output: u}}}, outputs: {u: }}"
    return f"jobs: [{first}, {several(count - 1, link)}]"


def points(count):
    return job(f"sweep: {{a: {{from: 1, to: {count}}}}}")


def buffers(count):
    return job(f"buffers: {{{several(count, 'b#: {type: int, shape: 1}')}}}")


def params(count):
    return job(f"params: {{p0: 0, {several(count, 'p@: p# + 1')}}}")


def stages(count):
    return job(f"loop: [{several(count, '{stop: step == #}')}]")


def values(count):
    return job(f"buffers: {{b: {{type: int, values: [{several(count, '#')}]}}}}")


def terms(count):
    return job(f"loop: [{{stop: step{'+1' * count}}}]")


def outputs(count):
    return job(f"vars: {{t: 0}}, outputs: {{{several(count, 'o#: {var: t}')}}}")


def repeats(depth):
    return job("loop: " + "[{repeat: 1, do: " * depth + "[]" + "}]" * depth)


def parentheses(depth):
    return job(f"steps: {'(' * depth}1{')' * depth}")


def digits(count):
    return job(f"params: {{x: 0.{'3' * (count - 2)}}}")


def axes(count):
    return job(f"buffers: {{b: {{type: int, shape: [{several(count, '1')}]}}}}")


def waiting_shapes(count):
    waiting = several(count, "b#: {type: int, shape: size(b@)}")
    return job(f"buffers: {{{waiting}, b{count}: {{type: int, shape: 1}}}}")


def swept_params(count):
    names = [chr(letter + i) for letter in b"aA" for i in range(26)][:count]
    return job(f"sweep: {{{', '.join(f'{name}: [1]' for name in names)}}}")


def nesting(depth):
    return f"x-a: {'[' * (depth - 1)}{']' * (depth - 1)}\n{job('steps: 1')}"


def aliases(levels, item):
    lines = [f"x-0: &a0 {item}"]
    lines += [f"x-{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 10)}]" for i in range(levels)]
    return "\n".join(lines) + "\n"


def links(count):
    reads = several(count, "{read: {job: a, output: u}, to: u}")
    reader = f"{{name: b, sweep: {{a: {{from: 1, to: 1000}}}}, loop: [{reads}]}}"
    return f"jobs: [{{name: a, outputs: {{u: }}}}, {reader}]"


COUNTED = {
    jobs: 10_000,
    buffers: 4096,
    stages: 16_384,
    outputs: 256,
    repeats: 16,
    parentheses: 128,
    digits: 400,
    axes: 8,
    waiting_shapes: 8,
    swept_params: 50,
    nesting: 64,
}

HOSTILE = {
    "bytes": (lambda: "#" * (16 * MIB + 1), "16 MiB"),
    "brackets": (lambda: "[" * (10 * MIB), "64"),
    "aliases": (lambda: aliases(30, "1"), "2,000,000"),
    "aliases of a long text": (lambda: aliases(5, "1" * MIB), "2,000,000"),
    "nested aliases": (lambda: f"x-a: [&a0 1, {several(10**5, '&a@ [*a#]')}]", "64"),
    "signs": (lambda: job(f"steps: {'-' * (500 * KIB)}1"), "128"),
    "powers": (lambda: job(f"steps: 1{'**1' * 10**5}"), "128"),
    "choices": (lambda: job(f"steps: {'1 if 0 else ' * 10**4}1"), "128"),
    "terms": (lambda: terms(MIB // 2), "1 MiB"),
    "aliases of an expression": (
        lambda: f"x-a: &a 1{' ' * (900 * KIB)}+1\n" + job(f"params: {{{several(19, 'p#: *a')}}}"),
        "16 MiB",
    ),
    "aliases of stages": (lambda: aliases(5, "{stop: 0}") + job("loop: *a5"), "16,384"),
    "points": (lambda: points(10**6 + 1), "1,000,000"),
    "points that overflow": (
        lambda: job(f"sweep: {{{several(8, 'a#: {from: 1, to: 65536}')}}}"),
        "1,000,000",
    ),
    "links": (lambda: links(2001), "2,000,000"),
    "a name": (lambda: f"jobs: [{{name: {'a' * 201}}}]", "200 bytes"),
    "a path": (lambda: job(f"source: {'a' * 4096}"), "4095 bytes"),
}


@pytest.mark.parametrize("make", COUNTED)
def test_a_limit_can_be_reached_and_not_passed(clrunner, make):
    clrunner.write("jobs.yaml", make(COUNTED[make]))
    assert clrunner.status()[-1]["state"] == "pending"
    clrunner.write("jobs.yaml", make(COUNTED[make] + 1))
    assert f"limit of {COUNTED[make]:,}" in clrunner.run("jobs.yaml", status=2).stderr


@pytest.mark.memory
@pytest.mark.parametrize("case", HOSTILE)
def test_a_refusal_is_quick_under_a_cap(clrunner, case):
    make, limit = HOSTILE[case]
    clrunner.write("jobs.yaml", make())
    assert f"limit of {limit}" in clrunner.run("jobs.yaml", status=2, wrap=CAPPED).stderr


def test_a_long_sum_is_not_nesting(clrunner):
    clrunner.write("jobs.yaml", job(f"steps: 0{'+1' * 200_000}"))
    assert clrunner.status()[0]["steps"] == 200_000


def cost(clrunner, text):
    """The least processor time of three runs of `status`, in seconds, and its memory in bytes."""
    clrunner.write("jobs.yaml", text)
    seconds = []
    for _ in range(3):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = clrunner.run("status", "jobs.yaml", measure=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(seconds), max((size for _, size, _ in done.samples), default=0)


@pytest.mark.slow
@pytest.mark.memory
@pytest.mark.parametrize(
    ("make", "count"),
    [
        (jobs, 1000),
        (chained_jobs, 1000),
        (points, 10_000),
        (buffers, 400),
        (stages, 1600),
        (params, 10_000),
        (values, 100_000),
        (terms, 50_000),
    ],
)
def test_ten_times_the_size_costs_about_ten_times_as_much(clrunner, make, count):
    small, _ = cost(clrunner, make(count))
    large, size = cost(clrunner, make(10 * count))
    print(f"{count} {make.__name__}: {small:.3f} s; tenfold: {large:.3f} s, {size / MIB:.0f} MiB")
    assert large < 25 * small


def test_the_manual_states_every_limit():
    page = (ROOT / "docs/limits.md").read_text()
    stated = re.findall(r"\| ([\d,]+(?: [KMG]iB)?) \| `(LIMIT_\w+)` \|$", page, re.MULTILINE)
    header = (ROOT / "runner/base/limits.h").read_text()
    defined = re.findall(r"^#define (LIMIT_\w+) ([^/\n]+)", header, re.MULTILINE)
    units = {"KIB": KIB, "MIB": MIB, "GIB": GIB}
    assert {name: eval(value, units) for name, value in defined} == {
        name: eval(value.replace(",", "").replace(" ", "*").upper(), units)
        for value, name in stated
    }
