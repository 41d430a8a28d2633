"""How often `discover` reports an edge where there is none, and how many planted edges it finds.

    python benchmarks/discover.py [--seeds 200] [--first 70000] [--method NAME] [--keep FILE] [--write] [KIND...]
    python benchmarks/discover.py --speed

The rivers need `controlarm data fetch danube`. With `--whole` it runs on earlier releases too.
"""

import argparse
import json
import time
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import manual
import numpy as np
import pandas as pd
from discover_kinds import KINDS, WEAK, Graph, danube
from threadpoolctl import threadpool_limits

import controlarm as ca

ANY_LAG = ("interpolated", "square")  # In these kinds a true pair has no one true lag.
# The kinds in the manual's table. `shares` has no rates, as it is refused.
LABELS = {
    "clean": "Autocorrelated noise",
    "season": "A yearly cycle",
    "season-any-shape": "A cycle of any shape and period",
    "season-in-spread": "A cycle in the spread too",
    "trend": "A trend",
    "step": "Steps",
    "all-at-once": "A trend, a step and a cycle",
    "stacked": "Stacked units, named",
    "stacked-unnamed": "Stacked units, unnamed",
    "codes": "Outages written as a code",
    "gaps": "A tenth of the cells missing",
    "random-walks": "Near random walks",
    "shared-variance": "Shared changes of variance",
    "same-time": "Noise correlated within a step",
    "ten-columns": "Ten columns",
    "alarms": "Ten rare alarms",
    "rivers": "Danube gauges from different years",
    "rain": "Rain and rivers, edges 3 times as strong",
    "summer-time": "Summer time",
    "month-end": "The turn of the month",
    "holidays": "Holidays",
    "growing-season": "A season that grows",
    "counters": "Counters that restart",
    "interpolated": "A quarterly column among months",
    "late-columns": "Columns that start late",
    "square": "Some edges from a square",
    "wide": "45 columns, 40 rows, edges 4 times as strong",
}


def one_run(kind: str, seed: int, planted: bool, method: list[str]) -> dict:
    """A planted pair counts as found at any lag. It has one true lag, so a second is a false edge."""
    graph, start = Graph.of(seed, planted), time.process_time()
    record = {"kind": kind, "seed": seed, "planted": planted, "motif": graph.motif, "shape": graph.shape}
    try:
        result = ca.find_edges(KINDS[kind](np.random.default_rng([seed, planted]), graph), *method)
        lags, refused = result.found[0].selected.sum(axis=2), False
    except ca.InputError:
        lags, refused = np.zeros((4, 4), int), True
    hits = [(strength == WEAK, int(lags[cause, effect])) for cause, effect, strength in graph.edges]
    true = sum(count if kind in ANY_LAG else count > 0 for _, count in hits)
    return record | {
        "true": true,
        "false": int(lags.sum()) - true,
        "false_pairs": int(np.count_nonzero(lags)) - sum(count > 0 for _, count in hits),
        "weak": [count > 0 for weak, count in hits if weak],
        "strong": [count > 0 for weak, count in hits if not weak],
        "refused": refused,
        "seconds": time.process_time() - start,
    }


def summary(records: list[dict], by: str) -> pd.DataFrame:
    """Percentages."""

    def figures(runs: pd.DataFrame) -> pd.Series:
        empty, planted = runs[~runs.planted], runs[runs.planted]
        shares = {
            "any false edge": (empty["false"] > 0).mean(),
            "FDR": (planted["false"] / (planted["false"] + planted["true"])).fillna(0).mean(),
            "FDR of pairs": (planted.false_pairs / (planted.false_pairs + planted["true"])).fillna(0).mean(),
            "power, weak": planted.weak.explode().dropna().astype(float).mean(),
            "power, strong": planted.strong.explode().dropna().astype(float).mean(),
            "refused": runs.refused.mean(),
        }
        return pd.concat([100 * pd.Series(shares), pd.Series({"seeds": len(planted), "CPU s": runs.seconds.sum()})])

    table = {name: figures(runs) for name, runs in pd.DataFrame(records).groupby(by, sort=False)}
    return pd.DataFrame(table).T


def manual_table(rates: pd.DataFrame) -> str:
    header = ["Data", "Runs without edges that report one", "False discovery rate", "Power, weak", "Power, strong"]
    formats = {"any false edge": ".1f", "FDR": ".1f", "power, weak": ".0f", "power, strong": ".0f"}
    rows = [
        [label, *(format(rates.loc[kind, column], spec) for column, spec in formats.items())]
        for kind, label in LABELS.items()
        if kind in rates.index
    ]
    return manual.table(header, rows)


def speed(rows: int, method: list[str]) -> str:
    """Both controls on 10 variables, with a trend, a step and a cycle to take out."""
    rng, t = np.random.default_rng(0), np.arange(rows)[:, None]
    x = rng.normal(size=(rows, 10)) + t / 700 + 2 * (t > 900) + 2 * np.sin(2 * np.pi * (t / 24 + rng.random(10)))
    x[1:, 1] += 0.3 * x[:-1, 0]
    ca.find_edges(x[:200, :3], *method)
    start = time.process_time()
    ca.find_edges(x, *method)
    return f"10 variables, {rows:,} rows, both controls: {time.process_time() - start:.2f} s of CPU"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"any of {', '.join(KINDS)}")
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first", type=int, default=70_000, help="the rules were designed on seeds below 11,000")
    parser.add_argument("--method", nargs=1, default=[], help="in place of the default")
    parser.add_argument("--keep", type=Path, help="a file that keeps each run, so that a stopped benchmark goes on")
    parser.add_argument("--by", default="kind", choices=["kind", "motif", "shape"])
    parser.add_argument("--whole", action="store_true", help="run the positive control too, which selects nothing")
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--write", action="store_true", help="put the table in the manual")
    given = parser.parse_args()
    if given.write and (given.method or given.by != "kind"):
        parser.error("the manual's table is of the default method, by kind")
    if given.speed:
        print(*(speed(rows, given.method) for rows in (2_000, 20_000)), sep="\n")
        return
    kinds, seeds = given.kinds or list(KINDS), range(given.first, given.first + given.seeds)
    if "rivers" in kinds:
        danube()  # Data that is missing must stop the benchmark, and not count as a refusal.
    kept = given.keep.read_text().splitlines() if given.keep and given.keep.exists() else []
    records = [record for line in kept for record in json.loads(line)]
    done = {(record["kind"], record["seed"]) for record in records}
    with nullcontext() if given.whole else patch("controlarm.edges.controls.Controls.positive", return_value=None):
        for kind, seed in ((kind, seed) for seed in seeds for kind in kinds if (kind, seed) not in done):
            records += (new := [one_run(kind, seed, planted, given.method) for planted in (False, True)])
            if given.keep:
                with given.keep.open("a") as file:
                    print(json.dumps(new), file=file)
    rates = summary([record for record in records if record["kind"] in kinds and record["seed"] in seeds], given.by)
    print(rates.to_string(float_format="%.1f"))
    if given.write:
        manual.write("discover-error-rates", manual.with_command(manual_table(rates)))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
