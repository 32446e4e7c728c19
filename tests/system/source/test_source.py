"""Kernel source: includes, defines, files as people save them, and compile errors."""

import random
import subprocess

import numpy as np
import pytest

from harness import discrete_gpu

KERNEL = "kernel void k(global int *u) { u[0] = VALUE; }\n"


def write_job(clrunner, files, **keys):
    for name, content in files.items():
        clrunner.write(name, content)
    job = {"name": "j", "source": "k.cl", "buffers": {"u": {"type": "int", "shape": 1}}}
    clrunner.jobs(job | {"loop": [{"kernel": "k", "global": 1}], "outputs": {"u": {}}} | keys)


def value_of(clrunner, files, **keys):
    write_job(clrunner, files, **keys)
    clrunner.run("jobs.yaml", "--restart")
    return clrunner.load("j/u.npy")[0]


def complaint_about(clrunner, files, **keys):
    write_job(clrunner, files, **keys)
    return clrunner.run("jobs.yaml", status=2).stderr


def test_includes_are_found_beside_the_file_then_in_the_folders(clrunner):
    files = {
        "src é/k.cl": '#include "a.h"\n#include "sub/b.h"\n#include <d.h>\n#include "e.h"\n'
        "#include CHOSEN\n#define VALUE A + B + C + D + E + F + G\n" + KERNEL,
        "src é/a.h": "#define A 1",
        "my lib/a.h": "#error the one beside the file comes first",
        "src é/sub/b.h": '#define B 20\n#include "c.h" // beside b.h',
        "src é/sub/c.h": "#define C 300 \\",
        "my lib/d.h": "#define D 4000",
        "by option/e.h": "#define E 50000",
        "my lib/f.h": "#define F 600000",
    }
    keys = {"source": "src é/k.cl", "include": ["my lib"], "options": '-I "by option" -DG=7000000'}
    assert value_of(clrunner, files, **keys, defines={"CHOSEN": {"text": '"f.h"'}}) == 7654321


def test_guards_once_and_false_branches(clrunner):
    files = {
        "k.cl": """
            #ifndef __OPENCL_VERSION__
            #include <math.h>
            #include "once.h"
            #include "guarded.h"
            #endif
            /* #include "commented.h" */
            #include "once.h"
            #include "./link.h"
            #include "guarded.h"
            #include "again.h"
            #undef AGAIN_H
            #undef NAME
            #define NAME second
            #include "again.h"
            #include "template.h"
            #define VALUE once() + guarded() + first() + second() + size_char() + size_long()
            """
        + KERNEL,
        "once.h": '#pragma once\n#include "guarded.h"\nint once(void) { return 1; }',
        "guarded.h": '#if !defined(G)\n#define G\n#include "once.h"\n'
        "int guarded(void) { return 20; }\n#endif",
        "again.h": "#ifndef AGAIN_H\n#define AGAIN_H\n#ifndef NAME\n#define NAME first\n#endif\n"
        "int NAME(void) { return 300; }\n#endif",
        "template.h": """
            #ifndef T
            #define JOIN(a, b) a##b
            #define NAMED(t) JOIN(size_, t)
            #define T char
            #include "template.h"
            #undef T
            #define T long
            #include "template.h"
            #else
            int NAMED(T)(void) { return 1000 * sizeof(T); }
            #endif
            """,
    }
    (clrunner.folder / "link.h").symlink_to("once.h")
    assert value_of(clrunner, files) == 9621


def test_headers_that_all_include_each_other_are_expanded_once(clrunner):
    count = 60
    everything = "".join(f'#include "h{i}.h"\n' for i in range(count))
    files = {
        f"h{i}.h": f"#ifndef H{i}\n#define H{i}\n{everything}enum {{ V{i} = {i} }};\n#endif\n"
        for i in range(count)
    }
    total = " + ".join(f"V{i}" for i in range(count))
    files["k.cl"] = f"{everything}#define VALUE {total}\n{KERNEL}"
    assert value_of(clrunner, files) == sum(range(count))


def random_headers(rng, family, count=4):
    """Each live line adds a term that holds its own line number. Cycles are of guarded files."""
    kinds = rng.choices(["plain", "once", "guard", "guard"], k=count)

    def lines(index, guarded, depth):
        for _ in range(rng.randint(2, 4)):
            pick = rng.random()
            later = [i for i in range(count) if i > index or (guarded and kinds[i] != "plain")]
            if pick < 0.4 and later:
                yield f'#include "{family}_{rng.choice(later)}.h"'
            elif pick < 0.7 and depth < 2:
                yield rng.choice(["#if 0", "#if 1", f"#ifdef G{family}_{rng.randrange(count)}"])
                yield from lines(index, guarded, depth + 1)
                yield rng.choice(["#else", "#elif 1", "#elif 0"])
                yield from lines(index, guarded, depth + 1)
                yield "#endif"
            else:
                yield f"h = h * 31 + {index} * 1000 + __LINE__;"

    for index in range(count):
        guard = f"G{family}_{index}"
        head, tail = {
            "plain": ("", ""),
            "once": (f"#pragma once\n// {guard}\n", ""),
            "guard": (f"#ifndef {guard}\n#define {guard}\n", "\n#endif"),
        }[kinds[index]]
        yield f"{family}_{index}.h", head + "\n".join(lines(index, bool(head), 0)) + tail + "\n"


def test_expansion_agrees_with_the_c_preprocessor(clrunner):
    rng = random.Random(1)
    families = range(25)
    files = dict(pair for family in families for pair in random_headers(rng, family))
    body = "".join(
        f'h = 0;\n#include "{f}_0.h"\n#include "{f}_2.h"\nu[{f}] = h;\n' for f in families
    )
    files |= {
        "body.h": body,
        "k.cl": 'kernel void k(global uint *u) { uint h;\n#include "body.h"\n}',
    }
    write_job(clrunner, files, buffers={"u": {"type": "uint", "shape": len(families)}})
    clrunner.run("jobs.yaml")
    statements = subprocess.check_output(
        ["cc", "-E", "-P", "body.h"], cwd=clrunner.folder, text=True
    )
    names = {"u": [None] * len(families)}
    exec("\n".join(line.strip() for line in statements.splitlines()), names)
    expected = [h % 2**32 for h in names["u"]]
    assert len(set(expected)) > 15
    np.testing.assert_array_equal(clrunner.load("j/u.npy"), expected)


def test_several_sources_and_defines(clrunner):
    files = {"a.cl": "int half_of(TYPE x) { return x / 2; } // no last newline", "k.cl": KERNEL}
    defines = {
        "TYPE": {"text": "unsigned int"},
        "N": "n // 4",
        "X": "float(0.5)",
        "VALUE": {"text": "half_of(N) + 100 * sizeof(X) + (int)(X * 2000)"},
    }
    keys = {"source": ["a.cl", "k.cl"], "params": {"n": 64}, "defines": defines}
    assert value_of(clrunner, files, **keys) == 8 + 400 + 1000


CLEAN = '// café\n#include "v.h"\n#define VALUE \\\n V + 2\n' + KERNEL
SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "no last newline": CLEAN.rstrip().encode(),
    "Windows-1252": CLEAN.encode("cp1252"),
    "non-breaking spaces": CLEAN.replace(" ", "\u00a0").replace("#", "\u00a0#").encode(),
    "zero-width spaces": CLEAN.replace("void", "\u200bvoid\u200b").encode(),
    "another comment and layout": CLEAN.replace("café", "tea\n").replace("{", "\n{\t").encode(),
}


@pytest.fixture(scope="module")
def clean_run(module_clrunner):
    assert value_of(module_clrunner, {"k.cl": CLEAN, "v.h": "#define V 40"}) == 42
    return module_clrunner


@pytest.mark.parametrize("saved", SAVED)
def test_a_kernel_as_people_save_it_is_the_same_kernel(clean_run, saved, slow):
    """Stored results are kept only for a job of the same identity."""
    clean_run.write("k.cl", SAVED[saved])
    clean_run.run("jobs.yaml")
    assert clean_run.status()[0]["state"] == "done"
    if slow or saved in ("UTF-16", "non-breaking spaces"):
        clean_run.run("jobs.yaml", "--out", saved)
        assert clean_run.load("j/u.npy", results=saved)[0] == 42


def test_a_changed_header_is_another_job(clrunner):
    assert value_of(clrunner, {"k.cl": CLEAN, "v.h": "#define V 40"}) == 42
    assert "source" in complaint_about(clrunner, {"v.h": "#define V 41"})
    assert value_of(clrunner, {}) == 43


BAD = "kernel void k(global int *u) {\n  u[0] = missing;\n}\n"
CHAIN = {f"h{i}.h": f'#include "h{i + 1}.h"\n' for i in range(70)} | {"h70.h": ""}
BOMB = {f"h{i}.h": f'#include "h{i + 1}.h"\n' * 2 for i in range(40)} | {"h40.h": ""}

ERRORS = {
    "plain": ({"k.cl": BAD}, "k.cl:2:10: ", "missing", "    2 |   u[0] = missing;"),
    "in a header": ({"k.cl": '//\n#include "sub/a b.h"', "sub/a b.h": BAD}, "sub/a b.h:2:10: "),
    "behind a skipped include": (
        {"k.cl": '#if 0\n#include "a.h"\n#endif\n' + BAD, "a.h": "\n" * 9},
        "k.cl:5:10: ",
    ),
    "behind accents": ({"k.cl": BAD.replace("  u", "/* éé */ u")}, "k.cl:2:17: "),
    "in a macro": ({"k.cl": "#define M missing\n" + BAD.replace("missing", "M")}, "k.cl:3:10: "),
    "several": ({"k.cl": BAD + BAD.replace(" k(", " j(")}, "k.cl:2:10: ", "k.cl:5:10: "),
    "a dash": ({"k.cl": BAD.replace("missing", "2 \u2013 1")}, "k.cl:2:", "needs a plain -"),
    "no header": ({"k.cl": '//\n#include "none.h"\n'}, "k.cl:2:10: ", 'cannot find "none.h"'),
    "no header in a true branch": (
        {"k.cl": '#if 1\n#include "none.h"\n#endif\n' + BAD},
        "k.cl:2:10: ",
        'cannot find "none.h"',
    ),
    "a C header": ({"k.cl": "#include <math.h>\n"}, "k.cl:1:10: ", "no standard headers"),
    "curly quotes": ({"k.cl": "#include \u201ca.h\u201d\n", "a.h": ""}, "k.cl:1:10: ", "curly"),
    "a cycle": ({"k.cl": '#include "a.h"\n', "a.h": '#include "k.cl"\n'}, "includes itself"),
    "an open comment": (
        {"k.cl": '#include "a.h"\n/* */', "a.h": "//\n /* x"},
        "a.h:2:2: ",
        "closed",
    ),
    "an open #if": ({"k.cl": "//\n#if 1\n" + BAD}, "k.cl:2:1: ", "no #endif"),
    "a stray #endif": ({"k.cl": "#endif\n"}, "k.cl:1:1: ", "no #if"),
    "not text": ({"k.cl": b"\x7fELF\2\1\1\0\0\0"}, "k.cl"),
    "no file": ({}, "jobs.yaml:", "k.cl"),
    "empty": ({"k.cl": ""}, "the source has no kernels"),
    "too deep": ({"k.cl": '#include "h0.h"\n', **CHAIN}, "limit of 64"),
    "too many": ({"k.cl": '#include "h0.h"\n', **BOMB}, "limit of 10,000"),
    "too large": ({"k.cl": '#include "a.h"\n' * 70, "a.h": "//" * 2**19}, "limit of 64 MiB"),
}


@pytest.mark.parametrize("case", ERRORS)
def test_an_error_is_at_the_users_own_place(clrunner, case):
    files, *expected = ERRORS[case]
    said = complaint_about(clrunner, files)
    for words in expected:
        assert words in said
    assert "clrunner_" not in said
    assert "tempfile" not in said


def test_an_error_in_inline_code_is_at_the_job_files_line(clrunner):
    text = """
        jobs:
          - name: j
            code: |
              // a comment

              kernel void k(global int *u) {
                u[0] = missing;
              }
            buffers: {u: {type: int, shape: 1}}
            loop: [{kernel: k, global: 1}]
        """
    clrunner.write("jobs.yaml", text)
    said = clrunner.run("jobs.yaml", status=2).stderr
    assert "jobs.yaml:7:16: " in said
    assert "    7 |         u[0] = missing;\n      |                ^" in said


def test_params_and_defines_that_are_taken_for_each_other(clrunner):
    files = {"k.cl": "kernel void k(global int *u) { u[0] = n; }\nkernel void j(int N) {}"}
    said = complaint_about(clrunner, files, params={"n": 1}, defines={"N": "n"})
    assert 'to use the param "n", make it an argument' in said
    assert '"N" is replaced here' in said


def test_a_bad_option_is_named(clrunner):
    files = {"k.cl": "#define VALUE 1\n" + KERNEL}
    assert "-cl-no-such-thing" in complaint_about(clrunner, files, options="-cl-no-such-thing")


@pytest.mark.pocl
def test_the_log_is_shown_when_a_build_fails_with_a_drivers_own_code(clrunner):
    code = "kernel void k(void) { no_such_name; }"
    clrunner.jobs({"name": "j", "code": code, "loop": [{"kernel": "k", "global": 1}], "steps": 1})
    gpu = {"preload": discrete_gpu(), "env": {"DISCRETE_BUILD_ERROR": -9999}}
    assert "no_such_name" in clrunner.run("jobs.yaml", status=1, **gpu).stderr


@pytest.mark.pocl
@pytest.mark.parametrize("code", [-15, -17, -42], ids=["compile", "link", "binary"])
def test_a_source_is_at_fault_whichever_phase_of_its_build_fails(clrunner, code):
    write_job(clrunner, {"k.cl": KERNEL})
    gpu = {"preload": discrete_gpu(), "env": {"DISCRETE_BUILD_ERROR": code}}
    assert "VALUE" in clrunner.run("jobs.yaml", status=2, **gpu).stderr
