"""`check`: is this method wired the way that the contract expects?"""

from __future__ import annotations

from dataclasses import dataclass

from controlarm.api.planning import named_method
from controlarm.api.request import MethodLike, Request
from controlarm.core.errors import InputError
from controlarm.core.findings import Failure, Flag
from controlarm.core.scores import ShapeError
from controlarm.engine.run import Execution, open_run
from controlarm.fits import Results
from controlarm.stages import planted, summary
from controlarm.stages.design import Design
from controlarm.stages.presets import PRESETS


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


def check(method: MethodLike, *, timeout: float | None = None) -> Check:
    """Fit `method` a few times on planted edges, and flag scores that are transposed, inverted, degenerate, binary or
    nondeterministic. A wrong shape raises `InputError`. `timeout` is in seconds a fit."""
    candidate = named_method(method, {})
    fits = planted.plan(Design(candidate, PRESETS["quick"], seed=0))
    with open_run(None) as run:
        run.execute(fits, Execution(timeout=timeout))
        results = run.results(fits)
    refuse_wrong_shape(results)
    fitted = planted.fitted(results)
    failures = summary.failures(results, lambda fit: Request(method).command(debug=fit.name))
    return Check(candidate.name, planted.mean_auroc(fitted) if fitted else None, planted.judge(results), failures)


def refuse_wrong_shape(results: Results) -> None:
    """A method whose every answer has the wrong shape is bad input, not a run of failures."""
    prefix = f"{ShapeError.__name__}: "
    for role in dict.fromkeys(fit.role for fit, _ in results):
        ran = [(fit, result) for fit, result in results if result and fit.role == role]
        if ran and all(result.cause.startswith(prefix) for _, result in ran):
            fit, result = ran[0]
            raise InputError(f"{fit.method.name}: {result.cause.removeprefix(prefix)}")
