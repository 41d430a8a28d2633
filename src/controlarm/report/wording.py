"""The sentences and numbers that every format shares."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from typing import get_args

from controlarm.core.findings import CANDIDATE, Claim, Failure, Flag, Verdict
from controlarm.core.record import FitCounts, PlanRecord, Record
from controlarm.core.text import count, printable

MISSING = "–"
SIGNS: dict[Verdict, str] = {"survives": "✓", "refuted": "✕", "inconclusive": "?", "not tested": "–"}
MISWIRED = ("transposed", "inverted")
# The flags that stand beside a report's answer, with their opening words.
READ_FIRST = {"cut-short": "Cut short.", "left-out": "Left out.", "no-causality-needed": "No causality needed."}

# Marks that reorder the text around them, and code points that no file can hold.
_UNSHOWABLE = re.compile("[\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_BREAKS = re.compile("[\n\t\u2028\u2029]+")


def visible(text: str) -> str:
    """`text` with whatever would drive a terminal or a viewer spelled out."""
    return _UNSHOWABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", printable(text))


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", visible(text))


def clipped(text: str, longest: int) -> str:
    """`text` on one line, without as much of its middle as is too much. Names often differ only at their ends."""
    text, half = one_line(text), (longest - 1) // 2
    return text if len(text) <= longest else f"{text[: longest - 1 - half]}…{text[-half:]}"


def short_hash(digest: str) -> str:
    return digest[:12]


def code_hash(plan: PlanRecord) -> str:
    """Empty for a built-in method: its `code` is `module:function`, and the package's version identifies it."""
    return "" if not plan.code or ":" in plan.code else short_hash(plan.code)


def number(value: float | None, form: str = "+.3f") -> str:
    return MISSING if value is None else format(value, form.replace(".", "z.")).replace("-", "−")


def interval(low: float | None, high: float | None, form: str = "+.3f") -> str:
    return MISSING if low is None or high is None else f"{number(low, form)} to {number(high, form)}"


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p, ".3f")


def interval_name(plan: PlanRecord) -> str:
    return f"{100 * (1 - plan.level):g}% interval"


def title(plan: PlanRecord) -> str:
    return f"Audit of {plan.candidate}"


def protocol_name(name: int | str, draft: bool) -> str:
    return f"protocol {name}" + (" (a draft)" if draft else "")


def rerun(record: Record) -> str:
    """The command that repeats a run anywhere. Format 1 stored it without the protocol, and a confirming run's seed."""
    plan, command = record.plan, record.rerun
    if plan.methods:
        return command
    if command.startswith("controlarm.audit("):
        return f"{command.replace('confirm=True', f'seed={plan.seed}').removesuffix(')')}, protocol=1)"
    return f"{command.replace(' --confirm', f' --seed {plan.seed}')} --protocol 1"


def seed(plan: PlanRecord) -> str:
    return f"confirming seed {plan.seed}" if plan.confirm else f"seed {plan.seed}"


def replicates(plan: PlanRecord) -> str:
    if plan.looks:
        return f"{plan.looks[0]} to {plan.looks[-1]} replicates"
    return f"{count(plan.systems, 'replicate')} a scenario"


def subtitle(record: Record) -> str:
    plan = record.plan
    parts = [f"Preset {plan.preset}", protocol_name(plan.protocol, plan.draft), replicates(plan), seed(plan)]
    parts += [f"controlarm {record.version}", *([f"hash {code_hash(plan)}"] if code_hash(plan) else [])]
    return ", ".join(parts)


def claims_of(record: Record, stage: str) -> tuple[Claim, ...]:
    return tuple(claim for claim in record.claims if claim.stage == stage)


def tally(claims: Iterable[Claim]) -> dict[Verdict, str]:
    """`9 survive`, `3 inconclusive`: a phrase for each verdict that occurs."""
    counts = Counter(claim.verdict for claim in claims)
    return {
        verdict: f"{counts[verdict]} {'survive' if verdict == 'survives' and counts[verdict] > 1 else verdict}"
        for verdict in get_args(Verdict)
        if counts[verdict]
    }


def is_warning(flag: Flag) -> bool:
    """Whether a flag puts the verdicts in doubt. Any tuned method now and then picks the end of a grid."""
    return flag.code in MISWIRED or (flag.method == CANDIDATE and flag.code != "grid-edge")


def fit_counts(fits: FitCounts) -> str:
    return f"{fits.ok:,} ok, {fits.failed:,} failed, {fits.timeout:,} timed out, {fits.cached:,} from an earlier run."


def versions_tried(record: Record) -> str:
    if record.versions_tried < 2:
        return ""
    if record.plan.confirm:
        return f"{record.versions_tried} versions of the method have had a confirming run in this folder: say so."
    return (
        f"{record.versions_tried} versions of the method have been tried on these seeds, so a lead may come from "
        "the trying. Use --confirm for fresh seeds."
    )


def failed(failure: Failure) -> str:
    ending = "timed out" if failure.status == "timeout" else "failed"
    return f"{count(failure.count, 'fit')} of {failure.method} {ending}:"


def gathered(notes: Iterable[str]) -> list[str]:
    """Notes, with those in a row that begin with the same `name: ` made one."""
    joined = []
    for name, group in groupby(notes, lambda note: note.partition(": ")[0]):
        first, *others = group
        joined.append(first + "".join(note.removeprefix(name).removeprefix(":") for note in others))
    return joined
