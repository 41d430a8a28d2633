"""The arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def flag(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


Method = Annotated[
    str,
    typer.Argument(
        metavar="METHOD", help="A name from `list`, file.py:function or package.module:function.", show_default=False
    ),
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A finished run's folder.", show_default=False)]
Preset = Annotated[str | None, flag("--preset", "NAME", "quick (the default), standard or full.")]
Stages = Annotated[list[str] | None, flag("--stage", "NAME", "Run only this stage. Repeatable.")]
Seed = Annotated[int | None, flag("--seed", "N", "The seed from which all others derive; 0 by default.")]
Jobs = Annotated[int | None, flag("--jobs", "N", "Worker processes; one for each core by default.")]
Timeout = Annotated[float | None, flag("--timeout", "SECONDS", "End any one fit after this long.")]
Config = Annotated[Path | None, flag("--config", "FILE", "A TOML file of sizes, seeds, controls and parameters.")]
Scenarios = Annotated[
    list[str] | None, flag("--scenario", "S", "Run only this scenario: a name, or sim.py:draw. Repeatable.")
]
Replicates = Annotated[int | None, flag("--replicates", "N", "Exactly this many replicates of each scenario.")]
Metrics = Annotated[list[str] | None, flag("--metric", "NAME", "The metric of a table; auroc by default. Repeatable.")]
Params = Annotated[list[str] | None, flag("--param", "NAME=VALUE", "A parameter of the method. Repeatable.")]
Protocol = Annotated[str | None, flag("--protocol", "N", "The protocol: 3 (the default), or an earlier one.")]
Scheduler = Annotated[str | None, flag("--scheduler", "ADDRESS", "Run on this Dask scheduler's workers.")]
Device = Annotated[str | None, flag("--device", "NAME", "Where networks train: cpu, cuda or cuda:N.")]
Python = Annotated[str | None, flag("--python", "PATH", "The interpreter for your methods, or else published ones.")]
DryRun = Annotated[bool, flag("--dry-run", None, "Show the fits and their likely time, and store nothing.")]
Reuse = Annotated[bool, flag("--reuse", None, "Keep a finished run's fits of a method whose repeats differ.")]
Verbose = Annotated[bool, flag("--verbose", None, "Print every claim, flag and failure too.")]
Debug = Annotated[str | None, flag("--debug", "FIT", "Run only this fit, in the foreground.")]
Data = Annotated[list[Path] | None, flag("--data", "FILE", "A file of your own data set. Repeatable.")]
Card = Annotated[Path | None, flag("--card", "FILE", "The card for --data.")]
