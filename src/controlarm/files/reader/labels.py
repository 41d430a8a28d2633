"""Columns of labels: a variable with two states, or the names of units that are stacked in blocks."""

import re

import numpy as np
import pandas as pd

from controlarm.core.arrays import Floats, Indices
from controlarm.files.raw import Units
from controlarm.files.reader.sheet import Cells, Sheet

ID_NAME = re.compile(
    r"(.*[-_ .])?(id|unit|subject|participant|patient|person|site|station|country|firm|company|store|group|run|trial"
    r"|session|entity|panel|region|batch|engine|machine|device|sensor|series|item)([-_ .]?(id|no|nr|number|code))?",
    re.IGNORECASE,
)
_SHORTEST_BLOCK = 5


def numbered(cells: Cells) -> Indices:
    """A number for each label, in order of appearance; -1 for a row without one."""
    return pd.factorize(cells if isinstance(cells, np.ndarray) else cells.to_pandas())[0].astype(np.int64)


def in_blocks(labels: Indices) -> bool:
    """Whether there are several labels, and none comes back once another has begun."""
    return bool(labels[0] == 0 and 0 < labels[-1] < len(labels) / _SHORTEST_BLOCK and (np.diff(labels) >= 0).all())


def stacked_units(sheet: Sheet, numbers: dict[str, Floats]) -> Units | None:
    """The column with the most blocks, among those of text and those named like `subject` or `site_id`."""
    found = [
        Units(name, labels)
        for name, cells in sheet.columns.items()
        if (name not in numbers or ID_NAME.fullmatch(name)) and in_blocks(labels := numbered(cells))
    ]
    return max(found, key=lambda units: units.labels[-1], default=None)
