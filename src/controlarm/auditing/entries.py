"""A method as people have it: with a name of its own, parameters, and perhaps a grid to tune."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from itertools import product
from math import prod
from pathlib import Path
from random import Random
from typing import Any, Self

from controlarm.auditing.external_scores import Export
from controlarm.core.arguments import MethodLike, PathLike, as_params
from controlarm.core.errors import InputError, unknown, whole_number
from controlarm.core.record import MethodRecord
from controlarm.core.seeds import derive_seed
from controlarm.engine.usercode.payload import RemoteMethod
from controlarm.engine.usercode.resolve import refuse_unused_python, resolve
from controlarm.methods.catalogue import NAMES
from controlarm.methods.method import SUPPLIED, Method

MOST_SETTINGS = 1000


@dataclass(frozen=True)
class MethodEntry:
    """Each field is a key of a `[[methods]]` table. `grid` has, for each parameter to tune, the values to try.

    With `trials`, only so many of the grid's settings are tried.
    """

    method: MethodLike
    name: str | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, Any] = field(default_factory=dict)
    trials: int | None = None
    python: PathLike | None = None

    def __post_init__(self) -> None:
        if isinstance(self.method, os.PathLike):
            object.__setattr__(self, "method", os.fspath(self.method))
        if self.name is not None and (not isinstance(self.name, str) or not self.name.strip()):
            raise InputError(f"a method's name must be some text, not {self.name!r}.")
        as_params(self.params)
        if not isinstance(self.grid, Mapping):
            raise InputError(f"a grid is a table such as {{ trees = [50, 200] }}, not {self.grid!r}.")
        for key, values in self.grid.items():
            if not isinstance(values, list | tuple) or not values:
                raise InputError(f"the grid of {key} must be a list of the values to try, not {values!r}.")
            if key in self.params:
                raise InputError(f"{key} is both a fixed parameter and in the grid. Keep one.")
        if self.trials is not None:
            whole_number("trials", self.trials, 1)
            if not self.grid:
                raise InputError("trials is the number of settings to try from a grid. Give this method one.")

    @classmethod
    def of(cls, given: MethodLike | Mapping[str, Any]) -> Self:
        if not isinstance(given, Mapping):
            return cls(given)
        known = [item.name for item in fields(cls)]
        for key in given:
            if key not in known:
                raise InputError(f"{unknown('key of a method', key, known)} Its own parameters go under params.")
        if "method" not in given:
            raise InputError('each [[methods]] table needs the key method, as in method = "lasso".')
        return cls(**given)

    @property
    def folder(self) -> Path | None:
        """The export folder that it names, if its scores were made elsewhere."""
        named = isinstance(self.method, str) and self.method and self.method not in NAMES
        return Path(str(self.method)) if named and os.path.isdir(str(self.method)) else None  # noqa: PTH112

    @property
    def size(self) -> int:
        """The number of the grid's settings."""
        return prod(map(len, self.grid.values()))

    def settings(self, seed: int, trials: int | None = None) -> list[dict[str, Any]]:
        """Those to try, in the grid's order: every combination, or as many as its own `trials`, or else these, say."""
        wanted = min(self.trials or trials or self.size, self.size)
        if wanted > MOST_SETTINGS:
            raise InputError(
                f"a grid would try {wanted:,} settings, which is over the limit of {MOST_SETTINGS:,}. "
                "Sample it, as with trials = 20."
            )
        places: Iterable[tuple[int, ...]] = product(*(range(len(values)) for values in self.grid.values()))
        if wanted < self.size:
            random, picked = Random(derive_seed(seed, "trials")), set[tuple[int, ...]]()
            while len(picked) < wanted:
                picked.add(tuple(random.randrange(len(values)) for values in self.grid.values()))
            places = sorted(picked)
        return [{key: self.grid[key][at] for key, at in zip(self.grid, place, strict=True)} for place in places]

    def resolved(self, like: Method | None = None, python: PathLike | None = None) -> Method:
        """The method under its name, at the grid's first setting. It starts from `like`, if that is given.

        `python` is the interpreter for a user's method that names none itself.
        """
        start = like or (Export.read(self.folder).method() if self.folder else self.method)
        first = {key: values[0] for key, values in self.grid.items()}
        method = resolve(start, python if self.python is None else self.python, **self.params, **first)
        refuse_unused_python(self.python, [method])
        return replace(method, name=self.name) if self.name else method

    def record(self, method: Method) -> MethodRecord:
        reference = self.method if isinstance(self.method, str) else None
        params = {key: repr(value) for key, value in method.params.items()}
        elsewhere = (method.python, method.environment) if isinstance(method, RemoteMethod) else (None, {})
        return MethodRecord(reference, params, method.code, tuple(filter(method.takes, SUPPLIED)), *elsewhere)


def on_device(device: str, methods: Mapping[str, Method]) -> dict[str, Method]:
    """`methods`, with those that take a `device` moved to it."""
    if not any(method.takes("device") for method in methods.values()):
        first = next(iter(methods.values()))
        raise InputError(f"{first.name} takes no `device`. --device is for networks: leave it out.")
    return {role: each.with_params(device=device) if each.takes("device") else each for role, each in methods.items()}
