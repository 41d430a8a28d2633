import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import controlarm as ca
from controlarm.scenarios.systems.catalogue import SYSTEMS

SHAPES = {
    "chain": (2000, 5),
    "fork": (2000, 5),
    "random": (3000, 10),
    "var2": (3000, 5),
    "regime": (4000, 3),
    "lorenz63": (1000, 3),
    "lorenz96": (1500, 10),
    "causeme-linear": (800, 10),
    "intervention-var": (300, 10),
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_every_system_gives_finite_data_and_a_graph_that_can_be_scored(name):
    data = ca.simulate(name, seed=3)
    assert data.x.shape == SHAPES.get(name, data.x.shape)
    assert np.isfinite(data.x).all() and data.x.flags.c_contiguous and data.x.std(axis=0).min() > 0.01
    assert not data.truth.edges.diagonal().any()
    assert ca.evaluate(data.truth.edges, data.truth)["auroc"] == 1
    assert np.array_equal(data.x, ca.simulate(name, seed=3).x)
    assert not np.array_equal(data.x, ca.simulate(name, seed=4).x)


@pytest.mark.parametrize("name", SYSTEMS)
def test_the_fewest_variables_work(name):
    assert ca.simulate(name, variables=SYSTEMS[name].fewest, rows=50).x.shape == (50, SYSTEMS[name].fewest)


@pytest.mark.parametrize("name", SYSTEMS)
@given(seed=st.integers(0, 2**31), holdout=st.integers(1, 60), noise=st.sampled_from([0, 0.5]))
def test_a_holdout_leaves_the_data_alone(name, seed, holdout, noise):
    plain = ca.simulate(name, seed, rows=40, observation_noise=noise)
    longer = ca.simulate(name, seed, rows=40, observation_noise=noise, holdout=holdout)
    assert plain.holdout is None and longer.holdout.shape == (holdout, plain.x.shape[1])
    assert np.array_equal(plain.x, longer.x) and np.array_equal(plain.truth.edges, longer.truth.edges)


def test_a_holdout_is_the_rows_that_come_next():
    assert np.array_equal(ca.simulate("var2", rows=100, holdout=20).holdout, ca.simulate("var2", rows=120).x[100:])


def test_observation_noise_is_in_each_variables_standard_deviations():
    clean, noisy = (ca.simulate("lorenz63", rows=20_000, observation_noise=level).x for level in (0, 0.6))
    assert (noisy - clean).std(axis=0) == pytest.approx(0.6 * clean.std(axis=0), rel=0.02)


def test_causeme_sizes_bring_their_own_rows():
    assert [len(ca.simulate("causeme-linear", variables=k).x) for k in (5, 10, 20)] == [500, 800, 1000]


@pytest.mark.parametrize(("name", "variables"), [("causeme-linear", 20), ("causeme-nonlinear", 10)])
def test_exploding_draws_are_drawn_again_and_counted(name, variables):
    samples = [ca.simulate(name, seed, variables=variables) for seed in range(10)]
    assert sum(sample.redraws for sample in samples) >= 10
    assert all(sample.x.std(axis=0).max() < 100 for sample in samples)


def test_empty_graphs_are_drawn_again():
    samples = [ca.simulate("additive", seed, variables=2, rows=20) for seed in range(20)]
    assert all(sample.truth.edges.sum() == 1 for sample in samples)
    assert any(sample.redraws for sample in samples)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("lorenz-96", {}, 'Did you mean "lorenz96"'),
        (["chain"], {}, "unknown system"),
        ("chain", {"density": 0.2}, 'unknown parameter of chain "density"'),
        ("chain", {"row": 20}, 'Did you mean "rows"'),
        ("chain", {"rows": 10.5}, "rows must be a whole number"),
        ("chain", {"rows": 10**10}, "over the limit"),
        ("chain", {"seed": -1}, "seed must be"),
        ("chain", {"holdout": -1}, "holdout must be"),
        ("chain", {"coupling": 0}, "coupling must be a number above 0"),
        ("chain", {"coupling": float("nan")}, "coupling must be"),
        ("chain", {"observation_noise": "0.1"}, "observation_noise must be"),
        ("random", {"density": 1.5}, "density must be a number above 0 and at most 1"),
        ("random", {"density": 1, "variables": 3}, "none of 1,000 draws.*density"),
        ("regime", {"variables": 2}, "at least 3"),
        ("lorenz63", {"variables": 4}, "at most 3 variables"),
        ("lorenz63", {"coupling": 0.1}, "came to rest"),
        ("lorenz96", {"forcing": 1e4, "rows": 20}, "exploded"),
        ("delayed", {"nonlinearity": 0.3, "tanh_weight": 0.3}, "Give one of them"),
    ],
)
def test_bad_input_is_refused(name, parameters, message):
    with pytest.raises(ca.InputError, match=message):
        ca.simulate(name, **parameters)
