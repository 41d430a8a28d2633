"""The paper's figures beside ours. Reproduces both editions in full, and writes the tables of docs/reproduction.md.

python benchmarks/reproduction.py runs/reproduction

It takes about an hour of CPU time, and needs the data sets `climate` and `finance`. The folder keeps the fits.
"""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence

import manual

import controlarm as ca
from controlarm.paper.rankings import CORES, PUBLISHED_CORES, PUBLISHED_REAL
from controlarm.paper.report import PaperFigure
from controlarm.report.wording import number

Editions = Mapping[str, Sequence[PaperFigure]]

MEASURES = {
    "linear-lead": "1. Linear's lead over Mamba",
    "lasso-lead": "2. The group Lasso's lead over the bottleneck",
    "granger-lead": "2. Granger's, on Lorenz-96",
    "pcmci-lead": "2. PCMCI's, on Lorenz-96",
    "share": "3. Sample size's share of the lead over Lasso",
    "random-forcing": "3. The advantage under forcing",
    "clamp": "3. Under clamps",
    "soft-noise": "3. Under soft noise",
    "granger-gain": "4. Granger's gain",
    "excess": "4. That less the bottleneck's",
}
LORENZ96 = {"preprint": "lorenz96, one trajectory", "revised": "lorenz96, ten trajectories"}


def write_findings(editions: Editions) -> None:
    def cells(figures: Sequence[PaperFigure], key: str) -> list[str]:
        figure = next(figure for figure in figures if figure.key == key)
        return [number(figure.paper, ".0%" if figure.unit == "ratio" else "+.3f"), figure.estimate]

    rows = [
        [measure, *(cell for figures in editions.values() for cell in cells(figures, key))]
        for key, measure in MEASURES.items()
    ]
    table = manual.table(["Finding and measure", *(h for name in editions for h in (name.title(), "Ours"))], rows)
    counts = {name: Counter(figure.agreement for figure in figures) for name, figures in editions.items()}
    totals = " ".join(
        f"Of all the {name} edition's figures, {count['agrees']} agree, {count['differs']} differ, "
        f"and {count['not comparable']} can't be compared."
        for name, count in counts.items()
    )
    manual.write("reproduction", f"{table}\n\n{totals}")


def pair(figures: Sequence[PaperFigure], label: str) -> str:
    """Empty where the edition has no such figure."""
    if not (figure := next((figure for figure in figures if figure.label == label), None)):
        return ""
    text = f"{number(figure.paper, '.3f')} / {number(figure.ours, '.3f')}"
    return f"**{text}**" if figure.agreement == "differs" else text


def write_aurocs(editions: Editions) -> None:
    rows = [[system, *(pair(editions["revised"], f"{system}: {core}") for core in CORES)] for system in PUBLISHED_CORES]
    manual.write("reproduction-architectures", manual.table(["System", *CORES], rows))
    columns = [(name, data) for name in editions for data in ("climate", "finance", LORENZ96[name])]
    rows = [
        [method, *(pair(editions[name], f"{data}: {method}") for name, data in columns)]
        for method in PUBLISHED_REAL["preprint"]
    ]
    header = [text for name in editions for text in (f"{name.title()}: climate", "finance", "lorenz96")]
    manual.write("reproduction-real", manual.table(["Method", *header], rows))


if __name__ == "__main__":
    found = {name: ca.reproduce(name, "full", out=sys.argv[1]).figures for name in LORENZ96}
    write_findings(found)
    write_aurocs(found)
