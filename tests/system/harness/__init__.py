"""What the system tests share: running the binary, watching its processes, preloading."""

from .preloads import Count, Preload, discrete_gpu, fail_launch, leak
from .process import Process, Result, is_alive, resident_bytes, wait_until
from .runner import ROOT, Runner

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB

__all__ = [
    "GIB",
    "KIB",
    "MIB",
    "ROOT",
    "Count",
    "Preload",
    "Process",
    "Result",
    "Runner",
    "discrete_gpu",
    "fail_launch",
    "is_alive",
    "leak",
    "resident_bytes",
    "wait_until",
]
