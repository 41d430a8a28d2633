"""The networks on CUDA. Without a GPU, a stand-in for CUDA graphs replays the training step on the CPU."""

import os
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from importlib.util import find_spec
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import controlarm as ca
from controlarm.core.series import Series
from controlarm.methods.neural import mamba, networks, replay
from controlarm.methods.neural.signals import jacobian
from controlarm.methods.neural.training import Training, seeded, train

CPU = torch.device("cpu")
EVERY = pytest.mark.parametrize("name", networks.CORES)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def tensors(*trees):
    return [leaf for leaf in tree_leaves(trees) if isinstance(leaf, torch.Tensor)]


class Graph(TorchDispatchMode):
    """As a CUDA graph does, it repeats the recorded operations on the same memory, with the same Python numbers."""

    def __init__(self):
        super().__init__()
        self.calls, self.overwritten = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        assert not {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags), operation
        assert len({each.device for each in tensors(args, kwargs)}) <= 1, operation
        given = dict(zip((each.name for each in operation._schema.arguments), args, strict=False)) | kwargs
        written = [given.get(a.name) for a in operation._schema.arguments if a.alias_info and a.alias_info.is_write]
        self.overwritten += [(each.detach(), each.clone()) for each in tensors(written)]
        returned = operation(*args, **kwargs)
        if not operation.is_view and torch.Tag.inplace_view not in operation.tags:
            self.calls.append((operation, args, kwargs, tensors(returned)))
        return returned

    @contextmanager
    def recording(self, stream):
        """Recording has no effect, so what it wrote and drew is undone."""
        with torch.random.fork_rng([]), self:
            yield
        for tensor, before in reversed(self.overwritten):
            tensor.data.copy_(before)

    @torch.no_grad()
    def replay(self):
        for operation, args, kwargs, places in self.calls:
            for place, value in zip(places, tensors(operation(*args, **kwargs)), strict=True):
                place.data.copy_(value)


@pytest.fixture
def stand_in(monkeypatch):
    if torch.__version__ < "2.4":
        pytest.skip("this PyTorch has no fused AdamW for the CPU")
    cuda = Mock(CUDAGraph=Graph, graph=Graph.recording, device=nullcontext, stream=nullcontext)
    monkeypatch.setattr(replay, "cuda", cuda)
    monkeypatch.setattr(mamba, "LANES", 7)  # No width is a multiple, so Mamba takes the path that it does on CUDA.
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)


def trained(how, name, x):
    training = Training(12, 3e-3, batch=3, window=7, cosine=9)
    with seeded(0, CPU):
        network = networks.Network(name, 4, replace(networks.RECIPES["quick"], width=8))
        how(network, training.batches(Series.of(x), 0), training, CPU)
    return network


@EVERY
def test_replaying_one_recorded_step_trains_as_the_ordinary_loop_does(name, planted, stand_in):
    x = 5 * planted()  # So large that the gradient is clipped.
    replayed, ordinary = (trained(how, name, x) for how in (replay.train_by_replay, train))
    assert all(parameter.grad is None for parameter in replayed.parameters())
    # Not the weights themselves: the bias of attention's keys has no effect, so AdamW moves it by rounding errors.
    inputs = torch.tensor(x[None, :20], dtype=torch.float32)
    torch.testing.assert_close(replayed.eval()(inputs), ordinary.eval()(inputs), atol=2e-5, rtol=1e-5)


def test_a_replayed_step_that_diverges_is_not_forgotten(stand_in):
    sizes = [1.0] * (replay.WARM_UP + 1) + [1e15, 1.0]  # The gradient's norm overflows, but the weights stay finite.
    batches = ((np.full((1, 2, 4), size, np.float32), *np.ones((2, 1, 2, 4), np.float32)) for size in sizes)
    with pytest.raises(ca.InputError, match="training diverged"):
        replay.train_by_replay(nn.Linear(4, 4), batches, Training(len(sizes), 1e-3, 1, 2), CPU)


@EVERY
def test_a_step_uses_no_tensor_of_another_device(name):
    network = networks.Network(name, 4, networks.RECIPES["quick"]).to("meta")
    x = torch.empty(2, 5, 4, device="meta")
    with Graph() as graph:
        network(x).sum().backward()
    assert {each.device.type for call in graph.calls for each in tensors(call[1:])} == {"meta"}


@pytest.mark.parametrize(("value", "message"), [(True, 'Give device="cuda" too'), ("no", "must be True or False")])
def test_the_switch_is_refused_where_it_cannot_be_followed(value, message, planted):
    with pytest.raises(ca.InputError, match=message):
        ca.discover(planted(), "mamba", experimental_cuda=value)


class Convolution(nn.Conv1d):
    """While cuDNN is on, it rounds its input to TF32's ten bits, as recent GPUs do."""

    def forward(self, x):
        if torch.backends.cudnn.enabled:
            x = x + (x.half().float() - x).detach()
        return super().forward(x.mT).mT


def test_the_jacobian_is_not_blurred_by_tf32():
    with seeded(0, CPU):
        module, windows = Convolution(4, 4, 3), torch.randn(64, 8, 4)
    scores = jacobian(module, windows, 3)
    np.testing.assert_allclose(scores.values, module.weight.detach().abs().permute(1, 0, 2).flip(2), rtol=1e-5)
    assert scores.notes == () and torch.backends.cudnn.enabled


@pytest.mark.parametrize("when", ["forward", "backward"])
def test_running_out_of_memory_is_not_taken_for_a_fault_of_the_module(when, planted):
    def fail(*_):
        raise torch.cuda.OutOfMemoryError("CUDA out of memory.")

    def make(k):
        module = nn.Linear(k, k)
        (module.register_forward_hook if when == "forward" else module.register_full_backward_hook)(fail)
        return module

    with pytest.raises(torch.cuda.OutOfMemoryError):
        ca.readout(make, "jacobian").untrained(planted(), 2)


COMPILE = """
import triton
from triton.backends.compiler import GPUTarget
from controlarm.methods.neural import triton_scan

for kernel in (triton_scan._forward, triton_scan._backward):
    tiles = {"tile_size": 16, "tile_channels": triton_scan.CHANNELS}
    types = dict.fromkeys(kernel.arg_names, "*fp32") | dict.fromkeys(["rows", "size", "channels"], "i32")
    source = triton.compiler.ASTSource(kernel, types | dict.fromkeys(tiles, "constexpr"), tiles)
    assert triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": 1}).asm["cubin"]
"""


def test_the_triton_kernels_compile_for_an_h100(tmp_path):
    pytest.importorskip("triton", minversion="3.3")
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", COMPILE], env=environment, check=True)


# These need a GPU, and have never been run.


@needs_gpu
@EVERY
@pytest.mark.parametrize("size", networks.RECIPES)
def test_on_a_gpu_both_paths_repeat_exactly_and_agree(name, size, planted):
    if name == "mamba" and not find_spec("triton"):
        pytest.skip("needs triton")

    def fit(experimental):
        # The last GPU, so that with several it is not the current one.
        device, before = f"cuda:{torch.cuda.device_count() - 1}", torch.cuda.get_rng_state_all()
        scores = getattr(networks, name)(
            planted(), 2, size=size, steps=12, device=device, experimental_cuda=experimental
        )
        assert all(map(torch.equal, before, torch.cuda.get_rng_state_all()))
        return scores.values

    default, experimental = fit(False), fit(True)
    np.testing.assert_array_equal(default, fit(False))
    np.testing.assert_array_equal(experimental, fit(True))
    np.testing.assert_allclose(experimental, default, atol=1e-3 * default.max())


@needs_gpu
def test_on_a_gpu_replayed_fits_give_their_memory_back(planted):
    def held():
        networks.mlp(planted(), 2, steps=6, device="cuda", experimental_cuda=True)
        return torch.cuda.memory_reserved()

    sizes = [held() for _ in range(12)]
    assert max(sizes[6:]) <= max(sizes[:6])


class Recurrent(nn.Module):
    def __init__(self, k):
        super().__init__()
        self.first, self.core, self.last = nn.Conv1d(k, 16, 1), nn.GRU(16, 16, batch_first=True), nn.Linear(16, k)

    def forward(self, x):
        return self.last(self.core(self.first(x.mT).mT)[0])


@needs_gpu
@pytest.mark.parametrize("signal", ["jacobian", "occlusion"])
def test_on_a_gpu_a_users_module_repeats_exactly_and_agrees_with_the_cpu(signal, planted):
    method = ca.readout(Recurrent, signal, steps=20)
    on_cpu, first, second = (method(planted(), 2, device=device) for device in ("cpu", "cuda", "cuda"))
    np.testing.assert_array_equal(first.values, second.values)
    np.testing.assert_allclose(first.values, on_cpu.values, atol=0.01 * on_cpu.values.max())
    assert not any("finite differences" in note for note in first.notes)
