"""kill -9 of the whole tree, at seeded moments: 20 of them, and 200 with --slow."""

import numpy as np
import pytest

from harness import discrete_gpu
from harness.trials import everything, kill_trial, stirred, stirring, with_viewed_outputs

pytestmark = [pytest.mark.large, pytest.mark.unsanitized]

MOMENTS = {"start-up", "anywhere", "resume", "checkpoint", "finish"}


def test_a_stencil_with_a_swap(clrunner, slow):
    job = stirring(6000, "97 steps")
    kills = kill_trial(clrunner, job, 200 if slow else 8, seed=1, options=["--no-tune"])
    print(kills)
    states, final = stirred(6000)
    assert np.array_equal(clrunner.load("j/u.npy"), states[3::3])
    assert np.array_equal(clrunner.load("j/final.npy"), final)
    if slow:
        assert set(kills.moments) == MOMENTS
        assert {step % 2 for step in kills.resumed if step} == {0, 1}


def test_every_kind_of_state_and_output(clrunner, slow):
    job = with_viewed_outputs(everything(clrunner, 600, "23 steps"), 19)
    kills = kill_trial(clrunner, job, 200 if slow else 12, seed=2)
    print(kills)
    assert set(kills.moments) >= {"start-up", "anywhere", "resume"}


@pytest.mark.slow
def test_checkpoints_by_time_on_the_pinned_path(clrunner, monkeypatch):
    monkeypatch.setattr(clrunner.implementation, "preloads", [discrete_gpu()])
    kill_trial(clrunner, everything(clrunner, 3000, "10ms"), 40, seed=3)
