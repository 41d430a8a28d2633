import copy
import os

import pytest
import torch
from torch.nn import functional

from controlarm.methods.neural.mamba import Block, parallel_scan


def lively_block(width, state, dropout=0.0):
    """At the usual start the scan barely moves the output, and would hide its errors."""
    torch.manual_seed(width + state)
    block = Block(width, state, dropout)
    for name, parameter in block.named_parameters():
        parameter.data.normal_(0, 1.5 if name in ("log_rate", "step_bias") else 0.3)
    return block


def by_definition(w, h):
    """The mixer, a row at a time."""
    size, channels = w.log_rate.shape
    normed = functional.layer_norm(h, h.shape[2:], w.norm_gain, w.norm_bias)
    convolved = functional.conv1d((normed @ w.to_u).mT, w.taps.T[:, None], w.tap_bias, padding=3, groups=channels)
    state, rows = 0, []
    for t in range(h.shape[1]):
        u = functional.silu(convolved[:, :, t])
        selected = u @ w.to_selection.T
        b, c = selected[:, :size, None], selected[:, size : 2 * size, None]
        delta = functional.softplus(selected[:, 2 * size :] @ w.to_step + w.step_bias)[:, None]
        state = torch.exp(-delta * w.log_rate.exp()) * state + delta * b * u[:, None]
        rows.append(((c * state).sum(dim=1) + w.skip * u) * functional.silu(normed[:, t] @ w.to_gate))
    return torch.stack(rows, dim=1) @ w.to_output


def assert_same_with_gradients(block, h, out, mask=1):
    exact, exact_h = copy.deepcopy(block).double(), h.detach().double().requires_grad_()
    expected, pull = exact_h + mask * by_definition(exact, exact_h), torch.randn_like(h)
    ours = out, *torch.autograd.grad(out, [h, *block.parameters()], pull)
    theirs = expected, *torch.autograd.grad(expected, [exact_h, *exact.parameters()], pull.double())
    for name, a, b in zip(["output", "input", *dict(block.named_parameters())], ours, theirs, strict=True):
        assert (a - b).abs().max() <= 2e-5 * b.abs().max(), name


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize(
    ("batch", "rows", "width", "state"),
    [(1, 1, 16, 1), (2, 3, 16, 4), (3, 8, 32, 8), (2, 9, 48, 3), (5, 29, 32, 7), (1, 64, 16, 20), (2, 131, 64, 16)],
)
def test_outputs_and_gradients_equal_a_plain_loop(fused, batch, rows, width, state):
    block, h = lively_block(width, state), torch.randn(batch, rows, width, requires_grad=True)
    out = block(h) if fused else h + block.plain_mixer(h)
    assert ("Fused" in out.grad_fn.name()) == fused
    assert_same_with_gradients(block, h, out)


def test_the_gradient_goes_through_the_cells_that_dropout_kept():
    block, h = lively_block(32, 4, dropout=0.25), torch.randn(4, 20, 32, requires_grad=True)
    out = block(h)
    kept = out != h
    assert kept.float().mean() == pytest.approx(0.75, abs=0.03)
    assert not torch.equal(kept[0], kept[1])
    assert not torch.equal(kept, block(h) != h)
    assert_same_with_gradients(block, h, out, mask=kept / 0.75)


def test_evaluation_drops_nothing_with_or_without_gradients():
    block, h = lively_block(16, 4, dropout=0.5).eval(), torch.randn(3, 16, 20).mT
    with torch.no_grad():
        out = block(h)
    assert torch.equal(out, block(h))
    torch.testing.assert_close(out, h + block.plain_mixer(h))


def test_other_widths_take_the_plain_path():
    block, h = lively_block(10, 3), torch.randn(2, 7, 10, requires_grad=True)
    assert_same_with_gradients(block, h, block(h))


def assert_scans_like_a_loop(scan, device, batch, rows, size, channels):
    torch.manual_seed(rows)
    delta, u = torch.rand(batch, rows, channels), torch.randn(batch, rows, channels)
    inputs = delta, u, torch.randn(batch, rows, size), torch.randn(batch, rows, size), -torch.rand(size, channels)
    delta, u, b, c, rates = exact = [part.double().requires_grad_() for part in inputs]
    state, outputs, pull = 0, [], torch.randn(batch, rows, channels)
    for t in range(rows):
        state = torch.exp(delta[:, t, None] * rates) * state + (delta * u)[:, t, None] * b[:, t, :, None]
        outputs.append((c[:, t, :, None] * state).sum(dim=1))
    expected, inputs = torch.stack(outputs, dim=1), [part.to(device).requires_grad_() for part in inputs]
    out = scan(*inputs)
    ours = out, *torch.autograd.grad(out, inputs, pull.to(device))
    for a, b in zip(ours, (expected, *torch.autograd.grad(expected, exact, pull.double())), strict=True):
        torch.testing.assert_close(a.cpu().double(), b, atol=1e-4, rtol=1e-4)


HAS_GPU = torch.cuda.is_available()
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="there is no GPU")
os.environ["TRITON_INTERPRET"] = str(int(not HAS_GPU))  # Read at import, and any optimiser of PyTorch's imports Triton.


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_the_parallel_scan_equals_a_loop_at_every_length(device):
    for rows in [*range(1, 19), 200]:
        assert_scans_like_a_loop(parallel_scan, device, 1 + rows % 2, rows, 3, 5)


@pytest.mark.parametrize("shape", [(1, 1, 1, 1), (2, 7, 3, 20), (2, 9, 16, 32)])
def test_the_triton_scan_equals_a_loop(shape):
    pytest.importorskip("triton")
    from controlarm.methods.neural.triton_scan import triton_scan

    assert_scans_like_a_loop(triton_scan, "cuda" if HAS_GPU else "cpu", *shape)
