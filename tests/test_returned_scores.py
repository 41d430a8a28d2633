"""Scores that come as a labelled frame, a masked array or a sparse matrix mean what they say."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import controlarm as ca

K = 12  # Past 10, so that "x10" sorts before "x2".
S = np.random.default_rng(0).random((K, K))
NAMES = [f"gauge {letter}" for letter in "qwertyuiopas"]
LABELS = {
    "numbers": range(K),
    "from 1": range(1, K + 1),
    "numbered": [f"V{k}" for k in range(K)],
    "letters": list("ABCDEFGHIJKL"),
    "the data's": NAMES,
}
BACKWARDS = slice(None, None, -1)


def read(returned, names=NAMES):
    x = pd.DataFrame(np.random.default_rng(1).standard_normal((60, K)), columns=names)
    return ca.discover(x, lambda x, max_lag: returned, max_lag=2)


def frame(labels, cells=S):
    return pd.DataFrame(cells, index=list(labels), columns=list(labels))


@given(st.sampled_from(list(LABELS)), st.permutations(range(K)), st.permutations(range(K)), st.booleans())
def test_a_frame_is_read_by_its_labels_in_any_order(kind, rows, columns, wrapped):
    shuffled = frame(LABELS[kind]).iloc[rows, columns]
    scores = read(ca.Scores(shuffled, (1 - shuffled).iloc[BACKWARDS], lag0=shuffled) if wrapped else shuffled)
    np.testing.assert_array_equal(scores.values, S)
    assert list(scores.names) == NAMES
    if wrapped:
        np.testing.assert_array_equal([scores.pvalues, scores.lag0], [1 - S, S])


def test_an_xarray_is_read_by_its_coordinates():
    cells = np.dstack([S, S.T])
    labelled = xr.DataArray(cells, {"cause": NAMES, "effect": NAMES}, ("cause", "effect", "lag"))
    np.testing.assert_array_equal(read(labelled.sortby("cause")).values, cells)


@pytest.mark.parametrize(
    ("returned", "names", "message"),
    [
        (frame([f"{name}!" for name in NAMES]), NAMES, r"can't be matched.*to_numpy\(\)"),
        (frame([0] * K), NAMES, "can't be matched"),
        (pd.DataFrame(S, columns=NAMES[BACKWARDS]), NAMES, "Label both, or neither"),
        (frame(LABELS["numbered"]), LABELS["numbered"][BACKWARDS], "may count the columns or name them"),
        (frame(NAMES).rename_axis(index="effect", columns="cause"), NAMES, "causes come first"),
        (frame(NAMES).iloc[1:], NAMES, r"returned shape \(11, 12\)"),
    ],
)
def test_labels_that_leave_doubt_are_refused(returned, names, message):
    with pytest.raises(ca.InputError, match=message):
        read(returned, names)


def test_scores_with_names_of_their_own_are_read_in_order_with_a_note():
    scores = read(ca.Scores(S, names=[f"{name}!" for name in NAMES]))
    np.testing.assert_array_equal(scores.values, S)
    assert "read in the order given" in scores.notes[-1]


def test_a_masked_cell_is_no_edge():
    hidden = S > 0.5
    masked = np.ma.array(np.where(hidden, np.nan, S), mask=hidden)
    np.testing.assert_array_equal(read(masked).values, S * ~hidden)
    scores = read(ca.Scores(masked, masked, lag0=masked, selected=np.ma.array(S > 0, mask=hidden)))
    np.testing.assert_array_equal([scores.pvalues, scores.lag0], [np.where(hidden, 1, S), S * ~hidden])
    np.testing.assert_array_equal(scores.selected, ~hidden)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array, sparse.lil_array])
def test_a_sparse_matrix_is_scores_or_a_graph_but_not_p_values(kind):
    kept = S * (S > 0.5)
    np.testing.assert_array_equal(read(kind(kept)).values, kept)
    assert ca.evaluate(kind(kept), kind(kept > 0))["auroc"] == 1
    with pytest.raises(ca.InputError, match="would be p = 0"):
        ca.Scores(S, kind(kept))


def test_a_sparse_tensor_is_read():
    torch = pytest.importorskip("torch")
    np.testing.assert_array_equal(read(torch.tensor(S).to_sparse()).values, S)


@pytest.mark.parametrize("labels", [range(K), NAMES])
def test_evaluate_matches_two_frames(labels):
    assert ca.evaluate(frame(labels).iloc[BACKWARDS], frame(labels, S > 0.5).iloc[:, BACKWARDS])["auroc"] == 1


@pytest.mark.parametrize("lag0", [S[..., None], S[1:], S.astype(complex), "none"])
def test_same_time_scores_of_the_wrong_form_are_refused_and_never_dropped(lag0):
    with pytest.raises(ca.InputError, match=r"lag0 has shape|same-time scores"):
        read({"values": S, "lag0": lag0})
