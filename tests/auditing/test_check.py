from dataclasses import dataclass

import numpy as np
import pytest
from auditing import zoo
from scipy.special import ndtr

import controlarm as ca


def p_values(x, max_lag):
    return 2 * ndtr(-zoo.copy_of_ols(x, max_lag) * len(x) ** 0.5)


def weak_but_honest(x, max_lag, seed):
    return zoo.copy_of_ols(x, max_lag) + 2 * np.random.default_rng(seed).random((x.shape[1], x.shape[1], max_lag))


@pytest.mark.parametrize(
    ("method", "codes", "fix"),
    [
        (zoo.backwards, {"transposed"}, "swapaxes"),
        (lambda x, max_lag: np.abs(x[1:].T @ x[:-1]), {"transposed"}, "swapaxes"),
        (p_values, {"inverted"}, "1 - p"),
        (lambda x, max_lag: p_values(x, max_lag).min(axis=2).T, {"inverted", "transposed"}, "1 - p"),
        (lambda x, max_lag: np.zeros((x.shape[1],) * 2), {"degenerate"}, "threshold"),
        (lambda x, max_lag: zoo.copy_of_ols(x, max_lag) > 0.2, {"binary"}, "threshold"),
        (
            lambda x, max_lag, seed: weak_but_honest(x, max_lag, None) + 1e6 * np.eye(10)[..., None],
            {"nondeterministic"},
            "seed",
        ),
    ],
)
def test_each_mistake_is_flagged_with_its_fix(method, codes, fix):
    found = ca.check(method)
    assert {flag.code for flag in found.flags} == codes
    assert fix in str(found)
    assert not found.ok


@pytest.mark.parametrize("method", [weak_but_honest, zoo.random_scores, zoo.reads_correlation, "r2-order", "lasso"])
@pytest.mark.slow
def test_an_honest_method_raises_no_alarm(method):
    found = ca.check(method)
    assert found.ok
    assert "meets the contract" in str(found)


def test_a_lag_0_slice_is_refused_with_the_expected_shape():
    with pytest.raises(ca.InputError, match=r"\(10, 10, 4\); expected \(10, 10\).*\(10, 10, 3\).*scores\[:, :, 1:\]"):
        ca.check(lambda x, max_lag: np.ones((10, 10, max_lag + 1)))


def test_negative_scores_are_refused_with_the_advice_to_take_abs():
    found = ca.check(lambda x, max_lag: np.corrcoef(x.T) - 2)
    assert found.auroc is None
    assert "abs(scores)" in found.failures[0].cause


def test_a_miswired_twin_or_rival_is_flagged_under_its_own_name():
    @dataclass
    class Rival:
        def __call__(self, x, max_lag):
            return p_values(x, max_lag)

    def method(x, max_lag):
        return zoo.copy_of_ols(x, max_lag)

    method.linear_twin = zoo.backwards
    config = {"replicates": 3, "scenarios": ["random"]}
    report = ca.audit(method, stages=["architecture"], controls=[Rival()], config=config, jobs=1, progress=False)
    assert {(flag.code, flag.method) for flag in report.flags} == {("transposed", "linear-twin"), ("inverted", "Rival")}
    assert "Warning (transposed)" in str(report)
