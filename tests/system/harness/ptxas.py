"""Compiles OpenCL C for an H100 with no card: Clang and libclc to PTX, then NVIDIA's assembler."""

import re
import shutil
import subprocess

from .implementations import TOOLS

CLANG = """clang-15 -x cl -cl-std=CL1.2 -O3 -w -S -o - -target nvptx64-nvidia-nvcl -march=sm_80
    -Xclang -mlink-builtin-bitcode -Xclang /usr/lib/clc/nvptx64--nvidiacl.bc"""
# A built-in function that libclc lacks for this target. Any value will do that the compiler does
# not know.
MISSING = """
__attribute__((overloadable)) size_t get_global_offset(uint axis) {
    uint offset;
    __asm__("mov.u32 %0, %%envreg0;" : "=r"(offset));
    return offset;
}
"""
REPORT = r"entry function '(\w+)'.*?(\d+) bytes stack frame"


def pipe(command, text):
    done = subprocess.run([*command, "-"], input=text, text=True, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    return done


def assemble(options, source):
    """Gives each kernel's bytes of stack, spilled registers included, by name."""
    ptxas = shutil.which("ptxas") or TOOLS / "pypi/nvidia/cuda_nvcc/bin/ptxas"
    ptx = pipe([*CLANG.split(), *options.split()], MISSING + source).stdout
    said = pipe([ptxas, "--verbose", "--gpu-name=sm_90", "--output-file=/dev/null"], ptx).stderr
    return {name: int(stack) for name, stack in re.findall(REPORT, said, re.DOTALL)}
