"""Cards that name their files, as scenarios."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from typer.testing import CliRunner

import controlarm as ca
from controlarm.cli.card import app
from controlarm.read.options import ReadOptions
from controlarm.scenarios.catalogue import as_scenario
from controlarm.scenarios.real.cards import load_card
from controlarm.scenarios.real.catalogue import user_dataset
from controlarm.scenarios.real.cutting import disjoint_subgraphs
from controlarm.scenarios.real.replicates import spread_order
from controlarm.scenarios.scenario import Replicate

NAMES = list("abcdef")
EDGES = "".join(f'[[edge]]\ncause = "{c}"\neffect = "{e}"\n' for c, e in pairwise(NAMES))


def flows(days=1100, seed=0):
    dates = pd.date_range("2001-01-01", periods=days, name="date")
    return pd.DataFrame(np.random.default_rng(seed).normal(50, 9, (days, 6)).round(3), dates, NAMES)


@pytest.fixture
def card(tmp_path):
    flows().to_csv(tmp_path / "flows.csv")

    def card(keys, files='["flows.csv"]'):
        (tmp_path / "valley.toml").write_text(f'files = {files}\nedge_status = "physical"\n{keys}\n{EDGES}')
        return str(tmp_path / "valley.toml")

    return card


def test_years_come_in_order_and_in_raw_units_and_a_stub_is_named(card):
    path = card('replicates = "years"')
    years, scenario = ca.load_data(path), as_scenario(path, {})
    assert [year.label for year in years] == ["2001", "2002", "2003"]
    np.testing.assert_array_equal(years[1].x, flows().loc["2002"])
    np.testing.assert_array_equal(years[1].truth, np.eye(6, k=1))
    assert (scenario.name, scenario.available, list(scenario.hashes)) == (path, 3, ["flows.csv"])
    assert any('Left out "2004"' in note for note in scenario.notes)
    for year in years:
        np.testing.assert_array_equal(scenario.draw(Replicate(year.replicate, 0)).x, year.x)


def test_each_file_is_a_recording_whatever_its_order_of_columns(card, tmp_path):
    (tmp_path / "runs [1]").mkdir()
    flows(100, 1).to_csv(tmp_path / "runs [1]" / "1.csv", sep=";", decimal=",")
    flows(120, 2)[NAMES[::-1]].to_csv(tmp_path / "runs [1]" / "2.csv")
    first, second = ca.load_data(card('replicates = "recordings"', '["runs [1]/*.csv"]'))
    assert (first.label, first.x.shape, second.label, second.names[0]) == ("1.csv", (100, 6), "2.csv", "f")
    np.testing.assert_array_equal(second.truth, first.truth.edges.T)


def test_episodes_are_cut_at_their_own_gaps(card, tmp_path):
    table = flows(200).assign(run=np.repeat(["x", "y"], 100))
    table.iloc[150, 2] = np.nan
    table.to_csv(tmp_path / "flows.csv", index=False)
    episodes = ca.load_data(card('replicates = "episodes"\nread = { episode = "run" }'))
    assert [each.series.spans for each in episodes] == [((0, 100),), ((0, 50), (50, 99))]


def test_a_gap_costs_only_the_subgraph_that_has_it(card, tmp_path):
    table = flows()
    table.iloc[:600, 0] = table.iloc[600:, 5] = np.nan  # So no row is complete.
    table.to_csv(tmp_path / "flows.csv")
    groups = ca.load_data(card('replicates = "subgraphs"\nsubgraph_size = 3'))
    assert {group.label: len(group.x) for group in groups} == {"a, b, c": 500, "d, e, f": 600}


@given(st.integers(0, 999), st.integers(3, 6))
def test_subgraphs_are_connected_and_share_no_variable(seed, size):
    edges = np.random.default_rng(seed).random((40, 40)) < 0.03
    groups = disjoint_subgraphs(edges, size)
    assert len(set(np.concatenate(groups))) == size * len(groups)
    assert all(connected_components(edges[np.ix_(group, group)], directed=False)[0] == 1 for group in groups)


@given(st.integers(8, 300), st.integers(4, 8))
def test_the_first_few_replicates_leave_no_long_stretch_out(count, few):
    assert sorted(spread_order(count)) == list(range(count))
    assert np.diff([*sorted(spread_order(count)[:few]), count]).max() <= 0.5 * count


@pytest.mark.parametrize(
    ("keys", "files", "message"),
    [
        ('replicates = "year"', '["flows.csv"]', 'Did you mean "years"'),
        ('replicates = "episodes"', '["flows.csv"]', "needs the column that labels them"),
        ("subgraph_size = 3", '["flows.csv"]', "goes with replicates"),
        ('replicates = "subgraphs"\nsubgraph_size = 7', '["flows.csv"]', "connect no 7 variables"),
        ('replicates = "years"\nread = { time = "none" }', '["flows.csv"]', "needs a column of dates"),
        ('replicates = "years"\nmax_lag = 400', '["flows.csv"]', "No replicate of valley has"),
        ('read = { decimals = "," }', '["flows.csv"]', 'Did you mean "decimal"'),
        ("read = { separator = 5 }", '["flows.csv"]', "separator"),
        ("read = { encoding = 5 }", '["flows.csv"]', "encoding"),
        ('replicates = "years"', "[]", "names none"),
        ("", "[]", "does not say where its data is"),
        ("", '["flow.csv"]', "does not exist"),
        ("", '["*.txt"]', "matches"),
    ],
)
def test_a_bad_card_is_refused_with_the_fix(card, keys, files, message):
    with pytest.raises(ca.InputError, match=message):
        as_scenario(card(keys, files), {})


def test_a_template_names_its_files_and_how_they_were_read(tmp_path, monkeypatch):
    flows().to_csv(tmp_path / "flows.csv", na_rep="gone")
    out = tmp_path / "valley.toml"
    CliRunner().invoke(app, ["new", str(tmp_path / "flows.csv"), "--missing", "gone", "--out", str(out)])
    assert 'files = ["flows.csv"]\nread = { missing = ["gone"] }' in out.read_text()
    text = (
        out.read_text().replace("# replicates =", "replicates =").replace("max_lag", 'edge_status = "exact"\nmax_lag')
    )
    out.write_text(text + EDGES)
    monkeypatch.chdir(tmp_path.parent)
    assert len(ca.load_data(out)) == 3
    assert "Raw units alone, pointing links" in CliRunner().invoke(app, ["show", str(out)]).stdout


def test_the_stored_card_of_format_2_loads():
    card = load_card(Path(__file__).parents[2] / "fixtures" / "format-2" / "card.toml")
    assert [(e.status, e.source) for e in card.edges] == [("physical", "The river network"), ("heuristic", "A map")]
    files = card.files
    assert (files.patterns, files.replicates, files.subgraph_size) == (("gauges/*.csv",), "subgraphs", 3)
    assert (files.read.decimal, files.read.missing) == (",", ("-999",))


def test_a_code_for_a_missing_value_is_never_scored_as_measured_unasked(card, tmp_path):
    table, file = flows(200), tmp_path / "flows.csv"
    table.iloc[50:60, :2] = -200
    table.to_csv(file)
    path = card("")
    for use in (
        lambda: ca.load_data(path),
        lambda: user_dataset([file], path, ReadOptions()),
        lambda: as_scenario(f"planted:{file}", {}),
    ):
        with pytest.raises(ca.InputError, match=r'-200 \(20 cells in "a" and "b"\).*missing = \[-200\]'):
            use()
    shown = CliRunner().invoke(app, ["show", path])
    assert (shown.exit_code, "missing = [-200]" in shown.stdout) == (0, True)
    np.testing.assert_array_equal(ca.load_data(card("read = { missing = [-200] }"))[0].x, table[table.a > 0])
    np.testing.assert_array_equal(ca.load_data(card('read = { missing = "none" }'))[0].x, table)


def test_data_is_read_as_its_card_says_unless_a_flag_says_otherwise(card, tmp_path):
    path, file, weekly = card('read = { resample = "1w" }'), tmp_path / "flows.csv", flows().resample("W").mean()
    np.testing.assert_allclose(user_dataset([file], path, ReadOptions()).raw.x, weekly)
    assert user_dataset([file], path, ReadOptions(resample="1d")).raw.rows == 1100
    other = file.rename(tmp_path / "other.csv")  # The card says nothing of this file.
    assert user_dataset([other], path, ReadOptions()).raw.rows == 1100
