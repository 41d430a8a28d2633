"""The tables of built-in and published methods. A new one is a file, and a line here."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from controlarm.core.errors import InputError, require_extra, several, unknown
from controlarm.methods.method import Kind, Method


@dataclass(frozen=True)
class Builtin:
    # module:function, under controlarm.methods. It is also the method's identity in stored reports and in the seed
    # of a confirming run, so a released method stays where it is.
    home: str
    kind: Kind
    summary: str
    extra: str | None = None  # named as the module that it installs


BUILTINS = {
    "ols": Builtin("linear.ols:ols", "shared", "Least squares on all lags"),
    "ols-lag1": Builtin("linear.ols:ols_lag1", "shared", "Least squares on the first lag alone"),
    "ridge": Builtin("linear.ridge:ridge", "shared", "Ridge regression, tuned"),
    "lasso": Builtin("linear.lasso:lasso", "shared", "Lasso, tuned"),
    "group-lasso": Builtin("linear.group_lasso:group_lasso", "shared", "Group Lasso across targets, tuned"),
    "rrr": Builtin("linear.reduced_rank:reduced_rank", "shared", "Reduced-rank regression, tuned"),
    "granger": Builtin("linear.granger:granger", "shared", "Pairwise Granger F-tests"),
    "robust-granger": Builtin(
        "linear.robust_granger:robust_granger", "shared", "Conditional Granger tests with weighted rows"
    ),
    "spline-granger": Builtin("nonlinear.spline_granger:spline_granger", "shared", "Additive spline Granger F-tests"),
    "variance-granger": Builtin(
        "nonlinear.variance_granger:variance_granger", "shared", "Granger F-tests on the size of the residuals"
    ),
    "pcmci": Builtin("linear.pcmci:pcmci", "shared", "PCMCI with partial correlation"),
    "forest": Builtin("nonlinear.forest:forest", "shared", "Extremely randomised trees"),
    "forward-selection": Builtin(
        "nonlinear.forward_selection:forward_selection", "shared", "Forward selection of nonlinear terms and products"
    ),
    "ensemble": Builtin("ensemble:ensemble", "ensemble", "The mean rank of the other baselines' scores"),
    "correlation": Builtin("linear.trivial:correlation", "shared", "Absolute correlation; ignores time"),
    "r2-order": Builtin("linear.trivial:r2_order", "shared", "Edges from low to high R²; ignores time"),
    "partial-correlation": Builtin(
        "linear.trivial:partial_correlation", "shared", "Absolute partial correlation; ignores time"
    ),
    "oriented-correlation": Builtin(
        "linear.oriented:oriented_correlation", "shared", "Absolute correlation, pointed by Granger tests"
    ),
    "link-then-point": Builtin(
        "linear.oriented:link_then_point", "shared", "Correlation × partial correlation, pointed by Granger tests"
    ),
    "bottleneck": Builtin("neural.bottleneck:bottleneck", "light", "The lagged linear bottleneck, |W_out W_in|"),
    "mamba": Builtin("neural.networks:mamba", "heavy", "A Mamba forecaster, |W_out W_in|", "torch"),
    "linear": Builtin("neural.networks:linear", "heavy", "The two projections alone, |W_out W_in|", "torch"),
    "mlp": Builtin("neural.networks:mlp", "heavy", "An MLP forecaster, |W_out W_in|", "torch"),
    "lstm": Builtin("neural.networks:lstm", "heavy", "An LSTM forecaster, |W_out W_in|", "torch"),
    "transformer": Builtin("neural.networks:transformer", "heavy", "A Transformer forecaster, |W_out W_in|", "torch"),
    "pcmci-plus": Builtin("comparators.pcmci_plus:pcmci_plus", "heavy", "PCMCI+; lag 0 is kept apart", "tigramite"),
    "var-lingam": Builtin("comparators.var_lingam:var_lingam", "heavy", "VAR-LiNGAM; lag 0 is kept apart"),
    "dynotears": Builtin("comparators.dynotears:dynotears", "heavy", "DYNOTEARS; lag 0 is kept apart"),
    "ccm": Builtin("comparators.ccm:ccm", "shared", "Cross mapping, with no test of convergence"),
    "transfer-entropy": Builtin(
        "comparators.transfer_entropy:transfer_entropy", "shared", "Pairwise transfer entropy, by nearest neighbours"
    ),
    "cmlp": Builtin("comparators.cmlp:cmlp", "heavy", "cMLP neural Granger", "torch"),
}


@dataclass(frozen=True)
class Published:
    """Someone else's package, behind an adapter that runs in its own environment and is never imported here."""

    adapter: str  # a file in `published`, with a PEP 723 header and a function `method`
    package: str
    summary: str

    @property
    def path(self) -> Path:
        return Path(__file__).with_name("published") / f"{self.adapter}.py"


PUBLISHED = {
    "cuts-plus": Published("cuts_plus", "causalcompass", "CUTS+, a recurrent network with a learnt graph"),
    "nts-notears": Published("nts_notears", "causalcompass", "NTS-NOTEARS; lag 0 is kept apart"),
    "tsci": Published("tsci", "causalcompass", "Tangent space causal inference"),
    "lpcmci": Published("lpcmci", "tigramite", "LPCMCI, which allows for hidden causes; lag 0 is kept apart"),
    "pcmci-cmiknn": Published("pcmci_cmiknn", "tigramite", "PCMCI with a nearest-neighbour test of information"),
    "lingam": Published("lingam", "lingam", "Its makers' VAR-LiNGAM; lag 0 is kept apart"),
    "pyedm-ccm": Published("pyedm_ccm", "pyEDM", "Convergent cross mapping, with a test of convergence"),
}
NAMES = (*BUILTINS, *PUBLISHED)

# The ensemble's default members, with their parameters: the other baselines of protocol 2, so they never change.
MEMBERS: dict[str, dict[str, Any]] = {
    "ols-lag1": {},
    "ols": {},
    "ridge": {},
    "lasso": {},
    "group-lasso": {},
    "rrr": {},
    "granger": {"orders": "all", "correction": "bonferroni"},
    "spline-granger": {},
    "pcmci": {"pc_alpha": "auto"},
    "forward-selection": {},
    "forest": {},
}


class _Ensemble(Method):
    """Its one parameter, `members`, is a list of built-in methods' names, or maps each name to its parameters."""

    def with_params(self, **params: Any) -> Method:
        for name in params.keys() - {"members"}:
            raise unknown(f"parameter of {self.name}", name, ["members"])
        if not params:
            return self
        given = params["members"]
        table = given if isinstance(given, Mapping) else {str(name): {} for name in several("members", given)}
        if not table or self.name in table or not all(isinstance(each, Mapping) for each in table.values()):
            raise InputError(
                'members must name other built-in methods, as in ["lasso", "forest"] or {"pcmci": {"pc_alpha": 0.1}}, '
                f"not {given!r}."
            )
        return replace(self, params={"members": {name: dict(table[name]) for name in table}}, members=_members(table))


def _members(table: Mapping[str, Mapping[str, Any]]) -> tuple[Method, ...]:
    return tuple(builtin(name, **params) for name, params in table.items())


def builtin(name: str, **params: Any) -> Method:
    """The built-in method of this name, with these parameters."""
    if name not in BUILTINS:
        raise unknown("method", name, BUILTINS)
    entry = BUILTINS[name]
    if entry.extra:
        require_extra(entry.extra, entry.extra, f'the method "{name}"')
    module, function = entry.home.split(":")
    loaded = getattr(import_module(f"controlarm.methods.{module}"), function)
    if entry.kind == "ensemble":
        return _Ensemble(name, loaded, entry.kind, code=entry.home, members=_members(MEMBERS)).with_params(**params)
    return Method(name, loaded, entry.kind, code=entry.home).with_params(**params)
