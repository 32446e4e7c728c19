"""Who may include whom in runner/. The table of folders in docs/architecture.md is the rule."""

import graphlib
import re
from collections import Counter
from pathlib import PurePath

import pytest

from harness import ROOT

FOR_ALL = {"base", "model"}
HOME_OF_LIBRARY = {
    "CL/": {"device"},
    "yaml.h": {"yaml"},
    "png.h": {"input", "output"},
    "tiffio.h": {"input"},
    "systemd/": {"process"},
}
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)', re.MULTILINE)
FULL_FOLDER = 40


def read_rules():
    """From each folder to those that it may include: the ones that its row names, and theirs."""
    page = (ROOT / "docs/architecture.md").read_text()
    may_use = {}
    for folder, named in reversed(re.findall(r"^\| `(\w+)/` \|.*\|(.*)\|$", page, re.MULTILINE)):
        used = set(re.findall(r"`(\w+)`", named)) | (FOR_ALL & set(may_use))
        may_use[folder] = used.union(*(may_use[each] for each in used))  # only later rows
    return may_use


MAY_USE = read_rules()


def our_includes(text):
    for bracket, name in INCLUDE.findall(text):
        is_ours = bracket == '"' or name.partition("/")[0] in MAY_USE
        if is_ours and not name.endswith(".inc"):
            yield name


def breaches(sources):
    """The includes that break a rule, of a dict from "folder/file" to its text."""
    libraries = {
        path: {
            p for p in HOME_OF_LIBRARY for _, name in INCLUDE.findall(text) if name.startswith(p)
        }
        for path, text in sources.items()
    }
    for path, text in sources.items():
        folder = path.partition("/")[0]
        reached = set(libraries[path])
        for name in our_includes(text):
            reached |= libraries.get(name, set())
            if ".." in name or name.partition("/")[0] not in {folder, *MAY_USE[folder]}:
                yield f"{path} includes {name}"
        yield from (f"{path} reaches {x}" for x in reached if folder not in HOME_OF_LIBRARY[x])


def circle(sources):
    """Modules that include each other, or None. A .c file and its header are one module."""
    graph = graphlib.TopologicalSorter()
    for path, text in sources.items():
        graph.add(path[:-2], *({name[:-2] for name in our_includes(text)} - {path[:-2]}))
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


@pytest.fixture(scope="module")
def sources():
    runner = ROOT / "runner"
    return {str(path.relative_to(runner)): path.read_text() for path in runner.rglob("*.[ch]")}


def test_includes_keep_to_the_layers(sources):
    assert {path.partition("/")[0] for path in sources} == set(MAY_USE)
    assert list(breaches(sources)) == []


def test_no_includes_go_in_a_circle(sources):
    assert circle(sources) is None


def test_no_name_is_in_two_folders_and_no_folder_is_crowded(sources):
    modules = Counter(PurePath(module).name for module in {path[:-2] for path in sources})
    assert [name for name, count in modules.items() if count > 1] == []
    folders = Counter(str(PurePath(path).parent) for path in sources)
    assert [name for name, count in folders.items() if count > FULL_FOLDER] == []


@pytest.mark.parametrize(
    "sources",
    [
        {"store/a.c": '#include "job/job.h"'},
        {"store/a.c": "#include <device/device.h>"},
        {"base/a.h": '#include "model/number.h"'},
        {"plan/a.c": '#include "plan/../device/device.h"'},
        {"engine/a.c": "#  include <CL/cl.h>"},
        {"load/a.c": '#include "yaml/tree.h"', "yaml/tree.h": "#include <yaml.h>"},
    ],
)
def test_a_breach_is_found(sources):
    assert len(list(breaches(sources))) == 1


def test_a_circle_is_found():
    sources = {"job/a.c": '#include "job/a.h"\n#include "job/b.h"', "job/b.h": '#include "job/a.h"'}
    assert set(circle(sources)) == {"job/a", "job/b"}
