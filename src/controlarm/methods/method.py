"""One way to call any method, built-in or a user's."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, Literal

import numpy as np

from controlarm.core.errors import InputError, unknown
from controlarm.core.scores import Scores, among_constants, as_scores
from controlarm.core.seeds import global_generators
from controlarm.core.series import Series
from controlarm.methods.linear.lagged import Lagged

LABELS = ("episode", "intervened", "missing")
SUPPLIED = ("seed", *LABELS)
_COLUMN = re.compile(r'"?column (\d+)"?')

# shared:  built in; called as function(lagged, **params), on cross-products that the controls share. It reads
#          episodes and interventions from `lagged`, and gets `seed` and `missing` if it names them.
# light:   built in and quick; a plain function, run in the same task as the shared ones.
# heavy:   built in and slow, such as a network; a plain function, a task a fit.
# user:    anyone else's code; a plain function, a task a fit.
# ensemble: built in; called as function(scores of its members), which a run takes from their stored fits.
Kind = Literal["shared", "light", "heavy", "user", "ensemble"]


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """That of a user's function, whose annotations may name types that are imported only for type checking."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


_kept_signature = cache(signature)  # Reading one takes a tenth as long as the quickest fits.


@dataclass(frozen=True, eq=False)
class Method:
    """A function with its parameters. `code` identifies its source, and is None where that can't be done."""

    name: str
    function: Callable[..., Any]
    kind: Kind
    code: str | None
    params: Mapping[str, Any] = field(default_factory=dict)
    members: tuple[Method, ...] = ()

    @cached_property
    def _signature(self) -> Mapping[str, inspect.Parameter]:
        return (_kept_signature if self.kind == "shared" else signature)(self.function).parameters

    def takes(self, name: str) -> bool:
        """Whether the method uses `seed`, `episode`, `intervened` or a parameter of this name."""
        if self.members:
            return name in SUPPLIED and any(member.takes(name) for member in self.members)
        return name in self._signature or (self.kind == "shared" and name in ("episode", "intervened"))

    def with_params(self, **params: Any) -> Method:
        """The method with these parameters set. One that it doesn't take is refused."""
        if not params:
            return self
        self._check_params(params)
        return replace(self, params={**self.params, **params})

    def companion(self, role: Literal["linear_twin", "untrained"]) -> Method | None:
        """The method that the function carries as this attribute, with those of our parameters that it takes."""
        function, owner = getattr(self.function, role, None), self.function
        if function is None and isinstance(owner, partial):  # A partial hides the attributes of what it wraps.
            inner = replace(self, function=owner.func, params={**owner.keywords, **self.params})
            return Method.companion(inner, role)
        if function is None:
            return None
        if not callable(function):
            raise InputError(f"{self.name}.{role} is {type(function).__name__}, but must be a method itself.")
        other = Method(f"{self.name}.{role}", function, self.kind, self.code and f"{self.code}.{role}")
        return replace(other, params={key: value for key, value in self.params.items() if other._accepts(key)})

    def run(self, series: Series, max_lag: int, seed: int, lagged: Lagged | None = None) -> Scores:
        """Fit once. Shared methods reuse `lagged`, which must be of this series and `max_lag`."""
        if self.kind in ("shared", "ensemble"):
            lagged = lagged or Lagged(series, max_lag)
            if self.members:
                returned = self.function([member.run(series, max_lag, seed, lagged) for member in self.members])
            else:
                returned = self.function(lagged, **self._supplied(series, seed), **self.params)
        elif 1 < len(varying := series.varying) < series.variables:
            scores = self.run(series.select(varying), max_lag, seed)
            return among_constants(replace(scores, forecaster=None), varying, series.names)
        else:
            with self.seeded(seed):
                returned = self.function(series.x.copy(), max_lag, **self._supplied(series, seed), **self.params)
        scores = as_scores(returned, series.names, max_lag)
        if self.kind not in ("light", "heavy") or not scores.notes:
            return scores
        # A plain function gets no names, so the built-in ones write "column 3".
        named = partial(_COLUMN.sub, lambda match: f'"{series.names[int(match[1])]}"')
        return replace(scores, notes=tuple(map(named, scores.notes)))

    def seeded(self, seed: int) -> AbstractContextManager[None]:
        """A user's function may draw from the global generators. The built-in ones never do."""
        return global_generators(seed) if self.kind == "user" else nullcontext()

    def _supplied(self, series: Series, seed: int) -> dict[str, Any]:
        supplied: dict[str, Any] = {}
        if self.takes("seed"):
            supplied["seed"] = seed
        if "episode" in self._signature:
            supplied["episode"] = np.zeros(series.rows, np.int64) if series.episode is None else series.episode.copy()
        if "intervened" in self._signature:
            unmarked = series.intervened is None
            supplied["intervened"] = np.zeros(series.x.shape, bool) if unmarked else np.array(series.intervened)
        if self.takes("missing") and "missing" not in self.params:
            supplied["missing"] = np.zeros(series.x.shape, bool) if series.missing is None else series.missing.copy()
        return supplied

    def _accepts(self, name: str) -> bool:
        return name in self._signature or any(p.kind is p.VAR_KEYWORD for p in self._signature.values())

    def _check_params(self, params: Mapping[str, Any]) -> None:
        given = [*list(self._signature)[: 1 if self.kind == "shared" else 2], "seed", "episode", "intervened"]
        given += ["missing"] * (self.kind == "shared")  # A user's function may mean something else by this name.
        for name in params:
            if name in given or not self._accepts(name):
                raise unknown(f"parameter of {self.name}", name, [p for p in self._signature if p not in given])
