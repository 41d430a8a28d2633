"""Scores made elsewhere, as a method of a benchmark and as a control of an audit."""

import numpy as np
import pandas as pd
import pytest

import controlarm as ca

QUIET = {"jobs": 1, "progress": False}
PLAN = {"scenarios": ["sim.py:draw"], "replicates": 4, "seed": 3}


def score(folder):
    """What `mine.py:lagged` computes, as another program would."""
    for row in pd.read_csv(folder / "manifest.csv").itertuples():
        x = pd.read_csv(folder / row.data).to_numpy()
        np.savetxt(folder / row.scores, np.abs(x[:-1].T @ x[1:]), delimiter=",")


def test_an_export_is_a_method_of_the_benchmark_that_it_was_made_for(home):
    ca.export("r", benchmark=True, **PLAN)
    score(home / "r")
    report = ca.benchmark(["r", "mine.py:lagged"], out="run", **QUIET)
    theirs, ours = report.table.cells
    assert theirs.mean == ours.mean == ca.benchmark(["mine.py:lagged"], **PLAN, **QUIET).table.cells[0].mean
    assert (theirs.n, theirs.seconds, report.table.seconds("r")) == (4, None, None)
    assert ca.verify("run", refits=1, jobs=1).ok
    for other in ({"seed": 0}, {"replicates": 5}, {"scenarios": ["chain"]}):
        with pytest.raises(ca.InputError, match=r"r lacks a data set.*--benchmark"):
            ca.benchmark(["r"], **other)
    with pytest.raises(ca.InputError, match="exported for a benchmark"):
        ca.audit("r")


@pytest.mark.slow
def test_an_audits_export_is_a_control_and_a_method_of_a_benchmark(home):
    ca.export("r", stages=["baselines"], protocol=1, **PLAN)
    score(home / "r")
    ca.audit("mine.py:lagged", controls=["r"], params={"lag": 1}, out="run", **QUIET)
    auroc = ca.load_fits("run").groupby("method").auroc.agg(list)
    assert auroc["r"] == auroc["candidate"] and len(auroc["r"]) == 4
    assert ca.benchmark(["r", "ols"], **QUIET).table.cells[0].mean == pytest.approx(np.mean(auroc["r"]))
    with pytest.raises(ca.InputError, match="r lacks a data set"):
        ca.audit("ols", controls=["r"], seed=0)


def test_an_export_that_fails_halfway_can_be_made_again(home, monkeypatch):
    written = []

    def fill_the_disk(path, *arguments, **options):
        written.append(path)
        path.write_text("1,")
        if len(written) == 3:
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(ca.InputError, match="No space left"):
        patch.setattr(np, "savetxt", fill_the_disk)
        ca.export("r", benchmark=True, **PLAN | {"seed": 1})
    assert ca.export("r", benchmark=True, **PLAN) == len(list((home / "r" / "data").iterdir()))
    with pytest.raises(ca.InputError, match="not an empty folder"):
        ca.export("r", benchmark=True, **PLAN)
