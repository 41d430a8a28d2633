"""Why does our paper-size Mamba score lower on `random` than the paper's? Each likely cause is changed alone.

Usage: python benchmarks/mamba_gap.py FILE.json [--write]. The file keeps each fit's AUROC, so a stopped run goes on.
With --write, the table goes into the manual.
"""

import argparse
import json
from dataclasses import dataclass, replace
from pathlib import Path

import manual
import numpy as np
import torch

import controlarm as ca
from controlarm.core.series import Series
from controlarm.methods.neural.networks import RECIPES, Network, Recipe
from controlarm.methods.neural.signals import endpoint
from controlarm.methods.neural.training import Training, seeded, train
from controlarm.stats.paired import estimate

SEEDS = range(100, 110)  # The reproduction uses others.
PAPER = RECIPES["paper"].training_of("mamba")


class WithFloor(Training):
    """The authors' rate never falls under a hundredth of its first value. Ours falls to 0."""

    def rate(self, step: int) -> float:
        return 0.01 * self.learning_rate + 0.99 * super().rate(step)


@dataclass(frozen=True)
class Variant:
    training: Training = PAPER
    standardised: bool = False
    zero_biases: bool = False
    default_projections: bool = False
    recipe: Recipe = RECIPES["paper"]
    without_core: bool = False


VARIANTS = {
    "Nothing": Variant(),
    "The rate stops at 1% of its first value, as the authors' does": Variant(WithFloor(**vars(PAPER))),
    "A constant rate, as the paper's other cores have": Variant(replace(PAPER, cosine=None)),
    "The data is standardised": Variant(standardised=True),
    "The two projections' biases start at 0": Variant(zero_biases=True),
    "The two projections start as in the paper's other cores": Variant(default_projections=True),
    "No dropout": Variant(recipe=replace(RECIPES["paper"], dropout=0.0)),
    "No Mamba blocks, with the same start and training": Variant(without_core=True),
}


def auroc(variant: Variant, seed: int) -> float:
    data, cpu = ca.simulate("random", seed), torch.device("cpu")
    x = (data.x - data.x.mean(axis=0)) / data.x.std(axis=0) if variant.standardised else data.x
    with seeded(seed, cpu):
        network = Network("mamba", x.shape[1], variant.recipe, variant.without_core)
        for projection in (network.w_in, network.w_out):
            if variant.zero_biases:
                torch.nn.init.zeros_(projection.bias)
            if variant.default_projections:
                projection.reset_parameters()
        train(network, variant.training.batches(Series.of(x), seed), variant.training, cpu)
    return ca.evaluate(endpoint(network.w_in, network.w_out), data.truth)["auroc"]


def shown(values: np.ndarray, sign: str = "") -> str:
    found = estimate(values)
    low, high = found.interval(0.05)
    return f"{found.mean:{sign}.3f} [{low:{sign}.3f}, {high:{sign}.3f}]".replace("-", "−")


def main(kept: Path, write: bool) -> None:
    torch.set_num_threads(1)
    found = json.loads(kept.read_text()) if kept.exists() else {}
    print("| What is changed | Mamba's AUROC | Change, on the same systems |\n|---|---|---|")
    rows = []
    for name, variant in VARIANTS.items():
        aurocs = found.setdefault(name, [])
        for seed in SEEDS[len(aurocs) :]:
            aurocs.append(auroc(variant, seed))
            kept.write_text(json.dumps(found))
        change = shown(np.subtract(aurocs, found["Nothing"]), "+") if name != "Nothing" else ""
        print(f"| {name} | {shown(np.array(aurocs))} | {change} |", flush=True)
        rows.append([name, change])
    if write:
        table = manual.table(["What is changed", "Change in AUROC"], rows[1:])
        manual.write("mamba-gap", manual.with_command(table))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kept", type=Path, metavar="FILE.json")
    parser.add_argument("--write", action="store_true")
    main(**vars(parser.parse_args()))
