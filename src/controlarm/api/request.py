"""What a user asked to audit, and how to ask for it again."""

import os
import shlex
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from controlarm.api.config import Config, ConfigSource
from controlarm.datasets.options import ReadOptions

MethodLike = str | Callable[..., Any]
PathLike = str | os.PathLike[str]

_FLAGS = {"stages": "stage", "controls": "control"}


@dataclass(frozen=True)
class Request:
    """The arguments of `audit` that decide its plan. Those left unset come from `config`."""

    method: MethodLike
    preset: str | None = None
    stages: tuple[str, ...] = ()
    seed: int | None = None
    controls: tuple[MethodLike, ...] = ()
    data: tuple[PathLike, ...] = ()
    card: PathLike | None = None
    read: ReadOptions = field(default_factory=ReadOptions)
    config: ConfigSource | None = None
    confirm: bool = False
    device: str | None = None

    def over(self, config: Config) -> Config:
        """`config`, with what was asked for directly in place of its own values."""
        given: dict[str, Any] = {"preset": self.preset, "seed": self.seed, "stages": self.stages or None}
        return replace(config, **{key: value for key, value in given.items() if value is not None})

    def command(self, **more: object) -> str:
        """The shell command for this request with `more` arguments, or the Python call where no command can say it."""
        arguments = {key: value for key, value in {**vars(self), **more}.items() if value or key == "seed"}
        method = arguments.pop("method")
        arguments["read"] = {key: value for key, value in asdict(self.read).items() if value not in (None, ())}
        arguments = {key: _plain(value) for key, value in arguments.items() if value not in (None, {})}
        if isinstance(self.config, dict) or any(map(callable, (method, *self.controls))):
            spelled = [_python(method), *(f"{key}={_python(value)}" for key, value in arguments.items())]
            return f"controlarm.audit({', '.join(spelled)})"
        words = ["controlarm", "audit", str(method)]
        reading = arguments.pop("read", {})
        for key, value in {**arguments, **reading}.items():
            flag = "--" + _FLAGS.get(key, key).replace("_", "-")
            for item in value if isinstance(value, list | tuple) else [value]:
                words += [flag] if item is True else [flag, str(item)]
        return shlex.join(words)


def as_tuple(given: Any) -> tuple[Any, ...]:
    """One item, several or None, as a tuple."""
    if given is None:
        return ()
    several = isinstance(given, Iterable) and not isinstance(given, str) and not callable(given)
    return tuple(given) if several else (given,)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _python(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_python, value))}]"
    if callable(value):
        name = getattr(value, "__name__", "")
        return name if name.isidentifier() else "method"
    return repr(value)
