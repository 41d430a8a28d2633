"""What `discover` found, as a table for the terminal, as CSV, and as a CauseMe result."""

import bz2
import csv
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from controlarm.core.arrays import Floats, Indices, Mask
from controlarm.core.scores import Scores
from controlarm.core.text import count, printable, spreadsheet_text

ROWS_SHOWN = 50


@dataclass(frozen=True, eq=False)
class Edges:
    """Scores, and the cells that are `selected` as edges by the `rule`. Every array has the shape of the scores.

    `qvalues` are p-values adjusted for the false discovery rate. `stability` is the share of resamples that select a
    cell. `caveat` says what the selection does not show.
    """

    method: str
    scores: Scores
    selected: Mask
    rule: str
    caveat: str
    qvalues: Floats | None = None
    stability: Floats | None = None

    def ranked(self, only_selected: bool) -> Indices:
        """The flat indices of cells between different variables, strongest first."""
        cause, effect = np.indices(self.selected.shape)[:2]
        cells = np.flatnonzero(self.selected if only_selected else cause != effect)
        return cells[np.argsort(-self.scores.values.ravel()[cells], kind="stable")]

    def columns(self, cells: Indices) -> dict[str, list[Any] | None]:
        """The table's columns for these flat indices; None for one that the method doesn't give."""
        cause, effect, *lag = np.unravel_index(cells, self.selected.shape)
        names = np.array(self.scores.names, dtype=object)
        figures = {
            "score": self.scores.values,
            "pvalue": self.scores.pvalues,
            "qvalue": self.qvalues,
            "stability": self.stability,
        }
        return {
            "cause": names[cause].tolist(),
            "effect": names[effect].tolist(),
            "lag": (lag[0] + 1).tolist() if lag else None,
            **{name: None if values is None else values.ravel()[cells].tolist() for name, values in figures.items()},
        }


def print_edges(edges: Edges, console: Console) -> None:
    cells = edges.ranked(only_selected=True)
    heading = f"{edges.method}: {count(len(cells), 'edge')} {edges.rule}."
    console.print(Text(printable(heading), style="bold"), soft_wrap=True)
    if len(cells):
        console.print(_table(edges.columns(cells[:ROWS_SHOWN])))
    if len(cells) > ROWS_SHOWN:
        console.print(Text(f"… and {len(cells) - ROWS_SHOWN:,} more; --out writes them all."))
    console.print(Text(edges.caveat), soft_wrap=True)


def edges_csv(edges: Edges, with_qvalues: bool) -> bytes:
    """Every cell between different variables, selected or not, strongest first."""
    cells = edges.ranked(only_selected=False)
    columns = edges.columns(cells)
    if not with_qvalues:
        del columns["qvalue"]
    if edges.stability is None:
        del columns["stability"]
    for side in ("cause", "effect"):
        columns[side] = [spreadsheet_text(name) for name in columns[side] or ()]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*(column or [None] * len(cells) for column in columns.values()), strict=True))
    return text.getvalue().encode()


def causeme_result(
    experiment: str, method_sha: str, params: Mapping[str, Any], fits: Sequence[tuple[Scores, float]]
) -> bytes:
    """The file that CauseMe takes, from each data set's scores and seconds. A pair stands for its strongest lag."""

    def at_strongest_lag(scores: Scores, cells: Any) -> list[Any]:
        if cells.ndim == 3:
            cells = np.take_along_axis(cells, scores.values.argmax(axis=2)[:, :, None], axis=2)
        return cells.ravel().tolist()

    every = [scores for scores, _ in fits]
    result = {
        "method_sha": method_sha,
        "parameter_values": ",".join(f"{name}={value}" for name, value in params.items()),
        "model": experiment.split("_N-")[0],
        "experiment": experiment,
        "scores": [scores.merged.ravel().tolist() for scores in every],
        "runtimes": [seconds for _, seconds in fits],
    }
    if all(scores.pvalues is not None for scores in every):
        result["pvalues"] = [at_strongest_lag(s, np.nan_to_num(np.asarray(s.pvalues), nan=1.0)) for s in every]
    if all(scores.values.ndim == 3 for scores in every):
        result["lags"] = [(scores.values.argmax(axis=2) + 1).ravel().tolist() for scores in every]
    return bz2.compress(json.dumps(result).encode())


def _table(columns: Mapping[str, list[Any] | None]) -> Table:
    formats = {"lag": "d", "score": ".3g", "pvalue": ".2g", "qvalue": ".2g", "stability": ".0%"}
    given = {name: cells for name, cells in columns.items() if cells is not None}
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in given:
        table.add_column(name, justify="right" if name in formats else "left", overflow="fold")
    for row in zip(*given.values(), strict=True):
        table.add_row(*(Text(printable(format(cell, formats.get(n, "")))) for n, cell in zip(given, row, strict=True)))
    return table
