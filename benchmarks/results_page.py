"""docs/results.md and its picture, from docs/results.csv. Every figure and name in its sentences comes from there.

Usage: python benchmarks/results_page.py. `make results` measures afresh, and then runs this.
"""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
BASE = "random"
TIMEOUT = 120  # seconds a fit
IGNORING_TIME = ["correlation", "partial-correlation", "r2-order"]
READOUTS = ["mamba", "linear", "mlp", "lstm", "transformer", "bottleneck"]
COMMON = ["granger", "pcmci", "lasso", "forward-selection"]

PAGE = """\
# Results

Every built-in method, at its default settings, on protocol 2's simulations, under each violation, and on real data. A
score is the [AUROC](glossary.md): 1 ranks every true edge above every absent one, and 0.5 is chance.

`make results` runs all the fits, in about an hour of CPU time, and writes this page.
[results.csv](results.csv) has every cell with its interval.

## What to take from it

{lessons}

These are rankings of pairs on small systems, most with 10 variables and 500 rows. Such rankings
[predict real data only weakly](real-data.md#do-simulations-predict-real-data). `forward-selection` and `forest` were
developed on other seeds of these same systems, which favours them. The networks have their `quick` size.

## Simulations

A cell is a mean ± half its 95% t interval, over {replicates} replicates of each of the family's
[scenarios](stages.md#presets). Bold marks the best in its column, and each method that a paired test can't tell from
it. With so few replicates, much is bold. Cost is the CPU time of one fit at 10 variables, 500 rows and 3 lags, on one
core of an AMD EPYC.

{families}

## Real data

Each cell is from at most {replicates} years, logs or runs, spread over [the data set](real-data.md). The flood is one
recording, so it has no interval, and `fmri-feedback` was simulated by others. A fit fails if it takes over
{timeout} s or the method refuses the data. The mean leaves it out, and the cell is never bold. Data sets that are not
listed were not on the machine.

{real}

## Violations

Each [violation](violations.md) is applied at its second strongest level, to the same replicates of `{base}` (or, for
the two about lags, of `causeme-linear`). The picture gives every method's change in AUROC. A dot marks a change whose
95% interval leaves out zero, as about one in twenty would by chance. A method near chance has little to lose.

![The change in each method's AUROC under each violation](img/results.png)

The table gives that change for four common methods, and the method with the highest AUROC under the violation.
Every edge of `{base}` has lag 1, which favours `ols-lag1`: it tries no other lag.

{violations}
"""


def code(names: Iterable[str]) -> str:
    *first, last = (f"`{name}`" for name in names)
    return f"{', '.join(first)} and {last}" if first else last


def means(cells: pd.DataFrame, group: str) -> pd.DataFrame:
    """`(method, scope)`, of the cells in which no fit failed."""
    whole = cells[(cells.group == group) & (cells.failed == 0)]
    return whole.pivot_table("mean", "method", "scope", sort=False)


def duration(seconds: float) -> str:
    return f"{float(f'{seconds * 1e3:.2g}'):g} ms" if seconds < 0.9 else f"{seconds:.1f} s"


def shown(cell: pd.Series, sign: str = "") -> str:
    if not cell.n:
        return "failed"
    text = f"{cell['mean']:{sign}z.2f}".replace("-", "−") + (f" ± {cell.high - cell['mean']:.2f}" if cell.n > 1 else "")
    return f"**{text}**" if cell.best else text + (f" ({cell.failed} failed)" if cell.failed else "")


def texts(cells: pd.DataFrame, group: str, sign: str = "") -> pd.DataFrame:
    part = cells[cells.group == group]
    part = part.assign(text=part.apply(shown, axis=1, sign=sign))
    return part.pivot_table("text", "method", "scope", "first", sort=False)


def markdown(table: pd.DataFrame, corner: str) -> str:
    rows = [[corner, *table.columns], ["---"] * (1 + table.shape[1])]
    rows += [[f"`{name}`", *row] for name, row in table.iterrows()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def lessons(cells: pd.DataFrame) -> Iterable[str]:
    families, cost = means(cells, "family"), means(cells, "seconds")["a fit"]
    behind = (families.max() - families).max(axis=1).sort_values()
    first, second = behind.index[:2]
    yield (
        f"**On clean data of an unknown kind, start with `{first}`.** In no family is it more than "
        f"{behind[first]:.2f} behind the best method, and a fit takes {duration(cost[first])}. Next comes `{second}`, "
        f"at most {behind[second]:.2f} behind."
    )
    gap = families.max() - families.loc["pcmci"]
    yield (
        f"**A linear method is only as good as its assumption.** `pcmci` is {gap['linear']:.2f} behind the best on "
        f"linear systems, and {gap.max():.2f} behind on {gap.idxmax()} ones."
    )
    networks = families.loc[READOUTS].mean(axis=1)
    yield (
        f"**Reading a network's weights:** over the four families, the best readout is `{networks.idxmax()}`, with "
        f"{networks.max():.2f}. `mamba` has {networks['mamba']:.2f}, and the same two projections with nothing between "
        f"them (`linear`) have {networks['linear']:.2f}. Plain `lasso` has {families.loc['lasso'].mean():.2f}."
    )
    harm = means(cells, "change").loc[COMMON].mean().nsmallest(3)
    worst = ", ".join(f"`{name}` ({change:+.2f})".replace("(-", "(−") for name, change in harm.items())
    yield f"**The violations that cost most,** on average over {code(COMMON)}, are {worst}."
    clock = means(cells, "violation").loc[COMMON].filter(regex="^(trend|season|step|drift)=").mean(axis=1)
    yield (
        f"**Take trends and seasons out first,** as [`discover`](discover.md#adjustments) does. Under a trend, a "
        f"season, a step or drift, those four average from {clock.min():.2f} (`{clock.idxmin()}`) to "
        f"{clock.max():.2f} (`{clock.idxmax()}`)."
    )
    real = means(cells, "real")
    timeless, timed = real.loc[IGNORING_TIME].max(), real.drop([*IGNORING_TIME, "oriented-correlation"]).max()
    ahead = [
        f"`{name}` ({timeless[name]:.2f} against {timed[name]:.2f})" for name in real if timeless[name] > timed[name]
    ]
    which = f": {', '.join(ahead)}" if ahead else ""
    yield (
        f"**On real data, compare with correlation.** A score that ignores time has a higher mean than every method "
        f"that is built on time order in {len(ahead)} of {real.shape[1]} data sets{which}."
    )
    places = real.rank(ascending=False, method="min").loc[first]
    yield (
        f"**The best on simulations need not be the best on real data.** Of {len(families)} methods, `{first}` takes "
        f"places {places.min():.0f} to {places.max():.0f} there."
    )


def page(cells: pd.DataFrame) -> str:
    order = means(cells, "family").mean(axis=1).sort_values(ascending=False).index
    families = texts(cells, "family").assign(Cost=means(cells, "seconds")["a fit"].map(duration))
    violated = means(cells, "violation")
    violations = texts(cells, "change", "+").loc[COMMON].T.rename(columns="`{}`".format)
    violations["Highest AUROC"] = [
        f"`{violated[name].idxmax()}`, {violated[name].max():.2f}" for name in violations.index
    ]
    return PAGE.format(
        lessons="\n".join(f"- {lesson}" for lesson in lessons(cells)),
        families=markdown(families.loc[order], "Method"),
        real=markdown(texts(cells, "real").loc[order].rename(columns="`{}`".format), "Method"),
        violations=markdown(violations, "Violation"),
        replicates=cells[cells.group == "family"].n.max(),
        timeout=TIMEOUT,
        base=BASE,
    )


def picture(cells: pd.DataFrame) -> Figure:
    changes = cells[cells.group == "change"]
    changes = changes.assign(clear=(changes.low > 0) | (changes.high < 0))
    change, clear = (changes.pivot(index="scope", columns="method")[name] for name in ("mean", "clear"))
    clean = means(cells, "clean")[BASE].sort_values(ascending=False)
    change = change.loc[change.mean(axis=1).sort_values().index, clean.index].astype(float)
    figure = Figure(figsize=(10, 9), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(change, cmap="RdBu", vmin=-0.35, vmax=0.35, aspect="auto")
    rows, columns = clear.loc[change.index, change.columns].to_numpy(bool).nonzero()
    axes.scatter(columns, rows, s=9, color="black", edgecolors="white", linewidths=0.5)
    axes.set_xticks(range(len(clean)), [f"{name}, {auroc:.2f}" for name, auroc in clean.items()], rotation=90)
    axes.set_yticks(range(len(change)), change.index)
    axes.set_xlabel(f"Method, and its AUROC on {BASE} without a violation")
    figure.colorbar(image, shrink=0.5, extend="both", label="Change in AUROC")
    return figure


def write_page() -> None:
    cells = pd.read_csv(DOCS / "results.csv")
    (DOCS / "results.md").write_text(page(cells), encoding="utf-8")
    picture(cells).savefig(DOCS / "img" / "results.png", dpi=100)


if __name__ == "__main__":
    write_page()
