"""The commands, run as a user runs them."""

import csv
import json
import os
import shlex
import subprocess
import sys

import numpy as np
import pytest
from auditing import zoo

import controlarm as ca

METHODS = """
import numpy as np

def lagged(x, max_lag):
    weights = np.linalg.lstsq(x[:-1], x[1:], rcond=None)[0]
    return np.abs(weights)

def flaky(x, max_lag, seed):
    if seed % 3 == 0:
        raise RuntimeError(f"diverged at step {seed}")
    return lagged(x, max_lag) * (np.nan if seed % 7 == 0 else 1)

def broken(x, max_lag):
    raise KeyError("gamma")

def flat(x, max_lag):
    return np.ones(3)

def rounded(x, max_lag, digits=9):
    return lagged(x, max_lag).round(digits)
"""


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(METHODS)
    (tmp_path / "small.toml").write_text('format = 1\nsystems = 4\nscenarios = ["random"]\nstages = ["baselines"]\n')

    def run(command, status=0, **environment):
        """In this process, which saves seconds of imports, unless the command needs an environment of its own."""
        words = shlex.split(command)
        if environment or status == 2:  # Only the real command turns bad input into a message.
            words = [sys.executable, "-m", "controlarm", *words]
            done = subprocess.run(words, capture_output=True, text=True, env=os.environ | environment, check=False)
        else:
            done = subprocess.CompletedProcess(words, ca.run_command(*words), *capfd.readouterr())
        assert done.returncode == status, done.stderr
        return done

    return run


def stored(folder):
    with open(f"{folder}/report.json", encoding="utf-8") as file:  # noqa: PTH123
        return json.load(file)


def test_the_simulated_stages_run_without_pytorch(cli, tmp_path):
    (tmp_path / "hide").mkdir()
    (tmp_path / "hide" / "sitecustomize.py").write_text("import sys\nsys.modules['torch'] = None\n")
    hidden = {"PYTHONPATH": os.pathsep.join(filter(None, [str(tmp_path / "hide"), os.environ.get("PYTHONPATH")]))}
    done = cli("audit bottleneck --preset quick --replicates 3 --out run --verbose", **hidden)
    report = stored("run")
    assert (report["format"], report["protocol"]) == (3, 3)
    stages = {claim["stage"] for claim in report["claims"] if claim["verdict"] != "not tested"}
    assert stages == {"sanity", "architecture", "baselines", "interventions", "specificity"}
    contract = {"stage", "claim", "scope", "verdict", "standing", "provisional", "control", "effect", "low", "high"}
    for claim in report["claims"]:
        assert claim.keys() >= contract | {"n", "reason"}
        assert claim["provisional"]
        assert claim["reason"] in done.stdout
    assert report["scores"][0].keys() == {"stage", "scenario", "arm", "method", "metric", "mean", "n"}
    assert {"auroc", "average_precision", "auroc_by_lag", "test_error"} <= {row["metric"] for row in report["scores"]}
    assert report["fits"] == {"ok": report["fits"]["ok"], "failed": 0, "timeout": 0, "cached": 0}
    assert (tmp_path / "run" / "report.html").exists()
    assert "controlarm[torch]" in cli("audit mamba", 2, **hidden).stderr


def test_one_worker_and_two_agree_and_a_closure_is_audited():
    def notebook_cell(power):
        return lambda x, max_lag, seed: (
            zoo.copy_of_ols(x, max_lag) ** power + zoo.random_scores(x, max_lag, seed)[..., None] / 100
        )

    config = {"replicates": 3, "rows": 120, "scenarios": ["random", "intervention-var"]}
    one, two = (ca.audit(notebook_cell(1), config=config, jobs=jobs, progress=False) for jobs in (1, 2))
    assert one.fits.ok > 90
    assert (one.claims, one.scores, one.flags) == (two.claims, two.scores, two.flags)
    assert len(one.to_frame()) == len(one.claims)


def test_failures_are_counted_grouped_and_can_be_rerun(cli):
    done = cli("audit mine.py:flaky --protocol 1 --stage baselines --out run", 1)
    report = stored("run")
    causes = {failure["cause"].split(":")[0]: failure for failure in report["failures"]}
    assert causes.keys() == {"RuntimeError", "InputError"}
    assert sum(failure["count"] for failure in causes.values()) == report["fits"]["failed"]
    assert "survives" not in {claim["verdict"] for claim in report["claims"]}
    assert min(row["n"] for row in report["scores"] if row["method"] == "candidate") < 8
    rerun = causes["RuntimeError"]["rerun"]
    assert rerun in done.stdout
    assert causes["RuntimeError"]["cause"] in cli(rerun.removeprefix("controlarm"), 1, PYTHONUNBUFFERED="1").stderr


def test_a_method_that_always_fails_stops_the_run(cli):
    assert "gamma" in cli("audit mine.py:broken --out run", 1).stdout
    report = stored("run")
    assert report["stopped"]
    assert report["fits"]["failed"] < 20
    assert "candidate" not in {row["method"] for row in report["scores"]}
    assert {claim["verdict"] for claim in report["claims"]} == {"inconclusive", "not tested"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("audit laso", 'Did you mean "lasso"'),
        ("audit ols --stage baseline", 'Did you mean "baselines"'),
        ("audit ols --preset quik", 'Did you mean "quick"'),
        ("audit mine.py:flat", "expected (10, 10)"),
        ("audit ols --require baselines --replicates 8", "provisional"),
        ("audit ols --data x.csv", "--card"),
        ("audit ols --device cuda", "takes no `device`"),
        ("audit ols --confirm --seed 3", "--seed"),
        ("audit ols --config missing.toml", "missing.toml"),
        ("audit ols --debug nothing", "no fit"),
        ("compare . .", "run"),
    ],
)
def test_bad_input_gets_one_clear_line(cli, command, message):
    done = cli(command, 2)
    assert message in done.stderr
    assert done.stderr.startswith("error: ")
    assert not done.stdout


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"replicats": 4}, 'Did you mean "replicates"'),
        ({"replicates": 1}, "at least 2"),
        ({"margin": "small"}, "margin must be"),
        ({"scenarios": ["lorenz-96"]}, 'Did you mean "lorenz96"'),
        ({"method": {"pc_alfa": 0.1}}, 'Did you mean "pc_alpha"'),
        ({"variables": 3, "scenarios": ["product"]}, "at least 4"),
        ({"format": 4}, "format 4"),
    ],
)
def test_a_bad_config_is_refused(config, message):
    with pytest.raises(ca.InputError, match=message):
        ca.audit("pcmci", config=config)


def test_require_gates_on_a_final_verdict(cli, tmp_path):
    (tmp_path / "one.toml").write_text('format = 1\nscenarios = ["random"]\nstages = ["sanity", "baselines"]\n')
    command = "audit ols --preset standard --config one.toml --out run --require"
    cli(f"{command} sanity")
    assert not any(claim["provisional"] for claim in stored("run")["claims"])
    assert "baselines" in cli(f"{command} baselines", 1).stderr


@pytest.mark.slow
def test_tries_are_counted_and_confirm_draws_fresh_seeds(cli, tmp_path):
    cli("audit mine.py:rounded --config small.toml --out run")
    with (tmp_path / "small.toml").open("a") as file:
        file.write("[method]\ndigits = 1\n")
    cli("audit mine.py:rounded --config small.toml --out run")
    second = stored("run")
    assert (second["versions_tried"], second["fits"]["cached"], second["plan"]["params"]) == (2, 36, {"digits": "1"})
    cli("audit mine.py:rounded --config small.toml --out run --confirm")
    confirmed = stored("run")
    assert (confirmed["versions_tried"], confirmed["fits"]["cached"]) == (1, 0)
    assert confirmed["plan"]["seed"] != 0


def test_a_rival_must_be_beaten_too(cli):
    cli("audit ols --control mine.py:lagged --config small.toml --out run")
    assert "mine.py:lagged" in {lead["control"] for lead in stored("run")["claims"][0]["leads"]}


def test_a_dry_run_counts_the_fits_and_stores_nothing(cli, tmp_path):
    lines = cli("audit mine.py:lagged --config small.toml --out run --dry-run").stdout.splitlines()
    assert [line.split()[:3] for line in lines[1:3]] == [["check", "5", "5"], ["baselines", "40", "40"]]
    assert lines[-1] == "Besides the wiring check, mine.py:lagged is fitted 4 to 4 times."
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_compare_pairs_two_runs_and_refuses_different_plans(cli):
    cli("audit ols-lag1 --config small.toml --out a")
    cli("audit correlation --config small.toml --out b")
    (row,) = [line.split() for line in cli("compare a b").stdout.splitlines() if line.startswith("random")]
    means = [next(s["mean"] for s in stored(run)["scores"] if s["method"] == "candidate") for run in "ab"]
    assert float(row[3]) == pytest.approx(means[0] - means[1], abs=1e-3)
    assert row[-1] == "ahead"
    cli("audit correlation --config small.toml --seed 1 --out c")
    assert "seed (0 against 1)" in cli("compare a c", 2).stderr


@pytest.mark.slow
def test_matrices_from_another_language_get_the_same_verdicts(cli, tmp_path):
    cli("export out --config small.toml")
    folder = tmp_path / "out"
    assert "no .csv file yet" in cli("audit out", 2).stderr
    rows = list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))
    for row in rows:
        x = np.loadtxt(folder / row["data"], delimiter=",", skiprows=1)
        np.savetxt(folder / row["scores"], np.abs(np.linalg.lstsq(x[:-1], x[1:], rcond=None)[0]), delimiter=",")
    cli("audit out --out returned")
    cli("audit mine.py:lagged --config small.toml --name out --out direct")
    assert stored("returned")["claims"] == stored("direct")["claims"]
    assert "export again" in cli("audit out --seed 5", 2).stderr
    assert "not an empty folder" in cli("export out", 2).stderr
    (folder / rows[0]["scores"]).unlink()
    assert f"{rows[0]['scores']} is missing" in cli("audit out --out returned", 1).stdout


def test_list_and_check(cli):
    listed = cli("list").stdout
    assert all(
        name in listed for name in ("mamba", "danube", "shd", "subsample", "lorenz96", "specificity", "standard")
    )
    assert "meets the contract" in cli("check mine.py:lagged").stdout
    assert "KeyError" in cli("check mine.py:broken", 1).stdout


def test_help_loads_no_numerical_library():
    code = "import sys, typer; unwanted = {'numpy', 'rich'} - sys.modules.keys()\n"  # An older typer imports rich.
    code += "from controlarm.cli.main import build; build(); print(unwanted & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"


def test_planning_an_audit_loads_no_numba():
    code = "import sys, controlarm as ca; from controlarm.auditing import planning, settings; ca.audit, ca.find_edges\n"
    code += "planning.make_plan('bottleneck', settings.Settings()).listed; print('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "False\n"
