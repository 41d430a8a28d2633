"""The real data of an audit: the published sets that are on this machine, and the user's own."""

from dataclasses import replace

from controlarm.core.errors import InputError
from controlarm.judging.plan import Plan
from controlarm.scenarios.real.catalogue import DataAbsent, load_dataset, user_dataset
from controlarm.scenarios.real.published import PUBLISHED
from controlarm.studies.audit.request import Request


def with_real_data(plan: Plan, request: Request, wanted: bool) -> Plan:
    """`wanted` says whether the stage `real-data` runs."""
    if bool(request.data) != bool(request.card):
        raise InputError("--data and --card go together. `controlarm card new FILE` writes a card to fill in.")
    if request.reading and not request.data:
        flag = next(iter(request.reading)).replace("_", "-")
        raise InputError(f"--{flag} says how to read the files of --data, and none was given. Add --data, or drop it.")
    if request.data and not wanted:
        raise InputError("--data is for the real-data stage, which is not among the stages. Add --stage real-data.")
    datasets, absent = [], {}
    for name in PUBLISHED if wanted and not plan.named else ():
        try:
            datasets.append(load_dataset(name))
        except DataAbsent as remedy:
            absent[name] = str(remedy)
    if request.card:
        own = user_dataset(request.data, request.card, request.read)
        datasets.append(replace(own, name=f"{own.name} (yours)") if own.name in (*PUBLISHED, "lorenz96") else own)
    return replace(plan, datasets=tuple(datasets), absent=absent)
