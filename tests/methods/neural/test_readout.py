import inspect
import runpy
import subprocess
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
import torch
from torch import nn

import controlarm as ca
from controlarm.engine.usercode.resolve import resolve

ROOT = Path(__file__).parents[3]


class Residual(nn.Module):
    def __init__(self, k, width=12):
        super().__init__()
        self.ends = nn.ModuleDict({"first": nn.Linear(k, width), "last": nn.Linear(width, k)})
        self.core = nn.Conv1d(width, width, 3, padding=2)
        nn.init.zeros_(self.core.weight)

    def forward(self, x):
        h = self.ends["first"](x)
        return self.ends["last"](h + self.core(h.mT)[..., :-2].mT.tanh())


class Applies(nn.Module):
    def __init__(self, k, function):
        super().__init__()
        self.map, self.gate, self.function = nn.Linear(k, k), nn.Parameter(torch.zeros(())), function

    def forward(self, x):
        return self.function(self.map(x), self.gate)


def applying(function, **options):
    return ca.readout(lambda k: Applies(k, function), "jacobian", steps=5, **options)


def test_endpoint_finds_its_projections_and_says_so(planted, strongest):
    told = ca.readout(Residual, projections=("ends.first", "ends.last"), steps=100)(planted(), 3)
    found = ca.readout(Residual, steps=100)(planted(), 3)
    assert strongest(told) == (0, 2)
    np.testing.assert_array_equal(told.values, found.values)
    assert told.notes == ()
    assert '"ends.first" as W_in and "ends.last" as W_out' in found.notes[0]


@pytest.mark.parametrize("signal", ["jacobian", "occlusion"])
@pytest.mark.parametrize("lag", [1, 3])
def test_signals_and_their_twins_find_a_planted_edge_at_its_lag(signal, lag, planted, strongest):
    method, episode = ca.readout(Residual, signal, steps=100, learning_rate=0.01), np.arange(500) // 30
    for each in (method, method.linear_twin):
        scores = each(planted(lag), 3, episode=episode)
        assert strongest(scores) == (0, 2, lag - 1)
        assert scores.flags == ()


def test_the_signals_of_a_linear_map_are_its_weights(planted):
    weight = torch.arange(16.0).view(4, 4) - 5

    def fit(module, x):
        module.weight.data = weight

    slopes, changes = (
        ca.readout(lambda k: nn.Linear(k, k), s, fit=fit)(planted(), 2) for s in ("jacobian", "occlusion")
    )
    np.testing.assert_allclose(slopes.values, np.dstack([weight.abs().T, np.zeros((4, 4))]), atol=1e-5)
    np.testing.assert_allclose(changes.values, slopes.values * (2 / np.pi) ** 0.5, rtol=0.15)


def test_the_endpoints_twin_and_untrained_copy_start_from_the_same_projections(planted):
    method = ca.readout(Residual, steps=1, learning_rate=1e-9)
    start = method.untrained(planted(), 2, seed=4)
    for each in (method, method.linear_twin):
        np.testing.assert_allclose(each(planted(), 2, seed=4).values, start.values, atol=1e-7)
    assert start.flags == ()
    twin = method.linear_twin(planted(), 2).forecaster.module
    assert [type(layer) for layer in twin] == [nn.Linear, nn.Linear]


def test_a_users_signal_gets_the_trained_module(planted, strongest):
    def weights(module, windows, max_lag):
        assert (windows.ndim, windows.shape[2], max_lag, module.training) == (3, 4, 2, False)
        return ca.Scores(module.weight.abs().T, notes="Mine.")

    method = ca.readout(lambda k: nn.Linear(k, k), weights)
    scores = method(planted(), 2)
    assert (strongest(scores), scores.notes) == ((0, 2), ("Mine.",))
    assert method.untrained(planted(), 2).values.shape == (4, 4)
    assert not hasattr(method, "linear_twin")


def test_a_users_fit_gets_what_it_names_and_the_method_admits_the_rest(planted):
    calls = []

    def blind(module, x):
        calls.append(len(x))

    def aware(module, x, episode, intervened, seed, steps):
        calls.append((len(x), episode.max(), int(intervened.sum()), seed, steps))

    given = {"seed": 3, "episode": np.repeat([0, 1], [200, 300]), "intervened": np.eye(500, 4, -250, dtype=bool)}
    methods = [ca.readout(Residual, "jacobian", fit=fit, steps=7) for fit in (blind, aware)]
    notes = [method(planted(), 2, **given).notes for method in methods]
    methods[0].untrained(planted(), 2)
    assert calls == [300, (500, 1, 4, 3, 7)]
    assert "longest one: 300 rows" in notes[0][0]
    assert "takes no intervened" in notes[0][1]
    assert [resolve(method).takes("episode") for method in methods] == [False, True]
    assert not hasattr(methods[1], "linear_twin")


def test_the_method_describes_itself_and_takes_parameters(planted):
    method = ca.readout(Residual, "occlusion", steps=9)
    parameters = inspect.signature(method).parameters
    assert list(parameters) == ["x", "max_lag", "seed", "episode", "intervened", "steps", "learning_rate", "device"]
    assert (parameters["steps"].default, parameters["device"].default) == (9, "cpu")
    assert (method.__name__, method.untrained.__name__) == ("Residual-occlusion", "Residual-occlusion.untrained")
    overridden = ca.discover(planted(), ca.readout(Residual, "occlusion"), steps=9)
    np.testing.assert_array_equal(overridden.values, ca.discover(planted(), method).values)


def test_the_engine_can_tell_when_the_method_changed():
    codes = [resolve(ca.readout(Residual, steps=steps)).code for steps in (5, 5, 6)]
    assert codes[0] == codes[1] != codes[2]
    assert None not in codes


def test_a_module_that_draws_from_global_generators_is_repeatable(planted):
    method = applying(lambda y, gate: y + 0.1 * torch.randn_like(y))
    first, second = method(planted(), 2, seed=1), method(planted(), 2, seed=1)
    np.testing.assert_array_equal(first.values, second.values)
    np.testing.assert_array_equal(first.forecaster(planted()), second.forecaster(planted()))


def test_a_module_defined_in_a_notebook_runs_in_a_fresh_process(planted):
    notebook = {"__name__": "__main__"}
    exec(compile((ROOT / "examples/attention.py").read_text(), "<cell>", "exec"), notebook)
    method, x = notebook["method"], planted()
    code = "import pickle, sys; f, x = pickle.load(sys.stdin.buffer); print(f(x, 2, steps=3).values.sum(), f.untrained)"
    done = subprocess.run(
        [sys.executable, "-c", code], input=cloudpickle.dumps((method, x)), capture_output=True, check=True
    )
    total, name = done.stdout.decode().split(maxsplit=1)
    assert float(total) == pytest.approx(method(x, 2, steps=3).values.sum(), rel=1e-4)
    assert "Attention-jacobian.untrained" in name


def test_the_attention_example_finds_a_planted_edge(planted, strongest):
    scores = runpy.run_path(str(ROOT / "examples/attention.py"))["method"](planted(lag=2), 3)
    assert (strongest(scores), scores.flags) == ((0, 2, 1), ())


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ca.readout(Residual(4)), "an instance of Residual"),
        (lambda: ca.readout(lambda: Residual(4)), r"callable as make_module\(K\)"),
        (lambda: ca.readout(lambda k: None), "returned NoneType; expected a torch.nn.Module"),
        (lambda: ca.readout(Residual, "jacobean"), 'Did you mean "jacobian"'),
        (lambda: ca.readout(Residual, lambda module: 0), r"callable as signal\(module, windows\)"),
        (lambda: ca.readout(Residual, lambda module, windows: windows), r"returned shape \(256, 32, 4\)"),
        (lambda: ca.readout(Residual, fit=3), r"callable as fit\(module, x\)"),
        (lambda: ca.readout(Residual, projections="ab"), "must name two Linear layers"),
        (lambda: ca.readout(Residual, "jacobian", projections=("a", "b")), 'signal="endpoint" alone'),
        (lambda: ca.readout(Residual, projections=("first", "last")), 'Did you mean "ends.first"'),
        (lambda: ca.readout(Residual, projections=("ends.last", "ends.first")), "Name the input projection first"),
        (lambda: ca.readout(lambda k: Residual(k, width=k)), 'variables: "ends.first" and "ends.last"; to them'),
        (lambda: ca.readout(Residual, device="cuda:99"), "is not available"),
        (lambda: ca.readout(Residual, learning_rate=1e30), "training diverged"),
        (lambda: ca.readout(lambda k: nn.Linear(k + 1, k)), r"failed on input of shape \(16, 32, 4\)"),
        (lambda: applying(lambda y, gate: y + torch.ones(4, device="meta")), "device=x.device"),
        (lambda: ca.readout(lambda k: nn.Identity(), "jacobian"), "no parameter to train"),
        (lambda: applying(lambda y, gate: y[..., 0]), r"returned shape \(16, 32\) for input of shape \(16, 32, 4\)"),
        (lambda: applying(lambda y, gate: (gate, None)), "returned a tuple that holds"),
        (lambda: applying(lambda y, gate: y - y.mean(dim=1, keepdim=True)), "peeks at the future"),
        (lambda: applying(lambda y, gate: y + gate * y.roll(-1, 1)), "peeks at the future"),
        (lambda: applying(lambda y, gate: y + y.roll(1, 0)), "batch_first=True"),
        (lambda: ca.readout(lambda k: nn.TransformerEncoderLayer(k, 1, 8), "jacobian"), "batch_first=True"),
    ],
)
def test_mistakes_are_named(build, message, planted):
    with pytest.raises(ca.InputError, match=message):
        build()(planted(), 2)


def test_a_factory_that_hands_out_one_module_is_refused(planted):
    module = Residual(4)
    method = ca.readout(lambda k: module, steps=1)
    method(planted(), 2)
    with pytest.raises(ca.InputError, match="Build a new one"):
        method(planted(), 2)
