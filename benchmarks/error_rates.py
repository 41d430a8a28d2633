"""How often verdicts are wrong. Runs `controlarm calibrate` three ways, and writes the tables of docs/verdicts.md.

python benchmarks/error_rates.py runs/calibration

It needs the data sets in `REAL`. The folder keeps the fits, so a stopped run goes on.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import manual

from controlarm.auditing.calibrate import Calibration, calibrate
from controlarm.engine.run import Execution
from controlarm.stats.calibration import POWER_LEADS, Rates

POOL = 600
REAL = {"danube": POOL, "causrca": 36, "platoon": POOL, "fmri-feedback": POOL}  # causrca's fits are slow.
PRIMARY_AUDITS, OTHER_AUDITS = 1000, 400
SIMULATED_SEED, REAL_SEED = 8, 7
ERRORS = ("False `survives`", "False `refuted`")
POWERS = tuple(f"Power at {lead:g}" for lead in POWER_LEADS)


def highest_errors(rates: Sequence[Rates]) -> list[str]:
    return [f"{max(r.false_survives for r in rates):.1%}", f"{max(r.false_refuted for r in rates):.1%}"]


def percentages(*shares: float) -> list[str]:
    return [f"{share:.0%}" for share in shares]


def precision(audits: int) -> str:
    points = 100 * 1.96 * (0.05 * 0.95 / audits) ** 0.5
    return f"From {audits:,} audits each, so a rate of 5% is known to within {points:.1f} points."


def write_primary(rates: Sequence[Rates]) -> None:
    rows = [[r.mixture, *highest_errors([r]), *percentages(r.coverage, *r.power)] for r in rates]
    table = manual.table(["Leads", *ERRORS, "Coverage", *POWERS], rows)
    manual.write("error-rates-primary", f"{table}\n\n{precision(PRIMARY_AUDITS)}")


def write_families(rates: Sequence[Rates]) -> None:
    rows = [
        [r.scope, *highest_errors([other for other in rates if other.scope == r.scope]), *percentages(*r.power[1:])]
        for r in rates
        if r.mixture == "as fitted"
    ]
    table = manual.table(["Scope", *ERRORS, *POWERS[1:]], rows)
    manual.write("error-rates-families", f"{table}\n\n{precision(OTHER_AUDITS)}")


def write_real(found: Sequence[Calibration]) -> None:
    rows = [[f"`{each.rates[0].scope}`", *highest_errors(each.rates), f"{each.found:.2f}"] for each in found]
    table = manual.table(["Data", *ERRORS, "The lead that survives 80% of the time"], rows)
    manual.write("error-rates-real", f"{table}\n\n{precision(OTHER_AUDITS)}")


def main(folder: Path) -> None:
    def measured(preset: str, audits: int, pool: int, seed: int, *scenarios: str) -> list[Calibration]:
        return calibrate([preset], audits, pool, seed, Execution(), folder, scenarios=scenarios)

    write_primary(measured("quick", PRIMARY_AUDITS, POOL, SIMULATED_SEED)[0].rates)
    write_families([r for each in measured("standard", OTHER_AUDITS, POOL, SIMULATED_SEED) for r in each.rates])
    write_real([measured("quick", OTHER_AUDITS, pool, REAL_SEED, name)[0] for name, pool in REAL.items()])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
