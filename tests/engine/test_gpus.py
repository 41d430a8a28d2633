"""Workers for `--device cuda`. The GPUs are made up: only their sizes are ever looked at."""

import os
from concurrent.futures import CancelledError
from contextlib import ExitStack

import numpy as np
import pytest
from engine.kit import ONE, TWO, execute, plan

from controlarm.core.scores import Scores
from controlarm.engine.local import gpus
from controlarm.engine.usercode.resolve import resolve


def with_gpus(monkeypatch, *gigabytes, visible=None):
    monkeypatch.setattr(gpus, "_memory", lambda: [size << 30 for size in gigabytes])
    monkeypatch.delenv(gpus.VISIBLE, raising=False)
    if visible:
        monkeypatch.setenv(gpus.VISIBLE, visible)


def turns(device):
    """What each fit is given, of as many as can run at once."""
    shared, given = gpus.Gpus(), []
    with pytest.raises(CancelledError), ExitStack() as stack:
        for _ in range(99):
            given.append(stack.enter_context(shared.turn(device, lambda: True)))
    with shared.turn(device, lambda: True):
        return given


@pytest.mark.parametrize(
    ("sizes", "visible", "device", "expected"),
    [
        ((80,), None, "cuda", ["0"] * 4),
        ((4,), "GPU-a", "cuda", ["GPU-a"]),
        ((), None, "cuda", [""]),
        ((80, 15), None, "cuda", ["0", "1", "0", "0", "1", "0"]),
        ((8, 8), "5, GPU-b", "cuda", ["5", "GPU-b"]),
        ((80, 15), None, "cuda:1", ["0,1"] * 2),
        ((8, 8, 8), "5,3,4", "cuda:1", ["5,3"]),
        ((8,), "5", "cuda:1", [""]),
    ],
)
def test_fits_are_spread_over_the_gpus_as_far_as_their_memory_goes(monkeypatch, sizes, visible, device, expected):
    with_gpus(monkeypatch, *sizes, visible=visible)
    assert turns(device) == expected


def test_fits_on_the_only_gpu_keep_to_workers_of_their_own(monkeypatch):
    def method(x, max_lag, device):
        return Scores(np.eye(4), notes=(str(os.getpid()),))

    with_gpus(monkeypatch, 8)
    methods = [resolve(method, device=device) for device in ("cpu", "cuda")]
    _, results = execute(plan(*methods, replicates=2), execution=ONE)
    on_cpu, on_gpu = ({result.scores.notes for result in results[first::2]} for first in (0, 1))
    assert len(on_gpu) == 1 and on_gpu != on_cpu


def test_each_worker_sees_one_gpu_and_running_out_of_its_memory_costs_one_fit(monkeypatch):
    def method(x, max_lag, seed, device="cpu"):
        if seed == 5:
            raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 8 GiB")
        return np.full((4, 4), int(os.environ["CUDA_VISIBLE_DEVICES"]) // 10)

    with_gpus(monkeypatch, 8, 8, visible="10,11")  # Both give a score of 1, as a method's repeats must agree.
    tally, results = execute(plan(resolve(method, device="cuda"), replicates=7), execution=TWO)
    assert (tally.ok, tally.failed) == (6, 1) and results[0].values[0, 1] == 1
    assert "ran out of GPU memory" in results[5].cause and "--jobs 1" in results[5].cause
    assert "Tried to allocate" in results[5].traceback


def test_a_fault_on_the_gpu_costs_one_fit(monkeypatch):
    def method(x, max_lag, seed, device="cpu"):
        if seed == 2 or "BROKEN_CONTEXT" in os.environ:
            os.environ["BROKEN_CONTEXT"] = "1"
            raise RuntimeError("CUDA error: device-side assert triggered")
        return np.eye(4)

    with_gpus(monkeypatch, 8)
    tally, _ = execute(plan(resolve(method, device="cuda"), replicates=6), execution=ONE)
    assert (tally.ok, tally.failed) == (5, 1)
