"""The reference's examples and the JSON Schema, against the program."""

import json

import jsonschema
import numpy as np
import pytest
import yaml

from harness.pages import blocks
from harness.runner import ROOT

SCHEMA = json.loads((ROOT / "config/clrunner.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
EXAMPLES = [block.text for block in blocks("docs/job-file.md") if block.language == "yaml"]
FILES = sorted([*ROOT.glob("jobs/*/jobs.yaml"), *ROOT.glob("tests/fuzz/seeds/job_file/*")])
SOLVER = "kernel void relax(global const float *u, global float *u_next, global float *change) {}"


def as_file(example):
    keys = yaml.safe_load(example)
    return keys if "jobs" in keys else {"jobs": [{"name": "example", **keys}]}


def test_the_schema_is_a_schema():
    jsonschema.Draft7Validator.check_schema(SCHEMA)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_schema_accepts_the_projects_job_files(path):
    VALIDATOR.validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_suits_the_schema_and_the_program(clrunner, example):
    VALIDATOR.validate(as_file(example))
    indented = example.replace("\n", "\n    ")
    clrunner.write(
        "jobs.yaml", example if "jobs:" in example else f"jobs:\n  - name: a\n    {indented}"
    )
    clrunner.write("plate.npy", np.zeros((4, 4), np.float32))
    clrunner.write("solver.cl", SOLVER)
    clrunner.write("blur.cl", "kernel void rows(global float *u) {}")
    assert all(job["admitted"] for job in clrunner.plan())


@pytest.mark.parametrize(
    "keys",
    [
        "stpes: 1",
        "name: a/b",
        "sweep: {n: {from: 1}}",
        "budget: {ram: 1g}",
        "defines: {A: {txt: a}}",
        "buffers: {u: {type: int8, shape: 1}}",
        "buffers: {u: {type: int, shape: 1, fill: 1, init: 1}}",
        "buffers: {u: {file: {job: a}}}",
        "buffers: {u: {type: int, shape: 1, random: {seed: 1}}}",
        "loop: [[{kernel: k}]]",
        "loop: [{repeat: 1, do: [{stop: 1, to: u}]}]",
        "loop: [{kernel: k, global: 1, args: [{local: 1}]}]",
        "outputs: {u: {format: tiff}}",
    ],
)
def test_the_schema_and_the_program_refuse_alike(clrunner, keys):
    assert not VALIDATOR.is_valid(as_file(keys))
    clrunner.write("jobs.yaml", as_file(keys))
    clrunner.run("plan", "jobs.yaml", status=2)
