"""Two adapters save time inside their package. The oracle is the package as it is, in an environment that has it."""

import os
import subprocess

import pytest

from controlarm.methods.catalogue import PUBLISHED

PYTHON = os.environ.get("CAUSALCOMPASS_PYTHON")
COMPARE = """
import contextlib, runpy, sys, types
import numpy as np, torch

method, params = runpy.run_path(sys.argv[1])["method"], eval(sys.argv[2])
x = np.random.default_rng(0).normal(size=(200, 6))
x[1:, 1] += x[:-1, 0]

def fit():
    np.random.seed(0)
    torch.manual_seed(0)
    return method(x, 2, **params)

ours = fit()
method.__globals__["patch"] = types.SimpleNamespace(object=lambda *_: contextlib.nullcontext())
theirs = fit()
assert np.abs(ours - theirs).max() < 1e-3 * theirs.std()
"""


@pytest.mark.skipif(not PYTHON, reason="needs causalcompass: point CAUSALCOMPASS_PYTHON at an interpreter that has it")
@pytest.mark.parametrize(("name", "params"), [("cuts-plus", {"epochs": 5}), ("tsci", {})])
def test_the_shortcuts_change_no_score(name, params):
    command = [PYTHON, "-c", COMPARE, PUBLISHED[name].path, repr(params)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
