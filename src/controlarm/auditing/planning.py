"""The first step of an audit: from a method and its settings to a plan, and the plan as a run folder stores it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from controlarm.auditing.entries import MethodEntry, on_device
from controlarm.auditing.external_scores import Export, refuse_unexported
from controlarm.auditing.plan import Plan, Stage
from controlarm.auditing.protocols.catalogue import PROTOCOLS, as_protocol
from controlarm.auditing.protocols.protocol import Preset, Protocol
from controlarm.auditing.record import PlanRecord
from controlarm.auditing.settings import Config, Settings
from controlarm.auditing.stages import architecture, interventions, real_data, specificity
from controlarm.auditing.stages.catalogue import as_stages
from controlarm.core.arguments import MethodLike
from controlarm.core.errors import InputError, unknown
from controlarm.core.findings import CANDIDATE
from controlarm.core.record import MethodRecord, ScenarioRecord
from controlarm.core.seeds import derive_seed, digest
from controlarm.engine.usercode.resolve import python_for, refuse_unused_python
from controlarm.methods.catalogue import NAMES
from controlarm.methods.method import Method
from controlarm.scenarios.catalogue import as_scenarios
from controlarm.scenarios.draws import drawn_beforehand
from controlarm.scenarios.real.catalogue import (
    DataAbsent,
    DataSet,
    card_with_files,
    load_dataset,
    load_real,
    names_real_data,
    user_dataset,
)
from controlarm.scenarios.real.published import PUBLISHED, SINGLE_SERIES
from controlarm.scenarios.real.replicates import is_real
from controlarm.scenarios.scenario import Scenario

_TAKEN = (CANDIDATE, "linear-twin", "untrained")  # roles that the stages fill themselves


def make_plan(method: MethodLike, settings: Settings) -> Plan:
    if folder := MethodEntry(method).folder:
        return _plan_of_export(method, settings, Export.read(folder))
    config = Config.load(settings.config, settings.protocol, settings.stages)
    others = [*config.controls, *config.methods, *config.ablations, *settings.controls, *settings.ablations]
    # A control's scores that were made elsewhere exist only for the export's plan.
    if first := next(filter(None, (MethodEntry.of(each).folder for each in others)), None):
        export = Export.read(first)
        config = replace(export.fill(config), stages=config.stages or export.config.stages)
    return _with_exports_checked(plan_with(method, settings, settings.merged(config)))


def _plan_of_export(method: MethodLike, settings: Settings, export: Export) -> Plan:
    config, scenarios = export.config, export.scenarios
    if export.benchmark:
        raise InputError(f"{method} was exported for a benchmark. For an audit, export again without --benchmark.")
    same = replace(settings.merged(config), name=config.name) == config and settings.scenarios in ((), scenarios)
    if settings.config or settings.confirm or not same:
        raise InputError(
            f"{method} was exported for --preset {config.preset} --seed {config.seed}, and holds that plan alone. "
            "Leave out --preset, --seed, --scenario, --replicates, --param, --config and --confirm, or export again."
        )
    config = replace(settings.merged(config), method={})
    return _with_exports_checked(plan_with(method, replace(settings, scenarios=scenarios), config))


def _with_exports_checked(plan: Plan) -> Plan:
    remedy = f"{'with' if plan.visible.episode else 'without'} --informed"
    for role, record in plan.methods.items():
        if role != CANDIDATE and (folder := MethodEntry(record.reference or "").folder):
            refuse_unexported(Export.read(folder), [fit for fit in plan.listed if fit.role == role], remedy)
    return plan


def plan_with(given: MethodLike, settings: Settings, config: Config, ready: Method | None = None) -> Plan:
    """`config` has the settings merged in. A `ready` method stands for the one that was `given`."""
    protocol = as_protocol(config.protocol if settings.protocol is None else settings.protocol)
    preset = with_scenarios(protocol, protocol.preset(config.preset), config).fixed_at(config.replicates)
    asked = settings.stages or config.stages
    stages = as_stages(asked or _default_stages(protocol, preset), protocol)
    _refuse_unused(config, settings, stages)
    names = settings.scenarios or config.scenarios
    if config.family is not None:
        names = (_of_family(config.family, protocol, names),)
    methods, records, ablated = _methods(given, ready, config, settings, protocol)
    candidate = methods.pop(CANDIDATE)
    skipped = _unsuited(candidate, preset, stages) if not asked else {}
    plan = Plan(
        candidate,
        protocol,
        preset,
        _confirming_seed(candidate, settings) if settings.confirm else config.seed,
        protocol.rule_for(preset, config.margin, config.level),
        tuple(stage for stage in stages if stage.NAME not in skipped),
        asked=bool(asked),
        skipped=skipped,
        family=config.family,
        rivals={role: method for role, method in methods.items() if role not in ablated},
        ablations={role: methods[role] for role in ablated},
        named=tuple(
            each.for_verdicts for each in as_scenarios(names, protocol.scenarios, config.variables, config.rows)
        ),
        variables=config.variables,
        rows=config.rows,
        given=given,
        settings=replace(settings, protocol=protocol.name if str(protocol.name) in PROTOCOLS else protocol),
        methods=records,
    )
    plan = with_real_data(plan)
    if plan.left_out and not plan.listed:
        raise InputError(f"nothing can run. {next(iter(plan.left_out.values()))}")
    return plan


def with_scenarios(protocol: Protocol, preset: Preset, chosen: Config | PlanRecord) -> Preset:
    """The preset, with the lists of scenarios that the user put in place of its own."""
    observed, intervened = (
        as_scenarios(names, protocol.scenarios) for names in (chosen.preset_scenarios, chosen.intervention_scenarios)
    )
    if plain := [scenario.name for scenario in intervened if not scenario.arms]:
        raise InputError(f"{plain[0]} takes no interventions, so it can't be among the intervention_scenarios.")
    return replace(
        preset,
        scenarios=observed or preset.scenarios,
        intervention_scenarios=intervened or preset.intervention_scenarios,
    )


def _default_stages(protocol: Protocol, preset: Preset) -> list[str]:
    return [name for name in protocol.stages if name != "character" or preset.sweeps or preset.violations]


def _of_family(family: str, protocol: Protocol, named: Sequence[object]) -> str:
    if not protocol.families:
        raise InputError(f"protocol {protocol.name} judges every family, and takes no --family. Leave it out.")
    if not isinstance(family, str) or family not in protocol.families:
        raise unknown("family", family, protocol.families)
    if named:
        raise InputError("--family and --scenario each say what your claim is about. Give one of the two.")
    return protocol.families[family].name


def _unsuited(method: Method, preset: Preset, stages: Iterable[Stage]) -> dict[str, str]:
    if not preset.skips_unsuited or method.takes("intervened") or method.takes("episode"):
        return {}
    why = "the method takes neither `intervened` nor `episode`, so it can't tell an intervention from any other row"
    return {stage.NAME: why for stage in stages if stage in (interventions, specificity)}


def _refuse_unused(config: Config, settings: Settings, stages: Sequence[Stage]) -> None:
    """Nothing that was asked for may be dropped in silence."""
    if (config.ablations or settings.ablations) and architecture not in stages:
        raise InputError("--ablation is for the architecture stage, which is not being run. Add --stage architecture.")
    if config.metrics:
        raise InputError("metrics is a key for `controlarm benchmark`. An audit gives every metric in fits.csv.")
    if config.trials or any(MethodEntry.of(entry).grid for entry in config.methods):
        raise InputError("a grid is tuned by `controlarm benchmark`. For an audit, give the chosen values as params.")


def _methods(
    given: MethodLike, ready: Method | None, config: Config, settings: Settings, protocol: Protocol
) -> tuple[dict[str, Method], dict[str, MethodRecord], list[str]]:
    """The candidate and the user's further methods by role, their records, and the roles of the ablations."""

    def resolved(entry: MethodEntry, like: Method | None = None) -> Method:
        # A built-in method has the same settings as a candidate or a rival that it has as a control.
        control = protocol.controls.get(entry.method) if isinstance(entry.method, str) else None
        python = python_for(entry.method, settings.python, sharing)
        return entry.resolved(like or (control.method() if control else None), python)

    others = [*config.controls, *config.methods, *settings.controls, *config.ablations, *settings.ablations]
    sharing = [given, *(entry.method for entry in map(MethodEntry.of, others) if entry.python is None)]
    entries = {CANDIDATE: MethodEntry(given, config.name, config.method)}
    methods, ablated = {CANDIDATE: resolved(entries[CANDIDATE], ready)}, []
    baselines = [control.name for control in protocol.baselines]
    rivals = [
        item for item in _distinct([*config.controls, *config.methods, *settings.controls]) if item not in baselines
    ]
    ablations = _distinct([*config.ablations, *settings.ablations])
    for index, item in enumerate([*rivals, *ablations]):
        entry = MethodEntry.of(item)
        method = resolved(entry)
        taken = (*_TAKEN, *methods, *(() if entry == MethodEntry(method.name) else (*protocol.controls, *NAMES)))
        names = (method.name, *(f"{method.name} ({number})" for number in range(2, len(taken) + 2)))
        role = next(name for name in names if name not in taken)
        entries[role], methods[role] = entry, method
        ablated += [role] * (index >= len(rivals))
    refuse_unused_python(settings.python, methods.values())
    if settings.device:
        methods = on_device(settings.device, methods)
    return methods, {role: entries[role].record(method) for role, method in methods.items()}, ablated


def _distinct(items: Iterable[MethodLike | Mapping[str, object]]) -> list[MethodLike | Mapping[str, object]]:
    return list({item if isinstance(item, str) else id(item): item for item in items}.values())


def _confirming_seed(candidate: Method, settings: Settings) -> int:
    if settings.seed is not None:
        raise InputError("--confirm takes its seeds from the method's code, so they can't be picked. Drop --seed.")
    return derive_seed("confirm", candidate.code, {k: v for k, v in candidate.params.items() if k != "device"})


def with_real_data(plan: Plan) -> Plan:
    """With the published data sets that are on this machine, and the user's own."""
    settings, wanted = plan.settings, real_data in plan.stages
    if bool(settings.data) != bool(settings.card):
        raise InputError(
            "--data and --card go together. `controlarm card new FILE` writes a card to fill in. A card that names its "
            "files goes to --scenario."
        )
    if settings.read.given and not settings.data:
        flag = next(iter(settings.read.given)).replace("_", "-")
        raise InputError(f"--{flag} says how to read the files of --data, and none was given. Add --data, or drop it.")
    if settings.data and not wanted:
        raise InputError("--data is for the real-data stage, which is not among the stages. Add --stage real-data.")
    if not wanted:
        return plan
    datasets, real, absent = [], [], {}
    for name in () if plan.named else (*plan.preset.single_series, *plan.preset.real):
        try:
            if name in SINGLE_SERIES:
                datasets.append(load_dataset(name))
            else:
                real.append(load_real(name).scenario().for_verdicts)
        except DataAbsent as remedy:
            absent[name] = str(remedy)
    for scenario in filter(is_real, plan.named):
        if single := _as_one_series(scenario.name):
            datasets.append(single)
        else:
            real.append(scenario)
    if settings.card:
        own = user_dataset(settings.data, settings.card, settings.read)
        taken = (*PUBLISHED, "lorenz96", *(scenario.name for scenario in plan.named))
        datasets.append(replace(own, name=f"{own.name} (yours)") if own.name in taken else own)
    return replace(plan, datasets=tuple(datasets), real=tuple(real), absent=absent)


def _as_one_series(name: str) -> DataSet | None:
    """A named scenario that is one series with a card, which has a rule of its own. None for any other."""
    if name in SINGLE_SERIES:
        return load_dataset(name)
    if name in PUBLISHED or not names_real_data(name):
        return None
    _, files = card_with_files(name)
    return None if files.replicates else replace(user_dataset(files.paths(), name, files.read), name=name)


def describe(plan: Plan) -> PlanRecord:
    settings, usual = plan.settings, plan.protocol.preset(plan.preset.name)
    roles = {
        stage.NAME: {fit.role: None for part in plan.parts[stage.NAME] for fit in part.fits if fit.role != CANDIDATE}
        for stage in plan.running
    }
    ran = {role for names in roles.values() for role in names} - plan.methods.keys()
    own_data = {
        "files": [os.fspath(file) for file in settings.data],
        "card": os.fspath(settings.card or ""),
        "read": settings.read.given,
    }

    def changed(ours: Sequence[Scenario], theirs: Sequence[Scenario]) -> tuple[str, ...]:
        names = tuple(scenario.name for scenario in ours)
        return () if names == tuple(scenario.name for scenario in theirs) else names

    return PlanRecord(
        candidate=plan.candidate.name,
        code=plan.candidate.code,
        params=plan.methods[CANDIDATE].params,
        takes=plan.methods[CANDIDATE].takes,
        preset=plan.preset.name,
        provisional=plan.preset.provisional,
        stages=tuple(roles),
        systems=plan.preset.replicates,
        looks=plan.preset.looks,
        seed=plan.seed,
        confirm=settings.confirm,
        margin=plan.rule.margin,
        level=plan.rule.level,
        fall=plan.rule.fall,
        family=plan.family,
        skipped=plan.skipped,
        scenarios=_scenario_records(plan),
        controls={stage: tuple(names) for stage, names in roles.items()},
        protocol=plan.protocol.name,
        draft=plan.protocol.draft,
        tuning={name: control.tuning for name, control in plan.protocol.controls.items() if name in ran},
        methods=plan.methods,
        ablations=tuple(plan.ablations),
        named=tuple(scenario.name for scenario in plan.named if scenario.name not in plan.left_out),
        preset_scenarios=changed(plan.preset.scenarios, usual.scenarios),
        intervention_scenarios=changed(plan.preset.intervention_scenarios, usual.intervention_scenarios),
        variables=plan.variables,
        rows=plan.rows,
        data=own_data if settings.card else {},
    )


def _scenario_records(plan: Plan) -> tuple[ScenarioRecord, ...]:
    found: dict[tuple[str, str], ScenarioRecord] = {}
    for stage, parts in plan.parts.items():
        for each in {part.scenario.name: part.scenario for part in parts}.values():
            if isinstance(each, DataSet):
                record = ScenarioRecord(each.name, (), None, {}, each.card.max_lag, dict(each.hashes), available=1)
            else:
                record = each.record()
                if each.key is None and each.available is None:  # A user's simulator is known by what it draws.
                    drawn = drawn_beforehand(each, plan.seeds.replicates(each, plan.preset.replicates))
                    record = replace(record, hashes={"its replicates": digest([kept.key for kept in drawn])})
            seen = found.get(key := (each.name, repr(record.params)), record)
            found[key] = replace(seen, stages=(*seen.stages, stage))
    return tuple(found.values())
