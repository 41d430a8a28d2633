"""Each published method beside a figure of its makers or packagers, and under the default audit.

It writes both tables into docs/comparators.md. Results are kept in FOLDER, so a stopped run goes on.
"""

import argparse
import io
import os
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import manual
import numpy as np
from board import kept, seconds_a_fit

import controlarm as ca
from controlarm.core.arrays import Floats
from controlarm.engine.environments.header import python_of
from controlarm.engine.usercode.resolve import resolve
from controlarm.methods.catalogue import PUBLISHED
from controlarm.report.wording import number

Fit = Callable[..., ca.Scores]
# tigramite's tutorial on LPCMCI: its model, of which the second variable is hidden, drawn with its seed.
LATENT = """
from tigramite.toymodels.structural_causal_processes import structural_causal_process as draw
terms = [[(0, -1, 0.9), (1, 0, 0.6)], [], [(2, -1, 0.9), (1, -1, 0.4)], [(3, -1, 0.9), (2, -2, -0.5)]]
links = {j: [((i, lag), weight, lambda v: v) for i, lag, weight in own] for j, own in enumerate(terms)}
x = draw(links, 500, noises=[np.random.RandomState(19).randn] * 4, seed=19)[0][:, [0, 2, 3]]
"""
ANCHOVY = "import pyEDM; x = pyEDM.sampleData['sardine_anchovy_sst'][['np_sst', 'anchovy']].to_numpy()"
LORENZ = """
from causalcompass.datasets.vanilla import simulate_lorenz_96
x = simulate_lorenz_96(10, 1000, F=10, seed={seed})[0]
"""
SEEDS = 2


def data_from(python: str, code: str) -> Floats:
    """The array `x` that `code` makes with the other environment's packages."""
    script = f"import sys, numpy as np\n{code}\nnp.savetxt(sys.stdout, x)"
    return np.loadtxt(io.BytesIO(subprocess.run([python, "-c", script], capture_output=True, check=True).stdout))


def on_lorenz(theirs: str, fit: Fit, python: str, sample: Path) -> tuple[str, str, str]:
    truth, found = sum(np.roll(np.eye(10), shift, axis=0) for shift in (-2, -1, 1)) > 0, []
    for seed in range(SEEDS):
        x = data_from(python, LORENZ.format(seed=seed))
        scores = fit((x - x.mean(axis=0)) / x.std(axis=0), max_lag=3)
        with_lag0 = scores.merged if scores.lag0 is None else np.maximum(scores.merged, scores.lag0)  # as they count
        found.append(ca.evaluate(with_lag0, truth)["auroc"])
    return "AUROC on Lorenz-96", theirs, f"{np.mean(found):.2f}"


def on_hidden_cause(fit: Fit, python: str, sample: Path) -> tuple[str, str, str]:
    scores = fit(data_from(python, LATENT), max_lag=5, pc_alpha=0.01)
    kept_links = np.asarray(scores.selected) & ~np.eye(3, dtype=bool)[:, :, None]
    ours = f"{kept_links.sum()}; {scores.values[1, 2, 1] - 1:.3f}"
    return "tigramite's tutorial: causal links; the true one's strength", "1; 0.428", ours


def on_multiplied_noise(fit: Fit, python: str, sample: Path) -> tuple[str, str, str]:
    x = np.random.default_rng(11).standard_normal((600, 3))
    x[1:, 0] *= 0.2 * x[:-1, 1]
    x[1:, 2] *= 0.3 * np.roll(x[:, 1], 2)[1:]
    scores = fit(x, max_lag=2).merged * (1 - np.eye(3))
    best = np.argsort(scores, axis=None)[-2:]
    return "tigramite's tutorial on multiplied noise: true links among the best two", "2", str(len({*best} & {3, 5}))


def on_lingams_sample(fit: Fit, python: str, sample: Path) -> tuple[str, str, str]:
    x = np.loadtxt(sample, delimiter=",")
    in_units = fit(x, max_lag=1, prune=True).merged * x.std(axis=0) / x.std(axis=0)[:, None]  # It was standardised.
    return "lingam's tutorial: the largest lagged coefficient", "0.493", f"{in_units.max():.3f}"


def on_anchovies(fit: Fit, python: str, sample: Path) -> tuple[str, str, str]:
    score = fit(data_from(python, ANCHOVY), max_lag=1, dimension=3, lag=0, smallest=10).values[0, 1]
    return "pyEDM's validation file: skill for temperature → anchovies", "0.21", f"{2 * (score % 1) - 1:.2f}"


FIGURES = {
    "cuts-plus": partial(on_lorenz, "1.00, their best network"),
    "nts-notears": partial(on_lorenz, "0.99"),
    "tsci": partial(on_lorenz, "0.87"),
    "lpcmci": on_hidden_cause,
    "pcmci-cmiknn": on_multiplied_noise,
    "lingam": on_lingams_sample,
    "pyedm-ccm": on_anchovies,
}
WIRING = ("transposed", "inverted", "degenerate", "binary", "nondeterministic")
QUESTIONS = {"sanity": "Finds edges", "architecture": "Beats a linear bottleneck", "baselines": "Beats the baselines"}


def audit(name: str, python: str | None, folder: Path, jobs: int | None, budget: str | None) -> None:
    """As a user gets it who has fetched no real data."""
    with TemporaryDirectory() as empty:
        os.environ["CONTROLARM_DATA"] = empty
        ca.audit(name, python=python, out=folder, jobs=jobs, budget=budget)


def timed_alone(name: str, python: str | None, folder: Path) -> float | None:
    return seconds_a_fit(resolve(name, python), folder)


def audit_row(name: str, folder: Path, seconds: float) -> list[str]:
    report, fits = ca.load_run(folder), ca.load_fits(folder)
    claims = {claim.stage: claim for claim in report.claims if claim.primary}
    verdicts = [
        f"{claim.verdict}, {number(claim.effect, '+.2f')}" if claim.effect is not None else claim.verdict
        for claim in map(claims.get, QUESTIONS)
    ]
    faults = [flag.code for flag in report.flags if flag.method == "candidate" and flag.code in WIRING]
    own = int((fits.method == "candidate").sum())
    cost = f"{own}" + " (cut short)" * bool(report.cut_short), f"{own * seconds / 60:.0f}"
    return [f"`{name}`", ", ".join(faults) or "passes", *verdicts, *cost]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sample", type=Path, help="examples/data/sample_data_var_lingam.csv, of lingam's repository.")
    parser.add_argument("--method", action="append", choices=PUBLISHED, help="Run only this one, and write nothing.")
    parser.add_argument("--python", action="append", default=[], metavar="PACKAGE=PATH", help="Your own environment.")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--budget", help="For each audit, as in 30m.")
    given = parser.parse_args()
    pythons, figures, audits = dict(each.split("=", 1) for each in given.python), [], []
    for name in given.method or PUBLISHED:
        python = pythons.get(PUBLISHED[name].package)
        fit, interpreter = partial(ca.discover, method=name, python=python), python or python_of(PUBLISHED[name].path)
        figure = partial(FIGURES[name], fit, interpreter, given.sample)
        figures.append([f"`{name}`", *kept(given.folder / f"{name}.figure.json", list, figure)])
        if not (given.folder / name / "report.json").exists():
            audit(name, python, given.folder / name, given.jobs, given.budget)
        timed = partial(timed_alone, name, python, given.folder)
        audits.append(audit_row(name, given.folder / name, kept(given.folder / f"{name}.seconds.json", float, timed)))
    if not given.method:
        manual.write("published-figures", manual.table(("Method", "Figure", "Published", "Ours"), figures))
        head = ("Method", "Wiring check", *QUESTIONS.values(), "Fits", "Minutes")
        manual.write("published-audits", manual.table(head, audits))


if __name__ == "__main__":
    main()
