"""The lagged bottleneck beside eager PyTorch, and Mamba's training step beside mambapy's parallel scan.

    python benchmarks/neural.py         # on the CPU, and on a GPU if there is one
    python benchmarks/neural.py cuda    # on the GPU alone

Each pair starts from the same weights, sees the same batches on one thread, and must end at the same answer.
It exits with 1 if a floor is missed or, on a GPU, if `experimental_cuda` misses a target.
"""

import multiprocessing
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import numba
import numpy as np
import torch
from mambapy.mamba import MambaBlock, MambaConfig
from targets import Table, times
from timing import duration, race
from torch import nn

import controlarm as ca
from controlarm.core.series import Series
from controlarm.methods.neural.adamw import MAX_NORM, WEIGHT_DECAY
from controlarm.methods.neural.bottleneck import BATCH, draw_batches, initial_layers
from controlarm.methods.neural.mamba import Block, parallel_scan
from controlarm.methods.neural.networks import RECIPES, Network, mamba
from controlarm.methods.neural.replay import ReplayedStep
from controlarm.methods.neural.training import flat_optimiser, seeded, stepper, torch_optimiser
from controlarm.methods.simd import padded, product

CPU, GPU = torch.device("cpu"), torch.device("cuda")
AGREEMENT = 1e-3


def eager_bottleneck(x, max_lag, *, seed=0, episode=None, intervened=None, width=16, steps=2000):
    """The bottleneck's scores by an ordinary PyTorch loop, from our initial weights and on our batches."""
    k, rows = x.shape[1], Series.of(x, episode).windows(max_lag)
    model = nn.Sequential(nn.Linear(k * max_lag, width), nn.Linear(width, k))
    for layer, start in zip(model, initial_layers([k * max_lag, width, k], seed), strict=True):
        layer.load_state_dict({"weight": torch.tensor(start[:-1].T), "bias": torch.tensor(start[-1])})
    targets = torch.tensor(x, dtype=torch.float32)
    windows = torch.cat([targets.roll(lag, 0) for lag in range(max_lag, 0, -1)], dim=1)
    counted = torch.tensor(~intervened) if intervened is not None and intervened.any() else None
    parameters = list(model.parameters())
    adamw = torch.optim.AdamW(parameters, 1e-3, weight_decay=WEIGHT_DECAY, fused=True)
    for batch in torch.from_numpy(np.concatenate(list(draw_batches(rows, steps, seed)))):
        adamw.zero_grad()
        predicted, wanted = model(windows[batch]), targets[batch]
        if counted is not None:
            predicted, wanted = predicted[counted[batch]], wanted[counted[batch]]
        nn.functional.mse_loss(predicted, wanted).backward()
        nn.utils.clip_grad_norm_(parameters, MAX_NORM)
        adamw.step()
    composed = (model[1].weight @ model[0].weight).detach().double().numpy()
    return np.abs(composed.reshape(k, max_lag, k)[:, ::-1].transpose(2, 0, 1))


def bottleneck_row(table: Table) -> None:
    x, (inputs, width, k) = _data(), (60, 16, 20)
    layers = [(BATCH, inputs, width), (inputs, BATCH, width), (BATCH, k, width), (k, BATCH, width)]
    timed = race(
        {
            "peer": lambda: eager_bottleneck(x, 3, seed=1),
            "ours": lambda: ca.discover(x, method="bottleneck", max_lag=3, seed=1).values,
            "limit": _products([*layers, (BATCH, k, width)], repeats=2000),
        }
    )
    difference = np.abs(timed["ours"].result - timed["peer"].result).max()
    _add(table, "`bottleneck`, 2,000 steps", "PyTorch", timed, difference, 30)


def mamba_row(size: str, floor: float, table: Table) -> None:
    recipe = RECIPES[size]
    width, channels, rank = recipe.width, 2 * recipe.width, recipe.width // 16
    layers = [
        (width, channels),
        (width, channels),
        (2 * recipe.state + rank, channels),
        (rank, channels),
        (channels, width),
    ]
    rows = recipe.training.window
    shapes = [shape for m, n in [*layers * recipe.blocks, (20, width), (width, 20)] for shape in ((rows, m, n),) * 3]
    timed = race(
        {
            "peer": _mamba_step(size, peer=True),
            "ours": _mamba_step(size, peer=False),
            "limit": _products(shapes, recipe.training.batch),
        },
        rounds=3 if size == "paper" else 9,
    )
    difference = _difference(*(_loss_and_gradient(size, peer) for peer in (False, True)))
    _add(table, f"A `{size}` Mamba step", "mambapy", timed, difference, floor)


def memory_row(table: Table) -> None:
    peaks = []  # A spawned process would inherit our own peak, and one from a fork server does not.
    for peer in (True, False):
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as fresh:
            peaks.append(fresh.submit(_peak_memory, peer).result())
    peer, ours = peaks
    work = "Peak memory, `paper` size"
    table.add(work, "mambapy", f"{ours:,.0f} MB", times(peer / ours), times(2), "", "", met=peer >= 2 * ours)


def cpu_meets_targets() -> bool:
    table = Table("speed-networks", "Work", "Peer", "Ours", "Ratio", "Floor", "Ours ÷ limit", "Difference")
    bottleneck_row(table)
    mamba_row("quick", 4, table)
    mamba_row("paper", 10, table)
    memory_row(table)
    return table.finish()


def cuda_meets_targets() -> bool:
    """Print Mamba's times on the GPU, after CUDA has started and the kernels have compiled, and check the targets."""
    from controlarm.methods.neural.triton_scan import triton_scan

    print(f"On {torch.cuda.get_device_name()}, with PyTorch {torch.__version__}:\n")
    print("| Work | CPU, one core | CUDA | `experimental_cuda` | mambapy on CUDA |\n|---|--:|--:|--:|--:|")
    default = partial(mamba, _data(), 3, device=str(GPU))
    paths = {
        "cpu": partial(default, device="cpu"),
        "default": default,
        "ours": partial(default, experimental_cuda=True),
    }
    fits = {}
    for size, rounds in (("quick", 9), ("paper", 1)):
        fits[size] = race({name: partial(fit, size=size) for name, fit in paths.items()}, rounds)
        print(
            f"| A fit, `{size}` size | {' | '.join(duration(t.seconds) for t in fits[size].values())} | |", flush=True
        )
    steps = race(
        {
            "default": _ten(_mamba_step("paper", False, GPU)),
            "ours": _ten(_mamba_step("paper", False, GPU, triton_scan, replayed=True)),
            "peer": _ten(_mamba_step("paper", True, GPU)),
        }
    )
    print(f"| A step, `paper` size | | {' | '.join(duration(t.seconds / 10) for t in steps.values())} |\n")

    speed, quick = steps["peer"].seconds / steps["ours"].seconds, fits["quick"]
    pace = quick["cpu"].seconds / quick["ours"].seconds
    fused = _loss_and_gradient("paper", False, GPU, triton_scan)
    slopes = np.max([_difference(fused, _loss_and_gradient("paper", peer, GPU)) for peer in (False, True)])
    plain, ours = (paths[name](size="paper", steps=12).values for name in ("default", "ours"))
    scores = np.abs(ours - plain).max() / plain.max()
    repeats = np.array_equal(paths["ours"](size="paper").values, fits["paper"]["ours"].result.values)
    targets = {
        f"A `paper` step is at least twice as fast as mambapy's: {speed:.2f}×": speed >= 2,
        f"A `quick` fit is at least as fast as on one core: {pace:.2f}×": pace >= 1,
        f"The gradient is that of the parallel scan and of mambapy, to within {slopes:.0e}": slopes < AGREEMENT,
        f"The scores after 12 steps are those of the default path, to within {scores:.0e}": scores < AGREEMENT,
        "A fit repeats exactly": repeats,
    }
    print(*(f"- {'Met' if met else 'MISSED'}. {target}." for target, met in targets.items()), sep="\n")
    return all(targets.values())


def _ten(step: Callable[[], object]) -> Callable[[], None]:
    """Ten steps, to the end of the GPU's work. The untimed first call then covers the recording of a graph."""

    def steps() -> None:
        for _ in range(10):
            step()
        torch.cuda.synchronize()

    return steps


def _data():
    x = ca.simulate("intervention-var", seed=0, variables=20, rows=1300).x
    return (x - x.mean(axis=0)) / x.std(axis=0)


class PeerBlock(nn.Module):
    """One of our blocks, with its weights, around mambapy's mixer."""

    def __init__(self, ours: Block) -> None:
        super().__init__()
        width, state, rank = len(ours.to_u), len(ours.log_rate), len(ours.to_step)
        self.norm, self.dropout = nn.LayerNorm(width), nn.Dropout(ours.dropout)
        self.mixer = MambaBlock(MambaConfig(d_model=width, n_layers=1, d_state=state, pscan=True))
        self.load_state_dict(
            {
                "norm.weight": ours.norm_gain,
                "norm.bias": ours.norm_bias,
                "mixer.in_proj.weight": torch.cat([ours.to_u, ours.to_gate], dim=1).T,
                "mixer.conv1d.weight": ours.taps.T[:, None],
                "mixer.conv1d.bias": ours.tap_bias,
                "mixer.x_proj.weight": ours.to_selection.roll(rank, 0),
                "mixer.dt_proj.weight": ours.to_step.T,
                "mixer.dt_proj.bias": ours.step_bias,
                "mixer.A_log": ours.log_rate.T,
                "mixer.D": ours.skip,
                "mixer.out_proj.weight": ours.to_output.T,
            }
        )

    def forward(self, h):
        return h + self.dropout(self.mixer(self.norm(h)))


def _with_mambapy(network: Network) -> Network:
    network.core = nn.Sequential(*map(PeerBlock, network.core))
    return network


def _mamba_step(size: str, peer: bool, device=CPU, scan=parallel_scan, replayed=False) -> Callable[[], object]:
    with seeded(0, CPU):
        network = Network("mamba", 20, replace(RECIPES[size], scan=scan))
    network = (_with_mambapy(network) if peer else network).to(device)
    training = RECIPES[size].training_of("mamba")
    batches = training.batches(Series.of(_data()), 0)
    if replayed:
        return ReplayedStep(network, batches, training, device)
    optimiser = (torch_optimiser if peer or device != CPU else flat_optimiser)(list(network.parameters()))
    return stepper(network, optimiser, batches, training, device)


def _loss_and_gradient(size: str, peer: bool, device=CPU, scan=parallel_scan):
    """Without dropout, and at weights large enough for the scan to matter. Every mixer shapes this gradient."""
    with seeded(0, CPU):
        network = Network("mamba", 20, replace(RECIPES[size], dropout=0.0, scan=scan))
    for parameter in network.parameters():
        parameter.data *= 15 if parameter.ndim > 1 else 1
    network = (_with_mambapy(network) if peer else network).to(device)
    x = torch.tensor(_data()[: 4 * 201], dtype=torch.float32, device=device).view(4, 201, 20)
    loss = nn.functional.mse_loss(network(x[:, :-1]), x[:, 1:])
    return loss.item(), torch.autograd.grad(loss, network.w_in.weight)[0]


def _difference(ours, theirs) -> float:
    """The larger relative difference between two losses and between their gradients."""
    return float(
        np.max([abs(ours[0] / theirs[0] - 1), float((ours[1] - theirs[1]).abs().max() / theirs[1].abs().max())])
    )


def _peak_memory(peer: bool) -> float:
    """This process's peak resident megabytes, after three steps."""
    torch.set_num_threads(1)
    step = _mamba_step("paper", peer)
    for _ in range(3):
        step()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def _products(shapes: list[tuple[int, int, int]], repeats: int) -> Callable[[], object]:
    """Products of these (rows, inner, columns) shapes, in cache, by our kernel: here it is faster than BLAS."""
    operands = [[np.ones(s, np.float32) for s in ((m, k), (k, padded(n)), (m, padded(n)))] for m, k, n in shapes]
    return lambda: [_repeat(*arrays, repeats) for arrays in operands]


@numba.njit
def _repeat(a, b, out, repeats):
    for _ in range(repeats):
        product(a, b, out, False)


def _add(table: Table, work: str, peer: str, timed, difference: float, floor: float) -> None:
    theirs, ours, limit = (timed[name].seconds for name in ("peer", "ours", "limit"))
    cells = duration(ours), times(theirs / ours), times(floor), f"{ours / limit:.1f}", f"{difference:.0e}"
    table.add(work, peer, *cells, met=difference < AGREEMENT and theirs >= floor * ours)


def main(arguments: list[str]) -> int:
    if arguments not in ([], ["cuda"]):
        sys.exit(__doc__)
    torch.set_num_threads(1)
    met = bool(arguments) or cpu_meets_targets()
    if not torch.cuda.is_available():
        print(f"PyTorch {torch.__version__} finds no GPU, so the CUDA targets were not measured.")
        return int(bool(arguments) or not met)
    return int(not (cuda_meets_targets() and met))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
