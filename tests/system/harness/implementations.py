"""The OpenCL implementations that --opencl chooses from."""

import contextlib
import functools
import os
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from .preloads import CARDS, as_gpu, discrete_gpu
from .runner import Runner

VENDORS = Path("/etc/OpenCL/vendors")
OCLGRIND_ICD = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
TOOLS = Path(
    os.environ.get("CLRUNNER_TOOLS")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "clrunner-tools")
)
# What Intel's GPU runtime is told that it drives: Tiger Lake, Skylake, and the discrete DG1.
INTEL_GPUS = {"intel-gpu": "tgllp", "intel-skl": "skl", "intel-dg1": "dg1"}
NAMES = (
    f"pocl, basic, discrete, {', '.join(CARDS)}, rusticl, rusticl-cpu, {', '.join(INTEL_GPUS)}, "
    "ptxas, oclgrind, system, or the path of an .icd file or driver library"
)


@dataclass
class Implementation:
    name: str
    env: dict = field(default_factory=dict)
    preloads: tuple = ()
    skips: tuple = ()  # the markers of tests that cannot run on it
    complaint: str | None = None  # a pattern in standard error that fails the test
    executes: bool = True  # if not, it gets only the tests that are marked `compiles`


@functools.cache
def choose(name):
    pocl_icd = VENDORS / "pocl.icd"
    pocl = {"OCL_ICD_VENDORS": str(pocl_icd)} if pocl_icd.exists() else {}
    if name == "pocl":
        return Implementation(name, pocl)
    if name == "basic":
        return Implementation(name, {**pocl, "POCL_DEVICES": "basic"})
    if name == "discrete":
        return Implementation(name, pocl, (discrete_gpu(),), skips=("doubles", "memory", "pocl"))
    if name in CARDS:
        skips = ("memory", "pocl") if CARDS[name] else ("doubles", "memory", "pocl")
        return Implementation(name, pocl, (discrete_gpu(card=name),), skips)
    if name in ("rusticl", "rusticl-cpu"):
        env = unpacked("mesa-opencl-icd", "libRusticlOpenCL.so.1")
        env |= {"RUSTICL_ENABLE": "llvmpipe", "LP_CL": "1"}
        preloads = (as_gpu(),) if name == "rusticl" else ()
        return Implementation(name, env, preloads, ("crashes", "doubles", "memory", "pocl"))
    if name in INTEL_GPUS:
        env = unpacked("intel-opencl-icd", "libigdrcl.so") | {
            "NEOReadDebugKeys": "1",
            "ProductFamilyOverride": INTEL_GPUS[name],
            # Commands go to a trace file in place of a card.
            "SetCommandStreamReceiver": "1",
            "AUBDumpCaptureFileName": "/dev/null",
        }
        skips = () if name == "intel-skl" else ("doubles",)
        return Implementation(name, env, skips=skips, executes=False)
    if name == "ptxas":
        env = pocl | {"PROGRAMS_IDLE": "clrunner_extract"}
        return Implementation(name, env, (discrete_gpu(card="h100"),), executes=False)
    if name == "oclgrind":
        checks = {
            "OCLGRIND_CHECK_API": "1",
            "OCLGRIND_DATA_RACES": "1",
            # A launch takes time for all the memory in use, and a small device has small blocks.
            "OCLGRIND_GLOBAL_MEM_SIZE": str(32 << 20),
            # It cannot run what its compiler makes of an inlined function with such pointers.
            "OCLGRIND_BUILD_OPTIONS": "-Drestrict=",
        }
        return Implementation(
            name,
            {"OCL_ICD_VENDORS": OCLGRIND_ICD, **checks},
            skips=("crashes", "flagged", "large", "memory", "pocl"),
            complaint=r"Oclgrind - OpenCL runtime error|OCLGRIND FATAL|^\tKernel: ",
        )
    if name == "system":
        return installed(name, {})
    path = Path(name).resolve()
    if not path.exists():
        raise ValueError(f"--opencl={name}: choose {NAMES}")
    return installed(re.sub(r"\W+", "-", str(path)).strip("-"), {"OCL_ICD_VENDORS": str(path)})


def unpacked(package, library):
    """The environment that chooses a driver which config/setup keeps apart from the system's."""
    for path in (TOOLS / package).rglob(library):
        return {"OCL_ICD_VENDORS": str(path)}
    raise ValueError(f"{TOOLS / package} has no {library}: run `config/setup gpu-drivers`")


def installed(name, env):
    """A driver that is not known here. What it lists decides which tests apply."""
    with contextlib.closing(Runner(tempfile.gettempdir(), Implementation(name, env))) as clrunner:
        devices = clrunner.run("devices", "--json").json["devices"]
    reasons = {
        "crashes": any(device["kind"] != "cpu" for device in devices),
        "doubles": not all(device["has_double"] for device in devices),
        "memory": any(device["kind"] != "cpu" for device in devices),
        "pocl": any(device["platform"] != "Portable Computing Language" for device in devices),
    }
    return Implementation(name, env, skips=tuple(mark for mark in reasons if reasons[mark]))
