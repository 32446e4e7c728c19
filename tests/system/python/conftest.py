"""The Python module, driving the binary under test."""

import importlib
import os

import pytest

from harness import ROOT

SOURCE = ROOT / "runner" / "python"


@pytest.fixture
def module(clrunner, monkeypatch):
    """`import clrunner`, in the test's folder. Scripts that the test starts find it too."""
    wanted = clrunner.environment({"CLRUNNER": clrunner.binary, "PYTHONPATH": SOURCE})
    for name in os.environ.keys() - wanted.keys():
        monkeypatch.delenv(name)
    for name, value in wanted.items():
        monkeypatch.setenv(name, value)
    monkeypatch.syspath_prepend(SOURCE)
    monkeypatch.chdir(clrunner.folder)
    return importlib.import_module("clrunner")
