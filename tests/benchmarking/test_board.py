"""The board: its ranking, the shipped results, and a user's method among them."""

import csv
import io
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_1samp, ttest_rel

import controlarm as ca
from controlarm.benchmarking.board import fitting, ranking, stored
from controlarm.benchmarking.board.record import Scope
from controlarm.benchmarking.board.run import make_plan
from controlarm.benchmarking.plan import Request
from controlarm.engine.fit import perform
from controlarm.methods.catalogue import BUILTINS, PUBLISHED, builtin

SHIPPED = stored.shipped()
FEW = 24  # replicates


def column(values, systems=1, origin=None):
    values = np.array(values, dtype=float)
    origin = np.zeros(values.shape, bool) if origin is None else origin
    return ranking.Column(
        Scope("all", "auroc", values.shape[1], False), list("abcd"[: len(values)]), values, origin, systems
    )


def noisy(means, seed=0, replicates=48):
    rng = np.random.default_rng(seed)
    return np.array(means)[:, None] + rng.normal(0, 0.1, replicates) + rng.normal(0, 0.01, (len(means), replicates))


def test_places_and_ties_come_from_paired_tests():
    values = noisy([0.6, 0.7, 0.7, 0.65])
    cells, leads = ranking.rank(column(values), ["d"])
    assert [(c.best_place, c.worst_place) for c in cells] == [(4, 4), (1, 2), (1, 2), (3, 3)]
    assert [c.place for c in cells] == list(1 + np.argsort(np.argsort(-values.mean(axis=1))))
    assert [(lead.rival, lead.standing) for lead in leads] == [("a", "ahead"), ("b", "behind"), ("c", "behind")]
    assert (cells[0].low, cells[0].high) == pytest.approx(ttest_1samp(values[0], 0).confidence_interval())
    plain = ttest_rel(values[3], values[0]).confidence_interval()  # Ours is wider on the side of any skew.
    assert (
        plain.low - 5e-4 < leads[0].low <= plain.low + 1e-12 and plain.high - 1e-12 <= leads[0].high < plain.high + 5e-4
    )


def test_the_differences_between_systems_are_no_part_of_the_error():
    values = noisy([0.5, 0.5])
    apart = values + np.resize([0.0, 0.1, -0.1], values.shape[1])
    (one, _), (other, _) = (ranking.rank(column(each, systems=3), ())[0] for each in (values, apart))
    assert (one.low, one.high) == pytest.approx((other.low, other.high))


@given(st.integers(0, 1000), st.permutations(range(4)))
def test_the_order_of_the_methods_changes_no_cell(seed, order):
    values = noisy([0.6, 0.602, 0.604, 0.61], seed)
    cells, shuffled = (ranking.rank(column(each, systems=4), ())[0] for each in (values, values[order]))
    assert [replace(cells[old], method="") for old in order] == [replace(cell, method="") for cell in shuffled]


def test_equal_methods_share_a_place():
    cells, (lead,) = ranking.rank(column([noisy([0.7])[0]] * 2, systems=4), ["a"])
    assert [(c.place, c.best_place, c.worst_place) for c in cells] == [(1, 1, 2)] * 2
    assert (lead.mean, lead.standing) == (0, "undecided")


def test_a_method_cannot_win_by_failing_on_a_hard_replicate():
    values = noisy([0.9, 0.6, 0.5])
    values[0, 3] = np.nan
    cells, leads = ranking.rank(column(values), ["a"])
    assert [(c.failed, c.place) for c in cells] == [(1, None), (0, 1), (0, 2)] and not leads


def test_the_shipped_board_has_every_built_in_method_and_cuts_plus_on_over_100_replicates():
    assert {*BUILTINS, "cuts-plus"} <= set(SHIPPED.entrants) <= {*BUILTINS, *PUBLISHED}
    assert len(set(SHIPPED.data["mixed"].hashes)) >= 100
    for name, entrant in SHIPPED.entrants.items():
        assert entrant.seconds > 0 and {"controlarm", "python", "numpy"} <= entrant.versions.keys()
        assert (len(entrant.trials) > 1) == (name in PUBLISHED)
        for data, results in entrant.results.items():
            assert {len(each) for each in results.metrics.values()} == {len(SHIPPED.data[data].hashes)}


@pytest.mark.parametrize("name", [name for name, entry in BUILTINS.items() if entry.kind != "heavy"])
def test_the_shipped_results_are_what_a_method_gives_today(name):
    """On a linear system, which every machine draws alike."""
    control = fitting.PROTOCOL.controls.get(name)
    method = control.method() if control else builtin(name)
    (fit,) = fitting.fits_on(fitting.scenario_named("mixed"), 1, {name: method})
    entrant = SHIPPED.entrants[name]
    assert fitting.settings_of(method) == entrant.settings
    assert perform(fit).metrics["auroc"] == pytest.approx(entrant.results["mixed"].values("auroc")[0], abs=2e-3)


def test_the_board_needs_no_fit_and_writes_nothing(home, capfd, monkeypatch):
    monkeypatch.setattr("controlarm.benchmarking.board.run.open_run", None)
    before = set(home.iterdir())
    assert ca.run_command("board", "--format", "csv") == 0
    rows = list(csv.DictReader(io.StringIO(capfd.readouterr().out)))
    row = next(row for row in rows if (row["method"], row["scope"]) == ("cuts-plus", "all"))
    aurocs = SHIPPED.entrants["cuts-plus"].results["mixed"].values("auroc")
    assert float(row["low"]) < float(row["mean"]) == pytest.approx(aurocs.mean()) and int(row["n"]) == len(aurocs)
    assert {row["scope"] for row in rows} == {"all", "linear", "nonlinear", "interacting", "chaotic", *SHIPPED.data} - {
        "mixed"
    }
    assert set(home.iterdir()) == before


def test_a_name_on_the_board_is_compared_and_not_fitted():
    board = ca.board("cuts-plus")
    assert board.fits.ok == 0 and "cuts-plus takes place" in repr(board) and "--confirm" in repr(board)
    assert {lead.rival for lead in board.leads if lead.scope == "all"} == set(SHIPPED.entrants) - {"cuts-plus"}


def test_options_fit_a_method_of_the_board_again_only_if_they_can_be_for_no_other(home):
    def fitted(*methods, **options):
        return list(make_plan(Request.of(methods, **options)).methods)

    assert fitted("mine.py:lagged", "cuts-plus", "granger", python=sys.executable) == ["mine.py:lagged"]
    assert fitted("granger", params={"orders": "all"}) == ["granger (yours)"]


@pytest.fixture
def small(monkeypatch):
    """Stands in a board of the first few replicates, with the hashes of this machine but for those given."""

    def install(differing=()):
        drawn = fitting.as_drawn_here(fitting.scenario_named("mixed"), FEW)
        hashes = tuple("other" if index in differing else each for index, each in enumerate(drawn.hashes))

        def cut(entrant):
            metrics = {key: each[:FEW] for key, each in entrant.results["mixed"].metrics.items()}
            return replace(entrant, results={**entrant.results, "mixed": stored.Results(metrics)})

        entrants = {name: cut(SHIPPED.entrants[name]) for name in ("ols", "forward-selection", "correlation")}
        data = {**SHIPPED.data, "mixed": replace(drawn, hashes=hashes)}
        monkeypatch.setattr(stored, "shipped", lambda: replace(SHIPPED, data=data, entrants=entrants))

    return install


def test_the_shipped_hashes_are_those_of_the_data():
    drawn, shipped = fitting.as_drawn_here(fitting.scenario_named("mixed"), 3), SHIPPED.data["mixed"]
    assert (drawn.hashes, drawn.variables, drawn.systems) == (
        shipped.hashes[:3],
        shipped.variables[:3],
        shipped.systems,
    )


def test_only_your_method_is_fitted_and_its_folder_opens_again(home, small):
    small()
    name = "<b>&_ | mine"
    board = ca.board({name: "mine.py:lagged"}, out="run", jobs=1, progress=False)
    fits = ca.load_fits("run")
    assert (set(fits.method), len(fits), board.fits.ok) == ({name}, FEW, FEW)
    lead = next(lead for lead in board.leads if (lead.rival, lead.scope) == ("ols", "all"))
    rival = SHIPPED.entrants["ols"].results["mixed"].values("auroc")[:FEW]
    assert lead.n == FEW and lead.mean == pytest.approx(fits.auroc.mean() - rival.mean(), abs=1e-6)
    assert board.column("all")[name].place == 3 and "data fetch" in board.notes[0]
    assert ca.load_run("run") == board and ca.render("run", table=True) == board.table("md")
    page = (home / "run" / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;&amp;_ | mine" in page and name not in page and "--confirm" in page
    with pytest.raises(ca.InputError, match="holds a board"):
        ca.verify("run")
    if shutil.which("pdflatex"):
        body = board.table("latex")
        (home / "paper.tex").write_text(
            rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}",
            encoding="utf-8",
        )
        done = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, text=True, check=False)
        assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_data_that_differs_from_its_hash_is_not_paired(home, small):
    small(differing=(0, 5))
    board = ca.board({"ols": "ols"}, jobs=1, progress=False)
    lead = next(each for each in board.leads if (each.method, each.rival, each.scope) == ("ols (yours)", "ols", "all"))
    assert (lead.n, lead.standing) == (FEW - 2, "undecided") and board.column("all")["ols (yours)"].n == FEW
    assert "2 of the 24 replicates of mixed differ" in board.table("md")


def test_with_no_replicate_in_common_there_is_no_place():
    values = noisy([0.9, 0.6, 0.5])
    cells, leads = ranking.rank(column(values, origin=np.outer([True, False, False], np.ones(48, bool))), ["a"])
    assert [cell.place for cell in cells] == [None, 1, 2] and not leads


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--format", "html"], "format of a board"),
        (["cuts-plsu"], 'Did you mean "cuts-plus"'),
        (["--param", "a=1"], "there is none"),
        (["granger", "--dry-run"], "there is none"),
        (["mine.py:lagged", "--scenario", "lorenz96"], "data set of the board"),
        (["mine.py:lagged", "--scenario", "danube"], "data fetch"),
    ],
)
def test_bad_input_is_refused_before_any_fit(home, words, message):
    with pytest.raises(ca.InputError, match=message):
        ca.run_command("board", *words)
    assert not (home / "runs").exists()
