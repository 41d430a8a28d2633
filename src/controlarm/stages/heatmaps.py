"""Scores beside the true graph."""

from collections.abc import Sequence

import numpy as np

from controlarm.core.arrays import Floats
from controlarm.core.exhibits import Grid, Heatmaps, Panel
from controlarm.core.findings import CANDIDATE
from controlarm.core.scores import merge_lags
from controlarm.core.series import default_names
from controlarm.fits import Results
from controlarm.stages.scenarios import OBSERVED


def heatmaps(results: Results, scenario: str, controls: Sequence[str]) -> tuple[Heatmaps, ...]:
    """The candidate and `controls` on a scenario's first system, which is no one's pick; nothing if all failed."""
    panels, truth = [], None
    for role in (CANDIDATE, *controls):
        result = results.cell(scenario, OBSERVED, role)[0]
        if result and result.values is not None and result.truth is not None:
            panels.append(Panel(role, result.metrics.get("auroc"), _grid(merge_lags(result.values))))
            truth = result.truth
    if truth is None:
        return ()
    names = default_names(len(truth.edges))
    return (Heatmaps(f"The first {scenario} system", names, _grid(truth.edges.astype(np.float64)), tuple(panels)),)


def _grid(values: Floats) -> Grid:
    return tuple(
        tuple(None if cause == effect else float(f"{value:.4g}") for effect, value in enumerate(row))
        for cause, row in enumerate(values)
    )
