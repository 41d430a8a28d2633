"""Cards whose recordings have their own variables and graphs, and cards with published results."""

import numpy as np
import pandas as pd
import pytest

import controlarm as ca
from controlarm.core.record import ScenarioRecord, from_plain, to_plain
from controlarm.scenarios.catalogue import as_scenario
from controlarm.scenarios.real.card_commands import describe_card
from controlarm.scenarios.scenario import Replicate

CARD = """
edge_status = "physical"
max_lag = 2
variables = ["a", "b", "c"]
edge = [{ cause = "a", effect = "b" }]

[[recording]]
files = ["monday.csv"]

[[recording]]
name = "south"
network = "south"
files = ["tuesday.csv"]
indirect = [["d", "a"]]
edge = [{ cause = "d", effect = "c" }, { cause = "c", effect = "a", lag = 2 }]

[[published]]
source = "A paper, table 1"
scores = { old = 0.6, new = { "monday.csv" = 0.7, south = 0.9 } }
"""


@pytest.fixture
def card(tmp_path):
    for seed, (day, names) in enumerate({"monday": "abcz", "tuesday": "dcba"}.items()):
        x = np.random.default_rng(seed).normal(size=(100 + seed, 4))
        pd.DataFrame(x, columns=list(names)).to_csv(tmp_path / f"{day}.csv", index=False)

    def card(text=CARD):
        (tmp_path / "week.toml").write_text(text)
        return str(tmp_path / "week.toml")

    return card


def test_a_recording_has_its_own_variables_and_graph_or_else_the_cards(card):
    monday, south = ca.load_data(card())
    assert (monday.label, monday.names, np.argwhere(monday.truth.edges).tolist()) == ("monday.csv", (*"abc",), [[0, 1]])
    assert (south.label, south.names, south.x.shape) == ("south", (*"dcba",), (101, 4))
    assert np.argwhere(south.truth.edges).tolist() == [[0, 1], [1, 3]]
    assert np.argwhere(south.truth.excluded).tolist() == [[0, 3]]
    scenario = as_scenario(card(), {})
    assert scenario.network_of(Replicate(0, 0)) != scenario.network_of(Replicate(1, 0))
    assert (scenario.measured, scenario.builtin, list(scenario.hashes)) == (True, False, ["monday.csv", "tuesday.csv"])
    shown = describe_card(card())
    assert "south: 101 rows, 4 variables, 2 edges" in shown
    assert "south: c → a at lag 2" in shown


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('cause = "d"', 'cause = "z"', r'recording "south" of week: .*unknown variable "z"'),
        ('monday.csv"]', 'tuesday.csv"]\nvariables = ["a", "b", "z"]', r'recording "tuesday.csv".*"z"'),
        ('name = "south"', 'name = "south"\nvariables = ["a", "c"]', r'"south": unknown variable "d"'),
        ("south = 0.9", "suoth = 0.9", r'\[\[published\]\]: unknown replicate "suoth". Did you mean "south"'),
    ],
)
def test_what_does_not_match_is_refused_by_name(card, old, new, message):
    with pytest.raises(ca.InputError, match=message):
        as_scenario(card(CARD.replace(old, new)), {})


def test_published_results_reach_the_record_and_are_stored(card):
    record = as_scenario(card(), {}).record()
    assert [(each.method, each.mean, each.source) for each in record.published] == [
        ("old", 0.6, "A paper, table 1"),
        ("new", pytest.approx(0.8), "A paper, table 1"),
    ]
    assert from_plain(ScenarioRecord, to_plain(record)) == record


def test_a_simulated_card_is_labelled_so(card):
    scenario = as_scenario(card(f'simulated = true\ndescription = "A week"\n{CARD}'), {})
    assert (scenario.measured, scenario.description) == (False, "Simulated. A week")


def test_verdicts_get_the_middle_of_each_recording_also_under_a_violation(card):
    path = card(f"verdict_rows = 40\n{CARD}")
    whole, first = as_scenario(path, {}), Replicate(0, 0)
    np.testing.assert_array_equal(whole.for_verdicts.draw(first).x, whole.draw(first).x[30:70])
    assert not whole.for_verdicts.published
    noisy = as_scenario(f"{path}+noise=0.5", {}).for_verdicts
    assert (noisy.name, noisy.settings) == (f"{path}+noise=0.5", {"rows": 40, "noise": 0.5})
    assert 0.3 < (noisy.draw(first).x - whole.draw(first).x[30:70]).std() < 0.7
