"""From a request to the plan: the design, its stages and their fits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from controlarm.api.config import Config
from controlarm.api.request import MethodLike, Request
from controlarm.api.returned import exported_config, returned_method
from controlarm.core.errors import InputError, unknown
from controlarm.core.findings import CANDIDATE
from controlarm.core.record import Plan, PlannedScenario
from controlarm.core.seeds import derive_seed
from controlarm.datasets.catalogue import DataAbsent, DataSet, load_dataset, user_dataset
from controlarm.datasets.published import PUBLISHED
from controlarm.fits import Fit
from controlarm.methods.catalogue import BUILTINS
from controlarm.methods.method import SUPPLIED, Method
from controlarm.methods.resolve import resolve
from controlarm.methods.user import UserMethod
from controlarm.stages import planted, real_data
from controlarm.stages.catalogue import STAGES, Stage
from controlarm.stages.design import CLASSICAL, TRIVIAL, Design, control
from controlarm.stages.presets import preset_named
from controlarm.stages.scenarios import Draw
from controlarm.stats.verdict import Rule


@dataclass(frozen=True)
class Planned:
    """`fits` are the stages' own. The `check` fits run before them."""

    config: Config
    design: Design
    stages: tuple[Stage, ...]
    check: list[Fit]
    fits: list[Fit]
    plan: Plan


def plan_audit(request: Request) -> Planned:
    if isinstance(request.method, str) and _is_export(request.method):
        folder = Path(request.method)
        return plan_for(returned_method(folder), _same_as_export(request, exported_config(folder)), request)
    config = request.over(Config.load(request.config))
    return plan_for(named_method(request.method, config.method), config, request)


def plan_for(candidate: Method, config: Config, request: Request) -> Planned:
    preset = preset_named(config.preset).resized(config.scenarios, config.systems, config.variables, config.rows)
    stages = _stages(config.stages, has_sweeps=bool(preset.sweeps))
    rivals = _rivals((*config.controls, *request.controls))
    if request.device:
        candidate, rivals = _on_device(request.device, candidate, rivals)
    datasets, absent = _datasets(request, wanted=real_data in stages)
    seed = _confirming_seed(candidate, request) if request.confirm else config.seed
    design = Design(candidate, preset, seed, Rule(config.margin, config.level), rivals, datasets, absent)
    fits = [fit for stage in stages for fit in stage.plan(design)]
    return Planned(config, design, stages, planted.plan(design), fits, _describe(design, stages, fits, request.confirm))


def named_method(method: MethodLike, params: Mapping[str, object]) -> Method:
    """A method as an audit runs it: a built-in control has the same settings as candidate as it has as control."""
    return resolve(control(method) if isinstance(method, str) and method in CLASSICAL else method, **params)


def by_source(fits: Iterable[Fit]) -> list[Fit]:
    """Fits on one data set side by side, so that the engine can let them share its cross-products."""
    groups: dict[str, list[Fit]] = {}
    for fit in fits:
        groups.setdefault(fit.source.key, []).append(fit)
    return [fit for group in groups.values() for fit in group]


def _is_export(name: str) -> bool:
    return name not in BUILTINS and Path(name).is_dir()


def _same_as_export(request: Request, exported: Config) -> Config:
    if request.config or request.confirm or replace(request, stages=()).over(exported) != exported:
        raise InputError(
            f"{request.method} was exported for --preset {exported.preset} --seed {exported.seed}, and holds that plan "
            "alone. Leave out --preset, --seed, --config and --confirm, or export again."
        )
    return request.over(exported)


def _stages(names: tuple[str, ...], has_sweeps: bool) -> tuple[Stage, ...]:
    for name in names:
        if name not in STAGES:
            raise unknown("stage", name, STAGES)
    wanted = names or [name for name in STAGES if has_sweeps or name != "character"]
    return tuple(stage for name, stage in STAGES.items() if name in wanted)


def _rivals(given: Iterable[MethodLike]) -> dict[str, Method]:
    """The user's controls, under names that no other role has."""
    rivals: dict[str, Method] = {}
    for item in {item if isinstance(item, str) else id(item): item for item in given}.values():
        if isinstance(item, str) and item in CLASSICAL:
            continue
        method = resolve(item)
        taken = (CANDIDATE, *CLASSICAL, *rivals, *(TRIVIAL if method.kind == "user" else ()))
        names = (method.name, *(f"{method.name} ({number})" for number in range(2, len(taken) + 2)))
        rivals[next(name for name in names if name not in taken)] = method
    return rivals


def _on_device(device: str, candidate: Method, rivals: dict[str, Method]) -> tuple[Method, dict[str, Method]]:
    if not any(method.takes("device") for method in (candidate, *rivals.values())):
        raise InputError(f"{candidate.name} takes no `device`. --device is for networks: leave it out.")

    def moved(method: Method) -> Method:
        return method.with_params(device=device) if method.takes("device") else method

    return moved(candidate), {name: moved(method) for name, method in rivals.items()}


def _datasets(request: Request, wanted: bool) -> tuple[tuple[DataSet, ...], dict[str, str]]:
    if bool(request.data) != bool(request.card):
        raise InputError("--data and --card go together. `controlarm card new FILE` writes a card to fill in.")
    if request.data and not wanted:
        raise InputError("--data is for the real-data stage, which is not among the stages. Add --stage real-data.")
    datasets, absent = [], {}
    for name in PUBLISHED if wanted else ():
        try:
            datasets.append(load_dataset(name))
        except DataAbsent as remedy:
            absent[name] = str(remedy)
    if request.card:
        own = user_dataset(request.data, request.card, request.read)
        datasets.append(replace(own, name=f"{own.name} (yours)") if own.name in (*PUBLISHED, "lorenz96") else own)
    return tuple(datasets), absent


def _confirming_seed(candidate: Method, request: Request) -> int:
    if request.seed is not None:
        raise InputError("--confirm takes its seeds from the candidate's code, so they can't be picked. Drop --seed.")
    if isinstance(candidate, UserMethod) and candidate.code is None:
        raise InputError(
            f"--confirm needs a hash of the code of {candidate.name}, which can't be identified, as "
            f"{candidate.fingerprint.reason}. Change that, or take a --seed that you have never used."
        )
    return derive_seed("confirm", candidate.code, {k: v for k, v in candidate.params.items() if k != "device"})


def _describe(design: Design, stages: tuple[Stage, ...], fits: list[Fit], confirm: bool) -> Plan:
    hashes = {dataset.name: dict(dataset.hashes) for dataset in design.datasets}
    scenarios: dict[tuple[str, str], PlannedScenario] = {}
    roles: dict[str, dict[str, None]] = {stage.NAME: {} for stage in stages}
    for fit in fits:
        if fit.replicate:
            continue
        if fit.role != CANDIDATE:
            roles[fit.stage][fit.role] = None
        if isinstance(fit.source, Draw):
            drawn = fit.source.scenario
            params = {**drawn.params, **({"corruption": drawn.corruption} if drawn.corruption else {})}
            described = PlannedScenario(fit.scenario, (), drawn.system, params, fit.max_lag, {})
        else:
            described = PlannedScenario(fit.scenario, (), None, {}, fit.max_lag, hashes[fit.scenario])
        key = (fit.scenario, repr(described.params))
        seen = scenarios.get(key, described)
        scenarios[key] = replace(seen, stages=tuple(dict.fromkeys((*seen.stages, fit.stage))))
    candidate = design.candidate
    return Plan(
        candidate=candidate.name,
        code=candidate.code,
        params={key: repr(value) for key, value in candidate.params.items()},
        takes=tuple(name for name in SUPPLIED if candidate.takes(name)),
        preset=design.preset.name,
        provisional=design.preset.provisional,
        stages=tuple(roles),
        systems=design.preset.systems,
        seed=design.seed,
        confirm=confirm,
        margin=design.rule.margin,
        level=design.rule.level,
        scenarios=tuple(scenarios.values()),
        controls={stage: tuple(names) for stage, names in roles.items()},
    )
