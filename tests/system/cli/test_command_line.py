"""Usage, help, `devices`, `init` and `plan`, and the manuals that repeat the tables."""

import json
import os
import re
import shutil
import subprocess
import textwrap

import pytest

import congruential as lcg
from harness.runner import ROOT

COMMANDS = [
    "run",
    "plan",
    "status",
    "verify",
    "show",
    "export",
    "check",
    "devices",
    "selftest",
    "init",
    "slurm",
]
EXAMPLES = sorted(path.parent.name for path in ROOT.glob("jobs/*/jobs.yaml"))


def long_options(text):
    return set(re.findall(r"--[a-z][a-z-]+", text))


@pytest.fixture(scope="module")
def options(module_clrunner):
    """Each command's options, from the program's own table."""
    helps = {name: module_clrunner.run(name, "--help").stdout for name in COMMANDS}
    return {name: set(re.findall(r"^  (--[a-z-]+)", helps[name], re.MULTILINE)) for name in helps}


def test_help_lists_the_commands_within_80_columns(clrunner):
    text = clrunner.run("--help").stdout
    assert re.findall(r"^  ([a-z]+)  ", text, re.MULTILINE) == COMMANDS
    assert clrunner.run("help", "slurm").stdout == clrunner.run("slurm", "-h").stdout
    for page in [text, *(clrunner.run(name, "--help").stdout for name in COMMANDS)]:
        assert max(map(len, page.splitlines())) <= 80, page


def test_version_is_the_projects(clrunner):
    version = re.search(r"project\(clrunner VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert clrunner.run("--version").stdout == f"clrunner {version[1]}\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "no job file is given"),
        ("plan", "Usage: clrunner plan JOBS.yaml"),
        ("pln jobs.yaml", 'did you mean "plan"?'),
        ("jobs.yaml --budgte 1GiB", 'did you mean "--budget"?'),
        ("jobs.yaml --max 1h", 'did you mean "--max-time"?'),
        ("jobs.yaml -json", 'did you mean "--json"?'),
        ("jobs.yaml \N{EM DASH}json", "type two hyphens"),
        ("jobs.yaml --out", "--out needs a value"),
        ("jobs.yaml --out=", "--out needs a value"),
        ("jobs.yaml --out --json", "--out needs a value"),
        ("jobs.yaml --out --budget=1GiB", "--out needs a value"),
        ("jobs.yaml --restart=no", "--restart takes no value"),
        ("jobs.yaml --budget lots", "--budget: "),
        ("jobs.yaml --budget 0", "above 0"),
        ("jobs.yaml --budget biuld=1GiB", 'did you mean "build"?'),
        ("jobs.yaml --max-time soon", "--max-time: "),
        ("jobs.yaml --parallel 0", "whole number"),
        ("jobs.yaml --parallel 257", "from 1 to 256"),
        ("jobs.yaml --parallel -1", "whole number"),
        ("jobs.yaml --parallel 99999999999999999999", "whole number"),
        ("jobs.yaml --form fast", "forms: local wrapper group item halo ahead"),
        ("jobs.yaml n=3", "did you mean --set n=3?"),
        ("jobs.yaml status", "the command goes before the file"),
        ("devices jobs.yaml", "one argument too many"),
        ("plan jobs.yaml --restart", "`plan` does not take --restart, which is for `run`"),
        ("export jobs.yaml", "--to DIR"),
        ("export jobs.yaml --to x --step -1", "whole number"),
        ("export jobs.yaml --to x --step 1.5", "whole number"),
        ("export jobs.yaml --to x --step 1,5", "whole number"),
        ("export jobs.yaml --to x --step 99999999999999999999", "whole number"),
        ("export jobs.yaml --to x --step 0 --failed", "contradict"),
        ("jobs.yaml -q -v", "contradict"),
        ("jobs.yaml --watch --restart", "never deletes results"),
        ("missing.yaml", "missing.yaml"),
        ("jobs.yaml --config missing.yaml", "missing.yaml"),
    ],
)
def test_bad_usage_is_named(clrunner, words, message):
    clrunner.jobs(lcg.job())
    result = clrunner.run(*words.split(), status=2)
    assert message in result.stderr
    assert result.stdout == ""
    assert not (clrunner.folder / "results").exists()


def test_options_stand_anywhere_and_override_the_file(clrunner):
    clrunner.write("-odd/jobs.yaml", {"jobs": [lcg.job("a"), lcg.job("b")], "budget": "1KiB"})
    words = ["--set", "c=7", "run", "--set=steps=3", "--out=out", "--only", "b", "--budget=2GiB"]
    result = clrunner.run(*words, "--json", "--", "-odd")
    assert [(j["name"], j["state"], j["step"]) for j in result.json["jobs"]] == [("b", "done", 3)]
    assert (clrunner.load("b/x.npy", "out") == lcg.expected(3, c=7)).all()
    assert not (clrunner.folder / "out" / "a").exists()


def test_a_result_that_cannot_be_written_is_a_failure(clrunner):
    with open("/dev/full", "w") as full:
        assert "No space left" in clrunner.run("--help", stdout=full, status=1).stderr


def test_devices_agree_in_words_and_json(clrunner):
    devices = clrunner.run("devices", "--json").json["devices"]
    words = clrunner.run("devices").stdout
    assert [device["index"] for device in devices] == list(range(len(devices))) != []
    for device in devices:
        assert f"{device['index']}  {device['kind']}  {device['name']}\n" in words
        assert 0 < device["largest_buffer_bytes"] <= device["memory_bytes"]


# init


def files_of(folder):
    paths = [path for path in folder.rglob("*") if path.is_file()]
    named = {path.relative_to(folder): path for path in paths}
    return {
        n: p.read_bytes() for n, p in named.items() if not {"results", "__pycache__"} & {*n.parts}
    }


def test_init_copies_each_example(clrunner):
    for name in EXAMPLES:
        assert f"clrunner 'my {name}/jobs.yaml'" in clrunner.run("init", name, f"my {name}").stdout
        assert files_of(clrunner.folder / f"my {name}") == files_of(ROOT / "jobs" / name)
    assert ", ".join(EXAMPLES) in clrunner.run("init").stdout
    assert (clrunner.folder / "heat" / "jobs.yaml").exists()


def test_init_overwrites_nothing_and_follows_no_link(clrunner):
    mine = clrunner.write("heat/jobs.yaml", "mine")
    assert "heat/jobs.yaml is there already" in clrunner.run("init", status=2).stderr
    assert files_of(mine.parent) == {mine.relative_to(mine.parent): b"mine"}
    mine.unlink()
    mine.symlink_to(clrunner.folder / "elsewhere")
    clrunner.run("init", status=2)
    assert not (clrunner.folder / "elsewhere").exists()


def test_init_names_the_examples(clrunner):
    assert 'did you mean "heat"?' in clrunner.run("init", "haet", status=2).stderr
    assert "clrunner init heat ../x" in clrunner.run("init", "../x", status=2).stderr


def test_init_finds_examples_beside_a_moved_program(clrunner):
    clrunner.write("moved/share/clrunner/examples/own/jobs.yaml", "jobs: []")
    (clrunner.folder / "moved/bin").mkdir()
    shutil.copy(clrunner.binary, clrunner.folder / "moved/bin")
    clrunner.binary = clrunner.folder / "link"
    clrunner.binary.symlink_to("moved/bin/clrunner")
    clrunner.run("init", "own")
    assert (clrunner.folder / "own/jobs.yaml").read_text() == "jobs: []"


# plan


def test_plan_shows_in_words_what_its_json_adds_up(clrunner):
    clrunner.jobs(lcg.job(), lcg.too_large(), budget="2GiB")
    small, huge = clrunner.plan(status=3)
    assert (small["admitted"], huge["admitted"]) == (True, False)
    for where in ("device", "host", "disk"):
        sizes = [item["bytes"] for item in small["items"] if item["where"] == where]
        assert small[f"{where}_bytes"] == sum(sizes) > 0
    assert small["total_bytes"] == small["device_bytes"] + small["host_bytes"]
    assert huge["limit"]["bytes"] == 2 << 30
    assert huge["limit"]["needed_bytes"] >= 1 << 40

    result = clrunner.run("plan", "jobs.yaml", status=3)
    first, _, second = result.stdout.partition("huge: refused")
    for item in small["items"]:
        assert re.search(rf"{item['where']} +{re.escape(item['name'])} ", first)
    assert re.search(r"x +1 TiB +uint\[274877906944\]", second)
    assert "budget is 2 GiB (jobs.yaml:" in second
    assert 'job "huge" refused' in result.stderr
    assert not (clrunner.folder / "results").exists()


def test_plan_sums_up_a_large_sweep(clrunner):
    sized = {"x": {"type": "uint", "shape": "2**38 if k == 77 else 16 + 2**20 * (k == 99)"}}
    clrunner.jobs(lcg.job(buffers=sized, sweep={"k": {"from": 0, "to": 99, "step": 1}}))
    words = clrunner.run("plan", "jobs.yaml", status=3).stdout
    assert "a sweep of 100 points, 99 admitted" in words
    assert re.findall(r"^walk/(\S+): (\w+)", words, re.MULTILINE) == [
        ("k=99", "admitted"),
        ("k=77", "refused"),
    ]
    assert clrunner.run("plan", "jobs.yaml", "-v", status=3).stdout.count("to run") == 100


def test_an_options_path_may_start_at_the_home_folder(clrunner):
    clrunner.jobs(lcg.job())
    clrunner.run("jobs.yaml", "--out=~/o", env={"HOME": clrunner.folder / "home"})
    assert clrunner.load("walk/x.npy", results="home/o").tolist() == lcg.expected(10).tolist()


def test_names_stay_text(clrunner):
    name = 'é"\\ \N{RIGHT-TO-LEFT OVERRIDE}$(x)'
    clrunner.jobs(lcg.job(name))
    assert clrunner.status()[0]["name"] == name
    result = clrunner.run(os.fsdecode(b"a\x1b[2J\xff.yaml"), status=2)
    assert r"a\x1b[2J\xff.yaml" in result.stderr


# The manuals


def test_the_manual_gives_each_option_its_commands(options):
    manual = (ROOT / "docs" / "commands.md").read_text()
    rows = re.findall(r"^\| `(--[a-z-]+)[^|]*\| ([^|]*) \|", manual, re.MULTILINE)
    groups = {"all": COMMANDS, "jobs": [name for name in COMMANDS if "--only" in options[name]]}
    documented = {name: set() for name in COMMANDS}
    for option, takers in rows:
        for word in takers.split(", "):
            for name in groups.get(word, [word]):
                documented[name].add(option)
    assert documented == options
    assert re.findall(r"^\| `clrunner \[?([a-z]+)", manual, re.MULTILINE) == COMMANDS


def test_the_manual_names_every_json_key_and_metric(clrunner):
    clrunner.jobs(lcg.job())
    manual = (ROOT / "docs" / "commands.md").read_text()
    for command in (
        "plan jobs.yaml",
        "status jobs.yaml",
        "verify jobs.yaml",
        "show jobs.yaml",
        "devices",
    ):
        printed = json.dumps(clrunner.run(*command.split(), "--json").json)
        assert {
            key for key in re.findall(r'"(\w+)":', printed) if f"`{key}`" not in manual
        } == set()
    clrunner.run("status", "jobs.yaml", "--metrics", "m.prom")
    metrics = re.findall(r"# TYPE (\w+)", (clrunner.folder / "m.prom").read_text())
    assert set(re.findall(r"`(clrunner_\w+)", manual)) == set(metrics)


def test_the_man_page_has_every_command_and_option(options):
    page = (ROOT / "config" / "clrunner.1.in").read_text().replace("\\-", "-")
    tags = re.findall(r"^\.TP\n\.B[IR]? (\S+)", page, re.MULTILINE)
    assert {tag for tag in tags if tag.startswith("--")} == set().union(*options.values())
    assert [tag for tag in tags if tag.isalpha() and tag.islower()] == COMMANDS


def complete_in_bash(clrunner, *words):
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _clrunner; printf '%s\\n' "${COMPREPLY[@]}" """
    command = ["bash", "-c", script, "-", ROOT / "config/completions/clrunner.bash"]
    offered = subprocess.check_output([*command, clrunner.binary, *words], cwd=clrunner.folder)
    return set(offered.decode().splitlines())


def test_bash_completes_from_the_tables(clrunner, options):
    assert complete_in_bash(clrunner, "") == set(COMMANDS)
    for name in COMMANDS:
        assert complete_in_bash(clrunner, name, "--") == options[name]
    assert complete_in_bash(clrunner, "init", "") == set(EXAMPLES)
    assert complete_in_bash(clrunner, "--device", "=", "g") == {"gpu"}
    clrunner.write("my jobs.yaml", "")
    clrunner.write("my kernel.cl", "")
    assert complete_in_bash(clrunner, "plan", "my") == {"my jobs.yaml"}


def test_zsh_completes_from_the_tables(options):
    script = textwrap.dedent("""
        _arguments() { print -rl -- "$@" }
        _describe() { print -rl -- ${(P)2} }
        file=$1; shift; words=(clrunner "$@"); CURRENT=$#words
        () { source $file }
    """)

    def offered(*words):
        command = ["zsh", "-fc", script, "-", ROOT / "config/completions/_clrunner", *words]
        return subprocess.check_output(command, text=True)

    assert re.findall(r"^([a-z]+):", offered(""), re.MULTILINE) == COMMANDS
    for name in COMMANDS:
        assert long_options(offered(name, "--")) == options[name]


def test_troubleshooting_quotes_messages_that_exist():
    sources = "".join(path.read_text() for path in ROOT.glob("runner/**/*.c"))
    messages = re.sub(r'"\s+"', "", sources).replace('\\"', '"')
    page = (ROOT / "docs" / "troubleshooting.md").read_text()
    cells = re.findall(r"^\| (`.*?`) \|", page, re.MULTILINE)
    pieces = [piece.strip(' ",') for cell in cells for piece in re.split("[`…]", cell)]
    assert len(cells) > 20
    assert [piece for piece in pieces if piece not in messages] == []


def test_a_folder_with_no_job_file_is_not_passed_in_silence(clrunner):
    (clrunner.folder / "results").mkdir()
    assert "results holds no job file" in clrunner.run("verify", "results").stderr
