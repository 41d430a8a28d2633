"""How to read a user's files. Cheap to import: the command line needs it before it runs anything."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from controlarm.core.errors import InputError, unknown, whole_number

SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
ORDER = ("episode", "time", "variable")
_WORDS = {
    "episode": "episode|trial|epoch|run|subject|recording|batch|session|member|reali[sz]ation|replicate",
    "time": "time|t|step|sample|frame|date|year",
    "variable": "variable|var|channel|feature|sensor|node|region|series|station",
}


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a flag of the same name. Left at its default, the reader works it out from the file."""

    columns: tuple[str, ...] = ()
    episode: str | None = None
    time: str | None = None  # "none": the rows are in order, one step apart
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = ()
    header_line: int | None = None  # 0: there is no header
    sheet: str | None = None
    combine: str | None = None
    long: str | None = None
    axes: str | None = None
    resample: str | None = None

    def __post_init__(self) -> None:
        for name in ("columns", "missing"):
            given = getattr(self, name)
            items = () if given is None else (given,) if isinstance(given, str | int | float) else given
            object.__setattr__(self, name, tuple(map(str, items)))
        if self.separator is not None:
            separator = {**SEPARATORS, r"\t": "\t"}.get(self.separator, self.separator)
            if len(separator) != 1 or separator in '"\r\n':
                raise InputError(f'--separator takes one character, "tab" or "space", not "{self.separator}".')
            object.__setattr__(self, "separator", separator)
        if self.decimal not in (None, ".", ","):
            raise InputError(f'--decimal takes "." or ",", not "{self.decimal}".')
        if self.combine not in (None, "join", "episodes"):
            raise unknown("way to --combine files", self.combine, ("join", "episodes"))
        if self.axes is not None:
            object.__setattr__(self, "axes", parse_axes(self.axes))
        if self.resample is not None:
            object.__setattr__(self, "resample", str(self.resample))
        if self.header_line is not None:
            whole_number("--header-line", self.header_line, 0)

    @property
    def seek_codes(self) -> bool:
        """False after `--missing=none`, which says that every number was measured."""
        return "none" not in map(str.lower, self.missing)

    @property
    def given(self) -> dict[str, Any]:
        """The flags that are not left at their defaults."""
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name)) != each.default}

    @classmethod
    def of(cls, given: "ReadOptions | Mapping[str, Any] | None") -> Self:
        """Options from a mapping of their names."""
        if isinstance(given, cls):
            return given
        if given is not None and not isinstance(given, Mapping):
            raise InputError(f'read takes a dict such as {{"decimal": ","}}, not {type(given).__name__}.')
        known = [field.name for field in fields(cls)]
        for name in given or ():
            if name not in known:
                raise unknown("reading option", name, known)
        return cls(**(given or {}))


def role(word: str) -> str | None:
    """What an axis with this name holds: one of `ORDER`."""
    return next((name for name, words in _WORDS.items() if re.fullmatch(f"({words})s?", word, re.IGNORECASE)), None)


def parse_axes(given: str | Sequence[str]) -> str:
    """`--axes` in the words of `ORDER`, as in "episode,variable,time"."""
    spelled = given if isinstance(given, str) else ",".join(map(str, given))
    roles = [role(word) or "" for word in re.findall(r"\w+", spelled)]
    if sorted(roles) not in (list(ORDER), list(ORDER[1:])):
        raise InputError(
            'in --axes, name each axis in order: "time", "variable" (or "channel"), and for a third "episode" '
            f'(or "trial"), as in trial,channel,time. Got "{spelled}".'
        )
    return ",".join(roles)
