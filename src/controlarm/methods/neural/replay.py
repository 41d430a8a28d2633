"""Training whose step is recorded once as a CUDA graph, and then replayed. It has not been run on a GPU.

A replay runs no Python. So all that changes between steps lies in tensors that keep their place, and the step reads
nothing back from the GPU. Users' modules can't be relied on for that, so this is for the built-in networks alone.
"""

import warnings
from collections.abc import Iterator
from functools import cache

import torch
from torch import Tensor, cuda, nn

from controlarm.methods.neural.adamw import MAX_NORM, WEIGHT_DECAY
from controlarm.methods.neural.fitting import Batch, diverged
from controlarm.methods.neural.training import Training, squared_error

WARM_UP = 3  # ordinary steps, in which libraries load, kernels compile and AdamW allocates its moments


def train_by_replay(module: nn.Module, batches: Iterator[Batch], training: Training, device: torch.device) -> None:
    """The steps of `train`, up to rounding."""
    step = ReplayedStep(module.train(), batches, training, device)
    for _ in range(training.steps):
        step()
    if not step.finite:
        raise diverged()


class ReplayedStep:
    """Each call takes the next step of training. `finite` says whether every gradient so far was."""

    def __init__(self, module: nn.Module, batches: Iterator[Batch], training: Training, device: torch.device) -> None:
        self._module, self._numbered, self._training = module, enumerate(batches), training
        self._batch: list[Tensor] = []
        self._rate = torch.zeros((), dtype=torch.float32, device=device)
        self.finite = torch.ones((), dtype=torch.bool, device=device)
        self._adamw = torch.optim.AdamW(
            module.parameters(), self._rate, weight_decay=WEIGHT_DECAY, fused=True, capturable=True
        )
        self._graph = cuda.CUDAGraph()

    def __call__(self) -> None:
        (number, batch), device = next(self._numbered), self._rate.device
        parts = [torch.from_numpy(part) for part in batch]
        self._batch = self._batch or [torch.empty_like(part, device=device) for part in parts]
        for place, part in zip(self._batch, parts, strict=True):
            place.copy_(part)
        self._rate.fill_(self._training.rate(number))
        with cuda.device(device):
            if number < WARM_UP:
                self._warm_up(_side_stream(device))
                return
            if number == WARM_UP:
                with cuda.graph(self._graph, stream=_side_stream(device)):  # It records, and computes nothing.
                    self._descend()
            self._graph.replay()

    def _warm_up(self, stream: cuda.Stream) -> None:
        stream.wait_stream(cuda.current_stream())
        with cuda.stream(stream), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*capturable=True")  # that it is not yet being recorded
            self._descend()
        cuda.current_stream().wait_stream(stream)

    def _descend(self) -> None:
        squared_error(self._module, *self._batch).backward()
        self.finite &= nn.utils.clip_grad_norm_(self._module.parameters(), MAX_NORM).isfinite()
        self._adamw.step()
        self._adamw.zero_grad()  # Gradients that outlived the step would keep the graph's memory in use.


@cache
def _side_stream(device: torch.device) -> cuda.Stream:
    """The default stream can't be recorded. All fits share this one, as cuBLAS keeps a workspace for each stream."""
    return cuda.Stream(device)
