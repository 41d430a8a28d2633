"""Writes a plan's data sets, without their truth, for a method in another language."""

import csv
import json
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from controlarm.auditing.external_scores import DATA, MANIFEST, SCORES, SETTINGS, data_name, handed_over, lookup_method
from controlarm.auditing.planning import plan_with
from controlarm.auditing.protocols.catalogue import as_protocol
from controlarm.auditing.settings import Config, ConfigSource, Settings
from controlarm.benchmarking.plan import Request, make_plan, sees_one_episode
from controlarm.core.arguments import PathLike
from controlarm.core.errors import InputError
from controlarm.core.findings import CANDIDATE
from controlarm.core.migrations import FORMAT
from controlarm.core.series import Series, default_names
from controlarm.core.text import listing
from controlarm.engine.fit import Fit
from controlarm.methods.method import Method
from controlarm.read.options import ReadOptions

_UNFINISHED = ".unfinished"  # a file that marks a folder as a part of an export, and so as ours to clear

log = logging.getLogger("controlarm")


def export(
    folder: PathLike,
    preset: str | None = None,
    stages: Sequence[str] | None = None,
    seed: int | None = None,
    *,
    scenarios: Sequence[str] | None = None,
    replicates: int | None = None,
    protocol: int | str | None = None,
    config: ConfigSource | None = None,
    informed: bool = False,
    benchmark: bool = False,
    data: PathLike | Sequence[PathLike] | None = None,
    card: PathLike | None = None,
    read: ReadOptions | Mapping[str, Any] | None = None,
) -> int:
    """Write an audit's data sets into a new folder, for a method in another language, and return how many they are.

    With `benchmark`, they are those that `benchmark` uses with these arguments. With `informed`, episodes and
    intervention targets are written too. The other arguments are those of `audit`.
    """
    settings = Settings.of(
        preset=preset,
        stages=stages,
        seed=seed,
        data=data,
        card=card,
        read=read,
        config=config,
        scenarios=scenarios,
        replicates=replicates,
        protocol=protocol,
    )
    if not all(isinstance(each, str | int | None) for each in (*settings.stages, *settings.scenarios, protocol)):
        raise InputError(
            'an export stores its plan by names. Give a simulator as "file.py:function", not as an object.'
        )
    home, stand_in = Path(folder), lookup_method("export", {}, informed)
    if home.exists() and (not home.is_dir() or any(home.iterdir())) and not (home / _UNFINISHED).is_file():
        raise InputError(f"{home} already exists and is not an empty folder. Export into a new one.")
    merged, fits = (_benchmark_fits if benchmark else _audit_fits)(settings, os.fspath(folder), stand_in)
    stored = {"format": FORMAT, "informed": informed, "config": merged.to_dict(), "scenarios": settings.scenarios}
    try:
        return _write_all(home, fits, stored | {"benchmark": benchmark}, informed)
    except OSError as error:
        raise InputError(f"{error.filename or home} can't be written: {error.strerror}.") from None


def _audit_fits(settings: Settings, name: str, method: Method) -> tuple[Config, list[Fit]]:
    config = replace(settings.merged(), method={})
    preset = as_protocol(config.protocol if settings.protocol is None else settings.protocol).preset(config.preset)
    if preset.looks:  # All data sets are written before any score exists, so their number is fixed.
        config = replace(config, replicates=config.replicates or preset.replicates)
    plan = plan_with(name, settings, config, method)
    config = replace(config, protocol=plan.protocol.name, stages=settings.stages or config.stages)
    return config, [fit for fit in plan.check + plan.listed if fit.role == CANDIDATE]


def _benchmark_fits(settings: Settings, name: str, method: Method) -> tuple[Config, list[Fit]]:
    if settings.stages or settings.data or settings.card or settings.read.given:
        raise InputError("a benchmark has no --stage, --data or --card. Name its data with --scenario.")
    config = replace(settings.merged(), methods=(), trials=None)
    plan = make_plan(Request((name,), settings.scenarios, config=config.to_dict(), protocol=settings.protocol), method)
    if cut := dict.fromkeys(fit.scenario for fit in plan.untuned if sees_one_episode(fit)):
        log.warning("Only the longest episode of %s is written. Add --informed for all of them.", listing(cut))
    return replace(config, protocol=plan.record.protocol), plan.check + plan.untuned


def _write_all(folder: Path, fits: Sequence[Fit], stored: Mapping[str, Any], informed: bool) -> int:
    """The data sets, the manifest and `export.json`. An export that ends early can be made again in its place."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _UNFINISHED).touch()
    for left in (folder / DATA).glob("d" + "[0-9a-f]" * 15 + "*.csv"):
        left.unlink()
    for part in (DATA, SCORES):
        (folder / part).mkdir(exist_ok=True)
    manifest = {}
    for fit in {fit.source.key: fit for fit in fits}.values():
        series = handed_over(fit)
        name = data_name(series.x, fit.max_lag)
        files = _write(folder, name, series, informed)
        manifest[name] = {**files, "max_lag": fit.max_lag, "seed": fit.seed, "scores": f"{SCORES}/{name}.csv"}
    rows = [manifest[name] for name in sorted(manifest)]  # The order of the names hides that of the plan.
    with (folder / MANIFEST).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    (folder / SETTINGS).write_text(json.dumps(stored, indent=2, default=str) + "\n", encoding="utf-8")
    (folder / _UNFINISHED).unlink()
    return len(manifest)


def _write(folder: Path, name: str, series: Series, informed: bool) -> dict[str, Any]:
    header = ",".join(default_names(series.variables))
    tables: dict[str, Any] = {"data": (series.x, header, "%.17g")}
    if informed:
        tables["episode"] = (np.zeros(series.rows) if series.episode is None else series.episode, "episode", "%d")
        marks = np.zeros(series.x.shape) if series.intervened is None else series.intervened
        tables["intervened"] = (marks, header, "%d")
    files = {kind: f"{DATA}/{name}{'' if kind == 'data' else '.' + kind}.csv" for kind in tables}
    for kind, (values, names, style) in tables.items():
        np.savetxt(folder / files[kind], values, fmt=style, delimiter=",", header=names, comments="")
    return files
