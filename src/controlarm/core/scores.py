"""What a method returns, and the rules that it must meet."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.errors import InputError, unknown
from controlarm.core.labels import column_names, in_order, places
from controlarm.core.series import default_names
from controlarm.core.text import listing

if TYPE_CHECKING:
    import pandas as pd

Forecaster = Callable[[Floats], Floats]


class ShapeError(InputError):
    """A method returned something other than one of the contract's shapes."""


@dataclass(frozen=True, eq=False)
class Scores:
    """Confidence in each edge, `(cause, effect)` or `(cause, effect, lag - 1)`: non-negative, higher is surer.

    `to_frame()` lists the edges between different variables, strongest first, as `cause`, `effect`, `lag`, `score`
    and `pvalue`.

    Args:
        values: The scores. A data frame is read by its labels. A masked cell, or one that a sparse matrix leaves out,
            scores 0.
        pvalues: In the shape of `values`.
        names: The variables' names.
        notes: Sentences for the reader.
        flags: Codes that an audit counts, such as `grid-edge`. `undertrained` keeps a verdict from resting on the fit.
        forecaster: A function from `(time, variable)` data to an array of that shape, whose row `t` predicts row
            `t + 1` from rows up to `t`. It gives the metric `test_error`, and is never stored.
        lag0: `(cause, effect)` scores of same-time edges, on the scale of `values`.
        selected: True for the edges that the method itself would report, by pair or in the shape of `values`.
        lag0_directed: The same-time scores as the method orients them, where `lag0` only says that a pair is linked.

    Attributes:
        merged: Each pair's largest score over the lags.
    """

    values: Floats
    pvalues: Floats | None = None
    _: KW_ONLY
    names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    forecaster: Forecaster | None = field(default=None, repr=False)
    lag0: Floats | None = None
    selected: Mask | None = None
    lag0_directed: Floats | None = None

    def __post_init__(self) -> None:
        names = _texts(self.names) or column_names(self.values)
        values = _numbers(self.values, "scores", names)
        if values.ndim not in (2, 3) or values.shape[0] != values.shape[1] or not values.size:
            raise ShapeError(f"scores have shape {values.shape}; expected (K, K) or (K, K, max_lag).")
        _refuse_bad_cells(values)
        names = names or default_names(len(values))
        if len(names) != len(values):
            raise InputError(f"{len(names)} names were given for {len(values)} variables.")
        cleaned: dict[str, object] = {"values": values, "names": names}
        cleaned |= {"notes": _texts(self.notes), "flags": _texts(self.flags)}
        if self.pvalues is not None:
            if hasattr(self.pvalues, "toarray"):
                raise InputError("p-values are a sparse matrix, whose empty cells would be p = 0. Give a full array.")
            cleaned["pvalues"] = pvalues = _numbers(self.pvalues, "p-values", names, masked=1.0)
            if pvalues.shape != values.shape:
                raise ShapeError(f"p-values have shape {pvalues.shape}; expected that of the scores, {values.shape}.")
        if self.lag0 is not None:
            cleaned["lag0"] = lag0 = _numbers(self.lag0, "the same-time scores", names)
            if lag0.shape != values.shape[:2]:
                raise ShapeError(f"lag0 has shape {lag0.shape}; expected {values.shape[:2]}, as [cause, effect].")
        if self.lag0_directed is not None:
            cleaned["lag0_directed"] = directed = _numbers(self.lag0_directed, "lag0_directed's scores", names)
            if directed.shape != values.shape[:2]:
                raise ShapeError(f"lag0_directed has shape {directed.shape}; expected {values.shape[:2]}.")
            _refuse_bad_cells(directed, "lag0_directed's scores")
        if self.selected is not None:
            cleaned["selected"] = _selection(self.selected, values.shape, names)
        for name, value in cleaned.items():
            object.__setattr__(self, name, value)

    @classmethod
    def as_checked(cls, **parts: Any) -> Scores:
        """Scores from parts that have been through the checks before. It is internal, for reading a store quickly."""
        scores = object.__new__(cls)
        vars(scores).update(parts)
        return scores

    @property
    def merged(self) -> Floats:
        """`(cause, effect)` scores: each pair's largest over the lags."""
        return merge_lags(self.values)

    def to_frame(self) -> pd.DataFrame:
        """A row for each edge between two different variables, strongest first: cause, effect, lag, score, pvalue."""
        import pandas as pd

        cells = np.indices(self.values.shape).reshape(self.values.ndim, -1)
        names = np.array(self.names, dtype=object)
        frame = pd.DataFrame(
            {
                "cause": names[cells[0]],
                "effect": names[cells[1]],
                "lag": pd.array(cells[2] + 1 if self.values.ndim == 3 else [None] * cells.shape[1], dtype="Int64"),
                "score": self.values.ravel(),
                "pvalue": np.nan if self.pvalues is None else self.pvalues.ravel(),
            }
        )
        return frame[cells[0] != cells[1]].sort_values("score", ascending=False, kind="stable", ignore_index=True)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype=dtype)


def merge_lags(values: Floats) -> Floats:
    return values.max(axis=2) if values.ndim == 3 else values


def among_constants(scores: Scores, varying: Indices, names: tuple[str, ...]) -> Scores:
    """Scores of the `varying` columns, among all the columns `names`. The others score 0, and a note names them."""

    def widened(cells: Floats | Mask, fill: float) -> Floats:
        whole = np.full((len(names), len(names), *np.shape(cells)[2:]), fill)
        whole[np.ix_(varying, varying)] = cells
        return whole

    return replace(
        scores,
        values=widened(scores.values, 0.0),
        pvalues=None if scores.pvalues is None else widened(scores.pvalues, 1.0),
        lag0=None if scores.lag0 is None else widened(scores.lag0, 0.0),
        lag0_directed=None if scores.lag0_directed is None else widened(scores.lag0_directed, 0.0),
        selected=None if scores.selected is None else widened(scores.selected, 0.0) > 0,
        names=names,
        notes=constant_note(names, varying) + scores.notes,
    )


def constant_note(names: tuple[str, ...], varying: Indices) -> tuple[str, ...]:
    """A sentence that names the columns that aren't `varying`, if there are any."""
    constant = [f'"{names[column]}"' for column in np.setdiff1d(np.arange(len(names)), varying)]
    return (f"Constant, and so scored 0: {listing(constant)}.",) if constant else ()


def as_scores(returned: Any, names: tuple[str, ...], max_lag: int) -> Scores:
    """What a method returned for the variables `names`, refused unless it meets the contract."""
    k = len(names)
    expected = f"expected ({k}, {k}) as [cause, effect], or ({k}, {k}, {max_lag}) as [cause, effect, lag - 1]"
    if isinstance(returned, dict) and "values" in returned:
        known = [each.name for each in fields(Scores)]
        if strange := [key for key in returned if key not in known]:
            raise ShapeError(f"the method returned a dict with an {unknown('key', strange[0], known)}")
        returned = Scores(**returned)
    if returned is None or isinstance(returned, dict | str | tuple):
        raise ShapeError(
            f"the method returned {type(returned).__name__}; {expected}, or a controlarm.Scores, "
            'or a dict of its fields with the scores under "values".'
        )
    if isinstance(returned, Scores):
        values = returned.values
    else:
        values = _numbers(in_order(returned, names, "scores", guessed=True), "scores")
    if values.shape not in ((k, k), (k, k, max_lag)):
        fixes = {
            (k, k, max_lag + 1): " If the first slice is lag 0, return scores[:, :, 1:].",
            (max_lag, k, k): " Move the lag axis last: np.moveaxis(scores, 0, 2).",
            (max_lag + 1, k, k): " If the first slice is lag 0, return np.moveaxis(scores[1:], 0, 2).",
        }
        raise ShapeError(f"the method returned shape {values.shape}; {expected}.{fixes.get(values.shape, '')}")
    if not isinstance(returned, Scores):
        return Scores(values, names=names)
    return returned if returned.names == names else _renamed(returned, names)


def _renamed(scores: Scores, names: tuple[str, ...]) -> Scores:
    """A method's scores under the data's names, and in their order if the method's own names say another."""
    if scores.names == default_names(len(names)):
        return replace(scores, names=names)
    if (order := places(scores.names, names, guessed=True)) is None:
        note = "The method's names for the variables are not the data's, so its scores were read in the order given."
        return replace(scores, names=names, notes=(*scores.notes, note))
    if order == sorted(order):
        return replace(scores, names=names)
    parts = {part: getattr(scores, part) for part in ("values", "pvalues", "lag0", "lag0_directed", "selected")}
    ordered = {part: cells[np.ix_(order, order)] for part, cells in parts.items() if cells is not None}
    return replace(scores, names=names, **ordered)


def _texts(items: Any) -> tuple[str, ...]:
    if items is None:
        return ()
    return (items,) if isinstance(items, str) else tuple(map(str, items))


def dense(cells: Any) -> Any:
    """A sparse matrix or a PyTorch tensor, perhaps with a gradient or on a GPU, as an array. The rest is unchanged."""
    if hasattr(cells, "detach"):
        cells = cells.detach().to_dense().cpu()
        return (cells if cells.is_complex() else cells.double()).numpy()
    return cells.toarray() if hasattr(cells, "toarray") else cells


def _numbers(values: Any, what: str, names: tuple[str, ...] = (), masked: float = 0.0) -> Floats:
    if type(values) is not np.ndarray:
        values = dense(in_order(values, names, what))
    try:
        if not np.iscomplexobj(values):
            if isinstance(values, np.ma.MaskedArray):
                values = np.ma.filled(values.astype(np.float64), masked)
            return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ShapeError(f"{what} are not an array of numbers: {error}") from None
    raise InputError(f"{what} are complex numbers. Return their absolute values.")


def _selection(selected: Any, shape: tuple[int, ...], names: tuple[str, ...]) -> Mask:
    marks = _numbers(selected, "the selected edges", names)
    if marks.shape not in (shape, shape[:2]):
        raise ShapeError(f"selected has shape {marks.shape}; expected that of the scores, {shape}.")
    if not ((marks == 0) | (marks == 1)).all():
        raise InputError("selected must hold only True and False: True for each edge that the method reports.")
    return marks != 0


def _refuse_bad_cells(values: Floats, what: str = "scores") -> None:
    if not np.isfinite(values).all():
        raise InputError(
            f"{what} are not all finite: they hold NaN or infinity. Give every cell a number, the diagonal too."
        )
    if values.min() < 0:
        raise InputError(f"{what} are negative. A score is a confidence, not a signed weight: return abs(scores).")
