"""Each mistake in a job file gets exit 2, its line and column, and words that say what to do.

In a case's text, § stands just before the place that the message must point at."""

import pytest

GOOD_JOB = "  - {name: good, buffers: {u: {type: int, shape: 1}}, outputs: {u: {every: 1}}}\n"
NAMES = """
    code: "kernel void k() {}"
    params: {n: 4, alpha: 0.5}
    vars: {t: 0}
    buffers:
      u: {type: float, shape: [n, n]}
      v: {type: float, shape: [n, 5]}
      r: {type: int, shape: 1}
      tmp: {type: float, shape: [n, n], scratch: true}
"""


def job(lines):
    indented = "".join(f"    {line}\n" for line in lines.split("\n"))
    return f"jobs:\n{GOOD_JOB}  - name: bad\n{indented}"


def among_names(line):
    return f"jobs:\n{GOOD_JOB}  - name: bad{NAMES}    {line}\n"


def param(text):
    return job(f"params:\n  n: 4\n  x: {text}")


def buffer(keys):
    return job(f"buffers:\n  b: {{{keys}}}")


def stage(text):
    return among_names(f"loop:\n      - {text}")


def output(text):
    return among_names(f"outputs:\n      {text}")


def reads(name, source):
    return f"  - {{name: {name}, buffers: {{u: {{file: {source}}}}}, outputs: {{u: }}}}\n"


SYNTAX = [
    ("jobs:\n§\t- name: a\n", "indented with a tab"),
    ("jobs:\n  - name: a\n     steps§: 1\n", "check the indentation"),
    ("jobs:\n  - name: \u0645\u200c\u0631§: 1\n", "each key ends with"),
    ("jobs:\n  - name: a\n    params: {n: 1\n    steps§: 1\n", "begins on line 3; a comma or a"),
    (job('source: "C:§\\kernels"'), "backslash"),
    (job("steps: 1\n§steps: 2"), '"steps" is repeated; it is also on line 4'),
    (job("params: {n: §min(1, 2)}"), "needs quotes"),
    (stage("{stop: r[0] §> 1}"), "needs quotes"),
    (output("u:\n        slice: [§:, 0]"), "a slice needs quotes"),
    (job("outputs: {u§:}"), "a colon needs a space after it"),
    (job("outputs: {u§:, v:{every: 1}}"), "a colon needs a space after it"),
    (job("params: {n: 1,§000}"), "a number has no comma"),
    (job("source: §“a.cl”"), "quot"),
    (job("params: §*nope"), "no anchor &nope"),
    (job("params: &p {n: §*p}"), "inside its own anchor"),
    (job("params: {<<: §1}"), "a map to merge"),
    (job("params: §!include a.yaml"), "tags are not supported"),
    (job('source: §"a\\0b"'), "NUL"),
    (job("steps: §\x01"), "control characters"),
    ("jobs: []\n§---\njobs: []\n", "second YAML document"),
    ("§```yaml\njobs: []\n```\n", "Markdown"),
    ("§- name: a\n", "expected a map of keys, found a list"),
]

KEYS = [
    ("§job: []\n", 'unknown key "job"'),
    ("§jbos: []\n", 'did you mean "jobs"?'),
    ("§budget: 1g\n", 'needs "jobs"'),
    ("version: §2\nnovelty: 1\njobs: []\n", "install a newer one"),
    ("budget: §lots\njobs: []\n", "is not a size"),
    ("budget: {§totl: 1g}\njobs: []\n", 'did you mean "total"?'),
    ("results: §~\njobs: []\n", "write the home folder as ~/"),
    ("jobs:\n  §name: a\n", 'each item of a list begins with "- "'),
    ("jobs:\n  - §steps: 1\n", 'needs "name"'),
    ("jobs:\n  - name: a\n§steps: 5\n", "it belongs in a job"),
    (job("params: {§n:4}"), "a colon and a space"),
    (job("source: a.cl\n§code: b"), 'both "source" and "code"'),
    (job("checkpoint: §5000"), "5000 steps"),
    (job("checkpoint: §0 steps"), "at least 1"),
    (job("stall_timeout: §10"), "not a duration"),
    (job("fuse: §maybe"), "auto or off"),
    (stage("{kernel: k, §golbal: 4}"), 'unknown key "golbal"; did you mean "global"?'),
    (stage("§kernel: k"), 'needs "global"'),
    (stage("§when: 1"), "needs one of these keys: kernel, swap"),
    (stage("{kernel: k, global: 1, §swap: [u, v]}"), 'begin each stage with "- "'),
    (stage("{swap: [u, v], §to: u}"), "goes only with copy, reduce"),
    (
        stage("{reduce: u, op: §avg, to: r}"),
        "sum, mean, min, max, absmax, norm2, std, argmin, argmax or dot",
    ),
    (stage("§k"), 'expected a map of keys, found "k"'),
]

NAMING = [
    *[(f"jobs:\n  - name: §{name}\n", "cannot name a job") for name in ["..", "a/b", '"\\e[2J"']],
    (output("§../u: {buffer: u}"), "cannot name an output"),
    (output("§u.steps: {buffer: u}"), "clash"),
    (output("§job.json: {buffer: u, format: png}"), "clash"),
    (f"jobs:\n{GOOD_JOB}  - name: §good\n", 'line 2 is named "good" too'),
    (job("params: {u: 1}\nvars: {§u: 0}"), "already the name of a param"),
    (job("params: {§step: 1}"), "reserved"),
    (job("params: {§my-n: 1}"), "ASCII letters, digits and _"),
    (stage("{repeat: 2, as: §n, do: []}"), "already the name of a param"),
    (job("defines: {T: §double}"), '{text: "double"}'),
    (job('defines: {T: {text: §"1\\n#error"}}'), "one line"),
]

EXPRESSIONS = [
    (param("2 * §nn"), 'unknown name "nn"; did you mean "n"?'),
    (param('"2 * §sqr(n)"'), 'did you mean "sqrt"?'),
    (param("§np.pi"), "no prefix"),
    (param("§steps"), "put them in a param"),
    (param("§x + 1"), "only those above it"),
    (param("§step"), "must be known before it starts"),
    (param("§1 / (n - 4)"), "division by zero (n = 4)"),
    (param("§2 ** 64 - 1"), "overflows a 64-bit integer; integers go from -2**63 to 0xFFFF"),
    (param("§-9223372036854775809"), "overflows"),
    (param("§18446744073709551616"), 'For a double, write it with ".0"'),
    (job("vars: {t: §2 ** 63}"), "does not fit an integer var"),
    (job("steps: §2 ** 63"), "must be below 2**63"),
    (param("§sqrt(-n)"), "domain"),
    (param("§0.5 ^ 2"), "a power is written **"),
    (param("§010"), "leading zero"),
    (param("1§,000"), "a number has no comma"),
    (param("(4§, 4)"), "a list is written in brackets"),
    (param("1 §000"), "Thousands"),
    (param("§0.2f"), 'leave out the "f"'),
    (param("§1.0D+03"), 'exponent is written with "e"'),
    (param("§2n"), 'needs its "*"'),
    (param("n §\u2212 1"), 'plain "-"'),
    (param('§"1\\u200b"'), "a zero-width character; delete it"),
    (param("n > 1 §&& n < 9"), '"and"'),
    (param("(n + 1§"), '")" should follow'),
    (param("§min(n)"), "2 arguments or more"),
    (param("§int(n / 3)"), "floor"),
    (job("steps: §10 / 4"), '"//" divides and rounds down'),
    (job("steps: §-1"), "negative"),
    (stage("stop: §r > 0"), "as in r[0]"),
    (stage("stop: §u[0, 4]"), "axis 1 has length 4"),
    (stage("stop: §u[0]"), "2 indices"),
    (stage("{fill: u, every: §t}"), 'the var "t" changes'),
]

BUFFERS = [
    (buffer("type: §flaot, shape: 1"), 'did you mean "float"?'),
    (buffer("type: §uint8, shape: 1"), "uchar for the number, or uint32x8 for the vector"),
    (job("buffers:\n  §b: {shape: 1}"), 'needs "type"'),
    (buffer("type: double, shape: §[2 ** 31, 2 ** 31]"), "overflows"),
    (buffer("type: char, shape: §[0, 2 ** 40, 2 ** 40]"), "overflows"),
    (buffer("type: int, shape: size(§b)"), "depends on itself"),
    (buffer("type: uchar, shape: 1, fill: §256"), "256 does not fit the type uchar"),
    (buffer("type: int2, shape: 1, fill: §[1, 2, 3]"), "one for each lane"),
    (buffer("type: int, shape: 2 ** 50, values: §[1]"), "has 1 value where"),
    (buffer("type: int, values: [[1], §[2, 3]]"), "has 2 values where"),
    (buffer("type: int, shape: 4, init: §i1"), "no index i1"),
    (buffer("type: int, shape: 1, fill: 1, §init: 2"), "cannot have both"),
    (buffer("type: int, shape: 1, fill: §1, scratch: yes"), "scratch"),
    (buffer("type: int, shape: 1, scratch: §y"), "true or false"),
    (buffer("type: uchar, shape: 1, random: {uniform: §[0, 257]}"), "fit the type uchar"),
    (buffer("type: float, shape: 1, random: {uniform: §[1, 0]}"), "less than high"),
    (buffer("type: int, shape: 1, random: {normal: §[0, 1]}"), "floating-point"),
    (buffer("type: long, shape: 1, fill: §2 ** 63"), "does not fit the type long"),
    (buffer("type: int, shape: 1, random: {uniform: [0, 2], seed: §0.5}"), "a whole number"),
    (buffer("file: §missing.npy"), "missing.npy"),
]

STAGES = [
    (job("loop: [{kernel: §k, global: 1}]"), 'needs "source" or "code"'),
    (stage("{kernel: k, global: u, local: §2}"), "one for each axis"),
    (stage("{kernel: k, global: §n / 3}"), "not a whole number"),
    (stage("{kernel: k, global: 1, args: [§tpm]}"), 'did you mean "tmp"?'),
    (stage("{kernel: k, global: 1, args: [int(§alpha)]}"), '"alpha" is 0.5, which does not fit'),
    (stage("{kernel: k, global: 1, args: [{struct: [§n]}]}"), '"int(n)"'),
    (stage("swap: [u, §v]"), '"u" is float[4, 4] and "v" is float[4, 5]'),
    (stage("swap: [u, §tmp]"), "scratch"),
    (stage("swap: [u, §u]"), "twice"),
    (stage("{copy: u, to: §v}"), "one size"),
    (stage("{copy: §n, to: v}"), '"n" is a param, and a buffer is needed'),
    (stage("{fill: r, value: §0.5}"), "does not fit"),
    (stage("{reduce: u, op: sum, to: §v}"), "one element"),
    (stage("{reduce: u, op: sum, to: §r}"), "floating-point"),
    (stage("{reduce: §u, op: dot, to: r}"), "two buffers"),
    (stage("set: {§n: 1}"), "a var is needed"),
    (stage("set: {t: §0.5}"), "no decimal point"),
    (stage("§break: 1"), '"stop" ends the loop'),
    (among_names("setup: [§{stop: 1}]"), 'under "loop"'),
]

OUTPUTS = [
    (output("§tpm:"), 'did you mean "tmp"?'),
    (output("u: §10"), "{every: 100}"),
    (output("§tmp:"), "scratch"),
    (output("u: {when: §'tmp[0, 0]'}"), "scratch"),
    (output("u: {every: §0}"), "at least 1"),
    (output("u: {§from: 1}"), "only with every"),
    (output("t: {reduce: §sum}"), "one number"),
    (output("u: {slice: '0, §4'}"), "outside axis 1"),
    (output("u: {slice: §'0, 0, 0'}"), "3 parts"),
    (output("u: {slice: '::§0'}"), "not 0"),
    (output("u: {slice: '0:0', reduce: §max}"), "no elements"),
    (output("u: {reduce: sum, axis: §2}"), "no axis 2"),
    (output("r: {format: §png}"), "two axes"),
    (output("u: {range: §[0, 1]}"), "format: png"),
]

AMONG_JOBS = [
    (job("sweep: {n: §4}"), "a list of values"),
    (job("sweep: §{n: []}"), "no points"),
    (job("sweep: §{n: [1, 2, 1]}"), '"bad/n=1" twice'),
    (job("sweep: {n: §{from: 3, to: 1}}"), "sign of its step"),
    (job("sweep: [{n: 1}, {§m: 2}]"), 'job "bad/n=1": this point gives "m" no value'),
    (job("sweep: {n: [1, 0]}\nsteps: §1 // n"), 'job "bad/n=0"'),
    (buffer("file: {job: §godo, output: u}"), 'did you mean "good"?'),
    (buffer("file: {job: good, output: §w}"), 'job "good" has no output "w"'),
    (buffer("file: {job: good, output: u, frame: §1}"), "no frame 1"),
    (
        "jobs:\n"
        + GOOD_JOB.replace("every: 1", "format: csv")
        + reads("a", "{job: good, output: §u}"),
        "is csv, and only npy or raw or png can be read back",
    ),
    ("jobs:\n" + reads("a", "{job: §a, output: u}"), "cycle"),
    ("jobs:\n" + reads("a", "{job: §b, output: u}") + reads("b", "{job: a, output: u}"), "cycle"),
    ("jobs:\n" + reads("a", "{job: §good, output: u}") + GOOD_JOB, 'move "good" up'),
]

GATHERING = [
    (stage("{reduce: u, op: sum, axis: §2, to: v}"), 'no axis 2: in "u" there are 2'),
    (stage("{reduce: u, op: sum, axis: 0, to: §v}"), "this reduction leaves float[4]"),
    (stage("{reduce: u, op: std, to: §r}"), "needs a floating-point buffer"),
    (output("u: {over: {op: §sum}}"), "write mean, std, min or max"),
    (output("u: {over: §{every: 2}}"), 'needs "op": mean, std, min or max'),
    (output('c: {columns: {a: "§r[1]"}}'), 'column "a": 1 is no index of "r"'),
    (output("u: {over: §mean}"), "a map, such as {op: mean, every: 10}"),
    (output("u: {every: 5, over: {op: max, every: §10}}"), "some frames would have no sample"),
    (output("u: {every: 5, over: {op: max, from: §10}}"), "at step 5, would have no sample"),
    (output("t: {over: §{op: max}}"), "for a var, add them up"),
    (output("u: {points: [§3, 1]}"), "each has brackets of its own"),
    (output("u: {points: [[0, 0], [1, §4]]}"), "the index 4 is outside axis 1"),
    (output("u: {points: §[]}"), "needs a point or more"),
    (output("u: {points: [[0, 0]], reduce: §sum}"), "cannot be cut or reduced too"),
    (output("c: {columns: {§step: t}}"), 'begins with a column "step" anyway'),
    (output('c: {columns: {a: §"tmp[0, 0]"}}'), "an output cannot use it"),
    (output("c: {columns: {a: t}, format: §npy}"), "makes a CSV file"),
    (output("c: {columns: {a: t}, over: §{op: max}}"), 'not with "columns"'),
]

CASES = SYNTAX + KEYS + NAMING + EXPRESSIONS + BUFFERS + STAGES + OUTPUTS + GATHERING + AMONG_JOBS


@pytest.mark.parametrize(("text", "words"), CASES, ids=[words for _, words in CASES])
def test_a_mistake_is_named_at_its_place_and_nothing_runs(clrunner, text, words):
    lines = text[: text.index("§")].split("\n")
    clrunner.write("jobs.yaml", text.replace("§", "").encode())
    message = clrunner.run("jobs.yaml", status=2).stderr
    assert f"jobs.yaml:{len(lines)}:{len(lines[-1]) + 1}: " in message
    assert words in message
    assert "\x1b" not in message
    assert not (clrunner.folder / "results").exists()


def test_the_caret_stands_under_the_place_behind_accents(clrunner):
    clrunner.write("jobs.yaml", "jobs:\n  - {name: été, stpes: 1}\n")
    assert clrunner.run("jobs.yaml", status=2).stderr.splitlines()[-2:] == [
        "    2 |   - {name: été, stpes: 1}",
        "      |                 ^",
    ]


def test_a_long_path_leaves_room_for_the_line(clrunner):
    path = "/".join(["d" * 200] * 3) + "/jobs.yaml"
    clrunner.write(path, "jobs:\n  - {name: a, stpes: 1}\n")
    assert "d/jobs.yaml:2:15: " in clrunner.run(path, status=2).stderr


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n"])
def test_an_empty_file_is_named(clrunner, text):
    clrunner.write("jobs.yaml", text)
    assert "jobs.yaml: the file is empty" in clrunner.run("jobs.yaml", status=2).stderr
