"""`verify` passes an honest folder, and names whatever was changed in another."""

import json
import shutil
import sqlite3
from contextlib import chdir, closing
from pathlib import Path

import numpy as np
import pytest
from benchmarking.conftest import write_files

import controlarm as ca
from controlarm.engine.store import schema

FIT = "baselines/sim.py:draw/observed/1/lasso"
KEY = "(SELECT result FROM fits WHERE stage = 'baselines' AND replicate = 1 AND role = 'lasso')"


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    home = tmp_path_factory.mktemp("honest")
    write_files(home)
    plan = {"scenarios": ["sim.py:draw"], "replicates": 3, "protocol": 1, "jobs": 1, "progress": False}
    with chdir(home):
        ca.audit("mine.py:lagged", ablations=["ols-lag1"], params={"lag": 1}, name="Ours", out="audit", **plan)
        ca.benchmark(["mine.py:lagged", "granger"], out="benchmark", **plan)
    return home


@pytest.fixture
def copy(honest, tmp_path, monkeypatch):
    shutil.copytree(honest, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def sql(statement, *values):
    with closing(sqlite3.connect("audit/run.sqlite")) as store, store:
        return store.execute(statement, values).fetchall()


def differences(folder="audit", refits=0):
    return "\n".join(ca.verify(folder, refits=refits, jobs=1).differences)


def edit_report(folder, change, in_store_too=False):
    report = json.loads(Path(folder, "report.json").read_bytes())
    change(report)
    Path(folder, "report.json").write_text(json.dumps(report))
    if in_store_too:
        with closing(sqlite3.connect(f"{folder}/run.sqlite")) as store, store:
            store.execute("UPDATE plans SET report = ?", (json.dumps(report),))


@pytest.mark.parametrize("folder", ["audit", "benchmark"])
def test_an_honest_folder_passes_with_its_code_and_without(copy, folder):
    before = {path: path.read_bytes() for path in (copy / folder).iterdir()}
    found = ca.verify(folder, refits=1, jobs=1)
    assert (found.differences, found.unchecked) == ((), ())
    assert not found.checked[-1].startswith("0 refits")
    for name in ("mine.py", "sim.py"):
        (copy / name).unlink()
    found = ca.verify(folder, jobs=1)
    assert found.ok and "sim.py:draw" in found.unchecked[0]
    assert {path: path.read_bytes() for path in (copy / folder).iterdir()} == before


@pytest.mark.parametrize("in_store_too", [False, True])
def test_an_edited_verdict_is_named(copy, in_store_too, capsys):
    edit_report("audit", lambda report: report["claims"][-1].update(verdict="survives"), in_store_too)
    assert ca.run_command("verify", "audit", "--refits", "0") == 1
    assert "baselines, beats-baselines, sim.py:draw" in (said := capsys.readouterr().out)
    assert "verdict is 'survives'" in said


def test_a_dropped_claim_and_an_edited_cell_are_named(copy):
    edit_report("audit", lambda report: report["claims"].pop(), in_store_too=True)
    assert "beats-baselines, sim.py:draw is in a new judgement" in differences()
    edit_report("benchmark", lambda report: report["table"]["cells"][0].update(mean=0.999), in_store_too=True)
    assert "the cell sim.py:draw, mine.py:lagged, auroc: mean is 0.999" in differences("benchmark")


def test_an_edited_score_is_named(copy):
    sql(f"UPDATE results SET scores = ? WHERE key = {KEY}", np.ones((4, 4, 3)).tobytes())
    assert f"the fit {FIT} was changed" in differences()


def test_a_score_whose_checksum_was_forged_too_is_caught_by_the_means_and_by_a_refit(copy):
    sql(f"UPDATE results SET scores = ? WHERE key = {KEY}", np.arange(48.0).tobytes())
    joined = f"results JOIN samples ON samples.key = sample WHERE results.key = {KEY}"
    ((_, *cells),) = sql(f"SELECT {schema.result_columns()} FROM {joined}")
    sql(f"UPDATE results SET checksum = ? WHERE key = {KEY}", schema.checksum(cells))
    found = differences(refits=3)
    assert "the mean of baselines, sim.py:draw, observed, lasso, auroc" in found
    assert f"the fit {FIT}: a refit gives other scores" in found


@pytest.mark.parametrize("rows", [f"results WHERE key = {KEY}", f"fits WHERE result = {KEY}"])
def test_a_missing_fit_is_named(copy, rows):
    sql(f"DELETE FROM {rows}")
    assert f"the fit {FIT} is missing" in differences()


def test_an_edited_fits_csv_is_named(copy):
    path = copy / "benchmark" / "fits.csv"
    path.write_text(path.read_text().replace("2,granger,ok", "2,granger,failed"))
    assert "sim.py:draw, observed, 2, granger: status is 'failed'" in differences("benchmark")


@pytest.mark.parametrize(("file", "old", "new"), [("mine.py", "x[lag:])", "x[lag:]).T"), ("sim.py", "0.2", "0.3")])
def test_code_that_no_longer_gives_the_stored_scores_is_named(copy, file, old, new):
    (copy / file).write_text((copy / file).read_text().replace(old, new))
    assert "/mine.py:lagged: a refit gives other scores" in differences("benchmark", refits=1)


def test_the_format_1_fixture_is_judged_as_its_release_judged_it(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format-1" / "audit", tmp_path / "old")
    found = ca.verify(folder, refits=1, jobs=1)
    assert found.differences == ()
    assert all("real-data" in line or "Refits" in line for line in found.unchecked)


@pytest.mark.parametrize(
    "change", [{"stages": []}, {"preset": "full"}, {"protocol": "mine"}, {"seed": 1}, {"looks": [3]}]
)
def test_a_changed_plan_does_not_hide_a_forged_verdict(copy, change):
    def forge(report):
        report["claims"][-1]["verdict"] = "survives"
        report["plan"].update(change)

    edit_report("audit", forge, in_store_too=True)
    ((plan,),) = sql("SELECT plan FROM plans")
    sql("UPDATE plans SET plan = ?", json.dumps(json.loads(plan) | change))
    assert not ca.verify("audit", refits=0).ok


def test_a_report_may_not_claim_another_preset_than_its_fits_had(copy):
    edit_report("audit", lambda report: report["plan"].update(preset="full"), in_store_too=True)
    assert "other seeds than the report's plan gives" in differences()


def test_a_renamed_column_of_fits_csv_is_named(copy):
    path = copy / "audit" / "fits.csv"
    path.write_text(path.read_text().replace(",auroc,", ",AUROC,", 1))
    assert "AUROC is in fits.csv, but not in the store" in differences()


def test_without_refits_none_of_the_folders_code_runs(copy):
    for name in ("mine.py", "sim.py"):
        (copy / name).write_text(f"open('ran-{name}', 'w').close()\n" + (copy / name).read_text())
    assert ca.verify("audit", refits=0).ok and ca.verify("benchmark", refits=0).ok
    assert not list(copy.glob("ran-*"))


@pytest.mark.slow
def test_a_method_from_python_is_refitted_when_it_is_given(tmp_path):
    def lagged(x, max_lag):
        return np.abs(x[:-1].T @ x[1:])

    ca.audit(lagged, stages=["sanity"], scenarios=["chain"], replicates=2, out=tmp_path, jobs=1, progress=False)
    assert "Refits that need" in ca.verify(tmp_path, refits=1, jobs=1).unchecked[0]
    found = ca.verify(tmp_path, lagged, refits=1, jobs=1)
    assert (found.ok, found.unchecked) == (True, ())
    other = ca.verify(tmp_path, lambda x, max_lag: lagged(x, max_lag).T, refits=1, jobs=1)
    assert "a refit gives other scores" in other.differences[0]


@pytest.mark.parametrize("how", ["scenario", "data"])
def test_an_honest_audit_on_one_real_series_verifies(tmp_path, monkeypatch, how):
    monkeypatch.chdir(tmp_path)
    np.savetxt("flows.csv", ca.simulate("chain", variables=3, rows=120).x, delimiter=",", header="a,b,c", comments="")
    files = 'files = ["flows.csv"]\n' * (how == "scenario")
    Path("flows.toml").write_text(f'{files}edge_status = "physical"\n[[edge]]\ncause = "a"\neffect = "b"\n')
    given = (
        {"scenarios": ["flows.toml"]}
        if how == "scenario"
        else {"data": "flows.csv", "card": "flows.toml", "replicates": 2}
    )
    ca.audit("ols", stages=["sanity", "real-data"][how == "data" :], out="run", jobs=1, progress=False, **given)
    found = ca.verify("run", refits=1, jobs=1)
    assert (found.differences, found.unchecked) == ((), ())
