"""The OpenCL implementations that --opencl chooses from."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from .preloads import discrete_gpu

VENDORS = Path("/etc/OpenCL/vendors")
OCLGRIND_ICD = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
NAMES = "pocl, basic, discrete, oclgrind, system, or the path of an .icd file or driver library"


@dataclass
class Implementation:
    name: str
    env: dict = field(default_factory=dict)
    preloads: tuple = ()
    skips: tuple = ()  # the markers of tests that cannot run on it
    complaint: str | None = None  # a pattern in standard error that fails the test


def choose(name):
    pocl_icd = VENDORS / "pocl.icd"
    pocl = {"OCL_ICD_VENDORS": str(pocl_icd)} if pocl_icd.exists() else {}
    if name == "pocl":
        return Implementation(name, pocl)
    if name == "basic":
        return Implementation(name, {**pocl, "POCL_DEVICES": "basic"})
    if name == "discrete":
        return Implementation(name, pocl, (discrete_gpu(),), skips=("doubles", "memory", "pocl"))
    if name == "oclgrind":
        checks = {"OCLGRIND_CHECK_API": "1", "OCLGRIND_DATA_RACES": "1"}
        return Implementation(
            name,
            {"OCL_ICD_VENDORS": OCLGRIND_ICD, **checks},
            skips=("large", "memory", "pocl"),
            complaint=r"Oclgrind - OpenCL runtime error|OCLGRIND FATAL|^\tKernel: ",
        )
    if name == "system":
        return Implementation(name, skips=("pocl",))
    path = Path(name).resolve()
    if not path.exists():
        raise ValueError(f"--opencl={name}: choose {NAMES}")
    return Implementation(
        re.sub(r"\W+", "-", str(path)).strip("-"),
        {"OCL_ICD_VENDORS": str(path)},
        skips=() if "pocl" in path.name else ("pocl",),
    )
