from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import controlarm as ca
from controlarm import InputError
from controlarm.cli.card import app
from controlarm.read.options import ReadOptions
from controlarm.scenarios.real.cards import Edge, load_card, shipped_cards
from controlarm.scenarios.real.catalogue import DataAbsent, load_dataset, user_dataset
from controlarm.scenarios.real.published import PUBLISHED
from controlarm.scenarios.real.readings import readings

NAMES = ("rain", "river", "lake", "sea")


def edge(cause, effect, status="physical", more=""):
    return f'[[edge]]\ncause = "{cause}"\neffect = "{effect}"\nstatus = "{status}"\n{more}\n'


def pairs(mask):
    return {(NAMES[cause], NAMES[effect]) for cause, effect in np.argwhere(mask)}


@pytest.fixture
def card(tmp_path):
    def card(text):
        (tmp_path / "water.toml").write_text(text, encoding="utf-8-sig")
        return tmp_path / "water.toml"

    return card


@pytest.fixture
def data(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(50, 9, (80, 4)), columns=NAMES)
    frame.iloc[40, 1] = np.nan
    frame.to_csv(tmp_path / "water.csv", index=False)
    return tmp_path / "water.csv"


def test_a_card_needs_only_its_edges(card):
    loaded = load_card(card(edge("rain", "river", more='lag = 5\nsource = "a survey"')))
    assert (loaded.name, loaded.max_lag) == ("water", 5)
    assert loaded.edges == (Edge("rain", "river", 5, "physical", "a survey", ""),)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_card_reads_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "rhine.toml").write_text(edge("Köln", "Düsseldorf"), encoding=encoding)
    assert load_card(tmp_path / "rhine.toml").pairs == (("Köln", "Düsseldorf"),)


def test_readings_add_up_and_mask_what_they_leave_out(card):
    edges = edge("rain", "river") + edge("river", "lake", "heuristic") + edge("sea", "rain", "disputed")
    strict, heuristic, disputed = readings(load_card(card('indirect = [["rain", "lake"]]\n' + edges)), NAMES)
    assert (strict.name, heuristic.name, disputed.name) == ("strict", "plus heuristic", "plus disputed")
    assert pairs(strict.truth.edges) == {("rain", "river")}
    assert pairs(strict.truth.excluded) == {("river", "lake"), ("sea", "rain"), ("rain", "lake")}
    assert pairs(heuristic.truth.edges) == {("rain", "river"), ("river", "lake")}
    assert pairs(disputed.truth.excluded) == {("rain", "lake")}

    scores = strict.truth.edges + 5.0 * strict.truth.excluded
    assert ca.evaluate(scores, strict.truth)["auroc"] == 1


def test_lags_are_scored_only_where_every_edge_has_one(card):
    both = load_card(card(edge("rain", "river", more="lag = 2") + edge("river", "lake", "heuristic")))
    strict, generous = readings(both, NAMES)
    assert np.argwhere(strict.truth.by_lag).tolist() == [[0, 1, 1]]
    assert generous.truth.by_lag is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (edge("rain", "river") + edge("rain", "river", "heuristic"), "twice, as physical and as heuristic"),
        (edge("rain", "river") * 2, "rain → river is listed twice"),
        ('variables = ["rain", "river"]\n' + edge("rain", "rivr"), 'unknown variable "rivr". Did you mean "river"'),
        (edge("rain", "river", "phisical"), 'edge 1: unknown status "phisical". Did you mean "physical"'),
        (edge("rain", "rain"), "causes itself"),
        (edge("rain", "river", more="lag = 0"), "lag must be a whole number of at least 1"),
        (edge("rain", "river", more='lag = "1"'), "lag must be a whole number"),
        ("max_lag = 1\n" + edge("rain", "river", more="lag = 2"), "Raise max_lag"),
        (edge("rain", "river", more="max_lag = 2"), r"Move it above the first \[\[edge\]\]"),
        ('[[edge]]\ncause = "rain"', "edge 1: effect is missing"),
        ('[edge]\ncause = "rain"', r"written as \[\[edge\]\] tables"),
        ('license = "MIT"', 'Did you mean "licence"'),
        ('indirect = ["rain", "lake"]', "list of pairs"),
        ('indirect = [["rain", "river"]]\n' + edge("rain", "river"), "both as an edge and as indirect"),
        ("format = 4", "reads formats 1 to 3"),
        ("\nname = water", "not TOML.*line 2"),
        ("indirect = " + "[" * 5000 + "]" * 5000, "over 20 deep"),
        ("read" + ".a" * 50 + " = 1", "over 20 deep"),
        ("verdict_max_lag = 1", "goes with verdict_rows"),
        ("[[published]]\nscores = { cMLP = 0.6 }", "published 1: source is missing"),
        ('[[published]]\nsource = "a paper"\nscores = { cMLP = "0.6" }', 'score of "cMLP" must be a number'),
        ('[[published]]\nsource = "a paper"\nscores = { cMLP = {} }', 'score of "cMLP" must be a number'),
        ('[[published]]\nsource = "a paper"\nmetric = "auc"\nscores = {}', 'Did you mean "auroc"'),
        ('[[recording]]\nname = "monday"', "recording 1: files is missing"),
        ('[[recording]]\nfiles = ["a.csv"]', r"Add \[\[recording.edge\]\] tables"),
        ('[[recording]]\nfiles = ["a.csv"]\nmax_lag = 2', r"Move it above the first \[\[recording\]\]"),
        (edge("rain", "sea") + '[[recording]]\nfiles = ["a.csv"]\n' * 2, '2 recordings are called "a.csv"'),
        ('files = ["b.csv"]\n' + edge("rain", "sea") + '[[recording]]\nfiles = ["a.csv"]', "files can't go with"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_card_is_refused_with_the_fix(card, text, message):
    with pytest.raises(InputError, match=message):
        load_card(card(text))


@pytest.mark.parametrize("variables", ["", 'variables = ["rain", "rivr"]\n'])
def test_a_variable_that_the_data_lacks_gets_the_nearest_name(card, data, variables):
    with pytest.raises(InputError, match=r'card "water".*"rivr". Did you mean "river"'):
        user_dataset([data], card(variables + edge("rain", "rivr")), ReadOptions())


def test_a_users_data_set_is_standardised_and_cut_at_gaps(card, data):
    dataset = user_dataset([data], card('variables = ["river", "rain"]\n' + edge("rain", "river")), ReadOptions())
    assert dataset.series.names == ("river", "rain")
    assert dataset.series.spans == ((0, 40), (40, 79))
    np.testing.assert_allclose([dataset.series.x.mean(0), dataset.series.x.std(0)], [[0, 0], [1, 1]], atol=1e-12)
    assert list(dataset.hashes) == ["water.csv"]


def test_shipped_cards_give_their_provenance():
    assert shipped_cards() == sorted([*PUBLISHED, "lorenz96"])
    for card in map(load_card, shipped_cards()):
        assert all([card.origin, card.licence, card.preprocessing, card.confounders, *(e.source for e in card.edges)])
        assert card.edges or (card.edge_status and card.edge_source)
        assert card.simulated == (
            card.name in ("lorenz96", "fmri-feedback", "netsim", "dream3", "dream4", "dream4-100")
        )
        assert not card.simulated or "simulated" in card.description.lower() or card.name == "lorenz96"


def test_a_shipped_card_is_found_by_a_name_that_comes_as_a_path():
    assert load_card(Path("rivers")) == load_card("rivers")


def test_the_lorenz96_card_is_the_simulators_graph():
    sample = ca.simulate("lorenz96")
    (strict,) = readings(load_card("lorenz96"), sample.series.names)
    np.testing.assert_array_equal(strict.truth.edges, sample.truth.edges & ~np.eye(10, dtype=bool))


def test_absent_data_names_the_remedy_and_not_the_user(tmp_path, monkeypatch):
    """The message stands in every report that lacks a data set."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CONTROLARM_DATA", str(tmp_path / "data"))
    with pytest.raises(DataAbsent, match=r"not in ~/data/climate\. Run `controlarm data fetch climate"):
        load_dataset("climate")


@pytest.mark.parametrize(("name", "rows"), [("climate", 750), ("finance", 1893), ("rivers", 1095)])
def test_the_real_data_sets_are_one_unbroken_series(real_data, name, rows):
    dataset = load_dataset(name)
    assert (dataset.series.rows, dataset.series.names) == (rows, dataset.card.variables)
    assert dataset.series.episode is None


def test_finance_is_log_returns(real_data):
    returns = np.log(pd.read_csv(real_data / "finance" / "sector_etfs.csv", index_col=0)).diff()[1:]
    np.testing.assert_allclose(load_dataset("finance").series.x, (returns - returns.mean()) / returns.std(ddof=0))


def test_card_show_gives_sources_and_readings():
    shown = CliRunner().invoke(app, ["show", "climate"]).stdout
    assert "ENSO → PNA: Trenberth and Hurrell 1994, cited by arXiv 2605.09169" in shown
    assert "strict: 3 edges among 27 pairs; 3 pairs masked" in shown


def test_a_template_becomes_a_card_whatever_the_names(tmp_path):
    names = ['say "hi" \\', "[red]", "=1+1", "<b>x</b>", "a_b & $c$", "π\x7f"]
    pd.DataFrame(np.random.default_rng(0).normal(size=(30, 6)), columns=names).to_csv(tmp_path / "d.csv", index=False)
    template = CliRunner().invoke(app, ["new", str(tmp_path / "d.csv")]).stdout
    start, example = template.split("# [[edge]]")
    (tmp_path / "d.toml").write_text(start + "[[edge]]" + example.replace("\n# ", "\n"), encoding="utf-8")
    dataset = user_dataset([tmp_path / "d.csv"], tmp_path / "d.toml", ReadOptions())
    assert dataset.series.names == tuple(names)
    assert dataset.card.pairs == ((names[0], names[1]),)
    assert ", ".join(names[:5]) in CliRunner().invoke(app, ["show", str(tmp_path / "d.toml")]).stdout


def test_card_new_never_overwrites(data):
    out = data.with_suffix(".toml")
    assert CliRunner().invoke(app, ["new", str(data), "--out", str(out)]).exit_code == 0
    assert load_card(out).variables == NAMES
    out.write_text("my work")
    assert "already exists" in str(CliRunner().invoke(app, ["new", str(data), "--out", str(out)]).exception)
    assert out.read_text() == "my work"
