"""Runs long OpenCL simulations, and opens their results.

    results = clrunner.run("jobs.yaml", set={"alpha": 0.1})
    clrunner.open("results/heat").u.isel(step=-1).plot()

The `clrunner` program does the work. NumPy, xarray and tqdm are imported only when needed.
"""

from .commands import Results, open, plan, run, show, status
from .errors import BadInput, Error, Failed, Refused, Stopped, TryAgain

__all__ = [
    "BadInput",
    "Error",
    "Failed",
    "Refused",
    "Results",
    "Stopped",
    "TryAgain",
    "open",
    "plan",
    "run",
    "show",
    "status",
]
