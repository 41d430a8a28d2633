"""What a search for edges was asked to do, checked before any work."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from controlarm.core.arguments import PathLike
from controlarm.core.arrays import Mask
from controlarm.core.errors import InputError, unknown, whole_number
from controlarm.edges.adjust.calendar import Place
from controlarm.edges.adjust.table import ADJUSTMENTS
from controlarm.edges.fit import checked_lag
from controlarm.edges.selection import Selection
from controlarm.engine.usercode.resolve import python_for, refuse_unused_python, resolve
from controlarm.methods.method import Method

DEFAULT_METHOD = "robust-granger"
DEFAULT_LAG = 3
FEWEST_COPIES = 19

Named = str | Callable[..., Any]
Pair = str | Sequence[str]


@dataclass(frozen=True)
class Request:
    """`max_lag` is None for "auto". `copies` of the null is None for "auto", and 0 for "none"."""

    methods: tuple[Method, ...]
    max_lag: int | None
    adjust: frozenset[str]
    copies: int | None
    selection: Selection
    targets: tuple[str, ...]
    forbidden: tuple[Pair, ...]
    stability: int | None
    seed: int
    place: Place

    @classmethod
    def of(
        cls,
        method: Named | Sequence[Named],
        params: Mapping[str, Any],
        max_lag: int | str,
        adjust: str | Sequence[str],
        null: str | int,
        fdr: float | None,
        top: int | None,
        target: str | Sequence[str] | None,
        forbid: Pair | Sequence[Pair] | None,
        stability: int | None,
        seed: int,
        timezone: str | None,
        holidays: str | None,
        python: PathLike | None = None,
    ) -> Self:
        lag = _word_or_number("--max-lag", max_lag, ("auto",), 1)
        copies = _word_or_number("--null", null, ("auto", "none"), FEWEST_COPIES)
        request = cls(
            _methods(_several(method), params, python),
            None if lag == "auto" else checked_lag(lag),
            _adjustments(adjust),
            {"auto": None, "none": 0}[copies] if isinstance(copies, str) else copies,
            Selection(fdr, top),
            tuple(map(str, _several(target))),
            _several(forbid),
            None if stability is None else whole_number("--stability", stability, 2),
            whole_number("--seed", seed, 0),
            Place(timezone, holidays),
        )
        if request.place != Place() and "calendar" not in request.adjust:
            raise InputError("--timezone and --holidays serve the adjustment calendar. Add that to --adjust.")
        refuse_unused_python(python, request.methods)
        if request.copies and (request.copies + 1) * request.selection.level < 1:
            raise InputError(
                f"with --null {request.copies}, no lone edge can reach a q-value of {request.selection.level:g}. "
                f"Give --null {int(np.ceil(1 / request.selection.level))} or more."
            )
        for one in request.methods if stability else ():
            if not one.takes("episode"):
                raise InputError(f"--stability refits on blocks of time, so {one.name} needs an `episode` parameter.")
        return request

    @property
    def plain(self) -> bool:
        """One fit on the data as it is, with nothing added to the output."""
        return not self.adjust and self.copies == 0

    @property
    def headings(self) -> tuple[str, ...]:
        """The columns of the table of pairs."""
        return (
            *("cause", "effect", "lag", "score", "pvalue"),
            *["qvalue"] * (not self.plain or self.selection.fdr is not None),
            *["stability"] * bool(self.stability),
            *["selected", "coefficient", "low", "high", "coefficient_lag"] * (not self.plain),
            *["method", "methods"] * (len(self.methods) > 1),
            *["units"] * (not self.plain),
        )

    def allowed(self, names: tuple[str, ...]) -> Mask:
        """The `(cause, effect)` pairs that may be edges."""
        allowed = ~np.eye(len(names), dtype=bool)
        if self.targets:
            wanted = [name for given in self.targets for name in ([given] if given in names else given.split(","))]
            allowed &= np.isin(np.arange(len(names)), [_index("--target", name, names) for name in wanted])
        for pair in self.forbidden:
            cause, effect = (slice(None) if n == "*" else _index("--forbid", n, names) for n in _ends(pair, names))
            allowed[cause, effect] = False
        if len(names) > 1 and not allowed.any():
            raise InputError("--target and --forbid leave no pair that could be an edge. Forbid fewer.")
        return allowed


def _several(given: Any) -> tuple[Any, ...]:
    return () if given is None else tuple(given) if isinstance(given, list | tuple | set) else (given,)


def _word_or_number(flag: str, given: object, words: tuple[str, ...], least: int) -> str | int:
    if isinstance(given, str) and given in words:
        return given
    try:
        return whole_number(flag, int(given) if isinstance(given, str) else given, least)
    except ValueError:
        choices = ", ".join(f'"{word}"' for word in words)
        raise InputError(f"{flag} must be {choices} or a whole number of at least {least}, not {given!r}.") from None


def _adjustments(given: object) -> frozenset[str]:
    words = [word.strip() for item in _several(given) for word in str(item).split(",")]
    if words in (["auto"], ["none"]):
        return frozenset(ADJUSTMENTS if words == ["auto"] else ())
    without = bool(words) and all(word.startswith("no-") for word in words)
    words = [word.removeprefix("no-") for word in words] if without else words
    for word in words or [str(given)]:
        if word not in ADJUSTMENTS:
            hint = unknown("adjustment", word, ADJUSTMENTS)
            raise InputError(f'--adjust takes "auto", "none", or a list such as trend,cycles or no-logs: {hint}')
    return frozenset(ADJUSTMENTS).difference(words) if without else frozenset(words)


def _methods(named: tuple[Named, ...], params: Mapping[str, Any], python: PathLike | None) -> tuple[Method, ...]:
    """Of several methods, each gets those of `params` that it names."""
    if not named:
        raise InputError("give at least one method.")
    if len(named) == 1:
        return (resolve(named[0], python, **params),)
    methods = [resolve(one, python_for(one, python, named)) for one in named]
    for name in params:
        if not any(method.takes(name) for method in methods):
            raise InputError(f'none of the methods has a parameter "{name}".')
    names = [method.name for method in methods]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"two of the methods are called {repeated}. Give each once, under a name of its own.")
    return tuple(m.with_params(**{key: value for key, value in params.items() if m.takes(key)}) for m in methods)


def _ends(pair: Pair, names: tuple[str, ...]) -> Sequence[str]:
    """The cause and the effect in `A:B`. A name may hold a colon itself."""
    if not isinstance(pair, str):
        splits = [tuple(map(str, pair))] if isinstance(pair, list | tuple) and len(pair) == 2 else []
    else:
        splits = [(pair[:at], pair[at + 1 :]) for at, letter in enumerate(pair) if letter == ":"]
    if not splits:
        raise InputError(f"--forbid takes CAUSE:EFFECT, as in {names[0]}:{names[-1]}, not {pair!r}.")
    return next((ends for ends in splits if set(ends) <= {*names, "*"}), splits[0])


def _index(flag: str, name: str, names: tuple[str, ...]) -> int:
    if name not in names:
        raise unknown(f"variable in {flag},", name, names)
    return names.index(name)
