"""causRCA: logs of a lathe in production, with a row for each change of a variable."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path

import numpy as np

from controlarm.core.series import Series
from controlarm.scenarios.real.cards import Card
from controlarm.scenarios.real.publishers.files import reading
from controlarm.scenarios.real.replicates import RealData

STEP_SECONDS = 0.5
_TEXT_VARIABLES = ("Prog_Name", "Prog_Name_LineNo", "T_ActToolIdent")
_SWITCH = {"True": "1", "False": "0"}


def load(paths: Sequence[Path], card: Card) -> RealData:
    """`paths` has the edges, and then the logs that pass the card's rule, so that none is read before it is needed."""
    graph, *logs = paths
    with reading(graph, card.name), graph.open(encoding="utf-8", newline="") as file:
        card = card.with_edges((e["source_label"], e["target_label"], e["comment"]) for e in csv.DictReader(file))

    def read(position: int) -> Series:
        with reading(logs[position], card.name):
            return read_log(logs[position])

    return RealData(card, tuple(log.stem.rpartition("_")[2] for log in logs), read, "other logs of this machine")


def read_log(path: Path) -> Series:
    """Each numeric variable that changes, with its last value carried forward on a regular grid."""
    changes, end = defaultdict[str, list[str]](list), "0"
    with path.open(encoding="utf-8", newline="") as file:
        rows = filter(None, csv.reader(file))
        header = next(rows)
        wanted = itemgetter(header.index("time_s"), header.index("node"), header.index("value"))
        for time, node, value in map(wanted, rows):
            end = time
            if node not in _TEXT_VARIABLES:
                changes[node] += time, _SWITCH.get(value, value)
    grid, names = np.arange(0, float(end), STEP_SECONDS), tuple(sorted(changes))
    logged = (np.array(changes[name], np.float64).reshape(-1, 2).T for name in names)
    series = Series(np.column_stack([values[times.searchsorted(grid, "right") - 1] for times, values in logged]), names)
    return series.select(series.varying)
