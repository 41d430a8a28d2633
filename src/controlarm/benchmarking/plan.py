"""The first step of a benchmark: from its arguments to a frozen plan, which lists the fits."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from controlarm.auditing import wiring_check
from controlarm.auditing.entries import MethodEntry, on_device
from controlarm.auditing.external_scores import Export, refuse_unexported
from controlarm.auditing.protocols.catalogue import PROTOCOLS, ProtocolLike, as_protocol
from controlarm.auditing.settings import Config, ConfigSource
from controlarm.benchmarking.record import STAGE, BenchmarkPlan, Tuned
from controlarm.benchmarking.tuning import TUNING, Choice, Fold, Setting, folds, role_of
from controlarm.core.arguments import MethodLike, PathLike, as_params, as_tuple, chosen, spelled
from controlarm.core.errors import InputError
from controlarm.engine.fit import Fit
from controlarm.engine.running import by_source
from controlarm.engine.usercode.resolve import python_for, refuse_unused_python
from controlarm.methods.method import Method
from controlarm.report.tables import COLUMNS
from controlarm.scenarios.catalogue import ScenarioLike, as_scenarios, files_of
from controlarm.scenarios.crossing import Roles, Seeds, cross
from controlarm.scenarios.draws import OBSERVED, Draw, VisibleLabels, draws
from controlarm.scenarios.scenario import Replicate, Scenario
from controlarm.stats.metrics import Metric, as_metric

FEWEST_BY_DEFAULT = 20  # replicates
_AUDIT_KEYS = ("stages", "controls", "ablations", "margin", "name", "method")

MethodOrEntry = MethodLike | Mapping[str, Any]


@dataclass(frozen=True)
class Request:
    """The arguments of `benchmark` that decide its plan. Those left unset come from `config`."""

    methods: tuple[MethodOrEntry, ...]
    scenarios: tuple[ScenarioLike, ...] = ()
    replicates: int | None = None
    metrics: tuple[str | Metric, ...] = ()
    seed: int | None = None
    preset: str | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    config: ConfigSource | None = None
    device: str | None = None
    protocol: ProtocolLike | None = None
    python: PathLike | None = None

    @classmethod
    def of(cls, methods: Any, **given: Any) -> "Request":
        """From arguments as users give them. A dict of methods gives each its name."""
        if isinstance(methods, Mapping):
            methods = [{**(m if isinstance(m, Mapping) else {"method": m}), "name": n} for n, m in methods.items()]
        given |= {key: chosen(key, given.get(key)) for key in ("scenarios", "metrics")}
        if isinstance(given.get("config"), Mapping):
            given["config"] = dict(given["config"])
        given["params"] = as_params(given.get("params"))
        return cls(as_tuple(methods), **given)

    def command(self, **more: object) -> str:
        arguments = {**vars(self), **more}
        return spelled("benchmark", arguments.pop("methods"), arguments)


@dataclass(frozen=True)
class Plan:
    """`check` and `development` run first. The table's own fits are known only once the `grids` are tuned.

    `record` is the part that a run folder stores.
    """

    request: Request
    methods: Roles
    grids: Mapping[str, Sequence[Setting]]
    scenarios: tuple[Scenario, ...]
    metrics: tuple[Metric, ...]
    record: BenchmarkPlan

    @property
    def inputs(self) -> list[Path]:
        """The files that it was made from, which no output may replace."""
        config = [self.request.config] if isinstance(self.request.config, str | os.PathLike) else []
        return [*map(Path, config), *files_of(self.scenarios)]

    @cached_property
    def folds(self) -> dict[str, tuple[Fold, ...]]:
        return {each.name: folds(each, self.record.replicates[each.name]) for each in self.scenarios if self.grids}

    @cached_property
    def check(self) -> list[Fit]:
        """The wiring check, of each method that a user wrote."""
        seeds, own = _seeds(self.record), {name: m for name, m in self.methods.items() if m.kind == "user"}
        return [fit for n, m in own.items() for fit in wiring_check.fits_of({n: m}, seeds, _visible(self.record, n))]

    @cached_property
    def development(self) -> list[Fit]:
        """Each setting of each grid, on the replicates that choose among them."""
        seeds, fits = Seeds(self.record.seed, TUNING), []
        for name, settings in self.grids.items():
            roles = {role_of(name, n): self.methods[name].with_params(**each) for n, each in enumerate(settings)}
            for scenario in self.scenarios:
                numbers = sorted(number for fold in self.folds[scenario.name] for number in fold.development)
                replicates = [Replicate(number, seeds(scenario.lineage, number, "data")) for number in numbers]
                for draw in draws(scenario, replicates, OBSERVED, _visible(self.record, name)):
                    place = TUNING, scenario.name, OBSERVED, draw.replicate.index
                    seed = seeds(scenario.lineage, draw.replicate.index, "method")
                    fits += [Fit(*place, role, method, draw, scenario.max_lag, seed) for role, method in roles.items()]
        return fits

    @cached_property
    def untuned(self) -> list[Fit]:
        """The table's fits, with each grid at its first setting."""
        return table_fits(self.record, self.scenarios, self.methods)

    def tuned(self, choices: Sequence[Choice]) -> list[Fit]:
        """The table's fits, at the settings that were chosen."""
        methods = [(each.record, self.methods[each.record.method].with_params(**each.setting)) for each in choices]
        return with_choices(self.untuned, methods)


def table_fits(record: BenchmarkPlan, scenarios: Sequence[Scenario], methods: Roles) -> list[Fit]:
    """Those on one data set stand side by side, so that it is loaded once, but each is timed by itself."""
    seeds, fits = _seeds(record), []
    for scenario in scenarios:
        alike: dict[VisibleLabels, dict[str, Method]] = {}
        for name, method in methods.items():
            alike.setdefault(_visible(record, name), {})[name] = method
        for visible, roles in alike.items():
            fits += cross(STAGE, roles, [scenario], record.replicates[scenario.name], seeds, visible)
    sources: dict[int, Any] = {id(fit.source): fit.source for fit in fits}
    apart = {key: replace(draw, timed_apart=True) for key, draw in sources.items()}
    return by_source(replace(fit, source=apart[id(fit.source)]) for fit in fits)


def with_choices(fits: Iterable[Fit], tuned: Sequence[tuple[Tuned, Method]]) -> list[Fit]:
    """`fits`, with each tuned method in the places that it was chosen for."""

    def placed(fit: Fit) -> Fit:
        for each, method in tuned:
            if (each.scenario, each.method) == (fit.scenario, fit.role) and each.covers(fit.replicate):
                return replace(fit, method=method)
        return fit

    return list(map(placed, fits))


def sees_one_episode(fit: Fit) -> bool:
    """Whether its data has episodes, of which the method gets only the longest."""
    return isinstance(fit.source, Draw) and "episode" in fit.source.labels and not fit.source.visible.episode


def _seeds(record: BenchmarkPlan) -> Seeds:
    return Seeds(record.seed, record.purpose)


def _visible(record: BenchmarkPlan, method: str) -> VisibleLabels:
    """What a method sees depends on it alone: one that takes no `episode` gets the longest, and no other does."""
    told = record.episodes and "episode" in record.methods[method].takes
    return VisibleLabels(episode=told, intervened=False, missing=True)


def make_plan(request: Request, ready: Method | None = None) -> Plan:
    """A `ready` method stands for each of those that were given."""
    config = Config.load(request.config, request.protocol)
    for key in _AUDIT_KEYS:
        if getattr(config, key):
            raise InputError(
                f"{key} is a key for `controlarm audit`. List a benchmark's methods as [[methods]] tables."
            )
    entries, methods = named_methods([*request.methods, *config.methods], request.params, ready, request.python)
    refuse_unused_python(request.python, methods.values())
    methods = on_device(request.device, methods) if request.device else methods
    exports = {name: Export.read(entry.folder) for name, entry in entries.items() if entry.folder and not ready}
    first = next(iter(exports.values()), None)
    config = first.fill(config) if first else config
    config = config.overridden(preset=request.preset, seed=request.seed, replicates=request.replicates)
    protocol = as_protocol(config.protocol if request.protocol is None else request.protocol)
    preset = protocol.preset(config.preset)
    named = request.scenarios or config.scenarios or config.preset_scenarios or preset.scenarios
    scenarios = as_scenarios(named, protocol.scenarios, config.variables, config.rows)

    # An audit's export has other data sets than a benchmark draws by itself, so every method gets the export's.
    of_audit = first is not None and not first.benchmark
    wanted = config.replicates or (preset.replicates if of_audit else None)
    usual = max(preset.replicates, FEWEST_BY_DEFAULT)
    grids = {name: entry.settings(config.seed, config.trials) for name, entry in entries.items() if entry.grid}
    if config.trials and not grids:
        raise InputError("trials is the number of settings to try from each grid, and no method has a grid. Add one.")
    record = BenchmarkPlan(
        protocol=protocol.name,
        draft=protocol.draft,
        seed=config.seed,
        level=config.level or protocol.rule.level,
        methods={name: entries[name].record(method) for name, method in methods.items()},
        grids={name: {key: repr(list(values)) for key, values in entries[name].grid.items()} for name in grids},
        scenarios=tuple(replace(scenario.record(), stages=(STAGE,)) for scenario in scenarios),
        replicates={each.name: each.replicates(wanted or each.available or usual) for each in scenarios},
        variables=config.variables,
        rows=config.rows,
        episodes=True,
        trials={name: len(tried) for name, tried in grids.items() if len(tried) < entries[name].size},
        purpose=preset.name if of_audit else STAGE,
        exports=tuple(exports),
    )
    request = replace(request, protocol=protocol.name if str(protocol.name) in PROTOCOLS else protocol)
    plan = Plan(request, methods, grids, scenarios, _metrics(request.metrics or config.metrics or ("auroc",)), record)
    _ = plan.development, plan.untuned  # This draws a user's simulators, whose faults must show before any fit.
    for name, export in exports.items():
        refuse_unexported(export, [fit for fit in plan.untuned if fit.role == name], "with --benchmark")
    return plan


def _metrics(given: Sequence[str | Metric]) -> tuple[Metric, ...]:
    metrics: dict[str, Metric] = {}
    for metric in map(as_metric, given):
        if metric.name in COLUMNS or metrics.setdefault(metric.name, metric) is not metric:
            raise InputError(f'the name "{metric.name}" is taken. Give that metric another.')
    return tuple(metrics.values())


def named_methods(
    given: Sequence[MethodOrEntry], params: Mapping[str, Any], ready: Method | None, python: PathLike | None
) -> tuple[dict[str, MethodEntry], dict[str, Method]]:
    """The methods by their names in the table. Each of `params` goes to every method that takes it."""
    if not given:
        raise InputError("no method was given. Name some, as in `controlarm benchmark granger lasso mine.py:method`.")
    entries: dict[str, MethodEntry] = {}
    methods: dict[str, Method] = {}
    sharing = [entry.method for entry in map(MethodEntry.of, given) if entry.python is None]
    for entry in map(MethodEntry.of, given):
        if entry in entries.values():
            continue
        method = entry.resolved(ready, python_for(entry.method, python, sharing))
        if entry.name in entries:
            raise InputError(f'two methods are called "{entry.name}". Give each a name of its own.')
        settings = ", ".join(f"{key}={value}" for key, value in entry.params.items())
        numbered = (f"{method.name} ({number})" for number in range(2, len(entries) + 3))
        names = (method.name, *([f"{method.name} ({settings})"] if settings else []), *numbered)
        name = next(name for name in names if name not in entries)
        entries[name], methods[name] = entry, method
    for key, value in params.items():
        takers = [name for name, method in methods.items() if method.takes(key)] or list(methods)
        methods |= {name: methods[name].with_params(**{key: value}) for name in takers}
    return entries, methods
