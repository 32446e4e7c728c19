"""Each layer of runner/ uses only the layers below it, and each library stays in its own layer."""

import re

import pytest

from harness import ROOT

BELOW_SERVICE = {"engine", "program", "plan", "device", "store", "job"}
MAY_USE = {
    "cli": {"selftest", "service", *BELOW_SERVICE},
    "selftest": {"service", *BELOW_SERVICE},
    "service": BELOW_SERVICE,
    "engine": {"program", "plan", "device", "store", "job"},
    "program": {"device", "job"},
    "plan": {"job"},
    "device": set(),
    "store": set(),
    "job": set(),
    "base": set(),
}
HOME_OF_LIBRARY = {"CL/": "device", "yaml.h": "job", "png.h": "store", "systemd/": "service"}
FOR_EVERY_LAYER = {"store/output_format.h"}  # the table of formats, which needs only base/
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)', re.MULTILINE)


def faults(sources):
    """The includes that break a rule, of a dict from "layer/file" to its text."""
    includes = {path: INCLUDE.findall(text) for path, text in sources.items()}
    libraries = {
        path: {prefix for prefix in HOME_OF_LIBRARY for _, name in names if name.startswith(prefix)}
        for path, names in includes.items()
    }
    for path, names in includes.items():
        layer = path.partition("/")[0]
        reached = set(libraries[path])
        for bracket, name in names:
            used = name.partition("/")[0]
            reached |= libraries.get(name, set())
            is_embedded = name.endswith(".inc")
            is_ours = used in MAY_USE or (bracket == '"' and not is_embedded)
            if name in FOR_EVERY_LAYER and layer != "base":
                continue
            if is_ours and (".." in name or used not in {layer, "base", *MAY_USE[layer]}):
                yield f"{path} includes {name}"
        yield from (f"{path} reaches {each}" for each in reached if HOME_OF_LIBRARY[each] != layer)


def test_includes_keep_to_the_layers():
    runner = ROOT / "runner"
    sources = {str(path.relative_to(runner)): path.read_text() for path in runner.rglob("*.[ch]")}
    assert {path.partition("/")[0] for path in sources} == set(MAY_USE)
    assert list(faults(sources)) == []


@pytest.mark.parametrize(
    "sources",
    [
        {"store/a.c": '#include "job/job.h"'},
        {"store/a.c": "#include <device/device.h>"},
        {"base/a.h": '#include "plan/plan.h"'},
        {"plan/a.c": '#include "plan/../device/device.h"'},
        {"engine/a.c": "#  include <CL/cl.h>"},
        {"cli/a.c": '#include "job/tree.h"', "job/tree.h": "#include <yaml.h>"},
    ],
)
def test_a_breach_is_found(sources):
    assert len(list(faults(sources))) == 1
