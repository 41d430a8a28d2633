"""Does each scenario leave room? Prints the best control's mean AUROC, by default on seeds that no audit uses.

python benchmarks/sizing.py                          # every scenario of the protocol
python benchmarks/sizing.py genes 'genes[coupling=2]'   # these alone, the second with a changed setting
python benchmarks/sizing.py --audit-seeds            # a check, once the sizes are fixed: the replicates of `standard`
python benchmarks/sizing.py --write                  # the systems of `mixed`, whose table goes into the manual
"""

import argparse
from pathlib import Path

import manual

from controlarm.auditing.plan import methods_of
from controlarm.auditing.protocols.catalogue import as_protocol
from controlarm.engine.run import Execution, open_run
from controlarm.scenarios.catalogue import as_scenarios
from controlarm.scenarios.crossing import Seeds, cross
from controlarm.scenarios.draws import OBSERVED, VisibleLabels
from controlarm.scenarios.scenario import Scenario


def with_arms(scenario: Scenario) -> list[tuple[Scenario, str]]:
    """An intervention scenario is sized between its weakest arm and its strongest."""
    return [(scenario, arm) for arm in (("matched", "random-forcing") if scenario.arms else (OBSERVED,))]


def setting(scenario: Scenario, arm: str) -> str:
    short = {"variables": "K", "rows": "T"}
    text = ", ".join(f"{short.get(key, key)} {value:g}" for key, value in scenario.params.items())
    return text if arm == OBSERVED else f"{text}; {arm} arm"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenarios", nargs="*")
    parser.add_argument("--protocol", type=int)
    parser.add_argument("--replicates", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--audit-seeds", action="store_true")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--out", type=Path, help="a run folder, to be able to resume")
    args = parser.parse_args()
    protocol = as_protocol(args.protocol)
    if args.write and (args.scenarios or args.protocol):
        parser.error("the manual's table is of the default protocol's `mixed`")
    names = [f"mixed-{system}" for system in protocol.specialists] if args.write else args.scenarios
    scenarios = as_scenarios(names, protocol.scenarios) or protocol.scenarios.values()
    controls, seeds = methods_of(protocol.baselines), Seeds(args.seed, "standard" if args.audit_seeds else "sizing")

    print("| Scenario | Family | Setting | Best control | Its AUROC | Lasso's |\n|---|---|---|---|---|---|")
    rows = []
    with open_run(args.out) as run:
        for scenario, arm in (place for each in scenarios for place in with_arms(each)):
            fits = cross("sizing", controls, [scenario], args.replicates, seeds, VisibleLabels(True, True), arm)
            run.execute(fits, Execution(args.jobs))
            table = run.results(fits).measured()
            means = {name: table.metric(scenario.name, arm, name).mean() for name in controls}
            if failed := [fit.name for fit, result in table if not result or result.status != "ok"]:
                raise SystemExit(f"{len(failed)} fits failed, among them {failed[0]}.")
            best = max(means, key=means.__getitem__)
            cells = f"`{scenario.name}`", scenario.family, setting(scenario, arm), f"`{best}`"
            print(f"| {' | '.join(cells)} | {means[best]:.2f} | {means['lasso']:.2f} |", flush=True)
            rows.append([f"`{scenario.name.removeprefix('mixed-')}`", f"`{best}`", f"{means[best]:.2f}"])
    if args.write:
        manual.write("sizing", manual.table(["System", "Best control", "Its AUROC"], rows))


if __name__ == "__main__":
    main()
