"""The check that comes before every audit: a few fits on strong, planted, one-way edges.

It looks for mistakes in how a method is wired, not for weakness. Its thresholds lie more than four standard deviations
of chance away from one half, so that a weak but honest method raises no alarm.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from controlarm.auditing.protocols.catalogue import DEFAULT
from controlarm.auditing.settings import ConfigSource, Settings
from controlarm.core.arguments import MethodLike, PathLike
from controlarm.core.findings import CANDIDATE, Failure, Flag
from controlarm.core.result import Result
from controlarm.core.scores import Scores, merge_lags
from controlarm.core.truth import Sample
from controlarm.engine.fit import Fit, Source
from controlarm.engine.run import Execution, open_run
from controlarm.engine.running import refuse_wrong_shape
from controlarm.engine.usercode.resolve import refuse_unused_python, resolve
from controlarm.report import summary
from controlarm.scenarios.crossing import Roles, Seeds, cross
from controlarm.scenarios.draws import OBSERVED, VisibleLabels
from controlarm.scenarios.simulated import resized, simulated
from controlarm.stats.ranking import auroc, between_variables
from controlarm.stats.table import FitTable

NAME = "check"
SCENARIO = simulated("chain", name="planted", variables=10, rows=500)
REPLICATES = 4
LOW, HIGH = 0.25, 0.75  # in AUROC
_FEWEST_EDGES = 28  # over the replicates, for those thresholds to hold
_TRANSPOSED = (
    "The scores look like [effect, cause]: they find the planted pairs, but point them the wrong way. "
    "Return scores.swapaxes(0, 1). Nothing was flipped for you."
)
FEW = 0.15  # the share of arrows that point the right way


@dataclass(frozen=True)
class Again:
    """The same data under another key, so that the fit really runs a second time."""

    source: Source

    @property
    def key(self) -> str:
        return f"{self.source.key}-again"

    def load(self) -> Sample:
        return self.source.load()


def fits_of(
    roles: Roles, seeds: Seeds, visible: VisibleLabels, variables: int | None = None, rows: int | None = None
) -> list[Fit]:
    """At the user's sizes, if any: a method may be built for just those."""
    fits = cross(NAME, roles, [resized(SCENARIO, variables, rows)], REPLICATES, seeds, visible)
    return [*fits, *(replace(fit, arm="again", source=Again(fit.source)) for fit in fits if fit.replicate == 0)]


def fitted(table: FitTable, role: str = CANDIDATE) -> list[Result]:
    return [result for result in table.cell(SCENARIO.name, OBSERVED, role) if result and result.status == "ok"]


def judge(table: FitTable, others: str = "control") -> tuple[Flag, ...]:
    """`others` is the word for a method that is not the candidate."""
    flags = []
    for role in dict.fromkeys(fit.role for fit, _ in table):
        if finished := fitted(table, role):
            found = _orientation(finished) if len(finished) == REPLICATES else {}
            found |= _coarseness(finished) | _repeatability(table, role)
            about = "" if role == CANDIDATE else f"This is about the {others} {role}. "
            flags += [Flag(code, about + message, role) for code, message in found.items()]
    return tuple(flags)


def mean_auroc(fitted: list[Result], transposed: bool = False) -> float:
    graphs = [(merge_lags(r.values), r.truth) for r in fitted if r.values is not None and r.truth is not None]
    return float(np.mean([auroc((s.T if transposed else s)[t.scored], t.edges[t.scored]) for s, t in graphs]))


def _orientation(fitted: list[Result]) -> dict[str, str]:
    if sum(result.truth.edges.sum() for result in fitted if result.truth) < _FEWEST_EDGES:
        return _on_few_edges(fitted)
    given, turned = mean_auroc(fitted), mean_auroc(fitted, transposed=True)
    upright = _smallest_over_lags(fitted)
    found = {}
    forwards = float(np.mean([result.metrics["direction"] for result in fitted]))
    if (turned > HIGH and forwards < FEW) or (upright[1] < LOW and upright[0] - upright[1] > LOW):
        found["transposed"] = _TRANSPOSED
    if min(upright) < LOW and max(given, turned) < HIGH:
        found["inverted"] = (
            f"Planted edges get the lowest scores (AUROC {min(upright):.2f}), as they would from p-values. "
            "Higher must mean more confident: return 1 - p, or -log10(p)."
        )
    return found


def _on_few_edges(fitted: list[Result]) -> dict[str, str]:
    """On a small graph chance reaches the usual thresholds, so only a perfectly reversed answer counts."""
    return {"transposed": _TRANSPOSED} if mean_auroc(fitted, transposed=True) > 0.99 else {}


def _smallest_over_lags(fitted: list[Result]) -> tuple[float, float]:
    """AUROC, as returned and transposed, of each pair's least score: a small p-value hides under the largest."""
    least = [replace(r, scores=Scores(-merge_lags(-r.values))) for r in fitted if r.values is not None]
    return mean_auroc(least), mean_auroc(least, transposed=True)


def _coarseness(fitted: list[Result]) -> dict[str, str]:
    if all("degenerate" in result.flags for result in fitted):
        return {
            "degenerate": "All scores tie, even on strong planted edges, so they rank nothing. "
            "Lower the penalty or threshold, or return the scores from before it."
            + "".join(f" {note}" for note in fitted[0].notes)
        }
    pairs = [between_variables(r.values).ravel() for r in fitted if r.values is not None]
    if len(np.unique(np.concatenate(pairs))) <= 2:
        return {
            "binary": "The scores take only two values, and AUROC undersells a thresholded graph. "
            "Return the statistic from before the threshold."
        }
    return {}


def _repeatability(table: FitTable, role: str) -> dict[str, str]:
    first, again = (table.cell(SCENARIO.name, arm, role)[0] for arm in (OBSERVED, "again"))
    if not first or not again or first.values is None or again.values is None:
        return {}
    one, other = between_variables(first.values), between_variables(again.values)
    # Threaded sums may differ in their last digits, which is no fault of the method's.
    if one.shape == other.shape and np.abs(one - other).max() <= 1e-5 * one.max():
        return {}
    return {
        "nondeterministic": "Two fits on the same data and seed gave different scores, so this run can't be repeated. "
        "Add a `seed` parameter, and draw every random number from it."
    }


@dataclass(frozen=True, repr=False)
class Check:
    """Each flag's message gives its fix. `auroc` is on the planted edges, and None if no fit finished."""

    method: str
    auroc: float | None
    flags: tuple[Flag, ...]
    failures: tuple[Failure, ...]

    @property
    def ok(self) -> bool:
        return not self.flags and not self.failures

    def __repr__(self) -> str:
        lines = [f"{flag.code}: {flag.message}" for flag in self.flags]
        for failure in self.failures:
            lines += [f"{failure.status} in {failure.count} of the fits: {failure.cause}", failure.traceback.rstrip()]
            lines += [f"To debug one: {failure.rerun}"]
        if self.ok:
            lines = [f"{self.method} meets the contract. Its AUROC on strong planted edges is {self.auroc:.2f}."]
        return "\n".join(filter(None, lines))


def check(
    method: MethodLike,
    *,
    params: Mapping[str, Any] | None = None,
    config: ConfigSource | None = None,
    timeout: float | None = None,
    python: PathLike | None = None,
) -> Check:
    """Fit `method` a few times on planted edges, and flag scores that are transposed, inverted, degenerate, binary or
    nondeterministic. A wrong shape raises `InputError`.

    Args:
        method: As for `audit`.
        params: Keyword arguments of the method.
        config: An audit's settings. Its `variables`, `rows` and table `method` apply.
        timeout: Seconds after which one fit is ended.
        python: As for `audit`.

    Returns:
        The result, with `ok`, `flags`, `failures` and the `auroc` on the planted edges.
    """
    settings = Settings.of(params=params, config=config, python=python)
    merged, control = settings.merged(), DEFAULT.controls.get(method) if isinstance(method, str) else None
    candidate = resolve(control.method() if control else method, python, **merged.method)
    refuse_unused_python(python, [candidate])
    visible = VisibleLabels.taken_by(candidate)
    fits = fits_of({CANDIDATE: candidate}, Seeds(0, "quick"), visible, merged.variables, merged.rows)
    with open_run(None, shared=False) as run:
        run.execute(fits, Execution(timeout=timeout))
        table = run.results(fits)
    refuse_wrong_shape(table)
    finished = fitted(table)
    failures = summary.failures(table, lambda fit: settings.command(method, debug=fit.name))
    return Check(candidate.name, mean_auroc(finished) if finished else None, judge(table), failures)
