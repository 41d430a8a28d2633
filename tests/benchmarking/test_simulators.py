"""A user's simulator as a scenario."""

import numpy as np
import pandas as pd
import pytest

import controlarm as ca
from controlarm.scenarios.simulator import simulator

QUIET = {"jobs": 1, "progress": False}
CHAIN = np.eye(3, k=1)


def noise(seed, rows=100, variables=3):
    return np.random.default_rng(seed).normal(size=(rows, variables))


@pytest.mark.slow
def test_an_edit_refits_its_own_scenario_and_nothing_else(home):
    def run():
        scenarios = ["sim.py:draw", "sim.py:other", "chain"]
        fits = ca.benchmark(["ols", "mine.py:lagged"], scenarios, replicates=3, out="run", **QUIET).fits
        return fits.ok, fits.cached

    assert run() == (18, 0)
    source = (home / "sim.py").read_text()
    (home / "sim.py").write_text(source.replace("x[:, ::-1]", "x[9:, ::-1]") + "# A comment.\n")
    assert run() == (6, 12)


def test_an_audit_runs_only_the_named_scenario_and_says_what_that_leaves_out(home):
    report = ca.audit("mine.py:lagged", scenarios=["sim.py:draw"], replicates=3, protocol=1, out="run", **QUIET)
    assert {claim.scope for claim in report.claims} == {"sim.py:draw"} == set(pd.read_csv("run/fits.csv").scenario)
    assert report.plan.stages == ("sanity", "architecture", "baselines")
    assert "real-data, interventions and specificity" in report.notes[0]
    assert "A ring of four" in ca.render("run")
    assert ca.render("run", table=True).count("\n| ") == 10


@pytest.mark.slow
def test_a_simulator_that_only_this_process_can_run_works_on_dask():
    distributed = pytest.importorskip("distributed")
    import threading

    lock = threading.Lock()  # It can't be pickled.

    def draw(seed):
        with lock:
            return noise(seed), CHAIN

    cluster = {"n_workers": 2, "threads_per_worker": 1, "processes": False, "dashboard_address": None}
    with distributed.Client(**cluster) as client:
        there = ca.benchmark(["ols"], [draw], replicates=3, scheduler=client, progress=False)
    here = ca.benchmark(["ols"], [draw], replicates=3, **QUIET)
    assert (there.fits.ok, there.table.cells[0].mean) == (3, here.table.cells[0].mean)


def late_trouble(seed):
    return noise(seed) * (np.nan if seed % 5 == 1 else 1), CHAIN


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda seed: noise(seed), "returned ndarray. It must return"),
        (lambda seed: (noise(seed).T, CHAIN), r"return x\.T"),
        (lambda seed: (noise(seed)[:, 0], CHAIN), r"x has shape \(100,\)"),
        (lambda seed: (noise(seed), CHAIN[:2]), r"not of shape \(2, 3\)"),
        (lambda seed: (noise(seed), CHAIN * np.nan), "the graph holds NaN"),
        (lambda seed: (noise(seed) * np.inf, CHAIN), "not finite"),
        (late_trouble, r"at seed \d+: x is not finite"),
        (lambda seed: (noise(seed), np.eye(3)), "no edge"),
        (lambda seed: (noise(seed), np.ones((3, 3, 2))), "no absent pair"),
        (lambda seed: (np.ones((100, 3)), CHAIN), "fewer than two of its columns vary"),
        (lambda seed: 1 / 0, "raised ZeroDivisionError: division by zero .*test_simulators.py, line"),
        (lambda seed: exit(3), "raised SystemExit"),
        (lambda seed: (noise(0), CHAIN), "ignores its seed: the seeds"),
        (lambda seed: (noise(seed % 4), CHAIN), "ignores its seed: the seeds"),
        (lambda seed: (noise(None), CHAIN), "ignores its seed: two calls"),
        (lambda: None, r"can't be called as draw\(seed\)"),
    ],
)
@pytest.mark.parametrize("study", [ca.audit, ca.benchmark])
def test_a_faulty_simulator_is_refused_before_any_fit(study, draw, message, tmp_path):
    with pytest.raises(ca.InputError, match=message):
        study("ols", scenarios=[draw], replicates=20, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_horizon_follows_the_graph_or_the_functions_own_word():
    def draw(seed):
        return noise(seed), np.dstack([0 * CHAIN] * 4 + [CHAIN])

    assert simulator(draw).max_lag == 5
    draw.max_lag = 2
    assert simulator(draw).max_lag == 2


def test_a_labelled_graph_is_matched_to_the_columns_by_name():
    from controlarm.scenarios.simulator import as_sample

    graph = pd.DataFrame(CHAIN, index=list("abc"), columns=list("abc"))
    sample = as_sample((pd.DataFrame(noise(0), columns=list("cba")), graph))
    assert np.argwhere(sample.truth.edges).tolist() == [[1, 0], [2, 1]]
